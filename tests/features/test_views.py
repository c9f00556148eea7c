"""Column kinds, the views that they give, and their effect on msda-st."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import mda
from mda.data import Corpus, Domain, Split
from mda.data.illustrated import IllustratedText
from mda.data.schema import InputSchema
from mda.features.views import FeatureView, resolve_views

COUNTS = np.random.default_rng(0).poisson(0.3, (120, 12)).astype(np.float32)
LABELS = (COUNTS[:, :6].sum(axis=1) > 1).astype(int)
TEXTS = np.array(["a b"] * 120, object)


def build_corpus(documents, **options):
    rows = Split(documents, LABELS)
    domains = {"a": Domain(rows[:40], rows[:0]), "b": Domain(rows[40:80], rows[80:])}
    return Corpus("toy", domains, **options)


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        (TEXTS, ["text"]),
        (np.array(list(map(IllustratedText, TEXTS)), object), ["text", "image"]),
        (COUNTS, ["vector"]),
        (sp.csr_matrix(COUNTS), ["term_counts"]),
        (sp.csr_matrix(COUNTS / 7), ["term_weights"]),
        (sp.csr_matrix(COUNTS - 0.5), ["vector"]),
    ],
)
def test_corpus_infers_column_kinds(documents, expected):
    assert [column.kind for column in build_corpus(documents).schema.columns] == expected


def test_replaced_documents_get_a_new_schema():
    assert not replace(build_corpus(TEXTS), domains=build_corpus(COUNTS).domains).schema.is_text


def test_dense_corpus_can_declare_term_counts():
    declared = build_corpus(COUNTS, schema=InputSchema.from_kind("term_counts", 12))
    assert declared.fingerprint == build_corpus(COUNTS).fingerprint
    actual, expected = (
        mda.leaderboard(corpus, "msda-st", pairs="a:b")
        for corpus in (declared, build_corpus(sp.csr_matrix(COUNTS)))
    )
    assert list(actual.weighting) == ["tf-idf"]
    assert_allclose(actual.auroc, expected.auroc, atol=0.01)


def test_adapt_result_for_numeric_columns_is_independent_of_density():
    def fit_scores(X):
        frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
        result = mda.adapt(frame[:60].assign(label=LABELS[:60]), frame[60:])
        assert result.model.views == (FeatureView("tabular", 12, list(frame)),)
        return result.model.decision_function(X)

    actual, expected = fit_scores(COUNTS), fit_scores(COUNTS + 1e-6)
    assert np.corrcoef(actual, expected)[0, 1] > 0.98


@pytest.mark.parametrize(("scale", "expected"), [(1, "terms"), (50_000, "tabular")])
def test_unscaled_number_beside_sparse_columns_is_tabular(scale, expected):
    X = np.c_[np.eye(30), np.linspace(1, 2, 30) * scale]
    assert resolve_views(None, X) == (FeatureView(expected, 31),)
