"""Copies of a sample, which must stay on one side of every internal split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_representatives(
    hashes: NDArray[Any], y: NDArray[Any], is_target: NDArray[np.bool_]
) -> NDArray[Any]:
    """Return, for each sample, the index of its first copy with the same label and domain.

    `hashes` are from `hash_documents`. If most unlabelled target samples are copies of labelled
    ones, as with a few discrete features, validating on copies is representative. Every sample then
    stands for itself.
    """
    unlabelled_hashes = hashes[is_target & (y < 0)]
    if 2 * np.isin(unlabelled_hashes, hashes[y >= 0]).sum() > len(unlabelled_hashes):
        return np.arange(len(y))
    keys = np.column_stack([hashes.view(np.int64), y, is_target])
    _, first_copies, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first_copies[inverse.ravel()])
