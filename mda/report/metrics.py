"""The metrics that a report can rank by."""

from dataclasses import dataclass

from mda.errors import check_choice
from mda.evaluation.results import METRIC_COLUMNS

_LABELS = {"balanced-accuracy": "balanced accuracy", "macro-f1": "macro-F1"}


@dataclass(frozen=True)
class Metric:
    #: The value of `--metric`.
    name: str

    def __post_init__(self) -> None:
        check_choice("metric", self.name, METRIC_COLUMNS)

    @property
    def column(self) -> str:
        """Its column in results.csv."""
        return METRIC_COLUMNS[self.name]

    @property
    def label(self) -> str:
        """Its name inside a sentence."""
        return _LABELS.get(self.name, self.name)

    @property
    def title(self) -> str:
        return self.label[0].upper() + self.label[1:]

    @property
    def is_accuracy(self) -> bool:
        return self.name == "accuracy"
