"""Explanations, compact and rounded models, and targets too large to fit on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mda
from mda.errors import InputError
from mda.linalg import Affine
from mda.linalg.quantization import QuantizedAffine
from tests.encoders import install_stub_encoder
from tests.inference.test_adapt import review_table
from tests.inference.test_adapt_trust import blob_tables


def remove_words(texts, dropped):
    return [
        " ".join(word for word in text.split() if word not in own)
        for text, own in zip(texts, dropped, strict=True)
    ]


@pytest.mark.parametrize("names", [("bad", "good"), ("a", "b", "c")])
def test_removing_explanation_terms_lowers_probability(names):
    result = mda.adapt(review_table(0, names), review_table(1, names), explain=True)
    table, g = result.table, np.random.default_rng(0)
    words = [set(joined.replace(",", "").split()) for joined in table.explanation]
    assert all(own <= set(text.split()) for own, text in zip(words, table.text, strict=True))
    others = [
        g.permutation(sorted(set(text.split()) - own))[: len(own)]
        for own, text in zip(words, table.text, strict=True)
    ]
    own_class = table.prediction.to_numpy()[:, None] == result.model.classes
    theirs, random = (
        np.mean(table.probability - result.model.predict_proba(texts)[own_class])
        for texts in (remove_words(table.text, words), remove_words(table.text, others))
    )
    assert theirs > max(0.1, 3 * random)


def test_learned_terms_are_target_specific():
    source, target = review_table(0), review_table(1)
    marks = np.where(target.label == "good", " crisp", " leaky")
    target["text"] += np.where(target.index % 3, marks, "")
    learned = mda.adapt(source, target, explain=True).learned_terms
    assert (learned["good"][0], learned["bad"][0]) == ("crisp", "leaky")


def test_explain_rejects_unnamed_features(tmp_path):
    np.savez(path := tmp_path / "rows.npz", X=np.eye(4), y=[0, 1, 0, 1])
    with pytest.raises(InputError, match="names words and columns"):
        mda.adapt(path, path, explain=True)


@pytest.mark.parametrize("method", ["msda-st", "msda", "hhtl", "bigram-svm"])
def test_compact_model_size_and_agreement(tmp_path, method):
    target, path = review_table(1, n=400), tmp_path / "model"
    result = mda.adapt(review_table(0), target, method=method, save=path, compact=True)
    model = mda.load_model(path)
    agreement = np.mean(model.predict(target.text) == result.table.prediction)
    assert path.stat().st_size < 4 * 60 * 60 + 30 * len(model.features.terms)
    assert agreement >= result.compact_agreement - 0.02 > 0.75
    mean = model.predict_proba(target.text).max(1).mean()
    assert mean == pytest.approx(result.table.probability.mean(), abs=0.05)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("case", ["terms", "encoder", "large offset", "single label"])
def test_saved_model_reproduces_predictions(monkeypatch, tmp_path, case, compact):
    monkeypatch.setattr("mda.inference.fitting.MIN_CASCADE_ROWS", 100)
    monkeypatch.setattr("mda.inference.fitting.MIN_CASCADE_FEATURES", 50)
    source, target = review_table(0), review_table(1)
    documents, options = target.text, {"n_terms": 200, "explain": True}
    if case == "encoder":
        options["encoder"] = install_stub_encoder(monkeypatch, tmp_path)
    elif case == "single label":
        source.loc[0, "label"] = "goood"
    elif case == "large offset":
        source, target = (t.assign(x0=t.x0 + 1e6) for t in blob_tables((0.5, 0.5), (0.5, 0.5)))
        documents, options = target, {}
    result = mda.adapt(source, target, save=tmp_path / "model", compact=compact, **options)
    predictions = mda.load_model(tmp_path / "model").predict(documents)
    assert np.mean(predictions == result.table.prediction) >= (0.95 if compact else 1)
    assert result.target_accuracy > 0.85


def test_compact_requires_save(run):
    status, output = run("adapt", "a.csv", "b.csv", "--out", "c.csv", "--compact")
    assert (status, "Add --save" in output) == (2, True)


def test_quantization_handles_heavy_tailed_weights():
    g = np.random.default_rng(0)
    W = g.normal(size=(200, 150)) * g.lognormal(0, 2, (200, 1)) * g.lognormal(0, 2, 150)
    W[3], W[:, 5] = 0, 0
    exact, X = Affine([W.astype("f4")], np.ones(150, "f4")), g.normal(size=(50, 200)).astype("f4")
    error = QuantizedAffine.from_affine(exact)(X) - exact(X)
    assert (np.linalg.norm(error, axis=0) <= 0.03 * np.linalg.norm(exact(X), axis=0)).all()


@pytest.mark.parametrize(("allowed", "is_rounded"), [(0.05, True), (0, False)])
def test_large_layers_are_quantized_within_tolerance(monkeypatch, tmp_path, allowed, is_rounded):
    tables = review_table(0), review_table(1)
    exact = mda.adapt(*tables, n_terms=200, save=tmp_path / "exact")
    monkeypatch.setattr("mda.serialization.model.MIN_QUANTIZED_BYTES", 0)
    monkeypatch.setattr("mda.inference.fitting.MAX_QUANTIZATION_ERROR", allowed)
    result = mda.adapt(*tables, n_terms=200, save=tmp_path / "model")
    sizes = [(tmp_path / name).stat().st_size for name in ("model", "exact")]
    assert (sizes[0] < 0.4 * sizes[1]) == is_rounded
    assert_allclose(result.table.probability, exact.table.probability, atol=0.03)
    scores = mda.load_model(tmp_path / "model").decision_function(tables[1].text)
    assert_allclose(abs(scores), result.table.score, atol=2e-4)


def test_to_returns_same_model_for_current_device():
    model = mda.adapt(review_table(0), review_table(1), n_terms=50).model
    assert model.to("cpu") is model


@pytest.fixture
def small_row_limits(monkeypatch):
    monkeypatch.setattr("mda.inference.training_data.MAX_UNLABELLED_ROWS", 200)
    monkeypatch.setattr("mda.inference.fitting.MIN_CASCADE_ROWS", 500)
    monkeypatch.setattr("mda.inference.fitting.MIN_CASCADE_FEATURES", 50)
    monkeypatch.setattr("mda.inference.fitting.BATCH_SIZE", 400)


@pytest.mark.usefixtures("small_row_limits")
@pytest.mark.parametrize("case", ["two classes", "three classes", "single label", "target labels"])
def test_large_target_is_self_trained_in_linear_model(monkeypatch, tmp_path, case):
    names = ("a", "b", "c") if case == "three classes" else ("a", "b")
    source, target = review_table(0, names, n=300), review_table(1, names, n=900)
    expected = target.label.copy()
    if case == "single label":
        source.loc[0, "label"] = "aa"
    if case == "target labels":
        target["label"] = expected.where(target.index < 30)
    options = {"n_terms": 150, "use_labels": case == "target labels", "explain": True}
    result = mda.adapt(source, target, save=tmp_path / "model", **options)
    table, model = result.table[30:], mda.load_model(tmp_path / "model")
    assert (result.refined_rows, model.cascade_head) == (900, None)
    assert set(table.prediction) == set(names)
    assert_array_equal(model.predict(table.text), table.prediction)
    assert table.probability.mean() == pytest.approx(result.trust.accuracy, abs=0.02)

    monkeypatch.setattr("mda.inference.training_data.MAX_UNLABELLED_ROWS", 900)
    monkeypatch.setattr("mda.inference.fitting.MIN_CASCADE_ROWS", 900)
    full_fit = mda.adapt(source, target, **options).table[30:]
    accuracy, full_accuracy = (np.mean(t.prediction == expected[30:]) for t in (table, full_fit))
    assert accuracy > full_accuracy - 0.025  # The class counts come from only 200 rows.


@pytest.mark.usefixtures("small_row_limits")
def test_fit_that_held_back_is_not_self_trained_further():
    result = mda.adapt(review_table(0, n=40), review_table(1, n=900), n_terms=150)
    assert result.held_back
    assert result.model.cascade_head is not None


def test_large_target_is_subsampled_for_fit_only(run, request):
    source, target = review_table(0, n=250), review_table(1, n=900)
    source.to_csv("source.csv", index=False)
    target.sort_values("label").to_csv("target.csv", index=False)
    whole = mda.adapt("source.csv", "target.csv", n_terms=200)
    request.getfixturevalue("small_row_limits")
    options = "--terms", 200, "--save", "model", "--out", "out.csv"
    output = run("adapt", "source.csv", "target.csv", *options)[1]
    assert "every labelled row, and 200 of the target's 900" in output
    out, model = pd.read_csv("out.csv"), mda.load_model("model")
    assert np.mean(out.prediction == out.label) > whole.target_accuracy - 0.03
    assert model.cascade_head is not None
    assert_array_equal(model.predict(out.text), out.prediction)
