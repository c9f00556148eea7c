"""A sweep's scores, laid out against its settings."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mda.evaluation.results import TASK_SWEEPS
from mda.report import tables, wording
from mda.report.summary import Leaderboard
from mda.report.tables import Column, ReportTable, TableCell


@dataclass(frozen=True)
class Curves:
    """A row for each method and its other settings, and a column for each value of one setting."""

    values: list[Any]
    #: NaN at a point that did not finish on every pair.
    scores: pd.DataFrame
    #: Over seeds. NaN where they do not differ.
    stds: pd.DataFrame
    #: The rows that are source-only.
    baselines: list[str]


def compute_curves(board: Leaderboard, setting: str) -> Curves:
    points = {name: point for name, (_, point) in board.settings.items() if setting in point}
    values = list({str(point[setting]): point[setting] for point in points.values()}.values())
    if all(isinstance(value, int | float) for value in values):
        values.sort()
    columns = list(map(str, values))
    baseline_names = set(board.methods.loc[list(points), "baseline"])

    names: dict[str, dict[str, str]] = {}
    baselines = []
    for name, (method, point) in board.settings.items():
        others = {key: value for key, value in point.items() if key != setting}
        label = wording.with_settings(method, others)
        if name in points:
            names.setdefault(label, {})[str(point[setting])] = name
        elif name in baseline_names:  # It lacks the setting, so its score is constant.
            names[label] = dict.fromkeys(columns, name)
        if name in baseline_names:
            baselines.append(label)

    def tabulate(statistic: str) -> pd.DataFrame:
        complete = board.methods.loc[board.methods["is_complete"], statistic]
        rows = [[complete.get(row.get(column)) for column in columns] for row in names.values()]
        return pd.DataFrame(rows, list(names), columns, dtype=float)

    return Curves(values, tabulate("score"), tabulate("std"), list(dict.fromkeys(baselines)))


def build_table(board: Leaderboard) -> ReportTable:
    """The score against the setting that the most rows have, and of those the first."""
    points = [point for _, point in board.settings.values()]
    setting = max(board.swept, key=lambda name: sum(name in point for point in points))
    curves = compute_curves(board, setting)
    scores, stds = curves.scores, curves.stds
    # Each column of a learning curve is another task, with its own best method.
    is_best = scores.eq(scores.max() if setting in TASK_SWEEPS else scores.max(axis=None))
    rows = []
    for name in scores.index:
        is_selected = board.swept_parameters and name not in curves.baselines
        cells = map(tables.score_cell, scores.loc[name], stds.loc[name], is_best.loc[name])
        rows.append(("ranked", [TableCell(name, detail="sweep" if is_selected else ""), *cells]))
    columns = [Column("Method", numeric=False), *(Column(f"{setting}={v}") for v in scores)]
    sentences = [f"Mean over {board.unit}s."]
    if board.swept_parameters:
        sentences.append("Choosing the best value uses the test labels.")
    if stds.notna().any(axis=None):
        sentences.append(tables.STD_LEGEND)
    title, note = f"{board.metric.title} (%) by {setting}", " ".join(sentences)
    return tables.build_table("sweep", title, columns, rows, [note], note)
