"""Inference of a column's kind from its name and its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from mda.data.columns import COLUMN_ALIASES, normalize_name, to_python_values
from mda.data.schema import InputColumn
from mda.io.numeric import (
    BOOLEANS,
    TYPE_INFERENCE_ROWS,
    convert_to_float32,
    find_empty_cells,
    is_missing,
    is_number,
    is_parsable_number,
    is_vector,
    parse_vector,
)

#: A column of phrases that repeat is categorical, up to this many distinct phrases in a sample.
MAX_PHRASE_CATEGORIES = 30
#: Words among numbers are bad cells if there are this many distinct numbers for each distinct word.
MIN_NUMBERS_PER_WORD = 10
#: With fewer rows, the integers of a measurement can all differ by chance.
MIN_SERIAL_ROWS = 20
#: Lists are vectors if this fraction of them have the same length. The others are then bad cells.
MIN_VECTOR_LENGTH_FRACTION = 0.9

_DATE_REASON = "a date or time"
_ID_NAME = re.compile(
    r"(?i:|(.*[\W_])?(id|identifier|uuid|guid)|index|idx|row([\W_]?(index|no|num|number))?"
    r"|unnamed: \d+|__index_level_\d+__)|.*[a-z]I[dD]"
)
_SERIAL_NAME = re.compile(
    r"(?i:(.*[\W_])?(no\.?|nr\.?|num|number|key|ref|account|phone|mobile|sku)|.*(#|id))"
    r"|.*[a-z](No|Nr|Num|Number|Key)"
)
_SERIAL_NUMBER = re.compile(r"\+?\d+(\.0)?")
_DATE = re.compile(
    r"\s*(\d{4}-\d\d|(\d{4}([-/.])\d\d?\3\d\d?|\d\d?([-/.])\w{1,3}\4(\d\d){1,2})([T\s,].*)?"
    r"|\d\d?:\d\d(:[\d.]+)?(\s?[AP]M)?|(\w+,? )?([A-Za-z]{3,9} \d\d?|\d\d? [A-Za-z]{3,9}),? \d{4}"
    r"(,? \d\d?:.*)?|[A-Za-z]{3} [A-Za-z]{3} +\d\d? \d\d:\d\d:\d\d .*\d{4})\s*"
)
#: Dates that are stored as numbers: a pattern for the words of the column's name, and one for its
#: values.
_NUMERIC_DATES = [
    (re.compile(name, re.IGNORECASE), re.compile(rf"{value}(\.\d+)?"))
    for name, value in [
        ("", r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?"),  # 20240304
        ("", r"1\d{12}"),  # Unix time in milliseconds, as pandas writes a date to JSON
        (r"\b(time|date|epoch|unix|created|updated|(ts|at|utc)$)", r"1\d{9}(\d{3})*"),  # Unix time
        (r"(?<!\bto )\b(date|timestamp)", r"[34]\d{4}"),  # A spreadsheet's serial date
    ]
]
_WORD_BOUNDARY = re.compile(r"[_\-]|(?<=[a-z])(?=[A-Z])")
_ZERO_PADDED_CODE = re.compile(r"0\d+")


def is_id_column(series: pd.Series) -> bool:
    """Test for an id's name, or for a name such as "Order No" over integers that never repeat."""
    name = str(series.name).strip()
    if _ID_NAME.fullmatch(name):
        return True
    if not _SERIAL_NAME.fullmatch(name):
        return False
    literals = list(map(str, _sample_values(series)))
    is_distinct = len(set(literals)) == len(literals) >= MIN_SERIAL_ROWS
    return is_distinct and all(map(_SERIAL_NUMBER.fullmatch, literals))


def build_numeric_column(name: str) -> InputColumn:
    return InputColumn("numeric", name, is_nullable=True)


