"""Helpers for single-domain corpora, which are used with the in-domain protocol."""

from collections.abc import Iterable

import numpy as np

from mda.data import Corpus, Split
from mda.data.splitting import split_stratified


def labelled(rows: Iterable[tuple[object, str]]) -> Split:
    """Build a split from (label, text) pairs."""
    labels, texts = zip(*rows, strict=True)
    return Split(np.array([text.strip() for text in texts], object), np.array(labels))


def one_domain(name: str, rows: Split) -> Corpus:
    return Corpus(name, split_stratified({name: rows}))
