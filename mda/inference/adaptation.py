"""The result of `adapt`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mda.calibration import Trust
from mda.data.schema import InputSchema
from mda.inference.classification_report import ClassificationReport
from mda.inference.target_labels import TargetEvaluation
from mda.serialization.model import Model


@dataclass(frozen=True)
class Adaptation:
    """The result of `adapt`.

    Attributes
    ----------
    table : DataFrame
        The target's rows and columns, with `prediction`, `score` and `probability`.
    model : Model or None
        None if the method is not serializable.
    layout : InputSchema
        The input columns, with their kinds. `layout.unused` says why each other one is not used.
    missing_counts : dict
        The number of missing values in all files, for each numeric or categorical column with any.
    trust : Trust or None
        The estimated accuracy and class prevalence, with their intervals. None if every row is
        labelled, if the method gives no scores, or if a class has too few labels to hold some out.
    shares : dict
        The fraction of the target's rows that is predicted as each class.
    agreement : float
        The fraction of the target's rows for which source-only predicts the same class.
    self_trained : bool or None
        Whether msda-st had enough unlabelled rows to self-train. None for other methods.
    held_back : str
        Why msda-st stayed near the plain classifier. Empty if it did not, and for other methods.
    source_weights : list of float
        The weight that msda-st gave each source's labels, in order. Empty for other methods.
    report : ClassificationReport or None
        Each class's counts, precision and recall, beside source-only and the majority class.
        None if every row was trained on or rejected.
    scored : TargetEvaluation or None
        The accuracy on the target's labelled rows, if there are any and they were not trained on.
    source_only_accuracy : float or None
        The accuracy of source-only on the same rows.
    fitted_rows : int
        The number of target rows in the fit.
    refined_rows : int
        The number of target rows that were sampled for further self-training of a large target.
    open_rows : int
        The number of unlabelled target rows that were not rejected.
    learned_terms : dict or None
        With `explain`, the most indicative target-specific terms of each class.
    compact_agreement : float or None
        With `compact`, the fraction of rows on which the compact and adapted models agree.
    asked : int
        The number of rows marked in the column `ask`.
    replaced : list of str
        With `use_labels`, the columns of an earlier run that were dropped from `table`.
    guarded : int
        The number of output cells that were escaped with an apostrophe.
    unread : int
        The number of target rows that were rejected as empty or out of vocabulary.
    unknown_classes : list
        The target's labels that no source has.
    ignored_classes : list
        The classes that msda-st did not learn, because each has only one labelled row.
    """

    table: pd.DataFrame
    model: Model | None
    layout: InputSchema
    missing_counts: dict[str, int]
    weighting: str
    trust: Trust | None
    shares: dict[Any, float]
    agreement: float
    self_trained: bool | None
    held_back: str
    source_weights: list[float]
    report: ClassificationReport | None
    scored: TargetEvaluation | None
    source_only_accuracy: float | None
    fitted_rows: int
    refined_rows: int
    open_rows: int
    learned_terms: dict[Any, list[str]] | None
    compact_agreement: float | None
    asked: int
    replaced: list[str]
    guarded: int
    unread: int
    unknown_classes: list[Any]
    ignored_classes: list[Any]

    @property
    def target_accuracy(self) -> float | None:
        return self.scored.accuracy if self.scored else None
