"""The standard benchmark for shallow methods on images."""

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.schema import InputSchema
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads, read_mat

FILES = downloads("office-caltech")
STEMS = {"amazon": "amazon", "caltech": "Caltech10", "dslr": "dslr", "webcam": "webcam"}


@register_dataset(
    "office-caltech", citation="Saenko et al. 2010; Gong et al. 2012", groups=["suite"]
)
@requires(FILES.values())
def office_caltech() -> Corpus:
    """Photographs of ten kinds of object from four sources, as 800 standardised SURF features."""
    domains = split_stratified({name: _read_domain(stem) for name, stem in STEMS.items()})
    return Corpus("office-caltech", domains, schema=InputSchema.from_kind("preprocessed", 800))


def _read_domain(stem: str) -> Split:
    """Apply the standard preprocessing: L1-normalise each row, then standardise the domain."""
    variables = read_mat(FILES[f"{stem}_SURF_L10.mat"])
    frequencies = variables["fts"] / variables["fts"].sum(axis=1, keepdims=True)
    std = frequencies.std(axis=0, ddof=1)
    X = (frequencies - frequencies.mean(axis=0)) / np.where(std > 0, std, 1)
    return Split(np.ascontiguousarray(X, np.float32), variables["labels"][:, 0].astype(int))
