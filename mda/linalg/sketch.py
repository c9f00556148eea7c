"""A low-rank denoiser, from a random sketch of the rows.

With Y = U·Ψ for a random d×r matrix Ψ, and Π the projection onto Y's columns, UᵀU is replaced by
UᵀΠU. For P = YᵀU, the solution of (I + UᵀΠU)·V = UᵀΠU is V = Pᵀ(YᵀY + PPᵀ)⁻¹P. It is exact if Y
has the rank of U.
"""

import numpy as np

from mda.linalg import blas
from mda.linalg.backend import Array, dense, like
from mda.linalg.design import Design
from mda.linalg.maps import LowRank

#: Added to the r×r system's diagonal, relative to its mean, because Y may be rank-deficient.
JITTER = 1e-5


class Sketch:
    """The form in which H⁻¹ = I − BᵀB, and B has `rank` rows. It takes about ndr multiply-adds."""

    name = "sketch"

    def __init__(self, design: Design, rank: int) -> None:
        self.design = design
        system = P = None
        for _, U in design.batches(weighted=True):
            Y = _hash_columns(U, rank)
            system, P = blas.gram(Y.T, system), blas.matmul(Y.T, U, P)
        system = dense(blas.gram(P, system), float)
        jitter = JITTER * float(system.diagonal().mean()) or 1.0
        factor = blas.cholesky(blas.add_to_diagonal(system, jitter))
        self.B = blas.solve_triangular(factor.astype(design.dtype), P)

    def solve(self, R: Array) -> Array:
        products = self.design.cross(R)
        return products - blas.matmul(self.B.T, blas.matmul(self.B, products))

    def reconstruction(self) -> LowRank:
        return LowRank(self.B, self.B, *self.design.unscaling)


def _hash_columns(U: Array, rank: int) -> Array:
    """Return U·Ψ, where Ψ adds column j to column j mod `rank`, with a fixed random sign."""
    n_samples, n_features = U.shape
    signs = like(np.random.default_rng(0).choice([-1, 1], n_features).astype(U.dtype), U)
    Y = blas.zeros((n_samples, rank), U)

    def add_rows(rows: slice) -> None:
        for start in range(0, n_features, rank):
            columns = slice(start, start + rank)
            Y[rows, : min(rank, n_features - start)] += U[rows, columns] * signs[columns]

    blas.map_row_chunks(add_rows, U)
    return Y
