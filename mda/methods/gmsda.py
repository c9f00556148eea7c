"""GmSDA: mSDA whose reconstructions of neighbouring documents stay close."""

from mda.base.context import Rows
from mda.base.parameters import Count, Probability, Weight
from mda.base.stack import DenoisingStack
from mda.linalg import Array, Map
from mda.linalg.graph import build_knn_laplacian
from mda.methods.msda import NOISE_GRID, REVIEW
from mda.registry import register


class GraphMSDA(DenoisingStack):
    """mSDA with graph regularisation.

    Each layer minimises E‖X − X̃W − b‖² + strength·E tr(WᵀX̃ᵀL X̃W), where L is the Laplacian of
    the input's nearest-neighbour graph.

    Parameters
    ----------
    strength : float, default=0.03
        Weight of the graph term. With 0 this is `MSDA`.
    n_neighbors : int, default=5
        Each row is joined to this many, nearest by cosine.
    noise : float, default=0.7
    n_layers, ridge, intercept, output, device, dtype
        As for `MSDA`.
    """

    strength: Weight = 0.03
    n_neighbors: Count = 5
    noise: Probability = 0.7

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        return self.solver(X, rows, coupling=rows.once(self.coupling)).reconstruct()

    def coupling(self, X: Array) -> Array:
        return self.strength * build_knn_laplacian(X, self.n_neighbors)


@register(
    "gmsda",
    citation=f"Graph-regularised mSDA, as described in {REVIEW}",
    grid={"noise": NOISE_GRID[::2], "strength": [0.01, 0.03, 0.1]},
    weighting="tf-idf",
    groups=("default", "closed-form"),
    cost=1.6,
)
def gmsda() -> GraphMSDA:
    """mSDA that keeps neighbouring documents close."""
    return GraphMSDA()
