"""The look that all plots share, and how they are saved. Global settings are left alone."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fontTools import subset
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from mda.files import atomic

INK, MUTED, FAINT = "#1c2430", "#66707e", "#d9dee5"
#: Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]

#: Matplotlib's own font, and the characters that suffice for nearly every plot.
_FONT = "DejaVu Sans"
_COMMON_CHARACTERS = {*map(chr, range(32, 127)), *"\n\N{NO-BREAK SPACE}→−"}
_SETTINGS: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    # A name that holds $ is not a formula. Logarithmic axes therefore need their own formatter.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "grid.color": "#edf0f4",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "savefig.bbox": "tight",
    "savefig.dpi": 160,
    # Publishers refuse Type 3 fonts, which are the default.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mda",
}


@contextmanager
def plot(width: float, height: float) -> Iterator[Axes]:
    """Axes of this size in inches, with their labels outside it. Draw and save inside the block."""
    with _styled():
        yield Figure((width, height)).add_axes((0, 0, 1, 1))


@contextmanager
def _styled() -> Iterator[None]:
    with rc_context(_SETTINGS), warnings.catch_warnings():
        # SVG keeps text as text, so the reader's fonts supply what ours lack. PDF shows a box.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@cache
def _create_font_subset() -> TemporaryDirectory[str]:
    """Return a directory with a subset of the font, or each PDF would parse 6,000 glyphs."""
    directory = TemporaryDirectory()
    options = subset.Options(legacy_kern=True, notdef_outline=True, hinting=False)
    options.drop_tables += ["FFTM", "GPOS", "GSUB", "MATH"]
    with subset.load_font(findfont(_FONT), options, dontLoadGlyphNames=True) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text="".join(_COMMON_CHARACTERS))
        subsetter.subset(font)
        font.save(Path(directory.name, "subset.ttf"))
    return directory


class Drawing:
    """A finished plot. It holds no date, so the same results give the same bytes."""

    def __init__(self, axes: Axes) -> None:
        assert isinstance(axes.figure, Figure)
        # Finding the margins takes as long as drawing, so both formats share one search.
        self._axes, self._margins = axes, axes.figure.get_tightbbox().padded(0.1)
        text = self._render("svg", ["Creator", "Date", "Format", "Type"]).decode()
        # Every plot numbers its groups alike, and a page may hold an id only once.
        removed_pattern = r'\s*\n\s*|(?<=<g) id="\w+(\.\w+)?"'
        #: An <svg> element, which is also a whole file.
        self.svg = re.sub(removed_pattern, " ", text[text.index("<svg") :])

    def pdf(self) -> bytes:
        for text in self._axes.findobj(Text):
            if text.get_fontname() == _FONT and _COMMON_CHARACTERS.issuperset(text.get_text()):
                text.get_fontproperties().set_file(Path(_create_font_subset().name, "subset.ttf"))
        return self._render("pdf", ["CreationDate"])

    def _render(self, kind: str, omitted: list[str]) -> bytes:
        file, metadata = BytesIO(), dict.fromkeys(omitted)
        with _styled():
            _save(self._axes, file, kind, bbox_inches=self._margins, metadata=metadata)
        return file.getvalue()


def save(axes: Axes, path: Path) -> None:
    """Write the plot in the format that the suffix names, such as .svg or .png."""
    with atomic(path) as temporary_path:
        _save(axes, temporary_path, path.suffix[1:])


def render_svg(axes: Axes) -> bytes:
    file = BytesIO()
    _save(axes, file, "svg")
    return file.getvalue()


def _save(axes: Axes, target: Path | BytesIO, kind: str, **options: Any) -> None:
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(target, format=kind, **options)
