"""Removal of the input columns that whole tables show to be useless or to leak the label."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import Columns, match_names
from mda.data.corpus import concatenate
from mda.data.records import MISSING_CATEGORY, Fields, join_texts, split_texts
from mda.data.schema import InputColumn, InputSchema
from mda.errors import InputError
from mda.io.column_selection import build_no_columns_error
from mda.io.label_leakage import LeakDetector
from mda.io.output_header import list_generated_headers
from mda.io.table import Table

#: A categorical column identifies rows if more than this fraction of its values occur once.
MAX_SINGLETON_FRACTION = 0.8
#: Distinct integers are ids if independent draws from their range would collide this many times.
MIN_EXPECTED_COLLISIONS = 14
#: With fewer rows, a column can be in ascending order by chance.
MIN_SEQUENCE_ROWS = 20
#: Above this magnitude, float32 rounds consecutive integers to equal values.
MAX_EXACT_INTEGER = 2**24
_CONSTANT = "constant"
_GENERATED = "written by an earlier run"
_LEAK = "gives the label away"


def screen_task(sources: list[Table], target: Table, columns: Columns) -> tuple[list[Table], Table]:
    """Return the tables with one schema, which lacks the unusable columns."""
    if not _needs_screening(target.schema):
        return sources, target
    reasons = {}
    names = [column.name for column in target.schema.columns]
    target_headers = match_names(names, list(target.frame))
    generated_names = _find_generated_names([*sources, target])
    for column, parts in _iter_columns([*sources, target]):
        if not _is_inferred(column, columns):
            continue
        source_values = np.concatenate(parts[:-1])
        reason = _screen_column(column, source_values, parts)
        if column.name in generated_names:
            reason = _GENERATED
        elif column.name not in target_headers and column.kind != "text":
            reason = "not in the target"
        reason = reason or _screen_target_column(column, source_values, parts[-1])
        if reason:
            reasons[column.name] = reason
    reasons |= _find_leaks(sources, columns, reasons)
    *sources, target = _drop_columns([*sources, target], reasons)
    return sources, target


def screen_dataset(table: Table, domains: NDArray[Any], columns: Columns) -> Table:
    """Return a table of one or more domains without its unusable columns."""
    if not _needs_screening(table.schema):
        return table
    reasons = {}
    generated_names = _find_generated_names([table])
    domain_masks = [domains == domain for domain in np.unique(domains)]
    for column, [values] in _iter_columns([table]):
        if not _is_inferred(column, columns):
            continue
        if column.name in generated_names:
            reasons[column.name] = _GENERATED
        elif reason := _screen_column(column, values, [values[mask] for mask in domain_masks]):
            reasons[column.name] = reason
    reasons |= _find_leaks([table], columns, reasons)
    return _drop_columns([table], reasons)[0]


def count_missing_values(tables: Sequence[Table]) -> dict[str, int]:
    """Return the number of cells without a value, for each non-text column that has any."""
    if not _needs_screening(tables[0].schema):
        return {}
    counts = {
        column.name: sum(int(_find_missing(part).sum()) for part in parts)
        for column, parts in _iter_columns(tables)
        if column.kind != "text"
    }
    return {name: count for name, count in counts.items() if count}


def _needs_screening(schema: InputSchema) -> bool:
    return schema.has_named_columns and len(schema.columns) > schema.is_text


def _is_inferred(column: InputColumn, columns: Columns) -> bool:
    """Whether `column` was selected by default, and not by a name or a pattern."""
    return not (columns.texts or columns.features or columns.is_named(column.name))


def _find_generated_names(tables: Sequence[Table]) -> set[str]:
    """Return the input columns that an earlier run wrote into any of `tables`."""
    names = [column.name for column in tables[0].schema.columns]
    generated_names: set[str] = set()
    for table in tables:
        header = list(table.frame)
        generated_headers = list_generated_headers(header)
        headers = match_names(names, header)
        generated_names.update(name for name in headers if headers[name] in generated_headers)
    return generated_names


def _iter_columns(tables: Sequence[Table]) -> Iterator[tuple[InputColumn, list[NDArray[Any]]]]:
    """Yield each column with its values in each table. A vector column's values are a matrix."""
    schema = tables[0].schema
    fields = [Fields.from_documents(table.documents) for table in tables]
    texts = [_split_text_columns(part.texts, schema.texts) for part in fields]
    for column, indices in zip(schema.columns, _list_field_indices(schema), strict=True):
        if column.kind == "text":
            yield column, [np.asarray(part[column.name], object) for part in texts]
        elif column.kind == "categorical":
            yield column, [part.categories[:, indices[0]] for part in fields]
        elif column.kind == "vector":
            yield column, [part.numbers[:, indices] for part in fields]
        else:
            yield column, [part.numbers[:, indices[0]] for part in fields]


def _list_field_indices(schema: InputSchema) -> list[range]:
    """Return each column's indices in `Fields.numbers` or in `Fields.categories`."""
    stops = {"numbers": 0, "categories": 0, "text": 0}
    index_ranges = []
    for column in schema.columns:
        field = {"categorical": "categories", "text": "text"}.get(column.kind, "numbers")
        index_ranges.append(range(stops[field], stops[field] + (column.length or 1)))
        stops[field] = index_ranges[-1].stop
    return index_ranges


def _split_text_columns(texts: Any, names: Sequence[str]) -> dict[str, Any]:
    columns = split_texts(texts, len(names)) if names else []
    return dict(zip(names, columns, strict=True))


