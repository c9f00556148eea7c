"""Streaming xlsx parser built from openpyxl's components.

`load_workbook` pads each row to its last formatted cell, and returns either a formula or its saved
result. This parser skips cells without a value, and reports both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser

from mda.io.limits import check_size
from mda.io.number_format import apply_number_format

_CHUNK_BYTES = 2**16
#: A longer row is passed to the XML parser untrimmed.
_MAX_ROW_BYTES = 2**20
_ROW_START = b"<row "
_RECALCULATION_FLAG = re.compile(rb'fullCalcOnLoad="(1|true)"')


@dataclass(slots=True)
class SheetRow:
    """A row that has at least one value or formula."""

    number: int
    #: Up to the last cell that has a value.
    values: list[Any] = field(default_factory=list)
    #: The saved result of each formula as raw text, or None, by cell coordinate.
    formula_results: dict[str, str | None] = field(default_factory=dict)
    value_count: int = 0
    character_count: int = 0


class XlsxParser:
    """An open workbook. The caller must `close` it."""

    def __init__(self, path: Path) -> None:
        self._reader = reader = ExcelReader(path, read_only=True, data_only=True, keep_links=False)
        try:
            # Every part but the worksheets is loaded whole, even when rows are streamed.
            members = reader.archive.infolist()
            sizes = (part.file_size for part in members if "worksheets/" not in part.filename)
            check_size(path, n_bytes=sum(sizes))
            reader.read_manifest()
            reader.read_strings()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
            workbook_xml = reader.archive.read(reader.parser.workbook_part_name)
        except BaseException:
            self.close()
            raise
        self.requests_recalculation = bool(_RECALCULATION_FLAG.search(workbook_xml))
        self._number_formats = [self._get_number_format(style) for style in reader.wb._cell_styles]
        self._sheet_paths: dict[str, str] = {}
        self.visible_titles: list[str] = []
        for sheet, relationship in reader.parser.find_sheets():
            if relationship.target in reader.valid_files and "chartsheet" not in relationship.Type:
                self._sheet_paths[sheet.name] = relationship.target
                if sheet.state == "visible":
                    self.visible_titles.append(sheet.name)
        self.titles = list(self._sheet_paths)

    def close(self) -> None:
        self._reader.archive.close()

    def iter_rows(self, title: str) -> Iterator[SheetRow]:
        workbook = self._reader.wb
        cell_parser = WorkSheetParser(
            None,
            self._reader.shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        number = 0
        for element in self._iter_row_elements(title):
            number = int(float(element.get("r", number + 1)))
            if len(element):
                row = self._parse_row(cell_parser, number, element)
                if row.values or row.formula_results:
                    yield row
            element.clear()

    def _parse_row(self, cell_parser: Any, number: int, element: Element) -> SheetRow:
        row = SheetRow(number)
        cell_parser.col_counter = 0
        for cell_element in element:
            cell = cell_parser.parse_cell(cell_element)
            value = cell["value"]
            column = cell["column"]
            if cell_element.find(FORMULA_TAG) is not None:
                coordinate = f"{get_column_letter(column)}{number}"
                row.formula_results[coordinate] = _get_formula_result(cell_element)
            if value is None:
                continue
            if isinstance(value, str):
                value = unescape(value)
                row.character_count += len(value)
            else:
                value = apply_number_format(value, self._number_formats[cell["style_id"] or 0])
            row.values += [None] * (column - len(row.values))
            row.values[column - 1] = value
            row.value_count += 1
        return row

    def _iter_row_elements(self, title: str) -> Iterator[Element]:
        xml_parser: Any = XMLPullParser()
        for chunk in self._iter_chunks(title):
            xml_parser.feed(chunk)
            for _, element in xml_parser.read_events():
                if element.tag == ROW_TAG:
                    yield element
        xml_parser.close()

    def _iter_chunks(self, title: str) -> Iterator[bytes]:
        """Yield the sheet's XML without its empty rows and trailing empty cells.

        Formatting can add millions of those, and parsing them as XML would dominate the time.
        """
        remainder = b""
        with self._reader.archive.open(self._sheet_paths[title]) as file:
            while block := file.read(_CHUNK_BYTES + 4 * len(remainder)):
                prefix, *rows = (remainder + block).split(_ROW_START)
                remainder = _ROW_START + rows.pop() if rows else b""
                yield prefix + b"".join(map(_trim_row, rows))
                if len(remainder) > _MAX_ROW_BYTES:
                    yield remainder
                    remainder = b""
        yield remainder

    def _get_number_format(self, style: Any) -> str:
        if style.numFmtId < BUILTIN_FORMATS_MAX_SIZE:
            return str(BUILTIN_FORMATS.get(style.numFmtId, "General"))
        return str(self._reader.wb._number_formats[style.numFmtId - BUILTIN_FORMATS_MAX_SIZE])


def _trim_row(xml: bytes) -> bytes:
    """Return the row element whose XML after `_ROW_START` is `xml`, up to its last value."""
    last_end = max(xml.rfind(b"</c>"), 0)  # Any cell after it is self-closing, and so empty.
    content_index = max(xml.rfind(tag, 0, last_end) for tag in (b"<v", b"<is", b"<f"))
    if content_index < 0:
        # Without an r attribute, the row counts towards the numbers of the following rows.
        return b"" if xml.startswith(b'r="') else _ROW_START + xml
    cell_end = xml.find(b"</c>", content_index)
    return _ROW_START + xml[:cell_end] + b"</c></row>"


def _get_formula_result(cell: Element) -> str | None:
    """Return the saved result. Only a result of string type can be empty."""
    result = cell.findtext(VALUE_TAG)
    if not result and cell.get("t") in ("str", "inlineStr"):
        return ""
    return result or None
