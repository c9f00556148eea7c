"""Methods for two feature spaces: a stack in each, aligned level by level on document pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from sklearn.base import clone

from mda.base.context import Rows
from mda.base.parameters import NonNegativeInt, Probability, require_method
from mda.base.stack import DenoisingStack
from mda.base.transformer import BlockTransformer, BufferMode
from mda.errors import InputError
from mda.linalg import Affine, Array, ColumnRange, Map, column_sums, take
from mda.linalg.backend import interleave
from mda.linalg.moments import count_row_nonzeros


@dataclass(frozen=True)
class FeatureSpaces:
    source: ColumnRange
    target: ColumnRange

    def find_nonempty_samples(self, X: Array) -> tuple[Array, Array]:
        """Return the masks of samples with a non-zero in the source's and the target's columns."""
        return count_row_nonzeros(self.source(X)) > 0, count_row_nonzeros(self.target(X)) > 0

    def find_source_samples(self, X: Array) -> Array:
        in_source_space, in_target_space = self.find_nonempty_samples(X)
        return in_source_space & ~in_target_space


class HeterogeneousTransformer(BlockTransformer):
    """The columns are [source | target]. A sample with non-zeros in both is a document pair.

    A subclass implements `align` and `get_aligned_width`.
    """

    n_layers: NonNegativeInt = 3
    noise: Probability = 0.7
    center: bool = True
    own_pairs: Literal[None, True, False] = None
    learner: Annotated[Any, require_method("solver", "an mSDA variant")] = None
    n_source_features: NonNegativeInt = 0

    needs_domains = True

    def align(self, source: Array, target: Array, /) -> tuple[Map, Affine]:
        """Return a map for each space into a common one, fitted on one level of the pairs."""
        raise NotImplementedError

    def get_aligned_width(self, source: int, target: int) -> int:
        raise NotImplementedError

    def get_block_widths(self, n_features: int) -> list[int]:
        source_width = self.split_features(n_features).source.stop
        width = self.get_aligned_width(source_width, n_features - source_width)
        return [width] * (self.n_layers + 1)

    def get_nested_depth(self) -> int:
        return self.n_layers

    def split_features(self, n_features: int) -> FeatureSpaces:
        source_width = self.n_source_features or n_features // 2
        if not 0 < source_width < n_features:
            raise InputError(
                f"X has {n_features} feature(s), which leaves one of the two spaces empty."
            )
        return FeatureSpaces(ColumnRange(0, source_width), ColumnRange(source_width, n_features))

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        spaces = self.split_features(X.shape[1])
        in_source_space, in_target_space = spaces.find_nonempty_samples(X)
        is_pair = in_source_space & in_target_space
        is_target = rows.target & (in_target_space | ~in_source_space)
        is_in_domain = self._find_in_domain_samples(is_pair, is_target)

        # Each stack is fitted on its domain's samples and on the pairs.
        source_mask, target_mask = in_source_space | ~is_target, in_target_space | is_target
        source_stack, target_stack = self._build_stack(), self._build_stack()
        overwrite = buffer_mode is not BufferMode.ALLOCATE
        levels = zip(
            source_stack.fit_layers(take(spaces.source(X), source_mask), overwrite=overwrite),
            target_stack.fit_layers(take(spaces.target(X), target_mask), overwrite=overwrite),
            strict=True,
        )
        source_maps, target_maps = [], []
        for S, T in levels:
            source_map, target_map = self.align(
                take(S, is_pair[source_mask]), take(T, is_pair[target_mask])
            )
            S = source_map(take(S, ~is_target[source_mask]))
            T = target_map(take(T, is_target[target_mask]))
            if self.center:
                source_mean = _compute_mean(S, is_in_domain[~is_target])
                shift = source_mean - _compute_mean(T, is_in_domain[is_target])
                bias = target_map.bias + shift.astype(target_map.bias.dtype)
                target_map = replace(target_map, bias=bias)
                T += shift
            source_maps.append(source_map)
            target_maps.append(target_map)
            yield interleave(is_target, T, S)

        source_network = source_stack.network_.append_readouts(source_maps)
        target_network = target_stack.network_.append_readouts(target_maps)
        self.network_ = replace(
            target_network.prepend_map(spaces.target),
            source_network=source_network.prepend_map(spaces.source),
            find_source_samples=spaces.find_source_samples,
        )

    def _find_in_domain_samples(self, is_pair: Array, is_target: Array) -> Array:
        """Return the mask that excludes the pairs if they come from a separate corpus."""
        if not is_pair.any():
            raise InputError("No row fills both feature spaces, so there is no document pair.")
        own_pairs = is_pair[is_target].mean() < 0.5 if self.own_pairs is None else self.own_pairs
        self.own_pairs_ = bool(own_pairs)
        is_in_domain = ~(is_pair & self.own_pairs_)
        has_both_domains = is_in_domain[is_target].any() and is_in_domain[~is_target].any()
        if self.center and not has_both_domains:
            raise InputError("One domain has no rows but document pairs. Set own_pairs=False.")
        return is_in_domain

    def _build_stack(self) -> Any:
        settings = {name: getattr(self, name) for name in ("n_layers", "noise", "device", "dtype")}
        learner = DenoisingStack() if self.learner is None else self.learner
        return clone(learner).set_params(**settings, output="all")


def _compute_mean(X: Array, mask: Array) -> Array:
    return column_sums(X if mask.all() else take(X, mask))[0] / mask.sum()
