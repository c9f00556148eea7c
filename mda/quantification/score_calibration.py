"""Bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020)."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from mda.quantification.scores import FloatArray, center_scores

#: Precision of a Gaussian prior that only keeps the fit finite on separable scores.
WEAK_PRIOR_PRECISION = 0.01


def fit_scales_and_bias(
    scores: FloatArray, y: NDArray[Any], offset: FloatArray, prior_precision: float
) -> tuple[FloatArray, FloatArray]:
    """Return the MAP scales ≥ 0 and bias of the model softmax(scores·scales + bias + offset).

    `scores` has the shape (n_samples, n_classes, n_classifiers).
    """
    _, n_classes, n_classifiers = scores.shape
    y_one_hot = np.eye(n_classes)[y]

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        scales, bias = np.split(parameters, [n_classifiers])
        logits = (scores * scales).sum(2) + bias + offset
        log_probabilities = scipy.special.log_softmax(logits, axis=1)
        residuals = np.exp(log_probabilities) - y_one_hot
        penalty = prior_precision * np.square(parameters).sum() / 2
        gradient = np.r_[np.einsum("ij,ijk->k", residuals, scores), residuals.sum(0)]
        loss = penalty - np.sum(log_probabilities * y_one_hot)
        return loss, gradient + prior_precision * parameters

    initial = np.r_[np.ones(n_classifiers), np.zeros(n_classes)]
    bounds = [(0, None)] * n_classifiers + [(None, None)] * n_classes
    result = scipy.optimize.minimize(
        compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", bounds=bounds
    )
    return result.x[:n_classifiers], result.x[n_classifiers:]


def fit_likelihood_map(validation_scores: FloatArray, y: NDArray[Any]) -> tuple[Any, FloatArray]:
    """Return the scales and the bias that map scores to class log-likelihoods.

    A third axis holds several classifiers. Each gets a scale, and their scaled scores are summed.
    """
    scores = np.atleast_3d(validation_scores)
    means, stds = scores.mean(0), center_scores(scores).std((0, 1)) + 1e-12
    log_prior = np.log(np.bincount(y) / len(y))
    scales, bias = fit_scales_and_bias((scores - means) / stds, y, log_prior, WEAK_PRIOR_PRECISION)
    return scales / stds, bias - means @ (scales / stds)
