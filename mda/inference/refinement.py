"""Self-training of the distilled model on many more target rows than a fit takes."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from mda.base.calibrated_fit import CalibratedFit
from mda.base.predictor import LinearHead
from mda.calibration.temperature_scaling import compute_probabilities, fit_inverse_temperature
from mda.data.schema import Documents
from mda.features.coverage import compute_coverage, find_out_of_vocabulary_rows
from mda.features.views import get_terms
from mda.heads.linear_classifier import LinearClassifier
from mda.heads.pseudo_labelling import continue_self_training
from mda.inference.distillation import DistilledModel
from mda.inference.training_data import TrainingData
from mda.io.tables import BATCH_SIZE
from mda.linalg import Array, matmul
from mda.quantification.prevalence_matching import fit_class_thresholds
from mda.quantification.scores import (
    collapse_binary_scores,
    compute_predicted_prevalence,
    expand_binary_scores,
)

#: Maximum number of target rows that are sampled. They stay sparse, and pass through no layer.
MAX_REFINEMENT_ROWS = 100_000
N_ROUNDS = 10


def refine_on_target(
    distilled: DistilledModel, teacher: CalibratedFit, documents: Documents
) -> DistilledModel:
    """Return a model with a better ranking, and the teacher's class fractions and confidence.

    It replaces the teacher, so its `teacher_scores` are its own.
    """
    data, inverse_temperature = distilled.data, teacher.predictor.inverse_temperature or 1.0
    is_labelled = data.metadata.target & (data.metadata.y >= 0)
    batches = _sample_features(data, documents)
    X = sp.vstack([sp.csr_matrix(part) for part in (data.X[is_labelled], *batches)], format="csr")
    y = np.full(X.shape[0], -1)
    y[: is_labelled.sum()] = data.metadata.y[is_labelled]

    head = distilled.head
    parts = head.weights[0], head.bias[None], head.classify([X]).scores
    weights, [bias], logits = (expand_binary_scores(part).astype(float) for part in parts)
    initial = LinearClassifier(weights, bias, logits) * inverse_temperature
    probabilities = compute_probabilities(teacher.scores, inverse_temperature)
    prevalence = probabilities.mean(0)
    classifier = continue_self_training(initial, X, y, prevalence, N_ROUNDS)

    # Match the teacher on its own samples, so that their sampling error cancels.
    logits = matmul(data.X[teacher.indices], classifier.weights) + classifier.bias
    thresholds = fit_class_thresholds(logits, compute_predicted_prevalence(probabilities))
    thresholds[prevalence == 0] = 0  # A class that the teacher ignores stays out of reach.
    scale = fit_inverse_temperature(logits + thresholds, probabilities.max(1).mean())
    classifier = classifier.add_bias(thresholds) * (scale / inverse_temperature)
    weights, bias = map(collapse_binary_scores, (classifier.weights, classifier.bias))
    head = LinearHead([weights.astype(np.float32)], bias.astype(np.float32))
    scores = head.classify([X]).scores
    return replace(distilled, head=head, validation_scores=scores, teacher_scores=scores)


def _sample_features(data: TrainingData, documents: Documents) -> list[Array]:
    """Return batches of the features of random documents, without out-of-vocabulary ones."""
    is_target = data.metadata.target
    coverage = compute_coverage(data.documents[is_target], data.X[is_target], data.views)
    indices = np.random.default_rng(0).permutation(documents.shape[0])[:MAX_REFINEMENT_ROWS]
    terms, batches = get_terms(data.views), []
    for start in range(0, len(indices), BATCH_SIZE):
        batch = documents[indices[start : start + BATCH_SIZE]]
        X = data.features(batch)
        batches.append(X[~find_out_of_vocabulary_rows(batch, data.schema, X, coverage, terms)])
    return batches
