"""Progress displays. They vanish when done; a log gets plain lines instead."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from mda.cli.console import console, say
from mda.progress import watching

if TYPE_CHECKING:
    from mda.evaluation.results import Results


def _bar() -> Progress:
    text = (TextColumn(f, markup=False) for f in ("{task.description}", "{task.fields[stage]}"))
    columns = SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), *text
    return Progress(*columns, console=console(stderr=True), transient=True, refresh_per_second=2)


def _count(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,}/{total:,}"


@contextmanager
def live_leaderboard() -> Iterator[Callable[["Results", float], None]]:
    """The table as it fills in, over a bar with the time remaining."""
    from mda.report import leaderboard_table

    bar, terminal = _bar(), console(stderr=True)
    task = bar.add_task("Loading", total=1, stage="")
    start = logged = monotonic()
    shown_results = None

    def watch(results: "Results", done: float) -> None:
        nonlocal start, logged, shown_results
        start = start if done else monotonic()
        left = timedelta(seconds=round((monotonic() - start) * (1 - done) / (done or 1)))
        status = f"{done:.0%}, about {left} left" if done else "0%"
        bar.update(task, completed=done, description=status, stage="")
        if terminal.is_terminal:
            if results is not shown_results:
                live.update(Group(leaderboard_table(results), bar))
                shown_results = results
        elif monotonic() - logged > 10:
            say(f"{len(results.table)} rows done; {status}")
            logged = monotonic()

    with (
        Live(bar, console=terminal, transient=True, refresh_per_second=2) as live,
        watching(lambda stage, *at: bar.update(task, stage=f"{stage} {_count(*at)}")),
    ):
        yield watch


@contextmanager
def live_stages() -> Iterator[None]:
    """One bar, for whichever stage the library last reported."""
    shown, logged = "", 0.0

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal shown, logged
        bar.update(task, description=stage, completed=done, total=total, stage=_count(done, total))
        if not bar.console.is_terminal and (stage != shown or monotonic() - logged > 10):
            say(f"{stage} {_count(done, total)}")
            shown, logged = stage, monotonic()

    with _bar() as bar, watching(show):
        task = bar.add_task("Starting", total=None, stage="")
        yield
