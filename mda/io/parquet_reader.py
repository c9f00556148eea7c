"""Parquet reader. Columns keep their Arrow types, so that they can be written back unchanged."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from mda.io import limits
from mda.io.header import build_column_names

#: When streaming, batches are shortened so that their dictionary-encoded strings fit in this size.
_MAX_BATCH_BYTES = 2**27
_VALUE_BYTES = {"BOOLEAN": 1, "INT64": 8, "INT96": 8, "DOUBLE": 8}
_DEFAULT_VALUE_BYTES = 4


def read_frames(path: Path, batch_size: int, streaming: bool) -> Iterator[pd.DataFrame]:
    with ParquetFile(path) as file:
        header = build_column_names(path, "of names", file.schema_arrow.names)
        if streaming:
            row_bytes = _compute_dictionary_bound(path, file) // max(file.metadata.num_rows, 1)
            batch_size = max(1, min(batch_size, _MAX_BATCH_BYTES // max(row_bytes, 1)))
        else:
            _check_decoded_size(path, file)
        first_row = 1
        n_bytes = 0
        for batch in file.iter_batches(batch_size):
            if not streaming:  # The metadata does not bound delta-encoded strings.
                n_bytes += batch.nbytes
                limits.check_size(path, n_bytes=n_bytes)
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            frame.columns = header
            frame.index += first_row
            first_row += len(frame)
            yield cast_view_columns(frame)


def cast_view_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with Arrow's view types, which pandas cannot index, cast to offset types."""
    for name, dtype in frame.dtypes.items():
        if not isinstance(dtype, pd.ArrowDtype):
            continue
        offset_type = _replace_view_types(dtype.pyarrow_dtype)
        if offset_type != dtype.pyarrow_dtype:
            # Through Python values, because Arrow lacks cast kernels for nested views.
            values = pa.array(pa.array(frame[name].array).to_pylist(), offset_type)
            frame = frame.assign(**{name: pd.arrays.ArrowExtensionArray(values)})
    return frame


def _replace_view_types(data_type: Any) -> Any:
    def replace_field(field: Any) -> Any:
        return field.with_type(_replace_view_types(field.type))

    if pa.types.is_string_view(data_type):
        return pa.large_string()
    if pa.types.is_binary_view(data_type):
        return pa.large_binary()
    if pa.types.is_struct(data_type):
        return pa.struct(list(map(replace_field, data_type)))
    if pa.types.is_map(data_type):
        return pa.map_(replace_field(data_type.key_field), replace_field(data_type.item_field))
    if pa.types.is_fixed_size_list(data_type):
        return pa.list_(replace_field(data_type.value_field), data_type.list_size)
    if pa.types.is_list(data_type) or pa.types.is_list_view(data_type):
        return pa.list_(replace_field(data_type.value_field))
    if pa.types.is_large_list(data_type) or pa.types.is_large_list_view(data_type):
        return pa.large_list(replace_field(data_type.value_field))
    return data_type


def _check_decoded_size(path: Path, file: Any) -> None:
    """Apply the size limits to the decoded content, which the page sizes can far understate."""
    n_bytes = 0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for index, column in enumerate(file.schema):
            chunk = group.column(index)
            value_bytes = _VALUE_BYTES.get(column.physical_type, _DEFAULT_VALUE_BYTES)
            if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
                value_bytes = column.length
            n_bytes += max(chunk.total_uncompressed_size, chunk.num_values * value_bytes)
    limits.check_size(path, n_bytes=n_bytes, n_rows=file.metadata.num_rows)
    if _compute_dictionary_bound(path, file) <= limits.MAX_BYTES:
        return
    n_bytes = 0
    for index in range(file.num_row_groups):
        for array in _iter_string_dictionaries(path, file, index):
            lengths = pc.binary_length(array.dictionary).take(array.indices)
            n_bytes += pc.sum(lengths).as_py() or 0
            limits.check_size(path, n_bytes=n_bytes)


def _compute_dictionary_bound(path: Path, file: Any) -> int:
    """Return an upper bound on the decoded bytes of dictionary-encoded strings."""
    n_bytes = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        chunks = [group.column(column) for column in _list_string_columns(file)]
        coarse_bound = sum(chunk.num_values * chunk.total_uncompressed_size for chunk in chunks)
        if coarse_bound <= _MAX_BATCH_BYTES // file.num_row_groups:
            n_bytes += coarse_bound
            continue
        # The first row of a row group carries the group's complete dictionaries.
        arrays = _iter_string_dictionaries(path, file, index, first_row_only=True)
        max_lengths = [pc.max(pc.binary_length(array.dictionary)).as_py() or 0 for array in arrays]
        n_bytes += sum(max_lengths) * max(chunk.num_values for chunk in chunks)
    return n_bytes


def _list_string_columns(file: Any) -> list[int]:
    return [i for i, column in enumerate(file.schema) if column.physical_type == "BYTE_ARRAY"]


def _iter_string_dictionaries(
    path: Path, file: Any, group_index: int, first_row_only: bool = False
) -> Iterator[Any]:
    """Yield the string columns of one row group as dictionary arrays, without decoding them."""
    columns = _list_string_columns(file)
    with ParquetFile(path, metadata=file.metadata, read_dictionary=columns) as encoded_file:
        batch_size = 1 if first_row_only else 2**16
        for batch in encoded_file.reader.iter_batches(batch_size, [group_index], columns):
            for column in batch.columns:
                yield from _iter_dictionary_leaves(column)
            if first_row_only:
                return


def _iter_dictionary_leaves(array: Any) -> Iterator[Any]:
    if pa.types.is_dictionary(array.type):
        yield array
    elif pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from _iter_dictionary_leaves(field)
    elif pa.types.is_nested(array.type):
        yield from _iter_dictionary_leaves(array.values)
