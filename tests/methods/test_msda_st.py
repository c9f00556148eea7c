"""`SelfTrainedMSDA` end to end, with its default quantifier and decision rule."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mda import SelfTrainedMSDA, load_model, save_model
from mda.errors import InputError
from mda.features.views import FeatureView
from mda.quantification import AgreementRule
from tests.conftest import make_reviews
from tests.simulations import make_dense_task


def stack_domains(X_source, y_source, X_target, y_target):
    domains = np.repeat([1, -1], [len(y_source), len(y_target)])
    return sp.vstack([X_source, X_target]), np.r_[y_source, y_target], domains


def make_sparse_task(target_prevalence, n_samples=400):
    """Return X, y and sample_domain, with a balanced source."""
    n_classes = len(target_prevalence)
    source = make_reviews(n_samples, 0, n_classes=n_classes)
    X, y = make_reviews(n_samples * n_classes, 1, n_classes=n_classes)
    class_counts = (n_samples * np.array(target_prevalence)).astype(int)
    indices = np.concatenate(
        [np.flatnonzero(y == label)[:count] for label, count in enumerate(class_counts)]
    )
    return stack_domains(*source, X[indices], y[indices])


def compute_target_accuracy(model, X, y, domains):
    return model.fit(X, y, domains).score(X[domains < 0], y[domains < 0])


@pytest.mark.parametrize("prevalence", [(0.5, 0.5), (0.2, 0.8), (0.85, 0.15), (1 / 3,) * 3])
def test_sparse_fit_recovers_prevalence_and_outperforms_logistic_regression(prevalence):
    (X, y, domains), model = make_sparse_task(prevalence), SelfTrainedMSDA()
    baseline = LogisticRegression().fit(X[:400], y[:400]).score(X[400:], y[400:])
    assert compute_target_accuracy(model, X, y, domains) > baseline + 0.03
    assert_allclose(model.target_shares_, prevalence, atol=0.1)
    lower, upper = model.trust_.share_ranges.T
    assert np.all((lower < prevalence) & (prevalence < upper))


@pytest.mark.parametrize("prevalence", [(0.1, 0.9), (0.6, 0.3, 0.1)])
def test_prevalence_estimation_improves_accuracy_under_prior_shift(prevalence):
    task = make_sparse_task(prevalence)
    # Halves of this 60-term vocabulary correlate at about 0.2, where the default rule holds back.
    model = SelfTrainedMSDA(decision_rule=AgreementRule(full_agreement=0.2))
    accuracy = compute_target_accuracy(model, *task)
    baseline = compute_target_accuracy(model.set_params(estimate_shares=False), *task)
    assert accuracy > baseline + 0.03


def test_fit_ignores_target_labels():
    X, y, domains = make_sparse_task((0.5, 0.5))
    flipped = np.where(domains < 0, 1 - y, y)
    expected = SelfTrainedMSDA().fit(X, y, domains).decision_function(X)
    assert_array_equal(SelfTrainedMSDA().fit(X, flipped, domains).decision_function(X), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_small_source_does_not_invert_labels(n_classes):
    for seed in range(5):
        source = make_reviews(4 * n_classes, 0, seed, n_classes)
        task = stack_domains(*source, *make_reviews(200, 0, seed, n_classes))
        assert compute_target_accuracy(SelfTrainedMSDA(), *task) > 0.7


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_absent_from_target_is_rarely_predicted(n_classes):
    X, y = make_reviews(400, 0, 1, n_classes)
    task = stack_domains(*make_reviews(400, 0, 0, n_classes), X[y > 0], y[y > 0])
    assert compute_target_accuracy(SelfTrainedMSDA(), *task) > 0.9


@pytest.mark.parametrize("n_classes", [2, 3, 10])
@pytest.mark.parametrize("imbalanced_domain", ["source", "target", "both"])
def test_dense_fit_adapts_to_prior_shift(n_classes, imbalanced_domain):
    uniform = np.full(n_classes, 1 / n_classes)
    imbalanced = np.geomspace(1, 9, n_classes)
    imbalanced /= imbalanced.sum()
    source_prevalence = uniform if imbalanced_domain == "target" else imbalanced
    target_prevalence = uniform if imbalanced_domain == "source" else imbalanced[::-1]
    X, y, domains = make_dense_task(target_prevalence, source_prevalence, domain_shift=0)
    ridge = make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced"))
    baseline = ridge.fit(X[:600], y[:600]).score(X[600:], y[600:])
    model = SelfTrainedMSDA()
    assert compute_target_accuracy(model, X, y, domains) > baseline - 0.04
    assert_allclose(model.target_shares_, target_prevalence, atol=0.1)


def test_uninformative_features_give_source_majority_class_and_wide_prevalence_interval():
    task, model = make_dense_task((0.1, 0.9), (0.1, 0.9), separation=0.0), SelfTrainedMSDA()
    assert compute_target_accuracy(model, *task) > 0.85
    assert np.ptp(model.trust_.share_ranges[1]) > 0.5


def test_known_prevalence_or_target_labels_resolve_unidentifiable_shift():
    X, y, domains = make_dense_task((0.9, 0.1), (0.2, 0.8), separation=0.5)
    labels = np.array(["neg", "pos"])[y]
    unsupervised = SelfTrainedMSDA().fit(X, labels, domains)
    with_prevalence = SelfTrainedMSDA(shares={"pos": 0.1}).fit(X, labels, domains)
    with_labels = SelfTrainedMSDA().fit(X, labels, domains, np.arange(1200) < 650)
    baseline = unsupervised.score(X[650:], labels[650:])
    for model in (with_prevalence, with_labels):
        assert model.score(X[650:], labels[650:]) > max(0.85, baseline + 0.1)
    assert_allclose(with_prevalence.target_shares_, [0.9, 0.1])


def test_empty_samples_do_not_bias_prevalence():
    X, y, domains = make_sparse_task((0.5, 0.5))
    X = sp.vstack([X, sp.csr_matrix((200, X.shape[1]), dtype=X.dtype)])
    model = SelfTrainedMSDA().fit(X, np.r_[y, [0] * 200], np.r_[domains, [-1] * 200])
    assert_allclose(model.target_shares_, 0.5, atol=0.03)


@pytest.mark.parametrize("separation", [0.5, 1.0, 3.0])
@pytest.mark.parametrize(("domain_shift", "tolerance"), [(0, 0.05), (0.5, 0.1)])
def test_accuracy_interval_contains_true_accuracy(separation, domain_shift, tolerance):
    """Under covariate shift the probabilities are deliberately less confident."""
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5), separation, domain_shift=domain_shift)
    model = SelfTrainedMSDA()
    accuracy = compute_target_accuracy(model, X, y, domains)
    assert model.trust_.low - 0.02 < accuracy < model.trust_.high + 0.02
    assert model.predict_proba(X[600:]).max(1).mean() == pytest.approx(accuracy, abs=tolerance)


@pytest.mark.parametrize(
    ("metric", "scorer"),
    [
        ("macro-f1", partial(f1_score, average="macro")),
        ("balanced-accuracy", balanced_accuracy_score),
    ],
)
def test_metric_with_target_labels_keeps_rare_classes(metric, scorer):
    X, y, domains = make_dense_task((0.85, 0.1, 0.05), None, separation=1.0)
    is_labelled = np.arange(1200) < 650
    baseline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    expected = scorer(y[650:], baseline.fit(X[:650], y[:650]).predict(X[650:]))
    predicted = SelfTrainedMSDA(metric=metric).fit(X, y, domains, is_labelled).predict(X[650:])
    assert np.bincount(predicted, minlength=3).min() >= 10
    assert scorer(y[650:], predicted) > expected - 0.04


@pytest.mark.parametrize("separation", [0.0, 3.0])
def test_embedding_counts_as_agreement_only_if_it_is_informative(separation):
    """The terms are noise, and the embedding's columns are redundant."""
    rng = np.random.default_rng(0)
    y, domains = np.arange(800) % 2, np.repeat([1, -1], 400)
    terms = sp.random(800, 200, density=0.05, rng=rng).toarray()
    terms[:400, 0] += 0.5 * y[:400]
    factors = rng.normal(size=(800, 5)) + separation * np.eye(2, 5)[y]
    X = sp.csr_matrix(np.c_[terms, factors @ rng.normal(size=(5, 40))])
    views = FeatureView("terms", 200), FeatureView("embedding", 40)
    rule = AgreementRule(distance_range=(-1, 0))  # Require agreement, though nothing has shifted.
    model = SelfTrainedMSDA(feature_views=views, decision_rule=rule)
    model.fit(X, y, domains)
    assert ("disagree" in model.held_back_) == (separation == 0)


