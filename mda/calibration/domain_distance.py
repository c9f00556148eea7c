"""A distance between source and target: how well the nearest neighbour tells the domain."""

__lazy_modules__ = ["sklearn.preprocessing"]

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler, normalize

from mda.data.splitting import hash_documents
from mda.linalg import Array, dense, gram, symmetrize, take, to_host

MAX_SAMPLES_PER_DOMAIN = 1000
#: With fewer distinct samples the statistic is mostly noise, and the distance is taken to be 1.
MIN_SAMPLES_PER_DOMAIN = 10


def compute_domain_distance(
    X: Array, source: NDArray[Any], target: NDArray[Any], standardize: bool
) -> float:
    """Return 2·accuracy − 1 of a 1-nearest-neighbour domain classifier, and at least 0.

    `source` and `target` are indices. Neighbours are nearest by Euclidean distance between
    standardised samples, or else by cosine.
    """
    domains = [_select_distinct_samples(X, indices) for indices in (source, target)]
    size = min(MAX_SAMPLES_PER_DOMAIN, *map(len, domains))
    if size < MIN_SAMPLES_PER_DOMAIN:
        return 1.0
    samples = to_host(take(X, np.r_[domains[0][:size], domains[1][:size]]))
    if standardize:
        samples = StandardScaler().fit_transform(dense(samples, float))
    else:
        samples = normalize(samples)
    products = symmetrize(gram(samples.astype(np.float32)))
    closeness = 2 * products - products.diagonal() if standardize else products.copy()
    np.fill_diagonal(closeness, -np.inf)
    is_target = np.arange(2 * size) >= size
    is_correct = is_target[closeness.argmax(1)] == is_target
    has_neighbor = np.count_nonzero(products, axis=1) > 1
    return max(2 * float(is_correct[has_neighbor].mean()) - 1, 0) if has_neighbor.any() else 1.0


def _select_distinct_samples(X: Array, indices: NDArray[Any]) -> NDArray[Any]:
    """Return a random subset without copies, which would be each other's neighbours."""
    candidates = np.random.default_rng(0).permutation(indices)[: 3 * MAX_SAMPLES_PER_DOMAIN]
    _, first_copies = np.unique(hash_documents(to_host(take(X, candidates))), return_index=True)
    return np.asarray(candidates[np.sort(first_copies)])
