"""Importance weights for validation: p(x | target) / p(x | source), from a domain classifier."""

__lazy_modules__ = [
    "sklearn.feature_extraction.text",
    "sklearn.linear_model",
    "sklearn.preprocessing",
]

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler, normalize

from mda.base.metadata import SampleMetadata
from mda.linalg import Array, take, to_host

N_FOLDS = 3
#: The smallest effective sample size, (Σw)² / Σw², as a fraction of the number of weights.
MIN_EFFECTIVE_FRACTION = 0.5
#: The number of hashed terms, for a method whose input is raw text.
N_HASHED_TERMS = 2**14


def compute_importance_weights(X: Array, metadata: SampleMetadata) -> NDArray[Any]:
    """Return a weight for each sample, with a mean of 1 over the labelled source samples.

    Every other sample has weight 1. So have all samples if a domain has fewer than `N_FOLDS`.
    """
    weights = np.ones(len(metadata.y))
    labelled_source = metadata.source & (metadata.y >= 0)
    if min(labelled_source.sum(), metadata.target.sum()) < N_FOLDS:
        return weights
    indices = np.flatnonzero(labelled_source | metadata.target)
    is_target = metadata.target[indices]
    # In-sample odds would mostly measure how well a sample can be memorised.
    log_odds = cross_val_predict(
        LogisticRegression(max_iter=1000),
        _normalize_samples(to_host(take(X, indices))),
        is_target,
        cv=N_FOLDS,
        method="decision_function",
    )
    weights[labelled_source] = _flatten_weights(log_odds[~is_target])
    return weights


def _normalize_samples(X: Array) -> Array:
    """Return rows of norm 1, so that one penalty suits every scale and number of columns."""
    if X.dtype.kind in "OUT":
        return HashingVectorizer(n_features=N_HASHED_TERMS).transform(X)
    X = X.astype(float)
    return normalize(X if sp.issparse(X) else StandardScaler().fit_transform(X))


def _flatten_weights(log_weights: NDArray[Any]) -> NDArray[Any]:
    """Raise the weights to the largest exponent ≤ 1 that keeps `MIN_EFFECTIVE_FRACTION`."""

    def compute_weights(exponent: float) -> NDArray[Any]:
        return np.asarray(len(log_weights) * softmax(exponent * log_weights))

    def compute_surplus(exponent: float) -> float:
        return float(1 / np.mean(compute_weights(exponent) ** 2)) - MIN_EFFECTIVE_FRACTION

    return compute_weights(1 if compute_surplus(1) >= 0 else brentq(compute_surplus, 0, 1))
