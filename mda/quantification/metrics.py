"""Classification metrics, and the class counts that maximise their expected value."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mda.quantification.prevalence_matching import fit_class_thresholds, match_prevalence
from mda.quantification.scores import FloatArray, compute_predicted_prevalence

type Metric = Literal["accuracy", "balanced-accuracy", "macro-f1"]

MAX_ITERATIONS = 50


def compute_precision_and_recall(
    probabilities: FloatArray, predicted: NDArray[Any]
) -> tuple[FloatArray, FloatArray]:
    """Return each class's expected precision and recall. One-hot rows give the measured ones."""
    assignments = np.eye(probabilities.shape[1])[predicted]
    true_positives = (probabilities * assignments).sum(0)
    precision = true_positives / assignments.sum(0).clip(1e-12)
    return precision, true_positives / probabilities.sum(0).clip(1e-12)


def fit_metric_bias(logits: FloatArray, prevalence: FloatArray, metric: Metric) -> FloatArray:
    """Return the class bias under which argmax(logits + bias) has the best expected metric."""
    fractions = optimize_class_fractions(match_prevalence(logits, prevalence), metric)
    return fit_class_thresholds(logits, fractions)


def optimize_class_fractions(probabilities: FloatArray, metric: Metric) -> FloatArray:
    """Return the fraction of the samples to assign to each class, for the best expected metric."""
    prevalence = probabilities.mean(0) + 1e-12
    if metric == "accuracy":
        return compute_predicted_prevalence(probabilities)
    if metric == "balanced-accuracy":
        return compute_predicted_prevalence(probabilities / prevalence)
    # Frank–Wolfe on Σ F1 = Σ 2·TP/(predicted + actual), from labels drawn from the probabilities.
    assignments, identity = probabilities, np.eye(len(prevalence))
    for iteration in range(MAX_ITERATIONS):
        denominators = assignments.mean(0) + prevalence
        f1 = 2 * (assignments * probabilities).mean(0) / denominators
        best = identity[((2 * probabilities - f1) / denominators).argmax(1)]
        assignments = assignments + (best - assignments) * 2 / (iteration + 3)
    return np.asarray(assignments.mean(0))
