"""TCA, KLIEP, EM and BBSE reach their papers' objectives, checked against independent solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel

from mda_baselines.peers import BBSE, EM, KLIEP, TCA
from mda_baselines.peers.mixture import fit_mixture_weights

each_correction = pytest.mark.parametrize("estimator_class", [EM, BBSE])


@pytest.fixture
def covariate_shift():
    generator = np.random.default_rng(0)
    return generator.normal(size=(40, 3)), generator.normal([1, 0, 0], 0.7, size=(30, 3))


def make_label_shift(source_prevalence, target_prevalence, n_samples=1500):
    """Return X, y and sample_domain of overlapping Gaussian classes, with the source first."""
    generator, n_classes = np.random.default_rng(0), len(source_prevalence)
    prevalences = source_prevalence, target_prevalence
    y = np.concatenate([generator.choice(n_classes, n_samples, p=p) for p in prevalences])
    X = generator.normal(size=(len(y), 4)) + 1.3 * np.eye(4)[y]
    return X, y, np.repeat([1, -1], n_samples)


@pytest.mark.parametrize("mu", [0.1, 10, 1000])
def test_tca_spans_leading_eigenvectors_of_papers_matrix(covariate_shift, mu):
    model = TCA(n_components=4, mu=mu)
    model.adapt(*covariate_shift)
    K = rbf_kernel(model.landmarks_)
    indicator = np.repeat([1 / 40, -1 / 30], [40, 30])
    penalty = np.eye(70) + mu * K @ np.outer(indicator, indicator) @ K
    scatter = K @ (np.eye(70) - 1 / 70) @ K
    eigenvalues, eigenvectors = np.linalg.eig(np.linalg.solve(penalty, scatter))
    leading = np.argsort(-eigenvalues.real)[:4]
    assert subspace_angles(model.components_, eigenvectors[:, leading].real).max() < 1e-6

    W = model.components_ / np.sqrt(np.diag(model.components_.T @ scatter @ model.components_))
    assert_allclose(W.T @ scatter @ W, np.eye(4), atol=1e-8)
    assert np.trace(W.T @ penalty @ W) == pytest.approx(np.sum(1 / eigenvalues.real[leading]))


def test_tca_mean_distance_decreases_with_mu(covariate_shift):
    source, target = covariate_shift
    distances = []
    for mu in (0.1, 10, 1000):
        model = TCA(n_components=4, mu=mu)
        source_mean = model.adapt(source, target).mean(axis=0)
        distances.append(np.linalg.norm(source_mean - model.target_features(target).mean(axis=0)))
    assert distances[0] > 2 * distances[1] > 4 * distances[2]


@pytest.mark.parametrize("gamma", [0.3, 3])
def test_kliep_objective_matches_slsqp(covariate_shift, gamma):
    source, target = covariate_shift
    model = KLIEP(gamma=gamma, n_centers=10)
    model.adapt(source, target)
    source_kernel, target_kernel = (
        rbf_kernel(X, model.centers_, gamma / 3) for X in covariate_shift
    )
    expected = minimize(
        lambda alpha: -np.log(target_kernel @ alpha).mean(),
        np.ones(10),
        method="SLSQP",
        bounds=[(1e-12, None)] * 10,
        constraints={"type": "eq", "fun": lambda alpha: (source_kernel @ alpha).mean() - 1},
        tol=1e-10,
    )
    assert model.source_weights(source).mean() == pytest.approx(1)
    assert np.log(model.source_weights(target)).mean() == pytest.approx(-expected.fun, abs=1e-5)


def test_kliep_cross_validation_selects_narrow_kernel_for_narrow_target():
    source, target = np.random.default_rng(0).normal(size=(2, 200, 2))
    wide, narrow = KLIEP(gamma=None, n_centers=20), KLIEP(gamma=None, n_centers=20)
    wide.adapt(source, target)
    narrow.adapt(source, 0.2 * target)
    assert wide.gamma_ <= 1 < narrow.gamma_


@pytest.mark.parametrize("scale", [1, 1000])
def test_mixture_weights_match_em_iteration(scale):
    generator = np.random.default_rng(0)
    log_densities = scale * (generator.normal(size=(200, 4)) + np.array([0.3, 0, 0, -5]))
    expected = np.full(4, 0.25)
    for _ in range(1000):
        expected = softmax(log_densities + np.log(expected + 1e-300), axis=1).mean(axis=0)
    assert_allclose(fit_mixture_weights(log_densities), expected, atol=1e-4)


@each_correction
@pytest.mark.parametrize(
    ("source_prevalence", "target_prevalence"),
    [([0.7, 0.3], [0.15, 0.85]), ([0.5, 0.3, 0.2], [0, 0.3, 0.7])],
)
def test_label_shift_correction_approaches_bayes_classifier(
    estimator_class, source_prevalence, target_prevalence
):
    X, y, domains = make_label_shift(source_prevalence, target_prevalence)
    model = estimator_class().fit(X, y, domains)
    X, y = X[domains < 0], y[domains < 0]
    assert_allclose(model.target_prevalence_, target_prevalence, atol=0.08)
    bayes_labels = np.argmax(np.exp(1.3 * X[:, : len(target_prevalence)]) * target_prevalence, 1)
    assert model.score(X, y) > np.mean(bayes_labels == y) - 0.015


def test_em_calibration_corrects_underconfident_classifier():
    X, y, domains = make_label_shift([0.7, 0.3], [0.15, 0.85])
    model = EM(C=1e-3).fit(X, y, domains)
    assert_allclose(model.target_prevalence_, [0.15, 0.85], atol=0.08)
    posterior_mean = model.predict_proba(X[domains < 0]).mean(axis=0)
    assert_allclose(posterior_mean, model.target_prevalence_, atol=1e-4)


def test_bbse_keeps_source_prevalence_if_confusion_matrix_is_singular():
    y, domains = np.resize([0, 0, 0, 1], 80), np.repeat([1, -1], 40)
    model = BBSE().fit(np.ones((80, 2)), y, domains)
    assert_allclose(model.target_prevalence_, [0.75, 0.25])


@each_correction
def test_label_shift_correction_accepts_class_with_one_sample(estimator_class):
    X, y, domains = make_label_shift([0.5, 0.5], [0.5, 0.5], n_samples=50)
    labels = np.array(["ham", "spam", "other"])[np.r_[2, y[1:]]]
    model = estimator_class().fit(X, labels, domains)
    assert model.classes_.tolist() == ["ham", "other", "spam"]
    assert np.isfinite(model.decision_function(X)).all()
