"""A classifier on each class's topics, of which the most confident decides."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from .base import Scorer, class_blocks, labels_of, scores_of


class MostConfident(Scorer):
    """A classifier for each class's block of columns. Each learns from the rows of all classes.

    A row takes the scores of the classifier whose best class leads its second by most.

    Parameters
    ----------
    classifier : estimator with `decision_function`, or None for `LogisticRegression()`

    Attributes
    ----------
    classes_ : ndarray
    members_ : list of estimators
    """

    classifier: Any = field(default=None, kw_only=False)

    def fit(self, X: Any, y: Any) -> Self:
        rows = labels_of(self.check_rows(X, fitting=True), y)
        classifier = LogisticRegression() if self.classifier is None else self.classifier
        blocks = class_blocks(rows.input, len(rows.classes))
        self.members_ = [clone(classifier).fit(block, rows.y) for block in blocks]
        self.classes_ = rows.classes
        return self

    def scores(self, X: Any) -> NDArray[Any]:
        blocks = class_blocks(self.check_rows(X, fitting=False), len(self.classes_))
        scores = np.stack(list(map(scores_of, self.members_, blocks)))
        ranked = np.sort(scores)
        leader = (ranked[..., -1] - ranked[..., -2]).argmax(axis=0)
        return np.asarray(scores[leader, np.arange(len(leader))])
