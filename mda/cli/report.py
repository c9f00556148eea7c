"""`mda report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mda.cli.console import console, say
from mda.cli.imports import freeze_imports
from mda.cli.options import option
from mda.errors import InputError

if TYPE_CHECKING:
    from mda.evaluation.results import Results
    from mda.report.options import ReportOptions


def report(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Results of `mda leaderboard`.")
    ],
    out: Annotated[
        Path | None, option("Where to write. [default: DIR, if there is only one]", "DIR")
    ] = None,
    methods: Annotated[str | None, option("Show only these methods or groups.", "A,B")] = None,
    rename: Annotated[
        list[str] | None, option("Show a method under another name. May be repeated.", "OLD=NEW")
    ] = None,
    metric: Annotated[
        str | None,
        option("Metric to rank by. [default: the run's]", "accuracy|balanced-accuracy|macro-f1"),
    ] = None,
) -> None:
    """Write reports from stored results. Several directories are merged."""
    with freeze_imports():
        from mda.report.building import ReportJob

    job = ReportJob.from_arguments(directories, out, methods, _parse_renames(rename or ()), metric)
    job.write_reports()
    _print_tables(job.results, job.options)
    if job.output_directory:
        _print_location(job.output_directory)
    else:
        say("No file was written. Name a directory for the merged reports with --out.")


def print_results(directory: Path) -> None:
    from mda.evaluation.store import Store
    from mda.report.options import DEFAULT_OPTIONS

    _print_tables([store.results() for store in Store(directory).parts()], DEFAULT_OPTIONS)
    _print_location(directory)


def _print_tables(results: Sequence["Results"], options: "ReportOptions") -> None:
    from mda.report.terminal import render_results

    for table in render_results(results, options):
        console().print(table)


def _print_location(directory: Path) -> None:
    say(f"Wrote report.html, report.md, table.tex, results.csv and figures in {directory}")


def _parse_renames(items: Sequence[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for item in items:
        old_name, separator, new_name = map(str.strip, item.partition("="))
        if not separator:
            raise InputError(f"--rename takes OLD=NEW, got {item!r}.")
        if renames.setdefault(old_name, new_name) != new_name:
            raise InputError(f"--rename gives {old_name!r} two names.")
    return renames
