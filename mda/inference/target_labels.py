"""The target's labels, which are used either for evaluation or for training."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.errors import InputError, unknown
from mda.inference.classification_report import ClassificationReport
from mda.inference.label_scoring import compute_wilson_interval, find_unusable_cause
from mda.io.lines import build_row_error
from mda.io.table import Table
from mda.serialization.model import encode_labels


class TargetEvaluation(NamedTuple):
    """Accuracy on the target's labelled rows, with its Wilson interval."""

    accuracy: float
    low: float
    high: float
    n_rows: int

    @classmethod
    def from_outcomes(cls, is_correct: NDArray[np.bool_]) -> "TargetEvaluation":
        correct_count, row_count = int(is_correct.sum()), len(is_correct)
        low, high = compute_wilson_interval(correct_count, row_count)
        return cls(correct_count / row_count, low, high, row_count)


class TargetLabels:
    """The labels of `table`, validated against the source's classes and those in `--classes`.

    Attributes
    ----------
    is_labelled : mask
        All False if the labels are a placeholder, or share no class with the source.
    """

    def __init__(
        self,
        table: Table,
        source_classes: Sequence[Any],
        use_labels: bool,
        declared_classes: Sequence[Any],
    ) -> None:
        self.labels = table.labels
        self.is_labelled = table.labelled
        self.use_labels = use_labels
        if use_labels and not self.is_labelled.any():
            raise InputError(f"{table.path} has no labels for --use-labels to train on.")
        label_counts = Counter(encode_labels(self.labels, source_classes).tolist())
        # The few labels that answer a query can all be of one class.
        allow_constant = use_labels and not self.is_labelled.all()
        if cause := find_unusable_cause(label_counts, allow_constant):
            message = (
                f"{table.path} has the labels {np.unique(self.labels)[:5].tolist()}, and the "
                f"source {list(source_classes[:5])}: {cause}"
            )
            if use_labels:
                raise InputError(f"{message}, so --use-labels has nothing to train on.")
            warnings.warn(f"{message}, so it is not scored.", stacklevel=3)
            self.labels = self.labels[:0]
            self.is_labelled = np.zeros(len(table), bool)
        is_unknown = encode_labels(self.labels, [*source_classes, *declared_classes]) < 0
        if use_labels and is_unknown.any():
            row = table.frame.index[self.is_labelled][is_unknown][0]
            error = unknown("label", str(self.labels[is_unknown][0]), map(str, source_classes))
            raise build_row_error(
                table.path, row, f"{error} To keep it, name every class in --classes."
            )

    @property
    def are_scored(self) -> bool:
        return bool(not self.use_labels and self.is_labelled.any())

    def add_training_labels(self, metadata: SampleMetadata) -> SampleMetadata:
        """Return `metadata` with the target's labels, if they may be trained on."""
        y = metadata.y.copy()
        if self.use_labels:
            y[np.flatnonzero(metadata.target)[self.is_labelled]] = encode_labels(
                self.labels, metadata.classes
            )
        return replace(metadata, y=y)

    def evaluate_predictions(
        self, class_indices: NDArray[Any], classes: Sequence[Any]
    ) -> TargetEvaluation | None:
        if not self.are_scored:
            return None
        is_correct = class_indices[self.is_labelled] == encode_labels(self.labels, classes)
        return TargetEvaluation.from_outcomes(is_correct)

    def measure_report(
        self, classes: Sequence[Any], predicted: NDArray[Any], source_only_predicted: NDArray[Any]
    ) -> ClassificationReport:
        """Compare the class indices that were predicted for all rows with the labels."""
        classes = [*classes, *self.find_unknown_classes(classes)]
        one_hot = encode_labels(self.labels, classes)[:, None] == np.arange(len(classes))
        predictions = predicted[self.is_labelled], source_only_predicted[self.is_labelled]
        return ClassificationReport.from_probabilities("measured", classes, one_hot, *predictions)

    def find_unknown_classes(self, classes: Sequence[Any]) -> list[Any]:
        return list(np.unique(self.labels[encode_labels(self.labels, classes) < 0]).tolist())

    def override_predictions(
        self, columns: dict[str, Any], classes: Sequence[Any]
    ) -> dict[str, Any]:
        """Return the output columns, with the label and a probability of 1 in each training row."""
        if not self.use_labels:
            return columns
        class_indices = encode_labels(self.labels, classes)
        source_spellings = np.array(classes, object)[class_indices]
        predictions = columns["prediction"].astype(object)
        labels = predictions.copy()
        labels[self.is_labelled] = np.where(
            class_indices < 0, self.labels.astype(object), source_spellings
        )
        is_overridden = labels != predictions
        result = {
            "prediction": pd.Series(labels).infer_objects().to_numpy(),
            "score": np.where(is_overridden, 0, columns["score"]),
            "probability": np.where(self.is_labelled, 1, columns["probability"]),
        }
        if "explanation" in columns:
            result["explanation"] = np.where(is_overridden, "", columns["explanation"])
        return result
