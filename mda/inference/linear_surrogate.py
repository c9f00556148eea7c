"""A linear head that reproduces a layered model's scores on the target, and replaces its layers.

With fewer rows than terms, a weakly penalised ridge nearly interpolates the scores. The model is
then a thousandth of the size, and labelling the target needs no second pass through the layers.
"""

import numpy as np
from sklearn.linear_model import Ridge

from mda.base.calibrated_fit import CalibratedFit
from mda.base.predictor import LinearHead
from mda.inference.training_data import TrainingData
from mda.linalg import squared_norms
from mda.linalg.moments import compute_robust_mean

#: Layers with at most this many weights each are kept, because they cost little.
MAX_KEPT_LAYER_WEIGHTS = 10**6
#: Ridge penalty, for rows of unit L2 norm.
ALPHA = 0.01
#: Weight of a source row. Its score need not be reproduced, but it covers more terms.
SOURCE_WEIGHT = 0.05
SOLVER_TOLERANCE = 1e-4


def fit_linear_surrogate(teacher: CalibratedFit, data: TrainingData) -> LinearHead | None:
    """Return a head on `data.X`, or None if the layers are small or the ridge cannot interpolate.

    Unlike `DistilledModel`, it needs no leave-one-out scores, and so no factorisation.
    """
    layers = teacher.fitted_layers.layers.transformer
    if not getattr(layers, "allows_linear_surrogate", False):
        return None
    if any(view.kind != "terms" for view in data.views):
        return None
    n_samples, n_features = data.X.shape
    layer_weight_count = min(n_samples, n_features) * n_features
    if layer_weight_count <= MAX_KEPT_LAYER_WEIGHTS or data.metadata.target.sum() >= n_features:
        return None
    scores = teacher.fitted_layers.classify(teacher.predictor, np.arange(n_samples)).scores
    if not np.isfinite(scores).all():
        return None
    penalty = ALPHA * (compute_robust_mean(squared_norms(data.X)) or 1.0)
    ridge = Ridge(penalty, solver="lsqr", tol=SOLVER_TOLERANCE)
    ridge.fit(data.X, scores, np.where(data.metadata.target, 1, SOURCE_WEIGHT))
    weights = np.atleast_2d(ridge.coef_).T.astype(np.float32, order="C")
    return LinearHead([weights], np.atleast_1d(ridge.intercept_).astype(np.float32))
