"""The result of `predict`, and its computation from a stream of labelled batches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.predictor import Prediction
from mda.inference.drift import DriftDetector, FeatureShift
from mda.inference.label_scoring import LabelScore, LabelScorer, find_unusable_cause
from mda.io.table import Table
from mda.linalg import Array
from mda.serialization.model import Model


class PredictionSummary(int):
    """The number of rows that `predict` labelled, with what it found in them as attributes.

    Attributes
    ----------
    shares : dict
        The fraction of the rows that got each class, without the empty and out-of-vocabulary ones.
    rejected_count : int
        The number of empty and out-of-vocabulary rows.
    drift : list of FeatureShift, or None
        The largest differences from the model's target, or an empty list without drift. None if
        the model has too few statistics to tell.
    scored : LabelScore or None
        None unless the file has usable labels.
    unscored_cause : str
        Why the file's labels were not scored, or "".
    """

    shares: dict[Any, float]
    rejected_count: int
    drift: list[FeatureShift] | None
    scored: LabelScore | None
    unscored_cause: str


class SummaryAccumulator:
    """Holds counts and a sample of fixed size, so its memory does not grow with the file."""

    def __init__(self, model: Model) -> None:
        self.classes = model.classes
        self.row_count = 0
        self.accepted_counts = np.zeros(len(model.classes), int)
        self.rejected_counts = np.zeros(len(model.classes), int)
        self.scorer = LabelScorer(model.classes)
        statistics = model.target_statistics
        self.detector = DriftDetector(statistics, model.views) if statistics else None

    def update(
        self, batch: Table, X: Array, prediction: Prediction, is_rejected: NDArray[np.bool_]
    ) -> None:
        class_indices = prediction.class_indices
        self.row_count += len(batch)
        np.add.at(self.accepted_counts, class_indices[~is_rejected], 1)
        np.add.at(self.rejected_counts, class_indices[is_rejected], 1)
        self.scorer.update(batch.labels, class_indices[batch.labelled])
        if self.detector:
            self.detector.update(X, is_rejected)

    def build_summary(self) -> PredictionSummary:
        counts = self.accepted_counts if self.accepted_counts.any() else self.rejected_counts
        summary = PredictionSummary(self.row_count)
        summary.shares = dict(zip(self.classes, (counts / counts.sum()).tolist(), strict=True))
        summary.rejected_count = int(self.rejected_counts.sum())
        summary.drift = self._find_drift()
        summary.scored = self.scorer.compute_score()
        summary.unscored_cause = find_unusable_cause(self.scorer.label_counts)
        return summary

    def _find_drift(self) -> list[FeatureShift] | None:
        if self.detector is None:
            return None
        shifts = self.detector.find_shifts()
        return shifts if shifts or self.detector.reference.views else None
