"""Accuracy on a file's labels, accumulated one batch at a time."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda.quantification.interfaces import Z_SCORE
from mda.serialization.model import encode_labels


class LabelScore(NamedTuple):
    """Accuracy with its Wilson interval, and the mean recall of the model's classes that occur.

    `unknown_count` of the `n_rows` labels are no class of the model, and count as errors.
    """

    accuracy: float
    low: float
    high: float
    balanced_accuracy: float
    n_rows: int
    unknown_count: int


class LabelScorer:
    """Counts the labels and the correct predictions of each class."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self.classes = classes
        self.label_counts: Counter[int] = Counter()
        self.correct_counts: Counter[int] = Counter()

    def update(self, labels: NDArray[Any], predicted_indices: NDArray[Any]) -> None:
        class_indices = encode_labels(labels, self.classes)
        self.label_counts.update(class_indices.tolist())
        self.correct_counts.update(class_indices[class_indices == predicted_indices].tolist())

    def compute_score(self) -> LabelScore | None:
        row_count = self.label_counts.total()
        if not row_count or find_unusable_cause(self.label_counts):
            return None
        correct_count = self.correct_counts.total()
        recalls = [
            self.correct_counts[index] / count
            for index, count in self.label_counts.items()
            if index >= 0
        ]
        return LabelScore(
            correct_count / row_count,
            *compute_wilson_interval(correct_count, row_count),
            balanced_accuracy=float(np.mean(recalls)),
            n_rows=row_count,
            unknown_count=self.label_counts[-1],
        )


def find_unusable_cause(label_counts: Counter[int], allow_constant: bool = False) -> str:
    """Return why labels cannot be used, or "". The keys are class indices, and -1 for no class."""
    if label_counts.keys() == {-1}:
        return "none of the labels is a class of the source"
    if len(label_counts) == 1 and label_counts.total() > 1 and not allow_constant:
        return "every labelled row has the same label, which looks like a filler"
    return ""


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """SciPy's `binomtest` gives the same interval, but its import would double `mda predict`."""
    z = Z_SCORE
    center = success_count + z**2 / 2
    half_width = z * sqrt(success_count * (1 - success_count / trial_count) + z**2 / 4)
    denominator = trial_count + z**2
    return max((center - half_width) / denominator, 0), min((center + half_width) / denominator, 1)
