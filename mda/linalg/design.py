"""The design matrix of a least-squares problem, and its products."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.linalg import blas
from mda.linalg.backend import Array, batches, dense, empty, namespace
from mda.linalg.moments import Moments

#: Up to this many columns, a sparse product is faster than building dense rows.
MAX_SPARSE_CROSS_COLUMNS = 32


@dataclass
class Design:
    """U = (X − mean)∘scale, made a batch at a time. Its vectors are float64."""

    X: Array | Moments
    mean: Array
    scale: Array
    weights: Array | None
    keep: float
    dtype: Any

    def rows(self, rows: Any = slice(None), weighted: bool = False, buffer: Array = None) -> Array:
        """Rows of U, or of √Ω·U, in a new array or at the top of `buffer`."""
        X: Array = self.X
        mean, scale = self.mean.astype(self.dtype), self.scale.astype(self.dtype)
        X, roots = X[rows], self.roots()[rows] if weighted and self.weights is not None else None
        U = empty(X.shape, mean) if buffer is None else buffer[: X.shape[0]]

        def fill(part: slice) -> None:
            namespace(U).subtract(dense(X[part], self.dtype), mean, out=U[part])
            U[part] *= scale
            if roots is not None:
                U[part] *= roots[part]

        blas.map_row_chunks(fill, U)
        return U

    def roots(self) -> Array:
        """√Ω as a column."""
        return 1.0 if self.weights is None else (self.weights**0.5).astype(self.dtype)[:, None]

    def batches(self, weighted: bool = False) -> Iterator[tuple[slice, Array]]:
        """Each batch overwrites the previous one, because new memory is slow to write."""
        X: Array = self.X
        parts = list(batches(*X.shape))
        buffer = namespace(self.mean).empty((-(-X.shape[0] // len(parts)), X.shape[1]), self.dtype)
        return ((rows, self.rows(rows, weighted, buffer)) for rows in parts)

    def cross(self, R: Array) -> Array:
        """Uᵀ·R."""
        X: Array = self.X
        if sp.issparse(X) and R.shape[1] <= MAX_SPARSE_CROSS_COLUMNS:
            # Centring would fill the rows, so it comes last, in float64.
            R = dense(R, float)
            centered = X.T @ R - np.outer(self.mean, R.sum(0))
            return (centered * self.scale[:, None]).astype(self.dtype)
        out = None
        for rows, U in self.batches():
            out = blas.matmul(U.T, dense(R[rows], self.dtype), out)
        return out

    def scatter(self) -> Array:
        """The lower triangle of UᵀΩU."""
        X, S = self.X, None
        if isinstance(X, Moments):
            return (X.scatter * self.scale[:, None] * self.scale).astype(self.dtype, copy=False)
        if sp.issparse(X) and blas.is_sparse_gram_faster(X.T):
            return self._sparse_scatter(X)
        for _, U in self.batches(weighted=True):
            S = blas.gram(U.T, S)
        return S

    def compute_uncentered_rows(self) -> Array:
        """Return √Ω·X∘scale in float64, for a sparse X."""
        X: Array = self.X
        scaled = X @ sp.diags(self.scale)
        return (scaled if self.weights is None else sp.diags(self.weights**0.5) @ scaled).tocsr()

    def _sparse_scatter(self, X: Array) -> Array:
        """Centring would fill the rows, so it comes last, and needs float64 to survive that."""
        total_weight = X.shape[0] if self.weights is None else self.weights.sum()
        columns = self.compute_uncentered_rows().T.tocsr()
        center = total_weight**0.5 * self.mean * self.scale
        out = blas.zeros((len(center),) * 2, np.empty(0, self.dtype))
        return blas.add_sparse_gram(columns, out, center)

    @cached_property
    def unscaling(self) -> tuple[Array, Array]:
        """The row and column factors that turn a map from U to U into one for clean raw rows."""
        return (self.scale / self.keep).astype(self.dtype), (1 / self.scale).astype(self.dtype)
