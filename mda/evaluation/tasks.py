"""Protocols: which rows a fit gets. A task has no field that could hold a target test label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.data.corpus import Corpus, concatenate
from mda.data.schema import Documents, InputSchema
from mda.evaluation.pairs import Pair

#: A domain, and "train", "unlabelled" or "test".
Part = tuple[str, str]


def parts_for(corpus: Corpus, pair: Pair, protocol: str) -> tuple[Part, ...]:
    """The rows of a fit. Their order is the corpus's, so that A→B and B→A get the same."""
    everything = protocol == "transductive" and not pair.is_in_domain
    # Other domains may be in either language, and they supply any document pairs already.
    others = everything and not (corpus.parallel or corpus.languages or corpus.only_pairs)
    return tuple(
        (name, split)
        for name, domain in corpus.domains.items()
        if others or name in (*pair.sources, pair.target)
        for split in ("train", "unlabelled", "test")
        if (everything or split != "test")
        and (split != "unlabelled" or domain.unlabelled is not None)
    )


@dataclass(frozen=True)
class Task:
    """The rows of one fit, and for each cell that shares it, their roles and its test set."""

    documents: Documents
    schema: InputSchema
    roles: Sequence[SampleMetadata]
    #: Each distinct test set, and which of them each cell has.
    tests: Sequence[Documents]
    test_of: Sequence[int]
    parallel: tuple[Documents, Documents] | None


def make_task(
    corpus: Corpus, pairs: Sequence[Pair], protocol: str, target_labels: int, seed: int
) -> Task:
    parts = parts_for(corpus, pairs[0], protocol)
    documents = [_documents(corpus, part) for part in parts]
    owner = np.repeat(np.arange(len(parts)), [part.shape[0] for part in documents])
    order = _shuffle_task_rows(len(owner))
    roles = []
    for pair in pairs:
        classes = classes_for(corpus, pair, target_labels, seed)
        y = np.full(len(owner), -1)
        for name, shown, labels in _shown_labels(corpus, pair, target_labels, seed):
            train = np.flatnonzero(owner == parts.index((name, "train")))
            y[train[shown]] = classes.searchsorted(labels)
        source = np.array([name in pair.sources for name, _ in parts])[owner]
        target = np.array([name == pair.target for name, _ in parts])[owner] & ~source
        source_ids = _number_sources(parts, pair)
        if source_ids is not None:
            source_ids = source_ids[owner]
        roles.append(SampleMetadata(source, target, y, classes.tolist(), source_ids)[order])
    targets = list(dict.fromkeys(pair.target for pair in pairs))
    return Task(
        concatenate(documents)[order],
        corpus.schema,
        roles,
        [corpus.domains[name].test.documents[test_order(corpus, name)] for name in targets],
        [targets.index(pair.target) for pair in pairs],
        corpus.parallel.get((pairs[0].source, pairs[0].target)),
    )


def count_task_rows(corpus: Corpus, pair: Pair, protocol: str) -> int:
    return sum(_documents(corpus, part).shape[0] for part in parts_for(corpus, pair, protocol))


def describe_task_rows(corpus: Corpus, pair: Pair, protocol: str) -> pd.DataFrame:
    """Return the domain and the true label (or None) of each row of the task, in its order.

    It includes withheld labels, so it must not be passed to a job.
    """
    domains, labels = [], []
    for name, split in parts_for(corpus, pair, protocol):
        row_count = _documents(corpus, (name, split)).shape[0]
        domains += [name] * row_count
        if split == "unlabelled":
            labels += [None] * row_count
        else:
            labels += getattr(corpus.domains[name], split).labels.tolist()
    table = pd.DataFrame({"domain": domains, "label": labels}, dtype=object)
    return table.iloc[_shuffle_task_rows(len(table))].reset_index(drop=True)


def _shuffle_task_rows(row_count: int) -> NDArray[Any]:
    """Files are often sorted by label, and a row's index would then leak its label."""
    return np.random.default_rng(0).permutation(row_count)


def _number_sources(parts: Sequence[Part], pair: Pair) -> NDArray[Any] | None:
    """Return each part's source ID. Domains outside `pair` share the ID after the last source's."""
    if len(pair.sources) == 1:
        return None
    source_ids = {name: index for index, name in enumerate(pair.sources, start=1)}
    source_ids[pair.target] = 1
    return np.array([source_ids.get(name, len(pair.sources) + 1) for name, _ in parts])


def test_order(corpus: Corpus, domain: str) -> NDArray[Any]:
    """The shuffled order in which a method gets a domain's test rows."""
    return np.random.default_rng(0).permutation(len(corpus.domains[domain].test))


def classes_for(corpus: Corpus, pair: Pair, target_labels: int, seed: int) -> NDArray[Any]:
    shown = _shown_labels(corpus, pair, target_labels, seed)
    return np.unique(np.concatenate([labels for _, _, labels in shown]))


def _shown_labels(
    corpus: Corpus, pair: Pair, target_labels: int, seed: int
) -> list[tuple[str, Any, NDArray[Any]]]:
    """For each domain that shows labels: which of its train rows, and their labels."""
    shown: dict[str, Any] = dict.fromkeys(pair.sources, slice(None))
    if target_labels:
        n = len(corpus.domains[pair.target].train)
        shown[pair.target] = np.random.default_rng(seed).permutation(n)[:target_labels]
    return [(name, rows, corpus.domains[name].train.labels[rows]) for name, rows in shown.items()]


def _documents(corpus: Corpus, part: Part) -> Documents:
    split = getattr(corpus.domains[part[0]], part[1])
    return split if part[1] == "unlabelled" else split.documents
