"""EASYADAPT + mSDA: a shared and a domain's own copy of each feature, then mSDA."""

from collections.abc import Iterator
from dataclasses import replace

from mda.base.context import Rows
from mda.base.network import Copies
from mda.base.parameters import Count, Probability
from mda.base.stack import DenoisingStack
from mda.base.transformer import BufferMode
from mda.linalg import Array, take
from mda.linalg.backend import interleave
from mda.methods.msda import NOISE_GRID, REVIEW
from mda.registry import register


class EasyAdaptMSDA(DenoisingStack):
    """mSDA on features augmented by EASYADAPT, for when a few target rows have labels.

    Source rows become (x, x, 0) and target rows (x, 0, x), so each block is three times as wide
    as the input. Pass `labelled` to the classifier, and `sample_domain` for source rows.

    Parameters
    ----------
    n_layers : int, default=2
    noise : float, default=0.9
    ridge, intercept, output, device, dtype
        As for `MSDA`.
    """

    n_layers: Count = 2
    noise: Probability = 0.9

    needs_domains = True

    def get_layer_widths(self, n_features: int) -> list[int]:
        return super().get_layer_widths(3 * n_features)

    def fit_blocks(self, X: Array, rows: Rows, buffer_mode: BufferMode) -> Iterator[Array]:
        source, target = Copies(target=False), Copies(target=True)
        X = interleave(rows.target, target(take(X, rows.target)), source(take(X, ~rows.target)))
        yield from super().fit_blocks(X, rows, buffer_mode)
        self.network_ = replace(
            self.network_.prepend_map(target), source_network=self.network_.prepend_map(source)
        )


@register(
    "easyadapt-msda",
    citation=f"Daumé III, Frustratingly Easy Domain Adaptation, ACL 2007; with mSDA as in {REVIEW}",
    grid={"noise": NOISE_GRID[::2]},
    weighting="tf-idf",
    needs=("target-labels",),
    groups=("closed-form",),
    cost=2.5,
)
def easyadapt_msda() -> EasyAdaptMSDA:
    """mSDA on shared and per-domain copies of the features."""
    return EasyAdaptMSDA()
