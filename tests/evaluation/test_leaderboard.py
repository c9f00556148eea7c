import importlib
import json
import sys
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import mda
from mda import MSDA, AdaptedClassifier, registry
from mda.base.estimator_wrapper import wrap_classifier
from mda.base.head import HeadSetting
from mda.base.metadata import SampleMetadata
from mda.base.training import FittedLayers
from mda.data import Corpus, Domain, Split
from mda.errors import InputError
from mda.evaluation.cross_validation import (
    compute_subsample_step,
    select_head_setting,
    select_validation_samples,
    validate_head,
)
from mda.evaluation.store import Store
from mda.methods.configuration import apply_settings


class Spy(TransformerMixin, BaseEstimator):
    fits: ClassVar[list] = []

    def fit(self, X, y=None):
        self.fits.append((X.shape[0], y))
        return self

    def transform(self, X):
        return X


@pytest.fixture
def fits():
    mda.register("spy")(lambda: Spy())
    Spy.fits.clear()
    return Spy.fits


def records(table, out):
    return [Store(out).get(key) for key in table.cell]


def as_text(corpus):
    def texts(split):
        words = np.array([f"w{i} " for i in range(60)])
        rows = split.documents.toarray().astype(int)
        return Split(np.array(["".join(words.repeat(row)) for row in rows], object), split.labels)

    domains = {name: Domain(texts(d.train), texts(d.test)) for name, d in corpus.domains.items()}
    return Corpus("texts", domains, n_terms=80)


def test_a_cell_is_what_the_estimator_gives(corpus, tmp_path):
    table = mda.leaderboard(corpus, "msda", settings={"weighting": "counts"}, out=tmp_path)
    assert len(table) == 6
    for row, record in zip(table.itertuples(), records(table, tmp_path), strict=True):
        source, target = corpus.domains[row.source], corpus.domains[row.target]
        X = sp.vstack([source.train.documents, target.train.documents])
        y, domains = np.tile(source.train.labels, 2), np.repeat([1, -1], 80)
        model = AdaptedClassifier(MSDA(noise=0.7)).fit(X, y, domains)
        assert_array_equal(record["predictions"], model.predict(target.test.documents))
        assert row.accuracy == model.score(target.test.documents, target.test.labels)
        assert row.accuracy_low < row.accuracy < row.accuracy_high


def test_rows_are_compared_with_source_only_of_the_same_weighting(corpus):
    table = mda.leaderboard(corpus, "msda", settings={"msda.weighting": "binary"})
    plain = mda.leaderboard(corpus, "source-only", settings={"weighting": "binary"})
    assert_array_equal(table.baseline_accuracy, plain.accuracy)
    assert (plain.p_value == 1).all()
    assert (plain.in_domain_accuracy > plain.accuracy).all()
    assert table.a_distance.between(1, 2).all()


@pytest.mark.parametrize(("protocol", "sizes"), [("inductive", [160] * 3), ("transductive", [420])])
def test_cells_share_fits_and_a_transformer_gets_no_labels(corpus, fits, protocol, sizes):
    table = mda.leaderboard(corpus, "spy", protocol=protocol, seeds=2)
    assert fits == [(size, None) for size in sizes]
    assert list(table.status) == ["ok"] * 12


@pytest.mark.parametrize("protocol", ["inductive", "transductive"])
def test_a_shared_fit_gives_what_a_fit_of_its_own_gives(corpus, protocol):
    methods = "msda,dnfc,msda-tr,msda-st,hhtl"
    together = mda.leaderboard(corpus, methods, protocol=protocol).query(
        "source == 'b' and target == 'a'"
    )
    alone = mda.leaderboard(corpus, methods, protocol=protocol, pairs="b:a")
    assert_array_equal(together.accuracy, alone.accuracy)


@pytest.mark.parametrize("select", ["default", "source-cv", "reverse"])
def test_shuffled_target_labels_change_no_setting_and_no_prediction(corpus, tmp_path, select):
    # Two settings from each grid, and short training, are enough to give a leak its chance.
    for name, method in registry.methods.items():
        grid = {key: values[:2] for key, values in [*method.grid.items()][:1]}
        registry.methods._entries[name] = replace(method, grid=grid)
    target, shuffle = corpus.domains["b"], np.random.default_rng(0).permutation
    blind = Domain(*(Split(s.documents, shuffle(s.labels)) for s in (target.train, target.test)))
    found = []
    for data in (corpus, replace(corpus, domains={**corpus.domains, "b": blind})):
        settings = {"n_layers": 1, "max_epochs": 2, "n_steps": 1}
        table = mda.leaderboard(
            data, "all", pairs="a:b", select=select, settings=settings, out=tmp_path
        )
        unmet = {
            m.name for m in registry.methods.values() if {"text", "target-labels"} & {*m.needs}
        }
        assert set(table.query("status != 'ok'").method) == unmet
        ran = records(table.query("status == 'ok'"), tmp_path)
        found.append([(r["method"], r["settings"], r["predictions"]) for r in ran])
    assert found[0] == found[1]


