"""A fitted stack of layers, as maps that hold only arrays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from mda.linalg import Array, Chain, Map, namespace, take
from mda.linalg.backend import interleave


@dataclass(eq=False)
class Stage:
    """`step` computes the next layer, and `readout`, if any, its block of features."""

    step: Map
    readout: Map | None


@dataclass(eq=False)
class Network:
    """A map from samples to blocks of features. By default, the only block is the input.

    Attributes
    ----------
    stages : sequence of Stage
    source_network : Network or None
        The network for source samples, if they have their own.
    find_source_samples : callable or None
        Returns the mask of samples that can only be the source's. A model file stores neither this
        nor `source_network`, because it treats every sample as the target's.
    """

    stages: Sequence[Stage] = (Stage(Chain(), Chain()),)
    source_network: "Network | None" = field(default=None, repr=False)
    find_source_samples: Callable[[Array], Array] | None = field(default=None, repr=False)

    def compute_blocks(self, X: Array, is_target: Array | None = None) -> Iterator[Array]:
        """Yield the blocks of X. `is_target` is a host mask, by default all true."""
        if is_target is None:
            is_target = np.ones(X.shape[0], bool)
        if self.find_source_samples:
            is_target = is_target & ~self.find_source_samples(X)
        if self.source_network is None or is_target.all():
            return self._apply_stages(X)
        if not is_target.any():
            return self.source_network.compute_blocks(X)
        target_blocks = self._apply_stages(take(X, is_target))
        source_blocks = self.source_network.compute_blocks(take(X, ~is_target))
        pairs = zip(target_blocks, source_blocks, strict=True)
        return (interleave(is_target, *pair) for pair in pairs)

    def _apply_stages(self, X: Array) -> Iterator[Array]:
        for stage in self.stages:
            X = stage.step(X)
            if stage.readout:
                yield stage.readout(X)

    def prepend_map(self, input_map: Map) -> "Network":
        """Return this network with `input_map` applied first."""
        return Network([Stage(input_map, None), *self.stages])

    def append_readouts(self, readouts: Sequence[Map]) -> "Network":
        """Return this network with one more map applied to each block."""
        remaining = iter(readouts)
        stages = [
            Stage(stage.step, stage.readout and Chain([stage.readout, next(remaining)]))
            for stage in self.stages
        ]
        source_network = self.source_network and self.source_network.append_readouts(readouts)
        return Network(stages, source_network, self.find_source_samples)

    def sum_blocks(self) -> "Network":
        """Return a network whose only block is the sum of this one's blocks."""
        stage = Stage(Sum(Network(self.stages)), Chain())
        source_network = self.source_network and self.source_network.sum_blocks()
        return Network([stage], source_network, self.find_source_samples)


@dataclass(eq=False)
class Sum(Map):
    """The sum of a network's blocks. The first block is overwritten, so it must be a new array."""

    network: Network

    def __call__(self, X: Array) -> Array:
        blocks = self.network.compute_blocks(X)
        total = next(blocks)
        for block in blocks:
            total += block
        return total


@dataclass(eq=False)
class Concatenation(Map):
    """The dense blocks of several networks on the same input, side by side."""

    networks: Sequence[Network]

    def __call__(self, X: Array) -> Array:
        blocks = [block for network in self.networks for block in network.compute_blocks(X)]
        return namespace(blocks[0]).hstack(blocks)


@dataclass(eq=False)
class Copies(Map):
    """x ↦ (x, x, 0) for the source, and (x, 0, x) for the target."""

    target: bool

    def __call__(self, X: Array) -> Array:
        parts = [X, X * float(not self.target), X * float(self.target)]
        return sp.hstack(parts, format="csr") if sp.issparse(X) else namespace(X).hstack(parts)
