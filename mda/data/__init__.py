"""Corpus types, file readers and writers, and text features."""

from mda.data.corpus import Corpus, Domain, Split

__all__ = ["Corpus", "Domain", "Split"]