@pytest.mark.parametrize("scheme", ["source-cv", "reverse"])
def test_searching_inside_a_fit_equals_fitting_each_setting(problem, scheme):
    X, y, domains = problem
    roles = SampleMetadata(domains > 0, domains < 0, np.where(domains > 0, y, -1))
    heads = [HeadSetting(dropped, C) for dropped in (0, 2) for C in (0.3, 3)]
    models = (AdaptedClassifier(MSDA(n_layers=3 - dropped), C=C) for dropped, C in heads)
    each = [
        validate_head(FittedLayers(wrap_classifier(model), X, [roles]), roles, scheme, 0)[0]
        for model in models
    ]
    shared = FittedLayers(
        AdaptedClassifier(MSDA(n_layers=3)).build_components(),
        X,
        [roles],
        [select_validation_samples(scheme, roles)],
    )
    assert validate_head(shared, roles, scheme, 0, heads) == each
    assert len(set(each)) > 1


def test_one_lucky_score_does_not_choose_the_head():
    heads = [HeadSetting(dropped, C) for dropped in range(3) for C in (0.1, 1, 10)]
    scores = [0.7, 0.8, 0.75, 0.6, 0.7, 0.6, 0.85, 0.7, 0.5]
    assert select_head_setting(heads, scores) == (0, 1)
    assert select_head_setting([HeadSetting(0), HeadSetting(1)], [0.6, 0.7]) == (1, None)


class Sized(TransformerMixin, BaseEstimator):
    """Any setting but 1 leaves nothing to learn from."""

    def __init__(self, keep=1):
        self.keep = keep

    def fit(self, X, y=None):
        Spy.fits.append((X.shape[0], self.keep))
        return self

    def transform(self, X):
        return X if self.keep == 1 else X[:, -1:]


@pytest.mark.parametrize("select", ["source-cv", "reverse"])
@pytest.mark.parametrize("few", [10_000, 0])
def test_poor_settings_are_dropped_after_a_fit_on_a_sample(corpus, fits, select, few, monkeypatch):
    monkeypatch.setattr("mda.evaluation.cross_validation.MIN_SUBSAMPLE_SIZE", 20)
    monkeypatch.setattr("mda.evaluation.search.MAX_GRAM_SAMPLES", few)
    mda.register("sized", grid={"keep": [0, 1, 2]})(lambda: Sized())
    both = mda.leaderboard(corpus, "sized", pairs="a:b,b:a", select=select)
    assert fits[:3] == [(54, 0), (54, 1), (54, 2)]
    # Where each cell's head is chosen on the sample too, the two may not agree on it.
    assert set(fits[3:]) == {(160, 1)}
    assert len(fits) == 4 or not few
    alone = mda.leaderboard(corpus, "sized", pairs="b:a", select=select)
    assert (alone.params[0], alone.auroc[0]) == (both.params[1], both.auroc[1])


def test_a_method_that_reads_labels_is_compared_on_a_sample_too(corpus, fits, monkeypatch):
    monkeypatch.setattr("mda.evaluation.cross_validation.MIN_SUBSAMPLE_SIZE", 20)
    model = make_pipeline(Sized(), LogisticRegression())
    mda.register("whole", grid={"keep": [0, 1]})(lambda: model)
    mda.leaderboard(corpus, "whole", pairs="a:b", select="source-cv")
    assert [keep for _, keep in fits] == [0, 0, 0, 1, 1, 1, 1]
    assert max(size for size, _ in fits[:-1]) < 25 < fits[-1][0] == 80


