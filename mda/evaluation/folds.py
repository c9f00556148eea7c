"""The in-domain protocol. Each fold is a corpus of its own, so nothing after it need know."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mda.data.corpus import Corpus, Domain
from mda.data.splitting import assign_folds, hash_documents, shuffle_hashes
from mda.evaluation.results import N_FOLDS


class Folds(Sequence[Corpus]):
    """A domain's labelled rows, train and then test, with each fold in turn as the test rows."""

    def __init__(self, corpus: Corpus, name: str, seed: int = 0) -> None:
        self.corpus, self.name, domain = corpus, name, corpus.domains[name]
        self.rows = domain.labelled
        self.keys = hash_documents(self.rows.documents)
        #: The fold in which each row is held out.
        self.numbers = assign_folds(shuffle_hashes(self.keys, seed), self.rows.labels, N_FOLDS)
        self.unlabelled_keys = (
            None if domain.unlabelled is None else hash_documents(domain.unlabelled)
        )

    def __len__(self) -> int:
        return N_FOLDS

    def __getitem__(self, fold: int) -> Corpus:  # type: ignore[override]
        held = self.numbers == range(N_FOLDS)[fold]
        unlabelled = self.corpus.domains[self.name].unlabelled
        if unlabelled is not None and self.unlabelled_keys is not None:
            unlabelled = unlabelled[~np.isin(self.unlabelled_keys, self.keys[held])]
        domain = Domain(self.rows[~held], self.rows[held], unlabelled)
        return replace(self.corpus, domains={self.name: domain}, pairs=(), parallel={})

    def unmet_need(self) -> str:
        if len(set(self.numbers)) < N_FOLDS:
            return f"needs {N_FOLDS} different labelled documents, one for each fold"
        if any(len(set(self.rows.labels[self.numbers != k])) < 2 for k in range(N_FOLDS)):
            return "needs two classes among the train rows of every fold"
        return ""
