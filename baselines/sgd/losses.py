"""Each loss maps outputs and targets to every row's loss and its derivative in the outputs.

The outputs are overwritten.
"""

from collections.abc import Callable
from dataclasses import dataclass

import scipy.sparse as sp

from mda.linalg import Activation, Array, dense, matmul, namespace, squared_norms

Loss = Callable[[Array, Array], tuple[Array, Array]]


def squared_error(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """½‖output − target‖²."""
    outputs -= dense(targets)
    return squared_norms(outputs) / 2, outputs


def sigmoid_cross_entropy(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """Σⱼ log(1 + exp oⱼ) − tⱼ·oⱼ, for targets in [0, 1]."""
    xp, targets = namespace(outputs), dense(targets)
    # log(1 + eᵒ) = max(o, 0) − log σ(|o|), and σ(|o|) = max(σ(o), 1 − σ(o)) never underflows.
    scratch = targets * outputs  # Reused below: a new array costs more than the sums on it.
    losses = -scratch.sum(1)
    losses += xp.maximum(outputs, 0, out=scratch).sum(1)
    probabilities = Activation("sigmoid")(outputs)
    xp.maximum(probabilities, xp.subtract(1, probabilities, out=scratch), out=scratch)
    losses -= xp.log(scratch, out=scratch).sum(1)
    probabilities -= targets
    return losses, probabilities


def softmax_cross_entropy(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """log Σⱼ exp oⱼ − t·o, for one-hot targets."""
    xp, targets = namespace(outputs), dense(targets)
    outputs -= outputs.max(1, keepdims=True)
    probabilities = xp.exp(outputs)
    total = probabilities.sum(1, keepdims=True)
    return xp.log(total[:, 0]) - (targets * outputs).sum(1), probabilities / total - targets


@dataclass(eq=False)
class Bregman:
    """½‖ρθ‖² + ½Σⱼ variancesⱼ·ρⱼ², where ρ = output − target, or σ(output) − target if logistic."""

    theta: Array
    variances: Array
    logistic: bool

    def __call__(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        outputs = Activation("sigmoid")(outputs) if self.logistic else outputs
        residual = outputs - dense(targets)
        delta = matmul(matmul(residual, self.theta), self.theta.T, residual * self.variances)
        losses = (residual * delta).sum(1) / 2
        return losses, delta * outputs * (1 - outputs) if self.logistic else delta


def reconstruction_loss(X: Array) -> Loss:
    """Cross-entropy if X lies in [0, 1], else squared error."""
    values = X.data if sp.issparse(X) else X
    return sigmoid_cross_entropy if ((values >= 0) & (values <= 1)).all() else squared_error