def test_a_setting_that_a_sample_is_too_small_for_is_compared_on_all_rows(corpus, monkeypatch):
    mda.register("wide", grid={"n_components": [5, 58]})(lambda: PCA(random_state=0))
    options = {"pairs": "a:b", "select": "reverse"}
    expected = mda.leaderboard(corpus, "wide", **options)
    monkeypatch.setattr("mda.evaluation.cross_validation.MIN_SUBSAMPLE_SIZE", 20)
    with pytest.warns(UserWarning, match="failed on a sample"):
        assert mda.leaderboard(corpus, "wide", **options).auroc[0] == expected.auroc[0]


def test_a_sample_needs_enough_rows_of_each_side_and_every_class():
    def step(n_source, n_target, rare=False):
        source = np.arange(n_source + n_target) < n_source
        y = np.where(source, np.arange(len(source)) % 2, -1)
        y[1] += rare
        return compute_subsample_step(SampleMetadata(source, ~source, y))

    assert [step(1500, 1500), step(1500, 0), step(5000, 45_000)] == [3, 3, 5]
    assert {step(1400, 1500), step(1500, 1400), step(1500, 1500, rare=True)} == {1}


def test_oracle_is_the_best_of_the_grid(corpus):
    mda.register("small", grid={"noise": [0.1, 0.8], "C": [1]})(lambda: MSDA(n_layers=2))
    [best] = mda.leaderboard(corpus, "small", pairs="a:b", select="oracle").accuracy
    grid = [{"noise": noise, "n_layers": depth} for noise in (0.1, 0.8) for depth in (1, 2)]
    each = [mda.leaderboard(corpus, "small", pairs="a:b", settings=s).accuracy[0] for s in grid]
    assert best == max(each) > min(each)


def test_a_given_setting_is_not_searched(corpus):
    table = mda.leaderboard(
        corpus, "msda", pairs="a:b", select="source-cv", settings={"noise": 0.33}
    )
    assert json.loads(table.params[0])["noise"] == 0.33


def test_several_sources_and_labelled_target_rows(corpus, fits):
    assert list(mda.leaderboard(corpus, "spy", pairs="c+a:b").source) == ["a+c"]
    assert fits == [(240, None)]
    none, some = (
        mda.leaderboard(corpus, "source-only,easyadapt-msda", target_labels=n) for n in (0, 40)
    )
    assert set(none.query("method != 'source-only'").reason) == {
        "needs labelled target rows: pass --target-labels N"
    }
    assert some.accuracy.min() > none.accuracy.mean()
    assert set(some.target_labels) == {40}


def test_seeds_reach_the_method(corpus):
    table = mda.leaderboard(corpus, "instance-wise", pairs="a:b", seeds=3)
    assert [json.loads(params)["random_state"] for params in table.params] == [0, 1, 2]


def test_a_text_method_runs_on_text_and_is_skipped_elsewhere(corpus):
    mda.register("words", needs=["text"])(
        lambda: make_pipeline(TfidfVectorizer(), LogisticRegression())
    )
    assert set(mda.leaderboard(corpus, "words").status) == {"skipped"}
    assert (
        mda.leaderboard(as_text(corpus), "words,msda,hhtl").groupby("method").accuracy.mean() > 0.6
    ).all()


def test_a_pipelines_steps_get_the_domains_and_only_the_labels_that_are_theirs(corpus):
    class Centred(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None, sample_domain=None):
            assert y is None
            self.means_ = np.vstack(
                [X[sample_domain == side].toarray().mean(0) for side in (1, -1)]
            )
            return self

        def transform(self, X, sample_domain):
            return X.toarray() - self.means_[(sample_domain < 0).astype(int)]

    mda.register("whole")(lambda: make_pipeline(Centred(), "passthrough", LogisticRegression()))
    mda.register("nested")(lambda: make_pipeline(Centred()))
    mda.register("bare")(lambda: Centred())
    table = mda.leaderboard(corpus, "whole,nested,bare", pairs="a:b").set_index("method")
    source, target = corpus.domains["a"].train, corpus.domains["b"]
    X, mean = source.documents.toarray(), target.train.documents.toarray().mean(0)
    model = LogisticRegression().fit(X - X.mean(0), source.labels)
    right = model.score(target.test.documents.toarray() - mean, target.test.labels)
    assert table.accuracy["whole"] == right
    assert table.auroc["nested"] == table.auroc["bare"] > 0.5


