"""Sparse autoencoders as the starting point of a deep classifier."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np

from mda.base.context import Rows
from mda.base.network import Network, Stage
from mda.base.parameters import Count, Positive, Weight
from mda.base.predictor import Predictor
from mda.linalg import Activation, Array, Chain, take, to_device

from ..sda import SDA
from ..sgd.classifier import NetworkClassifier
from ..sgd.heads import label_head
from ..sgd.linear import Linear
from ..sgd.network import DeepEncoder
from ..sgd.optimizers import Parameter
from ..sgd.training import Fraction


class FineTunedSAE(NetworkClassifier):
    """Stacked sparse autoencoders, fine-tuned by backpropagation.

    Layers of rectifiers are pre-trained one at a time, on all rows, as those of `SDA` are. Then a
    softmax head goes on top, and the whole network descends its loss on the labelled rows.

    Parameters
    ----------
    pretrain : bool, default=True
        If False, the same network starts from random weights.
    sparsity : float, default=0.03
        The weight of the code's ℓ1 norm in pre-training.
    noise : float, default=0.0
        The probability that the first layer's input drops a feature in pre-training.
    n_layers : int, default=2
    width : float, default=0.1
        Units in each layer, as a multiple of the number of features.
    batch_size : int, default=128
    validation_fraction : float, default=0.1
    patience : int, default=3
    optimizer, learning_rate, tol, keep, max_epochs, random_state, device, dtype
        As for `DANN`. These and the three above serve both stages.

    Attributes
    ----------
    classes_ : ndarray
    encoder_, head_ : Map
        The hidden layers and the label head.
    loss_curve_ : list
        The label loss after each epoch of fine-tuning.
    """

    pretrain: bool = True
    sparsity: Weight = 0.03
    noise: Fraction = 0.0
    n_layers: Count = 2
    width: Positive = 0.1
    batch_size: Count = 128
    validation_fraction: Fraction = 0.1
    patience: Count = 3

    def fit_rows(self, rows: Rows) -> Predictor:
        # Seeded first, so that the control holds out the same rows and sees the same batches.
        random = np.random.RandomState(rows.random.randint(2**31))
        model = self.network(to_device(rows.input, self.device).astype(self.dtype), rows)
        self.loss_curve_ = self.train(model, np.ones(model.X.shape[0], bool), random)
        *hidden, head = (layer.map for layer in model.layers)
        self.encoder_ = Chain([Chain([layer, Activation("relu")]) for layer in hidden])
        return self.predictor(Network([Stage(self.encoder_, Chain())]), head)

    def network(self, X: Array, rows: Rows) -> DeepEncoder:
        """The model before fine-tuning, which holds the labelled rows."""
        *below, top = self._first_layers(X, rows)
        known = Rows.from_encoded(
            take(X, rows.labelled), rows.target[rows.labelled], rows.y[rows.labelled]
        )
        known.random = rows.random
        return DeepEncoder(known.input, top, "relu", [label_head(top, known, 1)], below=below)

    def _first_layers(self, X: Array, rows: Rows) -> list[Linear]:
        shared = {k: v for k, v in self.get_params().items() if k in SDA().get_params()}
        stack = SDA(**shared, upper_noise=0.0, output="last")
        stack.check_memory(X.shape[0], X.shape[1], 0)
        if not self.pretrain:
            shapes = pairwise(stack.get_layer_widths(X.shape[1]))
            return [Linear.random(n_in, n_out, X, rows.random) for n_in, n_out in shapes]
        if not stack.fit_transform(X).any():
            remedy = f"Lower sparsity from {self.sparsity:g}, or raise width."
            warnings.warn(f"Pre-training silenced every unit. {remedy}", stacklevel=2)
        steps: list[Any] = [stage.step for stage in stack.network_.stages[1:]]
        layers = [step.maps[0] for step in steps]  # Each step is a layer, then its rectifier.
        return [Linear(Parameter(layer.weights), layer.bias) for layer in layers]
