"""The result of reading a file: its documents and labels, and the schema of the documents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import SourceName
from mda.data.schema import Documents, InputSchema


@dataclass(frozen=True)
class Table:
    """The rows of one file, or a batch of them.

    Attributes
    ----------
    path : Path or str
        The file, or "the DataFrame".
    frame : DataFrame
        The original columns, indexed by row number. A DataFrame input keeps its index.
    documents : array of str, float32 array or float32 CSR matrix
        One document per row.
    schema : InputSchema
    labels : array
        The labels of the labelled rows only.
    labelled : array of bool
        The mask of the labelled rows.
    original_columns : Index, optional
        The original column labels of a DataFrame input. `frame` has them as strings.
    class_names : tuple of str
        The names that the file's metadata gives to the codes in the label column.
    """

    path: SourceName
    frame: pd.DataFrame
    documents: Documents
    schema: InputSchema
    labels: NDArray[Any]
    labelled: NDArray[np.bool_]
    original_columns: Any = None
    class_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.frame)

    def with_columns(self, **new_columns: Any) -> pd.DataFrame:
        """Return `frame` with `new_columns` appended. A name in use gets the prefix "new_"."""
        frame = self.frame.copy()
        if self.original_columns is not None:
            frame.columns = self.original_columns
        for name, values in new_columns.items():
            while name in frame:
                name = f"new_{name}"
            frame[name] = values
        return frame
