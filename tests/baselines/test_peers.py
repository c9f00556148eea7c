"""The behaviour that all peers share."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid

import mda
from mda import registry
from mda.errors import InputError
from mda_baselines.peers import CORAL, KLIEP, TCA, EntropicOT, library, methods
from tests.conftest import requires_skada

pytestmark = requires_skada

SKADA_NAMES = ["coral", "linear-ot", "subspace-alignment", "entropic-ot"]
LABEL_SHIFT_NAMES = ["em", "bbse"]
NAMES = [*SKADA_NAMES, "tca", "kliep", *LABEL_SHIFT_NAMES]
each_peer = pytest.mark.parametrize("name", NAMES)


def peer(name, **settings):
    model = getattr(methods, name.replace("-", "_"))()
    if name in LABEL_SHIFT_NAMES:
        settings.pop("n_dimensions", None)
    return model.set_params(**settings)


def shifted(n=150, n_classes=2):
    """Gaussian classes, with the target moved along the line between them. Domains alternate."""
    g = np.random.default_rng(0)
    y, domains = g.integers(n_classes, size=2 * n), np.resize([1, -1], 2 * n)
    X = g.normal(size=(2 * n, 6)) + 4 * np.eye(6)[y]
    X[domains < 0, 0] += 4
    return X, y, domains


@each_peer
def test_a_peer_is_only_in_its_own_group_and_its_grid_holds_its_default(name):
    method = registry.methods[name]
    expected_groups = ["peers"] if name in LABEL_SHIFT_NAMES else ["peers", "skada"]
    assert (list(method.groups), method.weighting) == (expected_groups, "tf-idf")
    defaults = peer(name).get_params()
    assert {key: defaults[key] for key in method.grid} in list(ParameterGrid(method.grid))


@each_peer
def test_a_peer_neither_reads_nor_writes_the_labels_of_the_target(name, problem):
    X, y, domains = problem
    given, masked = y.copy(), np.where(domains < 0, -1, y)
    seen, hidden = (peer(name, n_dimensions=20).fit(X, v, domains) for v in (given, masked))
    assert_array_equal(given, y)
    assert_array_equal(seen.decision_function(X), hidden.decision_function(X))
    assert roc_auc_score(y[100:], hidden.decision_function(X[100:])) > 0.75
    if name not in LABEL_SHIFT_NAMES:  # They mistake this covariate shift for a label shift.
        assert hidden.score(X[100:], y[100:]) > 0.65


@each_peer
def test_the_scale_and_origin_of_the_features_do_not_matter(name):
    X, y, domains = shifted(n_classes=3)
    plain, moved = (peer(name).fit(Z, y, domains).decision_function(Z) for Z in (X, 1e4 * X + 7))
    assert plain.shape == (300, 3)
    assert_allclose(moved, plain, atol=0.02)


@pytest.mark.parametrize("name", ["coral", "linear-ot", "subspace-alignment", "entropic-ot"])
def test_a_mapping_undoes_a_shift_that_defeats_the_source(name):
    X, y, domains = shifted()
    source, target = domains > 0, domains < 0
    assert LogisticRegression().fit(X[source], y[source]).score(X[target], y[target]) < 0.85
    assert peer(name).fit(X, y, domains).score(X[target], y[target]) > 0.95


@each_peer
def test_several_sources_are_pooled(name):
    X, y, domains = shifted()
    separate_domains = np.where(domains > 0, np.arange(300) % 3, -1)
    pooled = peer(name).fit(X, y, domains)
    separate = peer(name).fit(X, y, separate_domains)
    assert_array_equal(separate.decision_function(X), pooled.decision_function(X))


@each_peer
def test_every_grid_parameter_changes_the_scores(name, problem):
    X, y, domains = problem
    default_model = peer(name, n_dimensions=40)
    default_scores = clone(default_model).fit(X, y, domains).decision_function(X)
    for parameter, values in registry.methods[name].grid.items():
        value = next(v for v in values if v != getattr(default_model, parameter))
        model = clone(default_model).set_params(**{parameter: value})
        scores = model.fit(X, y, domains).decision_function(X)
        assert np.abs(scores - default_scores).max() > 0.01, parameter


def test_entropic_ot_plan_has_uniform_marginals(problem):
    plan = EntropicOT(reg=1).fit(*problem).adapter_.ot_transport_.coupling_
    assert_allclose([plan.sum(axis=0), plan.sum(axis=1)], 1 / 100, rtol=0.01)


def test_coral_is_skadas_own():
    X, y, domains = shifted()
    X = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean())
    ours = CORAL().fit(X, y, domains)
    Z = library.skada().CORALAdapter(0.5).fit_transform(X, sample_domain=domains)
    theirs = clone(ours.classifier_).fit(Z[domains > 0], y[domains > 0])
    expected = theirs.decision_function(Z[domains < 0])
    assert_allclose(ours.decision_function(X[domains < 0]), expected, atol=1e-6)


def test_kliep_favours_the_source_rows_that_look_like_the_target():
    X, y, domains = shifted()
    model = KLIEP().fit(X, y, domains)
    weights = model.source_weights((X[domains > 0] - model.mean_) / model.scale_)
    assert weights.mean() == pytest.approx(1)
    assert np.corrcoef(weights, X[domains > 0, 0])[0, 1] > 0.5


@pytest.mark.parametrize("kind", [TCA, EntropicOT])
def test_a_limit_on_rows_keeps_every_source_label(kind):
    X, y, domains = shifted()
    X[domains < 0, 0] -= 4
    model = kind(max_rows=40).fit(X, y, domains)
    assert model.score(X[domains < 0], y[domains < 0]) > 0.9
    assert model.set_params(classifier="rbf").fit(X, y, domains).classifier_.shape_fit_[0] == 150


@each_peer
def test_a_peer_fits_fewer_rows_than_it_has_components(name, reviews):
    X, y = reviews(9, 0)
    domains = np.where(np.arange(9) < 6, 1, -1)
    assert np.isfinite(peer(name, n_dimensions=20).fit(X, y, domains).decision_function(X)).all()


def test_labelled_target_rows_are_used():
    X, y, domains = shifted()
    y = np.where((domains < 0) & (y == 1), 2, y)
    assert list(CORAL().fit(X, y, domains).classes_) == [0, 1]
    assert list(CORAL().fit(X, y, domains, np.ones(300, bool)).classes_) == [0, 1, 2]


def test_a_fit_needs_both_domains():
    X, y, _ = shifted()
    with pytest.raises(InputError, match="two target rows"):
        CORAL().fit(X, y, np.ones(300))


def test_the_group_runs_on_a_leaderboard(corpus):
    table = mda.leaderboard(corpus, "peers", pairs="a+c:b")
    assert dict(zip(table["method"], table["status"], strict=True)) == dict.fromkeys(NAMES, "ok")
    assert table["auroc"].min() > 0.6


@pytest.mark.parametrize("name", SKADA_NAMES)
def test_without_skada_a_peer_says_what_to_install(name, monkeypatch):
    monkeypatch.setattr(library, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'mda-bench\[skada\]'"):
        registry.methods[name].make()


def test_skada_is_imported_only_by_a_fit_and_changes_no_setting():
    script = """
import sys, numpy, sklearn
from mda_baselines.peers.methods import coral
model, before = coral(), sklearn.get_config()
assert "skada" not in sys.modules
model.fit(numpy.eye(6), [0, 1, 0, -1, -1, -1], [1, 1, 1, -1, -1, -1])
assert "skada" in sys.modules and sklearn.get_config() == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
