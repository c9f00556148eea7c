"""Linear discriminant analysis, which maps a ridge's scores to logits."""

import numpy as np

from mda.linalg import matmul
from mda.quantification.scores import FloatArray


def fit_lda(scores: FloatArray, soft_labels: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the weights and bias of the discriminant, under a uniform class prior."""
    counts = soft_labels.sum(0) + 1e-6
    means = matmul(soft_labels.T, scores) / counts[:, None]
    covariance = (matmul(scores.T, scores) - (means.T * counts) @ means) / len(scores)
    # A sample's scores sum to a constant, so the covariance is singular.
    shrinkage = 1e-3 * scores.var(0).mean() + 1e-12
    weights = np.linalg.solve(covariance + shrinkage * np.eye(len(covariance)), means.T)
    return weights, -(means * weights.T).sum(1) / 2
