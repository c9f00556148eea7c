"""Scaling of numbers, and encoding of categories."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale

from mda.features import tabular
from mda.features.tabular import CategoryEncoder, NumberScaler

NUMBERS = np.random.default_rng(0).normal(5, 3, (200, 1))


def test_normal_column_is_standardized():
    assert_allclose(NumberScaler.fit(NUMBERS)(NUMBERS), scale(NUMBERS), atol=1e-5)


def test_outlier_does_not_compress_other_values():
    X = np.vstack([NUMBERS, [[1e12]]])
    assert NumberScaler.fit(X)(X)[:-1].std() > 0.8


def test_missing_value_code_equals_nan():
    with_code, with_nan = (np.vstack([NUMBERS, [[value]] * 30]) for value in (-999, np.nan))
    actual, expected = (NumberScaler.fit(X)(X) for X in (with_code, with_nan))
    assert_allclose(actual, expected)
    assert_array_equal(actual[-1], [0, 1])


def test_constant_and_empty_columns_give_zeros():
    scaler = NumberScaler.fit(np.tile(np.float32([0.1, np.nan]), (30, 1)))
    assert_array_equal(scaler(np.array([[7.0, 8.0]])), [[0, 0]])


def test_scaler_stores_no_value_of_nearly_empty_column():
    X = np.hstack([NUMBERS, NUMBERS])
    X[2:, 0] = X[10:, 1] = np.nan
    scaler = NumberScaler.fit(X)
    assert scaler.mean[0] == scaler.scale[0] == 0
    assert scaler.lower[1] == -scaler.upper[1] < -1e38


def test_encoder_keeps_most_frequent_repeated_categories(monkeypatch):
    X = np.array(list("aaaabbbccd"), object)[:, None]
    assert CategoryEncoder.fit(X).categories == [["a", "b", "c"]]
    monkeypatch.setattr(tabular, "MAX_CATEGORIES", 2)
    encoder = CategoryEncoder.fit(X)
    rows = np.array([["b"], ["c"], ["unseen"]], object)
    assert_array_equal(encoder(rows).toarray(), [[0, 1], [0, 0], [0, 0]])
