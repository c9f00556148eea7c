"""A finished or partial leaderboard: all that a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

#: The method that every other is compared with.
BASELINE = "source-only"
#: The protocol that cross-validates inside each domain, and its number of folds.
IN_DOMAIN, N_FOLDS = "in-domain", 10
#: The protocol that labels every source row, and both shows and scores every target row.
ALL_ROWS = "all-rows"
#: The column of each `--metric`. The baseline's and the ceiling's have a prefix.
METRIC_COLUMNS = {
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced_accuracy",
    "macro-f1": "macro_f1",
}
#: The names in `--sweep` that vary the task, and not a method's setting.
TASK_SWEEPS = ("source-rows", "target-labels", "terms")

#: One row per method, pair, seed and swept setting. A figure that does not apply is missing (NaN).
COLUMNS = {
    "dataset": "name of the dataset",
    "protocol": "inductive, transductive, all-rows or in-domain",
    "selection": "the value of --select; oracle uses target labels",
    "target_labels": "labelled target rows given to the method; 0 is unsupervised",
    "method": "name of the method",
    "source": "source domain; several are joined by +",
    "target": "target domain",
    "seed": "seed of every random_state, and of any split that is not the dataset's own",
    "status": "ok, skipped or failed",
    "reason": "why the cell was skipped or failed",
    "accuracy": "on the target's test rows, 0 to 1",
    "accuracy_low": "lower end of its 95% Wilson interval",
    "accuracy_high": "upper end of that interval",
    "macro_f1": "unweighted mean of the classes' F1",
    "n_test": "number of test rows",
    "baseline_accuracy": "source-only on the same pair, with the same term weighting",
    "p_value": "exact McNemar test against that baseline",
    "in_domain_accuracy": "the SVM trained on the target's own labels, same term weighting",
    "transfer_loss": "in_domain_accuracy − accuracy",
    "a_distance": "proxy A-distance between the domains in the method's features, 0 to 2",
    "weighting": "term weighting",
    "fit_seconds": "time to select and fit; a fit that cells share counts in full for each",
    "predict_seconds": "time to label and score the test rows",
    "params": "the settings used, as JSON",
    "cell": "key of the stored record, which holds each document's prediction",
    "auroc": "area under the ROC curve; past two classes, the mean of each against the rest",
    "f1": "F1 of the class that is rarest among the test rows",
    "balance": "test rows of the rarest class ÷ those of the commonest",
    "sweep": "the swept settings of this row, as a JSON object; empty outside a sweep",
    "warning": "what went wrong in a fit that still gave a result",
    "balanced_accuracy": "unweighted mean of the classes' recall",
    "baseline_balanced_accuracy": "the same for the baseline",
    "baseline_macro_f1": "macro-F1 of the baseline",
    "in_domain_balanced_accuracy": "balanced accuracy of the SVM on the target's own labels",
    "in_domain_macro_f1": "macro-F1 of that SVM",
    "split_seed": "seed that drew the test rows; 0 if they do not depend on the seed",
    "baseline_cell": "key of the baseline's stored record",
}


@dataclass(frozen=True)
class Run:
    """What was run, on what."""

    dataset: str
    fingerprint: str
    protocol: str
    selection: str
    target_labels: int
    command: str
    citations: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    hardware: dict[str, Any] = field(default_factory=dict)
    #: How the tasks differ from the dataset's own, such as {"source rows": "200"}.
    conditions: dict[str, str] = field(default_factory=dict)
    #: The key of `METRIC_COLUMNS` that the reports rank by.
    metric: str = "accuracy"


@dataclass(frozen=True)
class Results:
    run: Run
    table: pd.DataFrame
    #: The records that the columns `cell` and `baseline_cell` refer to, by key.
    records: Mapping[str, dict[str, Any]] = field(default_factory=dict)
