"""DNFC: mSDA that draws the two domains' means together, with or without a kernel."""

from typing import Literal

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Positive, Probability, Seed, Weight
from mda.base.stack import DenoisingStack
from mda.linalg import Affine, Array, Chain, Map, Solver, matmul, take
from mda.linalg.kernels import Kernel, Nystrom
from mda.methods.msda import NOISE_GRID
from mda.registry import register

CITATION = (
    "Wei, Ke and Goh, Deep Nonlinear Feature Coding for Unsupervised Domain Adaptation, IJCAI 2016"
)


class DNFC(DenoisingStack):
    """Deep nonlinear feature coding: mSDA with a maximum mean discrepancy (MMD) term.

    Each layer minimises E‖X − X̃W − b‖² + λ·E‖source mean of X̃W − target mean of X̃W‖².
    With a kernel, X is regressed on its kernel against some landmark rows.

    Parameters
    ----------
    strength : float, default=10.0
        λ, in units of n_source·n_target/n, so that it does not fade as rows are added.
        With 0 and no kernel this is `MSDA`.
    kernel : {None, "linear", "rbf", "poly"}, default=None
    kernel_penalty : {"ridge", "dropout"}, default="ridge"
        What keeps a kernel layer from copying its input: `kernel_ridge`, or dropping the centred
        kernel's entries with probability `noise`.
    kernel_ridge : float, default=1.0
        Penalty on the kernel regression, in units of the mean of k(x, x).
    kernel_width : float, default=4.0
        1/γ, in units of mean‖row‖².
    kernel_gain : float, default=3.0
        A kernel layer is tanh(gain·regression), which undoes the ridge's shrinking.
    n_landmarks : int, default=2000
        The kernel is taken against this many random rows. With all of them it is exact.
    random_state : int or None, default=0
    noise : float, default=0.7
        Not used with a kernel's ridge.
    n_layers, ridge, intercept, output, device, dtype
        As for `MSDA`.
    """

    strength: Weight = 10.0
    kernel: Literal[None, "linear", "rbf", "poly"] = None
    kernel_penalty: Literal["ridge", "dropout"] = "ridge"
    kernel_ridge: Positive = 1.0
    kernel_width: Positive = 4.0
    kernel_gain: Positive = 3.0
    n_landmarks: Count = 2000
    random_state: Seed = 0
    noise: Probability = 0.7

    needs_domains = True
    symmetric = True

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        n, n_target = len(rows.target), rows.target.sum()
        gap = np.where(rows.target, -1 / n_target, 1 / (n - n_target))
        mmd = gap * np.sqrt(self.strength * n_target * (n - n_target) / n)
        if self.kernel is None:
            return self.solver(X, rows, coupling=mmd).reconstruct()
        landmarks = take(X, rows.random.permutation(n)[: self.n_landmarks])
        kernel = Kernel.against(self.kernel, landmarks, self.kernel_width)
        if self.kernel_penalty == "dropout":
            return self.corrupted_kernel(kernel, X, rows, mmd)
        return self.kernel_regression(Nystrom(kernel), X, mmd)

    def kernel_regression(self, nystrom: Nystrom, X: Array, mmd: Array) -> Map:
        """gain·f, where f minimises ‖X − f(X)‖² + the MMD term + ρ‖f‖²."""
        solver = Solver(
            nystrom.features(X),
            penalty=self.kernel_ridge * nystrom.size,
            coupling=mmd,
            intercept=self.intercept,
            dtype=self.dtype,
        )
        return nystrom.then(solver.regress(X) * self.kernel_gain)

    def corrupted_kernel(self, kernel: Kernel, X: Array, rows: Rows, mmd: Array) -> Map:
        """gain·f, where f regresses X on the kernel's entries under dropout, with the MMD term."""
        # Centred both ways, or dropping an entry's large mean would drown what it says.
        K = kernel(X)
        means = K.mean(0)
        K -= means
        K -= K.mean(1, keepdims=True)
        f = self.solver(K, rows, coupling=mmd).regress(X) * self.kernel_gain
        W = f.weights
        W -= W.mean(0)
        return Chain([kernel, Affine([W], f.bias - matmul(means.astype(W.dtype), W))])


@register(
    "dnfc",
    citation=CITATION,
    grid={"noise": NOISE_GRID[::2], "strength": [1.0, 10.0, 100.0]},
    weighting="tf-idf",
    groups=("default", "closed-form"),
    cost=1.1,
)
def dnfc() -> DNFC:
    """mSDA with an MMD term between the domains."""
    return DNFC()


@register(
    "dnfc-kernel",
    citation=CITATION,
    grid={"kernel": ["linear", "rbf", "poly"], "kernel_ridge": [0.3, 1.0, 3.0]},
    weighting="tf-idf",
    groups=("closed-form",),
    cost=2.0,
)
def dnfc_kernel() -> DNFC:
    """Stacked RBF kernel regression with an MMD term."""
    return DNFC(kernel="rbf")
