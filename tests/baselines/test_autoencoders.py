"""What is particular to each of the review's autoencoders, ensembles and bilingual systems."""

import sys
from importlib import import_module

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import mda
from mda import MSDA, AdaptedClassifier, registry
from mda.errors import InputError, TooLargeError
from mda.linalg import dense, to_device
from mda.methods import BMFL, Rows
from mda.methods.configuration import apply_settings, build_estimator
from mda_baselines import (
    SBDA,
    SDA,
    Bagged,
    BilingualAE,
    CompositeDA,
    DAEFusion,
    FineTunedSAE,
    ScheDA,
)
from mda_baselines.sgd.corruption import Masking, OneSide
from mda_baselines.sgd.training import Trainer
from tests import fake_cupy
from tests.base.test_sklearn import failed_checks, with_domains
from tests.conftest import make_reviews

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"learning_rate": 0.02, "max_epochs": 30}
NAMES = np.array(["bad", "fair", "good"])
BILINGUAL = ["dae-fusion", "bilingual-ae"]
METHODS = [
    *["ae", "dae", "scheda", "composite-da", "sbda", "sparse-sae", "sparse-sae-control"],
    *["bagged-sae", "bmfl", *BILINGUAL],
]


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=pytest.mark.gpu)])
def cupy(request, monkeypatch):
    if request.param == "stand-in":
        for name, module in fake_cupy.modules().items():
            monkeypatch.setitem(sys.modules, name, module)
    return import_module("cupy")


def one_language(n_classes):
    (Xs, ys), (Xt, yt) = (make_reviews(200, 0, seed, n_classes) for seed in (0, 1))
    return sp.vstack([Xs, Xt], "csr").sign(), np.r_[ys, yt], np.repeat([1, -1], 200), None


def two_languages(n_classes, edge=60):
    """200 source rows, 200 target rows and 200 pairs. Translation reverses the columns."""
    (Xs, ys), (Xt, yt), (P, yp) = (make_reviews(200, 0, seed, n_classes) for seed in range(3))
    X = sp.bmat([[Xs[:, :edge], None], [None, Xt[:, ::-1]], [P[:, :edge], P[:, ::-1]]], "csr")
    return X.sign(), np.r_[ys, yt, yp], np.repeat([1, -1, 1], 200), np.arange(600) < 200


def fit_and_score(name, n_classes, **settings):
    X, y, domains, labelled = (two_languages if name in BILINGUAL else one_language)(n_classes)
    model = apply_settings(
        build_estimator(registry.methods[name]), QUICK | {"width": 0.5} | settings
    )
    model.fit(X, NAMES[y], domains, labelled)
    return model, X, model.score(X[200:400], NAMES[y[200:400]])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", METHODS)
def test_each_learns_any_number_of_classes(name, n_classes):
    assert fit_and_score(name, n_classes)[2] > 0.8
    assert "default" not in registry.methods[name].groups


@pytest.mark.parametrize("name", METHODS)
def test_each_learns_on_cuda_and_no_step_copies_to_the_host(name, cupy, monkeypatch):
    epoch = Trainer.epoch

    def guarded(*args):
        with monkeypatch.context() as inside:
            for way_to_the_host in ("get", "__bool__"):  # Only the stand-in can lose them.
                inside.setattr(fake_cupy.ndarray, way_to_the_host, None)
            return epoch(*args)

    monkeypatch.setattr(Trainer, "epoch", guarded)
    model, X, accuracy = fit_and_score(name, 3, device="cuda")
    assert accuracy > 0.8
    assert isinstance(model.decision_function(to_device(X, "cuda")), cupy.ndarray)


def test_a_plain_autoencoder_reconstructs_what_noise_would_hide():
    X = np.random.default_rng(0).random((400, 6)) < 0.5
    plain, noisy = (SDA(noise=p, width=2, learning_rate=0.05).fit(X) for p in (0, 0.8))
    assert min(plain.loss_curves_[0]) < 0.1 * min(noisy.loss_curves_[0])


def test_sparsity_silences_units(problem):
    plain, sparse = (SDA(noise=0, sparsity=s, **QUICK).fit_transform(problem[0]) for s in (0, 1))
    assert 0 < (sparse > 0).mean() < 0.6 * (plain > 0).mean()


def test_scheda_lowers_the_noise_on_the_same_weights(problem, monkeypatch):
    stages = []
    monkeypatch.setattr(ScheDA, "train", lambda self, model, *_: stages.append(model) or [])
    ScheDA(noise=0.8, lowest_noise=0.2, n_levels=4, n_layers=2).fit(problem[0])
    *first, upper = stages
    assert_allclose([model.corrupt.probability for model in first], [0.8, 0.6, 0.4, 0.2])
    assert all(model.encoder is first[0].encoder is not upper.encoder for model in first)


