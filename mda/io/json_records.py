"""Reader for JSON Lines, and for one JSON document that holds rows or columns."""

import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from mda.data.columns import normalize_name
from mda.errors import InputError
from mda.io.compression import check_uncompressed_size, get_format_suffix, open_text
from mda.io.limits import MAX_JSON_DEPTH, MAX_LINE_CHARACTERS, check_density
from mda.io.lines import Records, build_row_error, read_lines

SUFFIXES = (".jsonl", ".ndjson", ".json")
_CONTAINER_TYPES = frozenset({list, dict})
_DEPTH_MESSAGE = f"the JSON nesting exceeds the limit of {MAX_JSON_DEPTH} levels."
# Within one JSON document, a comma would separate the two objects.
_ADJACENT_OBJECTS = re.compile(r"\}[ \t]*+[\r\n][\s\ufeff]*+\{")
_decode_json = json.JSONDecoder(strict=False).decode


def read_records(path: Path, encoding: str, expected_names: Collection[str]) -> Records:
    """Yield the union of all keys, then each object. In an array, a row number is its position."""
    array = None
    if _is_single_document(path, encoding):
        array = _find_array(path, _parse_document(path, encoding), expected_names)

    def iter_objects() -> Iterator[tuple[int, Any]]:
        return _parse_lines(path, encoding) if array is None else enumerate(array, 1)

    # The first pass collects the keys, so that all batches have the same columns.
    keys: dict[str, Any] = {}
    n_rows = n_values = 0
    for row, record in iter_objects():
        if not isinstance(record, dict):
            raise build_row_error(path, row, 'not a JSON object, such as {"text": "Fine."}.')
        if _exceeds_depth(record, MAX_JSON_DEPTH):
            raise build_row_error(path, row, _DEPTH_MESSAGE)
        keys.update(record)
        n_rows += 1
        n_values += len(record)
    header = list(keys)
    check_density(path, n_rows, len(header), n_values)

    yield 0, header
    for row, record in iter_objects():
        yield row, list(map(record.get, header))


def _is_single_document(path: Path, encoding: str) -> bool:
    """Test for an array, or for one object in a .json file, which may also hold JSON Lines."""
    may_be_object = get_format_suffix(path) == ".json"
    try:
        with open_text(path, "rb", encoding, errors="replace") as file:
            prefix: str = file.read(4096).lstrip("\ufeff \t\r\n")
            if may_be_object and prefix.startswith("{"):
                return not _ADJACENT_OBJECTS.search(prefix + file.read(MAX_LINE_CHARACTERS))
            return prefix.startswith("[")
    except (OSError, LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def _find_array(path: Path, document: Any, expected_names: Collection[str]) -> Any:
    """Return the rows of an array, of a wrapper such as {"tickets": [...]}, or of a single row."""
    if isinstance(document, list):
        return document
    fields = document if isinstance(document, dict) else {}
    if index := _find_column_index(fields):
        return [{name: column[key] for name, column in fields.items()} for key in index]
    array_keys = [
        key
        for key, value in fields.items()
        if isinstance(value, list) and set(map(type, value)) == {dict}
    ]
    if len(array_keys) != 1:
        return [document]
    [array_key] = array_keys

    def find_expected_names(keys: Iterable[str]) -> set[str]:
        return set(map(normalize_name, keys)).intersection(expected_names)

    outer_names = find_expected_names(fields.keys() - {array_key})
    inner_names = find_expected_names(fields[array_key][0])
    # A wrapper's "message" or "split" is metadata if the array's objects have other known names.
    has_other_names = bool(inner_names) and inner_names.isdisjoint(outer_names)
    if "text" in outer_names or (outer_names and not has_other_names):
        return [document]
    warnings.warn(f"{path}: only the array {array_key!r} is read.", stacklevel=2)
    return fields[array_key]


def _find_column_index(fields: dict[str, Any]) -> Collection[str]:
    """Return the row keys of pandas' default layout, {"text": {"0": ...}, ...}, or else none."""
    indices = [column.keys() if isinstance(column, dict) else () for column in fields.values()]
    is_shared = bool(indices) and all(index == indices[0] for index in indices)
    return indices[0] if is_shared and all(key.isdecimal() for key in indices[0]) else ()


def _exceeds_depth(container: Any, max_depth: int) -> bool:
    if max_depth == 0:
        return True
    children = container.values() if isinstance(container, dict) else container
    if _CONTAINER_TYPES.isdisjoint(map(type, children)):
        return False
    nested = (child for child in children if type(child) in _CONTAINER_TYPES)
    return any(_exceeds_depth(child, max_depth - 1) for child in nested)


def _parse_lines(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    for row, line in read_lines(path, encoding):
        if line.isspace() or not line:
            continue
        try:
            yield row, _decode_json(line)
        except RecursionError as error:
            raise build_row_error(path, row, _DEPTH_MESSAGE) from error
        except ValueError as error:
            cause = f"not one JSON object on one line ({getattr(error, 'msg', error)})."
            raise build_row_error(path, row, cause) from error


def _parse_document(path: Path, encoding: str) -> Any:
    check_uncompressed_size(path)
    try:
        with open_text(path, "rb", encoding) as file:
            return _decode_json(file.read().removeprefix("\ufeff"))
    except RecursionError as error:
        raise InputError(f"{path}: {_DEPTH_MESSAGE}") from error
    except ValueError as error:
        cause = f"not one JSON array of objects ({getattr(error, 'msg', error)})."
        raise build_row_error(path, getattr(error, "lineno", 1), cause) from error
