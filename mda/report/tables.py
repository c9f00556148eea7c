"""The tables as plain text in rows and columns, for each format to escape and lay out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from mda.evaluation.results import ALL_ROWS
from mda.report import wording
from mda.report.paired_tests import get_test_name
from mda.report.summary import Leaderboard
from mda.report.wording import percent


@dataclass(frozen=True)
class TableCell:
    text: str = ""
    #: What the cell sorts by, if not by its text.
    value: float | None = None
    #: Shown smaller, after the text.
    detail: str = ""
    #: ▲ or ▼ if significantly better or worse than source-only.
    mark: str = ""
    best: bool = False
    #: The standard deviation over seeds.
    std: str = ""
    #: The number of the note that gives this row's source.
    note: int = 0


@dataclass(frozen=True)
class Column:
    title: str
    meaning: str = ""
    numeric: bool = True


Row = list[TableCell]


@dataclass(frozen=True)
class ReportTable:
    #: The stem of its file in tables/.
    name: str
    columns: list[Column]
    #: Rows by kind: ranked, unranked, reference or published. No group is empty.
    groups: dict[str, list[Row]]
    notes: list[str]
    title: str = ""
    #: What the figures are, for a reader who sees neither the notes nor the intervals.
    caption: str = ""

    def list_widest_stds(self) -> list[str]:
        """Return each column's longest standard deviation, or "" if it has none."""
        columns = zip(*(row for rows in self.groups.values() for row in rows), strict=True)
        return [max((cell.std for cell in column), key=len) for column in columns]

    @property
    def has_std(self) -> bool:
        return any(self.list_widest_stds())

    def pieces(self, width: int) -> list["ReportTable"]:
        """Tables that each have the first two columns, and at most `width` of the others."""
        rest = np.arange(2, len(self.columns))
        parts = np.array_split(rest, max(1, ceil(len(rest) / width)))
        return [self.only([0, 1, *part][: len(self.columns)]) for part in parts]

    def only(self, indices: Sequence[int]) -> "ReportTable":
        groups = {
            kind: [[row[i] for i in indices] for row in rows] for kind, rows in self.groups.items()
        }
        return replace(self, columns=[self.columns[i] for i in indices], groups=groups)


_whole, _hundredths = "{:.0f}".format, "{:.2f}".format

#: The heading and the format of each column of `Leaderboard.methods`. {unit} is `Leaderboard.unit`.
STATISTICS: dict[str, tuple[Column, Callable[[Any], str]]] = {
    "rank": (Column("#"), _whole),
    "method": (Column("Method", numeric=False), str),
    "score": (Column("{metric}", "mean over {unit}s, in %"), percent),
    "std": (Column("±", "its standard deviation over seeds"), wording.format_std),
    "gain": (Column("Gain", "points above the {baseline} row"), wording.signed_points),
    "p_value": (Column("p", "Holm-corrected Wilcoxon test of that gain"), wording.p_value),
    "wins": (Column("Won", "{unit}s significantly above {baseline}"), _whole),
    "losses": (Column("Lost", "{unit}s significantly below it"), _whole),
    "mean_rank": (Column("Rank", "mean rank over {unit}s"), _hundredths),
    "auroc": (Column("AUROC", "area under the ROC curve, in %"), percent),
    "f1": (Column("F1", "of the rarest class, in %"), percent),
    "accuracy": (Column("Accuracy"), percent),
    "macro_f1": (Column("Macro-F1"), percent),
    "transfer_loss": (Column("Loss", "transfer loss, points below in-domain"), wording.points),
    "transfer_ratio": (Column("Ratio", "transfer ratio, error ÷ in-domain error"), _hundredths),
    "a_distance": (Column("A-dist.", "proxy A-distance between domains, 0 to 2"), _hundredths),
    "worst_dataset": (Column("Worst", "lowest gain on a dataset"), wording.signed_points),
    "worst_pair": (
        Column("Worst {fit_unit}", "lowest gain on a {fit_unit}"),
        wording.signed_points,
    ),
    "weighting": (Column("Weighting", numeric=False), str),
    "fit_seconds": (Column("Fit", "time per {fit_unit}, {fits}"), wording.duration),
}
#: Shown only where classes are unbalanced, and accuracy can mislead.
_IF_UNBALANCED = ["auroc", "f1"]
_IN_DOMAIN_DETAIL = "target-only"
_MARKS = {1: "▲", -1: "▼"}
INTERVALS = "Ranges are 95% Wilson intervals."
STD_LEGEND = "±: standard deviation over seeds, where they differ."


