import numpy as np
import pytest

from mda import SelfTrainedMSDA
from mda.errors import InputError
from tests.simulations import make_dense_task


@pytest.mark.parametrize("source_logit_weight", [0.5, -20])
def test_failed_self_training_does_not_degrade_accuracy(monkeypatch, source_logit_weight):
    """A negative weight makes the pseudo-labels the opposite of the source classifier's."""
    monkeypatch.setattr("mda.heads.pseudo_labelling.SOURCE_LOGIT_WEIGHT", source_logit_weight)
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5))
    model = SelfTrainedMSDA().fit(X, y, domains, np.arange(1200) < 650)
    assert model.score(X[650:], y[650:]) > 0.9


def test_fit_skips_self_training_below_min_target_samples(reviews):
    X, y = reviews(400, 0)
    indices = np.r_[:400, 1, 3]
    model = SelfTrainedMSDA().fit(X[indices], y[indices], np.repeat([1, -1], [400, 2]))
    assert not model.self_trained_
    assert model.score(X[[1, 3]], y[[1, 3]]) == 1


def test_accuracy_estimate_uses_cross_fitted_target_labels():
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5))
    noise = np.random.default_rng(0).normal(size=(1200, 400))
    y[600:700] = np.random.default_rng(1).integers(2, size=100)
    model = SelfTrainedMSDA().fit(np.c_[X, noise], y, domains, np.arange(1200) < 700)
    assert model.trust_.n_labels == 100
    assert model.trust_.accuracy < 0.7


def test_repeated_target_sample_does_not_skew_other_predictions():
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5), n_samples=300)
    indices = np.r_[:600, [300] * 600]
    model = SelfTrainedMSDA().fit(X[indices], y[indices], domains[indices])
    assert model.score(X[300:], y[300:]) > 0.93


@pytest.mark.parametrize("metric", ["balanced-accuracy", "macro-f1"])
def test_metric_does_not_split_small_target_of_one_class(metric):
    X, y, domains = make_dense_task((1, 0), (0.8, 0.2), separation=4.0, n_samples=300)
    model = SelfTrainedMSDA(metric=metric).fit(X[:305], y[:305], domains[:305])
    assert model.score(X[300:], y[300:]) > 0.95
    assert model.score(X[y == 1], y[y == 1]) > 0.95


def test_shares_of_only_unlearnable_classes_are_rejected():
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5), n_samples=50)
    y[0] = 2
    with pytest.raises(InputError, match="under two labelled rows"):
        SelfTrainedMSDA(shares={2: 1}).fit(X, y, domains)
