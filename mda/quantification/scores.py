"""Operations on score matrices. Two classes may share one column, the second class's margin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[Any]


def expand_binary_scores(scores: FloatArray) -> FloatArray:
    """Return the scores with a column for each class."""
    return np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores


def collapse_binary_scores(scores: FloatArray) -> FloatArray:
    """Invert `expand_binary_scores` on the last axis. It also applies to weights and biases."""
    return np.diff(scores) if scores.shape[-1] == 2 else scores


def compute_margins(scores: FloatArray) -> FloatArray:
    """Return each sample's highest score minus its second highest."""
    ordered = np.sort(expand_binary_scores(scores), axis=1)
    return np.asarray(ordered[:, -1] - ordered[:, -2])


def find_second_best_classes(scores: FloatArray, class_indices: NDArray[Any]) -> NDArray[Any]:
    """Return each sample's highest-scoring class other than its entry in `class_indices`."""
    expanded = expand_binary_scores(scores)
    is_predicted = np.arange(expanded.shape[1]) == class_indices[:, None]
    return np.asarray(np.where(is_predicted, -np.inf, expanded).argmax(1))


def binarize_labels(y: NDArray[Any], n_classes: int) -> FloatArray:
    """Return one-vs-rest targets of ±1, in one column for two classes."""
    positive_classes = np.arange(n_classes) if n_classes > 2 else [1]
    return np.where(y[:, None] == positive_classes, 1.0, -1.0)


def compute_prevalence(class_indices: NDArray[Any], n_classes: int) -> FloatArray:
    return np.asarray(np.bincount(class_indices, minlength=n_classes) / max(len(class_indices), 1))


def compute_predicted_prevalence(logits: FloatArray) -> FloatArray:
    return compute_prevalence(logits.argmax(1), logits.shape[1])


def center_scores(scores: FloatArray) -> FloatArray:
    """Subtract each sample's mean and each class's mean."""
    scores = scores - scores.mean(1, keepdims=True)
    return np.asarray(scores - scores.mean(0))


def compute_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return the correlation of two classifiers' centred scores, or 0 if it is negative."""
    return max(compute_signed_correlation(first, second), 0.0)


def compute_signed_correlation(first: FloatArray, second: FloatArray) -> float:
    first, second = center_scores(first), center_scores(second)
    return float(np.mean(first * second) / (first.std() * second.std() + 1e-24))


def scale_to_unit_interval(value: float, lower: float, upper: float) -> float:
    """Return 0 up to `lower`, 1 from `upper`, and interpolate linearly between them."""
    return float(np.clip((value - lower) / (upper - lower), 0, 1))
