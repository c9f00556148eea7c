"""Conversion and validation of a corpus that a user builds."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mda.data import Corpus, Domain, Split
from mda.errors import InputError

TEXTS = np.array(["good", "bad", "fine"], object)
X = np.array([[1.0, 0], [0, 2], [3, 0]])
LABELS = np.array([1, 0, 1])


def build_corpus(documents=X, labels=LABELS, name="a"):
    split = Split(documents, labels)
    return Corpus("toy", {name: Domain(split, split[[1]], documents)})


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        (TEXTS.tolist(), TEXTS),
        (pd.Series(TEXTS, [2, 0, 1]), TEXTS),
        (X.tolist(), X),
        (pd.DataFrame(X), X),
        (sp.coo_matrix(X), sp.csr_matrix(X)),
        (sp.csc_matrix(X), sp.csr_matrix(X)),
    ],
)
def test_array_likes_give_the_same_corpus(documents, expected):
    corpus = build_corpus(documents, pd.Series(LABELS, [1, 2, 0]))
    assert corpus.fingerprint == build_corpus(expected).fingerprint


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": LABELS[:2]}, r"labels must have shape \(3,\)"),
        ({"labels": LABELS[:, None]}, r"got \(3, 1\)"),
        ({"documents": pd.DataFrame({"text": TEXTS})}, "load_dataset"),
        ({"name": 1}, "must be strings"),
    ],
)
def test_invalid_corpus_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        build_corpus(**arguments)
