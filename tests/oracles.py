"""Slow, plain answers to compare with."""

from itertools import product

import numpy as np
import scipy.sparse as sp


def masks(d, noise):
    """Every mask of d features, with its probability."""
    for mask in map(np.array, product([0, 1], repeat=d)):
        yield mask, np.prod(np.where(mask, 1 - noise, noise))


def corrupted(X, noise):
    """Each row under each mask, the row that it came from, and its probability."""
    every, chances = map(np.array, zip(*masks(X.shape[1], noise), strict=True))
    rows = np.repeat(np.arange(len(X)), len(every))
    return X[rows] * np.tile(every, (len(X), 1)), rows, np.tile(chances, len(X))


def brute_force(X, Y, noise, penalty=1e-5, weights=None, coupling=None, intercept=True):
    """W and b of the solver's objective, from the normal equations of all the corrupted rows."""
    n, d = X.shape
    noisy, rows, chance = corrupted(X, noise)
    design = np.c_[noisy, np.full(len(noisy), float(intercept))]
    weighted = design.T * (chance if weights is None else chance * weights[rows])
    Q = weighted @ design + np.diag(np.r_[np.broadcast_to(penalty, d), 1.0 - intercept])
    if coupling is not None:
        A = coupling.toarray() if sp.issparse(coupling) else np.outer(coupling, coupling)
        # Two rows have independent masks, but a row shares its own.
        means = (noisy * chance[:, None]).reshape(n, -1, d).sum(1)
        Q[:d, :d] += means.T @ (A - np.diag(A.diagonal())) @ means
        Q[:d, :d] += (noisy.T * chance * A.diagonal()[rows]) @ noisy
    solution = np.linalg.solve(Q, weighted @ Y[rows])
    return solution[:-1], solution[-1]


def layer_errors(found, expected, d, xp=np):
    """The relative Frobenius error of each hidden layer."""
    return [
        xp.linalg.norm(found[:, i : i + d] - expected[:, i : i + d])
        / xp.linalg.norm(expected[:, i : i + d])
        for i in range(d, expected.shape[1], d)
    ]


def likeness(arrays, X):
    """The highest correlation of a row or a column of any array with a centred row of X."""
    d = X.shape[1]
    sides = [side for array in arrays if array.ndim == 2 for side in (array, array.T)]
    stored = np.vstack([side for side in sides if side.shape[1] == d])
    return abs(np.corrcoef(stored, X - X.mean(0))[: len(stored), len(stored) :]).max()
