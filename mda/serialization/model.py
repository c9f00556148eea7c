"""A predictor with its classes and input schema: the object that a model file holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.base.network import Network
from mda.base.predictor import LinearHead, Prediction, Predictor
from mda.data.columns import to_python_values
from mda.data.schema import InputColumn, InputSchema
from mda.errors import InputError
from mda.features.coverage import find_out_of_vocabulary_rows
from mda.features.extractor import get_views
from mda.features.summary_statistics import TargetStatistics
from mda.features.views import Views, get_terms
from mda.io.labels import compute_label_key, normalize_labels
from mda.io.model_input import convert_input
from mda.linalg import Affine, Array, LowRank, Map, to_device
from mda.linalg.backend import on_gpu
from mda.linalg.quantization import QuantizedAffine
from mda.quantification.scores import compute_margins

#: Layers of at most this many bytes are never quantized.
MIN_QUANTIZED_BYTES = 2 * 10**7


@dataclass(eq=False, kw_only=True)
class Model(Predictor):
    """Feature extractor, network and head. Every row is treated as a target row.

    Attributes
    ----------
    classes : list
        The labels, spelled as in the source.
    layout : InputSchema
        The input columns, with their kinds.
    coverage : float
        Median number of in-vocabulary terms per character in the target's texts.
    default_class_index : int or None
        The class of rejected rows: empty, out-of-vocabulary or scored NaN.
    cascade_head : LinearHead or None
        A head on the input features, which is applied before the network.
    cascade_margin : float
        Only rows whose margin under `cascade_head` is below this pass through the network.
    target_statistics : TargetStatistics or None
        The reference for drift detection. None unless `adapt` made the model.
    adapt_arguments : list of str
        The source files and the options of the `mda adapt` command that made the model.
    """

    classes: list[Any]
    layout: InputSchema
    coverage: float = 0.0
    default_class_index: int | None = None
    cascade_head: LinearHead | None = None
    cascade_margin: float = 0.0
    target_statistics: TargetStatistics | None = None
    adapt_arguments: Sequence[str] = ()

    @classmethod
    def from_predictor(
        cls, predictor: Predictor, quantize: bool = False, **attributes: Any
    ) -> "Model":
        """Build a model whose layers are optimized for repeated inference."""
        optimize_layer = _quantize_if_large if quantize else Affine.optimize_for_inference
        network = copy_tree(Network(predictor.network.stages), lambda X: X, optimize_layer)
        optimized = replace(predictor, network=network)
        return cls(**vars(optimized) | attributes)

    @classmethod
    def from_classifier(cls, classifier: Any) -> "Model":
        from sklearn.utils.validation import check_is_fitted

        check_savable(classifier)
        check_is_fitted(classifier)
        feature_names = getattr(classifier, "feature_names_in_", ())
        columns = tuple(InputColumn("numeric", name) for name in feature_names)
        schema = InputSchema(columns or (InputColumn("vector"),), classifier.n_features_in_)
        classes = classifier.classes_.tolist()
        return cls.from_predictor(classifier.predictor_, classes=classes, layout=schema)

    @property
    def classes_(self) -> NDArray[Any]:
        """`classes` as an array, in the order of the columns of `predict_proba`."""
        return np.asarray(self.classes)

    @property
    def views(self) -> Views:
        """The views of the output of `features`."""
        return get_views(self.features, self.layout)

    def decision_function(self, documents: Any) -> Any:
        """Return scores of shape (n_samples,) for two classes, else (n_samples, n_classes)."""
        prediction, _ = self.predict_with_mask(documents)
        return prediction.decision_values

    def predict(self, documents: Any) -> NDArray[Any]:
        """Return labels for a DataFrame, or for a list of texts or a matrix, as in the fit."""
        prediction, _ = self.predict_with_mask(documents)
        return np.asarray(self.classes_[prediction.class_indices])

    def predict_proba(self, documents: Any) -> NDArray[Any]:
        """Return probabilities of shape (n_samples, n_classes), calibrated for the target."""
        prediction, _ = self.predict_with_mask(documents)
        return self.compute_probabilities(prediction)

    def score(self, documents: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows whose label in `y` is not missing.

        Labels are matched as in files, so 1 equals "1", and "Positive" equals "positive".
        """
        prediction, _ = self.predict_with_mask(documents)
        values = np.atleast_1d(np.asarray(y, object).squeeze())
        row_count = len(prediction.class_indices)
        if values.shape != (row_count,):
            raise InputError(f"y must have shape ({row_count},), not {np.shape(y)}.")
        labels, is_labelled = normalize_labels(to_python_values(pd.Series(values)), self.classes)
        class_indices = encode_labels(labels, self.classes)
        if (class_indices < 0).all():
            raise InputError(f"y has none of the model's classes, such as {self.classes[:5]}.")
        is_correct = class_indices == prediction.class_indices[is_labelled]
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labelled]
        return float(np.average(is_correct, weights=weights))

    def classify_features(self, X: Array, is_target: Array | None = None) -> Prediction:
        if self.cascade_head is None:
            return super().classify_features(X, is_target)
        scores = self.cascade_head.classify([X]).scores
        is_uncertain = compute_margins(scores) < self.cascade_margin
        if is_uncertain.any():
            scores[is_uncertain] = super().classify_features(X[is_uncertain]).scores
        return Prediction.from_scores(scores)

    def predict_with_mask(
        self, documents: Any, X: Array | None = None
    ) -> tuple[Prediction, NDArray[np.bool_]]:
        """Return the prediction and the mask of rejected rows. `X` is precomputed features."""
        if X is None:
            documents = convert_input(documents, self.layout)
            X = self.features(documents)
        prediction = self.classify_features(X)
        terms = get_terms(self.views)
        decodes_entities = all(view.decodes_entities for view in self.views)
        is_rejected = find_out_of_vocabulary_rows(
            documents, self.layout, X, self.coverage, terms, decodes_entities
        )
        is_rejected |= prediction.has_nan_score
        if self.default_class_index is not None:
            prediction = prediction.assign_default_class(is_rejected, self.default_class_index)
        return prediction, is_rejected

    def to(self, device: str) -> "Model":
        """Return this model with its layers and head on "cpu" or "cuda"."""
        if device == self.device:  # A copy would have to dequantize its layers again.
            return self
        network, head = copy_tree((self.network, self.head), lambda X: to_device(X, device))
        features: Any = self.features
        if hasattr(features, "device"):
            features = replace(features, device=device)
        return replace(self, network=network, head=head, device=device, features=features)


