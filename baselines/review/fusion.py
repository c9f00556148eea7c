"""Decision fusion: a classifier in each of two languages, each reading the other in translation."""

from dataclasses import field
from typing import Annotated, Any, Literal

import numpy as np

from mda.base.classifier import DomainClassifier
from mda.base.context import Rows
from mda.base.parameters import Constraint, NonNegativeInt, Positive, Seed
from mda.linalg import Array, like, take, to_device
from mda.methods import HHTL, AdaptedClassifier
from mda.methods.configuration import apply_settings

from ..sda import SDA

Stack = Annotated[
    Any, Constraint("None or a layer stack", lambda v: v is None or hasattr(v, "fit_layer"))
]


class DAEFusion(DomainClassifier):
    """A denoising autoencoder and an SVM in each of two feature spaces, with their scores averaged.

    X has the columns [source | target], and a row that fills both is a document pair. Ridge maps
    fitted on the pairs stand in for machine translation. In the source's space the SVM learns from
    the source's rows and labels translations; in the target's it is the other way round.

    Parameters
    ----------
    learner : estimator or None, default=None
        The autoencoder of each space, by default `SDA(width=0.25)`. It takes this estimator's
        device and seed. With `mda.MSDA(n_layers=0)`, nothing is denoised.
    map_ridge : float, default=1.0
    own_pairs : bool or None, default=None
    n_source_features : int, default=0
        As for `mda.HHTL`.
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"

    Attributes
    ----------
    classes_ : ndarray
    translators_, members_ : lists of two estimators
        The map into each space and the classifier there, the source's first.
    """

    learner: Stack = field(default=None, kw_only=False)
    map_ridge: Positive = 1.0
    own_pairs: Literal[None, True, False] = None
    n_source_features: NonNegativeInt = 0
    random_state: Seed = 0

    def fit_rows(self, rows: Rows) -> None:
        X = to_device(rows.input, self.device)
        edge = self.n_source_features or X.shape[1] // 2
        self.translators_ = [
            HHTL(n_layers=0, map_ridge=self.map_ridge, n_source_features=n, device=self.device)
            for n in (edge, X.shape[1] - edge)
        ]
        learner = SDA(width=0.25) if self.learner is None else self.learner
        settings = {"device": self.device, "random_state": self.random_state}
        own = rows.labelled | rows.target  # The other rows serve only the translation.
        roles = rows.y[own], rows.domains[own], rows.labelled[own]
        self.members_ = []
        own_pairs = self.own_pairs
        for translator, view, domains in self._views(X, rows.target):
            [translated] = translator.set_params(own_pairs=own_pairs).fit_layers(
                view, None, domains
            )
            own_pairs = translator.own_pairs_  # The way back has the same pairs.
            member = apply_settings(AdaptedClassifier(learner), settings)
            self.members_.append(member.fit(take(translated, own), *roles))

    def scores(self, X: Array, sample_domain: Array) -> Array:
        views = self._views(to_device(X, self.device), sample_domain < 0)
        first, second = (
            member.predictor_.classify(*translator.transform_layers(view, domains)).scores
            for member, (translator, view, domains) in zip(self.members_, views, strict=True)
        )
        return (first + second) / 2

    def _views(self, X: Array, target: Array) -> list[tuple[HHTL, Array, Array]]:
        """Each translator with its rows and domains. For the second, the two sides trade places."""
        forth, back = self.translators_
        domains = np.where(target & ~forth.split_features(X.shape[1]).find_source_samples(X), -1, 1)
        columns = np.roll(np.arange(X.shape[1]), back.n_source_features)
        return [(forth, X, domains), (back, X[:, like(columns, X)], -domains)]
