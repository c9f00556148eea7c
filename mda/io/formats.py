"""Dispatch by file suffix: a table file as DataFrame batches, indexed by row number."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from mda.data.columns import Columns, SourceName
from mda.errors import InputError, MdaError
from mda.io import arrays, blitzer, delimited, json_records, svmlight
from mda.io.compression import check_compression, check_uncompressed_size, get_format_suffix
from mda.io.header import build_column_names
from mda.io.limits import check_archive_size, check_extra
from mda.io.lines import Records
from mda.io.nested_columns import add_nested_columns
from mda.io.read_options import ReadOptions

DELIMITED_SUFFIXES = delimited.SUFFIXES
_LINE_READERS = {
    **dict.fromkeys(svmlight.SUFFIXES, svmlight.read_records),
    ".review": blitzer.read_records,
}
_TEXT_SUFFIXES = (*DELIMITED_SUFFIXES, *json_records.SUFFIXES, *_LINE_READERS)
SUFFIXES = (*_TEXT_SUFFIXES, ".parquet", ".xlsx", *arrays.SUFFIXES)


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if not os.access(path, os.R_OK):
        raise InputError(f"Cannot read {path}: permission denied.")
    check_compression(path, _TEXT_SUFFIXES)
    if get_format_suffix(path) not in SUFFIXES:
        raise InputError(f"{path} is in an unknown format. Use one of {', '.join(SUFFIXES)}.")
    check_extra(path)


def read_frames(
    path: Path, options: ReadOptions, batch_size: int, check_limits: bool
) -> Iterator[pd.DataFrame]:
    """Yield batches of at most `batch_size` rows. `check_limits` applies the file size limits.

    The names in `options` locate the header, and may be dotted paths.
    """
    suffix = get_format_suffix(path)
    if check_limits:
        check_uncompressed_size(path)
    if suffix in _TEXT_SUFFIXES:
        frames = _batch_records(_read_text_records(path, options), batch_size)
    else:
        frames = _read_binary_frames(path, options, batch_size, streaming=not check_limits)
    if suffix in DELIMITED_SUFFIXES:  # Their cells are strings, and never nested.
        return frames
    return add_nested_columns(path, frames, options.columns)


def normalize_frame(name: SourceName, frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Give a caller's DataFrame the column names and types that a file's batches have."""
    header = build_column_names(name, "of names", list(frame.columns))
    frame = frame.set_axis(header, axis=1)
    if any(isinstance(dtype, pd.ArrowDtype) for dtype in frame.dtypes):
        from mda.io.parquet_reader import cast_view_columns

        frame = cast_view_columns(frame)
    if len(frame):
        (frame,) = add_nested_columns(name, [frame], columns)
    return frame


def _read_text_records(path: Path, options: ReadOptions) -> Records:
    suffix, encoding = get_format_suffix(path), options.resolve_encoding(path)
    if suffix in _LINE_READERS:
        return _LINE_READERS[suffix](path, encoding)
    read = delimited.read_records if suffix in DELIMITED_SUFFIXES else json_records.read_records
    return read(path, encoding, options.columns.expected_names)


def _read_binary_frames(
    path: Path, options: ReadOptions, batch_size: int, streaming: bool
) -> Iterator[pd.DataFrame]:
    """Read Parquet or xlsx. Their modules import optional dependencies."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            from mda.io import parquet_reader

            yield from parquet_reader.read_frames(path, batch_size, streaming)
        else:
            from mda.io import workbook

            if not streaming:
                check_archive_size(path)
            title = options.resolve_sheet(path)
            records = workbook.read_records(path, title, options.columns.expected_names, streaming)
            yield from _batch_records(records, batch_size)
    except (MdaError, MemoryError, Warning):
        raise
    except Exception as error:  # The parsers raise arbitrary exception types for a corrupt file.
        raise InputError(f"{path} is not a readable {suffix} file: {error}") from error


def _batch_records(records: Records, batch_size: int) -> Iterator[pd.DataFrame]:
    _, header = next(records, (0, []))
    while True:
        # One flat list, because a list per row would keep the garbage collector busy.
        row_numbers, cells = [], []
        for row_number, row_cells in islice(records, batch_size):
            row_numbers.append(row_number)
            cells += row_cells
        if not row_numbers:
            return
        values = np.fromiter(cells, object, len(cells)).reshape(len(row_numbers), len(header))
        yield pd.DataFrame(values, np.array(row_numbers), header, dtype=object, copy=False)
