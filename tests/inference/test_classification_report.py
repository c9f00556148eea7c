"""The option `metric`, and the part of the summary that reports on each class."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import mda
from mda.cli.next_command import suggest_next_step
from mda.cli.summary import build_summary
from mda.errors import InputError
from mda.inference.classification_report import ClassificationReport
from tests.inference.test_adapt import review_table
from tests.inference.test_adapt_trust import blob_tables


def split_blobs(prevalence, separation):
    """Return a source and a target with no shift."""
    table, _ = blob_tables(prevalence, prevalence, separation, n_samples=2000)
    return table[:1000], table[1000:]


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_measured_report_matches_scikit_learn():
    source, target = (review_table(domain, ("a", "b", "c")) for domain in (0, 1))
    target["label"] = target.label.mask(target.index < 5, "d").where(target.index < 100)
    result = mda.adapt(source, target, n_terms=100)
    report, y, predicted = result.report, target.label[:100], result.table.prediction[:100]
    precision, recall, _, counts = metrics.precision_recall_fscore_support(
        y, predicted, average=None, zero_division=np.nan
    )
    assert (report.basis, list(report.per_class.index)) == ("measured", ["a", "b", "c", "d"])
    assert_allclose(
        report.per_class[["actual", "precision", "recall"]].T, [counts, precision, recall]
    )
    expected = [
        result.target_accuracy,
        metrics.balanced_accuracy_score(y, predicted),
        metrics.f1_score(y, predicted, average="macro"),
    ]
    assert_allclose(report.overall.loc["adapted"], expected)
    assert_allclose(report.overall.accuracy[1:], [result.source_only_accuracy, counts.max() / 100])
    assert report.majority_class == y.mode()[0]


def test_estimated_report_is_near_measured_report_without_shift():
    source, target = split_blobs((0.6, 0.3, 0.1), 2.5)
    measured = mda.adapt(source, target).report
    result = mda.adapt(source, target.drop(columns="label"))
    assert result.report.basis == "estimated"
    assert_array_equal(result.report.per_class.predicted, measured.per_class.predicted)
    columns = ["precision", "recall"]
    assert_allclose(result.report.per_class[columns], measured.per_class[columns], atol=0.15)
    assert result.report.overall.accuracy.adapted == pytest.approx(result.trust.accuracy, abs=0.01)
    assert "estimated for 1,000 unlabelled rows" in build_summary(result)["By class"]


def test_report_excludes_training_rows():
    source, target = review_table(0), review_table(1)
    assert mda.adapt(source, target, n_terms=100, use_labels=True).report is None
    target["label"] = target.label.where(target.index < 30)
    report = mda.adapt(source, target, n_terms=100, use_labels=True).report
    assert (report.basis, report.per_class.predicted.sum()) == ("estimated", 120)


def test_uninformative_estimate_is_replaced_by_request_for_labels():
    source, target = blob_tables((0.5, 0.5), (0.5, 0.5), 0.0)
    result = mda.adapt(source, target.drop(columns="label"))
    summary = build_summary(result)
    assert "domain shift is too large" in summary["Expected accuracy"]
    assert "%" not in summary["Expected accuracy"] + summary["By class"]
    assert result.report.overall.isna().all(axis=None)
    assert result.held_back
    assert result.held_back in summary["Held back"]
    narrow = replace(result, trust=replace(result.trust, low=0.49, high=0.51))
    assert "--ask 50" in suggest_next_step(narrow, {"files": ["a.csv", "b.csv"]})


def test_class_with_single_label_is_named():
    source = review_table(0)
    source.loc[0, "label"] = "goood"
    result = mda.adapt(source, review_table(1), n_terms=100, explain=True)
    assert (result.ignored_classes, list(result.learned_terms)) == (["goood"], ["bad", "good"])
    assert build_summary(result)["Only one label"].startswith("goood:")


def test_summary_has_one_short_line_for_each_of_many_classes():
    classes, y = [f"class {index}" for index in range(60)], np.arange(600) % 60
    report = ClassificationReport.from_probabilities("measured", classes, np.eye(60)[y], y, y // 2)
    result = mda.adapt(review_table(0), review_table(1), n_terms=50)
    result = replace(result, report=report, trust=None, shares=dict.fromkeys(classes, 1 / 60))
    summary = build_summary(result)
    assert summary["Predicted class shares"].endswith("and 57 more classes")
    _, *lines = summary["By class"].splitlines()
    assert len(lines) == 61
    assert len(set(map(len, lines))) == 1
    assert len(lines[0]) <= 55


def test_balanced_accuracy_raises_recall_of_rare_class():
    tables = split_blobs((0.9, 0.1), 1.2)
    default, balanced = (mda.adapt(*tables, metric=m).report for m in (None, "balanced-accuracy"))
    assert balanced.per_class.recall["pos"] > default.per_class.recall["pos"] + 0.1
    scores = pd.concat([default.overall.loc["adapted"], balanced.overall.loc["adapted"]], axis=1)
    assert scores.loc["balanced-accuracy"].is_monotonic_increasing


def test_next_command_keeps_metric(run):
    review_table(0).to_csv("source.csv", index=False)
    review_table(1).drop(columns="label").to_csv("target.csv", index=False)
    options = "--out", "out.csv", "--terms", 100, "--metric", "macro-f1", "--ask", 10
    output = run("adapt", "source.csv", "target.csv", *options)[1]
    assert re.search("mda adapt .* --metric macro-f1", output)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "macro-f1", "method": "msda"}, "^msda cannot optimise a metric. msda-st can"),
        ({"metric": "macro_f1"}, "Did you mean 'macro-f1'"),
    ],
)
def test_invalid_metric_is_rejected_before_reading(options, message):
    with pytest.raises(InputError, match=message):
        mda.adapt("missing.csv", "missing-too.csv", **options)
