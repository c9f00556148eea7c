"""`mda new` and `mda check`."""

from pathlib import Path
from typing import Annotated

import typer

from mda.cli import options
from mda.cli.console import console

Name = Annotated[str, typer.Argument(metavar="NAME")]


def new(name: Name) -> None:
    """Write a file with a working variant of mSDA, to start from."""
    from mda.scaffold import write_plugin

    path = write_plugin(name, Path())
    console().print(
        f"Wrote {path}. Try it:\n"
        f"  mda check {name} --plugin {path}\n"
        f"  mda leaderboard --dataset movies --methods msda,{name} --plugin {path}",
        soft_wrap=True,
    )


def check(name: Name, plugins: options.Plugins = None, encoder: options.Encoder = None) -> None:
    """Run the estimator checks on a method, and suggest a fix for each failure."""
    from mda import registry
    from mda.evaluation.contract import check_method
    from mda.scaffold import file_name

    if not plugins and name not in registry.methods and Path(file_name(name)).is_file():
        plugins = [Path(file_name(name))]
    registry.load_plugins(plugins or ())
    failed = False
    for title, problem in check_method(registry.methods.find(name), encoder):
        console().print(
            f"{'FAIL' if problem else 'ok':<6}{title}", style="red" if problem else None
        )
        if problem:
            console().print(f"      {problem}", soft_wrap=True)
            failed = True
    raise typer.Exit(int(failed))
