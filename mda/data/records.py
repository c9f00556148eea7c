"""The documents of a mixed table: a structured array with a text, numbers and categories per row.

A table of texts alone stays an array of strings, and one of numbers alone stays a matrix.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda.errors import InputError

#: The category of a cell with no value.
MISSING_CATEGORY = ""
#: Separates the text columns within a document. Tokenizers treat it as white space.
_TEXT_SEPARATOR = "\N{PARAGRAPH SEPARATOR}"


class Fields(NamedTuple):
    """The parts of documents of any type.

    Attributes
    ----------
    texts : array of str of shape (n_samples,), or None
        The text columns, joined.
    numbers : matrix of shape (n_samples, n_numbers)
        NaN marks a missing value.
    categories : array of str of shape (n_samples, n_categorical_columns)
    """

    texts: NDArray[np.object_] | None
    numbers: Any
    categories: NDArray[np.object_]

    @classmethod
    def from_documents(cls, documents: Any) -> "Fields":
        if is_record_array(documents):
            texts = documents["text"] if "text" in documents.dtype.names else None
            return cls(texts, documents["numbers"], documents["categories"])
        no_columns = np.empty((documents.shape[0], 0), object)
        if documents.ndim == 1:
            return cls(documents, no_columns.astype(np.float32), no_columns)
        return cls(None, documents, no_columns)

    def to_documents(self) -> Any:
        """Return the simplest type of documents that holds these fields."""
        if not self.categories.shape[1]:
            if self.texts is None:
                return self.numbers
            if not self.numbers.shape[1]:
                return self.texts
        parts = {"numbers": self.numbers, "categories": self.categories}
        if self.texts is not None:
            parts["text"] = self.texts
        dtype = [(name, part.dtype, part.shape[1:]) for name, part in parts.items()]
        records = np.empty(len(self.numbers), dtype)
        for name, part in parts.items():
            records[name] = part
        return records


def is_record_array(documents: Any) -> bool:
    return isinstance(documents, np.ndarray) and documents.dtype.names is not None


def get_texts(documents: Any) -> Any:
    """Return the strings of documents that have a text column."""
    return Fields.from_documents(documents).texts


def join_texts(columns: Sequence[Sequence[str]]) -> NDArray[np.object_] | None:
    """Return one string for each row of the text columns, or None if there are none."""
    if not columns:
        return None
    if len(columns) == 1:
        return np.fromiter(columns[0], object)
    cleaned = [[text.replace(_TEXT_SEPARATOR, "\n") for text in column] for column in columns]
    return np.fromiter(map(_TEXT_SEPARATOR.join, zip(*cleaned, strict=True)), object)


def split_texts(texts: Any, column_count: int) -> list[Any]:
    """Return the columns that `join_texts` joined."""
    if column_count == 1:
        return [texts]
    rows = [text.split(_TEXT_SEPARATOR) for text in texts]
    if any(len(row) != column_count for row in rows):
        raise InputError(f"Expected a table with {column_count} text columns, not single texts.")
    return [[row[index] for row in rows] for index in range(column_count)]


def serialize_records(records: NDArray[Any]) -> Iterator[bytes]:
    """Yield bytes that are equal for equal records."""
    texts, numbers, categories = Fields.from_documents(records)
    strings = categories if texts is None else np.column_stack([texts, categories])
    for row_numbers, row_strings in zip(numbers + 0, strings.tolist(), strict=True):  # -0.0 is 0.0.
        yield row_numbers.tobytes() + "\0".join(row_strings).encode(errors="replace")
