"""Instance-wise SDA: the average of denoisers, each from the documents that a mask picks."""

from typing import Literal

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Positive, Probability, Seed
from mda.base.stack import DenoisingStack
from mda.linalg import (
    Affine,
    Array,
    Map,
    Solver,
    column_sums,
    dense,
    like,
    namespace,
    take,
    to_host,
)
from mda.linalg.moments import compute_mean_scatter
from mda.methods.msda import NOISE_GRID, REVIEW
from mda.registry import register

CITATION = f"Chen and Deng 2016, as described in {REVIEW}"


class InstanceWiseSDA(DenoisingStack):
    """Stacked instance-wise denoising autoencoder.

    For each layer, `n_masks` times: draw a set of input features, select the documents that have
    any of them, and fit a denoiser. The layer is the mean of the denoisers.

    Parameters
    ----------
    selected : {"kept", "zeroed"}, default="kept"
        "kept" fits mSDA's denoiser on the selected documents. "zeroed" drops no feature: it zeroes
        the selected documents, and regresses all the documents on that corrupted copy.
    zeroed_ridge : float, default=1.0
        The penalty of "zeroed", in units of the mean diagonal entry of the scatter matrix. Without
        one, the documents that are left would be copied exactly.
    n_masks : int, default=5
    mask_size : int, default=60
        Features in a mask. If every document is selected and kept, this is `MSDA`.
    random_state : int or None, default=0
    noise : float, default=0.7
        Not used by "zeroed".
    n_layers, ridge, intercept, output, device, dtype
        As for `MSDA`.
    """

    selected: Literal["kept", "zeroed"] = "kept"
    zeroed_ridge: Positive = 1.0
    n_masks: Count = 5
    mask_size: Count = 60
    random_state: Seed = 0
    noise: Probability = 0.7

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        return Affine.mean(self.denoiser(X, self.select(rows), rows) for _ in range(self.n_masks))

    def denoiser(self, X: Array, selected: Array, rows: Rows) -> Affine:
        if self.selected == "kept":
            return self.solver(take(X, selected), rows).reconstruct()
        corrupted = dense(X) * ~selected[:, None]
        penalty = self.zeroed_ridge * compute_mean_scatter(X)
        solver = Solver(corrupted, penalty=penalty, intercept=self.intercept, dtype=self.dtype)
        self.solver_ = solver.form
        return solver.regress(X)

    def select(self, rows: Rows) -> Array:
        """Above the first layer every document is dense, so the input decides."""
        mask = rows.random.permutation(rows.once(_occurring))[: self.mask_size]
        counts = (rows.input[:, like(mask, rows.input)] != 0).sum(axis=1)
        return (namespace(counts).asarray(counts).reshape(-1) > 0) | (len(mask) == 0)


def _occurring(X: Array) -> Array:
    return np.flatnonzero(to_host(column_sums(X)[1]))


@register(
    "instance-wise",
    citation=CITATION,
    grid={"noise": NOISE_GRID[::2], "mask_size": [30, 60]},
    weighting="tf-idf",
    needs=("terms",),
    groups=("default", "closed-form"),
    cost=1.8,
)
def instance_wise() -> InstanceWiseSDA:
    """The mean of mSDA layers fitted on subsets of the documents."""
    return InstanceWiseSDA()
