"""The accuracy estimator alone on simulated scores, and a user's estimator in a classifier."""

import numpy as np
import pytest
from scipy.special import ndtr

from mda import SelfTrainedMSDA
from mda.base.predictor import Prediction
from mda.calibration import AccuracyInput, ShiftAwareAccuracyEstimator, Trust
from mda.inference.active_learning import select_query_samples
from mda.quantification import ClassifierScores, MedianEMQuantifier, QuantifierInput
from tests.simulations import make_exact_estimate, simulate_scores


@pytest.mark.parametrize("separation", [0.5, 1.0, 2.0, 3.0])
def test_estimate_matches_gaussian_accuracy(separation):
    data, _ = simulate_scores((0.5, 0.5), separation, n_samples=3000)
    scores = data.views[0].target_scores
    estimate = make_exact_estimate((0.5, 0.5))
    inputs = AccuracyInput(data, estimate, scores, scores[:0], np.empty(0, int))
    trust = ShiftAwareAccuracyEstimator().estimate_accuracy(inputs)
    expected = ndtr(separation / np.sqrt(2))
    assert trust.low < expected < trust.high
    assert trust.accuracy == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("strategy", ["random", "default", "least confident"])
def test_interval_covers_accuracy_for_each_query_strategy(strategy):
    rng = np.random.default_rng(0)
    covered_count = 0
    for _ in range(25):
        y = rng.integers(2, size=1500)
        scores = (y - 0.5 + rng.normal(0, 0.5, 1500))[:, None] * [-1, 1]
        prediction = Prediction.from_scores(scores[500:])
        sort_keys = {
            "random": rng.random(1000),
            "default": ~select_query_samples(prediction, np.ones(1000, bool), 50),
            "least confident": abs(scores[500:, 1]),
        }[strategy]
        queried, unlabelled = np.split(500 + np.argsort(sort_keys, kind="stable"), [50])
        labelled = np.r_[:500, queried]
        view = ClassifierScores(scores[unlabelled], scores[labelled])
        data = QuantifierInput([view], y[labelled], np.full(2, 0.5), 0.0)
        estimate = MedianEMQuantifier().estimate_prevalence(data)
        inputs = AccuracyInput(data, estimate, scores[unlabelled], scores[queried], y[queried])
        trust = ShiftAwareAccuracyEstimator().estimate_accuracy(inputs)
        accuracy = np.mean(scores[unlabelled].argmax(1) == y[unlabelled])
        covered_count += trust.low <= accuracy <= trust.high
    assert covered_count >= 18  # At 90% coverage, this fails with probability 1/400.


def test_custom_accuracy_estimator_calibrates_probabilities(problem):
    class ConstantEstimator:
        def estimate_accuracy(self, inputs):
            return Trust(0.7, 0.6, 0.8, 0, inputs.estimate.prevalence, inputs.estimate.intervals)

    model = SelfTrainedMSDA(accuracy_estimator=ConstantEstimator()).fit(*problem)
    assert model.trust_.accuracy == 0.7
    assert model.predict_proba(problem[0][100:]).max(1).mean() == pytest.approx(0.7, abs=1e-3)
