"""The summary and the drift warning of `predict`, and the interface of a loaded model."""

import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

import mda
from mda.data.columns import Columns
from mda.errors import InputError
from mda.inference.drift import DriftWarning
from mda.inference.label_scoring import compute_wilson_interval
from tests.inference.test_adapt import FIXTURES, review_table

pytestmark = pytest.mark.filterwarnings(
    "error::mda.inference.drift.DriftWarning", "ignore:.*too few known words"
)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    review_table(0).to_csv(directory / "source.csv", index=False)
    mda.adapt(directory / "source.csv", review_table(1), save=directory / "model", n_terms=60)
    return directory / "model"


@pytest.fixture
def fresh_table():
    return review_table(1, n=200)


@pytest.fixture
def predict_table(model_path, tmp_path):
    def predict(table, model=model_path, **options):
        table.to_csv(tmp_path / "new.csv", index=False)
        (tmp_path / "out.csv").unlink(missing_ok=True)
        return mda.predict(model, tmp_path / "new.csv", tmp_path / "out.csv", **options)

    return predict


def test_summary_matches_output_across_batches(predict_table, tmp_path):
    summary = predict_table(review_table(1, n=5200))
    output = pd.read_csv(tmp_path / "out.csv")
    assert (summary, summary.drift, summary.scored.n_rows) == (5200, [], 5200)
    shares = output.prediction[output.score > 0].value_counts(normalize=True).to_dict()
    assert summary.shares == pytest.approx(shares, abs=1e-3)
    assert summary.scored.accuracy == pytest.approx((output.prediction == output.label).mean())
    expected = balanced_accuracy_score(output.label, output.prediction)
    assert summary.scored.balanced_accuracy == pytest.approx(expected)


def test_drift_warning_has_runnable_command(run, model_path, predict_table):
    with pytest.warns(DriftWarning, match="of the rows have the term 'w") as caught:
        predict_table(review_table(2))
    command = shlex.split(str(caught[-1].message).splitlines()[-1])
    assert command[:2] == ["mda", "adapt"]
    assert run(*command[1:])[0] == 0
    adapted = mda.load_model(command[-1])
    assert adapted.adapt_arguments == mda.load_model(model_path).adapt_arguments
    assert predict_table(review_table(2, n=200), adapted).drift == []


def test_command_prints_shares_drift_and_accuracy(run, model_path, fresh_table):
    fresh_table.rename(columns={"label": "verdict"}).to_csv("new.csv", index=False)
    status, output = run("predict", model_path, "new.csv", "--out", "a.csv", "--label", "verdict")
    assert status == 0
    for text in ("Predicted class shares   bad", "none detected", "on 200 labels"):
        assert text in output


def test_out_of_vocabulary_file_is_flagged(predict_table):
    with pytest.warns(DriftWarning, match="100% of the rows are empty or out of vocabulary"):
        predict_table(pd.DataFrame({"text": ["ganz andere Wörter"] * 30}))
    assert predict_table(pd.DataFrame({"text": ["ganz andere Wörter"]})).drift == []


@pytest.mark.parametrize(
    ("options", "expected"), [({"compact": True}, "--compact"), ({"method": "hhtl"}, "--method")]
)
def test_other_models_detect_drift(predict_table, fresh_table, options, expected):
    model = mda.adapt(review_table(0), review_table(1), n_terms=60, **options).model
    assert predict_table(fresh_table, model).drift == []
    with pytest.warns(DriftWarning, match=f"mda adapt SOURCE .* {expected}"):
        predict_table(review_table(2), model)


def test_earlier_format_is_not_checked(predict_table, fresh_table):
    assert predict_table(fresh_table, FIXTURES / "models-3" / "msda-st.npz").drift is None


def test_label_options_default_to_those_of_adapt(predict_table, fresh_table):
    source, table = (t.rename(columns={"label": "verdict"}) for t in (review_table(0), fresh_table))
    table.loc[:49, "verdict"] = "todo"
    options = {"columns": Columns(label="verdict"), "unlabelled": "todo", "n_terms": 60}
    assert predict_table(table, mda.adapt(source, table, **options).model).scored.n_rows == 150


@pytest.mark.parametrize(("label", "cause"), [("good", "filler"), ("spam", "none of"), (None, "")])
def test_unusable_labels_are_not_scored(predict_table, fresh_table, label, cause):
    summary = predict_table(fresh_table.assign(label=label))
    assert summary.scored is None
    assert cause in summary.unscored_cause


def test_unknown_labels_count_as_errors(predict_table, fresh_table):
    fresh_table.loc[:99, "label"] = "neutral"
    score = predict_table(fresh_table).scored
    assert (score.unknown_count, score.accuracy <= 0.5) == (100, True)


@pytest.mark.parametrize(("success_count", "trial_count"), [(0, 1), (1, 1), (7, 20), (990, 1000)])
def test_wilson_interval_matches_scipy(success_count, trial_count):
    expected = binomtest(success_count, trial_count).proportion_ci(0.9, "wilson")
    assert compute_wilson_interval(success_count, trial_count) == pytest.approx(tuple(expected))