def test_sketched_layers_approximate_exact_ones_and_can_be_saved(tmp_path):
    X, y, domains = stack_domains(*make_reviews(300, 0, d=700), *make_reviews(300, 1, d=700))
    sketched, exact = (SelfTrainedMSDA(max_rank=rank).fit(X, y, domains) for rank in (190, None))
    assert (sketched.transformer_.solver_, exact.transformer_.solver_) == ("sketch", "dual")
    scores = sketched.decision_function(X)
    assert np.corrcoef(scores, exact.decision_function(X))[0, 1] > 0.99
    save_model(sketched, tmp_path / "model")
    assert_allclose(load_model(tmp_path / "model").decision_function(X), scores, atol=1e-3)


def test_layers_are_exact_with_more_rows_than_terms():
    model = SelfTrainedMSDA(max_rank=10).fit(*make_sparse_task((0.5, 0.5)))
    assert model.transformer_.solver_ == "primal"


@pytest.mark.parametrize(
    "widths",
    [
        [("terms", 50)],
        [("embedding", 10), ("terms", 50)],
        [("tabular", 30), ("tabular", 30)],
        [("terms", 60), ("tabular", 0)],
        [("words", 60)],
    ],
)
def test_invalid_feature_views_are_rejected(widths):
    model = SelfTrainedMSDA(feature_views=[FeatureView(*view) for view in widths])
    with pytest.raises(InputError, match="feature_views"):
        model.fit(*make_dense_task((0.5, 0.5), (0.5, 0.5), n_samples=20))


def test_outlying_target_sample_does_not_degrade_other_predictions():
    X, y, domains = make_dense_task((0.5, 0.5), (0.5, 0.5), n_samples=300)
    X[400] = 1e8
    assert compute_target_accuracy(SelfTrainedMSDA(), X, y, domains) > 0.93
