"""Parsing of numeric columns, including columns of vectors."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import SourceName, to_python_values
from mda.data.schema import InputColumn
from mda.errors import InputError
from mda.io.header import is_blank
from mda.io.labels import MISSING_VALUE
from mda.io.lines import build_row_error

#: The number of rows from which a column's type is inferred.
TYPE_INFERENCE_ROWS = 200
BOOLEANS = {"true": 1.0, "false": 0.0}

_CURRENCY_SIGNS = r"$£¥฿\u20a0-\u20cf"  # The range is Unicode's block of them, with € and ₹.
# Matches more than the parser accepts, such as "1.2.3".
_NUMBER = re.compile(
    rf"[\s(+\-−{_CURRENCY_SIGNS}]*+(?=[.,]?\d)[\d.,'’\s]++([eE][+-]?\d+)?"
    rf"[\s)\-%{_CURRENCY_SIGNS}]*+"
)
_VECTOR = re.compile(r"\s*\[[\s+\-]*+\.?\d[\d\s.,eE+\-]*+\]\s*")
# A leading apostrophe is the CSV writer's escape of a formula.
_MISSING_WORD = re.compile(r"(?i:'?[-–—]+|\.|n\.?a\.?|nat|none|missing|unknown)")
# Missing among numbers. In a categorical column, these answers are categories.
_NONRESPONSE = re.compile(
    r"(?i:\s*(prefer not to \w+|(i )?do(n['’]t| not) know|not (applicable|available|sure|stated)"
    r"|no (answer|data|response)|refused|declined)\s*)"
)
_DECORATION = re.compile(rf"^'|[{_CURRENCY_SIGNS}]|(?<=\d)[\s'’](?=\d{{3}}(?!\d))")
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
#: A number with a decimal point, or with a decimal comma. "1,234" and "1.234" match both.
_NOTATIONS = {
    ".": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][+-]?\d+)?"),
}
_AMBIGUOUS_POINT = re.compile(r"\s*[+\-−]?[1-9]\d{0,2}\.\d{3}\s*")
_NOT_A_NUMBER = "which is not a finite number. Correct it, or delete it if the value is missing."


def is_missing(value: Any) -> bool:
    if is_blank(value):
        return True
    if not isinstance(value, str):
        return False
    return bool(MISSING_VALUE.fullmatch(value.strip()) or _MISSING_WORD.fullmatch(value.strip()))


def is_missing_number(value: Any) -> bool:
    return is_missing(value) or bool(_NONRESPONSE.fullmatch(str(value)))


def find_empty_cells(column: pd.Series) -> NDArray[np.bool_]:
    """Return the mask of nulls and empty strings."""
    is_empty = column.isna()
    if column.dtype.kind in "OU":
        with suppress(TypeError, NotImplementedError):  # Arrow's other types hold no strings.
            is_empty |= column.isin([""])
    return np.asarray(is_empty, bool)


def is_number(value: Any) -> bool:
    """Return whether a cell represents a number or a vector, even in an unsupported notation."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return True
    return isinstance(value, Number) or is_vector(value)


def is_parsable_number(value: Any) -> bool:
    """Like `is_number`, but False for a string such as "1.2.3" that is in no supported notation."""
    if not isinstance(value, str) or is_vector(value):
        return is_number(value)
    return is_number(value) and _has_valid_notation(_strip_decoration(value))


def is_vector(value: Any) -> bool:
    """Test for a list of numbers, or for its text form, such as "[0.5, 1]" or "[0.5 1]"."""
    if isinstance(value, list | tuple | np.ndarray):
        return len(value) > 0 and isinstance(value[0], Number)
    return isinstance(value, str) and bool(_VECTOR.fullmatch(value))


def parse_vector(value: Any) -> NDArray[np.float32] | None:
    """Return the elements of a cell, or None unless they are finite numbers."""
    if isinstance(value, str):
        value = value.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    vector = convert_to_float32(value)
    return None if vector is None or vector.ndim > 1 else vector.ravel()