def test_model_has_classifier_interface(model_path, fresh_table):
    model, labels = mda.load_model(model_path), fresh_table.label
    predictions = model.predict(fresh_table)
    assert_array_equal(predictions, model.predict(list(fresh_table.text)))
    assert_array_equal(predictions, model.classes_[model.predict_proba(fresh_table).argmax(1)])
    is_correct = predictions == labels
    assert model.score(fresh_table, labels.str.title()) == is_correct.mean()
    is_odd = np.arange(200) % 2 == 1
    assert model.score(fresh_table, labels.where(is_odd)) == is_correct[is_odd].mean()
    assert model.score(fresh_table, labels, sample_weight=is_odd) == is_correct[is_odd].mean()


def test_model_rejects_invalid_input(model_path):
    model = mda.load_model(model_path)
    with pytest.raises(InputError, match="row 1 is None"):
        model.predict(["w1", None])
    with pytest.raises(InputError, match="row 7"):
        model.predict(pd.DataFrame({"text": ["w1", ["w2"]]}, index=[3, 7]))
    with pytest.raises(InputError, match=r"shape \(2,\)"):
        model.score(["w1", "w2"], ["good"])
    with pytest.raises(InputError, match="none of the model's classes"):
        model.score(["w1", "w2"], [0, 1])


@pytest.mark.parametrize("classes", [("bad", "good"), ("a", "b", "c")])
def test_linear_surrogate_replaces_large_layers(monkeypatch, tmp_path, classes):
    monkeypatch.setattr("mda.inference.linear_surrogate.MAX_KEPT_LAYER_WEIGHTS", 1000)
    source, target = review_table(0, classes), review_table(1, classes)
    linear = mda.adapt(source, target, save=tmp_path / "linear")
    layered = mda.adapt(source, target, save=tmp_path / "layered", keep_layers=True)
    assert 10 * (tmp_path / "linear").stat().st_size < (tmp_path / "layered").stat().st_size
    assert np.mean(linear.table.prediction == layered.table.prediction) >= 0.98
    assert linear.table.probability.mean() == pytest.approx(layered.table.probability.mean(), 0.01)
    model, fresh = mda.load_model(tmp_path / "linear"), review_table(1, classes, n=600)
    assert_array_equal(model.predict(target), linear.table.prediction)
    assert model.score(fresh, fresh.label) > layered.model.score(fresh, fresh.label) - 0.03
    assert "--keep-layers" in layered.model.adapt_arguments


def test_layers_are_kept_if_surrogate_cannot_interpolate(monkeypatch):
    monkeypatch.setattr("mda.inference.linear_surrogate.MAX_KEPT_LAYER_WEIGHTS", 1000)
    tables = review_table(0), review_table(1)
    default, layered = (mda.adapt(*tables, n_terms=60, keep_layers=keep) for keep in (False, True))
    assert_array_equal(default.table.score, layered.table.score)


def test_predict_imports_no_fitting_library(model_path, fresh_table, tmp_path):
    fresh_table.to_csv(tmp_path / "new.csv", index=False)
    arguments = ["predict", model_path, tmp_path / "new.csv", "--out", tmp_path / "out.csv"]
    command = [sys.executable, "-X", "importtime", "-m", "mda", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert (tmp_path / "out.csv").exists()
    assert "pandas" in modules
    excluded = ("sklearn", "scipy.stats", "scipy.optimize", "scipy.special", "joblib")
    assert not [module for module in modules if module.startswith(excluded)]


def test_feature_named_class_is_never_the_label(tmp_path, predict_table):
    rng = np.random.default_rng(0)
    target = pd.DataFrame({"class": rng.integers(1, 4, 60), "age": rng.normal(size=60)})
    source = target.assign(label=rng.integers(2, size=60))
    result = mda.adapt(source, target, method="source-only", ask=5)
    assert list(result.table)[:3] == ["class", "age", "label"]
    assert result.scored is None
    assert predict_table(target, result.model).scored is None


def test_predict_reads_the_matrix_that_adapt_was_given(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    np.savez(path := tmp_path / "a.npz", X=X, negated=-X, y=X.sum(axis=1) > 0)
    result = mda.adapt(path, path, method="source-only", columns=Columns(features=["negated"]))
    summary = mda.predict(result.model, path, tmp_path / "out.csv")
    assert summary.scored.accuracy == result.target_accuracy > 0.9


def test_edit_in_inherited_label_column_is_not_overwritten(tmp_path):
    table = review_table(0).rename(columns={"label": "verdict"})
    path, out = tmp_path / "a.csv", tmp_path / "out.csv"
    table.to_csv(path, index=False)
    model = mda.adapt(path, path, method="source-only", columns=Columns(label="verdict")).model
    mda.predict(model, path, out)
    pd.read_csv(out).replace({"verdict": {"good": "bad"}}).to_csv(out, index=False)
    content = out.read_bytes()
    with pytest.raises(InputError, match="labels that the input lacks"):
        mda.predict(model, path, out)
    assert out.read_bytes() == content
