"""What a denoising model does to a batch before it looks at it. The batch itself is left alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mda.linalg import Array, dense

from .training import Generator

Corruption = Callable[[Array, Generator], Array]


@dataclass
class Masking:
    """Drop each entry with some probability, and scale the rest up to keep the mean."""

    probability: float

    def __call__(self, X: Array, generator: Generator) -> Array:
        X = X.copy()
        values = X.data if sp.issparse(X) else X
        values *= generator.random(values.shape, dtype=X.dtype) >= self.probability
        values /= 1 - self.probability
        if sp.issparse(X):
            X.eliminate_zeros()
        return X


@dataclass
class Gaussian:
    """Add normal noise to each entry."""

    deviation: float

    def __call__(self, X: Array, generator: Generator) -> Array:
        noisy = generator.standard_normal(X.shape, dtype=X.dtype)
        noisy *= self.deviation
        noisy += dense(X)
        return noisy


@dataclass
class OneSide:
    """Keep each row's columns on one side of `edge`, picked at random, and corrupt those."""

    edge: int
    corrupt: Corruption

    def __call__(self, X: Array, generator: Generator) -> Array:
        X, first = self.corrupt(X, generator), generator.random(X.shape[0]) < 0.5
        if sp.issparse(X):
            X.data *= (X.indices < self.edge) == first.repeat(np.diff(X.indptr))
            X.eliminate_zeros()
        else:
            X[:, : self.edge] *= first[:, None]
            X[:, self.edge :] *= ~first[:, None]
        return X
