"""How far each model selection is below the oracle, which selects by the test labels."""

from collections.abc import Sequence

import pandas as pd

from mda.report import tables, wording
from mda.report.metrics import Metric
from mda.report.summary import Leaderboard
from mda.report.tables import Column, ReportTable, TableCell

#: With the dataset and the method, these identify a cell apart from its selection.
_CELL_COLUMNS = ["protocol", "conditions", "target_labels", "sweep", "source", "target"]
_CELL_COLUMNS += ["seed", "split_seed"]


def compute_regret(table: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """Return the mean of the oracle's score minus each other selection's.

    `table` has rows of results.csv. The result is indexed by dataset and method, and has a column
    for each selection. A mean covers the cells that all of that method's selections finished.
    """
    scores = _average_by_selection(table, Metric(metric).column)
    return scores.rsub(scores["oracle"], axis=0).drop(columns="oracle")


def build_regret_tables(boards: Sequence[Leaderboard]) -> list[ReportTable]:
    """Return a table for each set of `boards` that differ only in their selection."""
    groups: dict[str, list[Leaderboard]] = {}
    for board in boards:
        if not board.swept:
            labels = [f"{board.target_labels} labelled target rows"] * bool(board.target_labels)
            changes = [f"{name}: {value}" for name, value in board.changes.items()]
            groups.setdefault("; ".join([board.protocol, *labels, *changes]), []).append(board)
    built = (_build_table(group, name) for name, group in groups.items() if len(group) > 1)
    return [table for table in built if table.groups]


def _average_by_selection(table: pd.DataFrame, column: str) -> pd.DataFrame:
    finished = table[table["status"] == "ok"]
    # An empty `sweep` is NaN if it was read from a CSV file, and `groupby` would drop its row.
    identifiers = finished.filter(_CELL_COLUMNS).astype(object).fillna("").astype(str)
    keys = [finished["dataset"], finished["method"], *(identifiers[c] for c in identifiers)]
    scores = finished[column].groupby([*keys, finished["selection"]]).mean().unstack()
    return _average_complete_rows(scores, ["dataset", "method"])


def _average_complete_rows(scores: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """Average each group over its rows that have every column which the group has."""
    is_expected = scores.notna().groupby(levels).transform("any")
    return scores[(scores.notna() == is_expected).all(axis=1)].groupby(levels).mean()


def _build_table(boards: list[Leaderboard], conditions: str) -> ReportTable:
    metric, unit = boards[0].metric, boards[0].unit
    rows = pd.concat([board.rows for board in boards], ignore_index=True)
    scores = _average_by_selection(rows[~rows["is_reference"]], "score")
    scores = _average_complete_rows(scores, ["method"])
    scores = scores[scores.count(axis=1) > 1]
    has_oracle = "oracle" in scores
    selections = sorted(scores, key=lambda name: (name != "oracle", name != "default", name))
    scores = scores[selections]

    def format_row(name: str, score: pd.Series) -> tables.Row:
        selected = score.drop("oracle", errors="ignore")
        cells = [TableCell(name), *([tables.score_cell(score["oracle"])] if has_oracle else [])]
        for value in selected:
            shown = score["oracle"] - value if has_oracle else value
            text = wording.points(shown) if pd.notna(shown) else ""
            is_best = bool(text) and round(value - selected.max(), 12) == 0
            cells.append(TableCell(text, shown if text else None, best=is_best))
        return cells

    table_rows = [("ranked", format_row(name, score)) for name, score in scores.iterrows()]
    if len(complete := scores.dropna()) > 1:
        name = "Mean" if len(complete) == len(scores) else f"Mean of {len(complete)} methods"
        table_rows.append(("reference", format_row(name, complete.mean())))
    if has_oracle:
        title = "Regret against oracle"
        meaning = (
            f"oracle: mean {metric.label} (%) of the settings that are best on the test labels. "
            "Other columns: points below it; lower is better."
        )
    else:
        title = f"{metric.title} (%) by model selection"
        meaning = "Regret needs a run with oracle selection."
    note = f"{meaning} Means cover the {unit}s and seeds that all of a method's selections have."
    columns = [Column("Method", numeric=False), *map(Column, selections)]
    return tables.build_table(
        "regret", f"{title} ({conditions})", columns, table_rows, [note], note
    )
