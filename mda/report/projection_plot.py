"""Scatter plots of a projection, by domain and by class."""

from itertools import cycle, product
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from mda.control_characters import escape_control_characters
from mda.evaluation.projection import Projection
from mda.report.style import COLOURS, Drawing, plot

#: A marker and a colour for each domain or class. With more than these, there is no legend.
_STYLES = list(product("o^sD", COLOURS))


def draw_projection(projection: Projection, samples: pd.DataFrame) -> Drawing:
    """Return a 2 × 2 grid of scatter plots. `samples` has each point's domain and label."""
    columns = {"Before": projection.before, "After": projection.after}
    rows = {"By domain": samples["domain"], "By class": samples["label"]}
    with plot(6, 5.4) as axes:
        axes.set_axis_off()
        for row_index, (row_title, groups) in enumerate(rows.items()):
            for column_index, (column_title, coordinates) in enumerate(columns.items()):
                panel = axes.inset_axes((0.52 * column_index, 0.52 * (1 - row_index), 0.48, 0.48))
                panel.set(xticks=[], yticks=[])
                panel.set_title("" if row_index else column_title)
                panel.set_ylabel("" if column_index else row_title)
                _draw_groups(panel, coordinates, groups, has_legend=bool(column_index))
        return Drawing(axes)


def _draw_groups(
    axes: Axes, coordinates: NDArray[Any], groups: pd.Series, has_legend: bool
) -> None:
    codes, names = pd.factorize(groups, sort=True)
    lines = []
    for code, (marker, colour) in zip(range(len(names)), cycle(_STYLES)):
        x, y = coordinates[codes == code].T
        lines += axes.plot(x, y, marker, color=colour, markersize=3, markeredgewidth=0, alpha=0.6)
    if has_legend and len(names) <= len(_STYLES):
        labels = [escape_control_characters(str(name)) for name in names]
        column_count = 1 + len(names) // 13  # Twelve entries fit beside a panel.
        axes.legend(
            lines,
            labels,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            markerscale=2,
            ncols=column_count,
        )
