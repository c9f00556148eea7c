"""The score from each source to each target, as one small grid per method."""

from dataclasses import dataclass

from mda.report import wording
from mda.report.summary import Leaderboard
from mda.report.tables import TableCell, method_cell


@dataclass(frozen=True)
class HeatMaps:
    #: Short names, by full name.
    sources: dict[str, str]
    targets: dict[str, str]
    #: For each method, its cells by (source, target). A cell's value is its shade, 0 to 1.
    grids: list[tuple[TableCell, dict[wording.PairNames, TableCell]]]


def heat_maps(board: Leaderboard) -> HeatMaps | None:
    """The ranked methods on one colour scale; nothing where grids would add nothing to a table."""
    scores = board.by_pair("score")
    sources, targets = map(set, zip(*board.pairs, strict=True))
    # Where no two pairs share a domain, a grid is only its diagonal.
    separate = len(sources | targets) == 2 * len(board.pairs)
    if board.in_domain or board.overall or board.swept or separate or scores.empty:
        return None
    low, high = scores.min(axis=None), scores.max(axis=None)
    grids = [
        (
            method_cell(board, name),
            {
                pair: TableCell(wording.percent(value), round((value - low) / (high - low or 1), 2))
                for pair, value in zip(board.pairs, row, strict=True)
            },
        )
        for name, row in scores.iterrows()
    ]
    short = wording.initials(board.pairs)
    rows, columns = (
        {name: wording.abbreviated(name, short) for name in sorted(side)}
        for side in (sources, targets)
    )
    return HeatMaps(rows, columns, grids)
