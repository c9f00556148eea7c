"""Logistic regression with the SVMs' parameter `C`, so that one setting serves the whole group."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from mda.errors import InputError


class LogisticClassifier(ClassifierMixin, BaseEstimator):
    """scikit-learn's `LogisticRegression` with `alpha=1 / C`.

    Parameters
    ----------
    C : float, default=1.0
        Inverse of the L2 penalty.
    class_weight : "balanced", dict or None, default=None
    max_iter : int, default=1000

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : LogisticRegression
    """

    def __init__(self, C: float = 1.0, class_weight: Any = None, max_iter: int = 1000) -> None:
        self.C = C
        self.class_weight = class_weight
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        if not self.C > 0:
            raise InputError(f"C must be positive, got {self.C!r}.")
        self.model_ = LogisticRegression(
            alpha=1 / self.C, class_weight=self.class_weight, max_iter=self.max_iter
        )
        self.model_.fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def decision_function(self, X: Any) -> Any:
        return self.model_.decision_function(X)

    def predict_proba(self, X: Any) -> Any:
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> Any:
        return self.model_.predict(X)
