"""Probabilities, the summary, and the active-learning loop of `adapt`."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mda
from mda.base.predictor import Prediction
from mda.errors import InputError
from mda.inference.active_learning import select_query_samples
from tests.inference.test_adapt import read, review_table
from tests.simulations import make_dense_task

METHODS = ["msda-st", "msda", "source-only", "dann"]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blob_tables(*args, **options):
    X, y, domains = make_dense_task(*args, **options)
    table = pd.DataFrame(X).add_prefix("x").assign(label=np.array(["neg", "pos", "mid"])[y])
    return table[domains > 0], table[domains < 0].reset_index(drop=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("names", [("bad", "good"), ("a", "b", "c")])
def test_probabilities_match_model_and_estimated_accuracy(tmp_path, method, names):
    source, target = review_table(0, names), review_table(1, names)
    settings = {"max_epochs": 20} if method == "dann" else {}
    result = mda.adapt(source, target, method=method, save=tmp_path / "m", settings=settings)
    model, trust = mda.load_model(tmp_path / "m"), result.trust
    predicted_probabilities = model.predict_proba(target.text)
    assert_allclose(predicted_probabilities.sum(1), 1)
    assert_array_equal(
        np.array(model.classes)[predicted_probabilities.argmax(1)], result.table.prediction
    )
    assert_allclose(predicted_probabilities.max(1), result.table.probability, atol=1e-3)
    assert result.table.probability.mean() == pytest.approx(trust.accuracy, abs=0.01)
    assert trust.low < trust.accuracy < trust.high


def test_known_prevalence_has_zero_width_interval():
    result = mda.adapt(*blob_tables((0.8, 0.2), (0.5, 0.5)), shares={"neg": 0.8})
    assert_allclose(result.trust.share_ranges, [[0.8, 0.8], [0.2, 0.2]])


def test_estimated_prevalence_has_positive_width_interval():
    low, high = mda.adapt(*blob_tables((0.5, 0.5), (0.5, 0.5), 6.0)).trust.share_ranges.T
    assert (low < 0.49).all()
    assert (high > 0.51).all()


@given(st.integers(1, 60), st.integers(0, 70), st.integers(1, 4))
def test_query_size_is_limited_to_candidates(n_rows, n, n_columns):
    rng = np.random.default_rng([n_rows, n])
    is_candidate = rng.random(n_rows) < 0.8
    is_queried = select_query_samples(
        Prediction.from_scores(rng.integers(-2, 3, (n_rows, n_columns)) * 1.0), is_candidate, n
    )
    assert is_queried.sum() == (is_queried & is_candidate).sum() == min(n, is_candidate.sum())


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
def test_next_command_reads_labelled_output(run, tmp_path, suffix):
    load, save = {
        ".csv": (read, lambda table, path: table.to_csv(path, index=False)),
        ".jsonl": (
            lambda path: pd.read_json(path, lines=True, dtype=False),
            lambda table, path: table.to_json(path, orient="records", lines=True),
        ),
        ".xlsx": (
            lambda path: pd.read_excel(path, dtype=str),
            lambda table, path: table.to_excel(path, index=False),
        ),
        ".parquet": (pd.read_parquet, pd.DataFrame.to_parquet),
    }[suffix]
    target, out = review_table(1), tmp_path / f"my out{suffix}"
    review_table(0).to_csv("source.csv", index=False)
    target.drop(columns="label").to_csv("target.csv", index=False)
    output = run("adapt", "source.csv", "target.csv", "--ask", 20, "--out", out, "--explain")[1]
    first = load(out)
    is_queried = first.ask == "yes"
    assert is_queried.sum() == 20
    filled = target.label.mask(target.index == is_queried.argmax(), "good").where(is_queried)
    save(first.assign(label=filled), out)

    status, output = run(*shlex.split(re.search("mda (adapt .*)", output)[1]))
    second = load(out.with_stem("my out-2"))
    assert (status, "20 held-out target labels" in output) == (0, True)
    assert list(second) == [name for name in first if name != "ask"]
    assert second.id.tolist() == target.id.tolist()
    assert second.prediction[is_queried].tolist() == filled[is_queried].tolist()
    assert (second.probability[is_queried].astype(float) == 1).all()


@pytest.mark.parametrize("method", ["msda-st", "msda", "easyadapt-msda"])
def test_target_labels_are_trained_on_only_with_use_labels(method):
    source, target = review_table(0, n=20), review_table(1, n=300)
    partially_labelled = target.assign(label=target.label.where(target.index < 100))
    supervised = mda.adapt(source, partially_labelled, method=method, use_labels=True)
    source_only = mda.adapt(source, partially_labelled, method="source-only")
    is_correct, baseline_correct = (
        r.table.prediction[100:] == target.label[100:] for r in (supervised, source_only)
    )
    assert is_correct.mean() > baseline_correct.mean() + 0.05
    assert (supervised.scored, source_only.scored.n_rows, source_only.trust.n_labels) == (
        None,
        100,
        0,
    )
    assert source_only.scored.low < source_only.target_accuracy < source_only.scored.high


def test_queried_labels_correct_unidentifiable_prevalence():
    source, target = blob_tables((0.9, 0.1), (0.2, 0.8), 0.5)
    unsupervised = mda.adapt(source, target.drop(columns="label"), ask=50).table
    second_round = unsupervised.assign(label=target.label.where(unsupervised.ask == "yes"))
    result = mda.adapt(source, second_round, use_labels=True)
    before, after = (np.mean(t.prediction == target.label) for t in (unsupervised, result.table))
    assert after > max(0.85, before + 0.1)
    assert result.trust.low < after < result.trust.high + 0.05


def test_query_excludes_labelled_rows():
    target = review_table(1)
    target["label"] = target.label.where(target.index < 140)
    table = mda.adapt(review_table(0), target, use_labels=True, ask=30).table
    assert list(table.ask == "yes") == [False] * 140 + [True] * 10


def test_unknown_target_label_requires_classes_option():
    target = review_table(1)
    target["label"] = ["goood", "good", "bad"] + [None] * 147
    with pytest.raises(InputError, match=r"'goood'.* Did you mean 'good'"):
        mda.adapt(review_table(0), target, use_labels=True)
    result = mda.adapt(review_table(0), target, use_labels=True, classes=["bad", "good", "goood"])
    assert result.table.prediction[:3].tolist() == ["goood", "good", "bad"]
    assert result.unknown_classes == ["goood"]


@pytest.mark.parametrize("column", [{"label": "bad"}, {"class": ["economy", "business"] * 75}])
def test_placeholder_label_column_is_renamed(column):
    target = review_table(1)
    with pytest.warns(UserWarning, match="not scored"):
        first = mda.adapt(review_table(0), target[["text"]].assign(**column), ask=20).table
    [name] = column
    assert first[name].isna().all()
    assert first[f"old_{name}"].equals(target.assign(**column)[name].rename(f"old_{name}"))
    first[name] = target.label.where(first.ask == "yes")
    result = mda.adapt(review_table(0), first, use_labels=True)
    assert result.trust.n_labels == 20
    assert np.mean(result.table.prediction == target.label) > 0.85


def test_generated_columns_are_replaced_after_reordering():
    target = review_table(1).assign(score=5, ask="why?")
    target["label"] = target.label.where(target.index < 30)
    first = mda.adapt(review_table(0), target, ask=5).table
    assert (first.new_ask[:30] == "").all()
    second_round = mda.adapt(review_table(0), first.iloc[:, ::-1], use_labels=True)
    assert second_round.replaced == ["prediction", "new_score", "probability", "new_ask"]
    assert second_round.table[list(target)].equals(target)
    user_table = target.assign(prediction="rain", probability=0.5)
    assert (
        mda.adapt(review_table(0), user_table, use_labels=True)
        .table[list(user_table)]
        .equals(user_table)
    )


def test_escaped_labels_round_trip(tmp_path):
    source, target = (review_table(domain, ("-", "+")) for domain in (0, 1))
    target["label"] = target.label.where(target.index < 30)
    mda.adapt(source, target, out=tmp_path / "out.csv", use_labels=True)
    result = mda.adapt(source, tmp_path / "out.csv", use_labels=True)
    assert (result.trust.n_labels, set(result.table.prediction)) == (30, {"-", "+"})


@pytest.mark.parametrize("method", ["msda-st", "msda", "source-only"])
def test_accuracy_estimate_accounts_for_target_labels(method):
    source, target = review_table(0), review_table(1, n=400)
    target["text"] = target.text.str.replace(r"w(\d) |w1[01] ", "", regex=True) + "w50 w51 w52"
    partially_labelled = target.assign(label=target.label.where(target.index < 60))
    result = mda.adapt(source, partially_labelled, method=method, use_labels=True)
    true_accuracy = np.mean(result.table.prediction[60:] == target.label[60:])
    assert true_accuracy > 0.8
    assert result.trust.accuracy == pytest.approx(true_accuracy, abs=0.1)


def test_known_prevalence_applies_to_whole_target():
    source, target = blob_tables((0.5, 0.5), (0.5, 0.5))
    is_labelled = (target.label == "pos") & (target.index < 450)
    is_labelled[(target.label == "neg").idxmax()] = True
    partially_labelled = target.assign(label=target.label.where(is_labelled))
    result = mda.adapt(source, partially_labelled, use_labels=True, shares="pos=0.5")
    assert np.mean(result.table.prediction == target.label) > 0.93
    assert result.shares["pos"] == np.mean(result.table.prediction == "pos")


def test_small_target_has_wide_accuracy_interval():
    small, large = (mda.adapt(review_table(0), review_table(1)[:n]).trust for n in (3, 150))
    assert small.high - small.low > max(0.25, large.high - large.low)


def test_summary_reports_labels_outside_accuracy_interval(run):
    source, target = blob_tables((0.5, 0.5), (0.5, 0.5))
    source.to_csv("source.csv", index=False)
    target.assign(label=target.label.to_numpy()[::-1]).to_csv("target.csv", index=False)
    output = run("adapt", "source.csv", "target.csv", "--out", "out.csv")[1]
    assert "contradicts the estimate" in output
    output = run(*shlex.split(re.search("mda (adapt .*)", output)[1]))[1]
    assert not re.search("Next|Expected", output)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (None, {"use_labels": True}, "has no labels"),
        ("good", {"use_labels": True}, "filler"),
        (None, {"shares": "good=0.9", "method": "msda"}, "msda-st can"),
        (None, {"ask": -1}, "number of rows"),
        (None, {"method": "easyadapt-msda"}, "--use-labels"),
    ],
)
def test_adapt_rejects_invalid_options(labels, options, message):
    with pytest.raises(InputError, match=message):
        mda.adapt(review_table(0), review_table(1).assign(label=labels), **options)


@pytest.mark.parametrize(("separation", "is_suggested"), [(0.0, True), (5.0, False)])
def test_query_is_suggested_only_for_wide_interval(run, separation, is_suggested):
    table, _ = blob_tables((0.5, 0.5), (0.5, 0.5), separation, n_samples=600)
    source, target = table[:300], table[300:]
    source.to_csv("source.csv", index=False)
    target.drop(columns="label").to_csv("target.csv", index=False)
    output = run("adapt", "source.csv", "target.csv", "--out", "out.csv")[1]
    assert ("mda adapt source.csv target.csv --out out.csv --ask 50" in output) == is_suggested


def test_source_with_shuffled_labels_changes_no_prediction():
    source, noise, target = (review_table(domain, n=300) for domain in (0, 2, 1))
    noise["label"] = np.random.default_rng(0).permutation(noise.label)
    result = mda.adapt([source, noise], target)
    assert result.source_weights == [1, 0]
    assert_array_equal(result.table.prediction, mda.adapt(source, target).table.prediction)
