import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mda import SelfTrainedMSDA

N_SAMPLES = 300


def make_domains(n_sources):
    """Return shifted copies of a two-class problem. The last domain is the target."""
    random = np.random.default_rng(0)
    domains = np.repeat([*range(1, n_sources + 1), -1], N_SAMPLES)
    y = random.integers(2, size=len(domains))
    X = random.normal(size=(len(y), 40))
    X[:, :10] += y[:, None]
    X[:, 10:] += 3.0 * (domains == 2)[:, None]  # The second source is furthest from the target.
    return X, y, domains


def fit_and_score(X, training_labels, y, domains, labelled=None):
    model = SelfTrainedMSDA().fit(X, training_labels, domains, labelled)
    return model.source_weights_, model.score(X[domains < 0], y[domains < 0])


def test_consistent_sources_have_full_weight():
    X, y, domains = make_domains(3)
    assert_array_equal(fit_and_score(X, y, y, domains)[0], [1, 1, 1])


@pytest.mark.parametrize("n_sources", [2, 3])
@pytest.mark.parametrize("corrupt", [np.random.default_rng(1).permutation, lambda y: 1 - y])
def test_misleading_source_is_ignored(n_sources, corrupt):
    X, y, domains = make_domains(n_sources)
    labels = y.copy()
    labels[domains == 2] = corrupt(y[domains == 2])
    weights, accuracy = fit_and_score(X, labels, y, domains)
    assert_array_equal(weights, [1, 0, 1][:n_sources])
    assert accuracy > 0.88


def test_target_labels_decide_between_contradicting_sources():
    X, y, domains = make_domains(2)
    labels = np.where(domains == 1, 1 - y, y)
    labelled = np.arange(len(y)) < 2 * N_SAMPLES + 30
    assert_array_equal(fit_and_score(X, labels, y, domains, labelled)[0], [0, 1])


def test_sources_of_one_class_each_are_kept():
    X, y, domains = make_domains(1)
    weights, accuracy = fit_and_score(X, y, y, np.where(domains > 0, y + 1, -1))
    assert_array_equal(weights, [1, 1])
    assert accuracy > 0.88


def test_ignored_source_still_provides_its_exclusive_classes():
    X, y, domains = make_domains(1)
    is_third_class = np.arange(len(y)) % 3 == 0
    y[is_third_class] = 2
    X[is_third_class, 10:20] += 1.5
    # The second source is nearly all of that class, so its ridge gives no evidence.
    domains[is_third_class & (domains > 0)] = 2
    y[0] = 0
    model = SelfTrainedMSDA().fit(X, y, domains)
    assert_array_equal(model.source_weights_, [1, 0])
    assert np.mean(model.predict(X[is_third_class & (domains < 0)]) == 2) > 0.9