def _find_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype == object:
        return np.asarray(values == MISSING_CATEGORY)
    return np.asarray(np.isnan(values if values.ndim == 1 else values[:, 0]))


def _is_constant(values: NDArray[Any]) -> bool:
    return bool((values == values[0]).all())


def _screen_column(column: InputColumn, values: NDArray[Any], parts: list[NDArray[Any]]) -> str:
    """Return the reason to drop a column, given its training `values` and those of each domain."""
    if _find_missing(values).all():
        return "empty"
    if column.kind in ("text", "vector"):
        return ""
    if len(values) > len(parts) and all(map(_is_constant, parts)):
        return _CONSTANT if len({part[0] for part in parts}) == 1 else "names the domain"
    if column.kind == "numeric":
        return "a row counter or id" if _is_counter(max(parts, key=len), parts) else ""
    if _is_constant(values):
        return "constant in the source"
    counts = pd.Series(values[~_find_missing(values)], dtype=object).value_counts()
    is_unique = (counts == 1).sum() > MAX_SINGLETON_FRACTION * counts.sum()
    return "nearly every value differs" if is_unique else ""


def _screen_target_column(column: InputColumn, source: NDArray[Any], target: NDArray[Any]) -> str:
    if _find_missing(target).all():
        return "empty in the target"
    if column.kind == "categorical" and not (set(source) & set(target)) - {MISSING_CATEGORY}:
        return "no category in common with the target"
    if column.kind == "numeric" and _is_constant(source) and (target != source[0]).all():
        return "names the domain"
    return ""


def _is_counter(values: NDArray[Any], parts: list[NDArray[Any]]) -> bool:
    """Test for integers that never repeat, or for a sequence that continues across `parts`."""
    if len(values) < MIN_SEQUENCE_ROWS or np.isnan(values).any():
        return False
    compare = np.greater_equal if values.min() > MAX_EXACT_INTEGER else np.greater
    is_ascending = all(compare(part[1:], part[:-1]).all() for part in parts)
    if is_ascending and max(part[0] for part in parts) > min(part[-1] for part in parts):
        return True
    if (values % 1).any() or np.abs(values).max() >= 2**53:
        return False
    gaps = np.diff(np.sort(values).astype(np.int64))
    if not gaps.all():
        return False
    range_size = gaps.sum() / np.gcd.reduce(gaps) + 1
    return bool(len(values) ** 2 / (2 * range_size) >= MIN_EXPECTED_COLLISIONS)


def _find_leaks(
    sources: Sequence[Table], columns: Columns, unused_names: Collection[str]
) -> dict[str, str]:
    """Return the columns that leak the label in one source or in all. Raise for a named copy."""
    tables = list(sources)
    if len(tables) > 1:
        pooled = replace(
            tables[0],
            documents=concatenate([table.documents for table in tables]),
            labels=np.concatenate([table.labels for table in tables]),
            labelled=np.concatenate([table.labelled for table in tables]),
        )
        tables.append(pooled)
    leaks = {}
    for table in tables:
        detector = LeakDetector(table.documents[table.labelled], table.labels)
        for column, [values] in _iter_columns([table]):
            is_text = column.kind == "text"
            if column.name in leaks or (is_text and not _is_inferred(column, columns)):
                continue
            if is_text:  # Such as a reason for leaving, which only one class has.
                values = np.where(_find_missing(values), np.nan, 0)
            leak = detector.find_leak(values[table.labelled])
            if not leak and detector.is_near_copy(values[table.labelled]):
                leak = LeakDetector.NEAR_COPY
            message = f"{table.path}: the column {column.name!r} {leak}"
            if columns.is_named(column.name):
                if leak == LeakDetector.COPY:
                    raise InputError(f"{message}, and would leak it. Do not name it as a feature.")
            elif leak in (LeakDetector.SEPARATOR, LeakDetector.NEAR_COPY):
                if column.name not in unused_names:
                    advice = "To omit it, list the other columns in --features."
                    warnings.warn(f"{message}, and may be a leak. {advice}", stacklevel=2)
            elif leak:
                advice = " To use it, list it in --features with the other columns."
                advice = "" if leak == LeakDetector.COPY else advice
                warnings.warn(f"{message}, a leak, so it is not used.{advice}", stacklevel=2)
                leaks[column.name] = _LEAK
    return leaks


def _drop_columns(tables: list[Table], reasons: dict[str, str]) -> list[Table]:
    if not reasons:
        return tables
    schema = tables[0].schema
    unused = {**schema.unused, **reasons}
    if len(reasons) == len(schema.columns):
        raise build_no_columns_error(tables[0].path, unused)
    # A constant number has no effect. It stays, so that a model takes a matrix of all the columns.
    selected = [
        (column, indices)
        for column, indices in zip(schema.columns, _list_field_indices(schema), strict=True)
        if column.name not in reasons
        or (reasons[column.name] == _CONSTANT and not (schema.is_mixed or schema.is_text))
    ]
    new_schema = InputSchema.from_columns((column for column, _ in selected), unused)

    def list_indices(*kinds: str) -> list[int]:
        return [index for column, indices in selected if column.kind in kinds for index in indices]

    def select_fields(table: Table) -> Table:
        texts, numbers, categories = Fields.from_documents(table.documents)
        text_by_name = _split_text_columns(texts, table.schema.texts)
        fields = Fields(
            join_texts([text_by_name[name] for name in new_schema.texts]),
            numbers.take(list_indices("numeric", "vector"), axis=1),
            categories.take(list_indices("categorical"), axis=1),
        )
        return replace(table, documents=fields.to_documents(), schema=new_schema)

    return list(map(select_fields, tables))
