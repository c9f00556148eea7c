"""Projections that come from an eigenproblem."""

import scipy.linalg

from mda.linalg import blas
from mda.linalg.backend import Array, dense, namespace, on_gpu
from mda.linalg.maps import Affine
from mda.linalg.moments import Moments, column_sums


def compute_top_eigenvectors(S: Array, k: int) -> Array:
    """As columns, largest eigenvalue first, each with its largest entry positive."""
    xp, d = namespace(S), len(S)
    if on_gpu(S):
        vectors = xp.linalg.eigh(S)[1][:, d - k :]
    else:
        vectors = scipy.linalg.eigh(S, subset_by_index=(d - k, d - 1), check_finite=False)[1]
    vectors = vectors * xp.sign(vectors[abs(vectors).argmax(0), xp.arange(k)])
    return xp.ascontiguousarray(vectors[:, ::-1])


def covariance(A: Array, B: Array) -> Array:
    """Σᵢ (aᵢ − ā)ᵀ(bᵢ − b̄), in B's precision."""
    mean = (column_sums(B)[0] / B.shape[0]).astype(B.dtype)
    return blas.matmul(A.T, dense(B) - mean)


def reduce_rank(denoiser: Affine, X: Array, k: int) -> Affine:
    """The centred code of the best denoiser of rank k, from the best of any rank (Izenman 1975)."""
    basis = compute_top_eigenvectors(covariance(X, denoiser(X)), k)
    return _build_centered_projection(blas.matmul(denoiser.weights, basis), X)


def cca(A: Array, B: Array, k: int, ridge: float) -> tuple[Affine, Affine]:
    """The k most correlated projections of paired rows. `ridge` is in units of mean variance."""
    factors = []
    for side in (A, B):
        S = Moments.of(side).scatter
        shift = ridge * float(S.diagonal().mean()) or 1.0
        factors.append(blas.cholesky(blas.add_to_diagonal(S, shift)))
    half = blas.solve_triangular(factors[1], covariance(B, A.astype(float)))
    whitened = blas.solve_triangular(factors[0], blas.copy(half.T))
    left = compute_top_eigenvectors(blas.gram(whitened), k)
    right = blas.matmul(whitened.T, left)
    right /= namespace(right).sqrt((right**2).sum(0)).clip(1e-6, None)
    first, second = (
        _build_centered_projection(
            blas.solve_triangular(L, U * A.shape[0] ** 0.5, True).astype(X.dtype), X
        )
        for L, U, X in zip(factors, (left, right), (A, B), strict=True)
    )
    return first, second


def _build_centered_projection(W: Array, X: Array) -> Affine:
    return Affine([W], -blas.matmul(column_sums(X)[0] / X.shape[0], W))
