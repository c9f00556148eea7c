"""The leaderboard in a terminal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mda.evaluation.results import Results
from mda.report import sweeps, tables
from mda.report.options import DEFAULT_OPTIONS, ReportOptions
from mda.report.regret import build_regret_tables
from mda.report.significance_summary import summarize_significance
from mda.report.suite import combine_leaderboards, describe_closed_form_losses
from mda.report.summary import Leaderboard, summarise
from mda.report.wording import one_line


def leaderboard_table(results: Results) -> RenderableType:
    """The ranked methods, then the rest with their reasons. The results may be partial."""
    return _LazyTable(results)


def render_results(
    results: Sequence[Results], options: ReportOptions = DEFAULT_OPTIONS
) -> list[RenderableType]:
    """Return each dataset's tables and then, if there are several, the ranking over them."""
    # The terminal shows no paired tests, and without records none is computed.
    boards = {part.run.dataset: summarise(replace(part, records={}), options) for part in results}
    rendered = [_render_leaderboards(*item) for item in boards.items()]
    if len(results) > 1:
        rendered.append(_render_leaderboards("Overall", combine_leaderboards(boards)))
    return rendered


@dataclass(frozen=True)
class _LazyTable:
    """Computed when it is first displayed: a live display replaces most tables before that."""

    results: Results

    @cached_property
    def _renderable(self) -> RenderableType:
        return render_results([self.results])[0]

    def __rich__(self) -> RenderableType:
        return self._renderable


def _render_leaderboards(name: str, boards: Sequence[Leaderboard]) -> RenderableType:
    parts = [part for board in boards for part in _parts(name, board)]
    for table in build_regret_tables(boards):
        title = Text.assemble((one_line(name), "bold"), f": {one_line(table.title)}")
        parts += [Text(), title, _grid(table), Text(table.caption, "dim")]
    return Group(*parts[1:]) if parts else Text("No results yet.", "dim")


def _parts(dataset: str, board: Leaderboard) -> list[RenderableType]:
    title = Text.assemble((one_line(dataset), "bold"), f": {one_line(board.conditions)}")
    if board.warning:
        title.append(f"\n{one_line(board.warning)}", "bold yellow")
    problems = [Text(one_line(problem), "yellow") for problem in board.problems]
    # As many as fit in 80 columns.
    middle = ["auroc", "f1"] if board.unbalanced else ["mean_rank"]
    keys = ["rank", "method", "score", "std", "gain", *middle, "weighting", "fit_seconds"]
    more: list[RenderableType] = []
    if board.overall:
        keys = ["rank", "method", "mean_rank", "score", "gain", "worst_dataset", "fit_seconds"]
        findings = filter(None, [summarize_significance(board), describe_closed_form_losses(board)])
        more += [Text(one_line(" ".join(findings)), "dim"), *_by_dataset(board)]
    elif board.swept:
        keys = ["rank", "method", "score", "std", "gain", "fit_seconds"]
    if board.swept:
        more += [Text(), _grid(sweeps.build_table(board))]
    return [Text(), title, _grid(tables.leaderboard(board, keys)), *more, *problems]


def _by_dataset(board: Leaderboard) -> list[RenderableType]:
    table = tables.per_pair(board)
    datasets = {dataset for dataset, _ in board.pairs}
    indices = [0, *(i for i, column in enumerate(table.columns) if column.meaning in datasets)]
    pieces = table.only(indices).pieces(6)
    return [part for piece in pieces if piece.groups for part in (Text(), _grid(piece))]


def _grid(table: tables.ReportTable) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        title = Text(re.sub(r"(?<=[a-z]{4}-)(?!F1)| (?=accuracy)", "\n", one_line(column.title)))
        if column.numeric:
            grid.add_column(title, justify="right", no_wrap=True)
        else:
            grid.add_column(title, overflow="fold")
    for kind, rows in table.groups.items():
        for row in rows:
            grid.add_row(*map(_text, row), style="" if kind == "ranked" else "dim")
    return grid


def _text(cell: tables.TableCell) -> Text:
    text = (one_line(cell.text), "bold" if cell.best else "")
    return Text.assemble(text, (cell.detail and f" ({one_line(cell.detail)})", "dim"))
