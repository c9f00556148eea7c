"""Reading files and counting terms, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.test_adapt import reviews
from mda.data.text import Vocabulary
from mda.io.tables import read_table

each = pytest.mark.parametrize("name", ["peer", "mda"])


@each
@pytest.mark.parametrize("n", [100, 20_000])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_table(timed, texts, tmp_path, suffix, n, name):
    path = reviews(texts["books"], n, tmp_path / "books.csv")
    if suffix == "jsonl":
        frame, path = pd.read_csv(path), path.with_suffix(".jsonl")
        frame.to_json(path, orient="records", lines=True)
    peer = {"csv": pd.read_csv, "jsonl": lambda path: pd.read_json(path, lines=True)}[suffix]
    read = peer if name == "peer" else read_table
    assert len(timed(f"{n:,} reviews as {suffix}, against pandas", lambda: read(path), 3)) == n


@each
def test_svmlight(timed, pair, tmp_path, name):
    path = str(tmp_path / "pair.svmlight")
    dump_svmlight_file(pair, np.arange(pair.shape[0]) % 2, path)
    read = load_svmlight_file if name == "peer" else read_table
    timed("4,000 rows as svmlight, against scikit-learn", lambda: read(path), 3)


@each
@pytest.mark.parametrize("step", ["fit_transform", "transform"])
def test_vocabulary(timed, texts, step, name):
    """The 5,000 most frequent words and pairs of words."""
    documents = np.concatenate([domain.train.documents for domain in texts.values()])
    peer = CountVectorizer(ngram_range=(1, 2), max_features=5000)
    counter = peer if name == "peer" else Vocabulary(5000)
    if step == "transform":
        counter.fit_transform(documents)
    group = f"terms of {len(documents):,} reviews, {step}, against CountVectorizer"
    timed(group, lambda: getattr(counter, step)(documents), 2)
