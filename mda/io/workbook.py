"""xlsx reader: selects the sheet that holds the table, and validates its cells."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from mda.errors import InputError, unknown
from mda.io.header import (
    HEADER_SEARCH_ROWS,
    Rows,
    count_expected_names,
    enforce_header_width,
    find_header_index,
    measure_width,
)
from mda.io.limits import check_density, check_size
from mda.io.lines import Records
from mda.io.xlsx_parser import SheetRow, XlsxParser

_MAX_LISTED_CELLS = 5


def read_records(
    path: Path, title: str | None, expected_names: Collection[str], streaming: bool
) -> Records:
    """Read the sheet named `title`, or else the only visible sheet that holds a table."""
    with closing(XlsxParser(path)) as parser:
        if title and title not in parser.titles:
            raise InputError(
                f"{path}: {unknown('sheet', title, parser.titles)} --sheet FILE=NAME specifies "
                "the sheet of one file."
            )
        previews = {}
        for candidate in [title] if title else parser.visible_titles:
            preview = _read_leading_rows(parser, candidate)
            if any(map(measure_width, preview)):
                previews[candidate] = preview
        if not previews:
            return
        title = _select_sheet(path, previews, expected_names)
        header_index = find_header_index(path, previews[title], expected_names)
        rows = (row for row in parser.iter_rows(title) if row.number > header_index)
        rows_with_values = _check_formulas(path, title, rows, parser.requests_recalculation)
        records = _check_limits(path, rows_with_values, streaming)
        yield from enforce_header_width(path, records, pad=True)


def _read_leading_rows(parser: XlsxParser, title: str) -> Rows:
    rows = takewhile(lambda row: row.number <= HEADER_SEARCH_ROWS, parser.iter_rows(title))
    values = {row.number: row.values for row in rows}
    width = max(map(len, values.values()), default=0)
    leading_rows = (values.get(number, []) for number in range(1, HEADER_SEARCH_ROWS + 1))
    return [cells + [None] * (width - len(cells)) for cells in leading_rows]


def _select_sheet(path: Path, previews: dict[str, Rows], expected_names: Collection[str]) -> str:
    def has_table(preview: Rows) -> bool:
        rows = list(filter(measure_width, preview))
        return any(count_expected_names(row, expected_names) for row in rows[:-1])

    titles = [title for title, preview in previews.items() if has_table(preview)] or list(previews)
    if len(titles) > 1:
        raise InputError(
            f"{path}: the sheet is ambiguous: {titles}. Name one with --sheet NAME, or "
            f"--sheet {path.name}=NAME."
        )
    if len(previews) > 1:
        warnings.warn(f"{path}: only the sheet {titles[0]!r} is read.", stacklevel=2)
    return titles[0]


def _check_formulas(
    path: Path, title: str, rows: Iterator[SheetRow], requests_recalculation: bool
) -> Iterator[SheetRow]:
    """Yield `rows`, and raise if formulas were saved without being calculated.

    openpyxl saves no result. XlsxWriter saves 0 for every formula, and requests recalculation.
    """
    empty_cells: list[str] = []
    zero_cells: list[str] = []
    has_placeholder_zeros = requests_recalculation
    for row in rows:
        for coordinate, result in row.formula_results.items():
            if result is None:
                empty_cells.append(coordinate)
            elif result != "0":
                has_placeholder_zeros = False
            elif len(zero_cells) <= _MAX_LISTED_CELLS:
                zero_cells.append(coordinate)
        if len(empty_cells) > _MAX_LISTED_CELLS:
            break
        if not empty_cells:
            yield row
    coordinates = empty_cells or (zero_cells if has_placeholder_zeros else [])
    if coordinates:
        listed_cells = ", ".join(coordinates[:_MAX_LISTED_CELLS])
        if len(coordinates) > _MAX_LISTED_CELLS:
            listed_cells += " and more"
        raise InputError(
            f"{path}, sheet {title!r}: formulas have no saved value in {listed_cells}. Recalculate "
            "and save the workbook in a spreadsheet application, or write values instead."
        )


def _check_limits(path: Path, rows: Iterator[SheetRow], streaming: bool) -> Records:
    """Yield the non-blank rows. Shared strings and absent cells take no space in the archive."""
    n_rows = n_columns = n_values = n_characters = 0
    for row in rows:
        if not measure_width(row.values):
            continue
        n_rows += 1
        n_columns = n_columns or measure_width(row.values)
        n_values += row.value_count
        n_characters += row.character_count
        check_density(path, n_rows, n_columns, n_values)
        if not streaming:
            check_size(path, n_bytes=n_characters)
        yield row.number, row.values
