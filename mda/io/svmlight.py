"""svmlight reader: a label and index:value pairs on each line.

Indices are always parsed as zero-based. Inferring the base per file would shift the columns of a
zero-based file that does not use index 0.
"""

import math
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.io.labels import MISSING_VALUE
from mda.io.limits import MAX_FEATURES
from mda.io.lines import Records, build_row_error, read_lines

SUFFIXES = (".svmlight", ".libsvm", ".svm")


def read_records(path: Path, encoding: str) -> Records:
    """Yield each line's label (None if it starts with a feature) and its unparsed features."""
    yield 0, ["label", "features"]
    for row, line in read_lines(path, encoding):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        first_token = line.split(maxsplit=1)[0]
        if ":" in first_token:
            yield row, [None, line]
        else:
            features = line.removeprefix(first_token).lstrip()
            yield row, [_parse_label(path, row, first_token), features]


def _parse_label(path: Path, row: int, token: str) -> Any:
    if MISSING_VALUE.fullmatch(token):
        return token
    try:
        label = float(token)
    except ValueError:
        label = math.nan
    if not math.isfinite(label):
        raise build_row_error(path, row, f"the label {token[:40]!r} is not a number.")
    return int(label) if label.is_integer() else label


def parse_features(path: Path, lines: Mapping[int, str]) -> sp.csr_matrix:
    """Parse `lines`, a mapping from row number to index:value pairs."""
    try:
        return _parse_sorted_features(lines)
    except ValueError as error:
        # scikit-learn requires sorted indices. Most files have them, so sort only on failure.
        sorted_lines = {row: _sort_pairs(line) for row, line in lines.items()}
        if sorted_lines != lines:
            return parse_features(path, sorted_lines)
        rows = list(lines)
        if len(rows) == 1:
            raise build_row_error(path, rows[0], f"invalid index:value pairs ({error}).") from error
        # scikit-learn's error has no row number, so bisect.
        middle = len(rows) // 2
        for half in (rows[:middle], rows[middle:]):
            parse_features(path, {row: lines[row] for row in half})
        raise


def _parse_sorted_features(lines: Mapping[int, str]) -> sp.csr_matrix:
    from sklearn.datasets import load_svmlight_file

    content = "".join(f"0 {line}\n" for line in lines.values()).encode()
    index_message = f"an index is negative or exceeds the limit of {MAX_FEATURES:,} columns"
    try:
        X, _ = load_svmlight_file(BytesIO(content), dtype=np.float32, zero_based=True)
    except OverflowError as error:
        raise ValueError(index_message) from error
    if not 0 <= X.shape[1] <= MAX_FEATURES:
        raise ValueError(index_message)
    if not np.isfinite(X.data).all():
        raise ValueError("a value is not finite")
    return sp.csr_matrix((X.data, X.indices, X.indptr), X.shape)  # Downcasts indices to int32.


def _sort_pairs(line: str) -> str:
    def get_sort_key(pair: str) -> tuple[bool, int, str]:
        digits = pair.partition(":")[0].lstrip("0")
        return digits != "qid", len(digits), digits

    pairs = line.partition("#")[0].split()
    return " ".join(sorted(pairs, key=get_sort_key))
