"""Reading word vectors, and cutting texts into their words. Neither needs PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mda.errors import InputError
from mda_baselines import GloveLSTM
from mda_baselines.pytorch.vectors import load_vectors
from mda_baselines.topics.words import tokens

PLAIN = 'good 1 2\n. . . 3 4\n\xa0 5 6e-1\n" -7 8\n2 9 10\ngood 0 0\n'


def written(tmp_path, content):
    path = tmp_path / "vectors.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "text", [PLAIN, "\ufeff" + PLAIN.replace("\n", " \r\n") + "\n", "6 2\n" + PLAIN]
)
def test_gloves_odd_words_are_read(tmp_path, text):
    vectors = load_vectors(written(tmp_path, text))
    rows = vectors.rows_of(["Good", ". . .", "unknown", "\xa0", '"', "2"])
    assert_array_equal(
        vectors.table[rows], np.float32([[1, 2], [3, 4], [5, 0.6], [-7, 8], [9, 10]])
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "Line 2 .* 2 numbers"),
        ("a 1 2\nb 1 2 3\n", "Line 2 .* 2 numbers"),
        ("a 1 2\nb 1 nan\n", "Line 2"),
        ("a,1,2\n", "Line 1"),
        ("a 1 2\n".encode("utf-16"), "UTF-8"),
        ("\n", "holds no word vectors"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_vectors(written(tmp_path, content))


@pytest.mark.parametrize("source", ["absent.txt", "en_core_web_absent"])
def test_missing_vectors_say_how_to_get_some(source):
    with pytest.raises(InputError, match="spacy download"):
        load_vectors(source)


def test_a_spacy_models_vectors_are_read(tmp_path):
    model = pytest.importorskip("spacy").blank("en")
    model.to_disk(tmp_path / "empty")
    with pytest.raises(InputError, match="not a spaCy model with word vectors"):
        load_vectors(tmp_path / "empty")
    model.vocab.set_vector("good", np.float32([1, 2]))
    model.to_disk(tmp_path / "full")
    vectors = load_vectors(tmp_path / "full")
    assert_array_equal(vectors.table[vectors.rows_of(["GOOD", "bad"])], [[1, 2]])


def test_without_pytorch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr("mda_baselines.pytorch.classifier.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"mda-bench\[encoders\]"):
        GloveLSTM().fit(["a", "b"], [0, 1])


def test_texts_are_cut_as_the_vectors_makers_cut_theirs():
    expected = ["I", "do", "n't", "!", "It", "'s", "'", "ok", "'"]
    assert tokens("I don’t!<br />It's 'ok'") == expected
