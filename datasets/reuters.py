"""Three tasks from Reuters-21578, each with a separate vocabulary."""

import scipy.sparse as sp

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.registry import register_dataset

from .manifest import downloads, read_mat
from .separate_tasks import build_task_corpus

FILES = downloads("reuters")
STEMS = {"orgs-people": "OrgsPeople", "orgs-places": "OrgsPlaces", "people-places": "PeoplePlaces"}


@register_dataset("reuters", citation="Lewis 1997; tasks by Dai et al. 2007", groups=["suite"])
@requires(FILES.values())
def reuters() -> Corpus:
    """News of organisations, people and places, as term counts. Subtopics differ by domain."""
    tasks = {
        name: (_read_domain(f"{stem}_src"), _read_domain(f"{stem}_tar"))
        for name, stem in STEMS.items()
    }
    return build_task_corpus("reuters", tasks)


def _read_domain(stem: str) -> Split:
    variables = read_mat(FILES[f"{stem}.mat"])
    counts = sp.csr_matrix(variables[f"{stem}_data"], dtype="float32")
    return Split(counts, variables[f"{stem}_label"][:, 0].astype(int))
