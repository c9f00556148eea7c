"""Pairs with several sources, leave-one-out, and pairs across datasets."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression

import mda
from mda.base.classifier import DomainClassifier
from mda.errors import InputError
from tests.evaluation.test_leaderboard import records

DOMAIN_COUNTS = []


def record_domains(sample_domain):
    values, counts = np.unique(sample_domain, return_counts=True)
    DOMAIN_COUNTS.append(dict(zip(values.tolist(), counts.tolist(), strict=True)))


class SpyClassifier(LogisticRegression):
    def fit(self, X, y, sample_domain):
        record_domains(sample_domain)
        return super().fit(X[y >= 0], y[y >= 0])


class SpyTransformer(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None, sample_domain=None):
        record_domains(sample_domain)
        return self

    def transform(self, X):
        return X


class SpyStack(mda.MSDA):
    needs_domains = True

    def fit_layer(self, X, rows):
        if not rows.depth:
            record_domains(rows.domains)
        return super().fit_layer(X, rows)


class SpyDomainClassifier(DomainClassifier):
    def fit_rows(self, rows):
        record_domains(rows.metadata.sample_domain)

    def scores(self, X, sample_domain):
        return np.zeros((X.shape[0], 2))


@pytest.fixture
def domain_counts():
    DOMAIN_COUNTS.clear()
    return DOMAIN_COUNTS


def rename_domains(corpus, name, domain_names):
    domains = dict(zip(domain_names, corpus.domains.values(), strict=True))
    return replace(corpus, name=name, domains=domains)


@pytest.mark.parametrize("spy", [SpyClassifier, SpyTransformer, SpyStack, SpyDomainClassifier])
def test_each_source_has_its_own_sample_domain(corpus, domain_counts, spy):
    shorter = replace(corpus.domains["c"], train=corpus.domains["c"].train[:50])
    corpus = replace(corpus, domains=corpus.domains | {"c": shorter})
    table = mda.leaderboard(corpus, {"spy": spy()}, pairs="a+c:b,c:b")
    assert set(table["status"]) == {"ok"}
    assert domain_counts == [{-1: 80, 1: 80, 2: 50}, {-1: 80, 1: 50}]


def test_transductive_fit_is_not_shared_between_source_sets(corpus, domain_counts):
    corpus = replace(corpus, domains=corpus.domains | {"d": corpus.domains["a"]})
    pairs = "a:d,b:d,a+b:d"
    mda.leaderboard(corpus, {"spy": SpyTransformer()}, pairs=pairs, protocol="transductive")
    assert domain_counts == [{-1: 140, 1: 420}, {-1: 140, 1: 140, 2: 140, 3: 140}]


def test_fit_renumbers_sample_domain(problem, domain_counts):
    X, y, _ = problem
    SpyDomainClassifier().fit(X, y, sample_domain=np.repeat([7, 0, -1, -2], [30, 70, 50, 50]))
    assert domain_counts == [{-1: 100, 1: 70, 2: 30}]


def test_leave_one_out_matches_separate_runs(corpus, tmp_path):
    methods = "msda,msda-tr,dnfc,msda-st"
    table = mda.leaderboard(corpus, methods, pairs="leave-one-out", out=tmp_path)
    assert set(table["source"] + ":" + table["target"]) == {"b+c:a", "a+c:b", "a+b:c"}
    assert set(table["status"]) == {"ok"}
    expected = mda.leaderboard(corpus, methods, pairs="a+b:c", out=tmp_path / "separate")
    shared_records = records(table[table["target"] == "c"], tmp_path)
    separate_records = records(expected, tmp_path / "separate")
    for shared, separate in zip(shared_records, separate_records, strict=True):
        assert shared["predictions"] == separate["predictions"]


def test_leave_one_out_omits_empty_splits(corpus):
    a, b, c = corpus.domains.values()
    domains = {"a": replace(a, test=a.test[:0]), "b": b, "c": replace(c, train=c.train[:0])}
    table = mda.leaderboard(replace(corpus, domains=domains), "source-only", pairs="leave-one-out")
    assert list(table["source"] + ":" + table["target"]) == ["a:b", "a+b:c"]


def test_pair_applies_to_dataset_with_its_domains(corpus):
    other = rename_domains(corpus, "other", ["x, y", "z", "a"])
    unnamed = replace(rename_domains(corpus, "unnamed", "pqr"), pairs=[("q", "r")])
    table = mda.leaderboard([corpus, other, unnamed], "source-only", pairs="a:b,x, y+z:a")
    assert table[["dataset", "source", "target"]].to_numpy().tolist() == [
        ["toy", "a", "b"],
        ["other", "x, y+z", "a"],
        ["unnamed", "q", "r"],
    ]


@pytest.mark.parametrize(
    ("pairs", "message"), [("a:x", "No single dataset"), ("a:b,x:w", "'w'"), (",", "empty")]
)
def test_pair_of_no_dataset_is_rejected(corpus, pairs, message):
    with pytest.raises(InputError, match=message):
        mda.leaderboard([corpus, rename_domains(corpus, "other", "xyz")], "msda", pairs=pairs)
