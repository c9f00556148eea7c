"""Ridge regression with exact leave-one-out predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.linalg import Affine, Array, Solver, matmul, to_host
from mda.quantification.scores import FloatArray


class LeaveOneOutRidge:
    """One factorisation that serves any targets.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    group_masks : sequence of boolean arrays
        Each group gets its own unpenalised intercept.
    sample_weight : array of shape (n_samples,), optional
    holdout_mask : boolean array, optional
        The samples that get leave-one-out predictions, by default all. The rest get fitted values.
        It is fastest if they are the last samples.
    **solver_options
        Passed to `Solver`.
    """

    def __init__(
        self,
        X: Array,
        group_masks: Sequence[NDArray[np.bool_]] = (),
        sample_weight: Any = None,
        holdout_mask: Any = None,
        **solver_options: Any,
    ) -> None:
        n_samples = X.shape[0]
        self.solver = Solver(X, weights=sample_weight, **solver_options)
        self.group_indicators = np.column_stack([*group_masks, np.zeros(n_samples)])
        # Frisch–Waugh: an unpenalised column acts through its residual on the other columns.
        residuals = self._compute_residuals(self.group_indicators)
        weighted = residuals if sample_weight is None else residuals * sample_weight[:, None]
        normal_matrix = matmul(self.group_indicators.T, weighted)
        self.intercept_map = matmul(weighted, np.linalg.pinv(normal_matrix))

        holdout = np.arange(n_samples) if holdout_mask is None else np.flatnonzero(holdout_mask)
        group_leverage = (residuals * self.intercept_map).sum(1)
        self.leverage = np.zeros((n_samples, 1))
        self.leverage[holdout, 0] = to_host(self.solver.leverage(holdout)) + group_leverage[holdout]

    def fit(self, targets: FloatArray) -> Affine:
        """Return the map for samples outside the groups."""
        return self.solver.regress(self._subtract_intercepts(targets))

    def predict_leave_one_out(self, targets: FloatArray) -> FloatArray:
        residuals = self._compute_residuals(self._subtract_intercepts(targets))
        predictions: FloatArray = targets - residuals / (1 - self.leverage)
        return predictions

    def _subtract_intercepts(self, targets: FloatArray) -> FloatArray:
        intercepts = matmul(self.group_indicators, matmul(self.intercept_map.T, targets))
        return np.asarray(targets - intercepts)

    def _compute_residuals(self, targets: FloatArray) -> FloatArray:
        """Return the residuals of the regression without the groups' intercepts."""
        return np.asarray(to_host(self.solver.compute_residuals(targets)), float)


def compute_scores(ridge: Affine, X: Array) -> FloatArray:
    """Return ridge(X) on the host."""
    return np.asarray(to_host(ridge.apply_without_promotion(X)), float)
