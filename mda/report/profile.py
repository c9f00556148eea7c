"""A profile as a terminal table, and as files."""

import json
import re
from collections.abc import Callable, Iterable
from io import StringIO
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from mda.evaluation.records import encode_run
from mda.output_directory import OutputDirectory
from mda.profiling.results import AXES, Profile
from mda.report import style
from mda.report.documents import render_csv
from mda.report.wording import duration, one_line, percent
from mda.wording import plural

_PLOTS = {
    "accuracy": "Accuracy against time",
    "rows": "Time against rows",
    "features": "Time against features",
}
#: Each file of a profile, and a pattern that recognises it in a directory with no manifest.
_SIGNATURES = {
    "fits.csv": rb"\Astudy,method,weighting,seed,rows,features,epoch_limit,.*,accuracy\r?\n",
    "summary.csv": rb"\Amethod,weighting,repeats,converged,.*,features_exponent\r?\n",
    "profile.json": rb'"fingerprint": (?s:.*)"command": "mda profile(?s:.*)\}\s*\Z',
    "profile.md": rb"\A# Profile\s+\$ mda profile(?s:.*)\(features\.svg\)\s*\Z",
    **{
        f"{name}.svg": rb">%b</text>(?s:.*)</svg>\s*\Z" % title.encode()
        for name, title in _PLOTS.items()
    },
}


def profile_table(profile: Profile) -> RenderableType:
    """The costs, the speed-ups, and what they were measured on."""
    summary, run = profile.summary, profile.run
    size = profile.fits.iloc[0]
    title = Text.assemble(
        (one_line(f"{run.dataset}, {profile.pair}"), "bold"),
        f": {run.protocol}, {size['rows']:,} rows of {size['features']:,} features",
    )
    costs = _grid("Method", "Weighting", "Fit time", "Peak memory", "Accuracy (%)")
    reference = one_line(summary.index[0])
    speedups = _grid(f"Speed-up of {reference}", "To the end of training", "To equal accuracy")
    growth = _grid("Time scaling", "Rows", "Features")
    for place, (method, row) in enumerate(summary.iterrows()):
        name = Text(one_line(method))
        time, accuracy = _spread(row, "fit_seconds", duration), _spread(row, "accuracy", percent)
        memory = f"{row.peak_bytes / 1e6:,.{1 if row.peak_bytes < 1e7 else 0}f} MB"
        costs.add_row(name, row.weighting, time, memory, accuracy)
        growth.add_row(name, _power("n", row.rows_exponent), _power("d", row.features_exponent))
        if place:
            speedups.add_row(Text("over ") + name, _times(row.speedup_to_end), _to_equal(row))
    notes = [
        f"Medians of {plural(summary['repeats'].iloc[0], 'fit')} after a warm-up, with their "
        "range. Scaling exponents are fitted to the measured sizes.",
        "; ".join(f"{name}: {value}" for name, value in run.hardware.items()),
    ]
    stopped = [
        Text(f"{one_line(method)} reached its epoch limit before it converged.", "yellow")
        for method in summary.index[~summary["converged"]]
    ]
    tables = [part for grid in (costs, speedups, growth) if grid.rows for part in (grid, Text())]
    return Group(title, Text(), *tables, *stopped, *(Text(note, "dim") for note in notes))


def open_profile_directory(path: Path, inputs: Iterable[Path] = ()) -> OutputDirectory:
    """Raise `InputError` if writing a profile to `path` would change a user's file or an input."""
    outputs = OutputDirectory(path, "profile")
    if not outputs.has_manifest:
        contents = {name: outputs.read_file(name) for name in _SIGNATURES}
        matching = [name for name in contents if re.search(_SIGNATURES[name], contents[name])]
        for name in matching if "profile.json" in matching else ():
            outputs.adopt_file(name, is_verified=False)
    outputs.check_replaceable(_SIGNATURES, inputs)
    return outputs


def write_profile(profile: Profile, outputs: OutputDirectory) -> None:
    """Write fits.csv, summary.csv, profile.json, three plots, and profile.md, which shows them."""
    record = json.dumps(encode_run(profile.run) | {"pair": profile.pair}, indent=2)
    contents = {
        "fits.csv": render_csv([profile.fits]),
        "summary.csv": render_csv([profile.summary.reset_index()]),
        "profile.json": f"{record}\n".encode(),
    }
    for name in _PLOTS:
        with style.plot(4.6, 2.9) as axes:
            for method, colour in zip(profile.summary.index, cycle(style.COLOURS)):
                if name in AXES:
                    _draw_scaling(axes, profile, method, name, colour)
                else:
                    _draw_accuracy(axes, profile, method, colour)
            _finish(axes, _PLOTS[name])
            contents[f"{name}.svg"] = style.render_svg(axes)
    text = StringIO()
    Console(file=text, width=96, color_system=None).print(profile_table(profile))
    lines = [f"$ {one_line(profile.run.command)}", "", *text.getvalue().splitlines()]
    page = ["# Profile", "\n".join(f"    {line}".rstrip() for line in lines)]
    page += [f"![{title}]({name}.svg)" for name, title in _PLOTS.items()]
    contents["profile.md"] = ("\n\n".join(page) + "\n").encode(errors="replace")
    outputs.save_adopted_files()
    outputs.write_files(contents)


def _grid(first: str, *others: str) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    grid.add_column(Text(first), overflow="fold")
    for title in others:
        grid.add_column(title, justify="right")
    return grid


def _spread(row: Any, name: str, write: Callable[[float], str]) -> Text:
    low, high = write(row[f"{name}_min"]), write(row[f"{name}_max"])
    return Text.assemble(write(row[name]), (f" ({low}–{high})" if low != high else "", "dim"))


def _times(factor: float) -> str:
    return f"{factor:,.0f}×" if factor >= 9.95 else f"{factor:#.2g}×"


def _to_equal(row: Any) -> str:
    if np.isnan(row.speedup_to_equal):
        return "not reached"
    epochs = "" if np.isnan(row.epochs_to_equal) else plural(int(row.epochs_to_equal), "epoch")
    return _times(row.speedup_to_equal) + (epochs and f" ({epochs})")


def _power(letter: str, exponent: float) -> str:
    return "" if np.isnan(exponent) else f"{letter}^{exponent:z.1f}"


def _draw_accuracy(axes: Axes, profile: Profile, method: str, colour: str) -> None:
    """A line through the fits that were stopped early, and a dot for each that ran to its end."""
    curve, ends = profile.curve(method), profile.study("repeat", method)
    axes.plot(curve["fit_seconds"], 100 * curve["accuracy"], ".-", color=colour, linewidth=1.2)
    axes.plot(ends["fit_seconds"], 100 * ends["accuracy"], "o", c=colour, label=one_line(method))
    if method == profile.summary.index[0]:
        goal = 100 * profile.summary["accuracy"].iloc[0]
        axes.axhline(goal, color=colour, linewidth=0.8, linestyle="--")
    axes.set(xlabel="Time to fit (s)", ylabel="Accuracy on the target (%)")


def _draw_scaling(axes: Axes, profile: Profile, method: str, axis: str, colour: str) -> None:
    seconds = profile.scaling(method, axis)
    axes.loglog(seconds.index, seconds, "o-", color=colour, label=one_line(method))
    axes.set(xlabel=axis.capitalize(), ylabel="Time to fit (s)")
    axes.set_xticks(seconds.index, [f"{size:,}" for size in seconds.index])
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _finish(axes: Axes, title: str) -> None:
    axes.set_title(title)
    if axes.get_xscale() == "linear":
        axes.set_xlim(left=0)
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
