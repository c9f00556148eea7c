"""A user's quantifier and decision rule, passed to `SelfTrainedMSDA`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mda
from mda import SelfTrainedMSDA
from mda.errors import InputError
from mda.quantification import Decision, PrevalenceEstimate
from tests.simulations import make_dense_task, make_exact_estimate


class AdjustedCount:
    """Classify and count, corrected by the validation confusion matrix (Forman 2005)."""

    def estimate_prevalence(self, data):
        view, identity = data.views[0], np.eye(data.n_classes)
        confusion = identity[view.validation_scores.argmax(1)].T @ identity[data.y]
        rates = identity[view.target_scores.argmax(1)].mean(0)
        prevalence = np.linalg.lstsq(confusion / confusion.sum(0), rates)[0].clip(0)
        prevalence /= prevalence.sum()
        margin = 1.645 * np.sqrt(rates * (1 - rates) / len(view.target_scores))
        intervals = np.c_[prevalence - margin, prevalence + margin].clip(0, 1)
        return PrevalenceEstimate(prevalence, intervals)


class ConstantQuantifier:
    def __init__(self, prevalence):
        self.prevalence = prevalence

    def estimate_prevalence(self, data):
        return make_exact_estimate(self.prevalence)


class TopQuartileRule:
    def decide(self, data, estimate):
        return Decision(1.0, np.array([0.75, 0.25]))


@pytest.mark.parametrize("prevalence", [(0.2, 0.8), (0.6, 0.3, 0.1)])
def test_custom_quantifier_adapts_to_prior_shift(prevalence):
    X, y, domains = make_dense_task(prevalence, None)
    model = SelfTrainedMSDA(quantifier=AdjustedCount()).fit(X, y, domains)
    assert_allclose(model.target_shares_, prevalence, atol=0.1)
    assert model.score(X[600:], y[600:]) > 0.9


def test_custom_estimate_is_reported_unchanged():
    model = SelfTrainedMSDA(quantifier=ConstantQuantifier((0.3, 0.7)))
    model.fit(*make_dense_task((0.5, 0.5), None))
    assert_allclose(model.target_shares_, [0.3, 0.7])
    assert_allclose(model.trust_.share_ranges, [[0.3, 0.3], [0.7, 0.7]])


def test_leaderboard_distinguishes_quantifiers(corpus, tmp_path):
    accuracies = []
    for prevalence in ((0.5, 0.5), (0.98, 0.02)):
        methods = {"custom": SelfTrainedMSDA(quantifier=ConstantQuantifier(prevalence))}
        table = mda.leaderboard(corpus, methods, pairs="a:b", out=tmp_path)
        accuracies.append(table.accuracy.item())
    assert accuracies[0] > accuracies[1] + 0.05


def test_custom_decision_rule_sets_predicted_prevalence():
    X, y, domains = make_dense_task((0.5, 0.5), None)
    model = SelfTrainedMSDA(decision_rule=TopQuartileRule()).fit(X, y, domains)
    assert model.predict(X[600:]).mean() == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("parameter", ["quantifier", "decision_rule", "accuracy_estimator"])
def test_component_without_required_method_is_rejected(problem, parameter):
    with pytest.raises(InputError, match=parameter):
        SelfTrainedMSDA(**{parameter: "bayesian"}).fit(*problem)
