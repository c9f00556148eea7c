"""The ways to solve H·V = Uᵀ·R, where H = I + Uᵀ(Ω + A)U.

U holds the rows, centred and scaled; Ω their weights; A a coupling between them. Each form has
`solve(R)`, and `reconstruction()`: the solution for R = Ω·U, as weights for raw rows.
The dual forms also have `reconstruct_training_rows()`, which is U·V at a fraction of its cost.
"""

import numpy as np
import scipy.sparse as sp

from mda.linalg import blas
from mda.linalg.backend import Array, batches, dense, namespace, sparse_like, to_host
from mda.linalg.design import Design
from mda.linalg.maps import LowRank, SparseLowRank
from mda.linalg.moments import column_sums


class KernelCache:
    """UUᵀ of the last design, which is reused by a design that differs only in its weights."""

    def __init__(self) -> None:
        self._design: Design | None = None
        self._kernel: Array = None

    def compute_weighted_kernel(self, design: Design) -> Array:
        """Return the lower triangle of √Ω·UUᵀ·√Ω in a new array."""
        if not self._has_kernel_of(design):
            self._design, self._kernel = design, blas.gram(design.rows())
        roots = 1.0 if design.weights is None else design.roots()[:, 0]
        return blas.rescale(blas.copy(self._kernel), roots, roots)

    def _has_kernel_of(self, design: Design) -> bool:
        cached = self._design
        if cached is None or cached.X is not design.X or cached.dtype != design.dtype:
            return False
        return bool((cached.mean == design.mean).all() and (cached.scale == design.scale).all())


class Primal:
    """Factorise H itself, which is d×d."""

    name = "primal"

    def __init__(self, design: Design, coupling: Array | None) -> None:
        self.design, self.scatter = design, None
        H = design.scatter()
        if coupling is not None:
            self.scatter = blas.symmetrize(H.copy())
            X: Array = design.X
            A = sparse_like(coupling.astype(design.dtype), namespace(X))
            # A·1 = 0 wherever the mean is not, so A·U = (A·X)∘scale and UᵀA = (X∘scale)ᵀA.
            AX = A @ X if sp.issparse(X) else blas.matmul(A, X.astype(design.dtype, copy=False))
            scale = design.scale.astype(design.dtype)
            if blas.is_sparse_product_faster(X):
                H += blas.rescale(blas.matmul(X.T, dense(AX, design.dtype)), scale, scale)
            else:
                H += design.cross(AX) * scale
        self.factor = blas.cholesky(blas.add_to_diagonal(H, 1))

    def solve(self, R: Array) -> Array:
        return blas.cholesky_solve(self.factor, self.design.cross(R))

    def leverage(self, rows: Array) -> Array:
        parts = (rows[part] for part in batches(len(rows), len(self.factor)))
        columns = (blas.copy(self.design.rows(part, weighted=True).T) for part in parts)
        whitened = (blas.solve_triangular(self.factor, Z) for Z in columns)
        return namespace(self.factor).concatenate([column_sums(part)[1] for part in whitened])

    def reconstruction(self) -> Array:
        before, after = self.design.unscaling
        if self.scatter is None:  # H⁻¹(H − I) = I − H⁻¹, with no right-hand side to solve for.
            V, before = blas.add_to_diagonal(blas.cholesky_inverse(self.factor), -1), -before
        else:
            V = blas.cholesky_solve(self.factor, self.scatter.copy())
        return blas.rescale(V, before, after)


class CholeskyDual:
    """A dual form with the Cholesky factor of I + ZZᵀ, where Z = √Ω·U."""

    name = "dual"
    design: Design
    factor: Array

    def compute_residuals(self, Y: Array) -> Array:
        """Return Y − U·V for centred targets. It needs no product with the rows."""
        roots = self.design.roots()
        return blas.cholesky_solve(self.factor, Y * roots) / roots

    def leverage(self, rows: Array) -> Array:
        # A trailing block of the inverse depends only on the same block of the factor.
        start = int(rows.min())
        diagonal = blas.compute_inverse_diagonal(self.factor[start:, start:])
        return 1 - diagonal.astype(float)[rows - start]


