"""Conversion of a caller's in-memory rows to the documents of a fitted model."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mda.data.records import is_record_array
from mda.data.schema import Documents, InputSchema
from mda.errors import InputError
from mda.io.documents import read_document_batches
from mda.io.read_options import DEFAULT_READ_OPTIONS
from mda.linalg import to_host


def convert_input(data: Any, schema: InputSchema) -> Documents:
    """Return a DataFrame, a list of texts or a matrix as documents that conform to `schema`.

    A DataFrame's columns are matched by name, and are parsed as a file's are.
    """
    if isinstance(data, pd.DataFrame) and _is_matched_by_name(data, schema):
        [batch] = read_document_batches(data, DEFAULT_READ_OPTIONS, schema, len(data), True)
        return batch.documents
    if schema.is_mixed:
        if is_record_array(data) and schema.describes(data):
            return data
        names = ", ".join(column.name for column in schema.columns)
        raise InputError(f"The model takes a DataFrame with the columns {names}.")
    if schema.is_text:
        return _convert_texts(data)
    return _convert_matrix(data, schema)


def _is_matched_by_name(frame: pd.DataFrame, schema: InputSchema) -> bool:
    """False if `frame` holds the elements of a matrix or of a vector column, by position."""
    has_vectors = len(schema.features) != schema.width
    has_names = schema.has_named_columns and set(schema.features) <= set(map(str, frame))
    return schema.has_text or schema.is_mixed or has_names or not has_vectors


def _convert_texts(data: Any) -> Documents:
    is_sequence = not isinstance(data, str) and getattr(data, "ndim", 1) == 1
    texts = list(data) if is_sequence else []
    if not texts:
        raise InputError("The model takes a list of one or more texts, or a DataFrame.")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The model takes a list of one or more texts, but row {index} is {text!r:.40}."
            )
    return np.fromiter(texts, object)


def _convert_matrix(data: Any, schema: InputSchema) -> Documents:
    X = to_host(data)
    try:
        X = sp.csr_matrix(X) if sp.issparse(X) else np.asarray(X)
        X = X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The model takes a matrix of numbers: {error}.") from error
    if X.ndim != 2 or not X.shape[0]:
        raise InputError(f"The model takes a 2-D matrix with one or more rows, not {X.shape}.")
    if X.shape[1] != schema.width:
        raise InputError(f"The model takes {schema.width} features, not {X.shape[1]}.")
    values = X.data if sp.issparse(X) else X
    is_nullable = all(column.is_nullable for column in schema.columns)
    is_invalid = np.isinf(values) if is_nullable else ~np.isfinite(values)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        row = sp.coo_matrix(X).row[index] if sp.issparse(X) else index // X.shape[1]
        raise InputError(f"Row {row} holds NaN or infinity, which is not a finite number.")
    return X
