"""The bilingual autoencoder: from a document in either language, reconstruct it in both."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from mda.base.context import Rows
from mda.base.heterogeneous import HeterogeneousTransformer
from mda.base.parameters import NonNegativeInt, Positive, Probability
from mda.base.transformer import BufferMode
from mda.linalg import Activation, Affine, Array, Map, namespace

from ..sda import SDA
from ..sgd.corruption import Masking, OneSide
from ..sgd.network import HeadedEncoder
from ..sgd.training import Trainer


class BilingualAE(Trainer, HeterogeneousTransformer):
    """A denoising autoencoder with one code for two languages, and a decoder for each.

    X has the columns [source | target], and a row that fills both is a document pair. From one
    side of a pair, picked at random and corrupted, the code h = relu(x̃W_side + b) must reconstruct
    both, through W_sourceᵀ and W_targetᵀ. A row's features are the code of its own side.

    Parameters
    ----------
    noise : float, default=0.5
        The probability that a feature is dropped.
    width : float, default=0.5
        Units in the code, as a multiple of the mean number of features in a space.
    n_layers : int, default=0
        Layers of mSDA in each space. Each level, the input's included, gets an autoencoder.
    center, own_pairs, learner, n_source_features
        As for `mda.HHTL`. Rows are centred before the rectifier.
    optimizer, learning_rate, batch_size, validation_fraction, tol, patience, keep, max_epochs
    random_state, device, dtype
        As for `SDA`.
    """

    noise: Probability = 0.5
    width: Positive = 0.5
    n_layers: NonNegativeInt = 0
    learning_rate: Positive = 2e-3

    has_offset = True

    def align(self, source: Array, target: Array) -> tuple[Map, Affine]:
        random, edge = self.random(), source.shape[1]
        model = self.autoencoder(source, target, random)
        self.train(model, np.ones(source.shape[0], bool), random)
        W, bias = model.encoder.matrix, model.encoder.bias.value
        return Affine([W[:edge]], bias), Affine([W[edge:]], bias)

    def autoencoder(
        self, source: Array, target: Array, random: np.random.RandomState
    ) -> HeadedEncoder:
        """The untrained model: an SDA's layer on both sides at once, that is shown only one."""
        sides = source, target
        X = sp.hstack(sides, "csr") if sp.issparse(source) else namespace(source).hstack(sides)
        plain = SDA(width=self.width / 2, optimizer=self.optimizer, device=self.device)
        plain.check_memory(X.shape[0], X.shape[1], 0)
        model = plain.autoencoder(X.astype(self.dtype, copy=False), Rows(X, seed=random))
        model.corrupt = OneSide(source.shape[1], Masking(self.noise))
        return model

    def get_aligned_width(self, source: int, target: int) -> int:
        return SDA(width=self.width / 2).get_layer_widths(source + target)[1]

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        relu = Activation("relu")
        yield from map(relu, super().fit_blocks(X, rows, buffer_mode))
        self.network_ = self.network_.append_readouts([relu] * (self.n_layers + 1))
