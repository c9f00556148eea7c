"""Temperature scaling, with the temperature fitted to an estimated accuracy."""

import math

import numpy as np
import scipy

from mda.linalg.moments import compute_robust_mean
from mda.quantification.scores import FloatArray, compute_margins, expand_binary_scores

#: Search interval for log(inverse_temperature · mean margin).
LOG_SCALE_BOUNDS = (-4, 6)


def compute_probabilities(scores: FloatArray, inverse_temperature: float) -> FloatArray:
    logits = inverse_temperature * expand_binary_scores(scores).astype(float)
    # Prediction would otherwise import scipy.special for its softmax alone.
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def fit_inverse_temperature(scores: FloatArray, accuracy: float) -> float:
    """Return the factor on the scores under which the mean confidence equals `accuracy`."""
    mean_margin = compute_robust_mean(compute_margins(scores)) or 1.0

    def compute_overconfidence(log_scale: float) -> float:
        probabilities = compute_probabilities(scores, np.exp(log_scale) / mean_margin)
        return float(probabilities.max(1).mean()) - accuracy

    lower, upper = LOG_SCALE_BOUNDS
    if compute_overconfidence(lower) >= 0:  # No temperature gives a confidence below chance.
        log_scale = lower
    elif compute_overconfidence(upper) <= 0:
        log_scale = upper
    else:
        log_scale = scipy.optimize.brentq(compute_overconfidence, lower, upper)
    return math.exp(log_scale) / mean_margin
