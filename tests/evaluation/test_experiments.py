"""Seeded splits, learning curves, metrics and the default number of workers."""

import json
import shlex
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.neighbors import KNeighborsClassifier

import mda
from mda.data import Domain, Split
from mda.data.splitting import draw_train_masks, split_stratified
from mda.errors import InputError
from mda.evaluation import runner, worker_count
from mda.evaluation.cross_validation import SELECTIONS
from mda.evaluation.resampling import resampled
from mda.evaluation.store import Store
from tests.conftest import make_reviews
from tests.evaluation.test_leaderboard import records


@pytest.fixture
def random_corpus(corpus):
    """The toy corpus, with splits that each seed redraws."""
    samples = {name: domain.labelled for name, domain in corpus.domains.items()}
    return replace(corpus, domains=split_stratified(samples))


@pytest.fixture
def imbalanced_corpus(corpus):
    def build_split(domain_index, seed):
        X, y = make_reviews(240, domain_index, seed, n_classes=3)
        return resampled(Split(X, y), [0.7, 0.2, 0.1], None, 0)

    domains = {name: Domain(build_split(i, 0), build_split(i, 1)) for i, name in enumerate("ab")}
    return replace(corpus, domains=domains)


def test_each_seed_draws_a_split_and_seed_0_keeps_the_original(random_corpus, tmp_path):
    table = mda.leaderboard(random_corpus, "msda", pairs="a:b,b:a", seeds=3, out=tmp_path)
    assert table["cell"].is_unique
    assert list(table["split_seed"]) == list(table["seed"])
    assert len({tuple(record["predictions"]) for record in records(table, tmp_path)}) == 6

    domains = random_corpus.domains.items()
    fixed_domains = {name: Domain(domain.train, domain.test) for name, domain in domains}
    fixed_corpus = replace(random_corpus, domains=fixed_domains)
    fixed = mda.leaderboard(fixed_corpus, "msda", pairs="a:b,b:a", seeds=3)
    assert set(fixed["cell"]) == set(table.query("seed == 0")["cell"])
    assert set(fixed["split_seed"]) == {0}

    columns = ["accuracy", "baseline_accuracy", "in_domain_accuracy", "auroc"]
    separate = mda.leaderboard(random_corpus, "msda", pairs="b:a", seeds=[2])
    assert separate[columns].iloc[0].tolist() == pytest.approx(table[columns].iloc[-1].tolist())


@pytest.mark.parametrize(("has_split_column", "expected_count"), [(True, 1), (False, 2)])
def test_only_a_table_without_split_column_is_redrawn(has_split_column, expected_count):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 2)), columns=["x", "y"])
    frame["label"] = random.choice(["good", "bad"], 80)
    frame["domain"] = np.repeat(["a", "b"], 40)
    if has_split_column:
        frame["split"] = np.tile(["train", "test"], 40)
    table = mda.leaderboard(frame, "source-only", pairs="a:b", seeds=2)
    assert table["cell"].nunique() == table["auroc"].nunique() == expected_count


def test_all_rows_protocol_has_no_split_to_redraw(random_corpus):
    table = mda.leaderboard(random_corpus, "msda", pairs="a:b", protocol="all-rows", seeds=2)
    assert table["cell"].nunique() == 1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_redrawn_split_keeps_duplicates_together(seed):
    def build_domain(numbers, unlabelled=None):
        samples = Split(np.array([f"text {n}" for n in numbers], object), np.zeros(len(numbers)))
        return Domain(samples[:30], samples[30:], unlabelled, is_split_random=True)

    domains = {
        "a": build_domain([*range(60), *range(20)], np.array(["TEXT  7", "text 99"], object)),
        "b": build_domain(range(40, 120)),
    }
    masks = draw_train_masks(domains, seed)
    train_texts, test_texts = set(), set()
    for name, is_train in masks.items():
        train_texts |= set(domains[name].labelled.documents[is_train])
        test_texts |= set(domains[name].labelled.documents[~is_train])
        assert is_train.sum() == 30
    assert not train_texts & test_texts
    assert {"text 7", "text 99"} <= train_texts


