"""The plots of a board, as SVG and PDF. Each is None if the board has too little to show.

A plot has no title or caption, so that a paper can give it its own.
"""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from scipy.optimize import isotonic_regression

from mda.evaluation.results import TASK_SWEEPS
from mda.evaluation.statistics import Floats
from mda.report import style, wording
from mda.report.heat_maps import HeatMaps
from mda.report.style import Drawing
from mda.report.summary import Leaderboard
from mda.report.sweeps import compute_curves

_WIDTH = 3.9
#: Inches that a line of text needs.
_LINE = 0.19
#: Inches that a digit needs.
_CHARACTER_WIDTH = 0.09
_MARKERS = "osD^v"
_TASK_AXES = {
    "source-rows": "Labelled rows of each source",
    "target-labels": "Labelled target rows",
    "terms": "Terms in the vocabulary",
}
#: A learning curve has a logarithmic axis if its sizes span at least this ratio.
_MIN_LOG_RATIO = 8


def frontier(board: Leaderboard) -> Drawing | None:
    """The score against time, with a staircase through the methods that none beats on both."""
    methods = board.ranked.dropna(subset="fit_seconds")
    if methods.empty:
        return None
    seconds = methods["fit_seconds"].clip(lower=1e-3).to_numpy()
    scores = 100 * methods["score"].to_numpy()
    by_time = np.lexsort((-scores, seconds))
    reached = np.maximum.accumulate(scores[by_time])
    efficient = by_time[np.diff(reached, prepend=-1) > 0]

    decades = np.arange(np.floor(np.log10(seconds.min() / 1.2)), np.log10(seconds.max() * 12))
    times = 10.0**decades
    margin = max(0.5, 0.08 * np.ptp(scores))
    low, high = scores.min() - margin, scores.max() + margin
    height = _height(len(methods) + 2, 1.0)
    with style.plot(_WIDTH, height) as axes:
        axes.set(xscale="log", xlim=times[[0, -1]], ylim=(low, high))
        axes.set(xlabel=f"Time to fit a {board.fit_unit}", ylabel=_label_score(board))
        axes.set_xticks(times, [f"{time:,g} s" for time in times])
        axes.minorticks_off()
        axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
        axes.grid(axis="x")
        steps = [*seconds[by_time], times[-1]], [*reached, reached[-1]]
        axes.step(*steps, where="post", color=style.COLOURS[0], linewidth=1.2)
        colours = [style.COLOURS[0] if i in efficient else style.MUTED for i in range(len(methods))]
        axes.scatter(seconds, scores, c=colours, edgecolors="white", s=52, zorder=3)

        # Names stand in a column at the side, where thirty of them cannot collide.
        levels = _separate_levels(scores, (high - low) * _LINE / height, low, high)
        edge = times[-1] * (times[-1] / times[0]) ** 0.07
        for name, x, y, level, colour in zip(
            methods.index, seconds, scores, levels, colours, strict=True
        ):
            leader = [x, times[-1], edge], [y, y, level]
            axes.plot(*leader, color=style.FAINT, linewidth=0.7, clip_on=False, zorder=1)
            axes.text(
                edge, level, f"\N{NO-BREAK SPACE}{wording.one_line(name)}", c=colour, va="center"
            )
        return Drawing(axes)


def by_pair(board: Leaderboard, column: str, label: str) -> Drawing | None:
    """A row per pair and a dot per method: the best few and source-only named, the rest grey."""
    points = 100 * board.by_pair(column).dropna(how="all")
    if points.empty:
        return None
    leaders = points.index.drop(board.baseline_method, errors="ignore")[: len(_MARKERS)]
    styles = {name: (style.COLOURS[i], _MARKERS[i]) for i, name in enumerate(leaders)}
    if board.baseline_method in points.index:
        styles[board.baseline_method] = style.INK, "x"
    others = points.drop(index=list(styles))

    rows = np.arange(len(board.pairs))
    with style.plot(_WIDTH + 0.7, _height(len(rows) + 1, 0.3)) as axes:
        _name_rows(axes, wording.pair_names(board.pairs))
        axes.axvline(0, color=style.MUTED, linewidth=0.8)
        axes.set_xlabel(label)
        dots = {
            name: axes.plot(points.loc[name], rows, marker, c=colour, markersize=5.5, zorder=3)[0]
            for name, (colour, marker) in styles.items()
        }
        if len(others):
            rest = others.to_numpy().ravel(), np.tile(rows, len(others))
            dots[f"{len(others)} more"] = axes.plot(*rest, ".", color="#b4bcc7")[0]
        names = map(wording.one_line, dots)
        axes.legend(dots.values(), names, loc=(0, 1), ncols=3, handletextpad=0.1, columnspacing=1)
        return Drawing(axes)


