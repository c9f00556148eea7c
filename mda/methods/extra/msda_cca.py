"""mSDA + CCA: HHTL's baseline, which projects both feature spaces onto what they share."""

from mda.base.heterogeneous import HeterogeneousTransformer
from mda.base.parameters import Count, Positive
from mda.linalg import Affine, Array, Map
from mda.linalg.spectral import cca
from mda.methods import hhtl
from mda.registry import register


class CanonicalMSDA(HeterogeneousTransformer):
    """mSDA in each of two feature spaces, then canonical correlation analysis at every level.

    Parameters
    ----------
    n_components : int, default=100
        Canonical directions kept at each level.
    map_ridge : float, default=1.0
        Added to each side's scatter matrix, in units of its mean diagonal entry.
    n_layers, noise, center, own_pairs, learner, n_source_features, device, dtype
        As for `HHTL`.
    """

    n_components: Count = 100
    map_ridge: Positive = 1.0

    def align(self, source: Array, target: Array) -> tuple[Map, Affine]:
        width = self.get_aligned_width(source.shape[1], target.shape[1])
        return cca(source, target, width, self.map_ridge)

    def get_aligned_width(self, source: int, target: int) -> int:
        return min(self.n_components, source, target)


@register(
    "msda-cca",
    citation=f"The baseline of {hhtl.CITATION}",
    grid={"n_components": [30, 100, 300]},
    weighting="tf-idf",
    needs=("pairs",),
    groups=("closed-form",),
    cost=2.0,
)
def msda_cca() -> CanonicalMSDA:
    """mSDA in two feature spaces, joined by canonical correlation."""
    return CanonicalMSDA()
