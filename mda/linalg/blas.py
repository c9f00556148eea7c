"""The products and factorisations that take all the time.

On the CPU everything goes through SciPy's BLAS: NumPy bundles another, and the two thread pools
slow each other when calls alternate. A C-ordered array is passed as its Fortran-ordered
transpose, so nothing is copied. Of a symmetric matrix, only the lower triangle is read.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
from threadpoolctl import ThreadpoolController

from mda.linalg.backend import Array, batches, dense, empty, like, namespace, on_gpu, take

#: How many multiply-adds GEMM does in the time of one in a sparse × dense product,
#: and in a sparse × sparse one.
SPARSE_DENSE_COST, SPARSE_SPARSE_COST = 14, 700
#: Columns in a tile that stays in cache.
TILE_SIZE = 256
#: How often each row of a dense matrix must be read for a copy into tiles to be faster.
MIN_TILE_REUSE = 32
#: Entries in a chunk of rows that stays in cache.
CHUNK_ELEMENTS = 2**20
#: Bytes in a row of the widest matrix that OpenBLAS's threaded syrk and factorisations are given.
#: They overrun a buffer and crash from about 110,000 (OpenBLAS issue 2562).
MAX_SYRK_ROW_BYTES = 2**16

_ABOVE_DIAGONAL = ~np.tri(TILE_SIZE, dtype=bool)
_get_thread_pools = cache(ThreadpoolController)


def get_blas_thread_count() -> int:
    pools = _get_thread_pools().select(user_api="blas").info()
    if pools:
        return int(min(pool["num_threads"] for pool in pools))
    from joblib import cpu_count

    # Apple's Accelerate cannot be asked. joblib gives each worker its limit in this variable.
    return int(os.environ.get("VECLIB_MAXIMUM_THREADS") or cpu_count(only_physical_cores=True))


def map_in_threads[T](work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Map over items with as many threads as BLAS may use. `work` must release the GIL."""
    items = list(items)
    if len(items) < 2 or get_blas_thread_count() == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(get_blas_thread_count()) as pool:
        return list(pool.map(work, items))


