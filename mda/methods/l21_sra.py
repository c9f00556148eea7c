"""ℓ2,1-SRA: no corruption, but a loss that a few odd documents cannot dominate."""

from typing import Literal

from mda.base.context import Rows
from mda.base.parameters import Count, Positive
from mda.base.stack import LayerStack
from mda.linalg import Activation, Array, Map, Solver, column_sums, dense, squared_norms
from mda.linalg.forms import KernelCache
from mda.registry import register

#: No residual counts as less than this share of the mean row length, so weights stay finite.
FLOOR = 1e-3


class RobustSRA(LayerStack):
    """ℓ2,1-norm stacked robust autoencoder.

    Each layer is tanh(gain·xW), where W minimises Σᵢ‖xᵢ − xᵢW‖ + λ·tr(Wᵀ diag(XᵀX) W). Starting
    from W = 0, each step solves least squares with row i weighted by 1/(2‖xᵢ − xᵢW‖).

    Parameters
    ----------
    strength : float, default=5.0
        λ, in units of 1/(2·mean‖row‖), so that one value suits every layer.
    penalty : {"scaled", "plain"}, default="scaled"
        "plain" is λ·m·‖W‖², with the mean m of diag(XᵀX) in place of each feature's own entry.
    gain : float, default=2.0
    n_steps : int, default=3
        Reweighting steps in each layer. Each lowers the objective and refactorises the system.
    n_layers, output, device, dtype
        As for `MSDA`.
    """

    strength: Positive = 5.0
    penalty: Literal["scaled", "plain"] = "scaled"
    gain: Positive = 2.0
    n_steps: Count = 3

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        lengths = squared_norms(X) ** 0.5
        unit = float(lengths.mean()) or 1.0
        squares = column_sums(X)[1]
        sizes = squares if self.penalty == "scaled" else float(squares.mean())
        penalty = self.strength / (2 * unit) * sizes
        kernel_cache = KernelCache()
        for steps_left in reversed(range(self.n_steps)):
            weights = 0.5 / lengths.clip(FLOOR * unit, None)
            rows.solver = Solver(
                X,
                penalty=penalty,
                weights=weights,
                intercept=False,
                dtype=self.dtype,
                kernel_cache=kernel_cache,
            )
            layer = rows.solver.reconstruct()
            if steps_left:
                residual = rows.solver.apply(layer, X)
                rows.solver = None
                residual -= dense(X)
                lengths = squared_norms(residual) ** 0.5
        return layer

    def activation(self, depth: int) -> Map:
        return Activation("tanh", self.gain)


@register(
    "l21-sra",
    citation="Jiang, Gao, Chung and Huang, The l2,1-Norm Stacked Robust Autoencoders for Domain "
    "Adaptation, AAAI 2016",
    grid={"strength": [2.5, 5.0, 10.0], "gain": [1.0, 2.0]},
    weighting="tf-idf",
    groups=("default", "closed-form"),
    cost=2.0,
)
def l21_sra() -> RobustSRA:
    """Stacked autoencoder with an ℓ2,1 loss in place of corruption."""
    return RobustSRA()