def convert_to_float32(values: Any) -> NDArray[np.float32] | None:
    """Return None unless all of `values` are finite numbers in Python's notation."""
    try:
        with np.errstate(over="ignore"):
            numbers = np.array(values, np.float32)
    except (ValueError, TypeError, OverflowError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def read_numbers(
    path: SourceName, cells: Sequence[pd.Series], columns: Sequence[InputColumn]
) -> NDArray[np.float32]:
    """Return one or more numeric and vector columns as a matrix, with NaN for missing values."""
    blocks = []
    has_decimal_comma = False
    plain_columns = []
    for series, column in zip(cells, columns, strict=True):
        block = convert_to_float32(_get_values(series))
        decimal_mark = "."
        if column.kind == "vector" and (block is None or block.ndim != 2):
            block = _parse_vectors(path, series, column.length)
        elif column.kind == "numeric" and (block is None or block.size != len(series)):
            block, decimal_mark = _parse_scalars(path, series, cells)
        assert block is not None
        block = block.reshape(len(series), -1)
        _check_block(path, series, column, block)
        blocks.append(block)
        has_decimal_comma |= decimal_mark == ","
        if column.kind == "numeric" and decimal_mark == ".":
            plain_columns.append(series)
    if has_decimal_comma:
        for series in plain_columns:
            _check_unambiguous_points(path, series)
    return np.hstack(blocks)


def _get_values(series: pd.Series) -> Any:
    """Return a numeric array if possible, else a list: NumPy would cast datetimes to numbers."""
    if getattr(series.dtype, "storage", None) == "pyarrow" and series.dtype.kind in "OU":
        with suppress(ValueError, TypeError, NotImplementedError):  # Far faster than `float`.
            strings = series.array.__arrow_array__()
            return strings.cast("float64").to_numpy()
    values = series.to_numpy()
    if values.dtype.kind in "biuf":
        return values
    return values.tolist() if values.dtype == object else series.tolist()


def _check_block(
    path: SourceName, series: pd.Series, column: InputColumn, block: NDArray[np.float32]
) -> None:
    is_invalid = np.isinf(block[:, 0]) if column.is_nullable else ~np.isfinite(block[:, 0])
    if is_invalid.any():
        raise _build_cell_error(path, series, int(is_invalid.argmax()), _NOT_A_NUMBER)
    if column.length and block.shape[1] != column.length:
        cause = f"whose length is {block.shape[1]}, but {column.length} is expected."
        raise _build_cell_error(path, series, 0, cause)


def _parse_vectors(path: SourceName, series: pd.Series, length: int) -> NDArray[np.float32]:
    vectors = {}
    for index, value in enumerate(to_python_values(series)):
        if is_missing(value) or ((vector := parse_vector(value)) is not None and not vector.size):
            continue
        if vector is None:
            raise _build_cell_error(path, series, index, _NOT_A_NUMBER)
        length = length or len(vector)
        if len(vector) != length:
            cause = f"whose length is {len(vector)}, but {length} is expected."
            raise _build_cell_error(path, series, index, cause)
        vectors[index] = vector
    block = np.full((len(series), length or 1), np.nan, np.float32)
    for index, vector in vectors.items():
        block[index] = vector
    return block


def _parse_scalars(
    path: SourceName, series: pd.Series, table: Sequence[pd.Series]
) -> tuple[NDArray[np.float32], str]:
    """Return the numbers and the decimal mark of a column that needs more than a cast."""
    if series.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            return series.to_numpy(np.float32, na_value=np.nan), "."
    has_value = ~find_empty_cells(series)
    values = convert_to_float32(_get_values(series[has_value]))
    if values is not None and values.ndim == 1:  # Only the empty cells prevented the cast.
        column = np.full(len(series), np.nan, np.float32)
        column[has_value] = values
        return column, "."
    texts = np.array([_format_cell(value) for value in to_python_values(series)], object)
    codes, distinct_texts = pd.factorize(texts)
    literals = [_strip_decoration(text) for text in distinct_texts]
    decimal_mark = _detect_decimal_mark(literals)
    if decimal_mark is None and any("," in literal for literal in literals):
        decimal_mark = _detect_decimal_mark(_iter_leading_literals(table))
    numbers = np.full(len(literals), np.nan)
    for code, (text, literal) in enumerate(zip(distinct_texts, literals, strict=True)):
        try:
            numbers[code] = _parse_literal(literal, decimal_mark) / (100 if "%" in text else 1)
        except ValueError as error:
            if not is_missing_number(text):
                index = int((codes == code).argmax())
                raise _build_cell_error(path, series, index, str(error)) from None
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32)[codes], decimal_mark or "."


