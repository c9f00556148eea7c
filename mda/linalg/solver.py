"""Marginalised least squares: the one solver behind every closed-form method."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.errors import InputError
from mda.linalg.backend import Array, dense, device_of, like, namespace, require_memory, to_host
from mda.linalg.blas import gram, is_sparse_product_faster, map_row_chunks, matmul
from mda.linalg.design import Design
from mda.linalg.forms import CholeskyDual, Dual, GeneralDual, KernelCache, Primal, SparseDual
from mda.linalg.maps import Affine, Map
from mda.linalg.moments import Moments, column_sums
from mda.linalg.policy import ComputePolicy
from mda.linalg.sketch import Sketch

#: A sketch saves time if the rows outnumber its rank this many times.
MIN_SKETCH_RATIO = 3


class Solver:
    """Regression on rows whose features are dropped at random, averaged over every mask.

    With x̃ᵢ the row xᵢ after each feature is zeroed with probability `noise`, minimise

        E Σᵢ wᵢ‖yᵢ − x̃ᵢW − b‖² + E tr(WᵀX̃ᵀA X̃W) + Σⱼ penaltyⱼ‖Wⱼ‖².

    The expectation adds a penalty to each feature, so this is a ridge regression. The constructor
    factorises it; `reconstruct` and `regress` then share that work.

    Parameters
    ----------
    X : array or CSR matrix of shape (n, d), or Moments
        Rows on the device that is to do the work. Moments allow only a plain `reconstruct`.
    noise : float in [0, 1)
    penalty : float or array of shape (d,)
    weights : array of shape (n,), optional
        The row weights w, none of them negative.
    coupling : SciPy sparse matrix of shape (n, n) or array of shape (n,), optional
        A symmetric, positive semi-definite A, or a vector e that stands for A = eeᵀ. With an
        intercept, A·1 must be 0, as it is for a graph Laplacian and for MMD.
    intercept : bool
        Whether to fit b, which is never dropped or penalised.
    dtype : dtype
        The lowest precision to work in. float64 takes over wherever float32 is not safe.
    kernel_cache : KernelCache, optional
        Shared by solvers of the same X. Without noise or an intercept, the dual form's Gram matrix
        does not depend on `weights`, and is computed once. X must not be modified in between.
    max_rank : int, optional
        Allows an approximation of this rank, which is used where it is faster. It is accurate if
        X is nearly of that rank, as the output of a layer is. With n > d it is ignored.

    Attributes
    ----------
    form : {"primal", "dual", "sketch"}
        Whether the d×d system, the n×n system or the approximation was the cheapest.
    """

    def __init__(
        self,
        X: Array | Moments,
        noise: float = 0.0,
        *,
        penalty: Array = 1e-5,
        weights: Array | None = None,
        coupling: Array | None = None,
        intercept: bool = True,
        dtype: Any = np.float32,
        kernel_cache: KernelCache | None = None,
        max_rank: int | None = None,
    ) -> None:
        if not 0 <= noise < 1:
            raise InputError(f"noise must be at least 0 and below 1, not {noise}.")
        self._intercept, self._vector = intercept, None
        self._is_plain = not noise and coupling is None
        keep = 1 - float(noise)
        if isinstance(X, Moments):
            n, total, mean = X.count, float(X.count), X.mean
            squares = X.scatter.diagonal() + n * mean**2
            if not intercept:
                X = Moments(n, 0 * mean, gram(n**0.5 * mean[:, None], X.scatter.copy()))
                mean = X.mean
        else:
            X = X.tocsr() if sp.issparse(X) else X
            n = X.shape[0]
            weights = None if weights is None else like(weights, X).astype(float)
            if weights is not None and not bool((weights >= 0).all() & weights.any()):
                raise InputError("No weight may be negative or NaN, and not all may be zero.")
            total = n if weights is None else float(weights.sum())
            sums, squares = column_sums(X, weights)
            mean = sums / total * intercept
        xp, d = namespace(mean), len(mean)

        variances = squares
        if coupling is not None:
            _check_coupling(coupling, n, intercept)
            if sp.issparse(coupling):
                diagonal = like(coupling.diagonal().astype(float), mean)
            else:
                self._vector, coupling = like(coupling, mean).astype(float), None
                diagonal = self._vector**2
            variances = squares + column_sums(X, diagonal)[1]
        shrinkage = noise * keep * variances + xp.asarray(penalty)
        if bool(((shrinkage <= 0) & (squares > 0)).any()):
            raise InputError("Without noise, the penalty of every feature must be positive.")
        scale = keep / xp.sqrt(xp.where(shrinkage > 0, shrinkage, 1))

        # How far the data outweigh the penalty: (1 − noise)/noise for mSDA.
        strength = float((squares * scale**2).max())
        policy = ComputePolicy(device_of(mean), dtype)
        dtype = policy.select_solver_type(n * d, float(squares.max()) / total, strength)
        dual = strength <= 1e4 and not isinstance(X, Moments) and _is_dual_cheaper(X, coupling)
        self._design = Design(X, mean, scale, weights, keep, dtype)
        self._system: Primal | Dual | SparseDual | GeneralDual | Sketch
        if max_rank and coupling is None and MIN_SKETCH_RATIO * max_rank < n <= d:
            self._system = Sketch(self._design, max_rank)
        else:
            require_memory(
                (n * (n + 3 * d) if dual else 3 * d * d) * dtype.itemsize,
                device_of(mean),
                f"Solving for {n:,} rows of {d:,} features",
                "Use fewer features." if dual or n >= d else "Use more noise or a larger penalty.",
            )
            self._system = _factorize(self._design, coupling, dual, kernel_cache)
        self.form = self._system.name
        self._reconstruction: Any = None

    def reconstruct(self) -> Affine:
        """The denoiser: the solution for Y = X."""
        self._reconstruction = self._system.reconstruction()
        return self._build_solution(self._reconstruction, self._design.mean)

    def apply(self, layer: Map, X: Array) -> Array:
        """Return layer(X), reusing the dual factorisation if it can.

        It can if X is the solver's own rows, and `layer` has the last `reconstruct` as a term.
        """
        design, low_rank = self._design, self._reconstruction
        if isinstance(self._system, Primal | Sketch):
            return layer(X)
        if not isinstance(layer, Affine) or X is not design.X:
            return layer(X)
        other_terms = [term for term in layer.terms if term is not low_rank]
        if len(other_terms) != len(layer.terms) - 1:
            return layer(X)
        out = self._system.reconstruct_training_rows(low_rank)
        scale = low_rank.after / design.keep
        offset = low_rank.multiply(design.mean[None]) + layer.bias

        def unscale(rows: slice) -> None:
            out[rows] *= scale
            out[rows] += offset

        map_row_chunks(unscale, out)
        if other_terms:
            out += Affine(other_terms, 0 * layer.bias)(X)
        return out

    def regress(self, Y: Array) -> Affine:
        """The solution for targets of shape (n, k), or (n,) for k = 1."""
        R, mean = self._center_targets(Y)
        if self._design.weights is not None:
            R *= self._design.roots() ** 2
        return self._build_solution(self._solve_weights(R), mean)

    def compute_residuals(self, Y: Array) -> Array:
        """Return Y − regress(Y)(X), for targets of shape (n, k)."""
        if self._is_plain and isinstance(self._system, CholeskyDual):
            return self._system.compute_residuals(self._center_targets(Y)[0])
        X: Array = self._design.X
        return like(Y, X) - self.regress(Y).apply_without_promotion(X)

    def leverage(self, rows: Array | None = None) -> Array:
        """hᵢ, the weight of yᵢ in its own fitted value, in ridge regression. `rows` are indices.

        Had row i been left out, that value would have been (ŷᵢ − hᵢyᵢ)/(1 − hᵢ).
        """
        if not self._is_plain or isinstance(self._system, GeneralDual | Sketch):
            raise InputError(
                "Leverage is defined without noise, coupling, max_rank or weights of zero."
            )
        X: Array = self._design.X
        weights, n = self._design.weights, X.shape[0]
        rows = like(np.arange(n) if rows is None else rows, self._design.mean)
        own = 1 / n if weights is None else weights[rows] / weights.sum()
        return self._system.leverage(rows) + self._intercept * own if len(rows) else rows * 0.0

    def _center_targets(self, Y: Array) -> tuple[Array, Array]:
        """Return Y minus its weighted mean, and that mean. Without an intercept it is 0."""
        design = self._design
        Y = like(Y, design.mean).reshape(Y.shape[0], -1)
        total = Y.shape[0] if design.weights is None else design.weights.sum()
        mean = column_sums(Y, design.weights)[0] / total * self._intercept
        return dense(Y, design.dtype) - mean.astype(design.dtype), mean

    def _solve_weights(self, R: Array) -> Array:
        W = self._system.solve(R)
        W *= self._design.unscaling[0][:, None]
        return W

    def _build_solution(self, W: Array, target_mean: Array) -> Affine:
        """Add the rank-one coupling by Sherman–Morrison, and the intercept."""
        design = self._design
        solution = Affine([W], namespace(target_mean).zeros(len(target_mean), design.dtype))
        if self._vector is not None:
            gap = (column_sums(design.X, self._vector)[0] * design.keep).astype(design.dtype)
            direction = Affine([self._solve_weights(self._vector[:, None])], solution.bias[:1])
            damping = 1 + matmul(gap, direction.weights)
            solution += direction.outer(-solution.left_product(gap) / damping)
        bias = target_mean - solution.left_product(design.mean * design.keep)
        return Affine(solution.terms, bias.astype(design.dtype))


def _is_dual_cheaper(X: Array, coupling: Array | None) -> bool:
    """`GeneralDual` makes the rows dense, so for sparse rows it needs a larger saving."""
    n, d = X.shape
    return bool(d > (1.6 * n if is_sparse_product_faster(X) and coupling is not None else n))


def _factorize(
    design: Design, coupling: Array | None, dual: bool, kernel_cache: KernelCache | None
) -> Primal | Dual | SparseDual | GeneralDual:
    try:
        if not dual:
            return Primal(design, coupling)
        if coupling is None and (design.weights is None or bool((design.weights > 0).all())):
            if is_sparse_product_faster(design.X):
                return SparseDual(design)
            return Dual(design, kernel_cache)
        return GeneralDual(design, coupling)
    except np.linalg.LinAlgError as error:
        raise InputError(
            f"The least-squares system cannot be solved: {error}. Use more noise or a larger "
            "penalty, and check that the coupling is positive semi-definite."
        ) from error


def _check_coupling(coupling: Array, n: int, intercept: bool) -> None:
    if coupling.shape != ((n, n) if sp.issparse(coupling) else (n,)):
        raise InputError(f"coupling must be a sparse {n}×{n} matrix or a vector of length {n}.")
    drift, size = (to_host(part.sum(axis=-1)) for part in (coupling, abs(coupling)))
    if intercept and (abs(drift) > 1e-5 * size).any():
        raise InputError("With an intercept, each row of the coupling must sum to zero.")
