"""Multinomial logistic regression on standardised columns."""

__lazy_modules__ = ["sklearn.linear_model", "sklearn.preprocessing"]

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from mda.base.head import HeadInput, HeadResult, HeadSetting, Scorer, TunableHead
from mda.base.metadata import SampleMetadata
from mda.base.predictor import LinearHead
from mda.linalg import Array, dense, matmul, take, to_device, to_host
from mda.linalg.backend import device_of
from mda.quantification.scores import collapse_binary_scores

MAX_ITERATIONS = 1000
#: The score of a class that the training samples lack.
ABSENT_CLASS_SCORE = -1e6


class Logistic(TunableHead):
    """Standardises the columns on the labelled samples, except indicators.

    It takes one block. C is the inverse of the ℓ2 penalty.
    """

    def fit_settings(
        self, features: HeadInput, metadata: SampleMetadata, settings: Sequence[HeadSetting]
    ) -> list[HeadResult]:
        [block] = features.get_blocks(metadata.labelled)
        X, y = to_host(block), metadata.y[metadata.labelled]
        device = device_of(features.last_block)
        results = []
        for setting in settings:
            weights, bias = _fit_weights(X, y, metadata.n_classes, setting.C or self.C)
            head = LinearHead([to_device(weights, device)], to_device(bias, device))
            results.append(HeadResult(head))
        return results

    def cross_validate(
        self,
        features: HeadInput,
        indices: NDArray[Any],
        settings: Sequence[HeadSetting],
        scorer: Scorer,
    ) -> list[float]:
        [block] = features.get_blocks(indices)
        X = to_host(block)

        def fit_predict(C: float, fold: SampleMetadata, query: Array) -> NDArray[Any]:
            train_X = take(X, indices.searchsorted(fold.labelled))
            weights, bias = _fit_weights(train_X, fold.y[fold.labelled], fold.n_classes, C)
            query_X = take(X, indices.searchsorted(query))
            return LinearHead([weights], bias).classify([query_X]).class_indices

        return [scorer(partial(fit_predict, setting.C or self.C)) for setting in settings]


def fit_column_scaler(X: Array) -> tuple[Array, Array]:
    """Return means and scales. Indicators are scaled to 0 and 1, since rare ones would overfit.

    A sparse X gets means of 0. Centring only speeds up convergence, as the bias has no penalty.
    """
    scaler = StandardScaler(with_mean=False).fit(X)
    maxima = np.ravel(dense(X.max(0)))
    entries = sp.coo_matrix(X)
    is_intermediate = (entries.data != 0) & (entries.data != maxima[entries.col])
    is_indicator = maxima > 0
    is_indicator[entries.col[is_intermediate]] = False
    means = np.zeros(X.shape[1]) if sp.issparse(X) else scaler.mean_
    return means, np.where(is_indicator, maxima, scaler.scale_)


def scale_columns(X: Array, means: Array, scales: Array) -> Array:
    """Apply the result of `fit_column_scaler`. A sparse X stays sparse."""
    return X @ sp.diags(1 / scales) if sp.issparse(X) else (X - means) / scales


def _fit_weights(X: Array, y: NDArray[Any], n_classes: int, C: float) -> tuple[Array, Array]:
    """Return the weights and the bias on `X` itself, with one column for two classes."""
    dtype, classes = X.dtype, np.unique(y)
    weights = np.zeros((X.shape[1], max(n_classes, 2)))
    bias = np.full(weights.shape[1], ABSENT_CLASS_SCORE)
    bias[classes] = 0
    if len(classes) > 1:
        X = X.astype(float)
        mean, scale = fit_column_scaler(X)
        X = scale_columns(X, mean, scale)
        model = LogisticRegression(alpha=1 / C, max_iter=MAX_ITERATIONS).fit(X, y)
        columns = classes[-len(model.coef_) :]  # Of two classes, the first keeps a score of 0.
        weights[:, columns] = model.coef_.T / scale[:, None]
        bias[columns] = model.intercept_ - matmul(mean, weights[:, columns])
    weights, bias = map(collapse_binary_scores, (weights, bias))
    return weights.astype(dtype), bias.astype(dtype)
