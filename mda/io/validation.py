"""Checks that source and target tables are usable for training and scoring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.errors import InputError
from mda.io.label_leakage import check_dense_leakage, check_sparse_leakage
from mda.io.labels import (
    FileLabels,
    check_file_labels,
    check_labels,
    check_name_lengths,
    compute_label_key,
)
from mda.io.read_options import ReadOptions
from mda.io.table import Table


def check_source(table: Table, options: ReadOptions) -> None:
    """Reject a table that has no labels, no text, or a feature that leaks the label."""
    path = table.path
    text_column = table.schema.text
    label_column = options.columns.require("label", path, list(table.frame))
    if not table.labelled.any():
        raise InputError(f"{path} has no labels: its column {label_column!r} is empty.")
    if label_column in table.schema.texts:
        raise InputError(
            f"{path}: the column {label_column!r} cannot be both the text and the label."
        )
    if table.schema.is_text and not any(text.strip() for text in table.documents):
        raise InputError(f"{path} has no text: its column {text_column!r} is empty.")
    check_leakage(table)


def check_leakage(table: Table) -> None:
    """Reject a matrix with a copy of the label. `column_screening` checks named columns."""
    if table.schema.is_text or table.schema.has_named_columns:
        return
    X = table.documents if table.labelled.all() else table.documents[table.labelled]
    check_matrix = check_sparse_leakage if sp.issparse(X) else check_dense_leakage
    check_matrix(table.path, X, table.labels)


def check_classes(tables: Sequence[Table], options: ReadOptions) -> None:
    """Reject labels that are too long, or ambiguous within a table or between tables."""
    files = [_get_file_labels(table) for table in tables]
    for file in files:
        check_name_lengths(file, "label")
    check_file_labels(files, options.classes, is_svmlight=tables[0].schema.is_svmlight)


def check_target_labels(table: Table, known_labels: Sequence[Any], options: ReadOptions) -> None:
    """Check the target's new classes. A label that is constant is a placeholder, and is valid."""
    classes = np.unique(table.labels).tolist()
    if len(classes) < 2:
        return
    known_keys = set(map(compute_label_key, [*known_labels, *options.classes]))
    new_classes = [label for label in classes if compute_label_key(label) not in known_keys]
    is_new = np.isin(table.labels, np.array(new_classes, table.labels.dtype))
    path, rows, labels = _get_file_labels(table)
    new_labels = FileLabels(path, rows[is_new], labels[is_new])
    check_labels(
        new_labels, is_svmlight=table.schema.is_svmlight, other_labels=classes, are_new=True
    )


def _get_file_labels(table: Table) -> FileLabels:
    return FileLabels(table.path, table.frame.index[table.labelled], table.labels)
