"""The interface of a head: a classifier that is fitted on the layers' features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from mda.base.feature_cache import FeatureCache
from mda.base.metadata import SampleMetadata
from mda.base.network import Network
from mda.base.predictor import FittedHead, Predictor
from mda.calibration import AccuracyInput
from mda.linalg import Array, ComputePolicy, take

#: Fits on the labels in the metadata, and returns the predicted classes at the indices.
type FitPredict = Callable[[SampleMetadata, NDArray[Any]], NDArray[Any]]
#: A validation scheme, which returns the score of a `FitPredict`.
type Scorer = Callable[[FitPredict], float]


@dataclass(frozen=True)
class HeadRequirements:
    """What a head needs from the code that trains it.

    Attributes
    ----------
    inputs : {"cached_blocks", "input_and_last_block", "input"}
        The part of `HeadInput` that it reads, and the blocks that the fitted head gets. A head that
        reads only the input learns its own representation, so tasks do not share its layers.
    needs_target : bool
        Whether it requires target samples.
    calibration : {"holdout", "own_scores", "on_request"}
        How its accuracy is estimated: by refitting it on holdout splits; from the validation scores
        in its result; or by holdout splits only in `adapt`, because it is slow to fit.
    grid : dict
        The values of C that model selection tries. A head with a grid implements `fit_settings`
        and `cross_validate`, and the number of layers is then searched too.
    serializable : bool
        Whether a model file can hold the fitted head.
    """

    inputs: Literal["cached_blocks", "input_and_last_block", "input"] = "cached_blocks"
    needs_target: bool = False
    calibration: Literal["holdout", "own_scores", "on_request"] = "holdout"
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    serializable: bool = True


class HeadSetting(NamedTuple):
    """A setting that can vary without refitting the layers. With C=None, the head's own applies."""

    n_dropped_blocks: int = 0
    C: float | None = None


@dataclass(frozen=True)
class HeadInput:
    """The features of a fit's samples.

    Attributes
    ----------
    X : array
        The input of the layers, on the device that it came on.
    last_block : array
        The top block, for all samples.
    policy : ComputePolicy
    has_offset : bool
        Whether the features have a large common offset.
    """

    X: Array
    last_block: Array
    policy: ComputePolicy
    has_offset: bool
    caches: dict[Hashable, FeatureCache]

    def get_cache[Cache: FeatureCache](self, request: Cache) -> Cache:
        """Return the filled cache for a request from `Head.request_features`."""
        return cast(Cache, self.caches[request.key])

    def get_blocks(self, indices: NDArray[Any]) -> list[Array]:
        """Return every block's rows at these indices, which must be among the requested ones."""
        if cache := self.caches.get(FeatureCache(indices).key):
            return cache.blocks
        for cache in self.caches.values():  # A fold's samples are a subset of a request.
            if cache.blocks and np.isin(indices, cache.indices).all():
                positions = cache.indices.searchsorted(indices)
                return [take(block, positions) for block in cache.blocks]
        raise ValueError("indices include samples that Head.request_features did not request.")


@dataclass(frozen=True)
class HeadResult:
    """A fitted head. A subclass adds what else the fit found.

    `accuracy_input` is required of a head whose calibration is "own_scores". `classes` are the
    indices of the classes that it covers, by default all.
    """

    head: FittedHead
    accuracy_input: AccuracyInput | None = field(default=None, kw_only=True)
    classes: NDArray[Any] | None = field(default=None, kw_only=True)

    def build_predictor(self, network: Network, device: str | None) -> Predictor:
        return Predictor(network, self.head, device)

    def compute_representation(
        self, features: HeadInput, indices: NDArray[Any], metadata: SampleMetadata
    ) -> FeatureCache | None:
        """Return the representation on which the distance between the domains is measured."""
        return features.get_cache(FeatureCache(indices))


class Head(ABC):
    """A subclass implements `fit`, and overrides `requirements` where the defaults do not apply."""

    requirements = HeadRequirements()

    def request_features(self, X: Array, metadata: SampleMetadata) -> list[FeatureCache]:
        """Return the caches to fill while the layers are fitted. Blocks are generated only once."""
        uses_cache = self.requirements.inputs == "cached_blocks"
        return [FeatureCache(metadata.labelled)] if uses_cache else []

    @abstractmethod
    def fit(self, features: HeadInput, metadata: SampleMetadata) -> HeadResult: ...

    def fit_settings(
        self, features: HeadInput, metadata: SampleMetadata, settings: Sequence[HeadSetting]
    ) -> list[HeadResult]:
        """Return a result for each setting. Without a grid there is only the default one."""
        return [self.fit(features, metadata)]

    def cross_validate(
        self,
        features: HeadInput,
        indices: NDArray[Any],
        settings: Sequence[HeadSetting],
        scorer: Scorer,
    ) -> list[float]:
        """Return the score of each setting. The scorer uses only the cached `indices`."""
        raise NotImplementedError


@dataclass
class TunableHead(Head):
    """A head with an inverse penalty C. It implements `fit_settings` and `cross_validate`."""

    C: float = 1.0

    requirements = HeadRequirements(grid={"C": (0.1, 0.3, 1.0, 3.0, 10.0)})

    def fit(self, features: HeadInput, metadata: SampleMetadata) -> HeadResult:
        [result] = self.fit_settings(features, metadata, [HeadSetting()])
        return result
