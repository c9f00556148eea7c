"""What the classifiers of this package share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mda.base.context import Rows
from mda.base.estimator import Estimator
from mda.errors import InputError
from mda.linalg import Array


class Scorer(ClassifierMixin, Estimator):
    """A classifier that picks the highest score. A subclass writes `fit` and `scores`."""

    def scores(self, X: Any) -> NDArray[Any]:
        """A column for each class, even if there are two."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Scores of shape (n_samples,) for two classes, else (n_samples, n_classes)."""
        check_is_fitted(self, "classes_")
        scores = self.scores(X)
        if scores.shape[1] == 2:
            return np.asarray(scores[:, 1] - scores[:, 0])
        # What a row's scores share says nothing of its class, and would spoil a ranking of rows.
        centered = scores - scores.mean(axis=1, keepdims=True)
        return np.asarray(centered)

    def predict(self, X: Any) -> Any:
        check_is_fitted(self, "classes_")
        return self.classes_[self.scores(X).argmax(axis=1)]


class TextScorer(Scorer):
    """A `Scorer` whose X is a list of texts."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        return tags


def scores_of(classifier: Any, X: Any) -> NDArray[Any]:
    """A scikit-learn classifier's decisions, with a column for each class."""
    scores = np.asarray(classifier.decision_function(X))
    return np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores


def labels_of(X: Array, y: Any, labelled: Any = None) -> Rows:
    """The rows, with their labels checked and numbered. By default every row has one."""
    rows = Rows(X)
    rows.set_labels(y, np.ones(X.shape[0], bool) if labelled is None else labelled)
    return rows


def class_blocks(X: Array, n_classes: int) -> list[Array]:
    """The columns that each class's topic model gave."""
    width, rest = divmod(X.shape[1], n_classes)
    if rest:
        raise InputError(
            f"X must have a block of columns for each class, as Topics gives, but {X.shape[1]} "
            f"feature(s) cannot be split among {n_classes} classes."
        )
    return [X[:, k * width : (k + 1) * width] for k in range(n_classes)]
