"""mSDA for large vocabularies: blocks of features reconstruct a short list of terms."""

from typing import Literal

import numpy as np

from mda.base.context import Rows
from mda.base.parameters import Count, Probability, Seed
from mda.base.stack import DenoisingStack
from mda.linalg import Affine, Array, Map, like, namespace, take
from mda.linalg.moments import document_frequency
from mda.methods.msda import CITATION, NOISE_GRID
from mda.registry import register


class BlockMSDA(DenoisingStack):
    """mSDA whose cost grows only linearly with the vocabulary.

    In the first layer the features are shuffled into blocks, each block reconstructs the same
    `n_terms` terms, and the reconstructions are averaged. Later layers are plain, and that wide.

    Parameters
    ----------
    block_size : int, default=5000
    n_terms : int, default=5000
    terms : {"frequent", "pivots"}, default="frequent"
        The terms in most documents, or those whose lower rate in the two domains is highest.
        Pivots need `sample_domain`.
    random_state : int or None, default=0
    noise : float, default=0.7
    n_layers, ridge, intercept, output, device, dtype
        As for `MSDA`.
    """

    block_size: Count = 5000
    n_terms: Count = 5000
    terms: Literal["frequent", "pivots"] = "frequent"
    random_state: Seed = 0
    noise: Probability = 0.7

    symmetric = True

    @property
    def needs_domains(self) -> bool:  # type: ignore[override]
        return self.terms == "pivots"

    def get_layer_widths(self, n_features: int) -> list[int]:
        return [n_features] + [min(self.n_terms, n_features)] * self.n_layers

    def fit_layer(self, X: Array, rows: Rows) -> Map:
        if rows.depth:
            return self.solver(X, rows).reconstruct()
        sides = [take(X, rows.target), take(X, ~rows.target)] if self.needs_domains else [X]
        rates = np.min([document_frequency(side) / side.shape[0] for side in sides], axis=0)
        Y = X[:, like(np.sort(np.argsort(-rates, kind="stable")[: self.n_terms]), X)]
        order = rows.random.permutation(X.shape[1])
        blocks = np.array_split(order, -(-len(order) // self.block_size))
        maps = [self.solver(X[:, like(block, X)], rows).regress(Y) for block in blocks]
        W = take(namespace(X).vstack([block.weights for block in maps]), order.argsort())
        return Affine([W], sum(block.bias for block in maps)) * (1 / len(maps))


@register(
    "msda-block",
    citation=CITATION,
    grid={"noise": NOISE_GRID[::2]},
    weighting="tf-idf",
    needs=("terms",),
    groups=("closed-form",),
    cost=0.5,
)
def msda_block() -> BlockMSDA:
    """mSDA's block approximation, here with blocks and a term list of 2,500."""
    return BlockMSDA(block_size=2500, n_terms=2500)
