"""Class prevalence by expectation maximisation (Saerens, Latinne and Decaestecker 2002)."""

from dataclasses import dataclass

import numpy as np
import scipy

from mda.quantification.interfaces import Z_SCORE, PrevalenceEstimate, QuantifierInput
from mda.quantification.scores import FloatArray

N_ITERATIONS = 30
#: The weight of the source's prevalence with no covariate shift, where EM is unbiased.
MIN_SOURCE_WEIGHT = 0.02
#: The domain distance from which the source's prevalence has its full weight.
FULL_DISTANCE = 0.5
#: The fraction of that weight that a fully stable ranking removes.
STABILITY_DISCOUNT = 0.75
#: An interval allows for a bias of these multiples of √(p(1 − p)): with no covariate shift, and in
#: addition for each unit of domain distance.
BASE_MARGIN, SHIFT_MARGIN = 0.05, 0.4


@dataclass(frozen=True)
class MedianEMQuantifier:
    """The median over views of the EM estimate, shrunk towards the source's prevalence.

    Parameters
    ----------
    source_weight : float
        The weight of the source's prevalence in each update, for distant domains. Their scores
        drift, which EM would take for a change of prevalence.
    """

    source_weight: float = 0.2

    def estimate_prevalence(self, data: QuantifierInput) -> PrevalenceEstimate:
        source_weight = self.source_weight * min(data.domain_distance / FULL_DISTANCE, 1)
        source_weight *= 1 - STABILITY_DISCOUNT * data.stability
        prevalence = np.median(_estimate_per_view(data, max(source_weight, MIN_SOURCE_WEIGHT)), 0)
        prevalence /= prevalence.sum()

        candidates = np.array([prevalence, *_estimate_per_view(data, MIN_SOURCE_WEIGHT)])
        margin = BASE_MARGIN + SHIFT_MARGIN * data.domain_distance
        half_widths = margin * np.sqrt(prevalence * (1 - prevalence))
        half_widths += Z_SCORE * _compute_standard_errors(data, prevalence)
        bounds = [candidates.min(0) - half_widths, candidates.max(0) + half_widths]
        return PrevalenceEstimate(prevalence, np.column_stack(bounds).clip(0, 1))


def _estimate_per_view(data: QuantifierInput, source_weight: float) -> list[FloatArray]:
    estimates = []
    for log_likelihoods in data.log_likelihoods:
        likelihoods = scipy.special.softmax(log_likelihoods, axis=1) + 1e-30
        prevalence = data.source_prevalence
        for _ in range(N_ITERATIONS):
            mean = _compute_posteriors(likelihoods, prevalence).mean(0)
            prevalence = mean + source_weight * (data.source_prevalence - mean)
        estimates.append(prevalence)
    return estimates


def _compute_standard_errors(data: QuantifierInput, prevalence: FloatArray) -> FloatArray:
    """From the one-vs-rest Fisher information, which is 0 if the scores are uninformative."""
    likelihoods = scipy.special.softmax(data.mean_log_likelihood, axis=1) + 1e-30
    posteriors = _compute_posteriors(likelihoods, prevalence)
    information = posteriors.var(0) / (prevalence * (1 - prevalence) + 1e-12) ** 2
    return np.asarray(np.sqrt((1 / len(posteriors) + 1 / len(data.y)) / (information + 1e-12)))


def _compute_posteriors(likelihoods: FloatArray, prevalence: FloatArray) -> FloatArray:
    joint = likelihoods * prevalence
    return np.asarray(joint / joint.sum(1, keepdims=True))
