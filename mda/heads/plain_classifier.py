"""The classifier that the default falls back to: scikit-learn's default logistic regression."""

__lazy_modules__ = ["sklearn.linear_model"]

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

from mda.base.metadata import SampleMetadata
from mda.features.views import ViewKind, Views, get_column_slices
from mda.heads.linear_classifier import LinearClassifier
from mda.heads.logistic import MAX_ITERATIONS, fit_column_scaler, scale_columns
from mda.linalg import Array, ColumnRange, dense, matmul, to_host
from mda.quantification.scores import FloatArray

#: A sparse tabular view with a lower fraction of non-zeros is not converted to a dense array.
MAX_SPARSE_DENSITY = 0.1


def fit_plain_classifier(
    X: Array, views: Views, metadata: SampleMetadata, sample_weight: FloatArray, kind: ViewKind
) -> LinearClassifier:
    """Fit on the view of this `kind` and any tabular one. All but terms are standardised."""
    X, labelled, n_features = to_host(X), metadata.labelled, X.shape[1]
    has_terms = kind == "terms"
    means, scales = np.zeros(n_features), np.ones(n_features)
    is_used, blocks = np.zeros(n_features, bool), []
    for view, columns in zip(views, get_column_slices(views), strict=True):
        if view.kind not in (kind, "tabular"):
            continue
        block, is_used[columns] = select_columns(X, columns), True
        if view.kind != "terms":
            # One-hot columns stay sparse and uncentred. Only the unpenalised bias differs.
            is_sparse = sp.issparse(block) and block.nnz < MAX_SPARSE_DENSITY * np.prod(block.shape)
            block = block.astype(float) if is_sparse else dense(block, float)
            means[columns], scales[columns] = fit_column_scaler(block[labelled])
            block = scale_columns(block, means[columns], scales[columns])
        blocks.append(block)
    if has_terms or any(map(sp.issparse, blocks)):
        design = sp.hstack([sp.csr_matrix(block, dtype=float) for block in blocks], format="csr")
    else:
        design = np.hstack(blocks)

    model = LogisticRegression(max_iter=MAX_ITERATIONS)
    model.fit(design[labelled], metadata.y[labelled], sample_weight[labelled])
    coefficients, bias = np.ascontiguousarray(model.coef_.T), model.intercept_
    if len(bias) == 1:
        coefficients, bias = coefficients * [-0.5, 0.5], bias * [-0.5, 0.5]
    logits = matmul(design, coefficients) + bias
    weights = np.zeros((n_features, len(bias)))
    weights[is_used] = coefficients / scales[is_used, None]
    bias = bias - matmul(means, weights)
    return LinearClassifier.from_columns(weights, bias, logits, 0, 2 * n_features)


def select_columns(X: Array, columns: slice) -> Array:
    """Return X itself, not a copy, if `columns` are all of its columns."""
    is_whole = columns.stop - columns.start == X.shape[1]
    return X if is_whole else ColumnRange(columns.start, columns.stop)(X)
