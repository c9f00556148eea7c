import pickle
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.textbook import textbook_msda
from mda import MSDA
from mda.errors import DeviceError, InputError, TooLargeError
from tests.oracles import layer_errors, likeness


def make_timestamps(rng):
    X = rng.normal(size=(120, 250))
    X[:, 0] = 1.7e18 + rng.uniform(0, 3e16, 120)
    return X


def make_heavy_tails(rng):
    X = rng.normal(size=(120, 250))
    X[:, :125] = rng.lognormal(8, 1.5, (120, 125))
    return X


def make_degenerate(rng):
    X = rng.poisson(0.5, (150, 100))
    X[:, 0], X[:, 1], X[:, 2], X[5] = 0, 3, X[:, 3], 0
    return X


def make_wide_sparse(rng):
    """Return counts with Zipf's frequencies, a constant column, and repeated and empty rows."""
    X = rng.poisson(6 / np.arange(1, 2001), (200, 2000))
    X[:, 0], X[1:9], X[9] = 50, X[0], 0
    return sp.csr_matrix(X)


HARD_INPUTS = {
    "a million rows": (lambda rng: rng.random((10**6, 30), dtype="f4"), 0.5),
    "long and sparse": (
        lambda rng: sp.csr_matrix((rng.random((10**5, 30)) < 0.3) * np.float32(0.1)),
        0.5,
    ),
    "bool": (lambda rng: rng.random((100, 300)) < 0.3, 0.5),
    "uint8": (lambda rng: (rng.random((100, 300)) < 0.3).astype("u1"), 0.5),
    "sparse bool": (lambda rng: sp.csr_matrix(rng.random((100, 300)) < 0.3), 0.5),
    "sparse uint8": (lambda rng: sp.csr_array(rng.random((100, 300)) < 0.3, dtype="u1"), 0.5),
    "timestamps": (make_timestamps, 0.5),
    "heavy tails": (make_heavy_tails, 0.999),
    "little noise": (lambda rng: rng.poisson(0.3, (300, 400)), 1e-4),
    "hardly any noise": (lambda rng: rng.poisson(0.3, (300, 400)), 1e-7),
    "least float32 noise": (lambda rng: rng.poisson(0.3, (300, 400)), 0.01),
    "most float32 noise": (lambda rng: rng.poisson(0.3, (600, 200)), 0.9),
    "tiny values": (lambda rng: 1e-6 * rng.normal(size=(150, 200)), 0.5),
    "large offset": (lambda rng: 90 + rng.normal(size=(300, 250)), 0.05),
    "empty, constant and repeated columns": (make_degenerate, 0.5),
    "very sparse": (lambda rng: sp.random(3000, 400, 0.01, "csr", random_state=0), 0.7),
    "wide and sparse": (make_wide_sparse, 0.5),
    "wide and sparse, least float32 noise": (make_wide_sparse, 0.01),
    "column-major": (lambda rng: np.asfortranarray(rng.random((150, 200), dtype="f4")), 0.5),
}


def assert_matches_textbook(X, new, noise, n_layers):
    model = MSDA(noise=noise, n_layers=n_layers)
    outputs = model.fit_transform(X), model.transform(new)
    for actual, expected in zip(outputs, textbook_msda(X, new, noise, n_layers), strict=True):
        assert actual.dtype == np.float32
        assert max(layer_errors(actual, expected, X.shape[1])) < 1e-4


