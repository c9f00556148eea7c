"""Ridge regression for one target, where a factorisation would cost far more than it saves."""

import warnings
from functools import partial
from importlib import import_module

import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from mda.linalg.backend import Array, like, namespace, on_gpu
from mda.linalg.blas import matmul
from mda.linalg.moments import column_sums


def solve_ridge_iteratively(X: Array, y: Array, penalty: float) -> Array:
    """(XᵀX + penalty·I)⁻¹Xᵀy, by conjugate gradients."""
    X = X.astype(float) if sp.issparse(X) else X
    linalg = import_module(f"{'cupyx.' * on_gpu(X)}scipy.sparse.linalg")
    operator = partial(linalg.LinearOperator, (X.shape[1],) * 2, dtype=X.dtype)
    diagonal = (column_sums(X)[1] + penalty).astype(X.dtype)
    solution, status = linalg.cg(
        operator(lambda v: matmul(X.T, matmul(X, v)) + penalty * v),
        matmul(X.T, like(y, X).astype(X.dtype)),
        rtol=float(namespace(X).finfo(X.dtype).eps) ** 0.75,
        M=operator(lambda v: v / diagonal),
    )
    if status:
        message = "The ridge classifier has not converged. Raise its penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution
