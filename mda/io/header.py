"""Header detection below optional title rows, and validation of row widths."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from mda.data.columns import COLUMN_ALIASES, SourceName, normalize_name
from mda.io.lines import Records, build_row_error

#: The number of leading rows that are searched for the header.
HEADER_SEARCH_ROWS = 30
_EMPTY_BLOCK = [""] * 128
_NUMBER = re.compile(r"[+-]?(?:\d++[.,]?|[.,]\d)\d*+(?:[eE][+-]?\d+)?")
_MIN_SENTENCE_WORDS = 4
_MISSING_HEADER_MESSAGE = (
    "the header is missing: this row looks like data. Add a first row that names the columns, such "
    "as text and label. If this row is the header, specify its columns with --text and --label."
)

type Rows = Sequence[Sequence[Any]]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def measure_width(cells: Sequence[Any]) -> int:
    """Return the number of cells up to the last that is not blank."""
    width = len(cells)
    # A spreadsheet can export thousands of trailing separators in every row.
    block_size = len(_EMPTY_BLOCK)
    while width > block_size and cells[width - block_size : width] == _EMPTY_BLOCK:
        width -= block_size
    while width and is_blank(cells[width - 1]):
        width -= 1
    return width


def count_expected_names(cells: Sequence[Any], expected_names: Collection[str]) -> int:
    return sum(normalize_name(cell) in expected_names for cell in cells if cell)


def find_header_index(
    path: Path,
    leading_rows: Rows,
    expected_names: Collection[str],
    parse_rows_below: Callable[[int], Rows] | None = None,
) -> int:
    """Return the index of the first row that has an expected name and spans the rows below it.

    `parse_rows_below(index)` supplies those rows if their parsing depends on the header's
    delimiter.
    """
    value_counts = [sum(not is_blank(cell) for cell in row) for row in leading_rows]
    name_counts = [count_expected_names(row, expected_names) for row in leading_rows]
    first_index = next((index for index, count in enumerate(value_counts) if count), 0)
    candidates = [index for index, count in enumerate(name_counts) if count]

    match_index = candidates[0] if candidates else first_index
    for index in candidates:
        rows_below = parse_rows_below(index) if parse_rows_below else leading_rows[index + 1 :]
        if _spans_rows(leading_rows[index], rows_below):
            match_index = index
            break

    # If a contiguous row above has as many values, it is the header and the match is a data row.
    header_index = match_index
    has_only_names = bool(candidates) and name_counts[match_index] == value_counts[match_index] > 1
    for index in reversed(range(match_index)):
        if has_only_names or not value_counts[index]:
            break
        if value_counts[index] >= value_counts[match_index]:
            header_index = index
    if leading_rows and not name_counts[header_index]:
        rows_below = (
            parse_rows_below(header_index) if parse_rows_below else leading_rows[header_index + 1 :]
        )
        if _is_data_row(leading_rows[header_index], rows_below):
            raise build_row_error(path, header_index + 1, _MISSING_HEADER_MESSAGE)
    if header_index > first_index:
        message = f"{path}: row {header_index + 1} is the header. The rows above it are skipped."
        warnings.warn(message, stacklevel=2)
    return header_index


def _is_data_row(cells: Sequence[Any], rows_below: Rows) -> bool:
    """Return whether a row with no expected name resembles a sample, and not a header."""
    width = measure_width(cells)
    if 2 * sum(measure_width(row) > width for row in rows_below) > len(rows_below):
        return False  # A title.
    texts = ["" if is_blank(cell) else str(cell).strip() for cell in cells[:width]]
    if texts and all(map(_NUMBER.fullmatch, texts)):
        # Indices, years and wavelengths are valid names, and are in ascending order.
        numbers = [float(text.replace(",", ".")) for text in texts]
        return any(left >= right for left, right in pairwise(numbers))
    has_sentence = any(len(text.split()) >= _MIN_SENTENCE_WORDS for text in texts)
    # A header that is repeated in full has its own error.
    pairs = (pair for row in rows_below if row != cells for pair in zip(texts, row, strict=False))
    return has_sentence or any(text and text == str(cell).strip() for text, cell in pairs)


def _spans_rows(header: Sequence[Any], rows: Rows) -> bool:
    header_width = measure_width(header)
    rows = [row for row in rows if measure_width(row)]
    spanned_count = sum(len(row) > 1 and measure_width(row) <= header_width for row in rows)
    return header_width > 1 and 2 * spanned_count > len(rows)


def enforce_header_width(path: Path, records: Records, pad: bool = False) -> Records:
    """Yield `records` at the width of the first. Short rows are padded if `pad`, else rejected."""
    header: list[Any] = []
    width = 0
    for row, cells in records:
        if not header:
            width = measure_width(cells)
            header = cells[:width]
            if header:
                yield row, build_column_names(path, row, _number_repeated_names(path, header))
            continue
        if len(cells) != width:
            row_width = measure_width(cells)
            if row_width > width or (len(cells) < width and not pad):
                cell_count = row_width if row_width > width else len(cells)
                cause = f"the header has {width} cells, this row {cell_count}."
                if not pad:
                    cause += " Quote any text that contains a delimiter or a line break."
                raise build_row_error(path, row, cause)
            cells = cells[:width] + [None] * (width - len(cells))
        if width > 1 and cells == header:
            raise build_row_error(path, row, "the header appears again. Remove this row.")
        yield row, cells


def _number_repeated_names(path: Path, header: Sequence[Any]) -> list[Any]:
    """Exports such as Jira's have a column for each value of a list, all with one name.

    Every copy is numbered, so that the plain name selects none of them. A role's name, such as
    `label`, stays repeated and is rejected.
    """
    names = list(header)
    repeated_names = [
        name
        for name, count in Counter(header).items()
        if count > 1 and not is_blank(name) and normalize_name(name) not in COLUMN_ALIASES
    ]
    counts = dict.fromkeys(repeated_names, 0)
    for index, name in enumerate(header):
        if name in counts:
            counts[name] += 1
            names[index] = f"{name}_{counts[name]}"
    if repeated_names:
        message = f"{path}: the repeated column names {repeated_names} get the suffixes _1, _2, …"
        warnings.warn(message, stacklevel=2)
    return names


def build_column_names(path: SourceName, row: object, header: Sequence[Any]) -> list[str]:
    """Convert `header` to strings, and reject duplicates."""
    names = ["" if is_blank(cell) else str(cell) for cell in header]
    # pandas and R write their index under an empty name, so the first column may keep one.
    names = [name or (f"Unnamed: {index}" if index else "") for index, name in enumerate(names)]
    for name, count in Counter(names).items():
        if count > 1:
            raise build_row_error(path, row, f"{count} columns are named {name!r}. Rename one.")
    return names