def test_source_subsets_are_nested_and_stratified():
    class_counts = np.array([53, 31, 11, 5])
    split = Split(np.arange(100), np.repeat(np.arange(4), class_counts))
    subsets = [resampled(split, None, size, seed=1) for size in range(2, 101)]
    assert all(set(small.documents) < set(large.documents) for small, large in pairwise(subsets))
    for subset in subsets:
        expected_counts = class_counts * len(subset) / 100
        assert np.abs(np.bincount(subset.labels, minlength=4) - expected_counts).max() < 1.5


@pytest.mark.parametrize(
    ("name", "keyword", "values"),
    [
        ("source-rows", "source_rows", [10, 500]),
        ("target_labels", "target_labels", [0, 20]),
        ("terms", "n_terms", [15, 40]),
    ],
)
def test_learning_curve_matches_separate_runs(corpus, name, keyword, values):
    methods = "source-only,msda"
    curve = mda.leaderboard(corpus, methods, pairs="a:b", sweep={name: values})
    expected_sweep = [{name.replace("_", "-"): value} for value in values]
    assert list(map(json.loads, curve["sweep"])) == expected_sweep * 2
    columns = ["cell", "accuracy", "baseline_accuracy", "in_domain_accuracy", "target_labels"]
    for index, value in enumerate(values):
        separate = mda.leaderboard(corpus, methods, pairs="a:b", **{keyword: value})
        assert curve[columns][index::2].reset_index(drop=True).equals(separate[columns])


def test_learning_curve_combines_with_setting_sweep_and_reruns(run, folder):
    arguments = "leaderboard", "--dataset", folder, "--methods", "msda", "--pairs", "a:b"
    sweeps = "--sweep", "source-rows=20,40", "--sweep", "noise=0.3,0.8"
    assert run(*arguments, *sweeps, "--out", "out")[0] == 0
    table = Store("out").results().table
    assert table["cell"].nunique() == 4
    assert run(*shlex.split(records(table, "out")[-1]["rerun"])[1:], "--out", "again")[0] == 0
    assert Store("again").results().table["cell"][0] == table["cell"][3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": {"terms": [10, "many"]}}, "requires integers"),
        ({"sweep": {"terms": [0, 10]}}, "at least one term"),
        ({"sweep": {"terms": [10]}, "n_terms": 5}, "conflicts with --terms"),
        ({"sweep": {"source-rows": [1]}}, "2 rows or more"),
        ({"sweep": {"target-labels": [5, 999]}}, "only 80"),
        ({"sweep": {"target-labels": [0, 5]}, "protocol": "all-rows"}, "all-rows scores"),
        ({"sweep": {"source-rows": [50]}, "protocol": "in-domain"}, "--source-rows"),
        ({"select": "ensemble", "protocol": "in-domain"}, "needs a target domain"),
        ({"metric": "auroc"}, "metric"),
        ({"plot_features": True}, "requires out"),
    ],
)
def test_invalid_options_are_rejected(corpus, options, message):
    with pytest.raises(InputError, match=message):
        mda.leaderboard(corpus, "msda", **options)


def test_records_hold_every_metric(imbalanced_corpus, tmp_path):
    table = mda.leaderboard(
        imbalanced_corpus, "source-only,msda-st", pairs="a:b", metric="macro-f1", out=tmp_path
    )
    y_true = imbalanced_corpus.domains["b"].test.labels
    results = Store(tmp_path).results()
    assert results.run.metric == "macro-f1"
    for row in results.table.itertuples():
        record = results.records[row.cell]
        y_pred = record["predictions"]
        assert row.balanced_accuracy == pytest.approx(balanced_accuracy_score(y_true, y_pred))
        assert row.macro_f1 == pytest.approx(f1_score(y_true, y_pred, average="macro"))
        assert dict(record["class_counts"]) == dict(enumerate(np.bincount(y_true)))
    assert table["baseline_balanced_accuracy"][1] == table["balanced_accuracy"][0]


