"""The selections `importance-weighted` and `ensemble`."""

import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mda
from mda import MSDA
from mda.base.metadata import SampleMetadata
from mda.data import Corpus, Domain, Split
from mda.evaluation.importance_weights import compute_importance_weights
from mda.evaluation.store import Store
from mda.methods.pooled_msda import PooledMSDA

each_selection = pytest.mark.parametrize("select", ["importance-weighted", "ensemble"])


class ThresholdClassifier(ClassifierMixin, BaseEstimator):
    """Predicts whether one column exceeds a threshold."""

    def __init__(self, column=1, threshold=0.0):
        self.column = column
        self.threshold = threshold

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, self.column] > self.threshold).astype(int)


@pytest.fixture
def covariate_shift_corpus():
    """The label is the sign of column 1 where column 0 is negative, and otherwise of column 2."""
    generator = np.random.default_rng(0)

    def make_split(mean):
        X = generator.normal([mean, 0, 0], size=(400, 3))
        return Split(X, (np.where(X[:, 0] < 0, X[:, 1], X[:, 2]) > 0).astype(int))

    means = {"a": -0.3, "b": 2}
    return Corpus("shift", {k: Domain(make_split(v), make_split(v)) for k, v in means.items()})


def run_threshold_search(corpus, select, grid):
    mda.register("threshold", grid=grid)(lambda: ThresholdClassifier())
    [params] = mda.leaderboard(corpus, "threshold", pairs="a:b", select=select).params
    return json.loads(params)


def make_metadata(n_source, n_target):
    is_source = np.arange(n_source + n_target) < n_source
    return SampleMetadata(is_source, ~is_source, np.where(is_source, 0, -1))


@pytest.mark.parametrize(("select", "expected"), [("source-cv", 1), ("importance-weighted", 2)])
def test_importance_weights_select_column_that_suits_target(
    covariate_shift_corpus, select, expected
):
    params = run_threshold_search(covariate_shift_corpus, select, {"column": [1, 2]})
    assert params["column"] == expected


def test_importance_weights_follow_density_ratio():
    X = np.random.default_rng(0).normal(size=(2000, 20))
    X[1000:, 0] += 0.6
    weights = compute_importance_weights(X, make_metadata(1000, 1000))
    assert np.corrcoef(np.log(weights[:1000]), X[:1000, 0])[0, 1] > 0.9
    assert weights[:1000].mean() == pytest.approx(1)
    assert_array_equal(weights[1000:], 1)


def test_importance_weights_keep_effective_sample_size_on_disjoint_vocabularies():
    generator = np.random.default_rng(0)
    term_rates = 1 / np.arange(1, 2001)
    source, target = generator.poisson(term_rates, size=(2, 500, 2000))
    X = sp.block_diag([sp.csr_array(source), target], format="csr")
    X = sp.vstack([X[500:505], X[5:]], format="csr")  # Five source rows are like the target's.
    weights = compute_importance_weights(X, make_metadata(500, 500))[:500]
    assert weights.sum() ** 2 / np.square(weights).sum() == pytest.approx(250)
    assert weights[:5].min() > weights[5:].max()


def test_importance_weights_are_uniform_without_enough_target_samples():
    assert_array_equal(compute_importance_weights(np.eye(12), make_metadata(10, 2)), 1)


@pytest.mark.parametrize(
    ("thresholds", "expected"), [([-1, 0, 0.5, 1, 2], 0.5), ([1, 0], 0), ([0, 1], 0)]
)
def test_ensemble_selects_median_threshold_and_default_in_tie(
    covariate_shift_corpus, thresholds, expected
):
    params = run_threshold_search(covariate_shift_corpus, "ensemble", {"threshold": thresholds})
    assert params["threshold"] == expected


@each_selection
def test_target_labels_and_test_rows_do_not_change_selection(corpus, tmp_path, select):
    target, shuffle = corpus.domains["b"], np.random.default_rng(0).permutation
    train, test = (Split(s.documents, shuffle(s.labels)) for s in (target.train, target.test))
    variants = target, Domain(train, test), Domain(train, corpus.domains["c"].test)
    mda.register("linear", grid={"alpha": [0.1, 1, 10]})(lambda: LogisticRegression())
    mda.register("small", grid={"noise": [0.1, 0.8], "C": [0.1, 1]})(lambda: MSDA(n_layers=2))
    selections, predictions = [], []
    for variant in variants:
        dataset = replace(corpus, domains={**corpus.domains, "b": variant})
        options = {"pairs": "a+c:b", "select": select}
        table = mda.leaderboard(dataset, "small,linear", out=tmp_path, **options)
        records = [Store(tmp_path).get(key) for key in table.cell]
        selections.append([(record["settings"], record["validation"]) for record in records])
        predictions.append([record["predictions"] for record in records])
    assert selections[0] == selections[1] == selections[2]
    assert predictions[0] == predictions[1]


@each_selection
def test_settings_share_layers_and_match_separate_fit(corpus, monkeypatch, select):
    fitted_noises, generate_blocks = [], PooledMSDA.generate_blocks

    def record_fit(self, *args):
        fitted_noises.append(self.noise)
        return generate_blocks(self, *args)

    monkeypatch.setattr(PooledMSDA, "generate_blocks", record_fit)
    grid = {"noise": [0.7, 0.85], "alpha": [1.0, 10.0]}
    mda.register("self-trained", grid=grid)(lambda: mda.SelfTrainedMSDA(n_layers=1, n_rounds=1))
    table = mda.leaderboard(corpus, "self-trained", pairs="a:b,b:a", select=select)
    assert len(fitted_noises) <= 4  # Two values of noise, for at most two targets.
    for row in table.itertuples():
        settings = {name: json.loads(row.params)[name] for name in ("noise", "alpha")}
        pair = f"{row.source}:{row.target}"
        expected = mda.leaderboard(corpus, "self-trained", pairs=pair, settings=settings)
        assert_allclose([row.accuracy, row.auroc], expected[["accuracy", "auroc"]].iloc[0])


@each_selection
def test_selection_accepts_method_that_reads_raw_text(corpus, select):
    def convert_to_text(split):
        words = np.array([f"w{index} " for index in range(60)])
        texts = ["".join(words.repeat(row)) for row in split.documents.toarray().astype(int)]
        return Split(np.array(texts, object), split.labels)

    domains = {
        name: Domain(convert_to_text(domain.train), convert_to_text(domain.test))
        for name, domain in corpus.domains.items()
    }
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    mda.register("raw", grid={"min_df": [1, 2, 3]}, needs=["text"])(lambda: model)
    table = mda.leaderboard(Corpus("text", domains), "raw", pairs="a:b", select=select)
    assert table.status.tolist() == ["ok"]
