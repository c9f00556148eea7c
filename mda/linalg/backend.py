"""Arrays on either device: where they are, and how to move and slice them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp

from mda.errors import DeviceError, TooLargeError, check_choice

#: A NumPy array, a SciPy CSR matrix or a CuPy array. Rows on the GPU are always dense.
type Array = Any

#: Entries in a batch of rows: enough for GEMM to reach its full rate, yet small beside the data.
BATCH_ENTRIES = 25_000_000
#: Where a container sees its own limits.
CGROUP = Path("/sys/fs/cgroup")


def on_gpu(X: Array) -> bool:
    return type(X).__module__.startswith("cupy")


def namespace(X: Array) -> Any:
    """`numpy` or `cupy`, whichever holds X."""
    return sys.modules["cupy"] if on_gpu(X) else np


def device_of(X: Array) -> str:
    return "cuda" if on_gpu(X) else "cpu"


def open_device(device: str) -> Any:
    """The array module of a device, or an error that says what to install."""
    check_choice("device", device, ("cpu", "cuda"))
    if device == "cpu":
        return np
    remedy = "pip install 'mda-bench[cuda12]' (or cuda13 for CUDA 13)"
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise DeviceError(
            f"The cuda device needs CuPy: {remedy}. If CUDA's libraries are installed, pip install "
            "cupy-cuda12x is enough."
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise DeviceError(
            f"CuPy finds no GPU ({error}): install the NVIDIA driver, or use the cpu device."
        ) from error
    try:  # CuPy itself imports without the CUDA libraries.
        import_module("cupy.cublas")
        cupy.cuda.device.get_cublas_handle()
    except (ImportError, OSError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise DeviceError(f"CuPy cannot load cuBLAS ({cause}): {remedy}.") from error
    return cupy


def to_device(X: Array, device: str) -> Array:
    if device == "cpu":
        return X.get() if on_gpu(X) else X
    cupy = open_device(device)
    if not sp.issparse(X):
        return cupy.asarray(X)
    X, (n, d) = X.tocsr(), X.shape
    job = f"Holding {n:,} rows of {d:,} features densely"
    require_memory(n * d * X.dtype.itemsize, device, job, "Use fewer features, or the cpu device.")
    # Sparse rows cross the bus as they are. CuPy expands them into two copies, hence the batches.
    out = cupy.empty((n, d), X.dtype)
    for rows in batches(n, d):
        out[rows] = dense(sparse_like(X[rows], cupy))
    return out


def to_host(X: Array) -> Array:
    return to_device(X, "cpu")


def like(X: Array, other: Array) -> Array:
    """X on the device that holds `other`."""
    return X if on_gpu(X) == on_gpu(other) else to_device(X, device_of(other))


def sparse_like(A: Array, xp: Any) -> Array:
    """A SciPy sparse matrix as the CSR matrix of the array module `xp`."""
    return (sp if xp is np else import_module("cupyx.scipy.sparse")).csr_matrix(A)


def synchronize(device: str) -> None:
    """Wait for queued work, as any timing must."""
    if device == "cuda":
        open_device(device).cuda.runtime.deviceSynchronize()


def dense(X: Array, dtype: Any = None) -> Array:
    """X as a dense array, copied only if it has to be."""
    X = X if dtype is None else X.astype(dtype, copy=False)
    return X.toarray() if hasattr(X, "toarray") else X


def empty(shape: tuple[int, ...], like: Array) -> Array:
    """A new dense array, on the device and of the type of `like`."""
    return namespace(like).empty(shape, like.dtype)


def take(X: Array, rows: Array) -> Array:
    """The rows of X that a host mask or index array picks."""
    return X[like(rows, X)]


def vstack(parts: Sequence[Array]) -> Array:
    if all(map(sp.issparse, parts)):
        return sp.vstack(parts, format="csr")
    return namespace(parts[0]).concatenate([dense(part) for part in parts])


def interleave(mask: Array, where_true: Array, where_false: Array) -> Array:
    """Undo the split of a matrix's rows by a host mask."""
    indices = np.argsort(np.r_[np.flatnonzero(mask), np.flatnonzero(~mask)])
    return take(vstack([where_true, where_false]), indices)


def batches(n_rows: int, n_columns: int, large: bool = False) -> Iterator[slice]:
    """Slices of nearly equal size that cover the rows.

    `large` batches are for fitted layers, whose factors may be expanded again for each batch.
    """
    count = -(-n_rows // max(BATCH_ENTRIES * (3 if large else 1) // max(n_columns, 1), 1))
    for i in range(count):
        yield slice(i * n_rows // count, (i + 1) * n_rows // count)


def get_free_memory(device: str = "cpu") -> int:
    """What the device has available, or what a container's limit leaves if that is less."""
    if device == "cuda":
        cupy = open_device(device)
        return int(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())
    free = int(psutil.virtual_memory().available)
    # Versions 2 and 1. Their totals include cached files, which the kernel can evict.
    for limit, held in (("memory.max", "anon"), ("memory/memory.limit_in_bytes", "total_rss")):
        with suppress(OSError, ValueError, KeyError):  # No such cgroup, or its limit is "max".
            lines = (CGROUP / limit).with_name("memory.stat").read_text().splitlines()
            used = int(dict(map(str.split, lines))[held])
            free = min(free, max(int((CGROUP / limit).read_text()) - used, 0))
    return free


def require_memory(n_bytes: float, device: str, job: str, suggestion: str) -> None:
    """Raise `TooLargeError` if `n_bytes` exceeds the device's free memory."""
    if n_bytes >= 1e8 and n_bytes > (free := get_free_memory(device)):
        memory = "GPU memory" if device == "cuda" else "memory"
        raise TooLargeError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of {memory}, and {free / 1e9:,.1f} GB is "
            f"free. {suggestion}"
        )
