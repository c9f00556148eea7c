"""Extraction of documents (texts or feature rows) from batches of any input format."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mda.data.columns import Columns, SourceName, match_names
from mda.data.schema import Documents, InputSchema, infer_schema
from mda.errors import InputError
from mda.files import expand_user
from mda.io import arrays, delimited, svmlight
from mda.io.cells import read_documents
from mda.io.column_selection import find_text_columns, select_columns
from mda.io.compression import get_format_suffix
from mda.io.formats import check_file, normalize_frame, read_frames
from mda.io.read_options import ReadOptions
from mda.io.summary_rows import check_units_row

type Source = str | Path | pd.DataFrame


class DocumentBatch(NamedTuple):
    frame: pd.DataFrame
    documents: Documents
    schema: InputSchema


def resolve_source_name(source: Source) -> SourceName:
    if isinstance(source, pd.DataFrame):
        return "the DataFrame"
    if not isinstance(source, str | PathLike):
        raise InputError(f"A table is a path or a DataFrame, not a {type(source).__name__}.")
    return expand_user(source)


def read_document_batches(
    source: Source,
    options: ReadOptions,
    schema: InputSchema | None,
    batch_size: int,
    streaming: bool,
) -> Iterator[DocumentBatch]:
    """Yield at least one batch. If `schema` is not None, the documents must conform to it."""
    path = resolve_source_name(source)
    suffix = get_format_suffix(path) if isinstance(path, Path) else ""
    columns = options.columns
    if schema:
        _check_format_matches(path, suffix, schema)
        # These names locate the header, and may be dotted paths.
        columns = replace(columns, features=[*schema.features, *schema.categorical, *schema.texts])

    if not isinstance(path, Path):
        frame = normalize_frame(path, source, columns)
        batches = _extract_columns(
            path, iter([frame] if len(frame) else []), options.columns, schema, streaming
        )
    else:
        check_file(path)
        if suffix in arrays.SUFFIXES:
            batches = _read_matrix(path, options.columns, schema, batch_size if streaming else None)
        else:
            header_options = replace(options, columns=columns)
            frames = read_frames(path, header_options, batch_size, check_limits=not streaming)
            if suffix in svmlight.SUFFIXES:
                batches = (_parse_svmlight(path, frame) for frame in frames)
            else:
                batches = _extract_columns(path, frames, options.columns, schema, streaming)

    is_empty = True
    for batch in batches:
        is_empty = False
        yield batch
    if is_empty:
        raise InputError(f"{path} has no rows.")


def _check_format_matches(path: SourceName, suffix: str, schema: InputSchema) -> None:
    # Any numeric format can supply the unnamed columns of a matrix.
    if schema.kind == "columns" and not schema.has_named_columns:
        return
    if (suffix in svmlight.SUFFIXES) != schema.is_svmlight:
        raise InputError(f"{path}: either every file is in svmlight format, or none is.")
    if suffix in arrays.SUFFIXES:
        raise InputError(f"{path} is a matrix file, so it cannot be matched to named columns.")


def _parse_svmlight(path: Path, frame: pd.DataFrame) -> DocumentBatch:
    X = svmlight.parse_features(path, frame["features"].to_dict())
    return DocumentBatch(frame, X, replace(infer_schema(X), is_svmlight=True))


def _read_matrix(
    path: Path, columns: Columns, schema: InputSchema | None, batch_size: int | None
) -> Iterator[DocumentBatch]:
    frame, X = arrays.read_arrays(path, columns)
    n_rows, n_features = X.shape
    if schema and n_features != schema.width:
        raise InputError(f"{path} has {n_features} features, where {schema.width} are expected.")
    schema = infer_schema(X)
    batch_size = batch_size or n_rows
    for start in range(0, n_rows, batch_size):
        rows = slice(start, start + batch_size)
        yield DocumentBatch(frame.iloc[rows], X[rows], schema)


def _extract_columns(
    path: SourceName,
    frames: Iterator[pd.DataFrame],
    columns: Columns,
    schema: InputSchema | None,
    streaming: bool,
) -> Iterator[DocumentBatch]:
    first_frame = next(frames, None)
    if first_frame is None:
        return
    frames = chain([first_frame], frames)
    if schema is None:
        is_text = not (columns.features or columns.categorical)
        if not (is_text and find_text_columns(path, first_frame, columns)):
            # A sorted file's first batch does not show the kinds of its columns.
            first_frame = pd.concat([_compact_strings(path, frame, []) for frame in frames])
            frames = iter([first_frame])
        schema = select_columns(path, first_frame, columns)
    elif not (schema.has_named_columns or schema.is_text):
        schema = _select_matrix_columns(path, first_frame, columns, schema.width)
    headers = _match_headers(path, list(first_frame), columns, schema, streaming)
    text_headers = [headers[name] for name in schema.texts if name in headers]
    # A category such as "4+" above "2" and "3" is no unit.
    category_headers = [headers[name] for name in schema.categorical if name in headers]
    check_units_row(path, first_frame.drop(columns=category_headers), next(iter(text_headers), ""))
    is_renamed = schema.is_text and len(schema.texts) == 1 and text_headers != schema.texts
    batch_schema = InputSchema.from_kind("text", name=text_headers[0]) if is_renamed else schema
    for frame in frames:
        frame = _compact_strings(path, frame, text_headers)
        # In JSON Lines, an optional key may first occur in a later batch.
        headers = match_names([*schema.features, *schema.categorical], list(frame)) | headers
        absent = pd.Series(None, frame.index, object)
        cells = {
            column.name: frame.get(headers.get(column.name), absent) for column in schema.columns
        }
        documents = read_documents(path, cells, schema)
        yield DocumentBatch(frame, documents, batch_schema)


def _compact_strings(path: SourceName, frame: pd.DataFrame, texts: list[str]) -> pd.DataFrame:
    """The columns `texts` stay object dtype, which shares its strings with the documents."""
    if not (isinstance(path, Path) and get_format_suffix(path) in delimited.SUFFIXES):
        return frame
    if isinstance(frame.dtypes.iloc[0], pd.StringDtype):  # Compacted for type inference.
        return frame
    return frame.astype({name: "str" for name in frame if name not in texts} if texts else "str")


def _select_matrix_columns(
    path: SourceName, frame: pd.DataFrame, columns: Columns, width: int
) -> InputSchema:
    """Return a table's numeric columns, which stand for the unnamed columns of a matrix."""
    numeric_columns = select_columns(path, frame, columns).get_columns("numeric", "vector")
    if not numeric_columns:
        raise InputError(f"{path} must have {width} numeric columns and no text.")
    return InputSchema(tuple(replace(each, is_nullable=False) for each in numeric_columns), width)


def _match_headers(
    path: SourceName, header: list[str], columns: Columns, schema: InputSchema, streaming: bool
) -> dict[str, str]:
    """Return the header of each column of `schema` by its name.

    A table that is read whole may lack columns that were selected by default.
    """
    names = (column.name for column in schema.columns if column.name or column.kind != "text")
    headers = match_names(names, header)
    if columns.texts and schema.texts:
        texts = [Columns(text).require("text", path, header) for text in columns.texts]
        texts = list(dict.fromkeys(texts))
        if len(texts) != len(schema.texts):
            raise InputError(f"--text must name one column for each of {schema.texts}.")
        if set(texts) != {headers.get(name) for name in schema.texts}:
            headers |= zip(schema.texts, texts, strict=True)
    elif len(schema.texts) == 1 and schema.text not in headers:
        find = columns.require if schema.is_text else columns.find
        if name := find("text", path, header):
            headers[schema.text] = name
    is_strict = streaming or columns.texts or columns.features or not headers
    for column in schema.columns:
        if column.name not in headers and (is_strict or columns.is_named(column.name)):
            role = "text" if column.kind == "text" else "feature"
            raise InputError(f"{path} has no {role} column {column.name!r}.")
    return headers
