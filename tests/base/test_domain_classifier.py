from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from mda import MSDA, AdaptedClassifier
from mda.errors import InputError


@pytest.fixture
def model():
    return AdaptedClassifier(MSDA(n_layers=2))


def test_adaptation_outperforms_source_only(problem):
    X, y, domains = problem
    source_only, adapted = (
        AdaptedClassifier(t).fit(X, y, domains) for t in (None, MSDA(noise=0.8))
    )
    assert adapted.score(X[100:], y[100:]) > source_only.score(X[100:], y[100:]) + 0.05


@pytest.mark.parametrize("classes", [[-1, 1], ["bad", "good"], [False, True], [1.0, 5.0]])
def test_predict_preserves_label_type(model, problem, classes):
    X, y, domains = problem
    class_indices, classes = model.fit(X, y, domains).predict(X), np.array(classes)
    predicted = model.fit(X, classes[y], domains).predict(X)
    assert_array_equal(predicted, classes[class_indices], strict=True)


@pytest.mark.parametrize(
    ("classes", "convert"),
    [
        ([2**60, 2**60 + 1], partial(pd.Series, dtype="Int64")),
        ([False, True], partial(pd.array, dtype="boolean")),
        ([3, 4], partial(pd.Series, dtype="category")),
        (["bad", "good"], partial(np.array, dtype="T")),
        ([3, 4], tuple),
    ],
)
def test_missing_target_labels_do_not_change_label_type(model, problem, classes, convert):
    X, y, domains = problem
    model.fit(X, convert([classes[index] for index in y[:100]] + [None] * 100), domains)
    assert_array_equal(model.classes_, np.array(classes), strict=True)


@pytest.mark.parametrize("placeholder", [None, np.nan, "?", -1])
def test_fit_ignores_target_placeholders(model, problem, placeholder):
    X, y, domains = problem
    expected = model.fit(X, y, domains).decision_function(X)
    masked_labels = [*y[:100].tolist(), *[placeholder] * 100]
    assert_array_equal(model.fit(X, masked_labels, domains).decision_function(X), expected)
    assert model.classes_.tolist() == [0, 1]


def test_fit_uses_labelled_target_samples(model, problem):
    X, y, domains = problem
    flipped = np.r_[y[:100], 1 - y[100:]]
    model.fit(X, flipped, domains, labelled=np.arange(200) >= 80)
    assert model.score(X[100:], flipped[100:]) > 0.8


@pytest.mark.parametrize("domains", [None, np.repeat([0, 1], 100), np.arange(200) > 99])
def test_fit_requires_target_samples(model, problem, domains):
    with pytest.raises(InputError, match="No row is a target row"):
        model.fit(*problem[:2], domains)


def test_multiple_domains_equal_one_source_and_one_target(model, problem):
    X, y, domains = problem
    expected = model.fit(X, y, domains).predict(X)
    assert_array_equal(model.fit(X, y, np.repeat([1, 2, -1, -2], 50)).predict(X), expected)


@pytest.mark.parametrize("transformer", [None, MSDA(), TruncatedSVD(5, random_state=0)], ids=repr)
def test_int64_sparse_indices_match_int32(problem, transformer):
    X, y, domains = problem
    X_int64 = sp.csr_array(X)
    X_int64.indices, X_int64.indptr = X.indices.astype("i8"), X.indptr.astype("i8")
    model = AdaptedClassifier(transformer)
    assert_array_equal(
        model.fit(X_int64, y, domains).predict(X_int64), model.fit(X, y, domains).predict(X)
    )


def test_supervised_transformer_receives_only_labelled_samples(problem):
    X, y, domains = problem
    model = AdaptedClassifier(make_pipeline(SelectKBest(k=5))).fit(X, y, domains)
    assert_allclose(model.transformer_[0].scores_, SelectKBest(k=5).fit(X[:100], y[:100]).scores_)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"y": np.zeros(200)}, "only one class"),
        ({"y": [None] * 200}, "no label"),
        ({"y": np.full(200, np.nan)}, "no label"),
        ({"y": [0, 1]}, "one entry for each"),
        ({"sample_domain": ["books"] * 200}, "must be numbers"),
        ({"sample_domain": -np.ones(200)}, "No row is a source row"),
        ({"labelled": np.arange(200)}, "boolean mask"),
    ],
)
def test_invalid_labels_and_domains_are_rejected(model, problem, overrides, message):
    with pytest.raises(InputError, match=message):
        model.fit(**dict(zip(("X", "y", "sample_domain"), problem, strict=True)) | overrides)


def test_transformer_without_transform_is_rejected(problem):
    with pytest.raises(InputError, match="transformer must be None or a transformer"):
        AdaptedClassifier("msda").fit(*problem)