@pytest.mark.parametrize("kind", [ScheDA, CompositeDA])
def test_one_level_of_noise_is_a_denoising_autoencoder(kind, problem):
    one = kind(noise=0.6, n_levels=1, **QUICK).fit_transform(problem[0])
    assert_allclose(one, SDA(noise=0.6, width=0.25, **QUICK).fit_transform(problem[0]), atol=1e-5)


def test_each_group_of_a_composite_code_has_its_own_noise():
    X = np.ones((500, 40))
    model = CompositeDA(noise=0.9, lowest_noise=0, n_levels=3, width=0.15).autoencoder(X, Rows(X))
    model.encoder.matrix[...] = 1 / 40
    code, _ = model.encode(X, np.random.default_rng(0))
    p = np.repeat([0.9, 0.45, 0], 2)
    assert_allclose(code.var(0), p / (1 - p) / 40, rtol=0.2, atol=1e-12)


def test_sbda_keeps_the_class_where_a_plain_code_keeps_what_is_common():
    random = np.random.default_rng(0)
    y, topics = random.integers(2, size=600), random.integers(2, size=(600, 4))
    X, domains = np.c_[y, topics.repeat(8, axis=1)], np.repeat([1, -1], 300)
    settings = {"noise": 0, "width": 0.1, "learning_rate": 0.02, "max_epochs": 200}
    supervised, plain = (
        AdaptedClassifier(stack).fit(X, y, domains).score(X[300:], y[300:])
        for stack in (SBDA(variance=0, **settings), SDA(**settings))
    )
    assert supervised > 0.95 > 0.75 > plain


def test_sbdas_loss_comes_from_the_ridge_posterior_of_the_labelled_rows(problem):
    X, y, domains = problem
    rows = Rows.from_encoded(X.astype(float), domains < 0, np.where(domains < 0, -1, y))
    [head] = SBDA(ridge=2, variance=3, dtype="float64").autoencoder(rows.input, rows).heads
    Z = dense(X[:100], float) - dense(X[:100], float).mean(0)
    precision = Z.T @ Z + 2 * np.square(Z).sum(0).mean() * np.eye(60)
    theta = np.linalg.solve(precision, Z.T @ (2 * y[:100] - 1))
    assert_allclose(head.criterion.theta[:, 0], theta, atol=1e-9)
    assert_allclose(head.criterion.variances, 3 / precision.diagonal())


def test_fine_tuning_starts_from_the_stack_and_moves_every_layer(problem):
    X, y, domains = problem
    model = FineTunedSAE(width=0.5, **QUICK)
    shared = {k: v for k, v in model.get_params().items() if k != "pretrain"}
    stack = SDA(**shared, upper_noise=0, output="last").fit(X)
    rows = Rows.from_encoded(X, domains < 0, np.where(domains < 0, -1, y))
    start = model.network(X, rows)
    assert_allclose(start.encode(X, None)[0], stack.transform(X), atol=1e-5)
    assert start.X.shape[0] == 100
    for before, after in zip(start.layers, model.fit(*problem).encoder_.maps, strict=False):
        assert 0 < abs(after.maps[0].weights - before.matrix).mean() < 0.5


def test_a_sparsity_that_silences_every_unit_is_warned_of(problem):
    with pytest.warns(UserWarning, match="Lower sparsity from 100"):
        FineTunedSAE(sparsity=100, **QUICK).fit(*problem)


def test_only_pretraining_reads_the_targets_rows(problem):
    X, y, domains = problem
    for pretrain in (True, False):
        model = FineTunedSAE(pretrain=pretrain, **QUICK)
        first, second = (
            model.fit(sp.vstack([X[:100], target]), y, domains).decision_function(X)
            for target in (X[100:], X[:100])
        )
        assert np.array_equal(first, second) != pretrain


def test_bagged_members_see_different_rows_of_every_class_and_vote(problem, monkeypatch):
    X, y, domains = problem
    y, seen, fit = np.r_[2, y[1:]], [], AdaptedClassifier.fit_rows
    monkeypatch.setattr(AdaptedClassifier, "fit_rows", lambda s, r: seen.append(r) or fit(s, r))
    model = Bagged(AdaptedClassifier(), n_members=7).fit(X, y, domains)
    assert len({rows.input.data.tobytes() for rows in seen}) == 7
    assert all(110 < len(rows.y) < 145 and len(rows.classes) == 3 for rows in seen)
    votes = np.array([member.predict(X) for member in model.members_])
    assert np.ptp(votes, axis=0).any()
    assert_array_equal(model.predict(X), [np.bincount(row).argmax() for row in votes.T])


def test_one_round_of_bmfl_with_equal_weights_is_msda(problem):
    boosted = BMFL(n_rounds=1, similarity=0, n_layers=2).fit(*problem)
    plain = AdaptedClassifier(MSDA(noise=0.7, n_layers=2)).fit(*problem)
    X = problem[0]
    assert_allclose(boosted.decision_function(X), plain.decision_function(X), atol=1e-4)


