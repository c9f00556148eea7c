"""The domain and label of each sample of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mda.data.duplicates import find_representatives


@dataclass(frozen=True)
class SampleMetadata:
    """Host arrays with one entry for each sample. A withheld label is not among them.

    Attributes
    ----------
    source, target : boolean array
        A sample can be in neither, and is then only unlabelled input to the layers.
    y : array of int
        Class indices, with −1 for an unlabelled sample.
    classes : sequence
        The user's labels, for settings that name a class.
    source_ids : array of int, optional
        1, 2, … by source domain. It is 1 for a target sample. None means a single source.
    """

    source: NDArray[np.bool_]
    target: NDArray[np.bool_]
    y: NDArray[Any]
    classes: Sequence[Any] = ()
    source_ids: NDArray[Any] | None = None

    @property
    def sample_domain(self) -> NDArray[Any]:
        """skada's encoding: a positive value for each source, and −1 for the target."""
        return encode_domains(self.target, self.source_ids)

    @property
    def labelled(self) -> NDArray[Any]:
        """Indices of the labelled samples."""
        return np.flatnonzero(self.y >= 0)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def __getitem__(self, indices: Any) -> Self:
        source, target = self.source[indices], self.target[indices]
        source_ids = None if self.source_ids is None else self.source_ids[indices]
        return replace(self, source=source, target=target, y=self.y[indices], source_ids=source_ids)

    def mask_labels(self, indices: NDArray[Any]) -> Self:
        """Return a copy in which these samples are unlabelled."""
        y = self.y.copy()
        y[indices] = -1
        return replace(self, y=y)

    def mask_copies(self, hashes: NDArray[Any]) -> Self:
        """Return a copy in which repeated samples are unlabelled, so that they cannot validate."""
        representatives = find_representatives(hashes, self.y, self.target)
        return self.mask_labels(representatives != np.arange(len(hashes)))

    def pad_samples(self, n_samples: int) -> Self:
        """Return a copy with unlabelled samples of neither domain appended, `n_samples` in all."""
        padding = (0, n_samples - len(self.y))
        source, target = np.pad(self.source, padding), np.pad(self.target, padding)
        y = np.pad(self.y, padding, constant_values=-1)
        source_ids = self.source_ids
        if source_ids is not None:
            source_ids = np.pad(source_ids, padding, constant_values=1)
        return replace(self, source=source, target=target, y=y, source_ids=source_ids)


def encode_domains(
    is_target: NDArray[np.bool_], source_ids: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Return `sample_domain` for a nested estimator: −1 for target, else `source_ids` or 1."""
    return np.where(is_target, -1, 1 if source_ids is None else source_ids)


def compute_source_ids(sample_domain: NDArray[Any]) -> NDArray[Any] | None:
    """Renumber the non-negative values as 1, 2, … in sorted order. None if there is only one."""
    source_values = np.unique(sample_domain[sample_domain >= 0])
    return source_values.searchsorted(sample_domain) + 1 if len(source_values) > 1 else None


def shuffle_by_class(indices: NDArray[Any], y: NDArray[Any], seed: int) -> NDArray[Any]:
    """Shuffle the indices and group them by class, so that every k-th is a stratified sample."""
    shuffled = np.random.default_rng(seed).permutation(indices)
    return np.asarray(shuffled[np.argsort(y[shuffled], kind="stable")])
