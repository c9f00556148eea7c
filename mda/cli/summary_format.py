"""The layout that the summaries of `mda adapt` and `mda predict` share."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from mda.cli.console import console

HEADING_WIDTH = 24
#: With more classes, a line of class shares names only the largest.
MAX_LISTED_CLASSES = 6


def print_summary(lines: Mapping[str, str]) -> None:
    indent = " " * (HEADING_WIDTH + 1)
    for heading, text in lines.items():
        entry = f"{heading:<{HEADING_WIDTH}} {text}"
        console().print(entry.replace("\n", f"\n{indent}"), soft_wrap=True)


def format_class_shares(shares: Mapping[Any, float]) -> str:
    entries = [(fraction, f"{name} {fraction:.1%}") for name, fraction in shares.items()]
    return join_largest_classes(entries)


def join_largest_classes(entries: list[tuple[float, str]]) -> str:
    """Join the texts of (prevalence, text) entries: all in order, or else the largest."""
    if len(entries) <= MAX_LISTED_CLASSES:
        return ", ".join(text for _, text in entries)
    largest = sorted(entries, key=itemgetter(0), reverse=True)[: MAX_LISTED_CLASSES // 2]
    listed = ", ".join(text for _, text in largest)
    return f"{listed}, and {len(entries) - len(largest)} more classes"
