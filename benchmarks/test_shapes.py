"""mSDA against the textbook on small, dense and odd inputs, to which nothing was tuned."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

import mda
from benchmarks import operations
from benchmarks.textbook import textbook_msda
from mda.data.corpus import concatenate
from mda.features.bag_of_words import BagOfWords

INPUTS = [
    *(f"counts {shape}" for shape in ("20x10", "50x200", "200x100", "1000x30", "500x500")),
    *(f"sparse {shape}" for shape in ("200x100", "300x1500", "2999x1013")),
    *(f"normal {shape}" for shape in ("200x100", "100000x17", "20000x768", "600x3001")),
    "amazon-400",
    "movies",
]


@cache
def rows(name):
    kind, _, size = name.partition(" ")
    if not size:
        corpus = mda.load_dataset(name)
        documents = concatenate([domain.train.documents for domain in corpus.domains.values()])
        return BagOfWords("none", corpus.n_terms).fit(documents, corpus.schema)[1]
    random, shape = np.random.default_rng(0), tuple(map(int, size.split("x")))
    if kind == "normal":
        return random.standard_normal(shape)
    X = random.poisson(0.3 if kind == "counts" else 0.03, shape).astype(float)
    return X if kind == "counts" else sp.csr_matrix(X)


@pytest.mark.parametrize("name", ["textbook", "mda"])
@pytest.mark.parametrize("data", INPUTS)
def test_fit_transform(timed, data, name):
    X = rows(data)
    (n, d), first = X.shape, X[:1]
    work = {
        "textbook": lambda: textbook_msda(X, first, 0.5, 5)[0].shape,
        "mda": lambda: mda.MSDA().fit_transform(X).shape,
    }[name]
    rounds = int(np.clip(2e9 / (d * d * (n + d) + 1000 * n * d), 2, 200))
    timed(f"{data.split()[0]}, {n:,}×{d:,}", work, rounds, operations.fit_transform(X))
