"""Writing tables, whole or in batches, so that a user's text stays text in every format."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mda.data.columns import to_python_values
from mda.errors import InputError, check_choice
from mda.files import atomic, check_writable
from mda.io.compression import check_compression, get_format_suffix, open_text
from mda.io.limits import check_extra
from mda.wording import plural

XLSX_SHEET = "Sheet"
#: Rows are converted to Python objects in chunks, because that multiplies their memory use.
_CHUNK_ROWS = 5000

# Text that a spreadsheet would evaluate. A signed number is not a formula.
_FORMULA = re.compile(r"(?![+-][\d.,]*\d(?:[eE][+-]?\d+)?\Z)[=+\-@\t\r]")
# Apostrophes before a formula are escaped too, which makes the escaping reversible.
_NEEDS_ESCAPE = re.compile(f"'*+{_FORMULA.pattern}")
_JSON_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"|NaN|-?Infinity')
_NON_FINITE_JSON = {"NaN": "null", "Infinity": '"Infinity"', "-Infinity": '"-Infinity"'}


def write_table(
    frame: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path, *, verbatim: bool = False
) -> int:
    """Atomically write a frame, or batches with the same columns, in the format of the suffix.

    The index is omitted. Unless `verbatim`, CSV and TSV escape a text that a spreadsheet would
    evaluate with an apostrophe. Returns the number of escaped cells.
    """
    path = Path(path)
    check_output(path)
    batches = [frame] if isinstance(frame, pd.DataFrame) else frame
    with atomic(path) as temporary_path:
        return write_batches(batches, temporary_path, verbatim)


def write_batches(batches: Iterable[pd.DataFrame], path: Path, verbatim: bool) -> int:
    """Like `write_table`, but the caller checks the path and makes the write atomic."""
    suffix = get_format_suffix(path)
    if suffix in _SEPARATORS:
        return _write_delimited(batches, path, _SEPARATORS[suffix], verbatim)
    _WRITERS[suffix](batches, path)
    return 0


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_writable(path, inputs)
    check_compression(path, [*_SEPARATORS, ".jsonl"])
    check_choice("output format", get_format_suffix(path), [*_SEPARATORS, *_WRITERS])
    check_extra(path)


def is_formula(value: Any) -> bool:
    return isinstance(value, str) and _FORMULA.match(value) is not None


def unescape_formula(value: Any) -> Any:
    """Invert the escaping of CSV and TSV output."""
    is_escaped = isinstance(value, str) and value.startswith("'") and _NEEDS_ESCAPE.match(value)
    return value[1:] if is_escaped else value


def format_escape_notice(cell_count: int) -> str:
    return (
        f"{plural(cell_count, 'cell')} got an apostrophe, so that no spreadsheet runs a "
        "formula; --verbatim leaves it out"
    )


def format_cell(value: Any) -> str:
    """Return the text of a cell: JSON for a list or a dict, and "" for None."""
    if isinstance(value, list | dict | np.ndarray):
        return _format_json(value)
    return "" if value is None else str(value)


def _convert_unsupported(item: Any) -> Any:
    return item.tolist() if isinstance(item, np.generic | np.ndarray) else str(item)


_encode_json = json.JSONEncoder(ensure_ascii=False, default=_convert_unsupported).encode


def _format_json(value: Any) -> str:
    """Return standard JSON, in which NaN is null and an infinity is a string."""
    try:
        text = _encode_json(value)
    except (RecursionError, TypeError, ValueError) as error:
        raise InputError(f"A cell cannot be written as JSON: {error}.") from error
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _JSON_STRING_OR_NON_FINITE.sub(lambda m: _NON_FINITE_JSON.get(m[0], m[0]), text)


def _get_values(column: pd.Series) -> list[Any]:
    if getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32:
        # Convert through the shortest decimal, or 0.1 would be written as 0.10000000149011612.
        decimals = column.to_numpy(np.float32, na_value=np.nan).astype(str)
        column = pd.Series(decimals.astype(float))
    return to_python_values(column)


def _iterate_rows(
    batches: Iterable[pd.DataFrame], format_column: Callable[[list[Any]], list[Any]] = list
) -> Iterator[Sequence[Any]]:
    """Yield the header and then each row, with None for a missing value."""
    for batch_index, batch in enumerate(batches):
        if batch_index == 0:
            yield format_column([str(name) for name in batch.columns])
        for start in range(0, len(batch), _CHUNK_ROWS):
            chunk = batch.iloc[start : start + _CHUNK_ROWS]
            columns = [format_column(_get_values(column)) for _, column in chunk.items()]
            yield from zip(*columns, strict=True)


def _write_delimited(
    batches: Iterable[pd.DataFrame], path: Path, separator: str, verbatim: bool
) -> int:
    escaped_count = 0

    def escape_cell(value: Any) -> str:
        nonlocal escaped_count
        if not verbatim and isinstance(value, str) and _NEEDS_ESCAPE.match(value):
            escaped_count += 1
            return f"'{value}"
        return format_cell(value)

    def format_column(values: list[Any]) -> list[Any]:
        # Skip the call per cell where possible: it dominates the time for a wide table.
        value_types = set(map(type, values))
        is_plain_text = value_types == {str} and not any(map(_NEEDS_ESCAPE.match, values))
        if is_plain_text or value_types <= {int, float}:
            return values
        return list(map(escape_cell, values))

    with open_text(path, "wb", "utf-8", errors="backslashreplace") as file:
        csv.writer(file, delimiter=separator).writerows(_iterate_rows(batches, format_column))
    return escaped_count


def _write_json_lines(batches: Iterable[pd.DataFrame], path: Path) -> None:
    rows = _iterate_rows(batches)
    header = next(rows, [])
    with open_text(path, "wb", "utf-8", errors="backslashreplace") as file:
        for row in rows:
            record = dict(zip(header, row, strict=True))
            file.write(_format_json(record) + "\n")


def _write_xlsx(batches: Iterable[pd.DataFrame], path: Path) -> None:
    from mda.io.xlsx_writer import write_xlsx

    write_xlsx(_iterate_rows(batches), path, XLSX_SHEET, format_cell)


def _write_parquet(batches: Iterable[pd.DataFrame], path: Path) -> None:
    from mda.io.parquet_writer import write_parquet

    write_parquet(batches, path, format_cell)


_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], Path], None]] = {
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
