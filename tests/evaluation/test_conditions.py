"""All rows, resampled tasks, sweeps, several datasets, and estimators and frames as arguments."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import mda
from mda import MSDA, AdaptedClassifier
from mda.data import Corpus, Domain, Split
from mda.errors import InputError
from mda.evaluation.store import Store
from mda.quantification.prevalence_parser import parse_prevalence
from tests.evaluation.test_leaderboard import records
from tests.inference.test_adapt import review_table


@pytest.fixture
def skada():
    with sklearn.config_context():  # Its import switches on metadata routing.
        return pytest.importorskip("skada")


class Witness(LogisticRegression):
    def fit(self, X, y, sample_domain):
        SEEN.append((X.shape, np.bincount(y[y >= 0]).tolist(), int((sample_domain < 0).sum())))
        return super().fit(X[y >= 0], y[y >= 0])


SEEN = []


def seen(corpus, **options):
    SEEN.clear()
    table = mda.leaderboard(corpus, {"witness": Witness()}, pairs="a:b", **options)
    return SEEN[0], table.iloc[0]


def test_all_rows_trains_on_the_whole_source_and_scores_the_whole_target(corpus):
    a, b = (corpus.domains[name].labelled for name in "ab")
    X, y = sp.vstack([a.documents, b.documents]), np.r_[a.labels, b.labels]
    model = AdaptedClassifier(MSDA(noise=0.7)).fit(X, y, np.repeat([1, -1], 140))
    table = mda.leaderboard(corpus, "msda", protocol="all-rows", settings={"weighting": "counts"})
    assert (table.n_test[0], table.accuracy[0]) == (140, model.score(b.documents, b.labels))
    assert table.in_domain_accuracy.isna().all()
    with pytest.raises(InputError, match="none may show its label"):
        mda.leaderboard(corpus, "msda", protocol="all-rows", target_labels=5)


def test_under_all_rows_shuffled_target_labels_change_nothing(corpus, tmp_path, skada):
    shuffle, b = np.random.default_rng(0).permutation, corpus.domains["b"]
    blind = Domain(*(Split(s.documents, shuffle(s.labels)) for s in (b.train, b.test)))
    found = []
    for data in (corpus, replace(corpus, domains={**corpus.domains, "b": blind})):
        options = {"protocol": "all-rows", "pairs": "a:b", "settings": {"max_epochs": 2}}
        table = mda.leaderboard(data, "default,skada", out=tmp_path, **options)
        found.append([record["predictions"] for record in records(table, tmp_path)])
    assert found[0] == found[1]
    assert len(found[0]) == 19


def test_no_ceiling_comes_from_few_rows_or_from_the_test_rows(corpus):
    a, b = corpus.domains["a"], corpus.domains["b"]
    for train, expected in ((b.train, True), (b.train[:30], False), (b.test, False)):
        data = Corpus("two", {"a": a, "b": Domain(train, b.test)})
        ceiling = mda.leaderboard(data, "source-only", pairs="a:b").in_domain_accuracy
        assert ceiling.notna().all() == expected


def test_a_task_is_resampled_as_asked(corpus):
    assert seen(corpus, source_rows=30)[0] == ((110, 60), [15, 15], 80)
    assert seen(corpus, source_rows=30, source_shares="good=0.9")[0] == ((110, 60), [3, 27], 80)
    given, row = seen(corpus, target_shares={"bad": 0.2, "good": 0.8}, n_terms=25)
    assert (given, row.n_test, row.balance) == (((130, 25), [40, 40], 50), 37, 7 / 30)
    given, row = seen(corpus, target_shares=[0.2, 0.8], protocol="all-rows")
    assert given[2] == row.n_test == 87


def test_each_condition_and_seed_is_a_cell_of_its_own_and_runs_again(run, folder):
    args = "leaderboard", "--dataset", folder, "--methods", "msda", "--pairs", "a:b", "--seeds", 2
    keys = set()
    for more in (["--source-rows", 40], ["--source-shares", "1=.7"], ["--target-shares", "30,70"]):
        assert run(*args, *more, "--terms", 30, "--out", "out")[0] == 0
        keys |= set(Store("out").results().table.cell)
    assert len(keys) == 6
    assert Store("out").results().run.conditions == {"target shares": "30,70", "terms": "30"}
    first = Store("out").get(Store("out").results().table.cell[1])
    run(*shlex.split(first["rerun"])[1:], "--out", "again")
    assert Store("again").get(Store("again").results().table.cell[0])["right"] == first["right"]


@pytest.mark.parametrize(
    "given", ["b=0.6", "20,60,20", {"A": 0.2, "b": 0.6}, np.array([0.2, 0.6, 0.2])]
)
def test_shares_can_be_given_in_several_ways(given):
    assert_allclose(parse_prevalence(given, ["a", "b", "c"]), [0.2, 0.6, 0.2])


@pytest.mark.parametrize(
    "given", ["0.8", "a=0.8,b=0.8", "a=x", "a=-1", "d=0.5", "a=nan", "a=.1,a=.2"]
)
def test_shares_that_mean_nothing_are_refused(given):
    with pytest.raises(InputError, match=r"add up to 1|Unknown class"):
        parse_prevalence(given, ["a", "b"])


def test_a_corpus_can_allow_only_its_own_pairs(corpus):
    own = replace(corpus, pairs=[("a", "b")], only_pairs=True)
    assert seen(own, protocol="transductive")[0][0] == (280, 60)
    with pytest.raises(InputError, match="has only a:b"):
        mda.leaderboard(own, "msda", pairs="a:c")


def test_a_sweep_has_a_row_for_each_setting_and_says_that_it_reads_labels(run, folder):
    sweep = "--sweep", "noise=0.3,0.8", "--sweep", "n_layers=1,2"
    args = "--dataset", folder, "--methods", "source-only,msda", "--pairs", "a:b", "--out", "out"
    assert run("leaderboard", *args, *sweep)[0] == 0
    table = Store("out").results().table
    assert list(table.sweep.map(bool)) == [False] + [True] * 4
    for row in table[1:].itertuples():
        alone = mda.leaderboard(folder, "msda", pairs="a:b", settings=json.loads(row.sweep))
        assert row.accuracy == alone.accuracy[0]
    assert "uses target labels" in Path("out", "report.md").read_text()
    assert run("leaderboard", *args, "--sweep", "nosie=1,2")[0] == 2


def test_several_datasets_get_a_board_each_and_one_over_all(run, folder, corpus):
    mda.register_dataset("other", groups=["mine"])(lambda: replace(corpus, name="other"))
    args = "--dataset", f"{folder},mine", "--methods", "source-only,msda", "--pairs", "a:b"
    assert run("leaderboard", *args)[0] == 0
    out = Path("results", "toy+mine")
    assert list(pd.read_csv(out / "results.csv").dataset) == ["toy"] * 2 + ["other"] * 2
    assert list(pd.read_csv(out / "other" / "results.csv").dataset) == ["other"] * 2
    overall = (out / "report.md").read_text()
    (out / "report.md").unlink()
    assert run("report", out)[0] == 0
    assert (out / "report.md").read_text() == overall


def test_a_notebook_needs_no_files(skada, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = review_table(0), review_table(1).set_index("id")
    frame = pd.concat([source.assign(domain="a"), target.assign(domain="b")])
    methods = {
        "mine": mda.SelfTrainedMSDA(),
        "registered": "msda-st",
        "theirs": skada.CORAL(),
        "words": make_pipeline(TfidfVectorizer(), LogisticRegression()),
    }
    table = mda.leaderboard(frame, methods, n_terms=60).groupby("method").accuracy.mean()
    assert table["mine"] == table["registered"]
    assert table["mine"] > table["words"] > 0.6
    assert table.notna().all()
    result = mda.adapt(source, target)
    assert_array_equal(result.table.index, target.index)
    assert result.target_accuracy > 0.85
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("select", ["default", "source-cv"])
@pytest.mark.filterwarnings("ignore")
def test_skadas_estimators_are_registered_as_they_are(corpus, skada, select):
    estimators = {
        "pipeline": lambda: skada.CORAL(),
        "adapter": lambda: skada.CORALAdapter(),
        "step": lambda: make_pipeline(skada.CORALAdapter(), LogisticRegression()),
        "subspace": lambda: skada.SubspaceAlignment(n_components=10),
        "weights": lambda: skada.KLIEPReweight(gamma=1.0),
        "jdot": lambda: skada.JDOTClassifier(n_iter_max=2),
        "dasvm": lambda: skada.DASVMClassifier(max_iter=3),
    }
    for name, make in estimators.items():
        grid = {"reg": [0.1, 0.5]} if name == "pipeline" else {}
        mda.register(name, weighting="tf-idf", grid=grid)(make)
    table = mda.leaderboard(corpus, list(estimators), pairs="a:b", select=select)
    assert dict(zip(table.method, table.reason, strict=True)) == dict.fromkeys(estimators, "")
    assert (table.auroc.fillna(table.accuracy) > 0.55).all()
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_a_skada_pipeline_gives_what_it_gives_by_itself(corpus, skada):
    a, b = corpus.domains["a"].train, corpus.domains["b"]
    X = sp.vstack([a.documents, b.train.documents]).toarray().astype(float)
    y, domains = np.r_[a.labels == "good", [-1] * 80], np.repeat([1, -1], 80)
    with sklearn.config_context(enable_metadata_routing=True):
        model = skada.CORAL().fit(X, y, sample_domain=domains)
        right = model.predict(b.test.documents.toarray()) == (b.test.labels == "good")
    settings = {"weighting": "counts"}
    table = mda.leaderboard(corpus, {"coral": skada.CORAL()}, pairs="a:b", settings=settings)
    assert table.accuracy[0] == right.mean()


def test_methods_for_terms_are_skipped_on_dense_rows_and_words_across_languages(corpus):
    def dense(split):
        return Split(split.documents.toarray() - 0.5, split.labels)

    rows = {name: Domain(dense(d.train), dense(d.test)) for name, d in corpus.domains.items()}
    table = mda.leaderboard(Corpus("dense", rows), "instance-wise,hhtl,msda-block", pairs="a:b")
    assert set(table.reason) == {"needs columns that are terms, and these rows are dense"}
    table = mda.leaderboard(replace(corpus, languages={"a": "en", "b": "de"}), "msda", pairs="a:b")
    assert "multilingual --encoder" in table.reason[0]


def test_a_sweep_leaves_out_a_method_that_has_its_own_value(corpus):
    options = {"sweep": {"n_layers": np.arange(1, 3)}, "settings": {"dnfc.n_layers": 1}}
    table = mda.leaderboard(corpus, "msda,dnfc", pairs="a:b", **options)
    assert list(table.query("method == 'dnfc'").sweep) == [""]
    assert list(table.query("method == 'msda'").sweep) == ['{"n_layers": 1}', '{"n_layers": 2}']
    with pytest.raises(InputError, match="takes a list"):
        mda.leaderboard(corpus, "msda", sweep={"noise": 0.5})


def test_a_dataset_of_any_name_gets_a_folder_of_its_own(corpus, tmp_path):
    names, out = ["../up", "report.md", "Toy", "toy"], tmp_path / "out"
    for some in (names[:1], names, names[1:2]):
        data = [replace(corpus, name=name) for name in some]
        mda.leaderboard(data, "source-only", pairs="a:b", out=out)
        assert [part.results().run.dataset for part in Store(out).parts()] == some
        assert list(pd.read_csv(out / "results.csv").dataset) == some
    assert list(tmp_path.iterdir()) == [out]
    folders = {path.parent.name for path in out.glob("*/run.json")}
    assert folders == {"_._up", "report.md_", "Toy", "toy_"}


def test_a_users_own_list_of_datasets_is_not_overwritten(corpus, tmp_path):
    (tmp_path / "datasets.json").write_text('["mine"]')
    mda.leaderboard(corpus, "source-only", pairs="a:b", out=tmp_path)
    with pytest.raises(InputError, match="would be overwritten"):
        mda.leaderboard([corpus, replace(corpus, name="other")], "source-only", out=tmp_path)
    assert (tmp_path / "datasets.json").read_text() == '["mine"]'


def test_the_mark_of_an_unlabelled_row_never_becomes_a_class(corpus, skada):
    class Careless(LogisticRegression):
        def fit(self, X, y, sample_domain):
            return super().fit(X, y)

    a = replace(corpus.domains["a"], unlabelled=corpus.domains["b"].test.documents)
    padded = replace(corpus, domains={**corpus.domains, "a": a})
    methods = {"careless": Careless(), "dasvm": skada.DASVMClassifier(SVC(), max_iter=2)}
    options = {"pairs": "a:b", "settings": {"weighting": "counts"}}
    found, clean = (mda.leaderboard(data, methods, **options) for data in (padded, corpus))
    assert "predicts −1" in found.reason[0]
    assert found.accuracy[1] == pytest.approx(clean.accuracy[1], abs=0.04)
