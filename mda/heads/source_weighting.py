"""Weights for several source domains, so that one with noisy or contrary labels does no harm."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.head import HeadInput
from mda.base.metadata import SampleMetadata
from mda.calibration.domain_distance import compute_domain_distance
from mda.heads.ridge import LeaveOneOutRidge, compute_scores
from mda.linalg import take
from mda.quantification.scores import FloatArray, compute_signed_correlation

#: A source with fewer distinct labelled samples, or with one class, gives no evidence.
MIN_LABEL_COUNT = 30
#: Evidence is measured on at most this many samples of each source.
MAX_LABEL_COUNT = 2000
#: A source has its full weight from this fraction of the best source's evidence.
FULL_EVIDENCE_FRACTION = 0.5
#: A smaller weight is rounded to 0.
MIN_WEIGHT = 0.1
#: The z-score from which a correlation counts as different from 0.
SIGNIFICANT_Z = 3.0


def compute_sample_weight(metadata: SampleMetadata, source_weights: FloatArray) -> FloatArray:
    """A labelled target sample weighs √(n_source/n_target) times as much as a source sample.

    A source with the weight 0 keeps its labels of the classes that no other source provides.
    """
    n_target = int(metadata.target[metadata.labelled].sum())
    domain_ratio = max(1, (len(metadata.labelled) - n_target) / max(n_target, 1))
    source_weight = source_weights[metadata.sample_domain.clip(1) - 1]
    provided_classes = metadata.y[~metadata.target & (source_weight > 0)]
    source_weight[(metadata.y >= 0) & ~np.isin(metadata.y, provided_classes)] = 1
    return np.asarray(np.where(metadata.target, domain_ratio**0.5, source_weight))


def compute_source_weights(
    features: HeadInput,
    metadata: SampleMetadata,
    hashes: NDArray[Any],
    has_terms: bool,
    alpha: float,
) -> FloatArray:
    """Return a weight in [0, 1] for each source id.

    A source's evidence is the best correlation of its labels with any one source's predictions.
    While a source contradicts the other labels, the one that does so most gets the weight 0.
    """
    if metadata.source_ids is None:
        return np.ones(1)
    metadata, domains = metadata.mask_copies(hashes), metadata.sample_domain
    weights = np.ones(max(domains.max(), 1))
    groups = {}
    for source_id in range(1, len(weights) + 1):
        indices = np.flatnonzero((domains == source_id) & (metadata.y >= 0))
        if len(indices) >= MIN_LABEL_COUNT and np.ptp(metadata.y[indices]):
            groups[source_id - 1] = np.random.default_rng(0).permutation(indices)[:MAX_LABEL_COUNT]
    if len(groups) < 2:
        return weights

    sources = list(groups.values())
    labelled_target = np.flatnonzero(metadata.target & (metadata.y >= 0))
    correlations = _correlate_predictions(features, metadata, sources, labelled_target, alpha)
    z_scores = correlations * np.sqrt([*map(len, sources), len(labelled_target)])
    if z_scores.max() < SIGNIFICANT_Z:
        return weights
    evidence = correlations[:, :-1].max(0).clip(0)
    relative = (evidence / (FULL_EVIDENCE_FRACTION * evidence.max() + 1e-12)).clip(0, 1) ** 2
    relative[relative < MIN_WEIGHT] = 0

    target = np.flatnonzero(metadata.target)

    def compute_distance(index: int) -> float:
        return compute_domain_distance(features.X, sources[index], target, not has_terms)

    while len(worst := _find_contradicting_sources(z_scores, relative)):
        relative[worst[0] if len(worst) == 1 else max(worst, key=compute_distance)] = 0
    weights[list(groups)] = relative
    return weights


def _correlate_predictions(
    features: HeadInput,
    metadata: SampleMetadata,
    sources: list[NDArray[Any]],
    labelled_target: NDArray[Any],
    alpha: float,
) -> FloatArray:
    """Entry (i, j) is for source i's ridge on source j. The last column is for the target."""
    X, y_one_hot = features.last_block, np.eye(metadata.n_classes)[metadata.y]
    correlations = np.zeros((len(sources), len(sources) + 1))
    for row, training in enumerate(sources):
        solver = LeaveOneOutRidge(take(X, training), penalty=alpha, dtype=X.dtype)
        scores = compute_scores(solver.fit(y_one_hot[training]), X)
        scores[training] = solver.predict_leave_one_out(y_one_hot[training])
        for column, indices in enumerate([*sources, labelled_target]):
            if len(indices):
                correlation = compute_signed_correlation(scores[indices], y_one_hot[indices])
                correlations[row, column] = correlation
    return correlations


def _find_contradicting_sources(z_scores: FloatArray, weights: FloatArray) -> NDArray[Any]:
    """Return the sources in the strongest conflict. Two sources without target labels tie."""
    is_active = weights > 0
    pairwise = (z_scores[:, :-1] + z_scores[:, :-1].T) / 2
    np.fill_diagonal(pairwise, 0)
    support = (pairwise * is_active).sum(1) + z_scores[:, -1]
    candidates = np.flatnonzero(is_active & (support < -SIGNIFICANT_Z))
    if is_active.sum() < 2 or not len(candidates):
        return np.empty(0, int)
    return np.asarray(candidates[np.isclose(support[candidates], support[candidates].min())])
