"""Maximum-likelihood mixture weights: the objective of both KLIEP and label-shift EM."""

import warnings

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize_scalar, nnls
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from .base import Floats

#: Bound on the distance of the mean log-likelihood from its maximum.
TOLERANCE = 1e-6
MAX_ITERATIONS = 100
#: Below 1, so that every weight stays positive and has a finite logarithm.
MAX_STEP_SIZE = 0.999
#: Relative damping of the Hessian, which is singular if two components are equal.
DAMPING = 1e-10


def fit_mixture_weights(log_densities: Floats) -> Floats:
    """Return the w on the simplex that maximises meanᵢ log Σₖ wₖ·exp(log_densities[i, k]).

    The objective is concave. EM and gradient ascent reach the same maximum, but converge slowly if
    components overlap, so this takes constrained Newton steps.
    """
    densities = softmax(log_densities, axis=1)  # A factor per sample does not move the maximum.
    weights = np.full(densities.shape[1], 1 / densities.shape[1])
    for _ in range(MAX_ITERATIONS):
        ratios = densities / (densities @ weights)[:, None]
        duality_gap = ratios.mean(axis=0).max() - 1
        if duality_gap < TOLERANCE:
            return weights
        direction = _compute_newton_direction(ratios, weights)
        weights = weights + _search_step_size(ratios @ direction, direction.sum()) * direction
        weights /= weights.sum()
    message = f"Mixture weights: duality gap {duality_gap:.2g} after {MAX_ITERATIONS} iterations."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return weights


def _compute_newton_direction(ratios: Floats, weights: Floats) -> Floats:
    """Minimise the quadratic model of Σw − mean log-likelihood, subject to w ≥ 0.

    The term Σw replaces the constraint Σw = 1, which then holds at the optimum.
    """
    hessian = ratios.T @ ratios / len(ratios)
    hessian += np.diag(DAMPING * (1 + hessian.diagonal()))
    gradient = 1 - ratios.mean(axis=0)
    factor = cholesky(hessian)
    right_side = factor @ weights - solve_triangular(factor, gradient, trans="T")
    solution, _ = nnls(factor, right_side, maxiter=100 * len(weights))
    return np.asarray(solution - weights)


def _search_step_size(relative_changes: Floats, sum_change: float) -> float:
    """`relative_changes` are those of each sample's likelihood under a full step."""

    def compute_loss(step_size: float) -> float:
        return float(step_size * sum_change - np.log1p(step_size * relative_changes).mean())

    return float(minimize_scalar(compute_loss, bounds=(0, MAX_STEP_SIZE)).x)
