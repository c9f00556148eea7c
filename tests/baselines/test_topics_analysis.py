"""The measures of the topic analysis, and the leak experiment's control."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from benchmarks.reports.topic_analysis import d_prime, simulated_accuracy, topic_polarity
from benchmarks.reports.topic_leak import experiment
from mda_baselines.topics import Opinions


def test_a_topics_polarity_is_the_weight_of_its_opinion_words():
    model = SimpleNamespace(components_=np.array([[6.0, 1, 3], [0, 2, 2]]))
    opinions = Opinions(lexicon=(["good", "fine"], ["bad"])).fit()
    assert_allclose(topic_polarity(model, ["good", "bad", "pan"], opinions), [[0.6, 0.1], [0, 0.5]])


def test_d_prime_is_separation_over_spread():
    values = np.array([[-1.0, 0], [1, 2], [3, 0], [17, 2]])
    assert_allclose(d_prime(values, np.array([0, 0, 1, 1])), [10 / 5, 0])


@pytest.mark.parametrize("d_primes", [(0, 0), (2, 0), (1, 1.5)])
def test_the_simulation_agrees_with_the_bayes_rate(d_primes):
    assert simulated_accuracy(d_primes) == pytest.approx(
        norm.cdf(np.hypot(*d_primes) / 2), abs=0.01
    )


def test_on_meaningless_labels_only_a_leak_beats_chance():
    random = np.random.default_rng(0)
    texts = np.array(
        [" ".join(f"w{i}" for i in row) for row in random.integers(900, size=(160, 20))]
    )
    found = experiment(texts, np.arange(160) % 2, np.arange(160) // 80, n_topics=8)
    assert found["no leak"].between(38, 62).all()
    assert found["LDAs before the folds", "tuned", "fisher"] > 80
