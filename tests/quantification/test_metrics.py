"""Class counts for a metric, on simulated scores whose posterior is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, f1_score, precision_score, recall_score

from mda.quantification.metrics import compute_precision_and_recall, optimize_class_fractions
from mda.quantification.prevalence_matching import fit_class_thresholds
from tests.simulations import simulate_scores

PREVALENCE = (0.85, 0.1, 0.05)


@pytest.fixture
def posterior():
    data, y = simulate_scores(PREVALENCE, separation=0.9, n_samples=5000)
    return data.views[0].target_scores + np.log(PREVALENCE), y


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("balanced-accuracy", balanced_accuracy_score),
        ("macro-f1", lambda y, predicted: f1_score(y, predicted, average="macro")),
    ],
)
def test_optimised_counts_improve_their_metric(posterior, metric, score):
    logits, y = posterior
    fractions = optimize_class_fractions(softmax(logits, axis=1), metric)
    predicted = (logits + fit_class_thresholds(logits, fractions)).argmax(1)
    assert score(y, predicted) > score(y, logits.argmax(1)) + 0.05


def test_one_hot_probabilities_give_measured_precision_and_recall(posterior):
    logits, y = posterior
    predicted = logits.argmax(1)
    precision, recall = compute_precision_and_recall(np.eye(3)[y], predicted)
    assert_allclose(precision, precision_score(y, predicted, average=None))
    assert_allclose(recall, recall_score(y, predicted, average=None))
