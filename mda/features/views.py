"""Metadata of a feature matrix: the views, or blocks of columns, that it consists of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from mda.linalg import Array, column_sums, to_host
from mda.linalg.moments import document_frequency

ViewKind = Literal["terms", "embedding", "tabular"]

#: The largest fraction of the sum of squares that mostly non-zero columns hold among terms. An
#: unscaled number, such as a price beside one-hot columns, exceeds it and needs standardising.
MAX_DENSE_FRACTION = 0.999


@dataclass(frozen=True)
class FeatureView:
    """Adjacent columns of a feature matrix that have one origin.

    Parameters
    ----------
    kind : {"terms", "embedding", "tabular"}
    width : int
        The number of columns.
    names : sequence of str
        The terms or column names, if they are known.
    decodes_entities : bool
        Whether HTML entities are decoded before terms are counted.
    """

    kind: ViewKind
    width: int
    names: Sequence[str] = field(default=(), repr=False)
    decodes_entities: bool = field(default=True, repr=False)


#: The views of a matrix, from left to right. Raw text has none.
type Views = tuple[FeatureView, ...]


def has_terms(views: Views) -> bool:
    return any(view.kind == "terms" for view in views)


def get_terms(views: Views) -> list[str]:
    """Return the terms that are counted in a text. Empty if the input is not text."""
    return [term for view in views if view.kind == "terms" for term in view.names]


def get_column_slices(views: Views) -> list[slice]:
    """Return the columns of each view."""
    stops = accumulate(view.width for view in views)
    return [slice(stop - view.width, stop) for view, stop in zip(views, stops, strict=True)]


def resolve_views(views: Views | None, X: Array) -> Views:
    """Return `views`, or else one view of the kind that the values of `X` suggest."""
    return views or (FeatureView("tabular" if _is_tabular(X) else "terms", X.shape[1]),)


def _is_tabular(X: Array) -> bool:
    """Return whether most entries are non-zero, or dense columns dwarf the sparse ones."""
    frequencies = document_frequency(X) / X.shape[0]
    if frequencies.mean() > 0.5:
        return True
    squares = to_host(column_sums(X)[1])
    return bool(squares[frequencies > 0.5].sum() > MAX_DENSE_FRACTION * squares.sum())
