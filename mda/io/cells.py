"""Conversion of a table's input columns to documents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import SourceName, to_python_values
from mda.data.records import MISSING_CATEGORY, Fields, join_texts
from mda.data.schema import Documents, InputSchema
from mda.io.labels import compute_label_key
from mda.io.limits import MAX_NAME_CHARACTERS
from mda.io.lines import build_row_error
from mda.io.numeric import is_missing, read_numbers

_NESTED_TYPES = (list, dict, bytes, np.ndarray)


def read_documents(
    path: SourceName, cells: Mapping[str, pd.Series], schema: InputSchema
) -> Documents:
    """Parse the columns of `schema`. `cells` holds each one's values under its name."""
    index = next(iter(cells.values())).index
    texts = [_read_strings(path, cells[name], "a text") for name in schema.texts]
    numbers = np.empty((len(index), 0), np.float32)
    if columns := schema.get_columns("numeric", "vector"):
        numbers = read_numbers(path, [cells[column.name] for column in columns], columns)
    if numbers.shape[1] != schema.width:
        cause = f"{numbers.shape[1]} features, where {schema.width} are expected."
        raise build_row_error(path, index[0], cause)
    categories = np.empty((len(index), len(schema.categorical)), object)
    for position, name in enumerate(schema.categorical):
        categories[:, position] = _read_categories(path, cells[name])
    return Fields(join_texts(texts), numbers, categories).to_documents()


def _read_categories(path: SourceName, series: pd.Series) -> NDArray[np.object_]:
    codes, values = pd.factorize(np.array(_read_strings(path, series, "a category"), object))
    return np.asarray(np.fromiter(map(_compute_category_key, values), object)[codes])


def _compute_category_key(value: str) -> str:
    """Ignore case, spacing, numeric type and leading zeros, which spreadsheets and pandas drop."""
    if is_missing(value):
        return MISSING_CATEGORY
    key = compute_label_key(value)[:MAX_NAME_CHARACTERS]
    return (key.lstrip("0") or "0") if key.isdecimal() else key


def _read_strings(path: SourceName, series: pd.Series, description: str) -> list[Any]:
    values = to_python_values(series)
    for index, value in enumerate(values):
        if isinstance(value, str):
            continue
        if isinstance(value, _NESTED_TYPES):
            cause = f"the column {series.name!r} holds a {type(value).__name__}, not {description}."
            raise build_row_error(path, series.index[index], cause)
        values[index] = "" if value is None else str(value)
    return values
