"""Target regularisation: steer what a domain classifier sees in the reconstruction."""

from typing import Literal

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Positive, Probability, Weight
from mda.base.stack import DenoisingStack
from mda.linalg import Array, Map
from mda.linalg.iterative import solve_ridge_iteratively
from mda.registry import register


class TargetRegularizedMSDA(DenoisingStack):
    """mSDA with target regularisation.

    With δ = −1 on source rows and +1 on target rows, c is the ridge classifier that predicts δ.
    Each layer minimises E‖X − X̃W‖² + λ·E‖r − X̃Wc‖². With W₀ the solution of mSDA, and v that
    for the targets r, this gives W = W₀ + λ/(1 + λ‖c‖²)·(v − W₀c)cᵀ.

    Parameters
    ----------
    strength : float, default=10.0
        λ. With 0 this is `MSDA` with the same settings.
    goal : {"target", "invariant", "source-free"}, default="target"
        "target" is r = 1: every row should look like the target's. "source-free" is r = 0 on
        source rows and 1 on target rows. "invariant" is r = δ with a negative weight,
        λ = −strength/(1 + strength·‖c‖²), which keeps the objective convex. That one wants
        a strength near 0.1.
    alpha : float, default=100.0
        Ridge of the domain classifier. The default suits rows of length 1, such as tf-idf.
    noise : float, default=0.9
    n_layers : int, default=1
    intercept : bool, default=False
        With an intercept, r = 1 is met by the bias alone.
    output : {"all", "hidden", "last"}, default="hidden"
    ridge, device, dtype
        As for `MSDA`.
    """

    strength: Weight = 10.0
    goal: Literal["target", "invariant", "source-free"] = "target"
    alpha: Positive = 100.0
    noise: Probability = 0.9
    n_layers: Count = 1
    intercept: bool = False
    output: Literal["all", "hidden", "last"] = "hidden"

    needs_domains = True
    has_offset = True

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        delta = np.where(rows.target, 1.0, -1.0)
        r = {"target": abs(delta), "invariant": delta, "source-free": delta.clip(0)}[self.goal]
        c = solve_ridge_iteratively(X, delta, self.alpha)
        solver = self.solver(X, rows)
        W0, v = solver.reconstruct(), solver.regress(r)
        W: Map = W0 + (v - W0 @ c).outer(c) * self.gain(float((c * c).sum()))
        return W

    def gain(self, squared_c: float) -> float:
        """λ/(1 + λ‖c‖²), which for the negative λ of "invariant" comes to −strength."""
        return self.strength / (-1 if self.goal == "invariant" else 1 + self.strength * squared_c)


@register(
    "msda-tr",
    citation="Clinchant, Csurka and Chidlovskii, A Domain Adaptation Regularization for Denoising "
    "Autoencoders, ACL 2016",
    grid={"strength": [0.1, 1.0, 10.0], "alpha": [10.0, 100.0]},
    weighting="tf-idf",
    groups=("default", "closed-form"),
    cost=0.4,
)
def msda_tr() -> TargetRegularizedMSDA:
    """mSDA that makes source documents look like the target's."""
    return TargetRegularizedMSDA()
