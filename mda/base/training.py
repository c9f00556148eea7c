"""Training: the layers are fitted once, and then any number of heads on their features."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

from numpy.typing import NDArray

from mda.base.feature_cache import FeatureCache
from mda.base.head import Head, HeadInput, HeadResult
from mda.base.layers import Layers
from mda.base.metadata import SampleMetadata
from mda.base.network import Stage
from mda.base.predictor import Prediction, Predictor
from mda.calibration import AccuracyEstimator, ShiftAwareAccuracyEstimator
from mda.linalg import Array, Chain, take
from mda.linalg.backend import batches


@dataclass(frozen=True)
class Components:
    """An unfitted classifier."""

    layers: Layers
    head: Head
    accuracy_estimator: AccuracyEstimator = field(default_factory=ShiftAwareAccuracyEstimator)

    @property
    def shareable(self) -> bool:
        """Whether tasks and folds can share one fit of the layers, which then read no label."""
        return self.head.requirements.inputs != "input" and not self.layers.needs_labels

    @property
    def needs_target(self) -> bool:
        return self.layers.needs_target or self.head.requirements.needs_target

    @property
    def serializable(self) -> bool:
        return self.layers.serializable and self.head.requirements.serializable

    @property
    def inner_grid(self) -> dict[str, Sequence[Any]]:
        """The settings that one fit of the layers can search."""
        grid = dict(self.head.requirements.grid)
        if grid and (n_layers := self.layers.get_nested_depth()):
            grid["n_layers"] = range(1, n_layers + 1)
        return grid


class FittedLayers:
    """Fitted layers, with the features that the heads of these tasks requested.

    Parameters
    ----------
    components : Components
    X : array
    tasks : sequence of SampleMetadata
        Each assignment of domains and labels that a head will be fitted on.
    extra_indices : iterable of arrays
        More sets of samples whose features are cached.
    other_heads : iterable of Head
        The heads that will be passed to `replace_head`.
    """

    def __init__(
        self,
        components: Components,
        X: Array,
        tasks: Sequence[SampleMetadata],
        extra_indices: Iterable[NDArray[Any]] = (),
        other_heads: Iterable[Head] = (),
    ) -> None:
        self.layers, self.head = components.layers, components.head
        uses_layers = self.head.requirements.inputs != "input"
        requests = list(map(FeatureCache, extra_indices)) if uses_layers else []
        for head, metadata in product((self.head, *other_heads), tasks):
            requests += head.request_features(X, metadata)
        caches = {cache.key: cache for cache in requests if len(cache.indices)}
        for block in self.layers.generate_blocks(X, tasks[0]):
            for cache in caches.values():
                cache.add_block(block)
        self.features = HeadInput(X, block, self.layers.policy, self.layers.has_offset, caches)

    def replace_head(self, head: Head) -> Self:
        """Return a shallow copy with another head."""
        other = copy(self)
        other.head = head
        return other

    def clear_caches(self) -> None:
        """Free the cached features, once the last head is fitted."""
        self.features.caches.clear()

    def fit_head(self, metadata: SampleMetadata) -> HeadResult:
        return self.head.fit(self.features, metadata)

    def build_predictor(self, result: HeadResult) -> Predictor:
        network = self.layers.network_
        if self.head.requirements.inputs == "input_and_last_block":
            network = replace(network, stages=[Stage(Chain(), Chain()), *network.stages])
        return result.build_predictor(network, self.layers.device)

    def fit_predictor(self, metadata: SampleMetadata) -> Predictor:
        return self.build_predictor(self.fit_head(metadata))

    def classify(
        self, predictor: Predictor, indices: NDArray[Any], is_target: Any = None
    ) -> Prediction:
        """Classify samples of the fit, from their stored features where possible."""
        features = self.features
        if self.head.requirements.inputs == "input_and_last_block":
            predictions = []
            for batch in batches(len(indices), features.X.shape[1]):
                X = features.policy.move_to_device(take(features.X, indices[batch]))
                blocks = X, take(features.last_block, indices[batch])
                predictions.append(predictor.head.classify(blocks, None))
            return Prediction.concatenate(predictions)
        cache = features.caches.get(FeatureCache(indices).key)
        if cache and cache.uses_gram_matrix:
            return predictor.head.classify(cache.blocks, is_target)
        return predictor.classify_features(take(features.X, indices), is_target)