def test_bmfl_gives_its_mistakes_half_of_the_weight_as_adaboost_does(problem):
    X, y, domains = problem
    y = np.r_[1 - y[:15], y[15:]]
    model = BMFL(n_rounds=2, similarity=0, shrinkage=1, n_layers=1)
    wrong = clone(model).set_params(n_rounds=1).fit(X, y, domains).predict(X[:100]) != y[:100]
    first, second = model.fit(X, y, domains).row_weights_
    assert_allclose(first, 1)
    assert second[wrong].sum() == pytest.approx(50, abs=2)
    blocks = list(model.network_.compute_blocks(X))
    assert not np.allclose(*blocks, atol=0.1)


def test_bmfl_favours_source_rows_that_are_like_the_targets(problem):
    X, y, _ = problem
    [weights] = BMFL(n_rounds=1, similarity=1).fit(X, y, np.repeat([1, -1], [120, 80])).row_weights_
    assert weights[100:].mean() > 1.3 * weights[:100].mean()


def test_bmfl_stops_without_mistakes_and_outlives_a_first_round_at_chance():
    y, domains = np.tile([0, 1], 20), np.repeat([1, -1], 20)
    for X in np.eye(2)[y], np.ones((40, 2)):
        model = BMFL(n_layers=1).fit(X, y, domains)
        assert len(model.row_weights_) == 1
        assert np.isfinite(model.decision_function(X)).all()


def test_a_fitted_bmfl_is_saved_whole(tmp_path):
    model, X, _ = fit_and_score("bmfl", 3)
    mda.save_model(model, tmp_path / "model")
    loaded = mda.load_model(tmp_path / "model")
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-4)


def test_fusion_averages_a_classifier_in_each_language():
    X, y, domains, labelled = two_languages(2, edge=40)
    model = DAEFusion(SDA(**QUICK), n_source_features=40).fit(X, y, domains, labelled)
    (english, chinese), target = model.members_, X[200:400]
    assert (english.n_features_in_, chinese.n_features_in_) == (40, 60)
    translated = model.translators_[0].transform(target)
    scores = english.decision_function(translated), chinese.decision_function(target[:, 40:])
    assert all(np.mean((part > 0) == y[200:400]) > 0.8 for part in scores)
    assert_allclose(model.decision_function(target), np.mean(scores, axis=0), atol=1e-4)
    assert model.score(X[:200], y[:200]) > 0.8


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix])
def test_the_bilingual_encoder_is_shown_one_language_at_a_time(kind):
    X = kind(np.ones((100, 5)))
    shown = dense(OneSide(2, Masking(0))(X, np.random.default_rng(0)))
    assert np.unique(shown, axis=0).tolist() == [[0, 0, 1, 1, 1], [1, 1, 0, 0, 0]]
    assert X.min() == 1


def test_the_bilingual_code_of_a_document_is_near_its_translations():
    X, _, domains, _ = two_languages(2, edge=40)
    model = BilingualAE(n_source_features=40, noise=0.1, width=0.5, learning_rate=0.02)
    fitted = model.fit_transform(X, sample_domain=domains)
    assert_allclose(model.transform(X, domains), fitted, atol=1e-5)
    source, target = (model.transform(X[400:], np.full(200, side)) for side in (1, -1))
    nearest = np.square(source[:, None] - target).sum(2).argmin(1)
    assert np.mean(nearest == np.arange(200)) > 0.7


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SDA(noise=1), "noise must be at least 0 and below 1"),
        (ScheDA(n_levels=0), "n_levels must be"),
        (Bagged(LogisticRegression()), "one of mda's classifiers"),
        (DAEFusion(LogisticRegression()), "a layer stack"),
        (DAEFusion(), "no document pair"),
        (BilingualAE(), "no document pair"),
    ],
    ids=str,
)
def test_bad_input_is_named(model, cause):
    X, y, domains, _ = two_languages(2)
    with pytest.raises(InputError, match=cause):
        model.fit(X[:400], y[:400], domains[:400])


@pytest.mark.parametrize("model", [FineTunedSAE(pretrain=False), BilingualAE()], ids=str)
def test_a_network_too_large_for_memory_is_refused_at_once(model):
    X = sp.csr_matrix(([1.0, 1.0], ([0, 0], [0, 1_999_999])), (4, 2_000_000))
    with pytest.raises(TooLargeError, match="fewer features"):
        model.fit(X, [0, 1, 0, 1], [1, 1, -1, -1])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        ScheDA(max_epochs=2),
        CompositeDA(max_epochs=2),
        with_domains(SBDA)(max_epochs=2),
        with_domains(FineTunedSAE)(width=5, learning_rate=0.03, max_epochs=10),
        with_domains(Bagged)(AdaptedClassifier(), n_members=3),
        with_domains(BMFL)(n_layers=1, n_rounds=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_check_estimator(estimator):
    assert failed_checks(estimator) == []
