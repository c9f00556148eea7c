"""CSV and TSV reader. Cells are returned as strings, with no type conversion."""

import csv
import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from mda.data.columns import normalize_name
from mda.io.compression import get_format_suffix
from mda.io.header import HEADER_SEARCH_ROWS, enforce_header_width, find_header_index, measure_width
from mda.io.limits import MAX_LINE_CHARACTERS
from mda.io.lines import Records, build_encoding_error, build_row_error, read_lines

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_DELIMITERS = "\t;,|"
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def read_records(path: Path, encoding: str, expected_names: Collection[str]) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), HEADER_SEARCH_ROWS * MAX_LINE_CHARACTERS))
    leading_lines = [line for _, line in islice(read_lines(path, encoding), HEADER_SEARCH_ROWS)]
    if not leading_lines:
        return iter(())
    if "\0" in leading_lines[0]:
        raise build_encoding_error(path, 1, "UTF-8")
    header_index, delimiter = _locate_header(path, leading_lines, expected_names)
    records = _parse_records(path, encoding, header_index, leading_lines[header_index], delimiter)
    return enforce_header_width(path, records)


def _locate_header(
    path: Path, lines: list[str], expected_names: Collection[str]
) -> tuple[int, str]:
    """Return the index of the header in `lines`, and its delimiter."""
    default_delimiter = "," if get_format_suffix(path) == ".csv" else "\t"
    delimiters = [_detect_delimiter(line, default_delimiter, expected_names) for line in lines]

    def parse_lines(start: int, stop: int | None = None) -> list[list[str]]:
        return list(csv.reader(lines[start:stop], delimiter=delimiters[start]))

    rows = [cells for index in range(len(lines)) for cells in parse_lines(index, index + 1)]
    if declaration := re.fullmatch(r"sep=(.)\s*", lines[0]):  # Excel's delimiter declaration.
        delimiters = [declaration[1]] * len(lines)
        rows[0] = []
    index = find_header_index(path, rows, expected_names, lambda start: parse_lines(start)[1:])
    # Where the delimiter is a semicolon, a spreadsheet does not quote a single column's commas.
    header, *rows_below = parse_lines(index)
    if len(header) == 1 and len(set(map(measure_width, rows_below)) - {0}) > 1:
        return index, "\t"
    return index, delimiters[index]


def _parse_records(
    path: Path, encoding: str, header_index: int, header: str, delimiter: str
) -> Records:
    current_line = ""

    def iter_lines() -> Iterator[str]:
        return (line for _, line in islice(read_lines(path, encoding), header_index, None))

    def track_lines() -> Iterator[str]:
        nonlocal current_line
        for _, current_line in islice(read_lines(path, encoding), header_index, None):
            yield current_line

    @cache
    def may_be_unquoted() -> bool:
        return not header.startswith('"') and _has_uniform_lines(iter_lines(), delimiter)

    has_literal_quotes = delimiter == "\t" and _has_literal_quotes(iter_lines())
    reader = csv.reader(
        track_lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if has_literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=f"{delimiter} " in _QUOTED_CELL.sub("", header),
        strict=True,
    )
    row = header_index + 1
    try:
        for cells in reader:
            end_row = header_index + reader.line_num
            if end_row > row and may_be_unquoted():
                raise build_row_error(path, row, _describe_ambiguous_quote(end_row, header))
            if measure_width(cells) or '"' in current_line:  # "" is an empty text, not a blank row.
                yield row, cells
            row = end_row + 1
    except csv.Error as error:
        cause = f'invalid quoting ({error}). Inside a quoted cell, escape " as "".'
        raise build_row_error(path, row, cause) from error


def _detect_delimiter(header: str, default: str, expected_names: Collection[str]) -> str:
    """Return the most frequent delimiter outside quotes, or `default` for a single column."""
    unquoted_text = _QUOTED_CELL.sub("", header)

    def count_occurrences(delimiter: str) -> tuple[int, int]:
        """Before a space it may be punctuation, as in a survey's question, so that breaks ties."""
        count = unquoted_text.count(delimiter)
        return count - unquoted_text.count(f"{delimiter} "), count

    delimiter = max(_DELIMITERS, key=count_occurrences)
    if delimiter not in unquoted_text:
        return default
    # The commas of one expected name are punctuation, and so are those in the rows below it.
    return "\t" if normalize_name(header) in expected_names else delimiter


def _has_literal_quotes(lines: Iterator[str]) -> bool:
    """Return whether every TSV line is a complete row, and some quote encloses no cell.

    Spreadsheets quote TSV cells and scripts do not. Parsing a literal quote as a quoted cell
    would merge rows.
    """
    widths = set()
    has_unpaired_quote = False
    for line in filter(str.strip, lines):
        cells = line.rstrip("\r\n").split("\t")
        widths.add(len(cells))
        # With one column, the first line of a multi-line cell also has the expected width.
        opens_multiline_cell = len(cells) == 1 and line[0] == '"' and line.count('"') % 2
        if len(widths) > 1 or opens_multiline_cell:
            return False
        if not has_unpaired_quote:
            has_unpaired_quote = any('"' in c and not _QUOTED_CELL.fullmatch(c) for c in cells)
    return has_unpaired_quote


def _has_uniform_lines(lines: Iterator[str], delimiter: str) -> bool:
    """Return whether all lines have one width and one line ending, and no quote is escaped."""
    widths = set()
    line_endings = set()
    for line in filter(str.strip, lines):
        widths.add(line.count(delimiter))
        line_endings.add(line[len(line.rstrip("\r\n")) :])
        if len(widths) > 1 or len(line_endings - {""}) > 1 or '""' in line:
            return False
    return True


def _describe_ambiguous_quote(end_row: int, header: str) -> str:
    return (
        f"a quote opens here and closes in row {end_row}, but each line is also a valid row. If "
        'they are separate rows, quote the text and escape its " as "". If they are one text, '
        f"quote the first name of the header ({header.strip()[:40]})."
    )
