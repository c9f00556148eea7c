"""Classifiers that learn from labelled source rows and unlabelled target rows."""

__lazy_modules__ = ["sklearn.metrics"]

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from mda.base.calibrated_fit import CalibratedFit
from mda.base.context import Rows
from mda.base.estimator import Estimator
from mda.base.input_validation import (
    find_placeholder,
    get_target_mask,
    mask_placeholders,
    select_labels,
    validate_labelled_mask,
    validate_sample_weight,
)
from mda.base.metadata import encode_domains
from mda.base.network import Network
from mda.base.predictor import Prediction, Predictor
from mda.base.training import Components
from mda.linalg import Array, like

#: The metadata that scikit-learn routes to each method by default.
PREDICT_REQUESTS = {"sample_domain": True}
FIT_REQUESTS = PREDICT_REQUESTS | {"labelled": True}


class DomainClassifier(ClassifierMixin, Estimator):
    """Base class that validates input and encodes labels. A subclass implements `fit_rows`.

    If that returns no predictor, the subclass also implements `scores(X, sample_domain)`, and
    cannot be saved to a model file.
    """

    device: Literal["cpu", "cuda"] = "cpu"

    __metadata_request__fit = FIT_REQUESTS
    __metadata_request__score = FIT_REQUESTS
    __metadata_request__predict = PREDICT_REQUESTS
    __metadata_request__predict_proba = PREDICT_REQUESTS
    __metadata_request__decision_function = PREDICT_REQUESTS

    def fit_rows(self, rows: Rows) -> Predictor | None:
        """Fit on `rows.input`, which has not been moved to `device`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_domain: Any = None, labelled: Any = None) -> Self:
        """Fit on source and target rows together.

        Parameters
        ----------
        X : NumPy, SciPy sparse or CuPy array of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Labels of any one type. Read only where `labelled` is true; −1 is an ordinary class.
        sample_domain : array of shape (n_samples,)
            0 or more for source rows, negative for target rows. Both must occur.
        labelled : boolean array of shape (n_samples,), optional
            By default, the source rows.
        """
        self.__dict__.pop("classes_", None)
        rows = Rows(self.check_rows(X, fitting=True), seed=self._get_seed())
        rows.set_domains(sample_domain)
        rows.set_labels(y, labelled)
        self._placeholders = find_placeholder(y, rows.labelled)
        return self.fit_validated(rows)

    def fit_validated(self, rows: Rows) -> Self:
        """Fit on a context whose input, domains and labels have been validated."""
        predictor = self.fit_rows(rows)
        if predictor is None or hasattr(self, "scores"):
            predictor = Predictor(Network(), _ScoreFunctionHead(self.scores))
        predictor.inverse_temperature = predictor.inverse_temperature or 1.0
        self.predictor_ = predictor
        self.classes_ = rows.classes
        return self

    def decision_function(self, X: Any, sample_domain: Any = None) -> Array:
        """Return scores of shape (n_samples,) for two classes, else (n_samples, n_classes).

        With `sample_domain=None`, every sample is treated as the target's.
        """
        return like(self._classify(X, sample_domain).decision_values, X)

    def predict_proba(self, X: Any, sample_domain: Any = None) -> Array:
        """Return probabilities of shape (n_samples, n_classes).

        If the fit has a `trust_`, they are calibrated so that the mean confidence on the target
        equals the expected accuracy. Otherwise they are the softmax of the scores.
        """
        prediction = self._classify(X, sample_domain)
        return like(self.predictor_.compute_probabilities(prediction), X)

    def predict(self, X: Any, sample_domain: Any = None) -> Any:
        """Return labels, as a NumPy array of the type that `fit` was given."""
        prediction = self._classify(X, sample_domain)
        return self.classes_[prediction.class_indices]

    def _classify(self, X: Any, sample_domain: Any) -> Prediction:
        check_is_fitted(self, "classes_")
        X = self.check_rows(X, fitting=False)
        is_target = get_target_mask(sample_domain, X.shape[0])
        prediction: Prediction = self.predictor_.classify(X, is_target)
        return prediction

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample_domain: Any = None,
        labelled: Any = None,
    ) -> float:
        """Return the accuracy on the labelled samples, or on all if all are the target's.

        Without metadata routing, scikit-learn's searches pass no `sample_domain`. Samples are then
        excluded by their placeholder in y, if `fit` saw only one and it is not a class.
        """
        predicted = self.predict(X, sample_domain)
        n_samples = len(predicted)
        is_target = get_target_mask(sample_domain, n_samples)
        if labelled is None and sample_domain is None and hasattr(self, "_placeholders"):
            labelled = ~mask_placeholders(y, self._placeholders)
        elif labelled is None:
            labelled = ~is_target | is_target.all()
        mask = validate_labelled_mask(labelled, n_samples)
        if sample_weight is not None:
            sample_weight = validate_sample_weight(sample_weight, n_samples)[mask]
        labels = select_labels(y, mask)
        return float(accuracy_score(labels, predicted[mask], sample_weight=sample_weight))


class LayeredClassifier(DomainClassifier):
    """Layers and a head. A subclass implements `build_components`.

    The leaderboard can then share one fit of the layers between tasks.
    """

    def build_components(self) -> Components:
        """Return new, unfitted layers and head."""
        raise NotImplementedError

    def store_result(self, result: Any) -> None:
        """Set the fitted attributes that come from the head's `HeadResult`."""
        self.head_ = result.head

    def fit_rows(self, rows: Rows) -> Predictor:
        views = getattr(self, "feature_views", None)
        fit = CalibratedFit(self.build_components(), rows.input, rows.metadata, views=views)
        self.transformer_ = fit.fitted_layers.layers.transformer
        self.trust_ = fit.trust
        self.store_result(fit.result)
        return fit.predictor


@dataclass(eq=False)
class _ScoreFunctionHead:
    """The head of a classifier that implements `scores`."""

    scores: Callable[[Array, Array], Array]

    def classify(self, blocks: Iterable[Array], is_target: Array) -> Prediction:
        [X] = blocks
        return Prediction.from_scores(self.scores(X, encode_domains(is_target)))