def test_metric_reaches_only_methods_that_optimise_one(corpus):
    def get_metrics(**options):
        methods = {"knn": KNeighborsClassifier(), "st": "msda-st"}
        table = mda.leaderboard(corpus, methods, pairs="a:b", metric="macro-f1", **options)
        return {row.method: json.loads(row.params)["metric"] for row in table.itertuples()}

    assert get_metrics() == {"knn": "minkowski", "st": "macro-f1"}
    assert get_metrics(settings={"st.metric": "accuracy"})["st"] == "accuracy"


def test_oracle_maximises_the_metric(imbalanced_corpus, tmp_path):
    grid = {"class_weight": [None, "balanced"]}
    mda.register("weighted", weighting="tf-idf", grid=grid)(lambda: LogisticRegression())
    options = {"pairs": "a:b", "out": tmp_path}
    candidates = mda.leaderboard(imbalanced_corpus, "weighted", sweep=grid, **options)
    assert candidates["accuracy"].idxmax() != candidates["balanced_accuracy"].idxmax()
    for metric in ("accuracy", "balanced-accuracy"):
        column = metric.replace("-", "_")
        oracle = mda.leaderboard(
            imbalanced_corpus, "weighted", select="oracle", metric=metric, **options
        )
        assert oracle[column][0] == candidates[column].max()


@pytest.mark.parametrize("version", [1, 2])
def test_stored_format_opens(request, version):
    store = Store(request.path.parents[1] / "fixtures" / f"results-{version}")
    results = store.results()
    assert list(results.table["method"]) == ["source-only", "msda"]
    assert list(results.table["target_labels"]) == [0, 0]
    assert results.table["baseline_macro_f1"].notna().all()
    assert results.run.metric == {1: "accuracy", 2: "macro-f1"}[version]
    assert set(results.table["balanced_accuracy"].notna()) == {version > 1}


@pytest.mark.parametrize(
    "options",
    [
        {"pairs": "leave-one-out"},
        {"seeds": [1]},
        {"sweep": {"source-rows": [30], "terms": [40]}},
        {"metric": "balanced-accuracy"},
        {"metric": "macro-f1"},
        *({"select": name} for name in SELECTIONS if name not in ("default", "oracle")),
    ],
    ids=str,
)
def test_shuffled_target_labels_change_no_prediction(random_corpus, tmp_path, options):
    options = {"pairs": "a+c:b", "settings": {"n_layers": 1}, "out": tmp_path} | options
    methods = "msda" if "select" in options else "msda,msda-st"
    outputs = []
    for corpus in (random_corpus, shuffle_labels(random_corpus, "b")):
        table = mda.leaderboard(corpus, methods, **options).query("target == 'b'")
        outputs.append([(r["settings"], r["predictions"]) for r in records(table, tmp_path)])
    assert outputs[0]
    assert outputs[0] == outputs[1]


def shuffle_labels(corpus, name):
    domain, shuffle = corpus.domains[name], np.random.default_rng(0).permutation
    train = Split(domain.train.documents, shuffle(domain.train.labels))
    test = Split(domain.test.documents, shuffle(domain.test.labels))
    return replace(corpus, domains=corpus.domains | {name: replace(domain, train=train, test=test)})


@pytest.mark.parametrize(
    ("min_work", "free_bytes", "methods", "expected_count"),
    [
        (0, 1e11, "msda", 2),
        (worker_count.MIN_PARALLEL_WORK, 1e11, "msda", 1),
        (0, 5e8, "msda", 1),
        (0, 1e11, {"third-party": LogisticRegression()}, 1),
    ],
)
def test_default_worker_count(corpus, monkeypatch, min_work, free_bytes, methods, expected_count):
    counts = []
    monkeypatch.setattr(worker_count, "MIN_PARALLEL_WORK", min_work)
    monkeypatch.setattr(worker_count, "cpu_count", lambda: 2)
    monkeypatch.setattr(worker_count, "get_free_memory", lambda: free_bytes)
    monkeypatch.setattr(runner, "run_jobs", lambda jobs, count, _: counts.append(count) or [])
    assert isinstance(mda.leaderboard(corpus, methods), pd.DataFrame)
    assert counts == [expected_count]
