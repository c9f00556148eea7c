"""The console class. It has its own module so that `mda --help` does not import Rich."""

from collections.abc import Iterable

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from mda.control_characters import escape_control_characters


class EscapingConsole(Console):
    """Prints control characters in text as escapes. Rich's own styles and cursor moves pass."""

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for text, style, control in super().render(renderable, options):
            yield Segment(text if control else escape_control_characters(text), style, control)
