"""Numbers as standardised columns, and categories as one-hot columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.linalg import Array, Map, dense

#: Rows from which the bounds and the missing-value code of a column are estimated.
MAX_QUANTILE_ROWS = 10_000
#: Values are clipped this many times the 5%-95% range beyond it: ±8.2σ in a normal distribution.
CLIP_MARGIN = 2
#: An extreme value is a missing-value code, such as -999, if it occurs MIN_CODE_COUNT times and its
#: distance from the other values exceeds MIN_CODE_GAP times their range.
MIN_CODE_COUNT = 3
MIN_CODE_GAP = 1.7
#: A column with missing values is ignored if it has fewer others: its moments would reveal them.
MIN_VALUE_COUNT = 3
#: A category of one row, such as a name, teaches nothing and must not be stored in a model.
MIN_CATEGORY_ROWS = 2
#: The most frequent categories of a column that are kept. A fit's time grows with its square.
MAX_CATEGORIES = 1000

_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(eq=False)
class NumberScaler(Map):
    """Maps X to [(clip(X, lower, upper) − mean)∘scale | missing-value indicators].

    A missing value becomes 0, the mean. It is NaN, or in `code_columns` the entry of `codes`.
    """

    lower: NDArray[Any]
    upper: NDArray[Any]
    mean: NDArray[Any]
    scale: NDArray[Any]
    code_columns: NDArray[Any]
    codes: NDArray[Any]
    indicator_columns: NDArray[Any]

    @classmethod
    def fit(cls, X: Array) -> "NumberScaler":
        from sklearn.preprocessing import StandardScaler  # Slow to import; `predict` needs none.

        X = _to_dense_floats(X)
        sample = np.sort(X[:: -(-len(X) // MAX_QUANTILE_ROWS)], axis=0).astype(float)
        codes = np.array([_find_missing_code(column) for column in sample.T])
        sample[sample == codes] = np.nan
        lower, upper = np.array([_compute_bounds(column) for column in sample.T]).T
        code_columns = np.flatnonzero(~np.isnan(codes))
        codes = codes[code_columns].astype(np.float32)

        is_missing = _find_missing(X, code_columns, codes)
        clipped = X.clip(lower.astype(X.dtype), upper.astype(X.dtype))
        clipped[is_missing] = np.nan
        clipped[:, (~is_missing).sum(axis=0) < min(MIN_VALUE_COUNT, len(X))] = 0
        scaler = StandardScaler().fit(clipped)
        std = np.sqrt(scaler.var_)
        is_varying = std > np.finfo(X.dtype).eps * np.abs(scaler.mean_)
        return cls(
            lower,
            upper,
            np.where(is_varying, scaler.mean_, 0),
            1 / np.where(is_varying, std, np.inf),
            code_columns,
            codes,
            _select_indicator_columns(is_missing),
        )

    @property
    def width(self) -> int:
        return len(self.mean) + len(self.indicator_columns)

    def __call__(self, X: Array) -> Array:
        X = _to_dense_floats(X)
        is_missing = _find_missing(X, self.code_columns, self.codes)
        standardized = X.clip(self.lower, self.upper)
        standardized -= self.mean
        standardized *= self.scale
        standardized[is_missing] = 0
        indicators = is_missing[:, self.indicator_columns]
        return np.hstack([standardized, indicators], dtype=np.float32)


@dataclass(eq=False)
class CategoryEncoder(Map):
    """Maps categories to sparse one-hot columns. A category that is not listed has no column."""

    categories: Sequence[Sequence[str]]

    @classmethod
    def fit(cls, X: NDArray[np.object_]) -> "CategoryEncoder":
        from sklearn.preprocessing import OneHotEncoder

        # One of `max_categories` is the group of infrequent categories.
        encoder = OneHotEncoder(min_frequency=MIN_CATEGORY_ROWS, max_categories=MAX_CATEGORIES + 1)
        encoder.fit(X)
        pairs = zip(encoder.categories_, encoder.infrequent_categories_, strict=True)
        return cls(
            [sorted(set(known) - set([] if rare is None else rare)) for known, rare in pairs]
        )

    @property
    def width(self) -> int:
        return sum(map(len, self.categories))

    def __call__(self, X: NDArray[np.object_]) -> Array:
        blocks = []
        for values, categories in zip(X.T, self.categories, strict=True):
            indices = pd.Index(categories, object).get_indexer(pd.Index(values, object))
            rows = np.flatnonzero(indices >= 0)
            entries = np.ones(len(rows), np.float32), (rows, indices[rows])
            blocks.append(sp.csr_matrix(entries, (len(X), len(categories))))
        return sp.hstack(blocks, format="csr")


def _to_dense_floats(X: Array) -> Array:
    return dense(X, np.result_type(X.dtype, np.float32))


def _find_missing_code(sorted_values: NDArray[Any]) -> float:
    """Return the repeated extreme value that is far from all the others, or NaN."""
    values = sorted_values[~np.isnan(sorted_values)]
    for ordered in (values, values[::-1]) if len(values) else ():
        others = ordered[ordered != ordered[0]]
        is_repeated = MIN_CODE_COUNT <= len(values) - len(others) < len(values)
        if is_repeated and abs(others[0] - ordered[0]) > MIN_CODE_GAP * np.ptp(others) > 0:
            return float(ordered[0])
    return np.nan


def _compute_bounds(sorted_values: NDArray[Any]) -> tuple[float, float]:
    values = sorted_values[~np.isnan(sorted_values)]
    if len(values) >= 20:  # With fewer, a model would store the minimum and the maximum.
        tail_count = -(-len(values) // 20)
        low, high = values[tail_count], values[-1 - tail_count]
        if low < high:
            margin = CLIP_MARGIN * (high - low)
            return max(low - margin, -_FLOAT32_MAX), min(high + margin, _FLOAT32_MAX)
    return -_FLOAT32_MAX, _FLOAT32_MAX


def _find_missing(X: Array, code_columns: NDArray[Any], codes: NDArray[Any]) -> NDArray[np.bool_]:
    is_missing = np.isnan(X)
    is_missing[:, code_columns] |= X[:, code_columns].astype(np.float32) == codes
    return np.asarray(is_missing)


def _select_indicator_columns(is_missing: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return one column for each pattern of missing rows. A vector's elements share one."""
    counts = is_missing.sum(axis=0)
    candidates = np.flatnonzero((counts >= MIN_CATEGORY_ROWS) & (counts < len(is_missing)))
    column_by_pattern = {is_missing[:, column].tobytes(): column for column in candidates[::-1]}
    return np.array(sorted(column_by_pattern.values()), np.intp)
