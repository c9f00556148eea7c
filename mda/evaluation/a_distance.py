"""The proxy A-distance: how well a linear classifier discriminates the domains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.head import HeadInput, HeadResult
from mda.base.metadata import SampleMetadata
from mda.heads.svm import fit_predict_kernel_svm
from mda.linalg import to_host

MAX_SAMPLES_PER_DOMAIN = 500


def select_distance_samples(metadata: SampleMetadata) -> NDArray[Any]:
    """Return the indices of equally many samples of each domain. The samples are shuffled."""
    source, target = np.flatnonzero(metadata.source), np.flatnonzero(metadata.target)
    size = min(MAX_SAMPLES_PER_DOMAIN, len(source), len(target))
    size = size if size > 1 else 0
    return np.sort(np.r_[source[:size], target[:size]])


def compute_a_distance(
    features: HeadInput, result: HeadResult, metadata: SampleMetadata, n_dropped_blocks: int = 0
) -> float | None:
    """Return 2(1 − 2ε), where ε is the two-fold error of a linear SVM."""
    indices = select_distance_samples(metadata)
    cache = result.compute_representation(features, indices, metadata) if len(indices) else None
    if cache is None:
        return None
    # A→B and B→A have the same samples, and share one measurement.
    domains = (metadata.target[indices] != metadata.target[indices[0]]).astype(int)
    key = n_dropped_blocks, domains.tobytes()
    if key not in cache.distances:
        [(_, K)] = cache.compute_gram_matrices({len(cache.blocks) - n_dropped_blocks})
        cache.distances[key] = max(0.0, 2 * (1 - 2 * _compute_error(to_host(K), domains)))
    return cache.distances[key]


def _compute_error(K: NDArray[Any], domains: NDArray[Any]) -> float:
    order = np.argsort(domains, kind="stable")
    errors = []
    for train, test in ((order[::2], order[1::2]), (order[1::2], order[::2])):
        predicted = fit_predict_kernel_svm(K, train, domains[train], test, C=1, has_offset=True)
        errors.append(predicted != domains[test])
    return float(np.concatenate(errors).mean())
