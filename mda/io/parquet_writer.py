"""Writing Parquet, which needs each column's type before the first row is written."""

import pickle
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from mda.data.columns import to_python_values
from mda.errors import InputError

#: Values that are nested deeper are written as JSON text. Arrow and pickle recurse on each level.
MAX_NESTING_DEPTH = 32

_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)
_CONTAINERS = (dict, list, tuple)


def write_parquet(
    batches: Iterable[pd.DataFrame], path: Path, format_cell: Callable[[Any], str]
) -> None:
    """Write the batches. A column with no common type becomes text, with a warning."""
    column_types: dict[Any, Any] = {}
    # Any batch can widen a type, so all are spooled to disk before the schema is fixed.
    with TemporaryFile(dir=path.parent) as spool:
        batch_count = 0
        for batch in batches:
            columns = dict(batch.items())
            for name, column in batch.items():
                if _exceeds_nesting_depth(column):
                    columns[name] = _format_column(column, format_cell)
                    column_types[name] = None
                else:
                    column_types[name] = _widen_type(column_types.get(name, pa.null()), column)
            pickle.dump(columns, spool)
            batch_count += 1

        text_columns = [name for name in column_types if not _is_storable(column_types[name])]
        if text_columns:
            warnings.warn(
                f"Parquet has no one type for the values of {text_columns}, so they become text.",
                stacklevel=2,
            )
        column_types |= dict.fromkeys(text_columns, pa.string())
        schema = pa.schema((str(name), column_types[name]) for name in column_types)

        spool.seek(0)
        with closing(ParquetWriter(path, schema)) as writer:
            for _ in range(batch_count):
                columns = pickle.load(spool)
                for name in text_columns:
                    columns[name] = _format_column(columns[name], format_cell)
                arrays = [_convert_column(columns[name], column_types[name]) for name in columns]
                writer.write_table(pa.table(arrays, schema=schema))


def _exceeds_nesting_depth(column: pd.Series) -> bool:
    values = column.tolist() if column.dtype == object else []
    for _ in range(MAX_NESTING_DEPTH):
        containers = [value for value in values if isinstance(value, _CONTAINERS)]
        values = []
        for container in containers:
            values += container.values() if isinstance(container, dict) else container
    return bool(values)


def _format_column(column: pd.Series, format_cell: Callable[[Any], str]) -> pd.Series:
    texts = [
        None if value is None else format_cell(value).encode(errors="backslashreplace").decode()
        for value in to_python_values(column)
    ]
    return pd.Series(texts, dtype=object, name=column.name)


def _convert_column(column: pd.Series, arrow_type: Any) -> Any:
    try:
        return _to_arrow(column, arrow_type)
    except _CONVERSION_ERRORS as error:
        raise InputError(
            f"Parquet cannot hold the column {column.name!r} unchanged ({error}). "
            "Write a .jsonl file."
        ) from error


def _to_arrow(column: pd.Series, arrow_type: Any = None) -> Any:
    if column.dtype != object:
        array = pa.array(column)
        return array if arrow_type is None else array.cast(arrow_type)
    values = to_python_values(column)
    array = pa.array(values, arrow_type)
    # Arrow would convert True to 1.0 beside a float, and drop a time beside a date.
    if not _is_preserved(values, array.to_pylist()):
        raise TypeError("a value would change")
    return array


def _widen_type(arrow_type: Any, column: pd.Series) -> Any:
    """Return a type that holds both `arrow_type` and `column`, or None if there is none."""
    if arrow_type is not None:
        with suppress(*_CONVERSION_ERRORS):
            schemas = [pa.schema([("", each)]) for each in (arrow_type, _to_arrow(column).type)]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return None


def _is_storable(arrow_type: Any) -> bool:
    """Parquet cannot store a struct without fields."""
    if arrow_type is None or (pa.types.is_struct(arrow_type) and not arrow_type.num_fields):
        return False
    return all(_is_storable(arrow_type.field(i).type) for i in range(arrow_type.num_fields))


def _is_preserved(original: Any, stored: Any) -> bool:
    if isinstance(original, dict):
        return all(_is_preserved(value, stored[key]) for key, value in original.items())
    if isinstance(original, list | tuple | np.ndarray):
        return all(map(_is_preserved, original, stored))
    both_nan = original != original and stored != stored
    has_same_kind = isinstance(original, bool | np.bool_) == isinstance(stored, bool)
    return bool(original == stored or both_nan) and has_same_kind
