"""mSDA++: mSDA with a narrowing denoising layer on top."""

from typing import Literal

from mda.base.context import Rows
from mda.base.parameters import Count, Probability
from mda.base.stack import DenoisingStack
from mda.linalg import Array, Map
from mda.linalg.spectral import reduce_rank
from mda.methods.msda import NOISE_GRID, REVIEW
from mda.registry import register


class NarrowingMSDA(DenoisingStack):
    """mSDA++: the top layer is the code of a denoiser of low rank.

    That layer minimises E‖X − X̃UVᵀ − b‖² over U and an orthonormal V of `n_components` columns,
    and gives tanh((x − mean)·U).

    Parameters
    ----------
    n_components : int, default=200
    n_layers : int, default=3
        Including the narrow one.
    noise : float, default=0.7
    output : {"all", "hidden", "last"}, default="last"
    ridge, intercept, device, dtype
        As for `MSDA`.
    """

    n_components: Count = 200
    n_layers: Count = 3
    noise: Probability = 0.7
    output: Literal["all", "hidden", "last"] = "last"

    def get_layer_widths(self, n_features: int) -> list[int]:
        return [n_features] * self.n_layers + [min(self.n_components, n_features)]

    def get_nested_depth(self) -> int:
        return 0

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        denoiser = self.solver(X, rows).reconstruct()
        if rows.depth < self.n_layers - 1:
            return denoiser
        return reduce_rank(denoiser, X, self.get_layer_widths(X.shape[1])[-1])


@register(
    "msda++",
    citation=f"mSDA++, as described in {REVIEW}",
    grid={"noise": NOISE_GRID[::2], "n_components": [50, 200]},
    weighting="tf-idf",
    groups=("closed-form",),
    cost=1.5,
)
def msda_plus_plus() -> NarrowingMSDA:
    """mSDA narrowed to 200 features."""
    return NarrowingMSDA()
