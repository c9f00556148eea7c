"""Drift detection on features, and the privacy of the statistics that it uses."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from mda.features.summary_statistics import MAX_SAMPLE_ROWS, TargetStatistics
from mda.features.views import FeatureView
from mda.inference.drift import DriftDetector

TERM_RATES = 0.8 / np.arange(1, 401) ** 0.8
VIEWS = {
    "terms": (FeatureView("terms", 400),),
    "embedding": (FeatureView("embedding", 32),),
    "numbers": (FeatureView("tabular", 4, ["a", "b", "c", "price"]),),
    "categories": (FeatureView("tabular", 3),),
}
VIEWS["mixed"] = VIEWS["terms"] + VIEWS["numbers"]


def sample_rows(kind, row_count, generator, is_shifted=False):
    if kind == "terms":
        rates = np.roll(TERM_RATES, 7 * is_shifted)
        lengths = generator.uniform(0.5, 1.5, (row_count, 1))
        return sp.csr_matrix(generator.random((row_count, 400)) < lengths * rates, dtype=np.float32)
    if kind == "embedding":
        return generator.normal(is_shifted, 1, (row_count, 32))
    if kind == "numbers":
        return generator.lognormal(0, 2, (row_count, 4)) * [1, 1, 1, 1000 if is_shifted else 1]
    if kind == "categories":
        probabilities = [0.1, 0.1, 0.8] if is_shifted else [0.8, 0.15, 0.05]
        return np.eye(3)[generator.choice(3, row_count, p=probabilities)]
    numbers = sample_rows("numbers", row_count, generator, is_shifted)
    return sp.hstack([sample_rows("terms", row_count, generator), numbers], format="csr")


def detect_shifts(reference_X, X, views, batch_size=5000):
    detector = DriftDetector(TargetStatistics.from_features(reference_X, views, 0.0), views)
    for start in range(0, X.shape[0], batch_size):
        batch = X[start : start + batch_size]
        detector.update(batch, np.zeros(batch.shape[0], bool))
    assert len(detector.sample) <= MAX_SAMPLE_ROWS
    return detector.find_shifts()


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", VIEWS)
def test_false_positive_rate_is_at_most_five_percent(kind, generator):
    alarms = [
        detect_shifts(*(sample_rows(kind, size, generator) for size in sizes), VIEWS[kind]) != []
        for sizes in [(25, 1), (25, 1000), (400, 1), (400, 3), (400, 20), (400, 200)] * 8
    ]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("reference_size", [40, 1000])
@pytest.mark.parametrize("kind", VIEWS)
def test_shifted_rows_are_flagged(kind, reference_size, generator):
    reference_X = sample_rows(kind, reference_size, generator)
    assert detect_shifts(reference_X, sample_rows(kind, 200, generator, True), VIEWS[kind])


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_large_fresh_file_is_not_flagged(kind, generator):
    reference_X, X = (sample_rows(kind, size, generator) for size in (200, 100_000))
    assert not detect_shifts(reference_X, X, VIEWS[kind])


def test_small_significant_effect_is_not_flagged(generator):
    reference_X, X = generator.normal(size=(2, 5000, 4))
    assert not detect_shifts(reference_X, X + 0.15, VIEWS["numbers"])
    assert detect_shifts(reference_X, X + 0.4, VIEWS["numbers"])


@pytest.mark.parametrize("kind", ["terms", "numbers"])
def test_duplicates_add_no_evidence(kind, generator):
    small_X, large_X = (sample_rows(kind, size, generator) for size in (25, 500))
    repeated_X = small_X[np.arange(25).repeat(200)]
    assert not detect_shifts(large_X, repeated_X, VIEWS[kind], batch_size=700)
    assert not detect_shifts(repeated_X, large_X, VIEWS[kind])


def test_result_is_independent_of_batch_size(generator):
    reference_X, X = sample_rows("numbers", 300, generator), generator.random((12_000, 4))
    shifts = detect_shifts(reference_X, X, VIEWS["numbers"], batch_size=900)
    assert shifts == detect_shifts(reference_X, X[::-1], VIEWS["numbers"]) != []


@pytest.mark.parametrize(("factor", "direction"), [(1000, "high"), (0.001, "low")])
def test_shift_names_its_column(generator, factor, direction):
    reference_X, X = (sample_rows("numbers", 300, generator) for _ in range(2))
    [shift] = detect_shifts(reference_X, X * [1, 1, 1, factor], VIEWS["numbers"])
    assert shift.condition == f"are {direction} in the feature 'price'"
    assert shift.fraction > shift.reference_fraction + 0.5


def test_change_of_variance_is_flagged(generator):
    reference_X, X = generator.normal(size=(2, 300, 4))
    assert detect_shifts(reference_X, X * [1, 3, 1, 1], VIEWS["numbers"])


@pytest.mark.parametrize(("value", "is_drift"), [(2, True), (4, True), (3 + 3e-7, False)])
def test_constant_column_tolerates_only_rounding(generator, value, is_drift):
    reference_X, X = generator.normal(size=(2, 100, 4))
    reference_X[:, 0], X[:, 0] = 3, value
    assert bool(detect_shifts(reference_X, X, VIEWS["numbers"])) == is_drift


def test_statistics_hide_rare_terms_categories_and_extreme_values(generator):
    terms, numbers = sample_rows("terms", 60, generator).toarray(), generator.random((60, 4))
    terms[:, -1] = numbers[:, 0] = 0
    numbers[:4, 1] = 2
    X = np.hstack([terms, numbers])
    changed_X = X.copy()
    changed_X[:4, 399:402] = 1, 1, 123_456
    original, changed = (
        TargetStatistics.from_features(rows, VIEWS["mixed"], 0.0) for rows in (X, changed_X)
    )
    for original_view, changed_view in zip(original.views, changed.views, strict=True):
        assert_array_equal(original_view.counts, changed_view.counts)
        assert_array_equal(original_view.thresholds, changed_view.thresholds)
    assert not np.isclose(original.views[1].thresholds[:, 2:, None], numbers[:, 2:].T, 2e-6).any()


@pytest.mark.parametrize("distinct_count", [1, 19])
def test_tiny_target_stores_no_counts(generator, distinct_count):
    X = sample_rows("terms", distinct_count, generator)[np.arange(distinct_count).repeat(30)]
    assert not TargetStatistics.from_features(X, VIEWS["terms"], 0.0).views


def test_missing_column_is_not_described_as_high(generator):
    views = (FeatureView("tabular", 2, ["price", "price=missing"]),)
    reference_X = np.column_stack([generator.exponential(size=300) - 1, np.arange(300) < 10])
    X = np.tile([0.0, 1.0], (100, 1))
    X[:50] = reference_X[-50:]
    X = np.column_stack([X[:, 0] + generator.normal(0, 1e-6, 100), X[:, 1]])
    shifts = detect_shifts(reference_X, X, views)
    assert [shift.condition for shift in shifts] == ["have 'price=missing'"]
