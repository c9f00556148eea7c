import random
import warnings
from importlib.util import find_spec

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import settings
from sklearn.datasets import dump_svmlight_file

import mda
from mda import registry
from mda.cli import main
from mda.cli.console import console
from mda.data import Corpus, Domain, Split
from mda.data.download import is_cached
from mda.errors import DeviceError
from mda.linalg.backend import open_device

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

requires_skada = pytest.mark.skipif(not find_spec("skada"), reason="skada is not installed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            open_device("cuda")
        except DeviceError as error:
            pytest.skip(str(error))


@pytest.fixture(autouse=True)
def _seeded():
    """Libraries draw from the global generators where they are given no seed."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """What a test registers is gone after it."""
    for table in (registry.methods, registry.datasets):
        monkeypatch.setattr(table, "_entries", dict(table))
        monkeypatch.setattr(table, "broken", {})


@pytest.fixture(autouse=True)
def _toy_lexicon(monkeypatch):
    """The methods that read a lexicon get words of the toy corpora, and download nothing."""
    words = ["w1", "w6", "w11", "w16"], ["w0", "w5", "w10", "w15"]
    monkeypatch.setattr("mda_baselines.topics.words.default_lexicon", lambda: words)


@pytest.fixture(autouse=True)
def _no_figures(request, monkeypatch):
    """Plots take longer than a toy leaderboard does, so only the tests of reports draw them."""
    if "report" not in request.path.name + request.node.name and request.path.name != "test_cli.py":
        monkeypatch.setattr("mda.report.sections.draw", lambda *args: [])


@pytest.fixture(scope="session")
def amazon():
    if not is_cached("amazon"):
        pytest.skip("the amazon corpus is not in the download cache (MDA_DATA)")
    return mda.load_dataset("amazon")


def make_reviews(n, domain, seed=0, n_classes=2, d=60):
    """Counts in which some terms mark the class everywhere, and others only in one domain."""
    g = np.random.default_rng([seed, domain])
    y = g.permutation(n) % n_classes
    rates = np.full((n, d), 0.1)
    own = 12 + 12 * domain
    rates[:, own : own + 12] = 0.3
    for first, strength in ((0, 0.35), (own, 0.9)):
        rates[:, first : first + 12] += strength * (np.arange(12) % n_classes == y[:, None])
    return sp.csr_matrix(g.poisson(rates), dtype=np.float32), y


@pytest.fixture(scope="session")
def reviews():
    return make_reviews


@pytest.fixture
def corpus():
    def domain(i):
        splits = (make_reviews(n, i, seed) for seed, n in enumerate((80, 60)))
        return Domain(*(Split(X, np.array(["bad", "good"])[y]) for X, y in splits))

    return Corpus("toy", {name: domain(i) for i, name in enumerate("abc")})


@pytest.fixture
def problem():
    """X, y and sample_domain: 100 source rows, then 100 target rows."""
    (Xs, ys), (Xt, yt) = make_reviews(100, 0), make_reviews(100, 1)
    return sp.vstack([Xs, Xt], format="csr"), np.r_[ys, yt], np.repeat([1, -1], 100)


@pytest.fixture
def folder(corpus, tmp_path):
    """The toy corpus as svmlight files."""
    path = tmp_path / "toy"
    path.mkdir()
    for name, domain in corpus.domains.items():
        for side, split in (("train", domain.train), ("test", domain.test)):
            file = str(path / f"{name}_{side}.svmlight")
            dump_svmlight_file(split.documents, 2 * (split.labels == "good") - 1, file)
    return path


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Call the command in this process, in a scratch folder. Returns its status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    console.cache_clear()  # It would keep an earlier test's width.

    def call(*args):
        monkeypatch.setattr("sys.argv", ["mda", *map(str, args)])
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call
