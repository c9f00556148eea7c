"""Entry points that read files and DataFrames into `Table` objects."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mda.data.columns import (
    COLUMN_ALIASES,
    Columns,
    SourceName,
    match_names,
    normalize_name,
    to_python_values,
)
from mda.data.corpus import concatenate
from mda.data.schema import Documents, InputSchema, infer_schema
from mda.errors import InputError
from mda.io.class_names import ClassNames, decode_classes, read_class_names, select_class_names
from mda.io.column_screening import screen_task
from mda.io.documents import DocumentBatch, Source, read_document_batches, resolve_source_name
from mda.io.label_lists import unwrap_label_lists
from mda.io.labels import normalize_labels
from mda.io.limits import check_size, translate_memory_errors
from mda.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from mda.io.summary_rows import check_total_rows
from mda.io.table import Table
from mda.io.validation import check_classes, check_source, check_target_labels

BATCH_SIZE = 5000
DEFAULT_COLUMNS = Columns()


def read_table(
    source: Source,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    schema: InputSchema | None = None,
    known_labels: Sequence[Any] = (),
    known_class_names: Collection[ClassNames] = (),
) -> Table:
    """Read a file or a DataFrame. Pass the schema and the labels of other tables to match them."""
    path = resolve_source_name(source)
    with translate_memory_errors(path):
        batches = []
        n_rows = 0
        for batch in read_document_batches(source, options, schema, BATCH_SIZE, streaming=False):
            n_rows += len(batch.frame)
            check_size(path, n_rows=n_rows)
            batches.append(batch)
        batch = _concatenate_batches(batches, schema)
        table = _build_table(path, batch, options, known_labels, known_class_names)
    if isinstance(source, pd.DataFrame):
        dotted_paths = table.frame.columns[source.shape[1] :]
        labels = source.columns.append(dotted_paths) if len(dotted_paths) else source.columns
        return replace(table, original_columns=labels)
    return table


def read_batches(
    path: str | Path,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    schema: InputSchema,
    batch_size: int = BATCH_SIZE,
    known_labels: Sequence[Any] = (),
) -> Iterator[Table]:
    """Stream a file of any size, `batch_size` rows at a time, for a model fitted on `schema`."""
    source_name = resolve_source_name(path)
    with translate_memory_errors(source_name):
        for batch in read_document_batches(path, options, schema, batch_size, streaming=True):
            # An svmlight index beyond schema.width is an out-of-vocabulary term.
            documents = _resize_sparse(batch.documents, schema.width)
            batch_schema = batch.schema if schema.is_text else schema
            resized_batch = DocumentBatch(batch.frame, documents, batch_schema)
            yield _build_table(source_name, resized_batch, options, known_labels)


def read_task(
    sources: Sequence[Source], target: Source, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[list[Table], Table]:
    """Read labelled sources and a target, with one schema and one spelling of each class."""
    if not sources:
        raise InputError("At least one source file is required.")
    tables: list[Table] = []
    known_labels: list[Any] = []

    def read_matching_table(source: Source, options: ReadOptions) -> Table:
        return read_table(
            source,
            options,
            schema=tables[0].schema if tables else None,
            known_labels=known_labels,
            known_class_names={table.class_names for table in tables},
        )

    for source in sources:
        table = read_matching_table(source, options)
        check_source(table, options)
        known_labels += np.unique(table.labels).tolist()
        tables.append(table)
    check_classes(tables, options)

    target_table = read_matching_table(target, pin_label_column(options, tables[0]))
    check_target_labels(target_table, known_labels, options)
    *source_tables, target_table = _align_documents([*tables, target_table])
    source_tables, target_table = screen_task(source_tables, target_table, options.columns)
    return _align_label_types(source_tables), target_table


def pin_label_column(options: ReadOptions, source: Table) -> ReadOptions:
    """Name the label explicitly if `source` has several columns with a label's default name.

    Otherwise an unlabelled target's `class` or `sentiment` feature would be read as its label.
    """
    header = list(source.frame)
    names = [name for name in header if normalize_name(name) in COLUMN_ALIASES["label"]]
    if options.columns.label or len(names) < 2:
        return options
    label = options.columns.require("label", source.path, header)
    return replace(options, columns=replace(options.columns, label=label))


def _align_documents(tables: list[Table]) -> list[Table]:
    """Give all tables one schema, and make all of them sparse if any is."""
    width = max(table.schema.width for table in tables)
    parts = [table.documents for table in tables]
    if any(map(sp.issparse, parts)):
        parts = [_resize_sparse(sp.csr_matrix(X), width) for X in parts]
    schema = _merge_schemas(tables[0].schema, parts)
    return [
        replace(table, documents=documents, schema=schema)
        for table, documents in zip(tables, parts, strict=True)
    ]


def _merge_schemas(schema: InputSchema, parts: list[Documents]) -> InputSchema:
    """Return the schema of all `parts`. A header fixes it, and otherwise every row counts."""
    if schema.has_named_columns:
        return schema
    return replace(infer_schema(*parts), is_svmlight=schema.is_svmlight)


def _align_label_types(tables: list[Table]) -> list[Table]:
    """Convert numeric labels to strings if another table has string labels."""
    if not any(isinstance(table.labels[0], str) for table in tables):
        return tables
    return [
        table if table.labels.dtype == object else replace(table, labels=table.labels.astype(str))
        for table in tables
    ]


def _concatenate_batches(batches: list[DocumentBatch], schema: InputSchema | None) -> DocumentBatch:
    width = max(batch.schema.width for batch in batches)
    if schema:
        width = max(width, schema.width)
    frame = pd.concat([batch.frame for batch in batches])
    parts = [_resize_sparse(batch.documents, width) for batch in batches]
    return DocumentBatch(frame, concatenate(parts), _merge_schemas(batches[0].schema, parts))


def _resize_sparse(documents: Documents, width: int) -> Documents:
    if sp.issparse(documents):
        documents.resize(documents.shape[0], width)
    return documents


def _build_table(
    path: SourceName,
    batch: DocumentBatch,
    options: ReadOptions,
    known_labels: Sequence[Any],
    known_class_names: Collection[ClassNames] = (),
) -> Table:
    frame, documents, schema = batch
    label_column = options.columns.find("label", path, list(frame))
    if schema.has_named_columns:
        # Beside other input columns, the text may be spelled differently in this file, or absent.
        text_column = match_names(schema.texts, list(frame)).get(schema.text, "")
        check_total_rows(path, frame, text_column, label_column)
    cells = [None] * len(frame) if label_column is None else to_python_values(frame[label_column])
    values = unwrap_label_lists(cells)
    file_names = read_class_names(path, label_column)
    names = select_class_names(file_names, known_class_names, [*known_labels, *options.classes])
    if names or file_names:
        values = decode_classes(path, values, names, options.unlabelled, bool(file_names))
    if file_names and not set(known_class_names) <= {(), file_names}:
        # An output has no metadata, so these codes would be read back with a source's names.
        frame = frame.assign(**{str(label_column): pd.Series(values, frame.index, object)})
    labels, labelled = normalize_labels(values, known_labels, options.unlabelled)
    return Table(path, frame, documents, schema, labels, labelled, class_names=file_names)