def encode_labels(labels: NDArray[Any], classes: Sequence[Any]) -> NDArray[Any]:
    """Return each label's index in `classes`, or -1 if it is not there."""
    index_by_key = {compute_label_key(label): index for index, label in enumerate(classes)}
    unique_labels, inverse = np.unique(labels, return_inverse=True)
    indices = [index_by_key.get(compute_label_key(label), -1) for label in unique_labels.tolist()]
    return np.asarray(np.array(indices, int)[inverse])


def is_savable(estimator: Any) -> bool:
    # Not at module level, because a loaded model predicts without scikit-learn.
    from mda.base.estimator_wrapper import get_components

    return get_components(estimator).serializable


def check_savable(estimator: Any) -> None:
    if not is_savable(estimator):
        name = type(getattr(estimator, "transformer", None) or estimator).__name__
        raise InputError(
            f"{name} cannot be saved. Only a classifier that is made of mda.linalg's maps can, "
            "such as msda-st, msda or dann."
        )


def _quantize_if_large(layer: Affine) -> Map:
    matrices = [term.right if isinstance(term, LowRank) else term for term in layer.terms]
    current_bytes = sum(matrix.nbytes for matrix in matrices)
    first_term = layer.terms[0]
    n_inputs = first_term.left.shape[1] if isinstance(first_term, LowRank) else len(first_term)
    quantized_bytes = n_inputs * len(layer.bias)
    if current_bytes > max(MIN_QUANTIZED_BYTES, quantized_bytes):
        return QuantizedAffine.from_affine(layer)
    return layer.optimize_for_inference()


def copy_tree(
    value: Any,
    convert_array: Callable[[Array], Array],
    convert_affine: Callable[[Affine], Map] | None = None,
) -> Any:
    """Copy nested maps, converting each array or each `Affine`."""
    if convert_affine and isinstance(value, Affine):
        return convert_affine(value)
    if is_dataclass(value) and not isinstance(value, type):
        children = {field.name: getattr(value, field.name) for field in fields(value)}
        # Keyed by identity, because a symmetric LowRank has one array in two fields.
        copies = {
            id(child): copy_tree(child, convert_array, convert_affine)
            for child in children.values()
        }
        return replace(value, **{name: copies[id(child)] for name, child in children.items()})
    if isinstance(value, list | tuple):
        return [copy_tree(item, convert_array, convert_affine) for item in value]
    return convert_array(value) if isinstance(value, np.ndarray) or on_gpu(value) else value
