"""The terminal. Results go to standard output, and everything else to standard error."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(stderr: bool = False) -> "Console":
    from mda.cli.escaping_console import EscapingConsole

    # Messages quote users' text, which must not be read as markup.
    return EscapingConsole(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(message: str, style: str | None = None) -> None:
    console(stderr=True).print(message, style=style, soft_wrap=True)


def show_error(message: str) -> None:
    say(f"Error: {message}", "red")


def show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    say(f"Warning: {message}", "yellow")