def test_across_languages_only_methods_with_pairs_run(corpus):
    english = as_text(corpus).domains

    def translated(texts):
        return np.array([text.replace("w", "v") for text in texts], object)

    foreign = Domain(
        *(Split(translated(s.documents), s.labels) for s in (english["a"].train, english["a"].test))
    )
    pairs = np.r_[english["b"].train.documents, english["a"].train.documents]
    corpus = Corpus(
        "two",
        {"en": english["a"], "xx": foreign},
        [("en", "xx")],
        {("en", "xx"): (pairs, translated(pairs))},
        80,
    )
    table = mda.leaderboard(corpus, "msda,hhtl").set_index("method")
    assert "different languages" in table.reason["msda"]
    assert table.accuracy["hhtl"] > 0.85


def test_a_failing_method_does_not_stop_the_rest(corpus):
    mda.register("fails-to-build")(lambda: 1 / 0)
    mda.register("not-an-estimator")(lambda: 3)
    mda.register("fails-to-fit")(lambda: LogisticRegression(max_iter=-1))
    table = mda.leaderboard(
        corpus, "fails-to-build,not-an-estimator,fails-to-fit,msda", pairs="a:b"
    )
    assert list(table.status) == ["failed"] * 3 + ["ok"]
    assert "ZeroDivisionError" in table.reason[0]


def test_only_an_unchanged_cell_is_answered_from_the_store(corpus, fits, tmp_path):
    def count(data=corpus, **options):
        fits.clear()
        mda.leaderboard(data, "spy", **{"pairs": "a:b", "out": tmp_path} | options)
        return len(fits)

    assert [count(), count(), count(pairs="a:b,a:c")] == [1, 0, 1]
    namesake = replace(corpus, domains={**corpus.domains, "b": corpus.domains["c"]})
    assert count(namesake) == 1
    for change in (
        {"settings": {"C": 2}},
        {"settings": {"weighting": "binary"}},
        {"protocol": "transductive"},
        {"select": "reverse"},
        {"target_labels": 4},
    ):
        assert [count(**change), count(**change)] == [1, 0]
    for record in (tmp_path / "cells").iterdir():
        record.write_text(record.read_text()[:50])
    assert count() == 1


