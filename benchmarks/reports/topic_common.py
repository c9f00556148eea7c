"""What the topic benchmarks share: their corpora, their folds and where they write."""

import numpy as np

import mda
from benchmarks.reports import pages
from mda import registry
from mda.data import Corpus, Domain
from mda.data.splitting import hash_documents
from mda.evaluation.folds import Folds
from mda_baselines.topics import Terms

OUT = pages.REPORTS / "topics"
GROUP = [name for name, method in registry.methods.items() if "topic" in method.groups]
AMAZON = ("books", "dvd", "electronics", "kitchen")


def load(name, n_rows=None):
    """A dataset or an Amazon domain, as a corpus of one domain. `n_rows` takes a fixed sample."""
    rows = Folds(mda.load_dataset("amazon-text" if name in AMAZON else name), name).rows
    if n_rows:  # Sorting by hash is a shuffle that is the same everywhere.
        rows = rows[np.argsort(hash_documents(rows.documents), kind="stable")[:n_rows]]
    return Corpus(name, {name: Domain(rows, rows[:0])})


def folds_of(name, n_rows=None):
    """The in-domain protocol's folds."""
    return Folds(load(name, n_rows), name)


def count(texts, train):
    """The term counts of all texts, in the vocabulary of those that the mask picks."""
    return Terms().fit(texts[train]).transform(texts)


def publish(name, table):
    pages.publish(OUT / "README.md", name, table)