def ranking(board: Leaderboard) -> Drawing | None:
    """A critical-difference diagram turned on its side, so that any number of names fit."""
    if board.ranking is None:
        return None
    ranks, runs = board.ranking.mean_ranks, board.ranking.runs
    n = len(ranks)
    with style.plot(_WIDTH, _height(n + 1, 0.3)) as axes:
        _name_rows(axes, ranks.index)
        axes.set(xlim=(1 - 0.05 * n, 1.05 * n), xlabel=f"Mean rank over {board.unit}s (1 is best)")
        ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, n)
        axes.set_xticks(np.unique([1, *(tick for tick in ticks if 1 < tick <= n)]))
        axes.plot(ranks, range(n), "o", markersize=6.5)
        beside = axes.get_yaxis_transform()
        for lane, (first, last) in enumerate(runs):
            bar = [1.01 + 0.025 * lane] * 2, [first - 0.2, last + 0.2]
            axes.plot(*bar, color=style.INK, linewidth=2.5, transform=beside, clip_on=False)
        return Drawing(axes)


def sweep(board: Leaderboard, setting: str) -> Drawing | None:
    """The score against one setting: a line for each method and value of the other settings."""
    curves = compute_curves(board, setting)
    scores = 100 * curves.scores.dropna(how="all")
    if scores.empty:
        return None
    with style.plot(_WIDTH, 2.6) as axes:
        positions = _scale_sweep_axis(axes, setting, curves.values)
        styles = zip(cycle(style.COLOURS), cycle(_MARKERS))
        baseline_markers = cycle("x+1234")
        lines = []
        # Lines with error bars are a few points apart, or the bars would hide each other.
        spacing = min(3, 12 / len(scores)) if curves.stds.notna().any(axis=None) else 0
        offsets = spacing * (np.arange(len(scores)) - (len(scores) - 1) / 2)
        for (name, row), offset in zip(scores.iterrows(), offsets, strict=True):
            if name in curves.baselines:
                colour, marker, line_style = style.INK, next(baseline_markers), "--"
            else:
                (colour, marker), line_style = next(styles), "-"
            lines += axes.plot(positions, row, c=colour, marker=marker, ls=line_style, ms=5, lw=1.2)
            std = 100 * curves.stds.loc[name]
            bars = axes.vlines(positions, row - std, row + std, colour, lw=0.8, alpha=0.6)
            shifted = axes.transData + Affine2D().translate(offset, 0)
            lines[-1].set_transform(shifted)
            bars.set_transform(shifted)
        axes.set(
            xlabel=_TASK_AXES.get(setting, wording.one_line(setting)), ylabel=_label_score(board)
        )
        axes.grid()
        names = map(wording.one_line, scores.index)
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1))
        return Drawing(axes)


