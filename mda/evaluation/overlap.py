"""Test rows that also occur with a label in the source, which a method can memorise."""

import re

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.data.corpus import Corpus
from mda.data.splitting import hash_documents
from mda.evaluation.pairs import Pair
from mda.features.extractor import find_empty_documents

_DESCRIPTION = "scored rows also occur with a label in the source"
#: Matches `format_overlap` in a cell's warning, with the separator before it.
OVERLAP_PATTERN = re.compile(rf"(?:^|; )([\d,]+) of ([\d,]+) {_DESCRIPTION}")


class OverlapCounter:
    """Counts for the pairs of one request. Each split is hashed once for each seed."""

    def __init__(self, corpus: Corpus) -> None:
        domains = corpus.domains.values()
        splits = (split for domain in domains for split in (domain.train, domain.test))
        self._is_sparse = any(sp.issparse(split.documents) for split in splits)
        self._hashes: dict[tuple[str, str, int], NDArray[np.uint64]] = {}

    def count_rows(self, corpus: Corpus, pair: Pair, seed: int) -> int:
        """Count the non-empty test rows that equal a labelled source row, in the seed's corpus."""
        source_hashes = [self._get_hashes(corpus, name, "train", seed) for name in pair.sources]
        test_hashes = self._get_hashes(corpus, pair.target, "test", seed)
        is_repeated = np.isin(test_hashes, np.concatenate(source_hashes))
        repeated = corpus.domains[pair.target].test.documents[is_repeated]
        return int(np.sum(~find_empty_documents(repeated, corpus.schema)))

    def _get_hashes(self, corpus: Corpus, name: str, split: str, seed: int) -> NDArray[np.uint64]:
        key = name, split, seed
        if key not in self._hashes:
            documents = getattr(corpus.domains[name], split).documents
            # `hash_documents` hashes bytes, so equal numbers need one dtype and one representation.
            if self._is_sparse:
                documents = sp.csr_matrix(documents, dtype=np.float64, copy=True)
                documents.sum_duplicates()
                documents.eliminate_zeros()
            elif documents.ndim == 2:
                documents = np.add(documents, 0, dtype=np.float64)  # -0.0 becomes 0.0.
            self._hashes[key] = hash_documents(documents)
        return self._hashes[key]


def format_overlap(overlap_count: int, test_count: int) -> str:
    return f"{overlap_count:,} of {test_count:,} {_DESCRIPTION}"


def parse_overlap(warning: str) -> tuple[int, int]:
    """Return the overlap count and the test row count in a cell's `warning`, or zeros."""
    if match := OVERLAP_PATTERN.search(warning):
        return int(match[1].replace(",", "")), int(match[2].replace(",", ""))
    return 0, 0
