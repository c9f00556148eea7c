"""SBDA: an autoencoder that reconstructs what a linear classifier would look at."""

from dataclasses import replace

from mda.base.context import Rows
from mda.base.parameters import Positive, Weight
from mda.linalg import Array, Solver, column_sums, like, take
from mda.linalg.moments import compute_mean_scatter
from mda.quantification.scores import binarize_labels

from ..sda import SDA
from ..sgd.heads import LossHead
from ..sgd.linear import Linear
from ..sgd.losses import Bregman, sigmoid_cross_entropy


class SBDA(SDA):
    """Semi-supervised Bregman divergence autoencoder.

    The first layer's loss on the residual ρ = x̂ − x is ½(θᵀρ)² + ½ρᵀΣρ, summed over the classes if
    there are more than two. θ is a ridge classifier of the labelled rows, and Σ its posterior
    covariance, taken as diagonal. Any layers above the first are `SDA`'s.

    Parameters
    ----------
    ridge : float, default=10.0
        The classifier's penalty λ, in units of the mean diagonal entry of the scatter matrix.
    variance : float, default=30.0
        Scales Σⱼⱼ = variance/(Σᵢ(xᵢⱼ − meanⱼ)² + λ). With 0 only the
        classifier's score is reconstructed.
    width : float, default=0.25
    **others
        As for `SDA`.
    """

    ridge: Positive = 10.0
    variance: Weight = 30.0
    width: Positive = 0.25

    needs_domains = needs_labels = True

    def heads(self, encoder: Linear, X: Array, rows: Rows) -> list[LossHead]:
        [head] = super().heads(encoder, X, rows)
        if rows.depth:
            return [head]
        known, y = take(X, rows.labelled), binarize_labels(rows.y[rows.labelled], len(rows.classes))
        penalty = self.ridge * compute_mean_scatter(known)
        theta = Solver(known, penalty=penalty, dtype=self.dtype).regress(like(y, X)).weights
        sums, squares = column_sums(known)
        variances = self.variance * y.shape[1] / (squares - sums**2 / len(y) + penalty)
        logistic = head.criterion is sigmoid_cross_entropy
        loss = Bregman(theta.astype(X.dtype), variances.astype(X.dtype), logistic)
        return [replace(head, criterion=loss)]
