"""Class biases under which predictions have a given prevalence."""

import numpy as np
import scipy

from mda.quantification.scores import FloatArray

MAX_ITERATIONS, TOLERANCE = 50, 1e-3
#: Passes of coordinate descent over the classes, if there are more than two.
N_SWEEPS = 8


def fit_prevalence_bias(logits: FloatArray, prevalence: FloatArray) -> FloatArray:
    """Return the bias under which the mean of softmax(logits + bias) is `prevalence`."""
    likelihoods = scipy.special.softmax(logits, axis=1) + 1e-30
    weights = np.ones(len(prevalence))
    for _ in range(MAX_ITERATIONS):
        joint = likelihoods * weights
        means = (joint / joint.sum(1, keepdims=True)).mean(0)
        ratios = (prevalence + 1e-9) / (means + 1e-9)
        if abs(np.log(ratios)).max() < TOLERANCE:
            break
        weights *= ratios
    return np.log(weights + 1e-300)


def match_prevalence(logits: FloatArray, prevalence: FloatArray) -> FloatArray:
    """Return the probabilities under `fit_prevalence_bias`."""
    bias = fit_prevalence_bias(logits, prevalence)
    return np.asarray(scipy.special.softmax(logits + bias, axis=1))


def fit_class_thresholds(logits: FloatArray, prevalence: FloatArray) -> FloatArray:
    """Return the bias under which argmax(logits + bias) is nearest to this prevalence."""
    n_samples, n_classes = logits.shape
    bias = np.zeros(n_classes)
    for step in range(1 if n_classes == 2 else N_SWEEPS * n_classes):
        class_index = step % n_classes
        biased = logits + bias
        margins = biased[:, class_index] - np.delete(biased, class_index, axis=1).max(1)
        # The padding puts the threshold 0.5 beyond the extreme sample for a prevalence of 0 or 1.
        ordered = np.r_[margins.min() - 1, np.sort(margins), margins.max() + 1]
        # Rounding would decide the class of samples on the threshold, so ties stay on one side.
        feasible_counts = np.flatnonzero(np.diff(ordered))
        requested_count = round(n_samples * (1 - prevalence[class_index]))
        n_negative = feasible_counts[abs(feasible_counts - requested_count).argmin()]
        bias[class_index] -= ordered[n_negative : n_negative + 2].mean()
    return bias
