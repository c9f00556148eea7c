"""SDA, SDA-DSS and DANN as estimators, and the loop that trains them."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import mda
from mda import MSDA, AdaptedClassifier, registry
from mda.errors import TooLargeError
from mda.linalg import to_host
from mda.methods import Rows
from mda_baselines import DANN, SDA, SDADSS, DivergenceError
from mda_baselines.sgd.optimizers import Parameter
from mda_baselines.sgd.training import Trainer
from tests.base.test_sklearn import failed_checks, with_domains

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"learning_rate": 0.02, "max_epochs": 10}
ESTIMATORS = [SDA(**QUICK), SDADSS(n_layers=2, **QUICK), DANN(**QUICK), DANN(MSDA(), **QUICK)]
each_estimator = pytest.mark.parametrize(
    "estimator", ESTIMATORS, ids=["sda", "sda-dss", "dann", "dann-msda"]
)


def features(estimator, X, y, domains, **params):
    return clone(estimator).set_params(**params).fit(X, y, domains).transform(X)


class Scripted:
    """A model with given held-out losses, whose one parameter counts the epochs."""

    def __init__(self, losses):
        self.losses, self.parameters = iter(losses), [Parameter(np.zeros(1))]
        self.seen, self.draws = {True: [], False: []}, set()

    def loss(self, batch, generator, learn):
        self.seen[learn].append(batch.tolist())
        self.parameters[0].value += learn
        if not learn:
            self.draws.add(generator.random())
        return 1.0 if learn else next(self.losses)


def train(losses, **params):
    model, trainer = Scripted(losses), Trainer(validation_fraction=0.5, tol=0.01, **params)
    return model, trainer.train(model, np.arange(10) < 4, np.random.RandomState(0))


@pytest.mark.parametrize(("patience", "stall"), [(20, 20), (2, 16)])
def test_training_stops_when_the_loss_stalls_and_keeps_the_best_epoch(patience, stall):
    model, curve = train([100, 50, 60, 40, 39.5, *[39.7] * 30], patience=patience)
    assert curve == [50, 60, 40, 39.5, *[39.7] * (stall - 1)]
    assert model.parameters[0].value == pytest.approx(4)


def test_the_average_counts_each_epoch_by_its_number():
    model, _ = train([4, 3, 2, 1], max_epochs=3, keep="average")
    assert model.parameters[0].value == pytest.approx(np.average([1, 2, 3], weights=[1, 2, 3]))


def test_held_out_rows_are_never_trained_on_and_always_get_the_same_noise():
    model, _ = train([4, 3, 2], max_epochs=2)
    [held_out] = {tuple(batch) for batch in model.seen[False]}
    assert len(held_out) == 2
    assert max(held_out) < 4
    assert all(sorted([*batch, *held_out]) == list(range(10)) for batch in model.seen[True])
    assert model.seen[True][0] != model.seen[True][1]
    assert len(model.draws) == 1


def test_reaching_max_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_epochs=2"):
        train([4, 3, 2], max_epochs=2)


@pytest.mark.parametrize(
    "estimator",
    [SDA(optimizer="momentum", batch_size=8), SDA(), SDADSS(), DANN()],
    ids=str,
)
def test_divergence_says_what_to_change(estimator, problem):
    with pytest.raises(DivergenceError, match="Lower learning_rate from 1000 to 100"):
        clone(estimator).set_params(learning_rate=1e3).fit(*problem)


@each_estimator
def test_a_seed_fixes_the_fit(estimator, problem):
    first, again, other = (features(estimator, *problem, random_state=s) for s in (1, 1, 2))
    assert first.dtype == np.float32
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@each_estimator
def test_target_labels_are_never_read_and_the_input_is_not_written(estimator, problem):
    X, y, domains = problem
    X = X.toarray() * 10
    X.flags.writeable = False
    flipped = np.where(domains < 0, 1 - y, y)
    assert_array_equal(features(estimator, X, y, domains), features(estimator, X, flipped, domains))


def test_dann_fits_sparse_and_dense_rows_alike(problem):
    X, y, domains = problem
    fits = (features(DANN(**QUICK), A, y, domains, dtype="float64") for A in (X, X.toarray()))
    assert_allclose(*fits, atol=1e-8)


@pytest.mark.parametrize("optimizer", ["adam", "momentum"])
def test_sda_learns_which_features_go_together(optimizer):
    X = np.repeat(np.random.default_rng(0).random((400, 3)) < 0.5, 8, axis=1)
    sda = SDA(noise=0.5, optimizer=optimizer, learning_rate=0.02, batch_size=64, patience=5).fit(X)
    assert min(sda.loss_curves_[0]) < 0.2 * 24 * np.log(2)


def test_sda_dss_without_its_term_is_sda(problem):
    assert_allclose(
        features(SDADSS(strength=0, **QUICK), *problem), features(SDA(**QUICK), *problem), atol=1e-6
    )


def separability(code, labels):
    return LogisticRegression().fit(code[::2], labels[::2]).score(code[1::2], labels[1::2])


def test_supervision_puts_its_subject_into_a_narrow_code(problem):
    _, y, domains = problem
    model = SDADSS(width=0.04, noise=0.1, strength=100, learning_rate=0.03, patience=20)
    by_domain, by_label = (
        features(model, *problem, supervision=s) for s in ("domain", "sentiment")
    )
    assert separability(by_domain, domains) > separability(by_label, domains)
    assert separability(by_label[:100], y[:100]) > separability(by_domain[:100], y[:100])


def test_domain_supervision_needs_no_labels(problem):
    X, y, domains = problem
    model = SDADSS(supervision="domain", **QUICK)
    blind = features(model, X, None, domains)
    assert_array_equal(blind, features(model, X, y, domains))
    assert not np.allclose(blind, features(model, X, None, np.resize([1, -1], len(y))))


def test_danns_adversary_hides_the_domain(problem):
    model = DANN(n_hidden=2, learning_rate=0.01, batch_size=50, max_epochs=100)
    hidden, control = (features(model, *problem, strength=s) for s in (3, 0))
    assert separability(hidden, problem[2]) < separability(control, problem[2])


@pytest.mark.parametrize("model", [DANN(**QUICK), AdaptedClassifier(SDADSS(**QUICK))], ids=str)
def test_any_number_of_classes_comes_back_in_the_callers_labels(model, reviews):
    (Xs, ys), (Xt, yt) = reviews(300, 0, n_classes=3), reviews(300, 0, seed=1, n_classes=3)
    names = np.array(["bad", "fair", "good"])
    model.fit(sp.vstack([Xs, Xt]), names[np.r_[ys, yt]], np.repeat([1, -1], 300))
    assert model.score(Xt, names[yt]) > 0.8


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (SDA(optimizer="adamw"), "adam, momentum"),
        (SDA(validation_fraction=1), "at least 0 and below 1"),
        (SDADSS(strength=-1), "strength must be"),
        (DANN(LogisticRegression()), "one of mda's transformers"),
    ],
)
def test_a_bad_setting_is_named(estimator, cause, problem):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(*problem)


def test_a_layer_too_large_for_memory_is_refused_at_once():
    with pytest.raises(TooLargeError, match="fewer features"):
        SDA().fit(sp.csr_matrix((10, 1_000_000), dtype="f4"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [SDA(max_epochs=2), with_domains(SDADSS)(max_epochs=2), with_domains(DANN)(**QUICK)],
    ids=str,
)
def test_check_estimator(estimator):
    assert failed_checks(estimator) == []


def test_the_registered_methods_run_and_measure_their_distance(corpus):
    methods = "sda,sda-dss,dann,dann-control,dann-msda"
    table = mda.leaderboard(corpus, methods, pairs="a:b", settings=QUICK)
    assert all("sgd" in registry.methods[name].groups for name in table.method)
    assert (table.status == "ok").all()
    assert table.a_distance.notna().all()


@pytest.mark.gpu
@each_estimator
def test_the_gpu_learns_what_the_cpu_does(estimator, problem):
    import cupy

    X, y, domains = problem
    on_cpu = features(estimator, *problem)
    on_gpu = features(estimator, cupy.asarray(X.toarray()), y, domains, device="cuda")
    assert isinstance(on_gpu, cupy.ndarray)
    assert isinstance(features(estimator, *problem, device="cuda"), np.ndarray)
    # The two devices draw different random numbers.
    assert separability(to_host(on_gpu), y) == pytest.approx(separability(on_cpu, y), abs=0.15)


@pytest.mark.gpu
def test_a_step_on_the_gpu_never_waits_for_the_host(problem):
    import cupy
    import cupyx

    X, y, domains = problem
    rows = Rows.from_encoded(cupy.asarray(X.toarray()), domains < 0, np.where(domains < 0, -1, y))
    batch, generator = cupy.arange(50, 150), cupy.random.default_rng(0)
    for model in SDADSS().autoencoder(rows.input, rows), DANN().network(rows.input, rows):
        optimizers = DANN().optimizers(model)
        with cupyx.allow_synchronize(False):
            model.loss(batch, generator, learn=True)
            for optimizer in optimizers:
                optimizer.step()
