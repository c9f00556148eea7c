"""Drift detection: a two-sample test of new rows against a model's target statistics.

Each indicator of `mda.features.summary_statistics` gives a 2×2 table, of sample by outcome. It has
drifted if its G-test is significant after a Bonferroni correction, and its two proportions differ
by at least `MIN_EFFECT_SIZE`. On a numeric column this is a binned Kolmogorov–Smirnov test.
"""

from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda.features.summary_statistics import (
    MIN_GROUP_SIZE,
    RowSample,
    TargetStatistics,
    count_indicators,
    get_count_bounds,
)
from mda.features.views import FeatureView, Views, get_column_slices
from mda.linalg import Array

#: The family-wise error rate. P-values are approximated by exp(-G/2), which overestimates them.
SIGNIFICANCE_LEVEL = 0.02
#: Minimum difference between the two proportions. In a large file, any difference is significant.
MIN_EFFECT_SIZE = 0.1
#: The same for rejected rows. Higher, because the vocabulary was fitted on the reference's rows.
MIN_REJECTION_INCREASE = 0.25
MAX_REPORTED_SHIFTS = 3


class DriftWarning(UserWarning):
    """A file differs from the target that the model was adapted to."""


class FeatureShift(NamedTuple):
    """A `condition`, such as "have the term 'knife'", and the fraction of rows that meet it."""

    condition: str
    fraction: float
    reference_fraction: float

    def __str__(self) -> str:
        return (
            f"{self.fraction:.0%} of the rows {self.condition} "
            f"({self.reference_fraction:.0%} in the target)"
        )


class DriftDetector:
    """Accumulates the features of a stream in bounded memory, and tests them for drift."""

    def __init__(self, reference: TargetStatistics, views: Views) -> None:
        self.reference = reference
        self.views = views
        self.sample = RowSample(keep_duplicates=reference.is_discrete)
        self.row_count = 0
        self.rejected_count = 0

    def update(self, X: Array, is_rejected: NDArray[np.bool_]) -> None:
        self.row_count += len(is_rejected)
        self.rejected_count += int(is_rejected.sum())
        if self.reference.views:
            self.sample.update(X[~is_rejected])

    def find_shifts(self) -> list[FeatureShift]:
        """Return the largest shifts, at most one for each column. Empty without drift."""
        shifts = [*self._test_rejected_rows(), *self._test_features()]
        shifts.sort(key=lambda shift: -abs(shift.fraction - shift.reference_fraction))
        return shifts[:MAX_REPORTED_SHIFTS]

    def _test_rejected_rows(self) -> Iterator[FeatureShift]:
        reference = self.reference
        table = _ContingencyTables(
            np.array(self.rejected_count),
            self.row_count,
            np.array(reference.rejected_fraction * reference.row_count),
            reference.row_count,
        )
        is_large = self.rejected_count >= MIN_GROUP_SIZE
        if is_large and table.differences >= MIN_REJECTION_INCREASE and table.is_significant(1):
            fraction = self.rejected_count / self.row_count
            condition = "are empty or out of vocabulary"
            yield FeatureShift(condition, fraction, reference.rejected_fraction)

    def _test_features(self) -> Iterator[FeatureShift]:
        if not len(self.sample):
            return
        view_tables = [
            _ContingencyTables.from_censored_counts(
                count_indicators(self.sample.X[:, columns], statistics.thresholds),
                len(self.sample),
                statistics.counts,
                self.reference.row_count,
            )
            for statistics, columns in zip(
                self.reference.views, get_column_slices(self.views), strict=True
            )
        ]
        test_count = sum(int(tables.is_testable.sum()) for tables in view_tables)
        for view, tables in zip(self.views, view_tables, strict=True):
            is_drifted = tables.is_testable & tables.is_significant(test_count)
            effect_sizes = np.where(is_drifted, abs(tables.differences), 0)
            effect_sizes[:, _find_imputed_columns(view, effect_sizes)] = 0
            # The dimensions of an embedding mean nothing to a reader, so one stands for all.
            limit = 1 if view.kind == "embedding" else MAX_REPORTED_SHIFTS
            for column in np.argsort(-effect_sizes.max(axis=0), kind="stable")[:limit]:
                index = effect_sizes[:, column].argmax(), column
                if effect_sizes[index] >= MIN_EFFECT_SIZE:
                    yield _describe_shift(view, tables, index)


