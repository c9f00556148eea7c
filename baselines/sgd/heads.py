"""What a code can be trained to predict: its own input, the label or the domain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.context import Rows
from mda.linalg import Array, column_sums, like, namespace
from mda.linalg.blas import map_row_chunks

from .linear import Linear
from .losses import Loss, sigmoid_cross_entropy, softmax_cross_entropy


@dataclass(eq=False)
class LossHead:
    """A linear readout, whose loss is the mean of weightᵢ·criterion(outputᵢ, targetᵢ)."""

    layer: Linear
    criterion: Loss
    targets: Array
    row_weights: Array
    #: Whether the encoder works against this head.
    adversary: bool = False
    #: The head also descends ½·decay·‖W‖².
    decay: float = 0.0

    def loss(self, code: Array, batch: Array) -> tuple[Array, Array]:
        """The loss of a batch, and its derivative in the outputs."""
        outputs, shares = self.layer(code), self.row_weights[batch] / len(batch)
        xp = namespace(outputs)
        losses = xp.empty_like(shares)

        def compare(run: slice) -> None:
            losses[run], delta = self.criterion(outputs[run], self.targets[batch[run]])
            xp.multiply(delta, shares[run, None], out=outputs[run])

        map_row_chunks(compare, outputs)
        return (losses * shares).sum(), outputs

    def add_gradient(self, code: Array, delta: Array) -> None:
        self.layer.add_gradient(code, delta)
        if self.decay:
            self.layer.weights.gradient += self.decay * self.layer.weights.value


def decoder(encoder: Linear, X: Array, criterion: Loss) -> LossHead:
    """Reconstructs X through the encoder's own weights, starting from the column means."""
    xp, n = namespace(X), X.shape[0]
    sums = column_sums(X)[0]
    logistic = criterion is sigmoid_cross_entropy
    bias = xp.log((sums + 0.5) / (n - sums + 0.5)) if logistic else sums / n
    layer = Linear(encoder.weights, bias.astype(X.dtype), transposed=True)
    return LossHead(layer, criterion, X, xp.ones(n, X.dtype))


def label_head(encoder: Linear, rows: Rows, weight: float) -> LossHead:
    """`weight` times the mean cross-entropy of the labelled rows."""
    shares = rows.labelled / rows.labelled.mean()
    return _softmax(encoder, rows, rows.y, weight * shares)


def domain_head(encoder: Linear, rows: Rows, weight: float) -> LossHead:
    """`weight` times the cross-entropy of source against target, the two counting equally."""
    side = rows.target.astype(int)
    shares = len(side) / (2 * np.bincount(side)[side])
    return _softmax(encoder, rows, side, weight * shares)


def _softmax(encoder: Linear, rows: Rows, codes: NDArray[Any], weights: NDArray[Any]) -> LossHead:
    bias, one_hot = encoder.bias.value, codes[:, None] == np.arange(codes.max() + 1)
    layer = Linear.random(len(bias), one_hot.shape[1], bias, rows.random)
    targets, weights = (like(array.astype(bias.dtype), bias) for array in (one_hot, weights))
    return LossHead(layer, softmax_cross_entropy, targets, weights)