def _scale_sweep_axis(axes: Axes, setting: str, values: list[Any]) -> Floats:
    """Set a tick for each of `values`, and return their positions."""
    positions = np.arange(len(values), dtype=float)
    labels = list(map(wording.one_line, values))
    if setting in TASK_SWEEPS:
        positions = np.array(values, dtype=float)
        labels = [f"{value:,}" for value in values]
        positive = positions[positions > 0]
        if len(positive) > 1 and positive.max() >= _MIN_LOG_RATIO * positive.min():
            # The logarithmic scale is linear below the least positive value, so that it can show 0.
            axes.set_xscale("symlog", linthresh=positive.min(), linscale=0.3)
            axes.minorticks_off()
    axes.set_xticks(positions, labels)
    # A label that would overlap the one before it is omitted.
    scaled = axes.xaxis.get_transform().transform(positions)
    inches = _WIDTH * 0.9 * (scaled - scaled[0]) / (np.ptp(scaled) or 1)
    occupied = -np.inf
    for label, centre in zip(axes.get_xticklabels(), inches, strict=True):
        half_width = _CHARACTER_WIDTH * len(label.get_text()) / 2
        if centre - half_width > occupied:
            occupied = centre + half_width
        elif setting in TASK_SWEEPS:
            label.set_visible(False)
        else:  # A category cannot be read off its neighbours.
            axes.tick_params(axis="x", labelrotation=90)
    return positions


def heat_maps(board: Leaderboard, maps: HeatMaps) -> Drawing:
    """The page's heat maps, for a paper. All share one axes, since each axes is slow to draw."""
    width, height = len(maps.targets), len(maps.sources)
    longest = max(len(name) for name in (*maps.sources.values(), *maps.targets.values()))
    titles = [wording.one_line(method.text) for method, _ in maps.grids]
    # Distances are in cells, which are as wide as about five letters.
    label = 0.3 + longest / 5
    upright = longest > 4
    top = label if upright else 0.8
    across = max(label + width, label + max(map(len, titles)) / 4.5) + 0.3
    down = top + height + 1.2
    n_columns = min(len(titles), max(1, int(22 // across)))
    size = n_columns * across, -(-len(titles) // n_columns) * down
    with style.plot(0.36 * size[0], 0.28 * size[1]) as axes:

        def write(x: float, y: float, text: str, **how: Any) -> None:
            look: dict[str, Any] = {
                "ha": "center",
                "va": "center",
                "size": 7.5,
                "color": style.MUTED,
            }
            axes.text(x, y, wording.one_line(text), **look | how)

        squares, shades = [], []
        for i, (title, (_, cells)) in enumerate(zip(titles, maps.grids, strict=True)):
            left, upper = i % n_columns * across + label, i // n_columns * down + top + 0.8
            write(left, upper - top - 0.3, title, ha="left", size=8.5, color=style.INK)
            xs = {name: left + j for j, name in enumerate(maps.targets)}
            ys = {name: upper + j for j, name in enumerate(maps.sources)}
            for name, x in xs.items():
                write(x + 0.5, upper - 0.1, maps.targets[name], va="bottom", rotation=90 * upright)
            for name, y in ys.items():
                write(left - 0.15, y + 0.5, maps.sources[name], ha="right")
            for (source, target), cell in cells.items():
                x, y, shade = xs[target], ys[source], cell.value or 0
                squares.append([(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)])
                shades.append(shade)
                write(x + 0.5, y + 0.5, cell.text, color="white" if shade > 0.66 else style.INK)
        colours = LinearSegmentedColormap.from_list("", ["#e1f0fa", "#4aa3dc", "#13496c"])(shades)
        axes.add_collection(PolyCollection(squares, facecolors=colours, edgecolors="white"))
        axes.set(xlim=(0, size[0]), ylim=(size[1], 0), xticks=[], yticks=[], frame_on=False)
        axes.set(xlabel="Target", ylabel="Source")
        return Drawing(axes)


def _height(n_lines: int, line_height: float) -> float:
    """Give each line `line_height` inches up to three in all, and then what its text needs."""
    return max(min(line_height * n_lines, 3.0), _LINE * n_lines)


def _name_rows(axes: Axes, names: Iterable[str]) -> None:
    labels = [wording.one_line(name) for name in names]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", left=False, length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")


def _separate_levels(levels: Floats, gap: float, low: float, high: float) -> Floats:
    """Move descending levels at least `gap` apart, keeping them between `low` and `high`."""
    offsets = gap * np.arange(len(levels))
    nearest = isotonic_regression(levels + offsets, increasing=False).x
    return np.asarray(nearest.clip(low + offsets[-1], high) - offsets)


def _label_score(board: Leaderboard) -> str:
    return f"Mean {board.metric.label} (%)"
