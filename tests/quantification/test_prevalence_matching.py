import numpy as np
import pytest
from numpy.testing import assert_allclose

from mda.quantification.prevalence_matching import fit_class_thresholds, match_prevalence
from mda.quantification.scores import compute_margins

pytestmark = pytest.mark.parametrize(
    "prevalence", [(0.3, 0.7), (0, 1), (0.5, 0.1, 0.4), (0.6, 0, 0.1, 0.3)]
)


@pytest.fixture
def logits(prevalence):
    return np.random.default_rng(0).normal(size=(500, len(prevalence)))


def test_thresholded_labels_have_requested_prevalence(logits, prevalence):
    labels = (logits + fit_class_thresholds(logits, np.array(prevalence))).argmax(1)
    assert_allclose(np.bincount(labels, minlength=len(prevalence)) / 500, prevalence, atol=0.005)


def test_mean_probability_equals_requested_prevalence(logits, prevalence):
    probabilities = match_prevalence(logits, np.array(prevalence))
    assert_allclose(probabilities.mean(0), prevalence, atol=0.002)
    assert_allclose(probabilities.sum(1), 1)


def test_threshold_does_not_fall_on_tied_samples(logits, prevalence):
    logits[100:] = logits[100]
    biased = logits + fit_class_thresholds(logits, np.array(prevalence))
    assert compute_margins(biased).min() > 1e-9
