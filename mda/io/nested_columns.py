"""Dotted paths into nested values, such as `data.text` or `annotations.0.label`, as columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mda.data.columns import COLUMN_ALIASES, Columns, SourceName, to_python_values
from mda.errors import InputError

_BRACKETED_INDEX = re.compile(r"\[(-?\d+)\]")
_INDEX = re.compile(r"-?\d{1,9}")
_MAX_LISTED_KEYS = 20


def add_nested_columns(
    source_name: SourceName, frames: Iterable[pd.DataFrame], columns: Columns
) -> Iterator[pd.DataFrame]:
    """Append a column for each name in `columns` that is not a column but a path into one.

    A path that matches no row raises after the last frame, unless it is the label's.
    """
    keys_by_name: dict[str, list[str]] | None = None
    matched_names = {columns.label}
    for frame in frames:
        if keys_by_name is None:
            keys_by_name = _find_paths(frame, columns)
        new_columns = {}
        for name, (root, *keys) in keys_by_name.items():
            values = [_resolve_path(cell, keys) for cell in to_python_values(frame[root])]
            new_columns[name] = pd.Series(values, frame.index, object)
            if any(value is not None for value in values):
                matched_names.add(name)
        yield frame.assign(**new_columns) if new_columns else frame
    for name, (root, *_) in (keys_by_name or {}).items():
        if name not in matched_names:
            example = _list_leaf_paths(frame[root].iloc[0], root)
            listed_paths = list(dict.fromkeys(example))[:_MAX_LISTED_KEYS]
            raise InputError(
                f"{source_name}: no row has a value at the path {name!r}. Row {frame.index[0]} "
                f"has {listed_paths}."
            )


def _find_paths(frame: pd.DataFrame, columns: Columns) -> dict[str, list[str]]:
    """Return the keys of each name that starts with a column of `frame`, but is not one."""
    names = [name for role in COLUMN_ALIASES for name in columns.get_explicit_names(role)]
    names += [*columns.features, *columns.categorical]
    paths = {name: _BRACKETED_INDEX.sub(r".\1", name).split(".") for name in names}
    return {
        name: keys
        for name, keys in paths.items()
        if name not in frame and keys[0] in frame and _may_be_nested(frame[keys[0]])
    }


def _may_be_nested(column: pd.Series) -> bool:
    values = [value for value in to_python_values(column) if value is not None]
    return not values or any(isinstance(value, dict | list | np.ndarray) for value in values)


def _resolve_path(cell: Any, keys: Sequence[str]) -> Any:
    """Return the value at `keys`: None if there is none, and a list if there are several."""
    matches = [cell]
    for key in keys:
        matches = [child for match in matches for child in _find_children(match, key)]
    return matches[0] if len(matches) == 1 else matches or None


def _find_children(value: Any, key: str) -> list[Any]:
    """A key that is not an index applies to every element of a list."""
    if isinstance(value, dict):
        return [] if value.get(key) is None else [value[key]]
    if not isinstance(value, list | np.ndarray):
        return []
    if _INDEX.fullmatch(key):
        return [value[int(key)]] if -len(value) <= int(key) < len(value) else []
    return [child for element in value for child in _find_children(element, key)]


def _list_leaf_paths(value: Any, prefix: str) -> list[str]:
    if isinstance(value, dict):
        children = [(child, f"{prefix}.{key}") for key, child in value.items()]
    elif isinstance(value, list | np.ndarray):
        children = [(child, prefix) for child in value]
    else:
        return [prefix[:200]]
    return [path for child in children for path in _list_leaf_paths(*child)]
