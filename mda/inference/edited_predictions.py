"""Detection of predictions that the user has corrected in an output that is being replaced.

A row stores only the predicted class's probability, so it cannot show an edit by itself. But a
run that reproduces the file's scores also reproduces its predictions, unless they were edited.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import normalize_name, to_python_values
from mda.inference.output_columns import DECIMALS, parse_scores
from mda.io.labels import compute_label_key
from mda.io.output_header import group_generated_headers
from mda.io.writing import format_cell

_NO_PREDICTION = hash("")
_NO_SCORE = -1
_MIN_DISTINCT_SCORES = 100


def count_edited_predictions(old: pd.DataFrame, new: pd.DataFrame) -> int:
    """Count the rows of `old` that `new` reproduces with another prediction. See `hash_rows`."""
    if not _is_same_run(old, new):
        return 0
    old = old[old["prediction"] != _NO_PREDICTION]
    removed_count = _count_surplus_rows(old, new, ["identity"])
    return _count_surplus_rows(old, new, ["identity", "prediction"]) - removed_count


def hash_rows(frame: pd.DataFrame, text_column: str) -> pd.DataFrame:
    """Return integer keys of each row's identity, scores and prediction, in any format or locale.

    A row's identity is its text, or else its scores.
    """
    headers = group_generated_headers(frame)

    def get_values(name: str) -> list[Any]:
        return to_python_values(frame[headers[name][0]]) if headers[name] else [None] * len(frame)

    margins, probabilities = (_parse_units(get_values(name)) for name in ("score", "probability"))
    # Rejected rows have a score of 0 in every run, and some classifiers write no score.
    scores = np.where(margins > 0, margins * 2 * 10**DECIMALS + probabilities, _NO_SCORE)
    identities = scores.tolist()
    for column in frame:
        if text_column and normalize_name(column) == normalize_name(text_column):
            identities = [hash(normalize_text(text)) for text in to_python_values(frame[column])]
    predictions = list(map(format_cell, get_values("prediction")))
    hash_by_label = {label: hash(compute_label_key(label)) for label in set(predictions)}
    prediction_hashes = [hash_by_label[label] for label in predictions]
    return pd.DataFrame({"identity": identities, "scores": scores, "prediction": prediction_hashes})


def normalize_text(value: Any) -> bytes:
    """Undo the differences between output formats: escapes, line endings and lone surrogates."""
    encoded = format_cell(value).lstrip("'").encode(errors="backslashreplace")
    return encoded.translate(None, b" \t\n\r")


def _parse_units(values: list[Any]) -> NDArray[np.int64]:
    """Return multiples of the last written decimal, and -1 for a cell that is not a number."""
    units = parse_scores(values) * 10**DECIMALS
    return np.asarray(np.where(abs(units) < 10**12, units.round(), -1), np.int64)


def _is_same_run(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Test whether `new` reproduces the scores of `old`, whose rows may be sorted or deleted."""
    old, new = (rows[rows["scores"] != _NO_SCORE] for rows in (old, new))
    # A classifier with few distinct scores, such as k-NN, repeats them in any run.
    if old["scores"].nunique() < min(len(old) / 10, _MIN_DISTINCT_SCORES) + 1:
        return False
    mismatch_count = _count_surplus_rows(old, new, ["identity", "scores"])
    if not old["identity"].equals(old["scores"]):
        return 2 * mismatch_count < len(old)
    # Without a text, the scores of two large files match by chance, but not all of them.
    return mismatch_count == 0 and 2 * len(old) > len(new)


def _count_surplus_rows(old: pd.DataFrame, new: pd.DataFrame, columns: list[str]) -> int:
    """Return the size of the multiset difference `old` - `new`, over `columns`."""
    old_counts, new_counts = (
        pd.util.hash_pandas_object(rows[columns], index=False).value_counts(sort=False)
        for rows in (old, new)
    )
    return int(old_counts.sub(new_counts, fill_value=0).clip(lower=0).sum())
