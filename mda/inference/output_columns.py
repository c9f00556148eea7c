"""The columns that `adapt` and `predict` add, and their recognition in an earlier output."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.base.predictor import Prediction
from mda.data.columns import to_python_values
from mda.data.records import get_texts
from mda.data.text import tokenize
from mda.io.compression import get_format_suffix
from mda.io.formats import DELIMITED_SUFFIXES
from mda.io.header import is_blank
from mda.io.labels import compute_label_key
from mda.io.output_header import (
    GENERATED_COLUMNS,
    get_generated_name,
    group_generated_headers,
    is_output_header,
)
from mda.io.table import Table
from mda.io.writing import is_formula, unescape_formula
from mda.quantification.scores import expand_binary_scores, find_second_best_classes
from mda.serialization.model import Model

#: The value of the column `ask` in a queried row.
QUERY_MARK = "yes"
DECIMALS = 4


def build_output_columns(
    model: Model, prediction: Prediction, is_rejected: NDArray[np.bool_]
) -> dict[str, Any]:
    """Return the columns by name. `score` is the predicted class's margin over the second best."""
    margins = probabilities = np.full(len(prediction.class_indices), np.nan)
    if prediction.scores is not None:
        scores = expand_binary_scores(prediction.scores)
        rows = np.arange(len(prediction.class_indices))
        margins = (
            scores[rows, prediction.class_indices]
            - scores[rows, find_second_best_classes(scores, prediction.class_indices)]
        )
        if model.inverse_temperature:
            probabilities = model.compute_probabilities(prediction)[rows, prediction.class_indices]
    return {
        "prediction": np.asarray(model.classes)[prediction.class_indices],
        "score": np.where(is_rejected, 0, margins).astype(float).round(DECIMALS),
        "probability": probabilities.round(DECIMALS),
    }


def is_term_list(value: Any) -> bool:
    """Test for the form of an explanation: unigrams, bigrams and COLUMN=VALUE, with commas."""
    return all("=" in entry or len(entry.split()) <= 2 for entry in str(value).split(","))


def find_generated_columns(table: Table, classes: Iterable[Any]) -> list[str]:
    """Return the columns that the latest earlier run added, by name, content and position.

    The user may have recased, moved or deleted some, and may have columns with the same names.
    """
    header = list(table.frame)
    candidates = group_generated_headers(header)

    def get_values(column: str) -> list[Any]:
        return [value for value in to_python_values(table.frame[column]) if not is_blank(value)]

    labels = [*classes, *np.unique(table.labels)]
    prediction = next(iter(candidates["prediction"]), None)
    if prediction is None or not _has_only_labels(get_values(prediction), labels):
        return []
    probability = next(iter(candidates["probability"]), prediction)
    index = header.index(prediction)
    is_reversed = header.index(probability) < index
    trailing_columns = header[:index] if is_reversed else header[index + 1 :]

    def is_generated(name: str, column: str) -> bool:
        values, is_trailing = get_values(column), column in trailing_columns
        if name == "ask":
            return is_trailing and _has_only_labels(values, [QUERY_MARK])
        if name == "explanation":
            return is_trailing and _are_explanations(to_python_values(table.frame[column]), table)
        numbers = parse_scores(values)
        is_valid = (numbers >= 0).all() and _is_rounded(numbers, DECIMALS)
        return bool(is_valid and (is_trailing or not _is_rounded(numbers, DECIMALS - 1)))

    generated = [prediction]
    for name in GENERATED_COLUMNS[1:]:
        generated += [column for column in candidates[name] if is_generated(name, column)][:1]
    # Without its score, a prediction is attributed to `adapt` only by the other columns it wrote.
    names = set(map(get_generated_name, generated))
    return generated if is_output_header(generated) or "explanation" in names else []


def drop_columns(table: Table, names: list[str]) -> Table:
    mask = ~table.frame.columns.isin(names)
    column_labels = None if table.original_columns is None else table.original_columns[mask]
    return replace(table, frame=table.frame.loc[:, mask], original_columns=column_labels)


def unescape_output(table: Table, verbatim: bool) -> Table:
    """If `table` is an earlier CSV or TSV output, remove the apostrophes that escape formulas."""
    is_delimited = (
        isinstance(table.path, Path) and get_format_suffix(table.path) in DELIMITED_SUFFIXES
    )
    if not (is_delimited and is_output_header(table.frame)):
        return table
    frame = table.frame.copy()
    documents = table.documents
    for name, column in table.frame.items():
        values = to_python_values(column)
        if verbatim and any(map(is_formula, values)):  # The earlier run was verbatim too.
            continue
        unescaped = list(map(unescape_formula, values))
        if unescaped != values:
            frame[name] = pd.Series(unescaped, frame.index, column.dtype)
            if table.schema.is_text and name == table.schema.text:
                documents = np.fromiter(map(unescape_formula, documents), object)
    return replace(table, frame=frame.rename(columns=unescape_formula), documents=documents)


def _has_only_labels(values: Iterable[Any], labels: Iterable[Any]) -> bool:
    return set(map(compute_label_key, values)) <= set(map(compute_label_key, labels))


def _are_explanations(values: Sequence[Any], table: Table) -> bool:
    """Test for comma-separated lists of input columns, and of terms in the row's text."""
    texts = get_texts(table.documents) if table.schema.has_text else [""] * len(table)
    names = [*table.schema.features, *table.schema.categorical]
    prefixes = tuple(name.replace(",", ";").strip() for name in names)

    def is_explanation(value: str, text: str) -> bool:
        entries = map(str.strip, value.split(","))
        terms = [entry for entry in entries if not ("=" in entry and entry.startswith(prefixes))]
        return set(" ".join(terms).split()) <= set(tokenize(text)) and is_term_list(value)

    matches = [
        is_explanation(str(value), text)
        for value, text in zip(values, texts, strict=True)
        if not is_blank(value)
    ]
    # A majority is enough, because the user may have edited some texts.
    return 2 * sum(matches) > len(matches)


def parse_scores(values: Iterable[Any]) -> NDArray[Any]:
    """Accept a decimal comma, as spreadsheets write in some locales. Other text gives NaN."""
    texts = pd.Series([str(value).replace(",", ".") for value in values], dtype=object)
    return np.asarray(pd.to_numeric(texts, errors="coerce"), float)


def _is_rounded(numbers: NDArray[Any], decimals: int) -> bool:
    return np.allclose(numbers, numbers.round(decimals), rtol=0, atol=1e-6)
