"""The interfaces of quantifiers and decision rules, and the data that they exchange.

Scores and logits have a row for each sample and a column for each class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mda.quantification.score_calibration import fit_likelihood_map
from mda.quantification.scores import FloatArray

#: Nominal coverage of every interval.
COVERAGE = 0.9
#: The half-width of such an interval, in standard deviations.
Z_SCORE = NormalDist().inv_cdf((1 + COVERAGE) / 2)


class ClassifierScores(NamedTuple):
    """One classifier's scores on the unlabelled target, and on the labelled samples.

    Each labelled sample's scores come from a fit that excluded it. Calibrated scores are class
    log-likelihoods already, and only they may lack `validation_scores`.
    """

    target_scores: FloatArray
    validation_scores: FloatArray | None
    is_calibrated: bool = False


@dataclass(frozen=True)
class QuantifierInput:
    """The scores of classifiers that were trained on different views of the labelled samples.

    Attributes
    ----------
    views : sequence of ClassifierScores
        The first is the strongest, and has validation scores.
    y : array of shape (n_labelled,)
        The class indices that go with the validation scores.
    source_prevalence : array of shape (n_classes,)
    domain_distance : float
        From 0 if source and target samples cannot be told apart, to 1 if they always can.
    stability : float
        From 0 to 1, how little the target's ranking depends on the choice of source classifier.
        The scores of a stable ranking drift less.
    """

    views: Sequence[ClassifierScores]
    y: NDArray[Any]
    source_prevalence: FloatArray
    domain_distance: float = 1.0
    stability: float = 0.0

    @property
    def n_classes(self) -> int:
        return len(self.source_prevalence)

    @cached_property
    def log_likelihoods(self) -> list[FloatArray]:
        """Each view's calibrated log p(x | class) on the target, up to a constant per sample."""
        calibrated = []
        for scores, validation_scores, is_calibrated in self.views:
            if validation_scores is not None and not is_calibrated:
                scale, bias = fit_likelihood_map(validation_scores, self.y)
                scores = scale * scores + bias
            calibrated.append(scores)
        return calibrated

    @cached_property
    def mean_log_likelihood(self) -> FloatArray:
        """The mean over the views that have validation scores."""
        pairs = zip(self.views, self.log_likelihoods, strict=True)
        validated = [scores for view, scores in pairs if view.validation_scores is not None]
        return np.asarray(np.mean(validated, axis=0))


@dataclass(frozen=True)
class PrevalenceEstimate:
    """Each class's fraction of the unlabelled samples.

    Attributes
    ----------
    prevalence : array of shape (n_classes,)
    intervals : array of shape (n_classes, 2)
        Lower and upper bounds, with a nominal coverage of 90%.
    """

    prevalence: FloatArray
    intervals: FloatArray

    @classmethod
    def from_known(cls, prevalence: FloatArray) -> "PrevalenceEstimate":
        return cls(prevalence, np.column_stack([prevalence, prevalence]))


class Quantifier(Protocol):
    """Scores → class prevalence, with its uncertainty."""

    def estimate_prevalence(self, data: QuantifierInput) -> PrevalenceEstimate: ...


@dataclass(frozen=True)
class DecisionInput:
    """The classifiers that a rule chooses between, and the evidence, on the target.

    Attributes
    ----------
    plain_logits : array
        Logistic regression on the labelled samples, adjusted to the prevalence if that is known.
    adapted_logits : array
        The self-trained classifier, which includes the estimated prevalence.
    view_logits : sequence of arrays
        Source classifiers that can confirm a change of class counts. Empty if the prevalence is
        known, since there is then nothing to confirm.
    agreement : float
        The correlation between the scores of classifiers on disjoint features.
    fidelity : float
        The correlation between the self-trained classifier and the source classifiers.
    n_labels : int
        The number of distinct labelled samples.
    has_independent_views : bool
        False if the disjoint features are likely to be redundant, as dense columns are.
    source_prevalence : array of shape (n_classes,) or None
        None if the target's prevalence is known.
    domain_distance, stability : float
        As in `QuantifierInput`.
    embedding_logits : array or None
        Logistic regression on an embedding, if that predicts the labels better than the terms.
    term_agreement : float
        The part of `agreement` that is between two halves of the terms.
    """

    plain_logits: FloatArray
    adapted_logits: FloatArray
    view_logits: Sequence[FloatArray]
    agreement: float
    fidelity: float
    n_labels: int
    has_independent_views: bool = True
    source_prevalence: FloatArray | None = None
    domain_distance: float = 1.0
    stability: float = 0.0
    embedding_logits: FloatArray | None = None
    term_agreement: float = 1.0


@dataclass(frozen=True)
class Decision:
    """How to label the target.

    Attributes
    ----------
    adapted_weight : float
        The weight of the self-trained classifier in the ranking.
    class_fractions : array of shape (n_classes,)
        The fraction of the target that each class is assigned.
    held_back : str
        Why the rule stayed near the plain classifier, or empty if it did not.
    source_weight : float
        The weight of the source classifier on the adapted features. The plain one has the rest.
    """

    adapted_weight: float
    class_fractions: FloatArray
    held_back: str = ""
    source_weight: float = 0.0


class DecisionRule(Protocol):
    """Scores and class prevalence → a ranking of the target, and the class counts to cut it at."""

    def decide(self, data: DecisionInput, estimate: PrevalenceEstimate) -> Decision: ...
