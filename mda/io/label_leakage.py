"""Detection of features that leak the label."""

from functools import cached_property
from math import lgamma
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.columns import SourceName
from mda.data.records import MISSING_CATEGORY, Fields
from mda.data.schema import Documents
from mda.data.splitting import hash_documents
from mda.errors import InputError
from mda.io.labels import compute_label_key

# With fewer samples, a legitimate feature can match the labels by chance.
_MIN_SAMPLES = 20
# In sparse data, many rare terms match a class that has only a few samples.
_MIN_MINORITY_SAMPLES = 5
_LOG_SIGNIFICANCE = np.log(1e-5)
_LOG_SPARSE_SIGNIFICANCE = np.log(1e-2)
#: The number of values of a scale from 0 to 10.
_MAX_RATING_LEVELS = 11
#: Bounds the contingency table of a column's values and the classes.
_MAX_NEAR_COPY_CLASSES = 1000
_SUBSAMPLE_SIZE = 200
_MAX_FOREST_SAMPLES = 2000
#: The classes count as separable below this fraction of the majority class's error rate.
_MAX_RELATIVE_ERROR = 0.05


class _ValueClasses(NamedTuple):
    """The sorted distinct values of a feature, with the count and the class index of each."""

    values: NDArray[Any]
    counts: NDArray[Any]
    class_indices: NDArray[Any]


class LeakDetector:
    """Tests columns of the labelled `documents` against their `labels`."""

    COPY = "is a copy of the label"
    #: Such as a star rating.
    DETERMINANT = "determines the label"
    #: A continuous feature, or a categorical one in a separable task. It may be legitimate.
    SEPARATOR = "separates the classes by itself"
    #: A copy with a few corrected labels, or a strong predictor.
    NEAR_COPY = "nearly determines the label"

    def __init__(self, documents: Documents, labels: NDArray[Any]) -> None:
        self.documents = documents
        self.classes, self.y = np.unique(labels, return_inverse=True)
        _, numbers, categories = Fields.from_documents(documents)
        self.log_threshold = _LOG_SIGNIFICANCE - np.log(
            max(1, numbers.shape[1] + categories.shape[1])
        )

    def find_leak(self, values: NDArray[Any]) -> str:
        """Return how a column of numbers, vectors or categories leaks the label, or ""."""
        if values.ndim == 2:
            leaks = set(map(self.find_leak, values.T))
            kinds = (self.COPY, self.DETERMINANT, self.SEPARATOR)
            return next((kind for kind in kinds if kind in leaks), "")
        is_categorical = values.dtype == object
        is_missing = values == MISSING_CATEGORY if is_categorical else np.isnan(values)
        feature = pd.factorize(values)[0] if is_categorical else values
        if is_missing.any() and self._classify_feature(is_missing.astype(int), self.y):
            return self.DETERMINANT
        leak = self._classify_feature(feature[~is_missing], self.y[~is_missing])
        if not is_categorical or leak == self.COPY:
            return leak
        if leak != self.DETERMINANT:  # The order of categories means nothing.
            return ""
        return self.SEPARATOR if self._is_separable else leak

    def is_near_copy(self, values: NDArray[Any]) -> bool:
        """Whether a column of few values gives the label in all but a few rows."""
        if values.ndim == 2 or len(self.classes) > _MAX_NEAR_COPY_CLASSES:
            return False
        codes, distinct_values = pd.factorize(values, use_na_sentinel=False)
        if len(distinct_values) > max(_MAX_RATING_LEVELS, len(self.classes)):
            return False
        counts = np.zeros((len(distinct_values), len(self.classes)), int)
        np.add.at(counts, (codes, self.y), 1)
        error_count = len(self.y) - counts.max(axis=1).sum()
        majority_error_count = len(self.y) - counts.sum(axis=0).max()
        return bool(0 < error_count < _MAX_RELATIVE_ERROR * majority_error_count)

    @cached_property
    def _is_separable(self) -> bool:
        """Whether the columns that do not determine the label predict it almost without error."""
        from sklearn.ensemble import ExtraTreesClassifier

        rows = np.random.default_rng(0).permutation(len(self.y))[:_MAX_FOREST_SAMPLES]
        _, numbers, categories = Fields.from_documents(self.documents[rows])
        y = self.y[rows]
        columns = [*numbers.T, *(pd.factorize(column)[0] for column in categories.T)]
        columns = [column for column in columns if _find_value_classes(column, y) is None]
        if not columns:
            return False
        X, half = np.column_stack(columns), len(y) // 2
        forest = ExtraTreesClassifier(20, random_state=0).fit(X[:half], y[:half])
        majority_error = 1 - np.bincount(y).max() / len(y)
        return bool(1 - forest.score(X[half:], y[half:]) < _MAX_RELATIVE_ERROR * majority_error)

    def _classify_feature(self, feature: NDArray[Any], y: NDArray[Any]) -> str:
        mapping = _find_value_classes(feature, y) if len(y) else None
        if mapping is None:
            return ""
        _, class_counts = np.unique(y, return_counts=True)
        n_classes = len(class_counts)
        if not 1 < n_classes < len(y):
            return ""
        has_enough_samples = len(y) >= _MIN_SAMPLES
        if len(mapping.values) == n_classes:
            value_keys = list(map(compute_label_key, mapping.values.tolist()))
            class_keys = list(map(compute_label_key, self.classes[mapping.class_indices].tolist()))
            if has_enough_samples or (feature.dtype.kind == "f" and value_keys == class_keys):
                return self.COPY
        if not has_enough_samples:
            return ""
        is_boundary = np.diff(mapping.class_indices) != 0
        is_separable = is_boundary.sum() < n_classes
        # A label that was cut from a score leaves no gap between the classes' values.
        has_gaps = is_separable and (np.diff(mapping.values)[is_boundary] > 1).all()
        is_measurement = has_gaps and len(mapping.values) > _MAX_RATING_LEVELS
        if not is_measurement and self._is_rating(mapping, class_counts):
            return self.DETERMINANT
        log_p_separation = lgamma(n_classes + 1) - _compute_log_permutations(class_counts)
        return self.SEPARATOR if is_separable and log_p_separation < self.log_threshold else ""

    def _is_rating(self, mapping: _ValueClasses, class_counts: NDArray[Any]) -> bool:
        """Whether half-integer values predict the class beyond chance and duplicate rows."""
        if (2 * mapping.values % 1 != 0).any():
            return False
        log_prevalence = np.log(class_counts / class_counts.sum())
        repeat_counts = mapping.counts[mapping.counts > 1]
        log_p_chance = np.logaddexp.reduce(np.outer(repeat_counts, log_prevalence), axis=1).sum()
        if log_p_chance >= self.log_threshold:
            return False
        return 2 * len(mapping.values) <= len(np.unique(hash_documents(self.documents)))


