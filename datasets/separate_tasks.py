"""Corpora in which each task has a separate pair of domains."""

from collections.abc import Mapping

from mda.data import Corpus, Split
from mda.data.splitting import split_stratified


def build_task_corpus(name: str, tasks: Mapping[str, tuple[Split, Split]]) -> Corpus:
    """A task's source becomes the domain TASK-a, and its target TASK-b."""
    pairs = [(f"{task}-a", f"{task}-b") for task in tasks]
    domains: dict[str, Split] = {}
    for names, splits in zip(pairs, tasks.values(), strict=True):
        domains |= zip(names, splits, strict=True)
    return Corpus(name, split_stratified(domains), pairs, only_pairs=True)
