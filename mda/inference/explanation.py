"""The terms and columns that contribute most to a prediction of the distilled linear model."""

from collections.abc import Collection
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mda.base.predictor import Prediction
from mda.features.views import get_terms
from mda.inference.distillation import DistilledModel
from mda.inference.training_data import TrainingData
from mda.linalg import Array
from mda.linalg.moments import document_frequency
from mda.quantification.scores import expand_binary_scores, find_second_best_classes

TERMS_PER_ROW = 5
TERMS_PER_CLASS = 8
#: A term is target-specific if it occurs in at least MIN_TARGET_FREQUENCY target rows, at more
#: than MIN_RATE_RATIO times its rate in the source.
MIN_TARGET_FREQUENCY = 5
MIN_RATE_RATIO = 5


def explain_rows(distilled: DistilledModel, X: Array, prediction: Prediction) -> list[str]:
    """Return, for each row of `X`, the features that add most to its class's margin."""
    names = _list_feature_names(distilled.data)
    X = sp.csr_matrix(X)
    weights = expand_binary_scores(distilled.head.weights[0])
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    best_classes = prediction.class_indices[rows]
    second_classes = find_second_best_classes(prediction.scores, prediction.class_indices)[rows]
    contributions = X.data * (weights[X.indices, best_classes] - weights[X.indices, second_classes])
    explanations = []
    for start, stop in zip(X.indptr, X.indptr[1:], strict=False):
        entries = start + _find_top_positive(contributions[start:stop], TERMS_PER_ROW)
        features = zip(X.indices[entries], X.data[entries] < 0, strict=True)
        # A term may occur in several text columns.
        unique_names = dict.fromkeys(names[column][int(is_low)] for column, is_low in features)
        explanations.append(", ".join(unique_names))
    return explanations


def find_learned_terms(
    distilled: DistilledModel, ignored_classes: Collection[Any]
) -> dict[Any, list[str]]:
    """Return, for each learned class, its most indicative target-specific terms."""
    X, metadata = distilled.data.X, distilled.data.metadata
    terms = get_terms(distilled.data.views)
    if not terms:
        return {}
    X = X[:, : len(terms)]
    target_frequency = document_frequency(X[metadata.target])
    target_rate = target_frequency / metadata.target.sum()
    source_rate = document_frequency(X[metadata.source]) / metadata.source.sum()
    is_target_specific = target_frequency >= MIN_TARGET_FREQUENCY
    is_target_specific &= target_rate > MIN_RATE_RATIO * source_rate
    is_learned = [label not in ignored_classes for label in metadata.classes]
    weights = expand_binary_scores(distilled.head.weights[0])[: len(terms), is_learned]
    centred_weights = weights - weights.mean(1)[:, None]
    contributions = centred_weights * (is_target_specific * target_frequency**0.5)[:, None]
    return {
        label: list(dict.fromkeys(terms[i] for i in _find_top_positive(values, TERMS_PER_CLASS)))
        for label, values in zip(
            compress(metadata.classes, is_learned), contributions.T, strict=True
        )
    }


def _list_feature_names(data: TrainingData) -> list[tuple[str, str]]:
    """Return each feature's name for a positive value and for a negative one."""
    names = []
    for view in data.views:
        number_count = data.schema.width if view.kind == "tabular" else 0
        for index, name in enumerate(view.names):
            name = name.replace(",", ";")  # Commas separate an explanation's entries.
            names.append((f"{name}=high", f"{name}=low") if index < number_count else (name, name))
    return names


def _find_top_positive(values: NDArray[Any], count: int) -> NDArray[Any]:
    indices = np.argsort(-values, kind="stable")[:count]
    positive_indices = indices[values[indices] > 0]
    return np.asarray(positive_indices)
