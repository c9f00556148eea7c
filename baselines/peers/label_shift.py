"""Label-shift corrections, which assume that only the class prevalence differs between domains."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from mda.base.estimator import Estimator
from mda.base.metadata import shuffle_by_class
from mda.base.parameters import Positive, Seed
from mda.quantification.score_calibration import fit_likelihood_map
from mda.quantification.scores import compute_prevalence, expand_binary_scores

from .base import Floats, build_logistic_regression, check_domains
from .mixture import fit_mixture_weights

N_FOLDS = 5
#: BBSE applies no correction if the matrix of P(predicted | true) has a singular value below this.
MIN_SINGULAR_VALUE = 0.01
#: Lower bound on BBSE's class weights, which keeps the intercepts finite.
MIN_CLASS_WEIGHT = 1e-3


class LabelShiftPeer(ClassifierMixin, Estimator):
    """Calibrated logistic regression, corrected for the target's estimated class prevalence.

    Dense columns are standardised. The calibration is bias-corrected temperature scaling, fitted
    on 5-fold out-of-fold scores. A subclass implements `correct_shift`.

    Parameters
    ----------
    C : float, default=1.0
        In units of (classes − 1) / the rows' variance.
    random_state : int or None, default=0
        The seed of the folds.

    Attributes
    ----------
    classes_ : ndarray
    target_prevalence_ : ndarray of shape (n_classes,)
    classifier_ : LogisticRegression
    """

    C: Positive = 1.0
    random_state: Seed = 0

    def correct_shift(self, X: Any, y: NDArray[Any], validation: Floats, target: Floats) -> None:
        """Set `target_prevalence_`, and adjust the logits, scale_·scores + bias_, to it.

        `validation` and `target` are class log-likelihoods: of `X` out of fold, and of the target.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_domain: Any, labelled: Any = None) -> Self:
        """Fit on source and target rows together. The parameters are those of `Peer.fit`."""
        X, y = self.check_rows(X, fitting=True), np.asarray(y)
        is_source, is_labelled = check_domains(X, y, sample_domain, labelled)
        is_dense = not sp.issparse(X)
        self.scaler_ = StandardScaler(with_mean=is_dense, with_std=is_dense).fit(X)
        X = self.scaler_.transform(X)
        X_train, X_target = X[is_labelled], X[~is_source]
        self.classes_, y_train = np.unique(y[is_labelled], return_inverse=True)

        self.classifier_ = self._fit_classifier(X_train, y_train)
        validation_scores = self._predict_out_of_fold(X_train, y_train)
        self.scale_, self.bias_ = fit_likelihood_map(validation_scores, y_train)
        validation = self.scale_ * validation_scores + self.bias_
        target = self.scale_ * _compute_scores(self.classifier_, X_target) + self.bias_
        self.correct_shift(X_train, y_train, validation, target)
        return self

    def decision_function(self, X: Any) -> Any:
        """Return target logits, of shape (n_samples,) or, past two classes, one for each class."""
        logits = self._compute_logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Any:
        """Return each class's posterior probability under the target's prevalence."""
        return softmax(self._compute_logits(X), axis=1)

    def predict(self, X: Any) -> Any:
        """Return target rows' labels."""
        class_indices = self._compute_logits(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _compute_logits(self, X: Any) -> Floats:
        check_is_fitted(self, "target_prevalence_")
        X = self.scaler_.transform(self.check_rows(X, fitting=False))
        return np.asarray(self.scale_ * _compute_scores(self.classifier_, X) + self.bias_)

    def _fit_classifier(self, X: Any, y: NDArray[Any], sample_weight: Any = None) -> Any:
        variance = StandardScaler(with_mean=False).fit(X).var_.sum()
        classifier = build_logistic_regression(self.C, variance, len(self.classes_))
        return classifier.fit(X, y, sample_weight)

    def _predict_out_of_fold(self, X: Any, y: NDArray[Any]) -> Floats:
        order = shuffle_by_class(np.arange(len(y)), y, self.random().randint(2**31 - 1))
        is_singleton = np.bincount(y)[y] == 1  # It stays in training, so no fold lacks a class.
        scores = np.empty((len(y), len(self.classes_)))
        for start in range(min(N_FOLDS, len(y))):
            fold = order[start::N_FOLDS]
            is_train = is_singleton | ~np.isin(np.arange(len(y)), fold)
            classifier = self._fit_classifier(X[is_train], y[is_train])
            scores[fold] = _compute_scores(classifier, X[fold])
        return scores


class EM(LabelShiftPeer):
    """Calibrated posteriors, adjusted to the prevalence that maximises the target's likelihood.

    That prevalence is the fixed point of Saerens, Latinne and Decaestecker's EM iteration.

    Parameters
    ----------
    C : float, default=1.0

    See `LabelShiftPeer` for the rest.
    """

    def correct_shift(self, X: Any, y: NDArray[Any], validation: Floats, target: Floats) -> None:
        self.target_prevalence_ = fit_mixture_weights(target)
        self.bias_ = self.bias_ + np.log(self.target_prevalence_)


class BBSE(LabelShiftPeer):
    """Black-box shift estimation, and a classifier that is refitted with its class weights.

    The weights w solve confusion·w = μ, where confusion is the joint distribution of predicted and
    true classes out of fold, and μ the distribution of predicted classes on the target. The black
    box predicts the class of highest likelihood, so that it also predicts rare classes.

    Parameters
    ----------
    C : float, default=3.0
        Larger than `EM`'s: under a strong penalty, the class weights would move only the intercept.

    See `LabelShiftPeer` for the rest.
    """

    C: Positive = 3.0

    def correct_shift(self, X: Any, y: NDArray[Any], validation: Floats, target: Floats) -> None:
        n_classes = len(self.classes_)
        one_hot = np.eye(n_classes)
        confusion = one_hot[validation.argmax(axis=1)].T @ one_hot[y] / len(y)
        source_prevalence = confusion.sum(axis=0)
        class_weights = np.ones(n_classes)
        if np.linalg.norm(confusion / source_prevalence, -2) > MIN_SINGULAR_VALUE:
            predicted_prevalence = compute_prevalence(target.argmax(axis=1), n_classes)
            class_weights = np.linalg.solve(confusion, predicted_prevalence).clip(MIN_CLASS_WEIGHT)
            class_weights /= class_weights @ source_prevalence
        self.target_prevalence_ = class_weights * source_prevalence
        self.classifier_ = self._fit_classifier(X, y, class_weights[y])
        self.scale_, self.bias_ = 1.0, np.zeros(n_classes)


def _compute_scores(classifier: Any, X: Any) -> Floats:
    scores = classifier.decision_function(X).astype(float)
    return expand_binary_scores(scores.reshape(X.shape[0], -1))
