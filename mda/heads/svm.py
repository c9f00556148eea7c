"""The default head: a linear hinge-loss SVM on blocks of features that are never concatenated."""

__lazy_modules__ = ["sklearn.svm"]

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from mda.base.feature_cache import FeatureCache
from mda.base.head import HeadInput, HeadResult, HeadSetting, Scorer, TunableHead
from mda.base.metadata import SampleMetadata
from mda.base.predictor import LinearHead, Prediction
from mda.heads.primal_svm import solve_primal_svm
from mda.linalg import Array, like, matmul, to_device, to_host
from mda.linalg.blas import map_in_threads
from mda.linalg.moments import compute_robust_mean
from mda.quantification.scores import binarize_labels

#: libsvm's iteration limit for each sample. It usually needs under 10.
MAX_ITERATIONS_PER_SAMPLE = 10_000


class SVM(TunableHead):
    """One-vs-rest SVM. C is in units of 1/mean‖row‖²."""

    def fit_settings(
        self, features: HeadInput, metadata: SampleMetadata, settings: Sequence[HeadSetting]
    ) -> list[HeadResult]:
        cache = features.get_cache(FeatureCache(metadata.labelled))
        y = metadata.y[metadata.labelled]
        heads = self.fit_cache(cache, y, metadata.n_classes, settings, features.has_offset)
        return list(map(HeadResult, heads))

    def fit_cache(
        self,
        cache: FeatureCache,
        y: NDArray[Any],
        n_classes: int,
        settings: Sequence[HeadSetting] = (HeadSetting(),),
        has_offset: bool = False,
    ) -> list[LinearHead]:
        """Return a head for each setting, fitted on the cached samples."""
        targets, heads = binarize_labels(y, n_classes), {}
        for depth, K, depth_settings in _group_by_depth(cache, settings):
            blocks = cache.blocks[:depth]
            for setting in depth_settings:
                C = setting.C or self.C
                if K is None:
                    weights, bias = solve_primal_svm(blocks, targets, C, has_offset)
                else:
                    coefficients, bias = solve_kernel_svm(K, targets, C, has_offset)
                    weights = [_combine_rows(block, coefficients) for block in blocks]
                weights = [to_device(block_weights, cache.device) for block_weights in weights]
                heads[setting] = LinearHead(weights, to_device(bias, cache.device))
        return [heads[setting] for setting in settings]

    def cross_validate(
        self,
        features: HeadInput,
        indices: NDArray[Any],
        settings: Sequence[HeadSetting],
        scorer: Scorer,
    ) -> list[float]:
        """Solve each fold on a submatrix of one Gram matrix."""

        def fit_predict(K: Array, C: float, fold: SampleMetadata, query: Array) -> NDArray[Any]:
            train, query = indices.searchsorted(fold.labelled), indices.searchsorted(query)
            y = fold.y[fold.labelled]
            return fit_predict_kernel_svm(K, train, y, query, C, features.has_offset)

        scores: dict[HeadSetting, float] = {}
        cache = features.get_cache(FeatureCache(indices))
        for _, K, depth_settings in _group_by_depth(cache, settings):
            learners = [partial(fit_predict, K, setting.C or self.C) for setting in depth_settings]
            scores.update(zip(depth_settings, map_in_threads(scorer, learners), strict=True))
        return [scores[setting] for setting in settings]


def _group_by_depth(
    cache: FeatureCache, settings: Sequence[HeadSetting]
) -> Iterator[tuple[int, Array | None, list[HeadSetting]]]:
    """Yield each number of blocks, their Gram matrix if the cache uses one, and its settings."""
    groups: dict[int, list[HeadSetting]] = {}
    for setting in settings:
        groups.setdefault(len(cache.blocks) - setting.n_dropped_blocks, []).append(setting)
    if cache.uses_gram_matrix:
        for depth, K in cache.compute_gram_matrices(set(groups)):
            yield depth, to_host(K), groups[depth]
    else:
        yield from ((depth, None, group) for depth, group in groups.items())


def _combine_rows(block: Array, coefficients: Array) -> Array:
    return matmul(block.T, like(coefficients.astype(block.dtype), block))


def solve_kernel_svm(
    K: Array, targets: NDArray[Any], C: float, has_offset: bool
) -> tuple[Array, Array]:
    """Return the dual coefficients and the bias for each column of ±1 targets."""
    squared_norms = K.diagonal()
    if has_offset:
        squared_norms = squared_norms - (2 * K.mean(1) - K.mean())
    mean_squared_norm = compute_robust_mean(squared_norms)
    scaled_C = C / mean_squared_norm if mean_squared_norm > 0 else C
    # A fold can lack a class. The bias alone then fits that column.
    coefficients, bias = np.zeros(targets.shape), targets[0].copy()
    for column in np.flatnonzero(np.ptp(targets, axis=0)):
        coefficients[:, column], bias[column] = _solve_with_libsvm(K, targets[:, column], scaled_C)
    return coefficients, bias


def _solve_with_libsvm(K: NDArray[Any], y: NDArray[Any], C: float) -> tuple[NDArray[Any], float]:
    # libsvm rounds K to float32 except on the diagonal, and can then cycle on two equal samples.
    diagonal = K.diagonal().copy()
    np.fill_diagonal(K, diagonal.astype(np.float32))
    svm = SVC(kernel="precomputed", C=C, max_iter=MAX_ITERATIONS_PER_SAMPLE * len(y))
    with config_context(assume_finite=bool(np.isfinite(diagonal).all())):
        svm.fit(K, y)
    np.fill_diagonal(K, diagonal)
    coefficients = np.zeros(len(y))
    coefficients[svm.support_] = svm.dual_coef_[0]
    return coefficients, svm.intercept_[0]


def fit_predict_kernel_svm(
    K: Array, train: NDArray[Any], y: NDArray[Any], query: NDArray[Any], C: float, has_offset: bool
) -> NDArray[Any]:
    """Fit on the samples `train` of a Gram matrix, and return the class indices of `query`."""
    train_rows, targets = K.take(train, 0), binarize_labels(y, y.max() + 1)
    coefficients, bias = solve_kernel_svm(train_rows.take(train, 1), targets, C, has_offset)
    # einsum avoids BLAS's thread pool, because this runs in several threads at once.
    scores = np.einsum("ij,ik->jk", train_rows, coefficients)[query] + bias
    return Prediction.from_scores(scores).class_indices
