from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mda
from mda.data.schema import InputSchema
from mda.errors import InputError
from mda.features.encoder import Encoder
from tests.encoders import StubTransformer, compute_vector, install_stub_encoder
from tests.evaluation.test_leaderboard import as_text
from tests.inference.test_adapt import review_table

TEXTS = np.array([f"w{i} w{i % 3}" for i in range(12)], object)
SCHEMA = InputSchema.from_kind("text")


@pytest.fixture
def model(monkeypatch, tmp_path):
    return install_stub_encoder(monkeypatch, tmp_path)


def test_rows_are_centred_on_training_mean_and_have_unit_norm(model):
    features, X = Encoder.from_pretrained(model).fit(TEXTS, SCHEMA)
    mean = np.mean([compute_vector(text) for text in TEXTS], axis=0)
    centred = compute_vector("new") - mean
    expected = [centred / np.linalg.norm(centred), X[4]]
    assert X.dtype == np.float32
    assert_allclose(np.linalg.norm(X, axis=1), 1, rtol=1e-5)
    assert_allclose(features(["new", TEXTS[4]]), expected, atol=1e-5)


def test_blank_texts_map_to_zeros_and_do_not_affect_mean(model):
    extractor = Encoder.from_pretrained(model)
    features, X = extractor.fit(np.r_[TEXTS, ["", " "]], SCHEMA)
    assert_allclose(X[:-2], extractor.fit(TEXTS, SCHEMA)[1], atol=1e-6)
    assert not np.r_[X[-2:], features([""]), extractor.fit(["", " "], SCHEMA)[1]].any()


def test_extractor_uses_model_name_and_is_its_own_baseline(model):
    extractor = Encoder.from_pretrained(model)
    assert (extractor.name, extractor.baseline, extractor.resize_vocabulary(10)) == (
        "stand-in",
        extractor,
        extractor,
    )


def test_fitted_map_encodes_on_assigned_device(model):
    features, _ = Encoder.from_pretrained(model).fit(TEXTS, SCHEMA)
    features.device = "cuda"
    features(["new"])
    assert [settings["device"] for settings, _ in StubTransformer.calls[-2:]] == ["cpu", "cuda"]


def test_changed_weights_change_extractor_identity_and_fail_fitted_map(model):
    extractor = Encoder.from_pretrained(model)
    features, _ = extractor.fit(TEXTS, SCHEMA)
    (model / "model.safetensors").write_bytes(b"other weights")
    assert Encoder.from_pretrained(model) != extractor
    with pytest.raises(InputError, match="stand-in has changed"):
        features(TEXTS)


def test_leaderboard_cache_key_depends_on_encoder_weights(model, corpus):
    def run_leaderboard():
        methods = "source-only,msda-st,hhtl,instance-wise"
        return mda.leaderboard(as_text(corpus), methods, pairs="a:b", encoder=model)

    first = run_leaderboard().set_index("method")
    assert list(first.status) == ["ok", "ok", "skipped", "skipped"]
    assert first.weighting["msda-st"] == "stand-in"
    assert first.baseline_accuracy["msda-st"] == first.accuracy["source-only"]
    (model / "model.safetensors").write_bytes(b"other weights")
    assert run_leaderboard().cell[0] != first.cell["source-only"]
    assert "--encoder" in mda.leaderboard(as_text(corpus), "fine-tune", pairs="a:b").reason[0]
    with pytest.raises(InputError, match="needs raw text"):
        mda.leaderboard(corpus, "msda", encoder=model)


def test_cell_times_exclude_encoding(model, corpus, monkeypatch):
    monkeypatch.setattr("mda.evaluation.search.perf_counter", lambda: len(StubTransformer.calls))
    table = mda.leaderboard(as_text(corpus), "source-only", encoder=model)
    assert StubTransformer.calls
    assert (table[["fit_seconds", "predict_seconds"]] == 0).all(axis=None)


def test_report_warns_of_pretraining_contamination(model, corpus, tmp_path):
    mda.leaderboard(as_text(corpus), "source-only", pairs="a:b", encoder=model, out=tmp_path / "o")
    assert "in pre-training" in (tmp_path / "o" / "report.md").read_text(encoding="utf-8")


def test_saved_model_predicts_identically_and_rejects_changed_weights(model, run):
    review_table(0).to_csv("source.csv")
    target = review_table(1)
    target.assign(text=target.text.mask(target.index < 3, "")).to_csv("target.csv")
    args = "source.csv", "target.csv", "--encoder", model, "--out", "a.csv", "--save", "model"
    status, output = run("adapt", *args)
    assert status == 0
    assert "stand-in" in output
    assert "3 rows had no text" in output
    assert run("predict", "model", "target.csv", "--out", "b.csv")[0] == 0
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    (model / "model.safetensors").write_bytes(b"other weights")
    status, output = run("predict", "model", "target.csv", "--out", "c.csv")
    assert status == 2
    assert "has changed" in output


def test_profile_encodes_texts_in_every_repeat(model, corpus):
    def count_calls(repeats):
        StubTransformer.calls.clear()
        mda.profile(as_text(corpus), "source-only", encoder=model, repeats=repeats)
        return len(StubTransformer.calls)

    assert count_calls(3) - count_calls(2) == count_calls(2) - count_calls(1) > 0


def test_adapt_adds_embedding_to_terms_unless_languages_differ(model):
    source, target = review_table(0), review_table(1)
    result = mda.adapt(source, target, encoder=model)
    assert [view.kind for view in result.model.views] == ["terms", "embedding"]
    assert result.weighting == "tf-idf + stand-in"
    translated = target.assign(text=target.text.str.replace("w", "v"))
    result = mda.adapt(source, translated, encoder=model)
    assert [view.kind for view in result.model.views] == ["embedding"]
    assert result.weighting == "stand-in"


def test_leaderboard_with_encoder_and_terms_uses_both(model, corpus):
    table = mda.leaderboard(as_text(corpus), "msda-st", pairs="a:b", encoder=model, n_terms=50)
    assert (table.status[0], table.weighting[0]) == ("ok", "tf-idf + stand-in")
