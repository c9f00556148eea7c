"""From the rows of results.csv to the rows that a report shows, each linked to its baseline."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mda.errors import InputError
from mda.evaluation.records import Record
from mda.evaluation.results import BASELINE, COLUMNS, TASK_SWEEPS, Results
from mda.report.metrics import Metric
from mda.report.options import ReportOptions
from mda.report.paired_tests import compute_p_value
from mda.report.wording import with_settings

#: Rows are ranked together only if they agree on all of these.
CONDITIONS = ["target_labels", "selection", "protocol", "conditions", "sweep_kind"]
#: The numeric columns that are averaged over seeds and pairs. `score` is the report's metric.
AVERAGED = [
    "score",
    "score_low",
    "score_high",
    "in_domain_score",
    "transfer_loss",
    "accuracy",
    "macro_f1",
    "auroc",
    "f1",
    "balance",
    "a_distance",
    "fit_seconds",
]
_TEXT_COLUMNS = ["reason", "weighting", "sweep", "warning", "cell", "baseline_cell"]
_IDENTIFIERS = [*CONDITIONS, "dataset", "source", "target", "seed", "split_seed", "status"]
_DESCRIPTORS = ["name", "method", "stored_method", "settings", "baseline", "is_reference"]
_DESCRIPTORS += ["reason", "warning", "weighting"]

type Row = dict[str, Any]


def prepare_rows(results: Results, options: ReportOptions) -> pd.DataFrame:
    """Return the rows of the included methods, and of the baselines that they are compared with.

    `name` is a row's displayed method with its swept settings, and `baseline` is the `name` of the
    source-only rows that its gain and `p_value` refer to. A baseline that is not among the
    section's own methods has `is_reference`.
    """
    metric = options.get_metric(results)
    rows = [_normalize_row(row, results, metric) for row in results.table.to_dict("records")]
    baselines = _Baselines(rows)
    shown = {
        (id(row), row["sweep_kind"]): row for row in rows if options.includes(row["stored_method"])
    }
    # Without source-only rows, the first control is every method's baseline: tf-idf if any has it.
    for row in sorted(shown.values(), key=lambda row: row["baseline_weighting"] != "tf-idf"):
        if row["status"] != "ok":
            continue
        settings, candidates = baselines.find_rows(row, metric)
        row["baseline"] = with_settings(options.get_name(BASELINE), settings)
        baseline = _select_paired_row(row, candidates)
        row["p_value"] = _test_gain(row, baseline, results.records, metric) if baseline else np.nan
        if baseline:
            row["gain"] = row["score"] - baseline["score"]
            reference = {"is_reference": True, "p_value": np.nan, "warning": ""}
            section = {"sweep_kind": row["sweep_kind"], "baseline": row["baseline"]}
            shown.setdefault((id(baseline), row["sweep_kind"]), baseline | reference | section)
    for row in shown.values():
        row["method"] = options.get_name(row["stored_method"])
        row["name"] = with_settings(row["method"], row["settings"])
    return to_frame(list(shown.values()))


def to_frame(rows: list[Row]) -> pd.DataFrame:
    """Return a table of the columns that a report reads. An absent number is NaN."""
    numeric_columns = {
        name: np.array([row.get(name, np.nan) for row in rows], dtype=float)
        for name in [*AVERAGED, "gain", "p_value"]
    }
    names = [*_IDENTIFIERS, *_DESCRIPTORS]
    return pd.DataFrame(numeric_columns | {name: [row[name] for row in rows] for name in names})


def _normalize_row(stored: Row, results: Results, metric: Metric) -> Row:
    row: Row = dict.fromkeys(COLUMNS, np.nan) | dict.fromkeys(_TEXT_COLUMNS, "")
    row |= {"split_seed": 0, "conditions": json.dumps(results.run.conditions)}
    row |= {name: value for name, value in stored.items() if not pd.isna(value)}
    if row["status"] == "ok" and np.isnan(row[metric.column]):
        raise InputError(
            f"The stored results of {row['method']} on {results.run.dataset} have no "
            f"{metric.label}. Run that leaderboard again, or use another metric."
        )
    settings = json.loads(row["sweep"] or "{}")
    # A method that reads raw text has no weighting, but its control has.
    control = results.records.get(row["baseline_cell"], row)
    task_settings = {name: value for name, value in settings.items() if name in TASK_SWEEPS}
    # A sweep of terms has another in-domain score at each value, so their mean is not shown.
    in_domain_score = np.nan if "terms" in settings else row[f"in_domain_{metric.column}"]
    if metric.is_accuracy:
        row |= {"score_low": row["accuracy_low"], "score_high": row["accuracy_high"]}
    return row | {
        "score": row[metric.column],
        "in_domain_score": in_domain_score,
        "transfer_loss": in_domain_score - row[metric.column],
        "stored_method": row["method"],
        "baseline_weighting": control.get("weighting", ""),
        "settings": settings,
        "task_settings": task_settings,
        "sweep_kind": ",".join(["sweep", *sorted(task_settings)]) if settings else "",
        "target_labels": 0 if "target-labels" in settings else row["target_labels"],
        "is_reference": False,
        "baseline": "",
    }


class _Baselines:
    """The source-only rows, by task, by their swept settings and by pair."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows: dict[Any, dict[str, dict[Any, list[Row]]]] = defaultdict(dict)
        self._controls: dict[Any, Row] = {}
        for row in rows:
            if row["stored_method"] == BASELINE:
                by_pair = self._rows[_get_task(row)].setdefault(json.dumps(row["settings"]), {})
                by_pair.setdefault((row["source"], row["target"]), []).append(row)

    def find_rows(self, row: Row, metric: Metric) -> tuple[dict[str, Any], list[Row]]:
        """Return the swept settings of the baseline of `row`, and its rows on the same pair."""
        task, pair = _get_task(row), (row["source"], row["target"])
        if matches := list(self._match_settings(task, row["settings"])):
            settings, by_pair = max(matches, key=lambda match: len(match[0]))
            return settings, by_pair.get(pair, [])
        if np.isnan(row[f"baseline_{metric.column}"]):
            return row["task_settings"], []
        key = task, pair, row["seed"], row["split_seed"]
        if key not in self._controls:
            self._controls[key] = _extract_control(row, metric)
        return row["task_settings"], [self._controls[key]]

    def _match_settings(
        self, task: Any, settings: dict[str, Any]
    ) -> Iterator[tuple[dict[str, Any], dict[Any, list[Row]]]]:
        for sweep, by_pair in self._rows[task].items():
            baseline_settings = json.loads(sweep)
            if baseline_settings.items() <= settings.items():
                yield baseline_settings, by_pair