class _ContingencyTables(NamedTuple):
    """For each indicator, the number of new rows and of reference rows in which it is true."""

    counts: NDArray[Any]
    row_count: int
    reference_counts: NDArray[Any]
    reference_row_count: int

    @classmethod
    def from_censored_counts(
        cls,
        counts: NDArray[Any],
        row_count: int,
        censored_counts: NDArray[Any],
        reference_row_count: int,
    ) -> "_ContingencyTables":
        """Replace each censored count by the possible value that is closest to the new rows'."""
        lower_bound, upper_bound = get_count_bounds(reference_row_count)
        minima = np.where(censored_counts == lower_bound, 0, censored_counts)
        maxima = np.where(censored_counts == upper_bound, reference_row_count, censored_counts)
        reference_counts = (counts * reference_row_count / row_count).clip(minima, maxima)
        return cls(counts, row_count, reference_counts, reference_row_count)

    @property
    def differences(self) -> NDArray[Any]:
        reference_fractions = self.reference_counts / self.reference_row_count
        return np.asarray(self.counts / self.row_count - reference_fractions)

    @property
    def is_testable(self) -> NDArray[np.bool_]:
        """Mask of the indicators with enough rows of each outcome. Others need no correction."""
        true_counts = self.counts + self.reference_counts
        false_counts = self.row_count + self.reference_row_count - true_counts
        return np.asarray(np.minimum(true_counts, false_counts) >= MIN_GROUP_SIZE)

    def is_significant(self, test_count: int) -> NDArray[np.bool_]:
        separate = _compute_log_likelihood(self.counts, self.row_count)
        separate += _compute_log_likelihood(self.reference_counts, self.reference_row_count)
        pooled = _compute_log_likelihood(
            self.counts + self.reference_counts, self.row_count + self.reference_row_count
        )
        return np.asarray(np.exp(pooled - separate) * test_count < SIGNIFICANCE_LEVEL)


def _compute_log_likelihood(counts: NDArray[Any], row_count: int) -> NDArray[Any]:
    """Return the Bernoulli log-likelihood at its maximum."""
    outcome_counts = np.stack([counts, row_count - counts])
    log_fractions = np.log((outcome_counts / row_count).clip(np.finfo(float).tiny))
    return np.asarray((outcome_counts * log_fractions).sum(axis=0))


def _find_imputed_columns(view: FeatureView, effect_sizes: NDArray[Any]) -> list[int]:
    """Return the numbers whose missing rate drifted. Imputed means would seem high or low."""
    if view.kind != "tabular" or len(view.names) != view.width:
        return []
    is_drifted = effect_sizes.max(axis=0) >= MIN_EFFECT_SIZE
    drifted_names = set(compress(view.names, is_drifted))
    return [index for index, name in enumerate(view.names) if f"{name}=missing" in drifted_names]


def _describe_shift(view: FeatureView, tables: _ContingencyTables, index: Any) -> FeatureShift:
    fraction = float(tables.counts[index] / tables.row_count)
    reference_fraction = float(tables.reference_counts[index] / tables.reference_row_count)
    column = index[1]
    name = repr(view.names[column]) if len(view.names) == view.width else f"at index {column}"
    if view.kind == "terms":
        return FeatureShift(f"have the term {name}", fraction, reference_fraction)
    if "=" in name:  # A one-hot column.
        return FeatureShift(f"have {name}", fraction, reference_fraction)
    feature = "an embedding dimension" if view.kind == "embedding" else f"the feature {name}"
    if fraction > reference_fraction:
        return FeatureShift(f"are high in {feature}", fraction, reference_fraction)
    return FeatureShift(f"are low in {feature}", 1 - fraction, 1 - reference_fraction)
