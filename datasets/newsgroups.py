"""Six tasks from 20 Newsgroups: classify two hierarchies, with disjoint groups per domain."""

import numpy as np
import scipy.sparse as sp

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.registry import register_dataset

from .manifest import downloads, read_mat
from .separate_tasks import build_task_corpus

FILES = downloads("newsgroups")
GROUPS = (1, 2, 3, 4)
#: The files' idf is log₂(N_POSTS / posts with the term), over all twenty groups.
N_POSTS = 18_774
MIN_DOCUMENT_FREQUENCY = 6
#: The source's groups in each of a task's two hierarchies. The rest are the target's.
SOURCES: list[dict[str, tuple[int, ...]]] = [
    {"comp": (1, 3, 4), "rec": (2, 4)},
    {"comp": (1, 2), "sci": (1, 2)},
    {"comp": (1, 4), "talk": (2, 4)},
    {"rec": (1, 3), "sci": (3, 4)},
    {"rec": (1, 2), "talk": (1, 3)},
    {"sci": (2, 3), "talk": (3, 4)},
]


@register_dataset("newsgroups", citation="Lang 1995; features as in Long et al.", groups=["suite"])
@requires(FILES.values())
def newsgroups() -> Corpus:
    """Posts on computers, recreation, science and politics, as counts of 25,804 terms."""
    counts = _read_counts()

    def build_split(source: dict[str, tuple[int, ...]], is_source: bool) -> Split:
        parts = [
            (counts[hierarchy, group], label)
            for label, (hierarchy, groups) in enumerate(source.items(), start=1)
            for group in GROUPS
            if (group in groups) == is_source
        ]
        labels = np.concatenate([np.full(X.shape[0], label) for X, label in parts])
        return Split(sp.vstack([X for X, _ in parts], format="csr"), labels)

    tasks = {
        "-".join(source): (build_split(source, True), build_split(source, False))
        for source in SOURCES
    }
    return build_task_corpus("newsgroups", tasks)


def _read_counts() -> dict[tuple[str, int], sp.csr_matrix]:
    """Recover term counts from the stored count × idf, so that methods choose the weighting."""
    variables = {name.removesuffix(".mat"): read_mat(file) for name, file in FILES.items()}
    weighted = {
        (name, group): sp.csr_matrix(variables[name][f"X{group}"].T)
        for name in variables
        for group in GROUPS
    }
    all_weights = sp.vstack(list(weighted.values()), format="csr")
    min_weights = np.full(all_weights.shape[1], all_weights.data.max())
    np.minimum.at(min_weights, all_weights.indices, all_weights.data)
    # The minimum weight is the idf, or a multiple of it for a term that never has a count of 1.
    max_idf = np.log2(N_POSTS / np.maximum(all_weights.getnnz(axis=0), MIN_DOCUMENT_FREQUENCY))
    idf = min_weights / np.ceil(0.999 * min_weights / max_idf)
    for X in weighted.values():
        X.data = np.rint(X.data / idf[X.indices]).astype(np.float32)
    return weighted