def map_row_chunks[T](work: Callable[[slice], T], X: Array) -> list[T]:
    """Do elementwise work on chunks of X's rows that stay in cache, and on every core.

    The page faults of a new array are then spread over the cores too.
    """
    n, d = X.shape
    step = max(n if on_gpu(X) else CHUNK_ELEMENTS // max(d, 1), 1)
    if 0 < n <= step:
        return [work(slice(0, n))]
    return map_in_threads(work, (slice(start, start + step) for start in range(0, n, step)))


def copy(X: Array, out: Array | None = None) -> Array:
    """X, dense or sparse and on either device, in a new C-ordered array or in `out`."""
    to = empty(X.shape, X) if out is None else out

    def move(rows: slice) -> None:
        to[rows] = like(dense(X if rows == slice(0, len(to)) else X[rows]), to)

    map_row_chunks(move, X if on_gpu(X) else to)
    return to


def zeros(shape: tuple[int, int], like: Array) -> Array:
    return namespace(like).zeros(shape, like.dtype)


def gather_rows(X: Array, rows: Array) -> Array:
    """As `take`, by indices, but on every core."""
    if on_gpu(X) or sp.issparse(X):
        return take(X, rows)
    out = empty((len(rows), X.shape[1]), X)
    map_row_chunks(lambda chunk: np.copyto(out[chunk], X[rows[chunk]]), out)
    return out


def split_into_tiles(n: int) -> list[slice]:
    return [slice(start, min(start + TILE_SIZE, n)) for start in range(0, n, TILE_SIZE)]


def _exceeds_syrk_limit(A: Array) -> bool:
    return bool(len(A) * A.dtype.itemsize > MAX_SYRK_ROW_BYTES)


def _split_in_half(A: Array) -> tuple[slice, slice]:
    return slice(len(A) // 2), slice(len(A) // 2, None)


def _get_routine(library: str, name: str, A: Array) -> Any:
    """SciPy's BLAS is imported on first use, because sparse rows under a linear head need none."""
    module = import_module(f"scipy.linalg.{library}")
    return getattr(module, ("s" if A.dtype == np.float32 else "d") + name)


def _as_fortran(A: Array) -> tuple[Array, bool]:
    """Aᵀ for BLAS: an array, and whether BLAS must still transpose it."""
    return (A, True) if A.flags.f_contiguous and not A.flags.c_contiguous else (A.T, False)


def estimate_row_flops(X: Array) -> float:
    """Return the cost of a row of X in a product, in dense multiply-adds for each output column."""
    n, d = X.shape
    return float(min(d, SPARSE_DENSE_COST * X.nnz / max(n, 1)) if sp.issparse(X) else d)


def is_sparse_product_faster(X: Array) -> bool:
    """Return whether a product with X costs under half of one with a dense copy of it."""
    return bool(estimate_row_flops(X) < X.shape[1] / 2)


def matmul(A: Array, B: Array, add_to: Array | None = None) -> Array:
    """A·B in B's precision, as a new array or added in place to the C-ordered `add_to`.

    A may be sparse. Either may be a vector.
    """
    if B.ndim == 1:
        return matmul(A, B[:, None])[..., 0]
    if A.ndim == 1:
        return matmul(A[None], B)[0]
    if A.dtype != B.dtype and not sp.issparse(A) and len(parts := list(batches(*A.shape))) > 1:
        out = namespace(B).zeros((len(A), B.shape[1]), B.dtype) if add_to is None else add_to
        for rows in parts:  # Converting A at once could take twice its memory.
            matmul(A[rows], B, out[rows])
        return out
    A = A.astype(B.dtype, copy=False)
    if on_gpu(B) or 0 in (*A.shape, *B.shape):
        # CuPy's sparse product comes in Fortran order, and callers write through flat views.
        xp, product = namespace(B), A @ B
        if add_to is None:
            return xp.ascontiguousarray(product)
        return xp.add(add_to, product, out=add_to)
    shape = A.shape[0], B.shape[1]
    overwrites = not sp.issparse(A) and 1 not in shape
    out = (empty if overwrites else zeros)(shape, B) if add_to is None else add_to
    if not sp.issparse(A):
        (a, transpose_a), (b, transpose_b) = _as_fortran(A), _as_fortran(B)
        if B.shape[1] == 1:  # GEMM would first copy all of A into panels.
            out[:, 0] += _get_routine("blas", "gemv", B)(1, a, B[:, 0], trans=not transpose_a)
        elif A.shape[0] == 1:
            out[0] += _get_routine("blas", "gemv", B)(1, b, A[0], trans=transpose_b)
        else:
            gemm, beta = _get_routine("blas", "gemm", B), add_to is not None
            gemm(1, b, a, beta, out.T, transpose_b, transpose_a, overwrite_c=True)
    elif estimate_row_flops(A) == A.shape[1] and B.shape[1] > TILE_SIZE:
        for rows in batches(*A.shape):
            matmul(A[rows].toarray(), B, out[rows])
    elif B.shape[1] <= TILE_SIZE and out.size <= CHUNK_ELEMENTS:
        out += A @ B
    elif A.nnz < MIN_TILE_REUSE * B.shape[0] and B.flags.c_contiguous:
        A = A.tocsr()
        map_row_chunks(lambda chunk: np.add(out[chunk], A[chunk] @ B, out=out[chunk]), out)
    else:

        def multiply(tile: slice) -> None:
            out[:, tile] += A @ np.ascontiguousarray(B[:, tile])

        map_in_threads(multiply, split_into_tiles(B.shape[1]))
    return out


def gram(A: Array, add_to: Array | None = None) -> Array:
    """The lower triangle of A·Aᵀ, as a new array or added in place to `add_to`."""
    out = zeros((A.shape[0],) * 2, A) if add_to is None else add_to
    if on_gpu(A):
        # CuPy's syrk misreads rows that are not contiguous.
        A = A if A.flags.f_contiguous else namespace(A).ascontiguousarray(A)
        a, is_transposed = _as_fortran(A)
        import_module("cupy.cublas").syrk("N" if is_transposed else "T", a, out.T, beta=1.0)
    elif not sp.issparse(A) and _exceeds_syrk_limit(A):
        top, bottom = _split_in_half(A)
        out[top, top] += gram(A[top])
        out[bottom, top] += matmul(A[bottom], A[top].T)
        out[bottom, bottom] += gram(A[bottom])
    elif not sp.issparse(A):
        a, is_transposed = _as_fortran(A)
        _get_routine("blas", "syrk", A)(1, a, 1, out.T, trans=not is_transposed, overwrite_c=True)
    else:
        # A column's sparse cost is quadratic in its entries, so frequent terms are made dense.
        columns = A.T.tocsr()
        is_frequent = np.diff(columns.indptr) * SPARSE_SPARSE_COST**0.5 > A.shape[0]
        if not is_frequent.all():
            add_sparse_gram(columns[~is_frequent].T.tocsr(), out)
        columns = columns[is_frequent]
        for part in batches(*columns.shape):
            gram(dense(columns[part]).T, out)
    return out


def add_sparse_gram(A: Array, add_to: Array, offset: Array | None = None) -> Array:
    """Add the lower triangle of A·Aᵀ − offset·offsetᵀ, a tile at a time and in A's precision."""

    def multiply(tile: slice) -> None:
        product = (A[tile] @ A[: tile.stop].T).toarray()
        if offset is not None:
            product -= offset[tile, None] * offset[: tile.stop]
        add_to[tile, : tile.stop] += product

    map_in_threads(multiply, split_into_tiles(A.shape[0])[::-1])
    return add_to


def is_sparse_gram_faster(A: Array) -> bool:
    counts = np.diff(A.tocsc().indptr).astype(float)
    return bool(SPARSE_SPARSE_COST * np.square(counts).sum() < A.shape[0] ** 2 * A.shape[1])


def symmetrize(A: Array) -> Array:
    """Copy the lower triangle over the upper, in place."""
    if on_gpu(A):
        A[...] = namespace(A).where(namespace(A).tri(len(A), dtype=bool), A, A.T)
        return A
    for tile in split_into_tiles(len(A)):
        corner = A[tile, tile]
        np.copyto(corner, corner.T, where=_ABOVE_DIAGONAL[: len(corner), : len(corner)])
        A[: tile.start, tile] = A[tile, : tile.start].T
    return A


def rescale(A: Array, before: Array, after: Array) -> Array:
    """diag(before)·A·diag(after), in place. Either may be a float."""

    def scale(chunk: slice) -> None:
        A[chunk] *= before if isinstance(before, float) else before[chunk, None]
        A[chunk] *= after

    map_row_chunks(scale, A)
    return A


def add_to_diagonal(A: Array, values: Array) -> Array:
    A.reshape(-1)[:: len(A) + 1] += values
    return A


def cholesky(A: Array) -> Array:
    """L with L·Lᵀ = A, overwriting A. What lies above L's diagonal is not defined."""
    if on_gpu(A):
        # Without this, CuPy returns garbage for a matrix that is not positive definite.
        with import_module("cupyx").errstate(linalg="raise"):
            return namespace(A).linalg.cholesky(A)
    if _exceeds_syrk_limit(A):
        top, bottom = _split_in_half(A)
        A[top, top] = corner = cholesky(copy(A[top, top]))
        A[bottom, top] = below = solve_triangular(corner, copy(A[bottom, top].T)).T
        del corner
        A[bottom, bottom] -= gram(below)
        A[bottom, bottom] = cholesky(copy(A[bottom, bottom]))
        return A
    factor, info = _get_routine("lapack", "potrf", A)(A.T, clean=False, overwrite_a=True)
    if info:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor.T


def solve_triangular(L: Array, B: Array, transpose: bool = False) -> Array:
    """L⁻¹B or L⁻ᵀB, overwriting B."""
    if on_gpu(L):
        solve = import_module("cupyx.scipy.linalg").solve_triangular
        # Lᵀ is already in the Fortran order that CuPy would copy L into.
        return namespace(L).ascontiguousarray(solve(L.T, B, trans=int(not transpose), lower=False))
    trsm = _get_routine("blas", "trsm", L)
    return trsm(1, L.T, B.T, side=1, trans_a=transpose, overwrite_b=True).T


def cholesky_solve(L: Array, B: Array) -> Array:
    """(L·Lᵀ)⁻¹B, overwriting B."""
    return solve_triangular(L, solve_triangular(L, B), transpose=True)


def cholesky_inverse(L: Array) -> Array:
    """(L·Lᵀ)⁻¹, both triangles."""
    # CuPy has no potri, and OpenBLAS's has a high overhead.
    if on_gpu(L) or len(L) <= TILE_SIZE // 2:
        return symmetrize(gram(solve_triangular(L, namespace(L).eye(len(L), dtype=L.dtype)).T))
    if _exceeds_syrk_limit(L):  # By the Schur complement, whose factor is L's lower corner.
        top, bottom = _split_in_half(L)
        first, last, out = copy(L[top, top]), copy(L[bottom, bottom]), np.zeros_like(L)
        half = solve_triangular(last, copy(solve_triangular(first, copy(L[bottom, top].T), True).T))
        out[top, top] = gram(half.T, cholesky_inverse(first))
        out[bottom, top] -= solve_triangular(last, half, transpose=True)
        out[bottom, bottom] = cholesky_inverse(last)
        return symmetrize(out)
    return symmetrize(_get_routine("lapack", "potri", L)(L.T)[0].T)


def compute_inverse_diagonal(L: Array) -> Array:
    """The diagonal of (L·Lᵀ)⁻¹, in half the work of the whole."""
    if on_gpu(L) or _exceeds_syrk_limit(L):
        return cholesky_inverse(L).diagonal()
    inverse = _get_routine("lapack", "trtri", L)(L.T)[0].T
    columns = (np.tril(inverse[tile.start :, tile]) for tile in split_into_tiles(len(L)))
    return np.concatenate([np.einsum("ij,ij->j", part, part, dtype=float) for part in columns])


def factorize_lu(A: Array) -> Callable[[Array], Array]:
    """Factorise a general A, overwriting it, and return B ↦ A⁻¹B."""
    if on_gpu(A):
        linalg = import_module("cupyx.scipy.linalg")
        factors = linalg.lu_factor(A, check_finite=False)
        return lambda B: namespace(A).ascontiguousarray(
            linalg.lu_solve(factors, B, check_finite=False)
        )
    # LAPACK sees Aᵀ = P·L·U, so (A⁻¹B)ᵀ = Bᵀ·U⁻¹·L⁻¹·Pᵀ. `getrs` would transpose B twice.
    with _get_thread_pools().limit(limits=1 if _exceeds_syrk_limit(A) else None):
        lu, swaps, info = _get_routine("lapack", "getrf", A)(A.T, overwrite_a=True)
    if info:
        raise np.linalg.LinAlgError("the matrix is singular")
    indices = np.arange(len(A), dtype=float)[:, None]
    order = _get_routine("lapack", "laswp", indices)(indices, swaps)[:, 0].argsort()
    trsm = _get_routine("blas", "trsm", A)

    def solve(B: Array) -> Array:
        half = trsm(1, lu, B.T, side=1)
        return trsm(1, lu, half, side=1, lower=True, diag=True, overwrite_b=True).T[order]

    return solve
