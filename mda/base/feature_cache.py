"""The features of selected samples, copied from each block as the layers produce it."""

from collections.abc import Hashable, Iterator
from shutil import disk_usage
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.errors import TooLargeError
from mda.linalg import (
    Array,
    ComputePolicy,
    column_sums,
    gram,
    namespace,
    squared_norms,
    symmetrize,
    take,
    to_host,
)
from mda.linalg.backend import batches, device_of, get_free_memory, on_gpu
from mda.linalg.blas import gather_rows

#: Up to this many samples, the features stay in memory and their Gram matrix is formed.
MAX_GRAM_SAMPLES = 10_000
#: A larger block stays on the GPU if free memory holds this many copies, for the layers to come.
GPU_HEADROOM = 8


class FeatureCache:
    """The rows `indices` of every block. Requests with equal `key` share one cache."""

    def __init__(self, indices: NDArray[Any]) -> None:
        self.indices = indices
        self.key: Hashable = indices.tobytes()
        self.uses_gram_matrix = len(indices) <= MAX_GRAM_SAMPLES
        self.blocks: list[Array] = []
        #: Proxy A-distances that have been measured on these samples.
        self.distances: dict[Hashable, float] = {}

    def add_block(self, block: Array) -> None:
        self.device = device_of(block)
        fits_on_gpu = on_gpu(block) and GPU_HEADROOM * block.nbytes < get_free_memory(self.device)
        if self.uses_gram_matrix or fits_on_gpu or sp.issparse(block):
            self.blocks.append(_promote_for_gram(gather_rows(block, self.indices)))
            return
        stored = _allocate_on_disk((len(self.indices), block.shape[1]), block.dtype)
        for rows in batches(*stored.shape):
            stored[rows] = to_host(take(block, self.indices[rows]))
        self.blocks.append(stored)

    def compute_gram_matrices(self, depths: set[int]) -> Iterator[tuple[int, Array]]:
        """Yield each depth, ascending, with the float64 Gram matrix of that many blocks.

        Each matrix overwrites the previous one.
        """
        n_samples = len(self.indices)
        K = namespace(self.blocks[0]).zeros((n_samples, n_samples))
        for depth, block in enumerate(self.blocks[: max(depths)], 1):
            K += gram(block)
            if depth in depths:
                yield depth, symmetrize(K)


def _promote_for_gram(block: Array) -> Array:
    policy, n_samples = ComputePolicy.from_array(block), block.shape[0]
    # The sum over all columns bounds the largest column's, and is several times cheaper.
    upper_bound = float(squared_norms(block).sum()) / n_samples
    if policy.select_gram_type(upper_bound) == block.dtype:
        return block
    max_mean_square = float(column_sums(block)[1].max()) / n_samples
    return block.astype(policy.select_gram_type(max_mean_square), copy=False)


def _allocate_on_disk(shape: tuple[int, int], dtype: Any) -> Array:
    """Return an array backed by a temporary file, which is deleted with it."""
    n_bytes = shape[0] * shape[1] * np.dtype(dtype).itemsize
    if n_bytes > disk_usage(gettempdir()).free:
        raise TooLargeError(
            f"The head needs {n_bytes / 1e9:,.1f} GB more in {gettempdir()}, and that is not free. "
            "Set TMPDIR to a larger disk, or use fewer layers."
        )
    with TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
