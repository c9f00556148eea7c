"""A linear classifier as a value that can be rescaled, shifted and added to another."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mda.base.predictor import LinearHead
from mda.linalg import Array, like, matmul
from mda.quantification.prevalence_matching import fit_class_thresholds
from mda.quantification.scores import FloatArray, center_scores, collapse_binary_scores


@dataclass(frozen=True)
class LinearClassifier:
    """logits = [input, last block]·weights + bias. All arrays are on the host.

    `logits` has a row for every sample of the fit. It holds leave-one-out values for the samples
    whose pseudo-labels the classifier was trained on.
    """

    weights: FloatArray
    bias: FloatArray
    logits: FloatArray

    @classmethod
    def from_columns(
        cls, weights: FloatArray, bias: FloatArray, logits: FloatArray, start: int, width: int
    ) -> Self:
        """Build a classifier on `width` columns, from weights for those from `start` on."""
        padded = np.zeros((width, weights.shape[1]))
        padded[start : start + len(weights)] = weights
        return cls(padded, bias, logits)

    def __add__(self, other: "LinearClassifier") -> "LinearClassifier":
        return LinearClassifier(
            self.weights + other.weights, self.bias + other.bias, self.logits + other.logits
        )

    def __mul__(self, factor: float) -> "LinearClassifier":
        return LinearClassifier(self.weights * factor, self.bias * factor, self.logits * factor)

    def __matmul__(self, matrix: FloatArray) -> "LinearClassifier":
        parts = (matmul(part, matrix) for part in (self.weights, self.bias, self.logits))
        return LinearClassifier(*parts)

    def add_bias(self, bias: FloatArray) -> "LinearClassifier":
        return LinearClassifier(self.weights, self.bias + bias, self.logits + bias)

    def standardize(self, indices: Any) -> "LinearClassifier":
        """Return the classifier whose logits on these samples are centred and have variance 1."""
        n_classes = len(self.bias)
        std = float(center_scores(self.logits[indices]).std()) + 1e-12
        centered = self @ (np.eye(n_classes) - 1 / n_classes)
        return centered.add_bias(-centered.logits[indices].mean(0)) * (1 / std)

    def fit_thresholds(self, indices: Any, class_fractions: FloatArray) -> "LinearClassifier":
        """Return the classifier that assigns these fractions of these samples to the classes."""
        return self.add_bias(fit_class_thresholds(self.logits[indices], class_fractions))

    def build_head(self, last_block: Array) -> LinearHead:
        """Return the head, on the block's device. Two classes share one column."""
        weights, bias = map(collapse_binary_scores, (self.weights, self.bias))
        input_weights, block_weights = np.split(weights, [-last_block.shape[1]])
        # The input's weights stay float64, since its columns may have large offsets.
        parts = input_weights.copy(), block_weights.astype(last_block.dtype)
        return LinearHead([like(part, last_block) for part in parts], like(bias, last_block))
