from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC

import mda
from mda.data import Corpus, Domain, Split
from mda.data.splitting import assign_folds, hash_documents
from mda.data.text import Vocabulary
from mda.errors import InputError
from mda.evaluation.folds import Folds
from mda.evaluation.store import Store
from tests.conftest import make_reviews
from tests.evaluation.test_leaderboard import as_text


def in_domain(data, methods, **options):
    return mda.leaderboard(data, methods, protocol="in-domain", **options)


def whole(documents, labels, unlabelled=None):
    rows = Split(documents, labels)
    return Corpus("one", {"one": Domain(rows[:30], rows[30:], unlabelled)})


def unbalanced(n_classes=2, seed=0, domain=0):
    """Hard enough that no figure is 1. Class 0 is the rarest."""
    X, y = make_reviews(300, domain, seed, n_classes)
    kept = (y > 0) | (np.arange(300) % 3 == 0)
    return X[kept][:, :16], y[kept]


@pytest.fixture
def texts():
    """200 rows of 120 texts, each with a word of its own."""
    ids = np.r_[0:120, np.random.default_rng(0).integers(40, size=80)]
    labels = np.where(ids % 4, "ham", "spam")
    return np.array([f"{y} only{i}" for i, y in zip(ids, labels, strict=True)], object), labels


