"""Resolution of column roles (text, label, domain, split) against a table's header."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from mda.errors import InputError, unknown

#: Identifies a table in messages: its path, or "the DataFrame".
type SourceName = Path | str

#: Normalised column names for each role. The role's name takes precedence over its aliases.
COLUMN_ALIASES = {
    "text": (
        *("text", "review", "reviews", "reviewtext", "reviewbody", "body", "content"),
        *("comment", "sentence", "message", "tweet", "document"),
    ),
    "label": ("label", "labels", "sentiment", "polarity", "class"),
    "domain": ("domain",),
    "split": ("split",),
}
_MAX_LISTED_COLUMNS = 20


@dataclass(frozen=True)
class Columns:
    """Explicit column names. A role that is not specified is matched by its default names.

    Parameters
    ----------
    text : str or list of str, optional
        One or more columns of text.
    label, domain, split : str, optional
    features : list of str, optional
        Columns of numbers or vectors. A name may be a glob pattern, such as "dim_*". Without
        `text` or `categorical`, they are used instead of a text.
    categorical : list of str, optional
        Columns of categories, such as integer codes. A name may be a glob pattern.
    """

    text: str | Sequence[str] | None = None
    label: str | None = None
    domain: str | None = None
    split: str | None = None
    features: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def __post_init__(self) -> None:
        for role in COLUMN_ALIASES:
            if isinstance(name := getattr(self, role), Integral):  # A DataFrame's column label.
                object.__setattr__(self, role, str(name))
        for attribute in ("features", "categorical"):
            names = getattr(self, attribute)
            names = [names] if isinstance(names, str) else () if names is None else names
            object.__setattr__(self, attribute, tuple(map(str, names)))

    @property
    def texts(self) -> list[str]:
        return self.get_explicit_names("text")

    @property
    def expected_names(self) -> set[str]:
        """The normalised names that identify a header row."""
        return self._role_names.union(self._feature_names, *COLUMN_ALIASES.values())

    def get_explicit_names(self, role: str) -> list[str]:
        value = getattr(self, role)
        if value is None or isinstance(value, str):
            return [value] if value else []
        return list(map(str, value))

    def is_named(self, column: str) -> bool:
        """Whether `features` or `categorical` has the full name of `column`, and not a pattern."""
        return normalize_name(column) in self._feature_names

    @cached_property
    def _feature_names(self) -> set[str]:
        return {normalize_name(name) for name in (*self.features, *self.categorical) if name}

    @property
    def _role_names(self) -> set[str]:
        names = (name for role in COLUMN_ALIASES for name in self.get_explicit_names(role))
        return set(map(normalize_name, names))

    def find(self, role: str, path: SourceName, header: Sequence[str]) -> str | None:
        """Return the column of `header` that has `role`, or None."""
        explicit_names = self.get_explicit_names(role)
        if explicit_names and explicit_names[0] in header:
            return explicit_names[0]
        for candidates in self._list_candidate_names(role):
            matches = [column for column in header if normalize_name(column) in candidates]
            if len(matches) > 1:
                raise InputError(
                    f"{path}: the {role} column is ambiguous: {matches}. Name one with --{role}."
                )
            if matches:
                return matches[0]
        return None

    def require(self, role: str, path: SourceName, header: Sequence[str]) -> str:
        """Return the column of `header` that has `role`, or raise `InputError`."""
        column = self.find(role, path, header)
        if column is not None:
            return column
        listed_names = [name[:40] for name in header[:_MAX_LISTED_COLUMNS]]
        if len(header) > _MAX_LISTED_COLUMNS:
            listed_names.append("…")
        if explicit_names := self.get_explicit_names(role):
            raise InputError(f"{path}: {unknown('column', explicit_names[0], listed_names)}")
        raise InputError(
            f"{path} has no {role} column. Its header is {listed_names}: rename a column to "
            f"{role!r}, or specify the {role} column with --{role}."
        )

    def _list_candidate_names(self, role: str) -> list[set[str]]:
        """Return sets of normalised names for `role`, in order of precedence."""
        if explicit_names := self.get_explicit_names(role):
            # In a file that is not nested, a dotted path such as "data.text" matches its last key.
            name = normalize_name(explicit_names[0])
            return [{name}, {name.rpartition(".")[2]} - {""}]
        reserved_names = self._role_names
        return [{role} - reserved_names, set(COLUMN_ALIASES[role]) - reserved_names]


def to_python_values(column: pd.Series) -> list[Any]:
    """Convert `column` to Python values, with None for missing values."""
    # The first two branches are fast paths with the same result as the last.
    values: list[Any]
    is_numeric = column.dtype.kind in "biuf" and not isinstance(column.dtype, pd.SparseDtype)
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind == "U":
        values = column.to_numpy(object, na_value=None).tolist()
    elif is_numeric and not pd.isna(numbers := column.to_numpy()).any():
        values = numbers.tolist()
    else:
        values = [  # Arrow does not treat NaN as null.
            None if is_null or (isinstance(value, float) and isnan(value)) else value
            for value, is_null in zip(column.tolist(), column.isna().tolist(), strict=True)
        ]
    return values


def match_names(names: Iterable[str], header: Sequence[str]) -> dict[str, str]:
    """Return the entry of `header` for each of `names` that has one, exact or normalised."""
    exact_names = set(header)
    header_by_key = {normalize_name(column): column for column in header}
    return {
        name: name if name in exact_names else header_by_key[key]
        for name in names
        if (key := normalize_name(name)) in header_by_key
    }


def normalize_name(name: object) -> str:
    """Map "Review Text", "review_text" and "reviewText" to "reviewtext"."""
    return re.sub(r"[\s_\-\"]", "", str(name).casefold())