def _sample_values(series: pd.Series) -> list[Any]:
    """Return values that are not missing, from all parts of the column."""
    for stride in (-(-len(series) // TYPE_INFERENCE_ROWS), 1):
        values = [cell for cell in to_python_values(series.iloc[::stride]) if not is_missing(cell)]
        if 2 * len(values) >= TYPE_INFERENCE_ROWS:
            break
    return values[:: -(-len(values) // (2 * TYPE_INFERENCE_ROWS)) or 1]


def has_no_words(series: pd.Series) -> bool:
    """Test for a column whose cells are all numbers, booleans or missing."""
    return all(is_number(value) or _is_boolean(value) for value in _sample_values(series))


def is_mostly_text(series: pd.Series) -> bool:
    """False for a column that most rows leave blank, or that repeats a few single words."""
    if 2 * find_empty_cells(series).sum() > len(series):
        return False
    texts = list(map(str, _sample_values(series)))
    return _is_varied(texts) or 2 * sum(len(text.split()) > 1 for text in texts) > len(texts)


def infer_column(series: pd.Series, is_requested: bool = False) -> InputColumn | str:
    """Return the column with its kind, or the reason why it is unusable."""
    name = str(series.name)
    if not is_requested and _has_numeric_dates(series):
        return _DATE_REASON
    if series.dtype.kind in "biuf" or _has_plain_numbers(series):
        return build_numeric_column(name)
    if isinstance(series.dtype, pd.CategoricalDtype) and not is_requested:
        return InputColumn("categorical", name)
    values = _sample_values(series)
    if not values:
        return "empty"
    lengths = [_get_vector_length(value) for value in values if is_vector(value)]
    if 2 * len(lengths) > len(values):
        [(length, count)] = Counter(lengths).most_common(1)
        # One list of another length is a bad cell, which the parser reports.
        is_ragged = count < min(MIN_VECTOR_LENGTH_FRACTION * len(lengths), len(lengths) - 1)
        if is_ragged and not is_requested:
            return "nested values"
        return InputColumn("vector", name, length, is_nullable=True)
    if any(isinstance(value, list | tuple | dict | bytes | np.ndarray) for value in values):
        return "nested values"
    is_code = (isinstance(value, str) and _ZERO_PADDED_CODE.fullmatch(value) for value in values)
    if not is_requested and any(is_code):
        return InputColumn("categorical", name)
    if 2 * sum(map(_is_date, values)) > len(values):
        return _DATE_REASON
    if _is_numeric(values, is_requested):
        return build_numeric_column(name)
    return InputColumn("text" if _is_prose(name, values) else "categorical", name)


def _has_plain_numbers(series: pd.Series) -> bool:
    """A fast path for wide tables: strings in Python's notation, of which some have a fraction."""
    if not isinstance(series.dtype, pd.StringDtype):
        return False
    numbers = convert_to_float32(series.iloc[:: -(-len(series) // TYPE_INFERENCE_ROWS)].tolist())
    return numbers is not None and bool((numbers % 1).any())


def _has_numeric_dates(series: pd.Series) -> bool:
    words = _WORD_BOUNDARY.sub(" ", str(series.name))
    first_value = str(series.iloc[0])
    for name_pattern, value_pattern in _NUMERIC_DATES:
        # Sampling each column would slow down a wide table.
        may_match = value_pattern.fullmatch(first_value) or is_missing(first_value)
        if may_match and name_pattern.search(words):
            values = _sample_values(series)
            if values and all(value_pattern.fullmatch(str(value)) for value in values):
                return True
    return False


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_DATE.fullmatch(value))
    return isinstance(value, date | time | timedelta)


def _get_vector_length(value: Any) -> int:
    vector = parse_vector(value)
    return len(value if vector is None else vector)


def _is_boolean(value: Any) -> bool:
    return str(value).strip().casefold() in BOOLEANS


def _is_numeric(values: Sequence[Any], is_requested: bool) -> bool:
    """Test for numbers or booleans. A few words among them are errors, which the parser reports."""
    # Unless numbers were requested, "1.2.3" and "555 123 4567" are words.
    is_valid = is_number if is_requested else is_parsable_number
    words = [value for value in values if not (is_valid(value) or _is_boolean(value))]
    if 2 * len(words) >= len(values):
        return False
    distinct_number_count = len(set(values)) - len(set(words))
    return len(words) <= 1 or distinct_number_count >= MIN_NUMBERS_PER_WORD * len(set(words))


def _is_prose(name: str, values: Sequence[Any]) -> bool:
    """Test for varied phrases. Under a default name of a text column, they may be of any length."""
    texts = list(map(str, values))
    has_phrases = 2 * sum(map(_is_phrase, texts)) > len(texts)
    return (has_phrases or normalize_name(name) in COLUMN_ALIASES["text"]) and _is_varied(texts)


def _is_phrase(text: str) -> bool:
    """Scripts without spaces are recognised by length. A phone number has no words."""
    return (len(text.split()) > 3 and any(map(str.isalpha, text))) or not text[8:].isascii()


def _is_varied(texts: Sequence[str]) -> bool:
    return len(set(texts)) > min(MAX_PHRASE_CATEGORIES, len(texts) / 2)