def _format_cell(value: Any) -> str:
    """A typed number gets a notation that has no decimal mark, and ignores its number format."""
    if isinstance(value, Number) and not isinstance(value, bool | complex):
        mantissa, _, exponent = f"{float(value):.16e}".partition("e")  # type: ignore[arg-type]
        return f"{mantissa.replace('.', '')}e{int(exponent) - 16}" if exponent else mantissa
    return "" if value is None else str(value)


def _strip_decoration(text: str) -> str:
    """Remove currency and percent signs and spaces between digit groups, and normalise the sign."""
    literal = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).strip()
    literal = literal.removesuffix("%").replace("−", "-").strip()
    negative = _ACCOUNTING_NEGATIVE.fullmatch(literal)
    return f"-{negative[1] or negative[2]}" if negative else literal


def _has_valid_notation(literal: str) -> bool:
    return any(notation.fullmatch(literal) for notation in _NOTATIONS.values())


def _iter_leading_literals(columns: Sequence[pd.Series]) -> Iterator[str]:
    for series in columns:
        values = to_python_values(series.iloc[:TYPE_INFERENCE_ROWS])
        yield from (_strip_decoration(value) for value in values if isinstance(value, str))


def _detect_decimal_mark(literals: Iterable[str]) -> str | None:
    """Return the mark of the first literal that is valid in only one notation, if there is one."""
    for literal in literals:
        marks = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(literal)]
        if len(marks) == 1 and literal.strip(".,"):
            return marks[0]
    return None


def _parse_literal(literal: str, decimal_mark: str | None) -> float:
    """Raise `ValueError`, with the end of an error message, unless `literal` is one number."""
    if literal.casefold() in BOOLEANS:
        return BOOLEANS[literal.casefold()]
    if not _NOTATIONS[decimal_mark or "."].fullmatch(literal):
        if _has_valid_notation(literal):
            raise ValueError("which is ambiguous: the column has two decimal marks. Use one.")
        raise ValueError(_NOT_A_NUMBER)
    if decimal_mark is None and "," in literal:
        raise ValueError("which is ambiguous. Use a decimal point, and no thousands separator.")
    if decimal_mark == ",":
        literal = literal.replace(".", "").replace(",", ".")
    try:
        return float(literal.replace(",", ""))
    except ValueError:
        raise ValueError(_NOT_A_NUMBER) from None


def _check_unambiguous_points(path: SourceName, series: pd.Series) -> None:
    """Reject "1.268" if another column has decimal commas, unless this one has decimal points."""
    values = to_python_values(series)
    if _detect_decimal_mark([value for value in values if isinstance(value, str)]):
        return
    for index, value in enumerate(values):
        if isinstance(value, str) and _AMBIGUOUS_POINT.fullmatch(value):
            cause = "which is ambiguous beside decimal commas. Use one decimal mark."
            raise _build_cell_error(path, series, index, cause)


def _build_cell_error(path: SourceName, series: pd.Series, index: int, cause: str) -> InputError:
    [value] = to_python_values(series.iloc[index : index + 1])
    excerpt = "" if value is None else str(value)[:40]
    return build_row_error(
        path, series.index[index], f"the feature {series.name!r} is {excerpt!r}, {cause}"
    )
