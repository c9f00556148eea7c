"""What a network on a transformer's features draws its minibatches from."""

from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mda.base.feature_cache import FeatureCache
from mda.linalg import Array
from mda.linalg.backend import open_device, require_memory
from mda.linalg.blas import copy

#: Adam moves every weight about equally far, so a step moves a unit in proportion to Σ|x|.
#: Rows that are larger than this on average, as mSDA's are, would saturate the sigmoids.
ROW_SUM = 100.0


class SideBySide(FeatureCache):
    """Every row's blocks in one matrix."""

    def __init__(self, n_samples: int, widths: list[int], device: str, dtype: Any) -> None:
        super().__init__(np.arange(n_samples))
        self.edges = list(accumulate(widths, initial=0))
        self.key = self.device, self.dtype = device, np.dtype(dtype)
        self.columns = pairwise(self.edges)

    @cached_property
    def X(self) -> Array:
        n, width = len(self.indices), self.edges[-1]
        job = f"Training on {n:,} rows of {width:,} features"
        suggestion = "Use fewer features or layers."
        require_memory(n * width * self.dtype.itemsize, self.device, job, suggestion)
        return open_device(self.device).empty((n, width), self.dtype)

    def add_block(self, block: Array) -> None:
        copy(block, self.X[:, slice(*next(self.columns))])

    @cached_property
    def scaled(self) -> tuple[Array, float]:
        return scale_down(self.X)


def scale_down(X: Array) -> tuple[Array, float]:
    """X, scaled in place so that its rows are not too large, and the factor."""
    sample = X[:: -(-X.shape[0] // 500)]
    scale = ROW_SUM / max(float(abs(sample).sum()) / sample.shape[0], ROW_SUM)
    X *= scale
    return X, scale
