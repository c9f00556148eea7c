"""Which plots a leaderboard gets, and their file names."""

from dataclasses import dataclass

from mda.evaluation.results import TASK_SWEEPS
from mda.report import plots, wording
from mda.report.heat_maps import HeatMaps
from mda.report.style import Drawing
from mda.report.summary import Leaderboard


@dataclass(frozen=True)
class Figure:
    #: The stem of its files.
    name: str
    title: str
    #: Empty if the page does not show this drawing.
    caption: str
    drawing: Drawing


def draw(board: Leaderboard, maps: HeatMaps | None, significance: str) -> list[Figure]:
    figures = []
    metric, baseline = board.metric, board.baseline_method

    def add(name: str, title: str, caption: str, drawing: Drawing | None) -> None:
        if drawing:
            if caption and board.warning:
                caption += f" This plot {board.warning}."
            figures.append(Figure(name, title, caption, drawing))

    for setting in board.swept:
        name = wording.format_sweep_name(setting)
        caption = f"Mean over {board.unit}s. The dashed line is {baseline}."
        if board.methods["std"].notna().any():
            caption += " Bars are one standard deviation over seeds."
        if setting not in TASK_SWEEPS:
            caption += " The horizontal axis is not to scale."
        add(name, f"{metric.title} against {setting}", caption, plots.sweep(board, setting))
    if not board.is_learning_curve:
        caption = f"The line is the Pareto frontier of {metric.label} and time."
        add("frontier", f"{metric.title} against time", caption, plots.frontier(board))
    if board.swept:
        return figures
    caption = f"A bar joins methods that are not significantly different. {significance}"
    add("ranking", "Ranking", caption, plots.ranking(board))
    key = wording.explain_pair_names(board.pairs)
    if not board.in_domain_scores.empty:
        caption = f"{metric.title} below the in-domain row. Left is better."
        drawing = plots.by_pair(board, "transfer_loss", "Transfer loss (points)")
        add("transfer-loss", "Transfer loss by pair", f"{caption} {key}", drawing)
    elif len(board.pairs) > 1:
        caption = f"{metric.title} above the {baseline} row. Right is better."
        drawing = plots.by_pair(board, "gain", f"Gain over {wording.one_line(baseline)} (points)")
        add("gain", f"Gain by {board.unit}", f"{caption} {key}", drawing)
    if maps:
        add("heat-maps", "Source × target", "", plots.heat_maps(board, maps))
    return figures