def test_editing_a_plugin_or_its_helper_runs_it_again(corpus, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    plugin, helper = tmp_path / "plugin.py", tmp_path / "plugin_helper.py"
    plugin.write_text(
        "import mda\nfrom plugin_helper import K\nmda.register('mine')(lambda: mda.MSDA())\n"
    )
    helper.write_text("K = 1\n")

    def key():
        return mda.leaderboard(corpus, "mine", pairs="a:b", plugins=[plugin]).cell[0]

    keys = [key(), key()]
    for file in (plugin, helper):
        file.write_text(file.read_text() + "x = 1\n")
        keys.append(key())
    # The helper that is loaded was still the old one.
    importlib.reload(sys.modules["plugin_helper"])
    keys.append(key())
    assert keys[0] == keys[1]
    assert len(set(keys)) == 4


def test_ctrl_c_keeps_what_has_ended(corpus, fits, tmp_path):
    def interrupt(results, done):
        if len(results.table):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mda.leaderboard(corpus, "spy", out=tmp_path, watch=interrupt)
    assert (tmp_path / "results.csv").read_text().count(",ok,") == 2
    fits.clear()
    assert len(mda.leaderboard(corpus, "spy", out=tmp_path)) == 6
    assert len(fits) == 2


def test_a_busy_folder_is_refused_and_left_alone(corpus, tmp_path):
    def intrude(results, done):
        with pytest.raises(InputError, match="Another run"):
            mda.leaderboard(corpus, "msda", out=tmp_path)

    mda.leaderboard(corpus, "source-only", out=tmp_path, watch=intrude)
    assert list(Store(tmp_path).results().table.method) == ["source-only"] * 6


def test_a_users_own_files_are_not_overwritten(corpus, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        mda.leaderboard(corpus, "msda", out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_target_that_cannot_be_adapted_to_or_scored_is_skipped(corpus):
    a, b = corpus.domains["a"], corpus.domains["b"]
    respelled = Split(b.test.documents, np.char.upper(b.test.labels))
    for target, cause in (
        (Domain(b.train[:0], b.test), "transductive"),
        (Domain(b.train, respelled), "share none"),
        (Domain(b.train, b.test[b.test.labels == "good"]), "all have one label"),
    ):
        [reason] = mda.leaderboard(Corpus("odd", {"a": a, "b": target}), "dnfc", pairs="a:b").reason
        assert cause in reason


def test_the_heads_c_is_not_a_nested_estimators_c():
    model = AdaptedClassifier(SelectFromModel(LinearSVC(C=5)))
    model = apply_settings(model, {"C": 2, "random_state": 7})
    nested = model.transformer.estimator
    assert (model.C, nested.C, nested.random_state) == (2, 5, 7)


def test_results_of_the_first_format_still_open(request):
    table = Store(request.path.parents[1] / "fixtures" / "results-1").results().table
    assert list(table.method) == ["source-only", "msda"]
    assert table.baseline_accuracy[1] == table.accuracy[0] < table.in_domain_accuracy[0]
    assert table[["auroc", "f1", "balance"]].isna().all(axis=None)


@pytest.mark.parametrize("field", ["format", "status", "method", "accuracy", "right", "params"])
def test_a_cell_with_a_field_missing_is_fitted_again(corpus, tmp_path, field):
    first = mda.leaderboard(corpus, "msda", pairs="a:b", out=tmp_path)
    for path in (tmp_path / "cells").iterdir():
        path.write_text(
            json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != field})
        )
    again = mda.leaderboard(corpus, "msda", pairs="a:b", out=tmp_path)
    columns = ["method", "status", "accuracy", "p_value", "params"]
    assert again[columns].equals(first[columns])


def test_a_fit_that_did_not_converge_and_a_class_that_no_source_has_are_shown(corpus):
    mda.register("hasty")(lambda: LogisticRegression(max_iter=1))
    assert "did not converge" in mda.leaderboard(corpus, "hasty", pairs="a:b").warning[0]
    b = corpus.domains["b"]
    test = Split(b.test.documents, np.r_[["meh"], b.test.labels[1:]])
    odd = replace(corpus, domains={**corpus.domains, "b": Domain(b.train, test)})
    warned = mda.leaderboard(odd, "msda", pairs="a:b,a:c").warning
    assert list(warned) == ["cannot predict meh, which no labelled row has", ""]


def test_one_odd_value_does_not_switch_the_weighting_off(corpus):
    corpus.domains["a"].train.documents.data[0] = 0.5
    assert set(mda.leaderboard(corpus, "source-only").weighting) == {"tf-idf"}


def test_a_subclass_shares_its_fit_unless_it_changes_how_it_predicts(corpus, fits):
    class Plain(AdaptedClassifier):
        pass

    class Contrary(AdaptedClassifier):
        def predict(self, X, sample_domain=None):
            return 1 - super().predict(X, sample_domain)

    mda.register("plain")(lambda: Plain(Spy()))
    mda.register("contrary")(lambda: Contrary(Spy()))
    plain = mda.leaderboard(corpus, "plain")
    assert len(fits) == 3
    assert mda.leaderboard(corpus, "contrary").accuracy.tolist() == pytest.approx(
        1 - plain.accuracy
    )


def test_empty_documents_take_no_part_in_a_fit(corpus):
    texts = as_text(corpus)
    b = replace(texts.domains["b"], unlabelled=np.array(["", " ", "..."] * 20, object))
    padded = replace(texts, domains={**texts.domains, "b": b})
    clean, found = (mda.leaderboard(data, "msda-st", pairs="a:b") for data in (texts, padded))
    assert found.auroc[0] == pytest.approx(clean.auroc[0], abs=0.003)
    assert found.accuracy[0] == pytest.approx(clean.accuracy[0], abs=0.02)


class Gaps(LogisticRegression):
    every = 1

    def decision_function(self, X):
        return np.where(np.arange(X.shape[0]) % self.every, super().decision_function(X), np.nan)


def test_scores_of_nan_do_not_pass_for_a_result(corpus):
    methods = {"all": Gaps(), "some": type("Some", (Gaps,), {"every": 10})()}
    table = mda.leaderboard(corpus, methods, pairs="a:b")
    assert list(table.status) == ["failed", "ok"]
    assert table.warning[1] == "gave a score of NaN to 6 of 60 test rows"


def test_a_class_whose_only_row_is_an_empty_text_is_no_crash(corpus):
    texts = as_text(corpus)
    a = texts.domains["a"]
    train = Split(np.append(a.train.documents, ""), np.append(a.train.labels, "zero"))
    odd = replace(texts, domains={**texts.domains, "a": replace(a, train=train)})
    found, clean = (mda.leaderboard(data, "source-only", pairs="a:b") for data in (odd, texts))
    assert found.accuracy[0] == clean.accuracy[0]
