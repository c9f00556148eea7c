"""The fitted predictor: feature extractor, network and head. Every prediction goes through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from mda import progress
from mda.base.network import Network
from mda.calibration.temperature_scaling import compute_probabilities
from mda.errors import InputError
from mda.linalg import Array, Chain, ComputePolicy, Map, like, matmul, namespace, to_host
from mda.linalg.backend import batches
from mda.quantification.scores import binarize_labels


class Prediction(NamedTuple):
    """Class indices and scores, on the host.

    `scores` has one column for two classes, and otherwise one for each class. It is None for a
    third-party classifier that gives only labels.
    """

    class_indices: NDArray[Any]
    scores: Any

    @classmethod
    def from_scores(cls, scores: Array) -> Self:
        scores = to_host(scores)
        class_indices = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(1)
        return cls(np.asarray(class_indices, int), scores)

    @classmethod
    def concatenate(cls, predictions: Iterable["Prediction"]) -> Self:
        class_indices, scores = zip(*predictions, strict=True)
        has_scores = all(batch is not None for batch in scores)
        return cls(np.concatenate(class_indices), np.vstack(scores) if has_scores else None)

    def select_samples(self, indices: NDArray[Any]) -> "Prediction":
        scores = None if self.scores is None else self.scores[indices]
        return Prediction(self.class_indices[indices], scores)

    def assign_default_class(self, mask: NDArray[np.bool_], class_index: int) -> "Prediction":
        """Return a copy in which the masked samples have this class, with a negligible margin."""
        class_indices = np.where(mask, class_index, self.class_indices)
        if self.scores is None:
            return Prediction(class_indices, None)
        default_scores = 1e-9 * binarize_labels(class_indices, self.scores.shape[1])
        return Prediction(class_indices, np.where(mask[:, None], default_scores, self.scores))

    @property
    def has_nan_score(self) -> NDArray[np.bool_]:
        """Mask of the samples whose class is undefined."""
        if self.scores is None:
            return np.zeros(len(self.class_indices), bool)
        return np.asarray(np.isnan(self.scores).any(axis=1))

    @property
    def decision_values(self) -> Any:
        """The scores in the shape of scikit-learn's `decision_function`."""
        return self.scores[:, 0] if self.scores.shape[1] == 1 else self.scores


class FittedHead(Protocol):
    def classify(self, blocks: Iterable[Array], is_target: Array) -> Prediction: ...


@dataclass(eq=False)
class LinearHead:
    """scores = Σ blockᵢ·weightsᵢ + bias. Blocks beyond the last weights are not computed."""

    weights: Sequence[Array]
    bias: Array

    def classify(self, blocks: Iterable[Array], is_target: Array = None) -> Prediction:
        return self.classify_preactivations(self.compute_preactivations(blocks))

    def compute_preactivations(self, blocks: Iterable[Array]) -> Array:
        pairs = zip(self.weights, blocks, strict=False)
        return sum((matmul(block, weights) for weights, block in pairs), self.bias)

    def classify_preactivations(self, preactivations: Array) -> Prediction:
        return Prediction.from_scores(preactivations)


@dataclass(eq=False)
class HiddenLayerHead(LinearHead):
    """The linear map feeds a hidden layer, and `top` maps that to scores."""

    top: Map

    def classify_preactivations(self, preactivations: Array) -> Prediction:
        return Prediction.from_scores(self.top(like(preactivations, self.bias)))


@dataclass(eq=False)
class Predictor:
    """Documents → `features` → `network` → `head`.

    Attributes
    ----------
    device : {"cpu", "cuda"} or None
        Where the network and the head are. With None, their input is not moved.
    inverse_temperature : float or None
        The factor from scores to logits. None if the predictor is not calibrated.
    """

    network: Network
    head: FittedHead
    device: str | None = field(default=None, repr=False)
    features: Map = field(default_factory=Chain)
    inverse_temperature: float | None = None

    def compute_probabilities(self, prediction: Prediction) -> NDArray[Any]:
        if self.inverse_temperature is None or prediction.scores is None:
            raise InputError(
                "This model has no probabilities. Fit it again, with a method that gives scores "
                "and at least four labelled rows of each class."
            )
        return compute_probabilities(prediction.scores, self.inverse_temperature)

    def classify(self, documents: Any, is_target: Array | None = None) -> Prediction:
        """`is_target` is a host mask, by default all true."""
        return self.classify_features(self.features(documents), is_target)

    def classify_features(self, X: Array, is_target: Array | None = None) -> Prediction:
        """Classify the output of `features`, in batches."""
        n_samples = X.shape[0]
        if is_target is None:
            is_target = np.ones(n_samples, bool)
        policy = ComputePolicy(self.device)
        slices = list(batches(n_samples, int(np.prod(X.shape[1:])), large=True))
        predictions = []
        for rows in slices:
            batch = policy.move_to_device(X[rows] if len(slices) > 1 else X)
            blocks = self.network.compute_blocks(batch, is_target[rows])
            predictions.append(self.head.classify(blocks, is_target[rows]))
            if len(slices) > 1:
                progress.report("Labelling rows", rows.stop, n_samples)
        return Prediction.concatenate(predictions)


def classify_jointly(predictors: Sequence[Predictor], documents: Any) -> list[Prediction]:
    """Classify with predictors that share a network, passing the documents through it once."""
    heads = [predictor.head for predictor in predictors if isinstance(predictor.head, LinearHead)]
    if not 1 < len(heads) == len(predictors):
        return [predictor.classify(documents) for predictor in predictors]
    edges = list(accumulate((len(head.bias) for head in heads), initial=0))
    columns = [slice(start, stop) for start, stop in pairwise(edges)]
    xp = namespace(heads[0].bias)
    deepest = max((head.weights for head in heads), key=len)
    joint_weights = [xp.zeros((len(weights), edges[-1]), weights.dtype) for weights in deepest]
    for head, head_columns in zip(heads, columns, strict=True):
        for joint, weights in zip(joint_weights, head.weights, strict=False):
            joint[:, head_columns] = weights
    joint_head = LinearHead(joint_weights, xp.concatenate([head.bias for head in heads]))
    preactivations = replace(predictors[0], head=joint_head).classify(documents).scores
    return [
        head.classify_preactivations(preactivations[:, head_columns])
        for head, head_columns in zip(heads, columns, strict=True)
    ]