def check_dense_leakage(path: SourceName, X: NDArray[Any], labels: NDArray[Any]) -> None:
    """Reject a copy of the label among the unnamed columns of a matrix."""
    detector = LeakDetector(X, labels)
    for index, feature in enumerate(X.T):
        if detector.find_leak(feature) == detector.COPY:
            raise InputError(
                f"{path}: the column '{index}' is a copy of the label, and would leak it into the "
                "features. Remove it."
            )


def check_sparse_leakage(path: SourceName, X: sp.csr_matrix, labels: NDArray[Any]) -> None:
    """Reject a column with one distinct value per class, unless chance explains it."""
    classes, y, class_counts = np.unique(labels, return_inverse=True, return_counts=True)
    n_samples = len(labels)
    if len(classes) < 2 or n_samples - class_counts.max() < _MIN_MINORITY_SAMPLES:
        return
    nonzero_counts = np.bincount(X.indices[X.data != 0])
    # A copy is zero for at most one class, which determines its number of non-zeros.
    candidates = np.flatnonzero(np.isin(nonzero_counts, [n_samples, *(n_samples - class_counts)]))
    if not len(candidates):
        return
    log_p_chance = np.log(len(candidates)) - _compute_log_permutations(class_counts)
    if log_p_chance > _LOG_SPARSE_SIGNIFICANCE:
        return
    columns = X[:, candidates].tocsc()
    for position, index in enumerate(candidates):
        entries = slice(columns.indptr[position], columns.indptr[position + 1])
        feature = np.zeros(n_samples, X.dtype)
        feature[columns.indices[entries]] = columns.data[entries]
        mapping = _find_value_classes(feature, y)
        if mapping is not None and len(mapping.values) == len(classes):
            raise InputError(
                f"{path}: the feature at index {index} is a copy of the label, and would leak it "
                "into the features. Remove it from every file."
            )


def _compute_log_permutations(class_counts: NDArray[Any]) -> float:
    """Return the log of the number of distinct orderings of the labels."""
    return lgamma(class_counts.sum() + 1) - sum(map(lgamma, class_counts + 1))


def _find_value_classes(feature: NDArray[Any], y: NDArray[Any]) -> _ValueClasses | None:
    """Return the class of each distinct value, or None if a value occurs in two classes."""
    # A subsample eliminates most features cheaply.
    for stride in (-(-len(y) // _SUBSAMPLE_SIZE), 1):
        values, first_indices, inverse, counts = np.unique(
            feature[::stride], return_index=True, return_inverse=True, return_counts=True
        )
        class_indices = y[::stride][first_indices]
        if (class_indices[inverse] != y[::stride]).any():
            return None
    return _ValueClasses(values, counts, class_indices)
