import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from mda.calibration.temperature_scaling import compute_probabilities, fit_inverse_temperature


@pytest.fixture
def scores():
    return np.random.default_rng(0).normal(0, 40, (300, 1))


@pytest.mark.parametrize("accuracy", [0.55, 0.8, 0.97])
def test_mean_confidence_equals_requested_accuracy(scores, accuracy):
    inverse_temperature = fit_inverse_temperature(scores, accuracy)
    probabilities = compute_probabilities(scores, inverse_temperature)
    assert_allclose(probabilities[:, 1], expit(inverse_temperature * scores[:, 0]))
    assert probabilities.max(1).mean() == pytest.approx(accuracy)


@pytest.mark.parametrize(("accuracy", "expected"), [(0.2, 0.5), (1.0, 1.0)])
def test_unreachable_accuracy_gives_nearest_confidence(scores, accuracy, expected):
    probabilities = compute_probabilities(scores, fit_inverse_temperature(scores, accuracy))
    assert probabilities.max(1).mean() == pytest.approx(expected, abs=0.01)


def test_outlier_does_not_flatten_other_probabilities(scores):
    scores[0] = 1e12
    probabilities = compute_probabilities(scores, fit_inverse_temperature(scores, 0.9))
    assert probabilities.max(1).mean() == pytest.approx(0.9)
