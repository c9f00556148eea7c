"""Squared scales of the features. A ridge's penalty on a feature is divided by its scale."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from mda.linalg import Array, column_sums, like, matmul, take


def compute_feature_relevance(
    views: Sequence[Array], y_one_hot: NDArray[Any], strength: float
) -> Array:
    """Return scales that grow with each column's correlation with the labels, summed over views."""
    prevalence = y_one_hot.mean(0)
    contrasts = (y_one_hot - prevalence) / prevalence**0.5
    total = 0.0
    for X in views:
        covariances = matmul(X.T, like(contrasts.astype(X.dtype), X))
        correlation = ((covariances**2).sum(1) / (compute_variances(X) + 1e-12)) ** 0.5
        total += correlation / (correlation.mean() + 1e-12)
    return normalize_scales((1 + strength * total) ** 2, views[0])


def compute_domain_overlap(X: Array, first_mask: NDArray[Any], second_mask: NDArray[Any]) -> Array:
    """Return 1 for a column with equal mean squares in two groups, and near 0 if one lacks it."""
    first = column_sums(take(X, first_mask))[1] / first_mask.sum()
    second = column_sums(take(X, second_mask))[1] / second_mask.sum()
    return (4 * first * second / ((first + second) ** 2 + 1e-300)) ** 4 + 1e-6


def normalize_scales(scales: Array, X: Array, total_variance: float | None = None) -> Array:
    """Rescale so that the scaled X has this total variance, by default that of X."""
    variances = compute_variances(X)
    scaled_variance = float((scales * variances).sum())
    if not scaled_variance:
        return scales
    return scales * (total_variance or float(variances.sum())) / scaled_variance


def compute_variances(X: Array) -> Array:
    sums, squares = column_sums(X)
    return (squares / X.shape[0] - (sums / X.shape[0]) ** 2).clip(0, None)
