"""Terms that only one document has, such as a name or a card number. No saved model holds one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.data.schema import Documents
from mda.data.text import tokenize
from mda.features.extractor import FeatureMap
from mda.features.per_domain_vocabulary import TargetSpaceFeatures
from mda.features.table import TableFeatures
from mda.features.union import UnionFeatures
from mda.linalg import Array

#: Replaces a redacted term. The tokenizer never produces it, so its column stays empty.
REDACTED_TERM = "_"
#: Columns are dropped if that lowers the highest attainable training accuracy by at most this.
MAX_ACCURACY_LOSS = 0.05


def find_single_document_columns(X: Array, texts: Documents) -> NDArray[np.bool_]:
    """Return the mask of columns whose rows are all copies of one text, compared by tokens."""
    columns = sp.csc_matrix(X)
    # Copies have equal rows in X, so only the rows of the remaining candidates are tokenized.
    is_candidate = _has_single_row_id(columns, _hash_rows(X))
    text_ids = np.zeros(len(texts), np.int64)
    for row in np.unique(columns[:, is_candidate].indices):
        text_ids[row] = hash(tuple(tokenize(texts[row])))
    return is_candidate & _has_single_row_id(columns, text_ids)


def can_drop_columns(X: Array, metadata: SampleMetadata, column_mask: NDArray[np.bool_]) -> bool:
    """Test whether the other columns still separate the classes, and occur in the target.

    They do not if the data consists of a few distinct texts, each repeated many times.
    """
    remaining = X[:, ~column_mask]
    if not remaining[metadata.target].nnz:
        return False
    y = metadata.y[metadata.labelled]
    accuracy_before = _compute_accuracy_bound(X[metadata.labelled], y)
    accuracy_after = _compute_accuracy_bound(remaining[metadata.labelled], y)
    return accuracy_before - accuracy_after <= MAX_ACCURACY_LOSS


def redact_terms(features: Any, terms: frozenset[str]) -> FeatureMap:
    """Return a copy of a term-based feature extractor that neither stores nor counts `terms`."""
    if isinstance(features, TargetSpaceFeatures):
        return replace(features, features=redact_terms(features.features, terms))
    if isinstance(features, TableFeatures):
        return replace(features, text=redact_terms(features.text, terms))
    if isinstance(features, UnionFeatures):
        term_features: Any = redact_terms(features.terms, terms)
        return replace(features, terms=term_features)
    vocabulary = [REDACTED_TERM if term in terms else term for term in features.terms]
    redacted: FeatureMap = replace(features, terms=vocabulary)
    return redacted


def _hash_rows(X: Array) -> NDArray[Any]:
    """Return integers that are equal for rows with the same non-zero columns."""
    column_hashes = np.random.default_rng(0).integers(2**40, size=X.shape[1])
    return np.asarray((X != 0) @ column_hashes)


def _has_single_row_id(columns: sp.csc_matrix, row_ids: NDArray[Any]) -> NDArray[np.bool_]:
    """Test each column for one id among its non-zero rows. No column may be empty."""
    ids, starts = row_ids[columns.indices], columns.indptr[:-1]
    return np.asarray(np.minimum.reduceat(ids, starts) == np.maximum.reduceat(ids, starts))


def _compute_accuracy_bound(X: Array, y: NDArray[Any]) -> float:
    """Return the accuracy of predicting the majority class of each group of equal rows."""
    counts = pd.DataFrame({"row": _hash_rows(X), "y": y}).value_counts()
    return float(counts.groupby(level="row").max().sum() / len(y))
