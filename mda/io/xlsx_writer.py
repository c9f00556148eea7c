"""Writing xlsx, within the format's limits on size, characters and numeric precision."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.writer.excel import ExcelWriter

from mda.errors import InputError
from mda.io.number_format import FormattedNumber, strip_number_format

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767

# XML cannot hold these characters, so xlsx encodes them as _x001A_, and escapes that pattern too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_xlsx(
    rows: Iterable[Sequence[Any]], path: Path, sheet_name: str, format_cell: Callable[[Any], str]
) -> None:
    """Write one sheet. A value with no exact spreadsheet type is written as `format_cell` text."""
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(sheet_name)

    def build_cell(value: Any, row_number: int) -> Any:
        if isinstance(value, FormattedNumber) and _has_native_type(value):
            cell = WriteOnlyCell(sheet, strip_number_format(value))
            cell.number_format = value.code
            return cell
        if value is None or _has_native_type(value):
            return value
        return _build_text_cell(sheet, format_cell(value), row_number)

    try:
        for row_number, values in enumerate(rows, 1):
            if row_number > MAX_ROWS or len(values) > MAX_COLUMNS:
                raise InputError(
                    f"xlsx is limited to {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. "
                    "Write a .csv file."
                )
            sheet.append([build_cell(value, row_number) for value in values])
        # Workbook.save would leave the archive open after an error, to fail again when collected.
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()
    except BaseException:
        _discard_sheet(sheet)
        raise


def _build_text_cell(sheet: Any, text: str, row_number: int) -> Any:
    utf16_length = len(text.encode("utf-16-le", "surrogatepass")) // 2
    if utf16_length > MAX_CELL_CHARACTERS:
        raise InputError(
            f"Output row {row_number} has a text too long for xlsx, whose limit is "
            f"{MAX_CELL_CHARACTERS:,} characters. Write a .csv file."
        )
    escaped = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # openpyxl truncates a str at the limit even if escapes caused the excess, but not rich text.
    value = CellRichText(escaped) if len(escaped) > MAX_CELL_CHARACTERS else escaped
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"
    return cell


def _has_native_type(value: Any) -> bool:
    """A spreadsheet has no time zones, and rounds numbers such as long ids to 15 digits."""
    if isinstance(value, date | time | timedelta):
        return getattr(value, "tzinfo", None) is None
    if isinstance(value, Decimal) and not value.is_finite():
        return False
    return isinstance(value, int | float | Decimal) and -(10**15) < value < 10**15


def _discard_sheet(sheet: Any) -> None:
    """Close and delete the temporary file in which openpyxl buffers a write-only sheet."""
    with suppress(Exception):
        sheet.close()
    with suppress(Exception):
        sheet._writer.close()
    with suppress(Exception):
        sheet._writer.cleanup()
