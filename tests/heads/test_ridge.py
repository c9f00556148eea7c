import numpy as np
import pytest
from numpy.testing import assert_allclose

from mda.heads.ridge import LeaveOneOutRidge


@pytest.mark.parametrize(("n_samples", "n_features"), [(30, 8), (12, 20)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_leave_one_out_scores_equal_refitting(n_samples, n_features, is_weighted):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 3, n_samples) if is_weighted else None
    X, Y = rng.normal(size=(n_samples, n_features)), rng.normal(size=(n_samples, 2))
    penalty = rng.random(n_features) + 0.5
    indices = np.arange(n_samples)
    is_target, *group_masks = (indices % 3 == group for group in range(3))
    design = np.c_[X, np.ones(n_samples), *group_masks]
    weighted_transpose = design.T * (weights if is_weighted else 1)

    def solve_ridge(mask):
        system = weighted_transpose[:, mask] @ design[mask] + np.diag(np.r_[penalty, 0, 0, 0])
        return np.linalg.solve(system, weighted_transpose[:, mask] @ Y[mask])

    solver = LeaveOneOutRidge(X, group_masks, weights, penalty=penalty)
    ridge, scores = solver.fit(Y), solver.predict_leave_one_out(Y)
    assert_allclose(scores, [design[index] @ solve_ridge(indices != index) for index in indices])
    assert_allclose(ridge(X)[is_target], design[is_target] @ solve_ridge(indices))
