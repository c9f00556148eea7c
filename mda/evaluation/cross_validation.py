"""Scores for model selection that use no target label.

Each scheme calls a `FitPredict`, which either refits a whole method or solves an SVM on a submatrix
of a Gram matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mda.base.feature_cache import MAX_GRAM_SAMPLES
from mda.base.head import FitPredict, Head, HeadSetting
from mda.base.metadata import SampleMetadata, shuffle_by_class
from mda.base.training import FittedLayers

N_FOLDS = 3
#: A subsample needs this many labelled samples, and as many target samples if there is a target.
MIN_SUBSAMPLE_SIZE = 500


def score_source_cv(
    fit_predict: FitPredict,
    metadata: SampleMetadata,
    seed: int,
    sample_weight: NDArray[Any] | None = None,
) -> float:
    """Stratified cross-validation. A held-out sample stays in the fit, unlabelled."""
    indices = shuffle_by_class(metadata.labelled, metadata.y, seed)
    is_correct = np.zeros(len(metadata.y), bool)
    for start in range(min(N_FOLDS, len(indices))):
        fold = indices[start::N_FOLDS]
        predicted = _predict(fit_predict, metadata.mask_labels(fold), fold)
        is_correct[fold] = predicted == metadata.y[fold]
    weights = None if sample_weight is None else sample_weight[indices]
    return float(np.average(is_correct[indices], weights=weights))


def score_reverse_validation(
    fit_predict: FitPredict, metadata: SampleMetadata, seed: int, holdout_step: int = 10
) -> float:
    """Pseudo-label the target, fit the reverse task, and score it on held-out source samples."""
    labelled_source = np.flatnonzero(metadata.source & (metadata.y >= 0))
    holdout = shuffle_by_class(labelled_source, metadata.y, seed)[::holdout_step]
    target = np.random.default_rng(seed).permutation(np.flatnonzero(metadata.target))
    target = target[len(target) // 10 :]
    pseudo_labels = np.full(len(metadata.y), -1)
    pseudo_labels[target] = _predict(fit_predict, metadata.mask_labels(holdout), target)
    reverse = replace(metadata, source=metadata.target, target=metadata.source, y=pseudo_labels)
    return float(np.mean(_predict(fit_predict, reverse, holdout) == metadata.y[holdout]))


SCHEMES: dict[str, Callable[..., float]] = {
    "source-cv": score_source_cv,
    "reverse": score_reverse_validation,
    "importance-weighted": score_source_cv,
}
#: A tenth of a subsample would be too small a holdout set.
SUBSAMPLE_SCHEMES = SCHEMES | {"reverse": partial(score_reverse_validation, holdout_step=3)}
SELECTIONS = ("default", *SCHEMES, "ensemble", "oracle")
#: The selections that need target samples in the fit.
TARGET_SELECTIONS = ("reverse", "importance-weighted", "ensemble")


def validate_head(
    fitted_layers: FittedLayers,
    metadata: SampleMetadata,
    scheme: str,
    seed: int,
    settings: Sequence[HeadSetting] = (HeadSetting(),),
    is_subsample: bool = False,
    sample_weight: NDArray[Any] | None = None,
) -> list[float]:
    """Return each setting's score. The layers must have cached `request_validation_samples`."""
    score = (SUBSAMPLE_SCHEMES if is_subsample else SCHEMES)[scheme]
    if sample_weight is not None:
        score = partial(score, sample_weight=sample_weight)

    def scorer(fit_predict: FitPredict) -> float:
        return score(fit_predict, metadata, seed)

    def refit_and_predict(fold: SampleMetadata, query: NDArray[Any]) -> NDArray[Any]:
        predictor = fitted_layers.fit_predictor(fold)
        return fitted_layers.classify(predictor, query, fold.target[query]).class_indices

    head = fitted_layers.head
    if not head.requirements.grid:
        return [scorer(refit_and_predict)]
    indices = select_validation_samples(scheme, metadata)
    return head.cross_validate(fitted_layers.features, indices, settings, scorer)


def select_validation_samples(scheme: str, metadata: SampleMetadata) -> NDArray[Any]:
    """Return the indices of the samples that a scheme trains on or predicts."""
    return np.flatnonzero((metadata.y >= 0) | (metadata.target & (scheme == "reverse")))


def request_validation_samples(
    head: Head, scheme: str, tasks: Sequence[SampleMetadata]
) -> list[NDArray[Any]]:
    """Return the `extra_indices` that `validate_head` needs."""
    if scheme not in SCHEMES or head.requirements.inputs != "cached_blocks":
        return []
    return [select_validation_samples(scheme, metadata) for metadata in tasks]


def compute_subsample_step(metadata: SampleMetadata) -> int:
    """Return the stride of a subsample that suffices to compare settings, or 1 if none does."""
    step = max(3, -(-len(metadata.y) // MAX_GRAM_SAMPLES))
    subsample = metadata[::step]
    size = len(subsample.labelled)
    if metadata.target.any():
        size = min(size, int(subsample.target.sum()))
    has_all_classes = set(subsample.y) == set(metadata.y)
    return step if size >= MIN_SUBSAMPLE_SIZE and has_all_classes else 1


def select_head_setting(settings: Sequence[HeadSetting], scores: ArrayLike) -> HeadSetting:
    """Return the best depth on average over C, with the best C on average over depths.

    On a few hundred samples, the maximum of the individual scores mostly selects noise.
    """
    table = pd.DataFrame(settings).assign(score=scores)
    marginal_means = (
        table.groupby(name, dropna=False)["score"].transform("mean") for name in HeadSetting._fields
    )
    return settings[int(np.argmax(sum(marginal_means)))]


def _predict(
    fit_predict: FitPredict, metadata: SampleMetadata, query: NDArray[Any]
) -> NDArray[Any]:
    classes = np.unique(metadata.y[metadata.labelled])
    return fit_predict(metadata, query) if len(classes) > 1 else np.full(len(query), classes[0])
