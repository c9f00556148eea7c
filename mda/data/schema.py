"""The types of an input's columns. They are decided where data enters, and read everywhere else."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from mda.data.illustrated import IllustratedText
from mda.data.records import is_record_array
from mda.errors import InputError

#: One document per row: a 1-D object array of str, a CSR matrix, a dense 2-D array, or the
#: structured array of `mda.data.records`.
type Documents = Any
ColumnKind = Literal[
    "text",
    "image",
    "numeric",
    "categorical",
    "vector",
    "preprocessed",
    "term_counts",
    "term_weights",
]

#: A matrix of term counts may have this fraction of negative or fractional entries.
MAX_NON_COUNT_FRACTION = 0.05
#: A sparse matrix that stores more than this fraction of its entries holds vectors, not terms.
MAX_TERM_DENSITY = 0.9
#: A dense, non-negative matrix holds terms if it has this many columns, and at most this density.
MIN_DENSE_TERM_COLUMNS, MAX_DENSE_TERM_DENSITY = 100, 0.2


@dataclass(frozen=True)
class InputColumn:
    """One column of the input.

    Parameters
    ----------
    kind : {"text", "image", "numeric", "categorical", "vector", "preprocessed", "term_counts", \
            "term_weights"}
        A cell of the last four is a row of a matrix. Numbers and vectors are standardised, and
        preprocessed features are used as they are. Term weights, such as tf-idf, are not weighted
        again. An image is stored with its text, as an `IllustratedText`.
    name : str
        The column's header. Empty for arrays, and for svmlight and matrix files.
    length : int
        The number of elements in a named vector column, if it is known. Otherwise 0.
    is_nullable : bool
        Whether a number may be missing. It is then NaN in the documents.
    """

    kind: ColumnKind
    name: str = ""
    length: int = 0
    is_nullable: bool = False


@dataclass(frozen=True)
class InputSchema:
    """The columns that documents consist of. All inputs of one corpus or model share them.

    Parameters
    ----------
    columns : tuple of InputColumn
    width : int
        The number of matrix columns that they occupy together. Texts and categories take none.
    is_svmlight : bool
        Whether the files are in svmlight format, which does not state its width.
    unused : dict
        The table's other columns, each with the reason why it is no input. Not stored in a model.
    """

    columns: tuple[InputColumn, ...] = ()
    width: int = 0
    is_svmlight: bool = False
    unused: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))

    @classmethod
    def from_kind(cls, kind: ColumnKind, width: int = 0, name: str = "") -> "InputSchema":
        """Return the schema with one column."""
        return cls((InputColumn(kind, name),), width)

    @classmethod
    def from_columns(
        cls, columns: Iterable[InputColumn], unused: Mapping[str, str] | None = None
    ) -> "InputSchema":
        """Return the schema of a table's named columns."""
        columns = tuple(columns)
        lengths = (column.length or 1 for column in columns if column.kind in ("numeric", "vector"))
        return cls(columns, sum(lengths), unused=unused or {})

    def get_columns(self, *kinds: ColumnKind) -> list[InputColumn]:
        return [column for column in self.columns if column.kind in kinds]

    def has_kind(self, *kinds: ColumnKind) -> bool:
        return any(column.kind in kinds for column in self.columns)

    @property
    def is_text(self) -> bool:
        """Whether the documents are strings. Several text columns are joined into one."""
        return self.has_text and not self.is_mixed

    @property
    def is_mixed(self) -> bool:
        """Whether the documents are records: with categories, or with both text and numbers."""
        return self.has_kind("categorical") or (self.has_text and self.width > 0)

    @property
    def has_text(self) -> bool:
        return self.has_kind("text")

    @property
    def is_tabular(self) -> bool:
        """Whether there are only numbers and categories, which need scaling and encoding."""
        return self.has_kind("numeric", "vector", "categorical") and not self.has_text

    @property
    def has_counts(self) -> bool:
        """Whether the documents give term counts, which are weighted by default."""
        return self.has_kind("text", "term_counts")

    @property
    def has_terms(self) -> bool:
        return self.has_counts or self.has_kind("term_weights")

    @property
    def has_named_columns(self) -> bool:
        """False for svmlight and matrix files, whose output cannot be read back as input."""
        return any(column.name for column in self.columns)

    @property
    def kind(self) -> Literal["text", "columns", "svmlight"]:
        """How a file stores the documents."""
        if self.is_svmlight:
            return "svmlight"
        return "text" if self.is_text else "columns"

    @property
    def text(self) -> str:
        """The name of the first text column, or ""."""
        return next(iter(self.texts), "")

    @property
    def texts(self) -> list[str]:
        return [column.name for column in self.get_columns("text")]

    @property
    def features(self) -> list[str]:
        """The names of the columns that hold numbers, in order."""
        return [column.name for column in self.get_columns("numeric", "vector") if column.name]

    @property
    def categorical(self) -> list[str]:
        return [column.name for column in self.get_columns("categorical")]

    def select_texts(self) -> "InputSchema":
        """Return the schema of the text columns alone."""
        return InputSchema.from_columns(self.get_columns("text"))

    def describes(self, documents: Documents) -> bool:
        """Whether `documents` have the type and the width that these columns give."""
        is_same_type = self.is_mixed == is_record_array(documents)
        return bool(self.columns) and is_same_type and self.width == get_width(documents)


def get_width(documents: Documents) -> int:
    """Return the number of numeric columns of documents that have no schema yet."""
    if is_record_array(documents):
        documents = documents["numbers"]
    return 0 if documents.ndim == 1 else int(documents.shape[1])


def infer_schema(*parts: Documents) -> InputSchema:
    """Return the schema of arrays that state none. `parts` are rows of the same columns."""
    if is_record_array(parts[0]):
        raise InputError("Records do not hold their column names. Pass their schema too.")
    if width := get_width(parts[0]):
        return InputSchema.from_kind(_infer_matrix_kind(parts), width)
    if any(isinstance(text, IllustratedText) for texts in parts for text in texts):
        return InputSchema((InputColumn("text"), InputColumn("image")))
    return InputSchema.from_kind("text")


def _infer_matrix_kind(parts: Sequence[Documents]) -> ColumnKind:
    if not sp.issparse(parts[0]):
        return "term_weights" if all(map(_is_bag_of_words, parts)) else "vector"
    values = [sp.csr_matrix(X).data for X in parts]
    stored_count = sum(map(len, values))
    non_count_total = sum(np.count_nonzero((data < 0) | (data != np.rint(data))) for data in values)
    if non_count_total <= MAX_NON_COUNT_FRACTION * stored_count:
        return "term_counts"
    entry_count = sum(X.shape[0] * X.shape[1] for X in parts)
    return "vector" if stored_count > MAX_TERM_DENSITY * entry_count else "term_weights"


def _is_bag_of_words(X: Documents) -> bool:
    is_mostly_zero = np.count_nonzero(X) <= MAX_DENSE_TERM_DENSITY * X.size
    return bool(X.shape[1] >= MIN_DENSE_TERM_COLUMNS and is_mostly_zero and (X >= 0).all())
