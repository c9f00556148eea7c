"""The checks before an existing file is replaced by the output of `adapt` or `predict`."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import COLUMN_ALIASES, Columns, normalize_name, to_python_values
from mda.errors import InputError, MdaError
from mda.files import resolve_path
from mda.inference.edited_predictions import count_edited_predictions, hash_rows, normalize_text
from mda.inference.output_columns import QUERY_MARK, is_term_list
from mda.io.formats import read_frames
from mda.io.header import is_blank
from mda.io.labels import compute_label_key
from mda.io.output_header import GENERATED_COLUMNS, get_generated_name, is_output_header
from mda.io.read_options import ReadOptions
from mda.io.tables import BATCH_SIZE
from mda.io.writing import format_cell
from mda.wording import plural

_BACKUP_PREFIX = re.compile("^(old_)+", re.IGNORECASE)


class OverwriteGuard:
    """Raises `InputError` if replacing the file `out` would lose data.

    The file may be absent, empty, or an earlier output in which the user has entered nothing. It
    is read once, on construction. `text_column` is empty for numeric input.
    """

    def __init__(self, out: Path | None, text_column: str, label_column: str | None) -> None:
        self.out = out
        self.text_column = text_column
        label_names = {*COLUMN_ALIASES["label"], normalize_name(label_column or "label")}
        self.old_contents = _TableContents(text_column, label_names)
        self.input_contents = _TableContents(text_column, label_names)
        self.old_hashes: list[pd.DataFrame] = []
        self.new_hashes: list[pd.DataFrame] = []
        self.old_version = _get_version(out)
        if out is None or self.old_version is None:
            return
        try:
            for frame in _read_output(out):
                self.old_contents.add_batch(frame)
                self.old_hashes.append(hash_rows(frame, text_column))
        except MdaError as error:
            cause = f"cannot be read as an output of mda-bench ({str(error).rstrip('.')})"
            raise self._build_error(cause) from error

    def add_input(self, frame: pd.DataFrame) -> None:
        if self.old_hashes:
            self.input_contents.add_batch(frame)

    def add_output(self, frame: pd.DataFrame) -> None:
        if self.old_hashes:
            self.new_hashes.append(hash_rows(frame, self.text_column))

    def check_entered_values(self) -> None:
        """Raise if the file has labels or other values that no batch of `add_input` had."""
        if count := (self.old_contents.labels - self.input_contents.labels).total():
            raise self._build_error(f"holds {plural(count, 'label')} that the input lacks")
        if column := _find_edited_column(self.old_contents, self.input_contents):
            raise self._build_error(f"holds values in the column {column!r} that the input lacks")

    def check_predictions(self) -> None:
        """Raise if the file has the scores of the batches of `add_output`, but other classes."""
        if _get_version(self.out) != self.old_version:
            raise self._build_error("was modified during this run")
        if not self.old_hashes:
            return
        count = count_edited_predictions(pd.concat(self.old_hashes), pd.concat(self.new_hashes))
        if count:
            raise self._build_error(
                f"has this run's scores but {plural(count, 'other prediction')}, as it does after "
                "a correction",
                advice=" To train on corrections, enter them in a label column, and pass the file "
                "to `mda adapt` as the target, with --use-labels.",
            )

    def _build_error(self, cause: str, advice: str = "") -> InputError:
        return InputError(
            f"{self.out} {cause}, so it is not replaced. Choose another output name, or delete "
            f"the file.{advice}"
        )


def _get_version(out: Path | None) -> tuple[int, int] | None:
    """Return the file's size and modification time, or None if it is absent or empty."""
    if out is None or not (destination := resolve_path(out)).exists():
        return None
    stat = destination.stat()
    return (stat.st_size, stat.st_mtime_ns) if stat.st_size else None