class Dual(CholeskyDual):
    """With Z = √Ω·U and no coupling, H⁻¹Zᵀ = Zᵀ(I + ZZᵀ)⁻¹, which is n×n and linear in d."""

    def __init__(self, design: Design, kernel_cache: KernelCache | None = None) -> None:
        self.design = design
        kernel = kernel_cache.compute_weighted_kernel(design) if kernel_cache else None
        self.Z = design.rows(weighted=True)
        kernel = blas.gram(self.Z) if kernel is None else kernel
        self.factor = blas.cholesky(blas.add_to_diagonal(kernel, 1))
        self.whitened = False

    def _basis(self) -> Array:
        """B = L⁻¹Z, which overwrites Z. Then H⁻¹ZᵀZ = BᵀB."""
        if not self.whitened:
            self.Z, self.whitened = blas.solve_triangular(self.factor, self.Z), True
        return self.Z

    def solve(self, R: Array) -> Array:
        R = dense(R, self.Z.dtype) / self.design.roots()
        solve = blas.solve_triangular if self.whitened else blas.cholesky_solve
        return blas.matmul(self.Z.T, solve(self.factor, R))

    def reconstruction(self) -> LowRank:
        B = self._basis()
        return LowRank(B, B, *self.design.unscaling)

    def reconstruct_training_rows(self, reconstruction: LowRank) -> Array:
        """Z·BᵀB = Z − L⁻ᵀB."""
        B = blas.copy(reconstruction.right)
        residuals = blas.solve_triangular(self.factor, B, transpose=True)
        return _subtract_residuals(self.design, residuals, out=residuals)


class SparseDual(CholeskyDual):
    """`Dual` for sparse rows. It inverts I + ZZᵀ, so that every product with Z is sparse.

    Z = S − r·mᵀ, where S is sparse, r = √Ω·1 and m is the scaled mean. Either m = 0, or Zᵀr = 0 and
    so rᵀ(I + ZZᵀ)⁻¹Z = 0.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        S, m = design.compute_uncentered_rows(), design.mean * design.scale
        r = np.ones(S.shape[0]) if design.weights is None else design.weights**0.5
        # ZZᵀ = SSᵀ + c·rᵀ + r·cᵀ
        update = np.column_stack([r * (m * m).sum() / 2 - S @ m, r]).astype(design.dtype)
        self.S, self.r, self.m = (array.astype(design.dtype) for array in (S, r[:, None], m))
        kernel = blas.gram(self.S, blas.matmul(update, update[:, ::-1].T))
        self.factor = blas.cholesky(blas.add_to_diagonal(kernel, 1))

    def solve(self, R: Array) -> Array:
        coefficients = blas.cholesky_solve(self.factor, dense(R, self.S.dtype) / self.r)
        return self.design.cross(coefficients * self.r)

    def reconstruction(self) -> LowRank:
        """Zᵀ(I + ZZᵀ)⁻¹Z, in which S can replace the first Z."""
        inverse = blas.cholesky_inverse(self.factor)
        inverse_r = blas.matmul(inverse, self.r)
        right = np.empty(self.S.shape, self.S.dtype)

        def multiply(tile: slice) -> None:
            product = self.S.T @ np.ascontiguousarray(inverse[:, tile])
            np.subtract(product.T, inverse_r[tile] * self.m, out=right[tile])

        blas.map_in_threads(multiply, blas.split_into_tiles(len(right)))
        return SparseLowRank(self.S, right, *self.design.unscaling, factor=self.factor)

    def reconstruct_training_rows(self, reconstruction: LowRank) -> Array:
        """Z·V = Z − (I + ZZᵀ)⁻¹Z."""
        right = reconstruction.right
        return _subtract_residuals(self.design, right, out=np.empty_like(right))


class GeneralDual:
    """H⁻¹Uᵀ = Uᵀ(I + (Ω + A)UUᵀ)⁻¹, for any coupling and weights. Not symmetric, hence LU."""

    name = "dual"

    def __init__(self, design: Design, coupling: Array | None) -> None:
        self.design = design
        self.U = design.rows()
        self.kernel = blas.symmetrize(blas.gram(self.U))
        M = sp.diags(np.ones(len(self.U)) if design.weights is None else to_host(design.weights))
        M = (M if coupling is None else M + coupling).astype(design.dtype)
        product = blas.matmul(sparse_like(M, namespace(self.U)), self.kernel)
        self.invert = blas.factorize_lu(blas.add_to_diagonal(product, 1))

    def solve(self, R: Array) -> Array:
        return blas.matmul(self.U.T, self.invert(dense(R, self.U.dtype)))

    def reconstruction(self) -> LowRank:
        weighted = self.design.weights is not None
        right = self.invert(self.U * self.design.roots() ** 2 if weighted else self.U)
        return LowRank(self.U, right, *self.design.unscaling)

    def reconstruct_training_rows(self, reconstruction: LowRank) -> Array:
        return blas.matmul(self.kernel, reconstruction.right)


def _subtract_residuals(design: Design, weighted_residuals: Array, out: Array) -> Array:
    """Write U − weighted_residuals/√Ω to `out`."""
    roots = None if design.weights is None else design.roots()

    def subtract(rows: slice) -> None:
        residuals = weighted_residuals[rows]
        residuals = residuals if roots is None else residuals / roots[rows]
        namespace(out).subtract(design.rows(rows), residuals, out=out[rows])

    blas.map_row_chunks(subtract, out)
    return out
