"""Two-dimensional PCA of a task's samples before and after a method. No withheld label is here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from mda.base.estimator_wrapper import get_components
from mda.base.feature_cache import FeatureCache
from mda.base.training import FittedLayers
from mda.errors import InputError
from mda.evaluation.recipe import Recipe
from mda.evaluation.task_features import extract_features
from mda.evaluation.tasks import Task
from mda.linalg import to_host
from mda.methods.configuration import apply_views

#: Samples of the source, and as many of the target.
MAX_SAMPLES_PER_SIDE = 300
NO_FEATURE_SPACE = "it is a classifier with no transform method, so it has no feature space"


@dataclass(frozen=True)
class Projection:
    """Coordinates of shape (n_samples, 2), and each sample's index in the task."""

    before: NDArray[Any]
    after: NDArray[Any]
    task_indices: NDArray[Any]


def has_feature_space(estimator: Any) -> bool:
    is_wrapped = get_components(estimator).head.requirements.inputs == "input"
    return not is_wrapped or hasattr(estimator, "transform")


def compute_projection(recipe: Recipe, task: Task, candidates: NDArray[Any]) -> Projection:
    """Fit the recipe's estimator, and project a sample of the task indices `candidates`."""
    features = baseline = extract_features(recipe.features, task)
    if recipe.features.baseline != recipe.features:  # Such as for a method that takes raw text.
        baseline = extract_features(recipe.features.baseline, task)
    [metadata] = features.metadata
    is_candidate = np.isin(features.task_indices, np.intersect1d(candidates, baseline.task_indices))
    # The samples of a task are shuffled, so a prefix is a random sample.
    sides = (np.flatnonzero(is_candidate & mask) for mask in (metadata.source, metadata.target))
    indices = np.sort(np.concatenate([side[:MAX_SAMPLES_PER_SIDE] for side in sides]))
    task_indices = features.task_indices[indices]

    components = get_components(apply_views(recipe.estimator, features.views))
    fitted = FittedLayers(components, features.X, [metadata], [indices])
    after = fitted.fit_head(metadata).compute_representation(fitted.features, indices, metadata)
    if after is None:
        raise InputError(NO_FEATURE_SPACE)
    before = FeatureCache(np.flatnonzero(np.isin(baseline.task_indices, task_indices)))
    before.add_block(baseline.X)
    # With term counts, a few long documents would otherwise determine both components.
    normalize = task.schema.has_terms
    return Projection(_compute_pca(before, normalize), _compute_pca(after, normalize), task_indices)


def _compute_pca(cache: FeatureCache, normalize: bool) -> NDArray[Any]:
    """Return the first two principal components, from the Gram matrix of all the blocks.

    With `normalize`, each sample is first scaled to unit L2 norm.
    """
    [(_, K)] = cache.compute_gram_matrices({len(cache.blocks)})
    K = to_host(K)
    if normalize:
        norms = np.sqrt(K.diagonal())
        norms[norms == 0] = 1
        K = K / np.outer(norms, norms)
    K = K - K.mean(axis=0)
    K -= K.mean(axis=1, keepdims=True)
    eigenvalues, eigenvectors = eigh(K, subset_by_index=[len(K) - 2, len(K) - 1])
    # An eigenvector's sign is arbitrary, so its largest entry is made positive.
    signs = np.sign(eigenvectors[np.abs(eigenvectors).argmax(axis=0), [0, 1]])
    coordinates = eigenvectors * signs * np.sqrt(eigenvalues.clip(min=0))
    return np.asarray(coordinates[:, ::-1])
