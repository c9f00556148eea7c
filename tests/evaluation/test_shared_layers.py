"""Methods, settings and seeds that have the same layers, which the leaderboard fits once."""

from functools import partial

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import FunctionTransformer

import mda
from mda import MSDA
from mda.methods import DenoisingStack
from mda_baselines import DANN

FAST_SETTINGS = {"n_layers": 1, "max_epochs": 3}


@pytest.fixture
def fitted_noises(monkeypatch):
    """The noise of each mSDA layer fitted. Sharing is observable only as a lower count."""
    fitted, solver = [], DenoisingStack.solver

    def record_solver(self, *args, **terms):
        fitted.append(self.noise)
        return solver(self, *args, **terms)

    monkeypatch.setattr(DenoisingStack, "solver", record_solver)
    return fitted


def run_leaderboard(corpus, methods, **options):
    options = {"settings": FAST_SETTINGS, "pairs": "a:b,b:a"} | options
    table = mda.leaderboard(corpus, methods, **options)
    return table.sort_values(["method", "source", "seed"], ignore_index=True)


def test_shared_layers_give_same_results_as_separate_runs(corpus, fitted_noises):
    shared = run_leaderboard(corpus, "msda,dann-msda", seeds=2)
    assert fitted_noises == [0.7]
    for row in shared.itertuples():
        options = {"pairs": f"{row.source}:{row.target}", "seeds": [row.seed]}
        settings = {"n_layers": 1} if row.method == "msda" else FAST_SETTINGS
        [separate] = run_leaderboard(corpus, row.method, settings=settings, **options).itertuples()
        assert (row.accuracy, row.a_distance) == (separate.accuracy, separate.a_distance)
        assert_allclose(row.auroc, separate.auroc)
    assert shared.query("method == 'dann-msda'").auroc.nunique() > 2


def test_both_directions_have_the_same_distance(corpus):
    forward, backward = run_leaderboard(corpus, "msda", settings={"n_layers": 1}).a_distance
    assert forward == backward > 0


def test_sweep_refits_layers_only_for_layer_parameters(corpus, fitted_noises):
    sweep = {"C": [0.001, 1], "noise": [0.3, 0.8]}
    table = run_leaderboard(corpus, "msda", settings={"n_layers": 1}, sweep=sweep)
    assert sorted(fitted_noises) == [0.3, 0.8]
    separate = run_leaderboard(corpus, "msda", settings={"n_layers": 1, "C": 0.001, "noise": 0.8})
    assert_array_equal(table[table.sweep == '{"C": 0.001, "noise": 0.8}'].auroc, separate.auroc)


@pytest.mark.parametrize(
    "options",
    [{"settings": {**FAST_SETTINGS, "msda.weighting": "binary"}}, {"seeds": 2, "target_labels": 9}],
)
def test_different_features_or_labels_refit_layers(corpus, fitted_noises, options):
    run_leaderboard(corpus, "msda,dann-msda", **options)
    assert len(fitted_noises) == 2


def test_search_shares_layers_between_head_settings(corpus, fitted_noises, monkeypatch):
    monkeypatch.setattr("mda.evaluation.cross_validation.MIN_SUBSAMPLE_SIZE", 5)
    run_leaderboard(corpus, "dann-msda", pairs="a:b", select="source-cv")
    assert len(fitted_noises) == 2  # On the sample, and then the winner's.


@pytest.mark.parametrize("select", ["source-cv", "reverse", "oracle"])
def test_search_omits_depth_for_head_without_grid(corpus, select):
    table = run_leaderboard(
        corpus, "dann-msda", pairs="a:b", select=select, settings={"max_epochs": 1}
    )
    assert table.status.tolist() == ["ok"]


def test_third_party_layers_are_not_shared(corpus):
    for name, k in (("narrow", 1), ("wide", 20)):

        def first_columns(X, k=k):
            return X[:, :k]

        first_columns.__module__ = "numpy"  # As if installed, so that its code is not followed.
        mda.register(name)(partial(FunctionTransformer, first_columns))
    shared = run_leaderboard(corpus, "narrow,wide", settings={}).query("method == 'wide'")
    assert_array_equal(shared.auroc, run_leaderboard(corpus, "wide", settings={}).auroc)


def test_registered_head_parameters_are_validated(corpus):
    mda.register("typo")(lambda: DANN(MSDA(), keep="bets"))
    assert run_leaderboard(corpus, "typo", settings={}).reason.str.contains("bets").all()


def test_head_failure_or_warning_is_isolated(corpus):
    class Broken(DANN):
        def network(self, X, rows):
            raise ValueError("no network")

    mda.register("broken", weighting="tf-idf")(lambda: Broken(MSDA(noise=0.7)))
    table = run_leaderboard(corpus, "msda,dann-msda,broken").set_index("method")
    assert set(table.reason["broken"]) == {"ValueError: no network"}
    assert set(table.status[["msda", "dann-msda"]]) == {"ok"}
    warned = run_leaderboard(corpus, "msda,dann-msda").warning.str.contains("max_epochs")
    assert warned.tolist() == [True, True, False, False]
