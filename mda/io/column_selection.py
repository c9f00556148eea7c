"""Selection of a table's input columns, with the reason why each other column is unused."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import pandas as pd

from mda.data.columns import COLUMN_ALIASES, Columns, SourceName, match_names, normalize_name
from mda.data.schema import InputColumn, InputSchema
from mda.errors import InputError
from mda.io.column_kinds import (
    build_numeric_column,
    has_no_words,
    infer_column,
    is_id_column,
    is_mostly_text,
)
from mda.io.output_header import get_generated_name
from mda.io.table import Table

#: The reason for not using a column of a table whose input columns are named, or that has a text.
NOT_NAMED = "not named"
MAX_LISTED_NAMES = 12


def match_columns(path: SourceName, header: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Return the columns that match `patterns` (names or globs), in the order of `patterns`."""
    patterns = list(map(str, patterns))
    header_by_name = match_names(patterns, header)
    names = []
    for pattern in patterns:
        if pattern in header_by_name:
            names.append(header_by_name[pattern])
        elif matches := [name for name in header if fnmatchcase(name, pattern)]:
            names += matches
        else:
            raise InputError(f"{path} has no feature column {pattern!r}.")
    return list(dict.fromkeys(names))


def find_text_columns(path: SourceName, frame: pd.DataFrame, columns: Columns) -> list[str]:
    """Return the text columns that are named, or else the one that has a default name."""
    header = list(frame)
    if columns.texts:
        names = (Columns(text).require("text", path, header) for text in columns.texts)
        return list(dict.fromkeys(names))
    if columns.features and not columns.categorical:
        return []
    aliases = set(COLUMN_ALIASES["text"]) - {"text"}
    reserved = set(map(normalize_name, [*columns.features, *columns.categorical]))
    candidates = [
        name
        for name in header
        if normalize_name(name) not in reserved
        and not (normalize_name(name) in aliases and has_no_words(frame[name]))
    ]
    name = columns.find("text", path, candidates)
    if name is None:
        return []
    if normalize_name(name) == "text" or is_mostly_text(frame[name]):
        return [name]
    # A car's `body` or a sensor's occasional `comment` must not displace the other columns.
    roles = {name, *_find_role_columns(path, header, columns)}
    other_columns = (_infer_default_column(frame[other]) for other in header if other not in roles)
    return [] if any(isinstance(column, InputColumn) for column in other_columns) else [name]


def _find_role_columns(
    path: SourceName, header: Sequence[str], columns: Columns
) -> set[str | None]:
    """Return the label, domain and split columns."""
    roles = {columns.find("label", path, header)}
    for role in ("domain", "split"):
        # A column that only has the role's default name is a feature if the user names it as one.
        if columns.get_explicit_names(role) or not columns.is_named(role):
            roles.add(columns.find(role, path, header))
    return roles


def _infer_default_column(series: pd.Series) -> InputColumn | str:
    return "an id" if is_id_column(series) else infer_column(series)


def select_columns(path: SourceName, frame: pd.DataFrame, columns: Columns) -> InputSchema:
    """Return the schema of the named columns, or of every usable one if there is no text."""
    header = list(frame)
    texts = find_text_columns(path, frame, columns)
    roles = _find_role_columns(path, header, columns)
    candidates = [name for name in header if name not in roles and name not in texts]

    def match_candidates(patterns: Sequence[str]) -> list[str]:
        names = match_columns(path, header, patterns)
        for name in names:
            if name not in candidates and columns.is_named(name) and name not in texts:
                raise InputError(f"{path}: the column {name!r} has a role, so it is not a feature.")
        return [name for name in names if name in candidates]

    selected = {name: InputColumn("text", name) for name in texts}
    categorical = match_candidates(columns.categorical)
    for name in match_candidates(columns.features):
        column = infer_column(frame[name], is_requested=True)
        selected[name] = column if isinstance(column, InputColumn) else build_numeric_column(name)
    unused = {}
    for name in candidates:
        if name in categorical:
            selected[name] = InputColumn("categorical", name)
        elif name in selected:
            continue
        elif texts or columns.features:
            unused[name] = NOT_NAMED
        elif isinstance(column := _infer_default_column(frame[name]), InputColumn):
            selected[name] = column
        else:
            unused[name] = column
    if not selected:
        raise build_no_columns_error(path, unused)
    return InputSchema.from_columns(selected.values(), unused)


def complete_unused_columns(source: Table, target: Table, columns: Columns) -> InputSchema:
    """Return the schema, also with the unused columns that `select_columns` gave no reason for."""
    schema = target.schema
    unused = dict(schema.unused)
    known_names = {normalize_name(column.name) for column in schema.columns}
    for role in ("domain", "split") if schema.has_named_columns else ():
        name = columns.find(role, source.path, list(source.frame))
        if name and normalize_name(name) not in known_names:
            unused[name] = f"the {role}"
    known_names.update(Columns().expected_names, map(normalize_name, source.frame))
    for name in target.frame:
        if normalize_name(name) not in known_names and not get_generated_name(name):
            unused[name] = "only in the target"
    return replace(schema, unused=unused)


def build_no_columns_error(path: SourceName, unused: Mapping[str, str]) -> InputError:
    reasons = f": {format_unused_columns(unused)}" if unused else ""
    return InputError(
        f"{path} has no text column, and no other usable column{reasons}. "
        "Name the columns with --text, --features or --categorical."
    )


def format_unused_columns(unused: Mapping[str, str]) -> str:
    """Return the names, grouped by their reason: "a, b (empty); c (an id)"."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in unused.items():
        names_by_reason.setdefault(reason, []).append(name[:40] or '""')
    return "; ".join(
        f"{format_names(names)} ({reason})" for reason, names in names_by_reason.items()
    )


def format_names(names: Sequence[str]) -> str:
    if len(names) > MAX_LISTED_NAMES:
        names = [*names[:6], f"… {len(names) - 11:,} more …", *names[-5:]]
    return ", ".join(names)
