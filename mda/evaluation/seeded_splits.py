"""Each seed's train and test rows, for the domains whose split is not the dataset's own."""

from dataclasses import replace
from functools import cache, lru_cache, partial

from mda.data.corpus import Corpus
from mda.data.splitting import draw_train_masks


class SeededSplits:
    """Caches the masks of every seed, but the copied rows of only the two most recent."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._get_train_masks = cache(partial(draw_train_masks, corpus.domains))
        self.get_corpus = lru_cache(maxsize=2)(self._build_corpus)

    def _build_corpus(self, seed: int) -> Corpus:
        if not seed:
            return self._corpus
        domains = dict(self._corpus.domains)
        for name, is_train in self._get_train_masks(seed).items():
            samples = domains[name].labelled
            domains[name] = replace(domains[name], train=samples[is_train], test=samples[~is_train])
        return replace(self._corpus, domains=domains)
