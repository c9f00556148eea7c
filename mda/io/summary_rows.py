"""Detection of spreadsheet rows that are not samples: units under the header, and totals."""

import math
import re
from collections import Counter
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import SourceName, to_python_values
from mda.io.header import is_blank
from mda.io.labels import compute_label_key
from mda.io.lines import build_row_error
from mda.io.numeric import TYPE_INFERENCE_ROWS, find_empty_cells, is_missing_number, is_number

_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?(?:totals?|totale|totaal)|sum|summe|gesamt|итого|合计|总计|合計)"
    r"(?:\W*|( ?[:(] ?\d[\d.,]*(?: \w+)?\)?))"
)
# These are valid as a text or a label, so they match only in other columns.
_STATISTIC = re.compile(r"(average|mean|median|count|.+ total)\W*")
_TEXT_PLACEHOLDER = re.compile(r"\s*(-|[(\[].{0,20}[)\]])?\s*")
_TRAILING_ROWS = 3
# With fewer addends there are false matches: the ids 0, 1 and 2 sum to the next id.
_MIN_ADDENDS = 4


def check_units_row(path: SourceName, frame: pd.DataFrame, text_column: str) -> None:
    """Reject a first row that has no number, and has strings in otherwise numeric columns."""
    first_row = _get_row(frame, 0)
    if any(map(is_number, first_row.values())):
        return
    units = []
    for name, value in first_row.items():
        if name == text_column or is_missing_number(value):
            continue
        sample = to_python_values(frame[name].iloc[1:TYPE_INFERENCE_ROWS])
        values_below = [cell for cell in sample if not is_missing_number(cell)]
        if values_below and all(map(is_number, values_below)):
            units.append(f"{str(value)[:20]!r} under {name!r}")
    text = str(first_row.get(text_column) or "")
    min_unit_count = 1 if _TEXT_PLACEHOLDER.fullmatch(text) else 2
    if len(units) >= min_unit_count:
        raise build_row_error(
            path, frame.index[0], f"this is a row of units ({units[0]}). Remove it."
        )


def check_total_rows(
    path: SourceName, frame: pd.DataFrame, text_column: str, label_column: str | None
) -> None:
    """Reject a row that is captioned as a total, and a last row that sums the rows above it."""
    is_candidate = np.arange(len(frame)) >= len(frame) - _TRAILING_ROWS
    if text_column:
        is_candidate |= find_empty_cells(frame[text_column])
    indices = _find_captioned_rows(frame, np.flatnonzero(is_candidate))
    columns = [to_python_values(column.iloc[indices]) for _, column in frame.items() if indices]

    @cache
    def count_values(column: str) -> Counter[str]:
        return Counter(map(str, to_python_values(frame[column])))

    for row, *values in zip(frame.index[indices], *columns, strict=True):
        record = {name: v for name, v in zip(frame, values, strict=True) if not is_blank(v)}
        caption_column, caption = next(iter(record.items()))
        is_statistic = _STATISTIC.fullmatch(compute_label_key(caption))
        if is_statistic and count_values(caption_column)[caption] > 1:
            continue  # A category, such as "Average" beside "Good" and "Poor".
        if _is_total_row(record, text_column, label_column, frame.shape[1]):
            raise build_row_error(path, row, f"this is a row of totals ({caption!r}). Remove it.")
    if len(frame) > _MIN_ADDENDS and _is_last_row_sum(frame, text_column):
        cause = "this is a row of totals: it is the sum of the rows above it. Remove it."
        raise build_row_error(path, frame.index[-1], cause)


def _find_captioned_rows(frame: pd.DataFrame, indices: NDArray[Any]) -> list[int]:
    """Return those of `indices` whose first non-blank cell may be the caption of a total."""
    captioned_indices: list[int] = []
    # By column, because pandas would copy all of the text to select a few rows.
    for _, column in frame.items():
        values = to_python_values(column.iloc[indices])
        captioned_indices += compress(indices.tolist(), map(_is_caption, values))
        indices = indices[list(map(is_blank, values))]
        if not len(indices):
            break
    return sorted(captioned_indices)


def _is_caption(value: Any) -> bool:
    key = compute_label_key(value) if isinstance(value, str) else ""
    return bool(_TOTAL.fullmatch(key) or _STATISTIC.fullmatch(key))


def _get_row(frame: pd.DataFrame, index: int) -> dict[str, Any]:
    return dict(zip(frame, to_python_values(frame.iloc[index]), strict=True))


def _is_total_row(
    record: dict[str, Any], text_column: str, label_column: str | None, n_columns: int
) -> bool:
    """Return whether the first non-blank cell of `record` is the caption of a total."""
    caption_column = next(iter(record))
    caption, *values = record.values()
    has_only_numbers = all(is_number(value) or str(value) == "-" for value in values)
    is_in_other_column = caption_column not in (text_column, label_column)
    caption = compute_label_key(caption)
    if match := _TOTAL.fullmatch(caption):
        if n_columns == 1:  # Without a count, the word may be a valid text.
            return bool(match[1])
        lacks_text = bool(text_column) and text_column not in record
        return has_only_numbers or (is_in_other_column and lacks_text)
    is_statistic = bool(values and _STATISTIC.fullmatch(caption))
    return is_statistic and is_in_other_column and has_only_numbers


def _is_last_row_sum(frame: pd.DataFrame, text_column: str) -> bool:
    last_row = _get_row(frame, -1)
    if not is_blank(last_row.get(text_column)):
        return False
    has_nontrivial_sum = False
    for name, value in last_row.items():
        total = _parse_number(value)
        if math.isnan(total):
            continue
        addends = np.array(
            [_parse_number(cell) for cell in to_python_values(frame[name].iloc[:-1])]
        )
        if not math.isclose(np.nansum(addends), total, rel_tol=1e-4, abs_tol=1e-9):
            return False
        if total not in addends:
            has_nontrivial_sum = True
    return has_nontrivial_sum


def _parse_number(value: Any) -> float:
    """Return `value` as a float, or NaN if it is not a number."""
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        return math.nan