def _get_task(row: Row) -> tuple[Any, ...]:
    conditions = (row[name] for name in CONDITIONS if name != "sweep_kind")
    return *conditions, frozenset(row["task_settings"].items())


def _extract_control(row: Row, metric: Metric) -> Row:
    """Return a row for the source-only fit that the runner stores with each of its rows."""
    control = dict.fromkeys(_TEXT_COLUMNS, "") | {name: row[name] for name in _IDENTIFIERS}
    return control | {
        "stored_method": BASELINE,
        "settings": row["task_settings"],
        "score": row[f"baseline_{metric.column}"],
        "accuracy": row["baseline_accuracy"],
        "cell": row["baseline_cell"],
        "weighting": row["baseline_weighting"],
    }


def _select_paired_row(row: Row, candidates: list[Row]) -> Row | None:
    """Return a finished candidate with the test rows of `row`, and if possible its seed."""
    paired = [c for c in candidates if c["status"] == "ok" and c["split_seed"] == row["split_seed"]]
    return min(paired, key=lambda candidate: candidate["seed"] != row["seed"], default=None)


def _test_gain(row: Row, baseline: Row, records: Mapping[str, Record], metric: Metric) -> float:
    if metric.is_accuracy and baseline["cell"] == row["baseline_cell"]:
        return float(row["p_value"])
    if row["cell"] in records and baseline["cell"] in records:
        return compute_p_value(records[row["cell"]], records[baseline["cell"]], metric)
    return np.nan
