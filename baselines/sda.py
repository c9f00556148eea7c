"""SDA: denoising autoencoders, trained one on top of another by gradient descent."""

from itertools import pairwise
from typing import Literal

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Positive, Weight
from mda.base.stack import LayerStack
from mda.linalg import Activation, Array, Map, column_sums

from .sgd.corruption import Corruption, Gaussian, Masking
from .sgd.heads import LossHead, decoder
from .sgd.linear import Linear
from .sgd.losses import reconstruction_loss, squared_error
from .sgd.network import HeadedEncoder
from .sgd.training import Fraction, Trainer


class SDA(Trainer, LayerStack):
    """Stacked denoising autoencoder.

    Each layer is h = relu(x̃W + b), trained so that hWᵀ + c reconstructs x from its corrupted copy
    x̃. The first layer takes masking noise and cross-entropy, or squared error if its input is not
    within [0, 1]. Those above take Gaussian noise and squared error. It needs neither labels nor
    domains.

    Parameters
    ----------
    noise : float, default=0.8
        The probability that the first layer's input drops a feature. With 0, here and for
        `upper_noise`, the autoencoders are plain ones.
    upper_noise : float, default=1.0
        Standard deviation of the upper layers' noise, in units of their input's root mean square.
    sparsity : float, default=0.0
        The weight of the code's ℓ1 norm in each layer's loss.
    n_layers : int, default=1
    width : float, default=1.0
        Units in each layer, as a multiple of the number of features.
    output : {"all", "hidden", "last"}, default="hidden"
        The features: the input and every layer, every layer, or the last one.
    optimizer : {"adam", "momentum"}, default="adam"
    learning_rate : float, default=2e-3
    batch_size : int, default=512
    validation_fraction : float, default=0.05
        Share of the rows that is held out to measure the loss. With 0, the training loss serves.
    tol : float, default=1e-3
    patience : int, default=2
        Training stops after this many epochs in a row that lower the loss by less than `tol`
        times that of the untrained model.
    keep : {"best", "average"}, default="best"
        The weights of the best epoch, or the average over epochs.
    max_epochs : int, default=1000
        A safeguard. Reaching it gives a `ConvergenceWarning`.
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"
    dtype : {"float32", "float64"}, default="float32"

    Attributes
    ----------
    network_ : Network
        The fitted layers.
    loss_curves_ : list of lists
        For each layer, the loss after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((100, 20)) < 0.3
    >>> SDA(n_layers=2).fit_transform(X).shape
    (100, 40)
    """

    noise: Fraction = 0.8
    upper_noise: Weight = 1.0
    sparsity: Weight = 0.0
    n_layers: Count = 1
    width: Positive = 1.0
    output: Literal["all", "hidden", "last"] = "hidden"
    learning_rate: Positive = 2e-3

    has_offset = True

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        # Seeded first, so that a subclass's extra heads do not change the batches or the noise.
        seed = rows.random.randint(2**31)
        model = self.autoencoder(X.astype(self.dtype, copy=False), rows)
        if rows.depth == 0:
            self.loss_curves_ = []
        self.loss_curves_.append(self.descend(model, rows, seed))
        return model.encoder.map

    def descend(self, model: HeadedEncoder, rows: Rows, seed: int) -> list[float]:
        """Train a layer, and return its losses. One seed always holds out the same rows."""
        return self.train(model, np.ones(model.X.shape[0], bool), np.random.RandomState(seed))

    def autoencoder(self, X: Array, rows: Rows) -> HeadedEncoder:
        """The untrained model of the layer whose input is X."""
        n_units = self.get_layer_widths(rows.input.shape[1])[rows.depth + 1]
        # Training ends before it has erased the first weights, so large ones stay on as noise.
        encoder = Linear.random(X.shape[1], n_units, X, rows.random, gain=0.2)
        heads = self.heads(encoder, X, rows)
        return HeadedEncoder(X, encoder, "relu", heads, self.corruption(X, rows), self.sparsity)

    def heads(self, encoder: Linear, X: Array, rows: Rows) -> list[LossHead]:
        return [decoder(encoder, X, squared_error if rows.depth else reconstruction_loss(X))]

    def corruption(self, X: Array, rows: Rows) -> Corruption | None:
        if not (self.upper_noise if rows.depth else self.noise):
            return None
        if rows.depth == 0:
            return Masking(self.noise)
        mean_square = float(column_sums(X)[1].mean()) / X.shape[0]
        return Gaussian(self.upper_noise * mean_square**0.5)

    def activation(self, depth: int) -> Map:
        return Activation("relu")

    def get_layer_widths(self, n_features: int) -> list[int]:
        return [n_features] + [max(round(self.width * n_features), 1)] * self.n_layers

    def check_memory(self, n: int, d: int, output_bytes: int) -> None:
        widths = self.get_layer_widths(d)
        sizes = [below * above for below, above in pairwise(widths)]
        weights = sum(sizes) + self.training_copies() * max(sizes)
        codes = min(self.n_layers, 2) * n * widths[-1]
        self._require_memory(
            output_bytes + (weights + codes) * np.dtype(self.dtype).itemsize, (n, d)
        )
