"""The default decision rule."""

from dataclasses import dataclass

import numpy as np

from mda.quantification.interfaces import Decision, DecisionInput, PrevalenceEstimate
from mda.quantification.scores import (
    FloatArray,
    compute_correlation,
    compute_predicted_prevalence,
    scale_to_unit_interval,
)

#: A decision reports that it held back if it went less than this fraction of the way,
REPORTED_FRACTION = 0.8
#: and, for the class counts, if that changes the label of this fraction of the target.
REPORTED_CHANGE = 0.03


@dataclass(frozen=True)
class AgreementRule:
    """Start from the plain classifier, and move only as far as independent views agree.

    The adapted ranking's weight grows with the agreement of classifiers on disjoint features. It
    is the self-trained ranking, unless that has departed from the source classifiers. The class
    counts move from the plain classifier's towards the self-trained one's, no further than the
    agreement allows and a second view, or the ranking's stability, supports.

    Parameters
    ----------
    full_agreement : float
        The correlation between disjoint views from which they count as agreeing fully.
    full_term_agreement : float
        Below this correlation between halves of the terms, the class counts move towards those of
        logistic regression on an embedding, if there is one.
    full_label_count : int
        The number of distinct labelled samples from which the full move is allowed.
    max_dense_weight : float
        The upper bound of the move between distant domains, if there are no independent views.
    fidelity_range : (float, float)
        The correlations with the source classifiers at which self-training has no weight, and its
        full weight.
    stable_support : float
        The fraction of the change in class counts that a stable ranking makes unconfirmed.
    distance_range : (float, float)
        The domain distances up to which no second view is needed, and from which it is fully.
    drift_tolerance : float
        Class counts within about this total variation of the source's prevalence, for each unit of
        domain distance, are attributed to drift of the scores and moved towards that prevalence.
    """

    full_agreement: float = 0.3
    full_term_agreement: float = 0.5
    full_label_count: int = 200
    max_dense_weight: float = 0.5
    fidelity_range: tuple[float, float] = (0.7, 0.9)
    stable_support: float = 0.6
    distance_range: tuple[float, float] = (0.25, 0.55)
    drift_tolerance: float = 0.08

    def decide(self, data: DecisionInput, estimate: PrevalenceEstimate) -> Decision:
        agreement_weight = min(data.agreement / self.full_agreement, 1) ** 2
        view_weight = 1.0
        if not data.has_independent_views:
            correlation = compute_correlation(data.adapted_logits, data.plain_logits)
            view_weight = self.max_dense_weight * correlation
        label_weight = min(data.n_labels / self.full_label_count, 1)
        # Without covariate shift the source's validation holds, and no second view is needed.
        similarity = 1 - scale_to_unit_interval(data.domain_distance, *self.distance_range)
        weight = max(agreement_weight * view_weight, similarity) * label_weight

        plain_fractions = compute_predicted_prevalence(data.plain_logits)
        change = compute_predicted_prevalence(data.adapted_logits) - plain_fractions
        view_changes = (compute_predicted_prevalence(v) - plain_fractions for v in data.view_logits)
        support = max((_project(view_change, change) for view_change in view_changes), default=1)
        support = max(support, self.stable_support * data.stability, similarity)
        class_fractions = plain_fractions + min(weight, support) * change
        class_fractions += weight * self._compute_drift_correction(class_fractions, data)
        if data.embedding_logits is not None:
            embedding_fractions = compute_predicted_prevalence(data.embedding_logits)
            embedding_weight = 1 - min(data.term_agreement / self.full_term_agreement, 1)
            class_fractions += embedding_weight * (embedding_fractions - class_fractions)

        unconfirmed_change = (1 - support) * abs(change).sum() / 2
        is_reported = {
            f"classifiers on disjoint features disagree (correlation {data.agreement:.2f})": (
                max(agreement_weight, similarity) < REPORTED_FRACTION
            ),
            f"there are only {data.n_labels} distinct labelled rows": (
                label_weight < REPORTED_FRACTION
            ),
            "numeric columns give no independent second view": (
                max(view_weight, similarity) < REPORTED_FRACTION
            ),
            f"self-training diverged from the source (correlation {data.fidelity:.2f})": (
                data.fidelity < self.fidelity_range[0]
            ),
            f"the evidence supports only {support:.0%} of the estimated change in class counts": (
                support < REPORTED_FRACTION and unconfirmed_change > REPORTED_CHANGE
            ),
        }
        held_back = "; ".join(reason for reason, applies in is_reported.items() if applies)
        adapted_weight = weight * scale_to_unit_interval(data.fidelity, *self.fidelity_range)
        return Decision(adapted_weight, class_fractions, held_back, weight - adapted_weight)

    def _compute_drift_correction(self, fractions: FloatArray, data: DecisionInput) -> FloatArray:
        """The result moves at most 0.61·drift_tolerance of the samples to another class."""
        if data.source_prevalence is None:
            return np.zeros(len(fractions))
        difference = data.source_prevalence - fractions
        total_variation = abs(difference).sum() / 2
        tolerance = self.drift_tolerance * data.domain_distance + 1e-9
        return np.asarray(difference * np.exp(-((total_variation / tolerance) ** 2) / 2))


def _project(vector: FloatArray, direction: FloatArray) -> float:
    """Return how far along `direction` the vector reaches, from 0 to 1."""
    return float(np.clip(vector @ direction / (direction @ direction + 1e-12), 0, 1))
