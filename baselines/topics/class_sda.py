"""One SDA for each class. How badly each rebuilds a row is what tells its class."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from mda.base.parameters import Count, Positive, Probability
from mda.errors import InputError
from mda.linalg import Activation, Array, Chain, Map, dense, squared_norms, take, to_host

from ..sgd.corruption import Masking
from ..sgd.heads import decoder
from ..sgd.linear import Linear
from ..sgd.losses import sigmoid_cross_entropy
from ..sgd.network import HeadedEncoder
from ..sgd.training import Fraction, Trainer
from .base import Scorer, class_blocks, labels_of, scores_of
from .cache import remembered

_SIGMOID = Activation("sigmoid")


class ClassSDA(Trainer, Scorer):
    """A stacked denoising autoencoder for each class, and a decision on their errors.

    Each SDA learns from the rows of its class, a layer at a time, with sigmoid units, tied weights,
    masking noise and cross-entropy. Every row then goes up and down all of them, and its squared
    distances from what comes back are its features. X must lie within [0, 1].

    Parameters
    ----------
    decider : {"smallest", "softmax", "fisher"}, default="fisher"
        The class with the smallest error; or a softmax layer or Fisher's discriminant on them all.
    reads : {"all", "own"}, default="all"
        Each SDA reads all the columns, or only the block that `Topics` gave for its class.
    noise : float, default=0.3
        The probability that a layer's input drops a feature.
    n_layers : int, default=1
    growth : float, default=1.5
        Units in each layer, as a multiple of those in the layer below.
    learning_rate : float, default=0.01
    batch_size : int, default=128
    validation_fraction : float, default=0.0
    optimizer, tol, patience, keep, max_epochs, random_state, device, dtype
        As for `mda_baselines.SDA`.

    Attributes
    ----------
    classes_ : ndarray
    round_trips_ : list of Map
        For each class, its encoders and then its decoders.
    decider_ : estimator or None

    Examples
    --------
    >>> from mda_baselines.topics import Topics
    >>> y = np.arange(200) % 2
    >>> X = np.random.default_rng(0).poisson(np.where(np.arange(20) % 2 == y[:, None], 2, 0.1))
    >>> make_pipeline(Topics(n_topics=5), ClassSDA()).fit(X, y).decision_function(X).shape
    (200,)
    """

    decider: Literal["smallest", "softmax", "fisher"] = "fisher"
    reads: Literal["all", "own"] = "all"
    noise: Probability = 0.3
    n_layers: Count = 1
    growth: Positive = 1.5
    learning_rate: Positive = 1e-2
    batch_size: Count = 128
    validation_fraction: Fraction = 0.0

    def fit(self, X: Any, y: Any) -> Self:
        X = self._proportions(X, fitting=True)
        rows = labels_of(X, y)
        seeds = self.random().randint(2**31, size=len(rows.classes)).tolist()
        # The three deciders then ask the cache for the same SDAs.
        trainer = clone(self).set_params(decider="smallest", random_state=0)
        self.round_trips_ = [
            _round_trip(trainer, take(columns, rows.y == code), seeds[code])
            for code, columns in enumerate(self._inputs(X, len(rows.classes)))
        ]
        self.decider_ = {
            "smallest": None,
            "softmax": make_pipeline(StandardScaler(), LogisticRegression()),
            "fisher": LinearDiscriminantAnalysis(solver="lsqr"),
        }[self.decider]
        if self.decider_ is not None:
            self.decider_.fit(self._errors(X), rows.y)
        self.classes_ = rows.classes
        return self

    def errors(self, X: Any) -> NDArray[Any]:
        """The overall reconstruction errors, of shape (n_samples, n_classes)."""
        check_is_fitted(self, "classes_")
        return self._errors(self._proportions(X, fitting=False))

    def scores(self, X: Any) -> NDArray[Any]:
        errors = self.errors(X)
        return -errors if self.decider_ is None else scores_of(self.decider_, errors)

    def autoencoder(self, X: Array, random: np.random.RandomState) -> HeadedEncoder:
        """The untrained model of the layer whose input is X."""
        encoder = Linear.random(X.shape[1], max(round(self.growth * X.shape[1]), 1), X, random)
        heads = [decoder(encoder, X, sigmoid_cross_entropy)]
        return HeadedEncoder(X, encoder, "sigmoid", heads, Masking(self.noise))

    def _errors(self, X: Array) -> NDArray[Any]:
        pairs = zip(self.round_trips_, self._inputs(X, len(self.round_trips_)), strict=True)
        errors = [to_host(squared_norms(round_trip(x) - x)) for round_trip, x in pairs]
        return np.column_stack(errors).astype(float)

    def _inputs(self, X: Array, n_classes: int) -> list[Array]:
        return class_blocks(X, n_classes) if self.reads == "own" else [X] * n_classes

    def _proportions(self, X: Any, fitting: bool) -> Array:
        X = dense(self.check_rows(X, fitting=fitting, device=self.device), self.dtype)
        if X.min() < 0 or X.max() > 1:
            raise InputError("ClassSDA needs values within [0, 1], such as those of Topics.")
        return X


@remembered
def _round_trip(trainer: ClassSDA, X: Array, seed: int) -> Map:
    """An SDA fitted on X: up through its encoders, and down through its decoders."""
    random, up, down = np.random.RandomState(seed), [], []
    for _ in range(trainer.n_layers):
        model = trainer.autoencoder(X, random)
        trainer.train(model, np.ones(len(X), bool), random)
        up.append(Chain([model.encoder.map, _SIGMOID]))
        down.append(Chain([model.heads[0].layer.map, _SIGMOID]))
        X = up[-1](X)
    return Chain(up + down[::-1])
