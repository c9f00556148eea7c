"""The small version of the Amazon benchmark that skada uses."""

import numpy as np
import scipy.sparse as sp

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads, read_mat

FILES = downloads("amazon-400")
STEMS = {"books": "books", "dvd": "dvd", "electronics": "elec", "kitchen": "kitchen"}


@register_dataset("amazon-400", citation="Blitzer, Dredze and Pereira 2007; files from skada-bench")
@requires(FILES.values())
def amazon_400() -> Corpus:
    """The four Amazon domains, as relative frequencies of 400 terms."""
    domains = {name: _read_domain(stem) for name, stem in STEMS.items()}
    return Corpus("amazon-400", split_stratified(domains))


def _read_domain(stem: str) -> Split:
    variables = read_mat(FILES[f"{stem}_400.mat"])
    return Split(
        sp.csr_matrix(variables["fts"], dtype=np.float32), variables["labels"][:, 0].astype(int)
    )