class Recorder(ClassifierMixin, BaseEstimator):
    """It has no scores."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.train_ = set(X)
        return self

    def predict(self, X):
        self.seen.append((self.train_, list(X)))
        return np.array([text.startswith("spam") for text in X], int)


def test_folds_are_stratified_and_ignore_the_order_of_rows():
    keys = hash_documents(np.array([f"text {i}" for i in range(203)], object))
    labels = np.repeat([0, 1, 2], [151, 39, 13])
    folds = assign_folds(keys, labels, 10)
    counts = pd.crosstab(folds, labels).to_numpy()
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1
    assert_array_equal(assign_folds(keys[::-1], labels[::-1], 10), folds[::-1])


def test_folds_depend_on_seed_but_not_on_method_and_keep_equal_texts_together(texts):
    Recorder.seen.clear()
    for name in ("first", "second"):
        mda.register(name, needs=["text"])(lambda: Recorder())
    table = in_domain(whole(*texts), "first,second", seeds=[3], select="source-cv")
    assert Recorder.seen[:10] == Recorder.seen[10:]
    in_domain(whole(*texts), "first")
    assert Recorder.seen[:10] != Recorder.seen[20:]
    assert sorted(text for _, held in Recorder.seen[:10] for text in held) == sorted(texts[0])
    assert all(train == set(texts[0]) - set(held) for train, held in Recorder.seen)
    assert (
        table[["source", "target", "n_test", "accuracy"]].values.tolist()
        == [["one", "one", 200, 1]] * 2
    )
    assert table.auroc.isna().all()


def test_a_text_method_is_compared_with_the_baseline_at_its_own_weighting(corpus):
    mda.register("words", needs=["text"])(lambda: Recorder())
    table = in_domain(as_text(corpus), "source-only,words", pairs="a")
    counts = in_domain(as_text(corpus), "source-only", pairs="a", settings={"weighting": "none"})
    assert table.baseline_accuracy[1] == table.accuracy[0] != counts.accuracy[0]


def test_held_out_text_never_reaches_the_vocabulary(texts, monkeypatch):
    found, fit = [], Vocabulary.fit_transform

    def spy(self, *args):
        counts = fit(self, *args)
        found.append(set(self.terms))
        return counts

    monkeypatch.setattr(Vocabulary, "fit_transform", spy)
    corpus = whole(*texts, unlabelled=np.append(texts[0], "extra"))
    in_domain(corpus, "source-only")
    for terms, fold in zip(found, Folds(corpus, "one"), strict=True):
        assert "extra" in terms
        assert not terms & {text.split()[1] for text in fold.domains["one"].test.documents}


def test_shuffled_labels_give_chance_even_where_rows_repeat():
    X, y = make_reviews(200, 0)
    shuffled = np.random.default_rng(0).permutation(y)
    real, chance = (
        in_domain(whole(sp.vstack([X, X], "csr"), np.tile(labels, 2)), "msda").iloc[0]
        for labels in (y, shuffled)
    )
    assert real.accuracy > 0.9
    assert chance.accuracy == pytest.approx(0.5, abs=0.1)
    assert chance.auroc == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("n_classes", "model"), [(2, LogisticRegression()), (3, MultinomialNB())])
def test_a_cell_is_what_scikit_learn_gives_on_the_same_folds(n_classes, model, tmp_path):
    mda.register("plain")(lambda: model)
    X, y = unbalanced(n_classes)
    [row] = in_domain(whole(X, y), "plain", out=tmp_path).itertuples()
    folds = PredefinedSplit(Folds(whole(X, y), "one").numbers)
    predicted = cross_val_predict(model, X, y, cv=folds)
    assert_array_equal(Store(tmp_path).get(row.cell)["predictions"], predicted)
    assert row.accuracy == np.mean(predicted == y)
    assert row.f1 == pytest.approx(f1_score(y, predicted, average=None)[0])
    assert row.auroc == pytest.approx(
        cross_val_score(model, X, y, cv=folds, scoring="roc_auc_ovr").mean()
    )
    assert 0 < row.p_value <= 1
    assert np.isnan([row.transfer_loss, row.in_domain_accuracy, row.a_distance]).all()


def test_auroc_and_f1_across_domains_are_scikit_learns():
    a, b = (Split(*unbalanced(seed=seed)) for seed in (0, 1))
    corpus = Corpus("two", {"a": Domain(a, a[:0]), "b": Domain(b[:50], b[50:])})
    [row] = mda.leaderboard(corpus, "source-only", settings={"weighting": "counts"}).itertuples()
    X, y = sp.vstack([a.documents, b.documents[:50]]), np.r_[a.labels, b.labels[:50]]
    model = mda.AdaptedClassifier().fit(X, y, np.repeat([1, -1], [len(a), 50]))
    X, y = b.documents[50:], b.labels[50:]
    assert row.auroc == pytest.approx(roc_auc_score(y, model.decision_function(X)), abs=1e-3)
    assert row.f1 == pytest.approx(f1_score(y, model.predict(X), pos_label=0))
    assert row.balance == np.sum(y == 0) / np.sum(y == 1)


def test_scores_of_pairs_of_classes_are_not_taken_for_the_classes_own():
    mda.register("ovo")(lambda: SVC(decision_function_shape="ovo"))
    [row] = in_domain(whole(*unbalanced(3)), "ovo").itertuples()
    assert row.status == "ok"
    assert np.isnan(row.auroc)


def test_a_class_with_one_row_is_scored_as_a_miss():
    X, y = make_reviews(60, 0)
    [row] = in_domain(whole(X, np.r_[-1, y[1:]]), "source-only").itertuples()
    assert (row.f1, row.n_test) == (0, 60)
    assert row.auroc > 0.9


def test_workers_give_the_same_and_progress_moves_with_each_fold(corpus):
    shares = []
    options = {"pairs": "c,a", "select": "source-cv"}
    serial = in_domain(corpus, "source-only", watch=lambda _, done: shares.append(done), **options)
    assert shares == pytest.approx(np.linspace(0, 1, 21))
    assert list(serial.target) == ["c", "a"]
    columns = ["accuracy", "auroc", "params"]
    assert serial[columns].equals(in_domain(corpus, "source-only", jobs=2, **options)[columns])


def test_what_cannot_run_is_skipped_with_its_reason(corpus):
    methods = "dnfc,msda-st,msda-tr,dann,easyadapt-msda,hhtl"
    reasons = in_domain(corpus, methods, pairs="a").set_index("method").reason
    assert "document pairs" in reasons.pop("hhtl")
    assert reasons.str.contains("needs a target domain").all()
    X, y = make_reviews(40, 0)
    for data, cause in ((whole(X[:9], y[:9]), "10 different"), (whole(X, 0 * y), "two classes")):
        assert cause in in_domain(data, "source-only").reason[0]


def test_one_failed_fold_fails_the_cell(texts):
    class Fragile(Recorder):
        def predict(self, X):
            assert "ham only99" not in X
            return super().predict(X)

    mda.register("fragile", needs=["text"])(lambda: Fragile())
    assert list(in_domain(whole(*texts), "fragile").status) == ["failed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "reverse"}, "--select source-cv"),
        ({"target_labels": 5}, "Leave out --target-labels"),
        ({"pairs": "a:b"}, "takes domains, such as 'a'"),
        ({"pairs": "d"}, "domain 'd'"),
    ],
)
def test_options_that_make_no_sense_are_refused(corpus, options, message):
    with pytest.raises(InputError, match=message):
        in_domain(corpus, "source-only", **options)


def test_one_domain_under_another_protocol_names_the_way_out(corpus):
    with pytest.raises(InputError, match="--protocol in-domain"):
        mda.leaderboard(replace(corpus, domains={"a": corpus.domains["a"]}), "source-only")


def reports(folder):
    return [Path(folder, name).read_text() for name in ("report.md", "report.html", "table.tex")]


def test_a_table_without_domains_runs_and_its_reports_show_auroc(run, texts):
    pd.DataFrame({"text": texts[0], "label": texts[1]}).to_csv("inbox.csv", index=False)
    args = ["--dataset", "inbox.csv", "--protocol", "in-domain", "--methods", "source-only"]
    status, output = run("leaderboard", *args)
    assert status == 0
    for report in (output, *reports("results/inbox")):
        assert "in-domain, 10 folds, default selection, 1 domain" in report
        assert "AUROC" in report


def test_reports_speak_of_domains_and_not_of_transfer(run, folder):
    args = ["--dataset", folder, "--protocol", "in-domain", "--methods", "source-only,msda,dnfc"]
    output = run("leaderboard", *args, "--pairs", "b,a", "--out", "out")[1]
    for report in (output, *reports("out")):
        assert "dnfc skipped on 2 domains" in report
        words = ["pair ", "pairs)", "over pairs", "ransfer", "→", "Source ×", "own labels", "AUROC"]
        assert [word for word in words if word in report] == []
    assert "--pairs b,a --protocol in-domain" in Store("out").results().run.command
