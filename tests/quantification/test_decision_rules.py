"""The decision rule alone, on simulated scores."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mda.quantification import AgreementRule, DecisionInput
from mda.quantification.scores import compute_predicted_prevalence
from tests.simulations import make_exact_estimate, simulate_scores

PREVALENCE = (0.8, 0.15, 0.05)


@pytest.fixture
def data():
    """The adapted classifier is the Bayes classifier, and a second view confirms it."""
    scores = simulate_scores(PREVALENCE, separation=1.2)[0].views[0].target_scores
    bayes_logits = scores + np.log(PREVALENCE)
    return DecisionInput(scores, bayes_logits, [bayes_logits], 0.6, fidelity=1.0, n_labels=1000)


def decide(data):
    return AgreementRule().decide(data, make_exact_estimate(PREVALENCE))


def test_confirmed_change_is_made_in_full(data):
    decision = decide(data)
    assert (decision.adapted_weight, decision.held_back) == (1, "")
    assert_allclose(decision.class_fractions, compute_predicted_prevalence(data.adapted_logits))


def test_without_agreement_the_plain_classifier_is_kept(data):
    decision = decide(replace(data, agreement=0.0))
    assert decision.adapted_weight == 0
    assert_allclose(decision.class_fractions, compute_predicted_prevalence(data.plain_logits))
    assert "disagree" in decision.held_back


def test_unconfirmed_counts_stay_with_the_plain_classifier(data):
    decision = decide(replace(data, view_logits=[data.plain_logits]))
    assert decision.adapted_weight == 1
    assert_allclose(decision.class_fractions, compute_predicted_prevalence(data.plain_logits))
    assert "supports only 0%" in decision.held_back


def test_stable_ranking_makes_part_of_an_unconfirmed_change(data):
    decision = decide(replace(data, view_logits=[data.plain_logits], stability=1.0))
    plain, adapted = map(compute_predicted_prevalence, (data.plain_logits, data.adapted_logits))
    assert_allclose(decision.class_fractions, 0.4 * plain + 0.6 * adapted)


def test_low_fidelity_replaces_self_training_with_the_source_classifier(data):
    decision = decide(replace(data, fidelity=0.6))
    assert (decision.adapted_weight, decision.source_weight) == (0, 1)
    assert "diverged from the source" in decision.held_back


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"n_labels": 100}, "only 100"), ({"has_independent_views": False}, "no independent")],
)
def test_weak_evidence_halves_the_move(data, change, reason):
    decision = decide(replace(data, **change))
    assert decision.adapted_weight == pytest.approx(0.5)
    assert reason in decision.held_back


@pytest.mark.parametrize(("offset", "is_attributed_to_drift"), [(0.02, True), (0.3, False)])
def test_only_a_small_change_of_counts_is_attributed_to_drift(data, offset, is_attributed_to_drift):
    adapted_fractions = compute_predicted_prevalence(data.adapted_logits)
    source_prevalence = adapted_fractions + np.array([-offset, offset, 0])
    decision = decide(replace(data, source_prevalence=source_prevalence))
    expected = source_prevalence if is_attributed_to_drift else adapted_fractions
    assert_allclose(decision.class_fractions, expected, atol=0.002)


def test_dense_counts_need_no_confirmation_without_covariate_shift(data):
    unconfirmed = replace(data, view_logits=[data.plain_logits], has_independent_views=False)
    decision = decide(replace(unconfirmed, agreement=0.0, domain_distance=0.0))
    assert_allclose(decision.class_fractions, compute_predicted_prevalence(data.adapted_logits))
    assert decision.held_back == ""


@pytest.mark.parametrize(("term_agreement", "embedding_weight"), [(0, 1), (0.25, 0.5), (0.6, 0)])
def test_counts_follow_the_embedding_where_terms_disagree(data, term_agreement, embedding_weight):
    changes = {"embedding_logits": data.plain_logits, "term_agreement": term_agreement}
    embedding, terms = map(compute_predicted_prevalence, (data.plain_logits, data.adapted_logits))
    expected = embedding_weight * embedding + (1 - embedding_weight) * terms
    assert_allclose(decide(replace(data, **changes)).class_fractions, expected)