class _TableContents:
    """A summary of a table that does not depend on its file format or on its column order.

    Attributes
    ----------
    labels : Counter
        A hash of each label with its row's text, or with its row's index if there is no text.
    value_counts, queried_value_counts : Counter
        By normalized column name, the non-blank cells in all rows and in the queried rows.
        Cells that `adapt` may have generated are not counted.
    """

    def __init__(self, text_column: str, label_names: set[str]) -> None:
        self.text_name = normalize_name(text_column)
        self.label_names = label_names
        self.header: list[str] = []
        self.row_count = 0
        self.labels: Counter[int] = Counter()
        self.value_counts: Counter[str] = Counter()
        self.queried_value_counts: Counter[str] = Counter()

    def add_batch(self, frame: pd.DataFrame) -> None:
        self.header = list(frame)
        is_queried = np.zeros(len(frame), bool)
        for column in self.header:
            if get_generated_name(column) == "ask":
                is_queried |= [value == QUERY_MARK for value in to_python_values(frame[column])]
        for column in self.header:
            name, values = _normalize_name(column), to_python_values(frame[column])
            if generated_name := get_generated_name(column):
                has_value = _find_user_values(generated_name, values)
            else:
                has_value = _find_values(values)
            self.value_counts[name] += int(has_value.sum())
            self.queried_value_counts[name] += int((has_value & is_queried).sum())
            if name in self.label_names:
                self._add_labels(frame, values, np.flatnonzero(has_value))
        self.row_count += len(frame)

    def _add_labels(self, frame: pd.DataFrame, labels: list[Any], rows: NDArray[Any]) -> None:
        text_columns = [name for name in frame if normalize_name(name) == self.text_name]
        texts = (
            to_python_values(frame[text_columns[0]]) if self.text_name and text_columns else None
        )
        compute_key = cache(compute_label_key)
        for row in rows.tolist():
            row_key = self.row_count + row if texts is None else normalize_text(texts[row])
            self.labels[hash((row_key, compute_key(format_cell(labels[row]))))] += 1


def _find_edited_column(existing: _TableContents, current: _TableContents) -> str | None:
    """Return a column in which the user has entered values, whatever its name."""
    input_names = {name for name in current.value_counts if not get_generated_name(name)}
    has_same_rows = existing.row_count == current.row_count
    has_same_rows &= input_names <= existing.value_counts.keys()
    generated_indices = [i for i, name in enumerate(existing.header) if get_generated_name(name)]
    for index, column in enumerate(existing.header):
        name = _normalize_name(column)
        value_count = existing.value_counts[name]
        if value_count <= current.value_counts[name]:
            continue
        # In the output of a different input, only these two are evidence of an edit.
        is_appended = index > generated_indices[-1]
        answers_query = value_count == existing.queried_value_counts[name] < existing.row_count
        if has_same_rows or is_appended or answers_query:
            return column
    return None


def _find_values(values: list[Any]) -> NDArray[np.bool_]:
    """Return the mask of non-blank cells."""
    try:
        return np.fromiter(map(str.strip, values), bool)  # A third of the time of `is_blank`.
    except TypeError:
        return ~np.fromiter(map(is_blank, values), bool)


def _find_user_values(generated_name: str, values: list[Any]) -> NDArray[np.bool_]:
    """Return the mask of cells that `adapt` cannot have written in a column of this name."""
    if generated_name == "ask":
        return _find_values(values) & [bool(value != QUERY_MARK) for value in values]
    if generated_name == "explanation":
        return _find_values(values) & [not is_term_list(value) for value in values]
    return np.zeros(len(values), bool)


def _read_output(out: Path) -> Iterator[pd.DataFrame]:
    """Yield the batches of an earlier output. Raise `InputError` for any other file."""
    # A symlink is written in the format of its own suffix, so it is read under its own name.
    path = resolve_path(out.parent) / out.name
    # These names locate the header.
    read_options = ReadOptions(Columns(features=GENERATED_COLUMNS))
    with warnings.catch_warnings(action="ignore"):
        frames = read_frames(path, read_options, BATCH_SIZE, check_limits=False)
        first_frame = next(frames, pd.DataFrame())
        if not is_output_header(first_frame):
            raise InputError("it lacks the columns prediction, score and probability")
        if path.suffix.lower() == ".xlsx" and _count_sheets(path) > 1:
            raise InputError("it has more than one sheet")
        yield from chain([first_frame], frames)


def _count_sheets(path: Path) -> int:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as workbook:
        return len(workbook.sheetnames)


def _normalize_name(column: str) -> str:
    """Undo formula escaping, recasing, and the renaming of `label` to `old_label`."""
    return normalize_name(_BACKUP_PREFIX.sub("", column.lstrip("'")))
