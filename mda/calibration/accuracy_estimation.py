"""The accuracy that the source classifiers expect, with an interval that widens under shift.

Labelled target samples update it. A sample whose margin has the rank r in [−½, ½] is taken to be
classified correctly with the log-odds intercept + slope·r, so the labelled samples may have been
selected by their scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from mda.calibration.interfaces import AccuracyInput, Trust
from mda.quantification.interfaces import COVERAGE, Z_SCORE
from mda.quantification.scores import (
    compute_correlation,
    compute_margins,
    compute_predicted_prevalence,
)

#: The domain distance, or change in prevalence, from which the target counts as fully shifted.
FULL_SHIFT = 0.18
#: The lower bound allows for losing these fractions of the accuracy: if every sample gets one
#: class, and if there are no independent views.
SKEW_LOSS, SINGLE_VIEW_LOSS = 0.75, 0.3
#: It also allows for losing this multiple of the accuracy above chance, for each unit of
#: decorrelation between the self-trained and the source classifiers.
DECORRELATION_LOSS = 1.5
#: The upper bound adds this fraction of the self-trained classifier's extra confidence, and at
#: least `UPPER_MARGIN`, because the source classifiers are less accurate than the final one.
SELF_TRAINING_GAIN, UPPER_MARGIN = 0.65, 0.04
SLOPE_PRIOR_MEAN, SLOPE_PRIOR_STD = 4.5, 2.0
#: Weight of the labelled target samples' log-likelihood. Below 1 because their scores come from
#: cross-fitted models, not the final model.
LABEL_LIKELIHOOD_WEIGHT = 0.75
#: The resolution of a labelled sample's rank.
RANK_DECIMALS = 3

_LEVELS = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
# Integration grids.
_INTERCEPTS = np.linspace(-4, 7, 111)[:, None]
_SLOPES = np.linspace(0, 9, 10)
_RANKS = (np.arange(50) + 0.5) / 50 - 0.5


class _Interval(NamedTuple):
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class ShiftAwareAccuracyEstimator:
    """The default `AccuracyEstimator`."""

    def estimate_accuracy(self, inputs: AccuracyInput) -> Trust:
        interval = _estimate_without_labels(inputs)
        if len(inputs.y):
            interval = _update_with_labels(interval, inputs)
        return Trust(
            *interval,
            n_labels=len(inputs.y),
            shares=inputs.estimate.prevalence,
            share_ranges=inputs.estimate.intervals,
            is_informative=bool(len(inputs.y) or interval.lower > 1 / inputs.data.n_classes),
        )


def _estimate_without_labels(inputs: AccuracyInput) -> _Interval:
    data, prevalence = inputs.data, inputs.estimate.prevalence
    n_samples, n_classes = inputs.target_scores.shape
    predicted = np.arange(n_samples), inputs.target_scores.argmax(1)
    source_logits = data.mean_log_likelihood + np.log(prevalence + 1e-9)
    adapted_logits = source_logits if inputs.adapted_logits is None else inputs.adapted_logits
    expected = float(scipy.special.softmax(source_logits, axis=1)[predicted].mean())
    optimistic = float(scipy.special.softmax(adapted_logits, axis=1)[predicted].mean())
    variance = expected * (1 - expected) * (1 / n_samples + 1 / len(data.y))
    sampling_error = Z_SCORE * variance**0.5

    # Only the change that exceeds the intervals counts: with many classes, the rest is noise.
    nearest = data.source_prevalence.clip(*inputs.estimate.intervals.T)
    prevalence_change = float(abs(nearest - data.source_prevalence).sum()) / 2
    # Cubed, so that sampling noise in either distance has little effect.
    shift = min(max(data.domain_distance, prevalence_change) / FULL_SHIFT, 1) ** 3
    # 0 if the predicted classes are even, and 1 if all are the same, as after a collapse.
    largest_fraction = float(compute_predicted_prevalence(inputs.target_scores).max())
    skew = (n_classes * largest_fraction - 1) / (n_classes - 1)
    decorrelation = 1 - compute_correlation(adapted_logits, source_logits)
    loss = SKEW_LOSS * skew**2 * expected
    loss += DECORRELATION_LOSS * decorrelation * max(expected - 1 / n_classes, 0)
    if not inputs.has_independent_views:
        loss += SINGLE_VIEW_LOSS * expected
    gain = max(shift * SELF_TRAINING_GAIN * (optimistic - expected), UPPER_MARGIN)

    lower = max(expected - shift * loss - sampling_error, 0)
    upper = min(expected + gain + sampling_error, 1)
    return _Interval(min(expected, (lower + 2 * upper) / 3), lower, upper)


def _update_with_labels(prior: _Interval, inputs: AccuracyInput) -> _Interval:
    n_unlabelled = len(inputs.target_scores)
    margins = np.sort(compute_margins(inputs.target_scores))
    ranks = margins.searchsorted(compute_margins(inputs.validation_scores)) / n_unlabelled - 0.5
    signs = np.where(inputs.validation_scores.argmax(1) == inputs.y, 1, -1)
    # Samples with equal rank and sign are evaluated once, which bounds the time and the memory.
    samples = np.column_stack([ranks.round(RANK_DECIMALS), signs])
    groups, counts = np.unique(samples, axis=0, return_counts=True)
    ranks, signs = groups.T[:, :, None, None]
    log_likelihoods = scipy.special.log_expit(signs * (_INTERCEPTS + _SLOPES * ranks))
    # Twice the interval's standard deviation, because the prior has used these labels already.
    prior_std = (prior.upper - prior.lower) / Z_SCORE

    accuracies = scipy.special.expit(_INTERCEPTS + _SLOPES * _RANKS[:, None, None]).mean(0)
    posterior = scipy.special.softmax(
        np.log(np.gradient(accuracies, axis=0))  # The Jacobian from intercept to accuracy.
        # Student's t with 3 degrees of freedom, so that enough labels can overrule the prior.
        - 2 * np.log1p((accuracies - prior.estimate) ** 2 / (3 * prior_std**2 + 1e-6))
        - (_SLOPES - SLOPE_PRIOR_MEAN) ** 2 / (2 * SLOPE_PRIOR_STD**2)
        + LABEL_LIKELIHOOD_WEIGHT * np.tensordot(counts, log_likelihoods, 1)
    )
    mean = float((accuracies * posterior).sum())
    bounds = np.quantile(accuracies, _LEVELS, weights=posterior, method="inverted_cdf")
    sampling_error = Z_SCORE * (mean * (1 - mean) / n_unlabelled) ** 0.5
    half_widths = np.hypot(bounds - mean, sampling_error)
    return _Interval(mean, *np.clip(mean + half_widths * [-1, 1], 0, 1).tolist())
