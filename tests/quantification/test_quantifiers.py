"""Each quantifier alone, on simulated scores with a known prevalence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mda.quantification import MedianEMQuantifier
from tests.simulations import simulate_scores

pytestmark = pytest.mark.parametrize("quantifier", [MedianEMQuantifier()], ids=repr)


@pytest.mark.parametrize("prevalence", [(0.5, 0.5), (0.1, 0.9), (0.75, 0.25), (0.6, 0.3, 0.1)])
def test_estimate_recovers_prevalence(quantifier, prevalence):
    estimate = quantifier.estimate_prevalence(simulate_scores(prevalence)[0])
    assert_allclose(estimate.prevalence, prevalence, atol=0.05)
    assert estimate.prevalence.sum() == pytest.approx(1)


def test_interval_covers_prevalence(quantifier):
    covered_count = 0
    for seed, fraction in enumerate(np.linspace(0.1, 0.9, 20)):
        data, _ = simulate_scores((fraction, 1 - fraction), seed=seed)
        lower, upper = quantifier.estimate_prevalence(data).intervals[0]
        covered_count += lower <= fraction <= upper
        assert upper - lower < 0.4
    assert covered_count >= 16


def test_interval_is_wide_for_uninformative_scores(quantifier):
    data, _ = simulate_scores((0.2, 0.8), separation=0.01)
    lower, upper = quantifier.estimate_prevalence(data).intervals[0]
    assert upper - lower > 0.5
