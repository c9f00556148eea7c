"""The fewest floating-point operations that a job takes, and how many the machine does a second.

A multiply-add is two operations. Products with sparse rows and elementwise work count as free.
"""

from functools import cache
from timeit import repeat

import numpy as np
import scipy.sparse as sp

from mda.linalg import matmul, to_device
from mda.linalg.backend import synchronize

GEMM_SIZE = 5000


@cache
def gemm_rate(device):
    """In float32: the best of six products, since the first warms up."""
    A = to_device(np.random.default_rng(0).random((GEMM_SIZE,) * 2, dtype="f4"), device)
    out = A.copy() if device == "cpu" else None  # On a GPU, adding to it is a pass of its own.
    times = repeat(lambda: (matmul(A, A, out), synchronize(device)), number=1, repeat=6)
    return 2 * GEMM_SIZE**3 / min(times)


def layer(n, d, n_new, sparse):
    """Fitting on n rows, and mapping them and `n_new` others, in the cheaper form."""
    if sparse:  # The inverse of the smaller Gram matrix.
        return min(n, d) ** 3
    # A Gram matrix, its inverse, and one product.
    primal = d**3 + (3 * n + 2 * n_new) * d**2
    # A Gram matrix, its factor, two triangular solves; new rows meet two factors or their product.
    dual = 3 * n**2 * d + n**3 / 3 + min(4 * n_new * n * d, (n + 2 * n_new) * d**2)
    return min(primal, dual)


def fit_transform(X, n_layers=5, n_new=0):
    return layer(*X.shape, n_new, sp.issparse(X)) + (n_layers - 1) * layer(*X.shape, n_new, False)


def transform(X, new, n_layers=5):
    """Of new rows, after a fit on X. A layer's weights are d×d, or two n×d factors."""
    n, d = X.shape
    return (n_layers - sp.issparse(new)) * 2 * new.shape[0] * d * min(d, 2 * n)


def leaderboard(corpus, n_layers=5):
    """A→B and B→A share a fit. Each source's Gram matrix of each layer goes to the SVM."""
    total, domains = 0, corpus.domains
    for names in set(map(frozenset, corpus.default_pairs)):
        pairs = [pair for pair in corpus.default_pairs if set(pair) == names]
        X = sp.vstack([domains[name].train.documents for name in names])
        total += fit_transform(X, n_layers, sum(len(domains[name].test) for _, name in pairs))
        total += sum(n_layers * len(domains[name].train) ** 2 * X.shape[1] for name, _ in pairs)
    return total


def sda_epoch(X):
    """The decoder's three dense products. The encoder's two are sparse."""
    n, d = X.shape
    return 3 * 2 * n * d * d