@pytest.mark.parametrize("name", HARD_INPUTS)
def test_each_layer_matches_the_textbook(name):
    make, noise = HARD_INPUTS[name]
    X = make(np.random.default_rng(0))
    n = X.shape[0]
    new = X[-min(n // 3, 1000) :]
    fitted = X[: 2 * n // 3] if "noise" in name else X
    assert_matches_textbook(fitted, new, noise, 2 if n > 10**5 else 5)


def test_each_layer_matches_the_textbook_on_amazon(amazon):
    # The benchmarks check all 5,000 columns.
    books, kitchen = amazon.domains["books"], amazon.domains["kitchen"]
    X = sp.vstack([books.train.documents[:400], kitchen.train.documents[:400]])
    assert_matches_textbook(X[:, :1000], kitchen.test.documents[:900, :1000], 0.5, 5)


@pytest.mark.parametrize("shape", [(900, 40), (60, 200)])
def test_batches_do_not_change_the_features(shape, monkeypatch):
    X = np.random.default_rng(0).random(shape, dtype="f4")
    before, expected = X.copy(), MSDA().fit_transform(X)
    monkeypatch.setattr("mda.linalg.backend.BATCH_ENTRIES", 1500)
    monkeypatch.setattr("mda.base.stack.BATCH_ENTRIES", 1500)
    monkeypatch.setattr("mda.linalg.blas.CHUNK_ELEMENTS", 1000)
    model = MSDA()
    assert_allclose(model.fit_transform(X), expected, atol=1e-5)
    assert_allclose(model.transform(X), expected, atol=1e-5)
    assert_allclose(np.hstack(list(model.fit_layers(X))), expected, atol=1e-5)
    assert_array_equal(X, before)


def test_output_selects_layers():
    X = np.random.default_rng(0).random((20, 4))
    all_blocks = MSDA(n_layers=3).fit_transform(X)
    assert_array_equal(MSDA(n_layers=3, output="hidden").fit_transform(X), all_blocks[:, 4:])
    assert_array_equal(MSDA(n_layers=3, output="last").fit(X).transform(X), all_blocks[:, 12:])
    assert MSDA(dtype="float64").fit_transform(X).dtype == np.float64


def test_wide_input_allocates_no_square_matrix():
    X = sp.random(10, 200_000, 0.001, "csr", random_state=0)
    tracemalloc.start()
    model = MSDA(n_layers=2)
    features = model.fit_transform(X)
    assert_allclose(model.transform(X), features, atol=1e-5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.solver_, features.shape) == ("dual", (10, 600_000))
    assert peak < 3e8


def test_repeated_sparse_entries_are_summed_in_a_copy():
    X = sp.csr_matrix(([1.0, 2, 1, 4], [0, 0, 1, 0], [0, 3, 4]), (2, 2))
    assert_allclose(MSDA().fit_transform(X), MSDA().fit_transform(X.toarray()), atol=1e-6)
    assert X.nnz == 4


@pytest.mark.parametrize(("shape", "exposes_sample"), [((20, 300), True), ((400, 300), False)])
def test_pickle_exposes_training_samples_only_in_dual_form(shape, exposes_sample):
    X = np.random.default_rng(0).random(shape)
    model, arrays = MSDA(n_layers=1).fit(X), []
    pickled = pickle.dumps(model, 5, buffer_callback=arrays.append)
    assert (likeness([np.asarray(array) for array in arrays], X) > 0.99) == exposes_sample
    assert_array_equal(pickle.loads(pickled, buffers=arrays).transform(X), model.transform(X))


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        ([[1, np.nan]], {}, "NaN"),
        (sp.csr_matrix([[1, np.inf]]), {}, "infinity"),
        ([[1, 1e60]], {}, "1e38"),
        (np.empty((0, 3)), {}, "0 sample"),
        *(([[1, 2]], {"noise": noise}, "noise must be") for noise in (0, 1, -1, np.nan, "0.5")),
        ([[1, 2]], {"n_layers": 1.5}, "n_layers must be"),
        ([[1, 2]], {"output": "hiden"}, "Did you mean 'hidden'"),
        ([[1, 2]], {"device": "gpu"}, "cpu, cuda"),
        ([[1, 2]], {"dtype": "int8"}, "float32 or float64"),
    ],
)
def test_invalid_input_is_rejected(X, params, message):
    with pytest.raises(ValueError, match=message):
        MSDA(**params).fit(X)


def test_fit_exceeding_memory_is_rejected():
    with pytest.raises(TooLargeError, match=r"needs about [\d,.]+ GB.*fewer features"):
        MSDA().fit(sp.csr_matrix((3_000_000, 100_000), dtype="f4"))


def test_unavailable_cuda_raises_device_error(monkeypatch):
    def raise_driver_error():
        raise RuntimeError("cudaErrorInsufficientDriver")

    driverless = SimpleNamespace(
        cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=raise_driver_error))
    )
    for cupy, message in ((None, "pip install cupy"), (driverless, "NVIDIA driver")):
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        with pytest.raises(DeviceError, match=message):
            MSDA(device="cuda").fit([[1, 2]])


def test_small_batches_give_the_textbook_layer():
    X = np.random.default_rng(0).random((200_000, 20), dtype="f4")
    model = MSDA(n_layers=1)
    for batch in np.split(X, 20_000):
        model.partial_fit(batch)
    assert layer_errors(model.transform(X[:99]), textbook_msda(X, X[:99], 0.5, 1)[1], 20)[0] < 1e-4


def test_partial_fit_continues_after_transform():
    X = np.random.default_rng(0).random((40, 5))
    model = MSDA(n_layers=1).partial_fit(X[:10])
    model.transform(X)
    assert_allclose(
        model.partial_fit(X[10:]).transform(X), MSDA(n_layers=1).fit_transform(X), atol=1e-6
    )
    assert not hasattr(MSDA(n_layers=2), "partial_fit")


def test_fit_batches_is_exact_in_constant_memory(tmp_path):
    X = sp.random(16_000, 60, 0.2, "csr", random_state=0)
    paths = [tmp_path / f"{i}.npz" for i in range(32)]
    for i, path in enumerate(paths):
        sp.save_npz(path, X[500 * i : 500 * (i + 1)])
    peaks = []
    for batch_paths in (paths[:4], paths):
        tracemalloc.start()
        model = MSDA(n_layers=3).fit_batches(
            lambda batch_paths=batch_paths: map(sp.load_npz, batch_paths)
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
    assert (
        max(layer_errors(model.transform(X[:99]), textbook_msda(X, X[:99], 0.5, 3)[1], 60)) < 1e-4
    )
    with pytest.raises(InputError, match="empty after one pass"):
        MSDA(n_layers=2).fit_batches(map(sp.load_npz, paths))
