"""The `mda` command. Each subcommand imports the library only when it runs."""

import sys
import warnings
from io import TextIOWrapper
from typing import Annotated

import typer

from mda import __version__
from mda.cli import adapt, leaderboard, listing, plugins, predict, profile, report
from mda.cli.console import show_error, show_warning
from mda.errors import MdaError, gpu_memory_explained
from mda.stopping import Terminated

app = typer.Typer(
    help="Closed-form domain adaptation, and a benchmark to compare it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(leaderboard.leaderboard)
app.command()(report.report)
app.command()(profile.profile)
app.command()(listing.methods)
app.command()(listing.datasets)
app.command()(plugins.new)
app.command()(plugins.check)
app.command()(adapt.adapt)
app.command()(predict.predict)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mda-bench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    warnings.showwarning = show_warning
    if isinstance(sys.stdout, TextIOWrapper):  # A pipe on Windows cannot hold every character.
        sys.stdout.reconfigure(errors="replace")
    try:
        with gpu_memory_explained():
            app(prog_name="mda")
    except (MdaError, MemoryError, OSError) as error:
        show_error(str(error) or "Out of memory.")
        sys.exit(2)
    except Terminated:
        sys.exit(143)
