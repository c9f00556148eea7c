import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

import mda
from mda import registry
from mda.errors import InputError
from mda.evaluation.contract import check_method
from mda.linalg import dense
from mda.methods import DenoisingStack
from mda.methods.configuration import apply_settings, build_estimator
from tests import tutorial
from tests.conftest import requires_skada
from tests.encoders import install_stub_encoder


def test_the_tutorial_runs(run, folder):
    tutorial.write_files(Path())
    assert len(tutorial.COMMANDS) == 4
    for command in tutorial.COMMANDS:
        status, output = run(*(folder if word == "movies" else word for word in command))
        assert status == 0, output
    assert tutorial.FILES["steady.py"].count("\n") < 30


def test_installed_plugins_are_found_and_a_broken_one_breaks_nothing(folder, tmp_path):
    tutorial.write_files(tmp_path)
    (tmp_path / "thief.py").write_text("import mda\nmda.register('msda')(lambda: 0)")
    (info := tmp_path / "plugins-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugins\nVersion: 1")
    (info / "entry_points.txt").write_text(
        "[mda.methods]\nsteady = steady\ngone = no_such_module\nthief = thief\n"
        "scaled = sklearn.preprocessing:MaxAbsScaler\n[mda.datasets]\nmoons = moons:moons"
    )
    args = ["leaderboard", "--dataset", "moons", "--methods", "msda,steady,scaled"]
    done = subprocess.run(
        [sys.executable, "-m", "mda", *args], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "results" / "moons" / "results.csv").read_text().count(",ok,") == 6
    warned = [line.split()[3] for line in done.stderr.splitlines() if "is broken" in line]
    assert sorted(warned) == ["gone", "thief"]


def test_a_broken_plugin_file_is_named_and_the_rest_runs(run, folder):
    Path("broken.py").write_text("def oops(:")
    status, output = run(
        "leaderboard", "--dataset", folder, "--methods", "msda", "--plugin", "broken.py"
    )
    assert status == 0
    assert "broken.py is broken" in output


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(InputError, match="already defined by mda"):
        mda.register("msda")(lambda: None)


def test_new_writes_a_variant_that_passes_and_never_overwrites(run, folder):
    assert run("new", "my-idea")[0] == 0
    assert run("check", "my-idea")[0] == 0
    assert (
        run("leaderboard", "--dataset", folder, "--methods", "my-idea", "--plugin", "my_idea.py")[0]
        == 0
    )
    Path("mine.py").write_text("precious")
    assert [run("new", name)[0] for name in ("mine", "msda", "../up")] == [2, 2, 2]
    assert Path("mine.py").read_text() == "precious"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[requires_skada] if "skada" in method.groups else [])
        for name, method in registry.methods.items()
        if "encoders" not in method.groups
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_our_own_methods_keep_the_contract(name):
    method, brief = registry.methods[name], {"max_epochs": 3, "n_rounds": 2, "max_iter": 2}
    estimator = apply_settings(build_estimator(method), {} if "skada" in method.groups else brief)
    report = check_method(replace(method, make=lambda: estimator))
    assert [problem for _, problem in report if problem] == []


def test_pipelines_that_take_text_or_domains_keep_the_contract():
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    adapted = make_pipeline(MaxAbsScaler(), mda.AdaptedClassifier())
    for method in (
        registry.Method("words", lambda: words, needs=["text"]),
        registry.Method("adapted", lambda: adapted),
    ):
        assert [problem for _, problem in check_method(method) if problem] == []


@pytest.mark.parametrize("form", [sp.csc_matrix, sp.coo_matrix])
def test_a_step_may_give_any_sparse_format(form):
    adapted = make_pipeline(FunctionTransformer(form), mda.AdaptedClassifier())
    method = registry.Method("adapted", lambda: adapted)
    assert [problem for _, problem in check_method(method) if problem] == []


def test_a_classifier_whose_inherited_scores_do_not_work_only_lacks_auroc(corpus, tmp_path):
    class Half(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X[:, ::2], y)

        def predict(self, X):
            return super().predict(X[:, ::2])

    mda.register("half")(lambda: Half())
    [row] = mda.leaderboard(corpus, "half", pairs="a:b", out=tmp_path).itertuples()
    assert row.status == "ok"
    assert np.isnan(row.auroc)


def test_check_asks_for_the_encoder_that_a_method_needs(run, monkeypatch, tmp_path):
    mda.register("scaled", needs=["encoder"])(lambda: StandardScaler())
    assert run("check", "scaled") == (2, "Error: scaled needs an encoder: pass --encoder MODEL.\n")
    status, output = run(
        "check", "scaled", "--encoder", install_stub_encoder(monkeypatch, tmp_path)
    )
    assert (status, "dense rows" in output, "sparse" in output) == (0, True, False)


def test_check_does_not_tell_a_method_that_reads_text_about_sparse_rows():
    method = registry.Method("faulty", lambda: StandardScaler(), needs=["text"])
    [problem] = [problem for _, problem in check_method(method) if problem]
    assert "array of strings" in problem


def test_a_layer_that_is_a_function_runs_but_stops_a_fit_that_is_to_be_saved(run, folder):
    depths = []

    class Halving(DenoisingStack):
        def fit_layer(self, X, rows):
            depths.append(rows.depth)
            return lambda rows: dense(rows) / 2

    mda.register("halving")(lambda: Halving())
    files = folder / "a_train.svmlight", folder / "b_train.svmlight"
    command = "adapt", *files, "--method", "halving", "--out", "out.csv"
    status, output = run(*command, "--save", "model")
    assert (status, depths, "cannot hold a function" in output) == (2, [0], True)
    assert run(*command)[0] == 0


class Unclonable(TruncatedSVD):
    def __init__(self, size=2):
        super().__init__()
        self.size = size + 1


class Peeking(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_domain=None):
        self.model_ = LogisticRegression().fit(X[y >= 0], y[y >= 0])
        return self

    def predict(self, X):
        return self.model_.predict(X)


def jittered(X):
    return dense(X) + np.random.default_rng().random(X.shape)


@pytest.mark.parametrize(
    ("estimator", "fault", "remedy"),
    [
        (Unclonable(), "cloned", "only stores"),
        (StandardScaler(), "sparse rows", "CSR"),
        (FunctionTransformer(lambda X: X.toarray()), "dense rows", "mda.linalg.dense"),
        (FunctionTransformer(jittered), "same seed", "random_state"),
        (FunctionTransformer(lambda X: dense(X) - dense(X).mean(0)), "new rows", "store them"),
        (Peeking(), "target's labels", "labelled"),
    ],
)
def test_check_names_the_fault_and_its_remedy(estimator, fault, remedy):
    report = check_method(registry.Method("faulty", lambda: estimator))
    title, problem = next((title, problem) for title, problem in report if problem)
    assert fault in title
    assert remedy in problem


def test_a_dataset_goes_by_its_registered_name(corpus):
    mda.register_dataset("shops")(lambda: corpus)
    assert (corpus.name, mda.load_dataset("shops").name) == ("toy", "shops")
