"""Precision and recall on the target, measured on its labels or estimated without them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from mda.base.predictor import Prediction
from mda.calibration import Trust
from mda.quantification.metrics import compute_precision_and_recall
from mda.quantification.prevalence_matching import match_prevalence
from mda.quantification.scores import FloatArray, expand_binary_scores
from mda.serialization.model import Model

type Basis = Literal["measured", "estimated", "unknown"]

#: Search interval for the logarithm of the factor on the calibrated logits.
LOG_SCALE_BOUNDS = (-3, 3)
#: Maximum number of scores on which that factor is fitted.
MAX_CALIBRATION_SCORES = 20_000


class ClassificationReport(NamedTuple):
    """The performance of the adapted model, source-only and the majority class, on the same rows.

    Attributes
    ----------
    basis : {"measured", "estimated", "unknown"}
        Measured on the target's labelled rows, or estimated on its unlabelled ones. If it is
        unknown, every value but `predicted` is NaN.
    per_class : DataFrame
        By class: the row counts `actual` and `predicted`, `precision`, `recall`,
        `source_only_precision` and `source_only_recall`. A ratio of no rows is NaN.
    overall : DataFrame
        `accuracy`, `balanced-accuracy` and `macro-f1`, of "adapted", "source-only" and "majority".
    majority_class : label or None
        The class with the most actual rows.
    """

    basis: Basis
    per_class: pd.DataFrame
    overall: pd.DataFrame
    majority_class: Any

    @classmethod
    def from_probabilities(
        cls,
        basis: Basis,
        classes: Sequence[Any],
        probabilities: FloatArray,
        predicted: NDArray[Any],
        source_only_predicted: NDArray[Any],
    ) -> "ClassificationReport":
        """`probabilities` are those of each row's true class, and one-hot if it is known."""
        majority_index = int(probabilities.sum(0).argmax())
        predictions = {
            "adapted": predicted,
            "source-only": source_only_predicted,
            "majority": np.full(len(predicted), majority_index),
        }
        tables = {
            name: _compute_class_metrics(probabilities, class_indices)
            for name, class_indices in predictions.items()
        }
        baseline = tables["source-only"][["precision", "recall"]].add_prefix("source_only_")
        per_class = tables["adapted"].join(baseline).set_axis(pd.Index(classes, name="class"))
        overall = pd.DataFrame({name: _average_metrics(table) for name, table in tables.items()}).T
        if basis == "unknown":
            return cls(basis, per_class, overall * np.nan, None)
        return cls(basis, per_class, overall, classes[majority_index])


def estimate_report(
    model: Model, trust: Trust | None, prediction: Prediction, source_only_predicted: NDArray[Any]
) -> ClassificationReport:
    """Return the report that is expected from the estimated accuracy and prevalence in `trust`."""
    basis: Basis = "unknown"
    probabilities = np.full((len(source_only_predicted), len(model.classes)), np.nan)
    if trust and trust.is_informative and model.inverse_temperature:
        basis = "estimated"
        logits = model.inverse_temperature * expand_binary_scores(prediction.scores).astype(float)
        probabilities = match_prevalence(logits * _fit_logit_scale(logits, trust), trust.shares)
    return ClassificationReport.from_probabilities(
        basis, model.classes, probabilities, prediction.class_indices, source_only_predicted
    )


def _fit_logit_scale(logits: FloatArray, trust: Trust) -> float:
    """Return the factor that restores `trust.accuracy`, which matching the prevalence changes."""
    sample_size = -(-MAX_CALIBRATION_SCORES // logits.shape[1])
    sample = logits[np.random.default_rng(0).permutation(len(logits))[:sample_size]]
    predicted = np.arange(len(sample)), sample.argmax(1)

    def compute_error(log_scale: float) -> float:
        probabilities = match_prevalence(np.exp(log_scale) * sample, trust.shares)
        return float(probabilities[predicted].mean() - trust.accuracy) ** 2

    solution = minimize_scalar(compute_error, bounds=LOG_SCALE_BOUNDS, options={"xatol": 0.01})
    return float(np.exp(solution.x))


def _compute_class_metrics(probabilities: FloatArray, predicted: NDArray[Any]) -> pd.DataFrame:
    precision, recall = compute_precision_and_recall(probabilities, predicted)
    actual_counts = probabilities.sum(0).round()
    predicted_counts = np.bincount(predicted, minlength=len(actual_counts))
    columns = {
        "actual": actual_counts,
        "predicted": predicted_counts,
        "precision": np.where(predicted_counts > 0, precision, np.nan),
        "recall": np.where(actual_counts > 0, recall, np.nan),
    }
    return pd.DataFrame(columns)


def _average_metrics(table: pd.DataFrame) -> dict[str, float]:
    """As in scikit-learn, a mean skips the classes for which its ratio is undefined."""
    true_positives = table.precision.fillna(0) * table.predicted
    return {
        "accuracy": true_positives.sum() / table.predicted.sum(),
        "balanced-accuracy": table.recall.mean(),
        "macro-f1": (2 * true_positives / (table.actual + table.predicted)).mean(),
    }
