"""What the peers share: dense rows of a known scale, an adaptation step, and a classifier."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from mda.base.estimator import Estimator
from mda.base.parameters import Count, Positive, Seed
from mda.errors import InputError
from mda.linalg import dense

Floats = NDArray[np.float64]

#: The domains, as skada's adapters are told them.
SOURCE, TARGET = 1, -2


class Peer(ClassifierMixin, Estimator):
    """A projection, an adaptation step, and a classifier. A subclass writes `adapt`.

    Parameters
    ----------
    n_dimensions : int, default=500
        Wider rows are projected on this many singular vectors of the fit's rows.
    classifier : {"logistic", "rbf"}, default="logistic"
        Logistic regression, or an SVM with a Gaussian kernel.
    C : float, default=0.2
        Of the logistic regression, in units of (classes − 1) / the rows' variance, so that one
        value suits any scale and any number of classes. The SVM's C is five times this.
    balanced : bool, default=False
        Whether each class weighs the same in the classifier, whatever its share of the source.
    random_state : int or None, default=0

    Attributes
    ----------
    classes_ : ndarray
    adapter_ : estimator
        skada's fitted adapter, in the peers that use one.
    classifier_ : estimator
    """

    n_dimensions: Count = 500
    classifier: Literal["logistic", "rbf"] = "logistic"
    C: Positive = 0.2
    balanced: bool = False
    random_state: Seed = 0

    #: Their versions are part of a cell's key.
    libraries: ClassVar[tuple[str, ...]] = ("skada", "POT")

    def adapt(self, source: Floats, target: Floats) -> Floats:
        """Fit the adaptation step, and give the source's rows as the classifier should see them."""
        raise NotImplementedError

    def target_features(self, rows: Floats) -> Floats:
        return transformed(self.adapter_, rows, TARGET)

    def source_weights(self, source: Floats) -> Floats:
        return np.ones(len(source))

    def fit(self, X: Any, y: Any, sample_domain: Any, labelled: Any = None) -> Self:
        """Fit on source and target rows together.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Read only where `labelled` is true.
        sample_domain : array of shape (n_samples,)
            0 or more for source rows, negative for target rows. Both must occur. Several sources
            are pooled.
        labelled : boolean array of shape (n_samples,), optional
            By default, the source rows whose label is not −1, which is skada's mask.
        """
        X, y = self.check_rows(X, fitting=True), np.asarray(y)
        is_source, known = check_domains(X, y, sample_domain, labelled)
        rows = self._fit_projection(X)
        source, target = rows[is_source], rows[~is_source]
        features, labels = self.adapt(source, target)[known[is_source]], y[known & is_source]
        weights = self.source_weights(source)[known[is_source]]
        if (shown := known & ~is_source).any():
            features = np.vstack([features, self.target_features(rows[shown])])
            labels, weights = np.r_[labels, y[shown]], np.r_[weights, np.ones(shown.sum())]
        self.classifier_ = self._new_classifier(features, len(np.unique(labels)))
        self.classifier_.fit(features, labels, weights)
        self.classes_ = self.classifier_.classes_
        return self

    def decision_function(self, X: Any) -> Any:
        """Target rows' scores, of shape (n_samples,) or, past two classes, a column for each."""
        features = self._features(X)
        return self.classifier_.decision_function(features)

    def predict(self, X: Any) -> Any:
        """Target rows' labels."""
        features = self._features(X)
        return self.classifier_.predict(features)

    def _fit_projection(self, X: Any) -> Floats:
        """Centred rows whose columns have a mean variance of 1, as skada's settings assume."""
        self.projection_ = None
        if X.shape[1] > self.n_dimensions:
            rank = min(self.n_dimensions, X.shape[0])
            self.projection_ = TruncatedSVD(rank, n_iter=3, random_state=self.random()).fit(X)
        rows = self._projected(X)
        self.mean_, self.scale_ = rows.mean(axis=0), np.sqrt(rows.var(axis=0).mean()) or 1.0
        return np.asarray((rows - self.mean_) / self.scale_)

    def _projected(self, X: Any) -> Floats:
        rows = X if self.projection_ is None else self.projection_.transform(X)
        return np.asarray(dense(rows), np.float64)

    def _features(self, X: Any) -> Floats:
        check_is_fitted(self, "classes_")
        rows = self._projected(self.check_rows(X, fitting=False))
        return self.target_features((rows - self.mean_) / self.scale_)

    def _new_classifier(self, features: Floats, n_classes: int) -> Any:
        variance = features.var(axis=0).sum() or 1.0
        weights = "balanced" if self.balanced else None
        if self.classifier == "rbf":
            return SVC(C=5 * self.C, gamma=1 / variance, class_weight=weights, break_ties=True)
        classifier = build_logistic_regression(self.C, variance, n_classes)
        return classifier.set_params(class_weight=weights)


def check_domains(
    X: Any, y: NDArray[Any], sample_domain: Any, labelled: Any
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Validate the arguments of `Peer.fit`, and return masks of the source and labelled rows."""
    is_source = np.asarray(sample_domain) >= 0
    if not y.shape == is_source.shape == X.shape[:1]:
        raise InputError("y and sample_domain must have one entry for each row of X.")
    if min(is_source.sum(), (~is_source).sum()) < 2:
        raise InputError("This method needs at least two source rows and two target rows.")
    return is_source, is_source & (y != -1) if labelled is None else np.asarray(labelled, bool)


def build_logistic_regression(C: float, variance: float, n_classes: int) -> Any:
    """`C` is in units of (n_classes − 1) / variance, where variance is summed over the columns."""
    alpha = (variance or 1.0) / (C * max(n_classes - 1, 1))
    return LogisticRegression(alpha=alpha, max_iter=1000)


def fitted(adapter: Any, source: Floats, target: Floats) -> Any:
    """An adapter gets no labels, so it can neither read nor overwrite any."""
    domains = np.repeat([SOURCE, TARGET], [len(source), len(target)])
    return adapter.fit(np.vstack([source, target]), None, sample_domain=domains)


def transformed(adapter: Any, rows: Floats, domain: int) -> Floats:
    domains = np.full(len(rows), domain)
    return np.asarray(adapter.transform(rows, sample_domain=domains, allow_source=True))
