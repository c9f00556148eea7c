"""Aggregate statistics of a target's features, with which new rows are compared for drift.

Every view is reduced to indicators: whether a row has a term, or whether a number exceeds a
threshold. The statistics are the number of rows in which each indicator is true. Unlike a mean,
the presence of a term does not depend on the other terms that the vocabulary was fitted to.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.corpus import concatenate
from mda.data.splitting import hash_documents
from mda.features.views import FeatureView, Views, get_column_slices
from mda.linalg import Array, dense

#: No stored number describes fewer rows than this. Smaller counts are censored.
MIN_GROUP_SIZE = 5
#: A target with fewer distinct rows gets no counts.
MIN_REFERENCE_ROWS = 20
#: Counts are taken on a uniform sample of at most this many rows.
MAX_SAMPLE_ROWS = 5000
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
#: Rows are discrete if independent columns would make two of them equal with this probability.
MIN_COLLISION_PROBABILITY = 1e-5
#: Relative distance of a threshold from its quantile, so that rounding does not decide a tie.
TIE_TOLERANCE = 1e-6
COLUMN_CHUNK_SIZE = 256


@dataclass(eq=False)
class ViewStatistics:
    """The indicator counts of one view.

    Attributes
    ----------
    counts : array of shape (n_indicators, width)
        Censored to `get_count_bounds`: the lower bound means "at most", the upper "at least".
    thresholds : array of the same shape, or None for terms
    """

    counts: NDArray[Any]
    thresholds: NDArray[Any] | None


@dataclass(eq=False)
class TargetStatistics:
    """The reference distribution of a model: the target that it was adapted to.

    Attributes
    ----------
    views : list of ViewStatistics
        One for each view, or none if `row_count` is below `MIN_REFERENCE_ROWS`.
    row_count : int
        The number of rows that were counted.
    is_discrete : bool
        Whether equal rows occur by chance, so that each of them counts.
    rejected_fraction : float
        The fraction of the target's rows that were empty or out of vocabulary.
    """

    views: Sequence[ViewStatistics]
    row_count: int
    is_discrete: bool
    rejected_fraction: float

    @classmethod
    def from_features(cls, X: Array, views: Views, rejected_fraction: float) -> "TargetStatistics":
        is_discrete = _is_discrete(X, views)
        sample = RowSample(keep_duplicates=is_discrete)
        sample.update(X)
        statistics = []
        if len(sample) >= MIN_REFERENCE_ROWS:
            for view, columns in zip(views, get_column_slices(views), strict=True):
                statistics.append(_compute_view_statistics(view, sample.X[:, columns]))
        return cls(statistics, len(sample), is_discrete, round(rejected_fraction, 2))


class RowSample:
    """A uniform sample of at most `MAX_SAMPLE_ROWS` rows of a stream: those of the lowest keys.

    Without `keep_duplicates` a row's key is its hash, so each distinct row is sampled once.
    """

    def __init__(self, keep_duplicates: bool) -> None:
        self.keep_duplicates = keep_duplicates
        self.X: Array = None
        self._keys = np.empty(0, np.uint64)
        self._generator = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._keys)

    def update(self, X: Array) -> None:
        if self.keep_duplicates:
            keys = self._generator.integers(2**64, size=X.shape[0], dtype=np.uint64)
        else:
            keys = hash_documents(X)
        if self.X is not None:
            X = concatenate([self.X, X])
        unique_keys, indices = np.unique(np.concatenate([self._keys, keys]), return_index=True)
        self._keys = unique_keys[:MAX_SAMPLE_ROWS]
        self.X = X[indices[:MAX_SAMPLE_ROWS]]


def count_indicators(X: Array, thresholds: NDArray[Any] | None) -> NDArray[Any]:
    """Count each column's rows that are above each threshold, or non-zero without thresholds."""
    if thresholds is None:
        return np.asarray((X != 0).sum(axis=0)).reshape(1, -1)
    counts = np.empty(thresholds.shape, int)
    for columns, values in _iterate_column_chunks(X):
        counts[:, columns] = (values > thresholds[:, None, columns]).sum(axis=1)
    return counts


def get_count_bounds(row_count: int) -> tuple[int, int]:
    return MIN_GROUP_SIZE - 1, row_count - MIN_GROUP_SIZE + 1


def _compute_view_statistics(view: FeatureView, X: Array) -> ViewStatistics:
    thresholds = None if view.kind == "terms" else _compute_thresholds(X)
    counts = count_indicators(X, thresholds).clip(*get_count_bounds(X.shape[0]))
    return ViewStatistics(counts.astype(np.int32), thresholds)


def _compute_thresholds(X: Array) -> NDArray[Any]:
    """Return each column's quantiles, as means of adjacent values that exclude the extreme ones."""
    row_count, width = X.shape
    quantiles = np.array(QUANTILES)
    first_rank, last_rank = get_count_bounds(row_count)
    starts = np.rint(quantiles * row_count - MIN_GROUP_SIZE / 2).astype(int)
    starts = starts.clip(first_rank, last_rank - MIN_GROUP_SIZE)
    ranks = starts[:, None] + np.arange(MIN_GROUP_SIZE)
    thresholds = np.empty((len(QUANTILES), width))
    for columns, values in _iterate_column_chunks(X):
        thresholds[:, columns] = np.sort(values, axis=0)[ranks].mean(axis=1, dtype=float)
    # Low thresholds move down and the others up, so that they enclose a constant column.
    direction = np.where(quantiles < 0.5, -1, 1)[:, None]
    tolerance = TIE_TOLERANCE * np.abs(thresholds) + np.finfo(np.float32).tiny
    return np.asarray(thresholds + direction * tolerance)


def _is_discrete(X: Array, views: Views) -> bool:
    row_count = X.shape[0]
    if row_count < 2 or any(view.kind != "tabular" for view in views):
        return False
    collision_probability = 1.0
    for _, values in _iterate_column_chunks(X):
        for column in values.T:
            counts = np.unique_counts(column).counts
            collision_probability *= counts @ (counts - 1) / (row_count * (row_count - 1))
            if collision_probability < MIN_COLLISION_PROBABILITY:
                return False
    return True


def _iterate_column_chunks(X: Array) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Yield dense chunks of columns, so that a wide one-hot view is never dense as a whole."""
    if sp.issparse(X):
        X = X.tocsc()
    for start in range(0, X.shape[1], COLUMN_CHUNK_SIZE):
        columns = slice(start, start + COLUMN_CHUNK_SIZE)
        yield columns, dense(X[:, columns])
