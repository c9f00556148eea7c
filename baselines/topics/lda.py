"""Documents as proportions of topics, under one topic model or under one for each class."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mda.base.estimator import Estimator
from mda.base.parameters import Count, Positive, Seed
from mda.errors import InputError
from mda.linalg import to_host

from .base import labels_of
from .cache import remembered


class Topics(TransformerMixin, Estimator):
    """Topic proportions from scikit-learn's LDA.

    Labels only say which rows each model is fitted on. `transform` takes none, and passes every row
    through every model. Equal fits and transforms are computed once in a process.

    Parameters
    ----------
    n_topics : int, default=300
        Topics in each model.
    per_class : bool, default=True
        A model for each class, which gives a block of columns for each; or one for all rows.
    power : float, default=0.25
        Proportions are raised to this. Below 1, it lets a document's minor topics count.
    max_iter : int, default=10
        Passes of batch variational Bayes.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    models_ : list of LatentDirichletAllocation
        In the sorted order of the classes.
    """

    n_topics: Count = 300
    per_class: bool = True
    power: Positive = 0.25
    max_iter: Count = 10
    random_state: Seed = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._counts(X, fitting=True)
        codes = labels_of(X, y).y if self.per_class else np.zeros(X.shape[0], int)
        seeds = self.random().randint(2**31, size=codes.max() + 1).tolist()
        self.models_ = [
            _fitted(X[codes == code], self.n_topics, self.max_iter, seed)
            for code, seed in enumerate(seeds)
        ]
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "models_")
        X = self._counts(X, fitting=False)
        proportions = np.hstack([_proportions(model, X) for model in self.models_])
        return np.asarray(proportions ** float(self.power))

    def _counts(self, X: Any, fitting: bool) -> sp.csr_matrix:
        X = sp.csr_matrix(to_host(self.check_rows(X, fitting=fitting)), dtype=np.float32)
        if (X.data < 0).any():
            raise InputError("Negative values in data: a topic model needs term counts.")
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.target_tags.required = self.per_class
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@remembered
def _fitted(X: sp.csr_matrix, n_topics: int, max_iter: int, seed: int) -> Any:
    return LatentDirichletAllocation(n_topics, max_iter=max_iter, random_state=seed).fit(X)


@remembered
def _proportions(model: Any, X: sp.csr_matrix) -> Any:
    return model.transform(X)