def leaderboard(board: Leaderboard, keys: Iterable[str] = STATISTICS) -> ReportTable:
    """A row per method and one per in-domain reference. Empty columns are omitted."""
    records = [
        (row_kind(board, name), figures | {"method": method_cell(board, name)})
        for name, figures in board.methods.to_dict("index").items()
    ]
    in_domain = TableCell("in-domain", detail=_IN_DOMAIN_DETAIL)
    records += [
        ("reference", {"method": in_domain, "score": scores.mean(), "weighting": weighting})
        for weighting, scores in board.in_domain_scores.dropna().iterrows()
    ]
    hidden = [board.metric.column]  # It is the column "score".
    hidden += [] if board.unbalanced else _IF_UNBALANCED
    hidden += [] if _has_weighting(board) else ["weighting"]
    hidden += ["rank", "mean_rank"] if board.is_learning_curve else []
    keys = [key for key in keys if key not in hidden]
    keys = [key for key in keys if any(_statistic_cell(key, record).text for _, record in records)]
    columns = [_column(board, key) for key in keys]
    rows = [(kind, [_statistic_cell(key, record) for key in keys]) for kind, record in records]
    legend = _legend(columns)
    return build_table("ranking", "Ranking", columns, rows, [legend, *board.problems], legend)


def per_pair(board: Leaderboard, published: pd.DataFrame | None = None) -> ReportTable:
    """A row per method, in-domain reference and published result; a column per pair."""
    best = board.by_pair("score").max()
    rows = [
        (row_kind(board, name), _method_row(board, name, best))
        for name in board.methods.index[board.methods["n_pairs"] > 0]
    ]
    for weighting, scores in with_mean(board.in_domain_scores).iterrows():
        detail = f"{_IN_DOMAIN_DETAIL}, {weighting}" if _has_weighting(board) else _IN_DOMAIN_DETAIL
        rows.append(("reference", _reference_row(TableCell("in-domain", detail=detail), scores)))
    sources: dict[str, int] = {}
    papers = () if published is None else published.iterrows()
    for (paper, name, features, protocol, taken_from), accuracy in papers:
        source = f"{paper}. Protocol: {protocol}. Features: {features}. Source: {taken_from}."
        number = sources.setdefault(source, len(sources) + 1)
        label = TableCell(name, detail=f"published, {paper.partition(' (')[0]}", note=number)
        rows.append(("published", _reference_row(label, accuracy)))

    columns = [Column("Method", numeric=False), Column("Mean")]
    in_full = (" → ".join(wording.sides(pair)) for pair in board.pairs)
    columns += map(Column, wording.pair_names(board.pairs), in_full)
    more = [_column(board, key) for key in _list_extra_statistics(board)]
    columns += more
    rows = [(kind, row + [TableCell()] * (len(columns) - len(row))) for kind, row in rows]
    if board.in_domain and len(board.pairs) == 1:
        del columns[1]
        for _, row in rows:
            del row[1]
    cells = [cell for _, row in rows for cell in row]
    std_legend = STD_LEGEND if any(cell.std for cell in cells) else ""
    mark_legend = ""
    if any(cell.mark for cell in cells):
        test = f"{get_test_name(board.metric)}, p < 0.05{' for every seed' * (board.n_seeds > 1)}"
        mark_legend = f"▲ ▼: above or below the {board.baseline_method} row ({test})."
    notes = [
        f"{wording.explain_pair_names(board.pairs)} {_weightings(board)}".strip(),
        INTERVALS if board.cells["score_low"].notna().any() else "",
        mark_legend,
        _scoring(board),
        std_legend if any(cell.detail.startswith("±") for cell in cells) else "",
        _legend(more),
        *(f"[{number}] {source}" for source, number in sources.items()),
    ]
    caption = [
        wording.explain_pair_names(board.pairs),
        std_legend,
        mark_legend,
        "Published rows have their papers' own protocols and features." if sources else "",
        _legend(more),
    ]
    title = f"{board.metric.title} (%) by {board.unit}"
    return build_table("scores", title, columns, rows, notes, " ".join(filter(None, caption)))


def fit_times(board: Leaderboard) -> ReportTable:
    """A row per method, and a column for each of the board's pairs."""
    seconds = board.cells["fit_seconds"].unstack().reindex(columns=range(len(board.pairs)))
    rows = [
        (
            row_kind(board, name),
            [
                method_cell(board, name),
                *(_statistic_cell("fit_seconds", {"fit_seconds": s}) for s in seconds.loc[name]),
            ],
        )
        for name in board.methods.index[board.methods["fit_seconds"].notna()]
    ]
    columns = [Column("Method", numeric=False), *map(Column, wording.pair_names(board.pairs))]
    meaning = f"Mean {_column(board, 'fit_seconds').meaning}."
    return build_table("fit-time", f"Fit time by {board.unit}", columns, rows, [meaning], meaning)


def with_mean(scores: pd.DataFrame) -> pd.DataFrame:
    """A mean over fewer pairs than ours would not compare, so it is left blank."""
    return pd.concat([scores.mean(axis=1, skipna=False).rename("mean"), scores], axis=1)


