"""Distillation of an adapted model into a linear model over its input features."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import StandardScaler

from mda.base.calibrated_fit import CalibratedFit
from mda.base.network import Network
from mda.base.predictor import LinearHead, Prediction
from mda.calibration.temperature_scaling import compute_probabilities, fit_inverse_temperature
from mda.errors import InputError
from mda.features.views import has_terms
from mda.heads.ridge import LeaveOneOutRidge
from mda.inference.training_data import TrainingData
from mda.linalg import matmul, squared_norms, take
from mda.linalg.moments import compute_robust_mean
from mda.quantification.scores import FloatArray
from mda.serialization.model import Model

#: Maximum number of training rows. Target rows are taken first.
MAX_SAMPLES = 20_000
#: Ridge penalty, for rows of unit L2 norm.
ALPHA = 0.2
#: The cascade's margin threshold, in standard deviations of the distilled margin's error.
CASCADE_MARGIN_STDS = 2


@dataclass(frozen=True)
class DistilledModel:
    """A linear head on `data.X`, with its leave-one-out and teacher scores on the target rows."""

    data: TrainingData
    head: LinearHead
    validation_scores: FloatArray
    teacher_scores: FloatArray

    @classmethod
    def from_teacher(cls, teacher: CalibratedFit, data: TrainingData) -> "DistilledModel":
        """Fit a ridge regression of the teacher's scores on `data.X`."""
        target_first = np.argsort(~data.metadata.target, kind="stable")
        indices = np.sort(target_first[:MAX_SAMPLES])
        scores = teacher.fitted_layers.classify(teacher.predictor, indices).scores
        if scores is None:
            raise InputError("This method gives no scores, so no linear model can imitate it.")
        scores = np.nan_to_num(scores)
        X = take(data.X, indices)
        scaler = None
        if isinstance(X, np.ndarray) and not has_terms(data.views):
            # Otherwise the column with the largest offset or scale sets the penalty on all.
            scaler = StandardScaler()
            X = scaler.fit_transform(X.astype(float)).astype(X.dtype)
        is_target = data.metadata.target[indices]
        penalty = ALPHA * (compute_robust_mean(squared_norms(X)) or 1.0)
        solver = LeaveOneOutRidge(X, holdout_mask=is_target, penalty=penalty)
        ridge, validation_scores = solver.fit(scores), solver.predict_leave_one_out(scores)
        weights, bias = ridge.weights.astype(np.float32), ridge.bias
        if scaler:  # The result is float64, which large offsets require.
            weights = weights / scaler.scale_[:, None]
            bias = bias - matmul(scaler.mean_, weights)
        head = LinearHead([weights], bias)
        return cls(data, head, validation_scores[is_target], scores[is_target])

    @property
    def agreement(self) -> float:
        """The fraction of held-out target rows on which the teacher predicts the same class."""
        predictions = Prediction.from_scores(self.validation_scores).class_indices
        return float(
            np.mean(predictions == Prediction.from_scores(self.teacher_scores).class_indices)
        )

    def build_compact_model(self, teacher: Model, coverage: float) -> Model:
        """Return the linear model alone, calibrated to the teacher's mean confidence."""
        inverse_temperature = teacher.inverse_temperature
        if inverse_temperature:
            confidence = (
                compute_probabilities(self.teacher_scores, inverse_temperature).max(1).mean()
            )
            inverse_temperature = fit_inverse_temperature(self.validation_scores, confidence)
        return replace(
            teacher,
            features=self.data.features,
            network=Network(),
            head=self.head,
            cascade_head=None,
            coverage=coverage,
            inverse_temperature=inverse_temperature,
            device="cpu",
        )

    def build_cascade(self, teacher: Model) -> Model:
        """Return `teacher`, applied only to rows on which the linear model has a low margin."""
        errors = self.validation_scores - self.teacher_scores
        # A margin is the difference of two scores, except in binary tasks, which have one score.
        margin_std = float(errors.std()) * min(errors.shape[1], 2) ** 0.5
        threshold = CASCADE_MARGIN_STDS * margin_std
        return replace(teacher, cascade_head=self.head, cascade_margin=threshold)
