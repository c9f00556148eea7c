"""The SVM's primal problem by L-BFGS, for more samples than a Gram matrix can hold."""

import warnings
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from mda import progress
from mda.linalg import Array, column_sums, like, matmul, squared_norms, to_host
from mda.linalg.moments import compute_robust_mean

#: Width of the quadratic piece that makes the hinge loss differentiable.
SMOOTHING_WIDTH = 0.1
#: L-BFGS stops when a step reduces the objective by less than this fraction.
TOLERANCE = 1e-4
#: Divisor of the bias variable, so that a step in it changes the scores as little as one in W.
BIAS_SCALE = 10


def solve_primal_svm(
    blocks: Sequence[Array], targets: NDArray[Any], C: float, has_offset: bool
) -> tuple[list[Array], Array]:
    """Return each block's weights, and the bias. An iteration reads the blocks twice.

    The optimiser works on centred features of unit mean squared norm.
    """
    n_samples, n_outputs = targets.shape
    means = np.concatenate([to_host(column_sums(block)[0]) for block in blocks]) / n_samples
    mean_squared_norm = compute_robust_mean(sum(to_host(squared_norms(block)) for block in blocks))
    if has_offset:
        mean_squared_norm -= float(means @ means)
    feature_scale = max(mean_squared_norm, 1e-12) ** 0.5
    block_ends = np.cumsum([block.shape[1] for block in blocks])
    iterations = count()

    def unpack_parameters(parameters: Array) -> tuple[list[Array], Array]:
        W = parameters.reshape(-1, n_outputs)[:-1] / feature_scale
        bias = parameters[-n_outputs:] / BIAS_SCALE - matmul(means, W)
        pairs = zip(np.split(W, block_ends[:-1]), blocks, strict=True)
        return [weights.astype(block.dtype) for weights, block in pairs], bias

    def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        progress.report("Training the head", next(iterations))
        weights, bias = unpack_parameters(parameters)
        scores = sum(map(_multiply, blocks, weights), bias)
        slack = 1 + SMOOTHING_WIDTH / 2 - targets * scores
        slope = (slack / SMOOTHING_WIDTH).clip(0, 1)
        hinge = slope * (slack - slope * SMOOTHING_WIDTH / 2)
        W = parameters[:-n_outputs]
        loss = C * hinge.sum() + np.square(W).sum() / 2

        score_gradient = -C * slope * targets
        bias_gradient = score_gradient.sum(0)
        uncentered = np.vstack([_multiply(block.T, score_gradient) for block in blocks])
        weight_gradient = (uncentered - np.outer(means, bias_gradient)) / feature_scale
        return loss, np.r_[W + weight_gradient.ravel(), bias_gradient / BIAS_SCALE]

    initial = np.zeros((len(means) + 1) * n_outputs)
    result = minimize(
        compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", options={"ftol": TOLERANCE}
    )
    if not result.success:
        warnings.warn("The head has not converged. Lower C.", ConvergenceWarning, stacklevel=2)
    return unpack_parameters(result.x)


def _multiply(A: Array, B: NDArray[Any]) -> Array:
    """Return A·B on the host, computed on A's device and in its precision."""
    return to_host(matmul(A, like(B.astype(A.dtype, copy=False), A)))
