"""Sums over rows, taken in float64 whatever the rows are stored in."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mda.linalg.backend import Array, batches, dense, namespace, on_gpu, to_host
from mda.linalg.blas import gram, map_row_chunks


def column_sums(X: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Σᵢ wᵢ·xᵢ and Σᵢ wᵢ·xᵢ²."""
    n, d = X.shape
    if sp.issparse(X):
        values = X.data.astype(float)
        weighted = values if weights is None else values * np.repeat(weights, np.diff(X.indptr))
        first, second = (np.bincount(X.indices, v, d) for v in (weighted, weighted * values))
        return first.astype(float), second.astype(float)  # No entries at all give integers.

    def sums(rows: slice) -> tuple[Array, Array]:
        values = X[rows].astype(float, copy=False)
        weighted = values if weights is None else values * weights[rows, None]
        return _total(weighted), _dots(weighted.T, values.T)

    first = second = namespace(X).zeros(d)
    for part in map(sums, batches(n, d)) if on_gpu(X) else map_row_chunks(sums, X):
        first, second = first + part[0], second + part[1]
    return first, second


def _total(A: Array) -> Array:
    """A.sum(0), which NumPy is slow at when the rows are short."""
    return A.sum(0) if on_gpu(A) else np.einsum("ij->j", A)


def _dots(A: Array, B: Array) -> Array:
    """Each row of A times the same row of B."""
    return (A * B).sum(1) if on_gpu(A) else np.einsum("ij,ij->i", A, B)


def compute_mean_scatter(X: Array) -> float:
    """The mean over columns of Σᵢ (xᵢ − mean)², as a unit for penalties. Never 0."""
    sums, squares = column_sums(X)
    return max(float((squares - sums**2 / X.shape[0]).mean()), 1e-9 * float(squares.mean())) or 1.0


def compute_robust_mean(squares: Array) -> float:
    """Return the mean of `squares`, each clipped to 100 times the median non-zero value."""
    nonzero = squares[squares > 0]
    return float(np.minimum(squares, 100 * np.median(nonzero)).mean()) if len(nonzero) else 0.0


def count_row_nonzeros(X: Array) -> Array:
    """Return each row's number of non-zero entries, on the host."""
    return _count_nonzero(X, axis=1)


def document_frequency(X: Array) -> Array:
    """How many rows have each column, on the host."""
    return _count_nonzero(X, axis=0)


def _count_nonzero(X: Array, axis: int) -> Array:
    if sp.issparse(X):
        return X.count_nonzero(axis).astype(int)
    return np.ravel(to_host((X != 0).sum(axis=axis)))


def squared_norms(X: Array) -> Array:
    """‖xᵢ‖² for each row."""
    if sp.issparse(X):
        return np.asarray(X.multiply(X).sum(1)).ravel()
    return _dots(X, X)


@dataclass(frozen=True)
class Moments:
    """The sufficient statistics of a plain layer."""

    count: int
    mean: Array
    #: Lower triangle of Σᵢ (xᵢ − mean)ᵀ(xᵢ − mean).
    scatter: Array

    @classmethod
    def of(cls, X: Array) -> "Moments":
        mean = column_sums(X)[0] / X.shape[0]
        scatter = None
        for rows in batches(*X.shape):
            scatter = gram((dense(X[rows]) - mean).T, scatter)
        return cls(X.shape[0], mean, scatter)

    def __add__(self, other: "Moments") -> "Moments":
        # Merging centred parts avoids the cancellation in Σx² − n·mean².
        count, gap = self.count + other.count, other.mean - self.mean
        between = gap[:, None] * (self.count * other.count / count) ** 0.5
        mean = self.mean + gap * (other.count / count)
        return Moments(count, mean, gram(between, self.scatter + other.scatter))
