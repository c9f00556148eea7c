"""Class-balanced ridge classifiers on the labelled samples, before any self-training."""

from typing import Any

import numpy as np

from mda.base.metadata import SampleMetadata
from mda.heads.feature_scales import normalize_scales
from mda.heads.ridge import LeaveOneOutRidge, compute_scores
from mda.linalg import Array, ComputePolicy, Solver, take
from mda.quantification.scores import FloatArray, compute_correlation


class SourceRidge:
    """A ridge regression of one-hot labels, with the penalty alpha/scales.

    Attributes
    ----------
    ridge : Affine
    scores : array of shape (n_samples, n_classes)
    validation_scores : array of shape (n_labelled, n_classes) or None
        Leave-one-out scores, with `validate`.
    """

    def __init__(
        self,
        X: Array,
        metadata: SampleMetadata,
        sample_weight: FloatArray,
        scales: Array,
        alpha: float,
        policy: ComputePolicy,
        validate: bool = True,
    ) -> None:
        self.X, self.scales, self.alpha = X, scales, alpha
        self.is_labelled = metadata.y >= 0
        self.X_labelled = take(X, self.is_labelled)
        self.y_one_hot = np.eye(metadata.n_classes)[metadata.y[self.is_labelled]]
        weights = _balance_classes(self.y_one_hot, sample_weight[self.is_labelled])
        self.sample_weight = weights
        penalty = alpha / normalize_scales(scales, self.X_labelled, 1.0)
        options = {"penalty": penalty, "dtype": policy.storage_type}
        self.validation_scores: Any = None
        if validate:
            solver = LeaveOneOutRidge(self.X_labelled, sample_weight=weights, **options)
            self.ridge = solver.fit(self.y_one_hot)
            leave_one_out = solver.predict_leave_one_out(self.y_one_hot)
            # Leaving a sample out biases the intercept against its class. This removes that bias.
            intercept_leverage = weights / (len(weights) - weights + 1e-9)
            centered_labels = self.y_one_hot - 1 / metadata.n_classes
            self.validation_scores = leave_one_out + centered_labels * intercept_leverage[:, None]
        else:
            self.ridge = Solver(self.X_labelled, weights=weights, **options).regress(self.y_one_hot)
        self.scores = compute_scores(self.ridge, X)

    @property
    def validation_correlation(self) -> float:
        return compute_correlation(self.validation_scores, self.y_one_hot)


def _balance_classes(y_one_hot: FloatArray, sample_weight: FloatArray) -> FloatArray:
    """Return weights with mean 1, under which the classes are balanced."""
    class_totals = (sample_weight[:, None] * y_one_hot).sum(0)
    class_weight = (y_one_hot / class_totals).sum(1)
    return np.asarray(sample_weight * class_weight * len(y_one_hot) / len(class_totals))
