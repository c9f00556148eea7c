"""From training data to the models that label a target."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda import progress
from mda.base.calibrated_fit import CalibratedFit
from mda.base.estimator_wrapper import get_components, wrap_classifier
from mda.base.network import Network
from mda.base.predictor import Prediction, Predictor
from mda.base.training import FittedLayers
from mda.data.schema import Documents
from mda.features.coverage import compute_coverage
from mda.features.per_domain_vocabulary import TargetSpaceFeatures
from mda.features.summary_statistics import TargetStatistics
from mda.features.views import get_terms, has_terms
from mda.heads.self_training import SelfTrainingResult
from mda.inference.distillation import DistilledModel
from mda.inference.explanation import explain_rows, find_learned_terms
from mda.inference.linear_surrogate import fit_linear_surrogate
from mda.inference.refinement import refine_on_target
from mda.inference.single_document_terms import redact_terms
from mda.inference.training_data import TrainingData, extract_terms
from mda.io.tables import BATCH_SIZE
from mda.linalg import take
from mda.methods.configuration import apply_views
from mda.methods.source_only import build_baseline
from mda.serialization.model import Model, is_savable
from mda.serialization.model_file import check_storable

#: Number of target rows on which coverage and quantization error are measured.
SAMPLE_SIZE = 300
#: Maximum RMS error of an approximate model's scores, relative to the RMS of the exact scores.
MAX_QUANTIZATION_ERROR = 0.05
#: A cascade is faster than the plain model above both of these sizes.
MIN_CASCADE_ROWS = 20_000
MIN_CASCADE_FEATURES = 1000
#: Self-training continues on a large target if it has at least this weight in the fit's ranking.
MIN_REFINEMENT_WEIGHT = 0.5


class TargetPredictions(NamedTuple):
    prediction: Prediction
    is_rejected: NDArray[np.bool_]
    source_only_class_indices: NDArray[Any]
    explanations: list[str]


class FittedMethod:
    """A method fitted on `data`, and source-only on `baseline_data`, which has the same rows."""

    def __init__(
        self,
        estimator: Any,
        data: TrainingData,
        baseline_data: TrainingData,
        target_documents: Documents,
        device: Any,
        will_save: bool,
    ) -> None:
        self.data = data
        self.baseline_data = baseline_data
        self.target_documents = target_documents
        estimator = apply_views(estimator, data.views)
        self.is_savable = is_savable(estimator)
        components = get_components(estimator)
        components.layers.layer_callback = check_storable if will_save else None
        refit_components = wrap_classifier(estimator)
        self.fit = CalibratedFit(components, data.X, data.metadata, refit_components, data.views)
        self.fit.fitted_layers.clear_caches()
        self.sample_indices = self.fit.indices[:SAMPLE_SIZE]

        source_metadata = baseline_data.metadata.mask_labels(
            np.flatnonzero(baseline_data.metadata.target)
        )
        baseline = build_baseline(data.schema).set_params(device=device).build_components()
        baseline_layers = FittedLayers(baseline, baseline_data.X, [source_metadata])
        self.source_only = baseline_layers.fit_predictor(source_metadata)

    @property
    def is_self_trained(self) -> bool | None:
        """None for a method without self-training."""
        result = self.fit.result
        return result.is_self_trained if isinstance(result, SelfTrainingResult) else None

    @property
    def held_back(self) -> str:
        result = self.fit.result
        return result.held_back if isinstance(result, SelfTrainingResult) else ""

    @property
    def source_weights(self) -> list[float]:
        result = self.fit.result
        return result.source_weights.tolist() if isinstance(result, SelfTrainingResult) else []

    @property
    def ignored_classes(self) -> list[Any]:
        """The classes that the head did not learn, and never predicts."""
        learned_indices, classes = self.fit.result.classes, self.data.metadata.classes
        if learned_indices is None:
            return []
        return [label for index, label in enumerate(classes) if index not in learned_indices]

    @property
    def is_target_large(self) -> bool:
        """Whether a linear model on the method's input should label the target, for speed."""
        has_layers = self.fit.fitted_layers.layers.transformer is not None
        if not has_layers or self.data is not self.baseline_data:  # X may be raw text.
            return False
        is_wide = self.data.X.shape[1] > MIN_CASCADE_FEATURES
        return bool(is_wide and self.target_documents.shape[0] > MIN_CASCADE_ROWS)

    @property
    def is_refined(self) -> bool:
        """Whether self-training continues in the distilled model, which then replaces the fit."""
        result = self.fit.result
        if not isinstance(result, SelfTrainingResult) or not self.fit.trust:
            return False
        if result.self_training_weight < MIN_REFINEMENT_WEIGHT:
            return False
        has_enough_rows = len(self.fit.indices) > self.data.X.shape[1]
        return bool(self.is_target_large and has_terms(self.data.views) and has_enough_rows)

    @cached_property
    def distilled(self) -> DistilledModel:
        """The distilled model: on tf-idf terms if the baseline uses an encoder."""
        data = self.baseline_data
        if data.schema.has_text and not has_terms(data.views):
            data = extract_terms(data)
        distilled = DistilledModel.from_teacher(self.fit, data)
        if self.is_refined:
            return refine_on_target(distilled, self.fit, self.target_documents)
        return distilled

    def build_model(self, keep_layers: bool) -> Model:
        """Return the model in its most efficient form for labelling the target."""
        data, predictor = self.data, self.fit.predictor
        attributes: dict[str, Any] = {
            "classes": list(data.metadata.classes),
            "layout": data.schema,
            "features": data.features,
            "coverage": self._compute_coverage(data),
        }
        linear = replace(predictor, network=Network(), device="cpu")
        if self.is_refined:
            return Model.from_predictor(replace(linear, head=self.distilled.head), **attributes)
        if not (keep_layers or self.is_target_large):
            head = fit_linear_surrogate(self.fit, data)
            if head and self._is_within_tolerance(replace(linear, head=head)):
                return Model.from_predictor(replace(linear, head=head), **attributes)
        model = Model.from_predictor(predictor, quantize=self.is_savable, **attributes)
        if self.is_savable and not self._is_within_tolerance(model):
            model = Model.from_predictor(predictor, **attributes)
        if self.is_target_large and self.distilled.data is data:
            return self.distilled.build_cascade(model)
        return model

    def export_model(self, model: Model, compact: bool, rejected_fraction: float) -> Model | None:
        """Return the model to save, or None if the method is not serializable."""
        if not (compact or self.is_savable):
            return None
        data = self.distilled.data if compact else self.data
        if compact:
            model = self.distilled.build_compact_model(model, self._compute_coverage(data))
        target_X = data.X[data.metadata.target]
        if isinstance(data.features, TargetSpaceFeatures):  # Only training rows have both spaces.
            target_X = data.features(data.documents[data.metadata.target])
        statistics = TargetStatistics.from_features(target_X, data.views, rejected_fraction)
        model = replace(model, target_statistics=statistics)
        if data.single_document_terms and get_terms(model.views):
            features = redact_terms(model.features, data.single_document_terms)
            return replace(model, features=features)
        return model

    def predict_target(self, model: Model, explain: bool) -> TargetPredictions:
        documents = self.target_documents
        datasets = [self.data, self.baseline_data]
        if explain:
            datasets.append(self.distilled.data)
        transforms = {data.features: data.transform for data in datasets}
        row_count = documents.shape[0]
        predictions, rejected_masks, baseline_indices, explanations = [], [], [], []
        for start in range(0, row_count, BATCH_SIZE):
            batch = documents[start : start + BATCH_SIZE]
            features = {extractor: transform(batch) for extractor, transform in transforms.items()}
            prediction, is_rejected = model.predict_with_mask(batch, features[model.features])
            baseline_prediction = self.source_only.classify_features(
                features[self.baseline_data.features]
            )
            predictions.append(prediction)
            rejected_masks.append(is_rejected)
            baseline_indices.append(baseline_prediction.class_indices)
            if explain:
                X = features[self.distilled.data.features]
                explanations += explain_rows(self.distilled, X, prediction)
            progress.report("Labelling rows", min(start + BATCH_SIZE, row_count), row_count)
        return TargetPredictions(
            Prediction.concatenate(predictions),
            np.concatenate(rejected_masks),
            np.concatenate(baseline_indices),
            explanations,
        )

    def find_learned_terms(self) -> dict[Any, list[str]]:
        return find_learned_terms(self.distilled, self.ignored_classes)

    def _compute_coverage(self, data: TrainingData) -> float:
        sample = data.documents[self.sample_indices]
        return compute_coverage(sample, data.transform(sample), data.views)

    def _is_within_tolerance(self, approximation: Predictor) -> bool:
        exact_scores = self.fit.scores[:SAMPLE_SIZE]
        scores = approximation.classify_features(take(self.data.X, self.sample_indices)).scores
        if self.ignored_classes:  # Their large constant scores would inflate the tolerance.
            learned_indices = self.fit.result.classes
            scores, exact_scores = scores[:, learned_indices], exact_scores[:, learned_indices]
        mean_squared_error = np.square(scores - exact_scores).mean()
        tolerance = MAX_QUANTIZATION_ERROR**2 * np.square(exact_scores).mean()
        return bool(mean_squared_error <= tolerance)