def method_cell(board: Leaderboard, name: str) -> TableCell:
    """A method's name, with whatever sets it apart from a complete unsupervised run."""
    done, total = board.methods.at[name, "n_pairs"], len(board.pairs)
    seed_count, kind = board.methods.at[name, "n_seeds"], row_kind(board, name)
    notes = {
        "baseline": kind == "reference",
        "oracle": board.selection == "oracle",
        "sweep": bool(board.swept_parameters) and kind != "reference",
        f"{board.target_labels} labels": board.target_labels > 0,
        f"{done}/{total} {board.unit}s": done < total,
        f"{seed_count}/{board.n_seeds} seeds": 0 < seed_count < board.n_seeds,
        "incomplete": done == total and kind == "unranked",
    }
    return TableCell(name, detail=", ".join(note for note, applies in notes.items() if applies))


def build_table(
    name: str,
    title: str,
    columns: list[Column],
    rows: list[tuple[str, Row]],
    notes: list[str],
    caption: str,
) -> ReportTable:
    groups: dict[str, list[Row]] = {}
    for kind, row in rows:
        groups.setdefault(kind, []).append(row)
    return ReportTable(name, columns, groups, [note for note in notes if note], title, caption)


def _column(board: Leaderboard, key: str) -> Column:
    column = STATISTICS[key][0]
    fits = "summed over folds" if board.in_domain else "including the full time of shared fits"
    words = {"unit": board.unit, "fit_unit": board.fit_unit, "fits": fits}
    words |= {"metric": board.metric.title, "baseline": board.baseline_method}
    return Column(column.title.format(**words), column.meaning.format(**words), column.numeric)


def _scoring(board: Leaderboard) -> str:
    if board.in_domain:
        return "Each document is scored once, by the fold that held it out."
    if board.protocol == ALL_ROWS:
        return "Every source row is labelled. Every target row is fitted unlabelled, and scored."
    if board.in_domain_scores.empty:
        return ""
    gaps = (
        ", and is blank where there are too few"
        if board.in_domain_scores.isna().any(axis=None)
        else ""
    )
    return f"In-domain is the baseline, trained on the target's own labels{gaps}."


def _legend(columns: list[Column]) -> str:
    return " ".join(f"{column.title}: {column.meaning}." for column in columns if column.meaning)


def _list_extra_statistics(board: Leaderboard) -> list[str]:
    if board.overall:
        return ["worst_dataset", "fit_seconds"]
    return _IF_UNBALANCED if board.unbalanced else []


def _has_weighting(board: Leaderboard) -> bool:
    return not set(board.cells["weighting"]) <= {"", "none"}


def _weightings(board: Leaderboard) -> str:
    if not board.overall and (encoder := board.changes.get("encoder")):
        return f"The encoder {encoder} may have seen public texts such as these in pre-training."
    if not _has_weighting(board):
        return ""
    users = board.methods.groupby("weighting").groups
    each = (f"{weighting} for {', '.join(names)}" for weighting, names in users.items())
    return f"Term weighting: {'; '.join(each if len(users) > 1 else users)}."


def row_kind(board: Leaderboard, name: str) -> str:
    if board.methods.at[name, "is_reference"]:
        return "reference"
    return "unranked" if pd.isna(board.methods.at[name, "rank"]) else "ranked"


def _statistic_cell(key: str, record: dict[str, Any]) -> TableCell:
    value = record.get(key)
    if isinstance(value, TableCell):
        return value
    if value is None or pd.isna(value):
        return TableCell()
    column, show = STATISTICS[key]
    best = key == "score" and record.get("is_best") == 1
    detail = record.get(f"{key}_at", "")
    return TableCell(show(value), value if column.numeric else None, detail, best=best)


def score_cell(score: float, std: float = np.nan, best: bool = False) -> TableCell:
    """Return a score in %, with its standard deviation over seeds if that is not NaN."""
    if pd.isna(score):
        return TableCell()
    std_text = wording.format_std(std, decimals=1)
    return TableCell(percent(score), score, std_text and f"±{std_text}", best=best, std=std_text)


def _reference_row(label: TableCell, scores: pd.Series) -> Row:
    return [label, *map(score_cell, scores)]


def _method_row(board: Leaderboard, name: str, best: pd.Series) -> Row:
    method, is_ranked = board.methods.loc[name].to_dict(), row_kind(board, name) == "ranked"
    can_be_best = is_ranked and not board.is_learning_curve
    cells = [TableCell()] * len(board.pairs)
    for cell in board.cells.loc[name].itertuples():
        interval = f"{percent(cell.score_low)}–{percent(cell.score_high)}"
        std = wording.format_std(cell.std, decimals=1)
        cells[cell.Index] = replace(
            score_cell(cell.score, best=can_be_best and cell.score == best[cell.Index]),
            detail=interval if pd.notna(cell.score_low) else std and f"±{std}",
            mark=_MARKS.get(cell.significance, ""),
            std=std,
        )
    mean = score_cell(method["score"], method["std"], best=method["is_best"] == 1)
    extra = [_statistic_cell(key, method) for key in _list_extra_statistics(board) if is_ranked]
    return [
        method_cell(board, name),
        mean if method["is_complete"] else TableCell(),
        *cells,
        *extra,
    ]
