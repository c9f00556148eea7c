"""All that the documents show of one board."""

from dataclasses import dataclass

import pandas as pd

from mda.report import sweeps, tables
from mda.report.figures import Figure, draw
from mda.report.heat_maps import HeatMaps, heat_maps
from mda.report.significance_summary import summarize_significance
from mda.report.suite import describe_closed_form_losses
from mda.report.summary import Leaderboard
from mda.report.tables import ReportTable

_OVERALL = [
    "rank",
    "method",
    "mean_rank",
    "score",
    "std",
    "gain",
    "p_value",
    "worst_dataset",
    "worst_pair",
    "fit_seconds",
]


@dataclass(frozen=True)
class Section:
    board: Leaderboard
    leaderboard: ReportTable
    significance: str
    closed_form_losses: str
    figures: list[Figure]
    maps: HeatMaps | None
    details: list[ReportTable]

    @classmethod
    def from_leaderboard(cls, board: Leaderboard, published: pd.DataFrame | None) -> "Section":
        leaderboard = tables.leaderboard(board, _OVERALL if board.overall else tables.STATISTICS)
        details = [sweeps.build_table(board)] if board.swept else []
        details.append(tables.per_pair(board, published))
        if board.overall:
            details.append(tables.fit_times(board))
        maps, significance = heat_maps(board), summarize_significance(board)
        figures = draw(board, maps, significance)
        losses = describe_closed_form_losses(board)
        shown = [table for table in details if table.groups]
        return cls(board, leaderboard, significance, losses, figures, maps, shown)

    @property
    def title(self) -> str:
        if self.board.swept:
            return "Learning curve" if self.board.is_learning_curve else "Sweep"
        return "Overall" if self.board.overall else "Leaderboard"

    @property
    def for_paper(self) -> list[ReportTable]:
        return [self.leaderboard, *self.details] if self.board.overall else self.details

    @property
    def notes(self) -> list[str]:
        """What the tables for a paper leave out. They show no intervals."""
        notes = [note for table in self.details for note in table.notes if note != tables.INTERVALS]
        findings = [self.significance, self.closed_form_losses]
        return list(filter(None, [*findings, *notes, *self.board.problems]))
