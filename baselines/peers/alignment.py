"""Peers that give the two domains the same covariance or subspace."""

from mda.base.parameters import Count, Probability

from .base import SOURCE, Floats, Peer, fitted, transformed
from .library import skada


class CORAL(Peer):
    """Correlation alignment: the source is whitened, then given the target's covariance.

    Parameters
    ----------
    shrinkage : float, default=0.5
        How far each covariance is moved towards a multiple of the identity.
    n_dimensions : int, default=1000

    See `Peer` for the rest.
    """

    shrinkage: Probability = 0.5
    n_dimensions: Count = 1000

    def adapt(self, source: Floats, target: Floats) -> Floats:
        self.adapter_ = fitted(skada().CORALAdapter(self.shrinkage), source, target)
        return transformed(self.adapter_, source, SOURCE)


class SubspaceAlignment(Peer):
    """Aligns the source's principal subspace with the target's.

    Parameters
    ----------
    n_components : int, default=60
        At most this many components of each domain.

    See `Peer` for the rest.
    """

    n_components: Count = 60

    def adapt(self, source: Floats, target: Floats) -> Floats:
        rank = min(self.n_components, *source.shape, len(target))
        adapter = skada().SubspaceAlignmentAdapter(rank, self.random())
        self.adapter_ = fitted(adapter, source, target)
        return transformed(self.adapter_, source, SOURCE)
