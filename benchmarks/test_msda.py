"""mSDA against the textbook implementation, both on the device of the run."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from tempfile import mkdtemp

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

import mda
from benchmarks import operations
from benchmarks.textbook import textbook_msda
from mda.data.text import Vocabulary
from mda.evaluation.pairs import parse_pairs
from mda.features.term_weighting import Weighting
from mda.linalg import to_device, to_host
from mda.linalg.backend import open_device
from tests.oracles import layer_errors

#: "mda" has the default arithmetic. On a GPU, the others are measured beside it.
VARIANTS = [
    "mda",
    *(pytest.param(name, marks=pytest.mark.gpu) for name in ("tf32", "float64")),
]
each = pytest.mark.parametrize("name", ["textbook", *VARIANTS])


@contextmanager
def enable_tf32():
    """What CUPY_TF32=1 does. CuPy reads that variable only once."""
    linalg = import_module("cupy._core._routines_linalg")
    before = linalg.get_compute_type(np.float32)
    linalg.set_compute_type(np.float32, linalg.COMPUTE_TYPE_TF32)
    try:
        yield
    finally:
        linalg.set_compute_type(np.float32, before)


def set_compute_type(name):
    return enable_tf32() if name == "tf32" else nullcontext()


def build_model(name, device):
    return mda.MSDA(device=device, dtype="float64" if name == "float64" else "float32")


@pytest.fixture
def time_features(timed, notes, device):
    """Input and output are on the device. A GPU's run also measures the error."""

    def run(group, name, rows, rounds):
        X, xp = to_device(rows, device), open_device(device)

        def compute_features(name):
            if name == "textbook":
                return textbook_msda(X, X[:1], 0.5, 5, xp)[0]
            return build_model(name, device).fit_transform(X)

        with set_compute_type(name):
            timed(group, lambda: compute_features(name).shape, rounds, operations.fit_transform(X))
            if device == "cuda" and name != "textbook":
                actual, expected = compute_features(name), compute_features("textbook")
                error = float(max(layer_errors(actual, expected, X.shape[1], xp)))
                notes["worst layer's error"] = f"{error:.1e}"
                assert error < 1e-4 or name == "tf32"

    return run


def all_rows():
    domains = mda.load_dataset("amazon").domains.values()
    return sp.vstack([split.documents for d in domains for split in (d.train, d.test)]).tocsr()


@each
def test_one_pair(time_features, pair, name):
    time_features("one pair", name, pair, rounds=2 if name == "textbook" else 4)


def test_error_on_one_pair(timed, notes, pair, amazon, device):
    new = amazon.domains["kitchen"].test.documents[:1000]
    model = mda.MSDA(device=device)
    ours = timed("error", lambda: (model.fit_transform(pair), model.transform(new)))
    exact = map(to_host, textbook_msda(pair, new, 0.5, 5, open_device(device)))
    worst = max(max(layer_errors(*p, pair.shape[1])) for p in zip(ours, exact, strict=True))
    notes["worst layer"] = f"{worst:.1e}"
    assert worst < 1e-4


@pytest.mark.parametrize("n", [4000, 1])
def test_transform(timed, pair, amazon, device, n):
    model = mda.MSDA(device=device).fit(pair)
    new = to_device(amazon.domains["kitchen"].test.documents[:n], device)
    count = operations.transform(pair, new)
    timed("transform, by rows", lambda: model.transform(new).shape, 3, count)


@each
def test_all_rows(time_features, notes, device, name):
    if device == "cuda" and name == "mda":
        notes["goal"] = "0.25 s on an H100"
    time_features("all 27,677 rows", name, all_rows(), rounds=1 if device == "cpu" else 5)


def test_all_rows_in_a_new_process(command):
    code = "from benchmarks.test_msda import *; mda.MSDA().fit_transform(all_rows())"
    command("all 27,677 rows", "-c", code, operations=operations.fit_transform(all_rows()))


@pytest.mark.parametrize("n_terms", [5000, 30_000])
def test_vocabulary(timed, texts, n_terms):
    splits = (s for name in ("books", "kitchen") for s in (texts[name].train, texts[name].test))
    X = Vocabulary(n_terms).fit_transform(np.concatenate([split.documents for split in splits]))
    count = operations.fit_transform(X)
    timed("4,000 rows, by vocabulary", lambda: mda.MSDA().fit_transform(X).shape, 2, count)


def textbook_accuracy(source, target, xp):
    """One cell of the leaderboard with msda's default settings, the plain way."""
    X = sp.vstack([source.train.documents, target.train.documents])
    weighting = Weighting.fit("tf-idf", X)
    fitted, new = textbook_msda(weighting(X), weighting(target.test.documents), 0.7, 5, xp)
    train = fitted[: len(source.train)]
    K = to_host(train @ train.T)
    svm = SVC(kernel="precomputed", C=1 / K.diagonal().mean()).fit(K, source.train.labels)
    return svm.score(to_host(new @ train.T), target.test.labels)


@pytest.fixture
def board(amazon, pytestconfig):
    """The corpus, with the pairs of --pairs or else all 12."""
    [pairs] = parse_pairs([amazon], pytestconfig.option.pairs, is_in_domain=False)
    return replace(amazon, pairs=[(pair.source, pair.target) for pair in pairs])


def test_leaderboard_by_textbook(timed, notes, board, device):
    pairs = [[board.domains[name] for name in pair] for pair in board.pairs]
    xp, count = open_device(device), operations.leaderboard(board)
    found = timed("leaderboard", lambda: [textbook_accuracy(*p, xp) for p in pairs], 1, count)
    notes["pairs"], notes["accuracy"] = len(pairs), f"{100 * np.mean(found):.2f}"


def test_leaderboard_after_start_up(timed, notes, board, tmp_path, device):
    """With its baselines and reports. Each round has a new folder, and so finds nothing stored."""

    def run():
        return mda.leaderboard(board, "msda", device=device, jobs=1, out=mkdtemp(dir=tmp_path))

    table = timed("leaderboard", run, 1 if device == "cpu" else 3, operations.leaderboard(board))
    assert (table.status == "ok").all()
    notes["pairs"], notes["accuracy"] = len(table), f"{100 * table.accuracy.mean():.2f}"
    if device == "cuda":
        notes["goal"] = "12 pairs in 3 s on an H100"


def test_leaderboard_by_command(command, board, tmp_path):
    pairs = ",".join(map(":".join, board.pairs))
    args = "-m", "mda", "leaderboard", "--methods", "msda", "--pairs", pairs, "--out", tmp_path
    command("leaderboard", *args, operations=operations.leaderboard(board))
