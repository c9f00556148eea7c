"""The names of the columns that `adapt` and `predict` add to a table."""

import re
from collections.abc import Iterable, Sequence

from mda.data.columns import normalize_name

#: In the order in which they are written.
GENERATED_COLUMNS = ("prediction", "score", "probability", "explanation", "ask")

_GENERATED_NAME = re.compile(f"(?:new)*({'|'.join(GENERATED_COLUMNS)})")


def get_generated_name(column: str) -> str | None:
    """Return the entry of `GENERATED_COLUMNS` that a header such as "New Score" stands for."""
    match = _GENERATED_NAME.fullmatch(normalize_name(column))
    return match[1] if match else None


def group_generated_headers(header: Iterable[str]) -> dict[str, list[str]]:
    """Return the headers that stand for each of `GENERATED_COLUMNS`, the latest run's first."""
    # Each run adds the prefix "new_" to a name that is taken, so the longest is the latest.
    latest_first = sorted(header, key=lambda column: len(normalize_name(column)))[::-1]
    groups: dict[str, list[str]] = {name: [] for name in GENERATED_COLUMNS}
    for column in latest_first:
        if name := get_generated_name(column):
            groups[name].append(column)
    return groups


def is_output_header(header: Iterable[str]) -> bool:
    names = set(map(get_generated_name, header))
    return names >= {"prediction", "score", "probability"} or names >= {"prediction", "ask"}


def list_generated_headers(header: Sequence[str]) -> list[str]:
    """Return the generated names from an output's prediction column on. Earlier ones are data."""
    if not is_output_header(header):
        return []
    names = list(map(get_generated_name, header))
    return [column for column in header[names.index("prediction") :] if get_generated_name(column)]
