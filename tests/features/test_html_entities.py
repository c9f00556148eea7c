"""HTML entities count as their characters, except in models that were fitted without decoding."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mda
from mda.data.text import decode_entities, tokenize
from mda.features.embedding import Embedding
from mda.serialization.migrations import migrate_node
from tests.encoders import install_stub_encoder

TESTS = Path(__file__).parents[1]
SOURCE, TARGET = (TESTS / "cases" / f"html-entities-{name}.csv" for name in ("source", "target"))


@pytest.mark.parametrize(
    ("escaped", "plain"),
    [
        ("don&#039;t don&#x27;t don&rsquo;t don&amp;#39;t", "don't don't don't don't"),
        ("CAF&Eacute;&nbsp;&quot;ok&quot; &amp; &#128512;", "café ok 😀"),
        ("one&lt;br /&gt;two", "one two"),
    ],
)
def test_entities_have_the_tokens_of_their_characters(escaped, plain):
    assert tokenize(escaped) == tokenize(plain)


@pytest.mark.parametrize("text", ["AT&T; R&notes;", "?a=1&copy=2", f"&#{'9' * 5000};"])
def test_other_ampersands_are_unchanged(text):
    assert decode_entities(text) == text


def test_adapt_and_predict_score_both_spellings_equally_and_keep_the_text(tmp_path):
    adapted = mda.adapt(SOURCE, TARGET, save=tmp_path / "model").table
    mda.predict(tmp_path / "model", TARGET, tmp_path / "out.csv")
    for table in (adapted, pd.read_csv(tmp_path / "out.csv")):
        assert table.text.iloc[1] == "I don&#039;t like this pan."
        assert table.score.iloc[0] == table.score.iloc[1]


def test_encoder_decodes_entities(monkeypatch, tmp_path):
    embedding = Embedding.of(install_stub_encoder(monkeypatch, tmp_path))
    assert_array_equal(*embedding(["don&#039;t", "don't"]))
    assert migrate_node({"type": "Embedding"}, 5)["decodes_entities"] is False


@pytest.mark.parametrize("name", ["models-1/msda-st.npz", "models-5/dann-msda.npz"])
def test_stored_model_does_not_decode_entities(name, tmp_path):
    mda.save_model(mda.load_model(TESTS / "fixtures" / name), tmp_path / "model")
    model = mda.load_model(tmp_path / "model")
    text = " ".join(f"w{index}" for index in range(20))
    endings = ["&#119;25", "119 25", "w25"]
    escaped, split, decoded = model.decision_function([f"{text} {end}" for end in endings])
    assert escaped == pytest.approx(split)
    assert escaped != pytest.approx(decoded)
