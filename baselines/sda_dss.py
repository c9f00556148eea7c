"""SDA-DSS: an SDA whose last layer also learns to predict the domain, the label or both."""

from typing import Literal

from mda.base.context import Rows
from mda.base.parameters import Weight
from mda.linalg import Array

from .sda import SDA
from .sgd.heads import LossHead, domain_head, label_head
from .sgd.linear import Linear


class SDADSS(SDA):
    """Stacked denoising autoencoder with domain and sentiment supervision.

    The last layer minimises its reconstruction loss plus λ times the cross-entropy of each softmax
    head on its code. Unlike in `DANN`, nothing is maximised.

    Parameters
    ----------
    supervision : {"domain", "sentiment", "both"}, default="both"
        What the heads predict. The sentiment head sees the labelled rows only.
    strength : float, default=0.3
        λ. With 0 this is `SDA`. The reconstruction loss is a sum over the features, and comes to
        about 300 on 5,000 terms.
    noise, upper_noise, sparsity, n_layers, width, output, device, dtype
        As for `SDA`.
    optimizer, learning_rate, batch_size, validation_fraction, tol, patience, keep, max_epochs
        As for `SDA`.
    random_state : int, RandomState or None, default=0
    """

    supervision: Literal["domain", "sentiment", "both"] = "both"
    strength: Weight = 0.3

    needs_domains = True

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return self.supervision != "domain"

    def is_nested(self) -> bool:
        return False  # One layer fewer would move the heads down to the layer below.

    def heads(self, encoder: Linear, X: Array, rows: Rows) -> list[LossHead]:
        heads = super().heads(encoder, X, rows)
        if rows.depth == self.n_layers - 1:
            if self.supervision != "sentiment":
                heads.append(domain_head(encoder, rows, self.strength))
            if self.supervision != "domain":
                heads.append(label_head(encoder, rows, self.strength))
        return heads
