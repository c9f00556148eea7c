"""The cuda device gives what the cpu does.

Each test runs twice: marked `gpu` on a real device, and on the stand-in of `fake_cupy`, which
shows device discipline and not that CUDA works.
"""

import sys
from importlib import import_module
from itertools import product
from traceback import walk_stack

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD

import mda
from benchmarks.textbook import textbook_msda
from mda import MSDA, AdaptedClassifier, SelfTrainedMSDA, registry
from mda.base.feature_cache import FeatureCache
from mda.data.schema import infer_schema
from mda.errors import InputError, TooLargeError
from mda.features.options import FeatureOptions
from mda.heads.svm import SVM
from mda.linalg import Solver, dense, to_device, to_host
from mda.linalg.graph import build_knn_laplacian
from mda.methods.configuration import apply_settings, build_estimator
from mda_baselines import DANN, SDA, SDADSS
from tests import fake_cupy
from tests.conftest import make_reviews
from tests.oracles import layer_errors

#: Rows and features. Both have too many entries for the solver to prefer float64.
SHAPES = {"primal": (360, 80), "dual": (110, 260)}
TRANSFORMERS = [
    MSDA(),
    MSDA(dtype="float64", intercept=False),
    mda.GraphMSDA(n_neighbors=np.int64(4)),
    mda.TargetRegularizedMSDA(),
    mda.RobustSRA(),
    mda.DNFC(),
    mda.DNFC(kernel="rbf"),
    mda.InstanceWiseSDA(n_masks=2, mask_size=10),
    mda.BlockMSDA(block_size=50, n_terms=40, terms="pivots"),
    mda.NarrowingMSDA(n_components=3),
    mda.EasyAdaptMSDA(),
    mda.HHTL(),
    mda.CanonicalMSDA(n_components=2),
]
ON_DEVICE = [name for name, m in registry.methods.items() if {"closed-form", "sgd"} & set(m.groups)]
#: These fetch counts or indices inside a layer, to choose terms, neighbours or rows.
CHOOSE_ON_HOST = {"msda-block", "gmsda", "instance-wise", "hhtl-instance-wise"}

cuda_only = pytest.mark.parametrize(
    "cupy", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True
)
each_form = pytest.mark.parametrize("form", SHAPES)
each_transformer = pytest.mark.parametrize(
    "transformer", [clone(t).set_params(n_layers=2) for t in TRANSFORMERS], ids=repr
)


@pytest.fixture(autouse=True, params=["stand-in", pytest.param("cuda", marks=pytest.mark.gpu)])
def cupy(request, monkeypatch):
    if request.param == "stand-in":
        for name, module in fake_cupy.modules().items():
            monkeypatch.setitem(sys.modules, name, module)
    return import_module("cupy")


def task(form, n_classes=2):
    """X, y and sample_domain. No two distances tie, since each device breaks ties its own way."""
    n, d = SHAPES[form]
    (Xs, ys), (Xt, yt) = (make_reviews(n // 2, i, n_classes=n_classes, d=d) for i in (0, 1))
    X = sp.vstack([Xs, Xt], format="csr")
    X.data *= np.random.default_rng(0).uniform(0.25, 0.5, X.nnz)
    return X, np.r_[ys, yt], np.repeat([1, -1], n // 2)


def on_cuda(estimator):
    return apply_settings(estimator, {"device": "cuda"})


def assert_same(found, expected, tolerance=1e-3):
    assert found.dtype == expected.dtype
    assert_allclose(to_host(found), expected, atol=tolerance, rtol=tolerance)


def assert_same_decisions(found, expected, X):
    """The SVMs stop at a tolerance, so only rows clear of the boundary must agree."""
    scores = expected.decision_function(X)
    assert_same(found.decision_function(X), scores, 2e-2)
    margins = abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores))[:, -1]
    assert_array_equal(found.predict(X)[margins > 0.1], expected.predict(X)[margins > 0.1])


@each_form
@pytest.mark.parametrize("term", ["plain", "no intercept", "weights", "zeros", "graph", "vector"])
def test_the_solver_agrees(form, term, cupy):
    X, y, domains = task(form)
    weights = np.linspace(0.5, 1.5, len(y))
    terms = {
        "plain": {},
        "no intercept": {"intercept": False, "penalty": np.linspace(0.1, 1, X.shape[1])},
        "weights": {"weights": weights},
        "zeros": {"weights": weights * (np.arange(len(y)) % 5 > 0)},
        "graph": {"coupling": 0.03 * build_knn_laplacian(X, 5)},
        "vector": {"coupling": domains / len(y) ** 0.5},
    }[term]
    G = to_device(X, "cuda")
    cpu, cuda = Solver(X, 0.6, **terms), Solver(G, 0.6, **terms)
    assert cuda.form == cpu.form == form
    for solve in (lambda s: s.regress(y), Solver.reconstruct, lambda s: s.regress(X)):
        expected, found = solve(cpu), solve(cuda)
        assert isinstance(found.weights, cupy.ndarray)
        assert found.weights.dtype == np.float32
        assert_same(found.weights, expected.weights)
        assert_same(found(G), expected(X))


@each_form
def test_leverage_agrees(form):
    X = task(form)[0]
    found = Solver(to_device(X, "cuda"), penalty=3.0).leverage()
    assert_same(found, Solver(X, penalty=3.0).leverage())


def test_an_indefinite_system_is_refused():
    X = task("primal")[0]
    coupling = sp.diags([-10.0, -10.0], [-1, 1], (X.shape[0],) * 2)
    with pytest.raises(InputError, match="cannot be solved"):
        Solver(to_device(X, "cuda"), 0.5, coupling=coupling, intercept=False)


@each_form
@each_transformer
def test_features_agree_and_come_back_where_the_input_was(transformer, form, cupy):
    X, _, domains = task(form)
    cpu = clone(transformer)
    expected = cpu.fit_transform(X, sample_domain=domains)
    new = cpu.transform(X[::3], domains[::3])
    for rows in (X, X.toarray(), cupy.asarray(X.toarray(order="F"))):
        cuda, kind = on_cuda(transformer), type(dense(rows))
        found = cuda.fit_transform(rows, sample_domain=domains)
        again = cuda.transform(rows[::3], domains[::3])
        assert type(found) is type(again) is kind
        assert_same(found, expected)
        assert_same(again, new)
        assert_array_equal(to_host(dense(rows)), X.toarray())


def test_every_argument_may_be_on_the_gpu_whichever_device_works(cupy):
    X, y, domains = task("primal")
    weights = np.linspace(0.5, 1.5, len(y))
    G, on_gpu = to_device(X, "cuda"), [cupy.asarray(v) for v in (y, domains, domains > 0)]
    features = MSDA(n_layers=1).fit_transform(X, sample_weight=weights)
    expected = AdaptedClassifier(MSDA(n_layers=1)).fit(X, y, domains)
    for device in ("cpu", "cuda"):
        msda = MSDA(n_layers=1, device=device)
        found = msda.fit_transform(G, sample_weight=cupy.asarray(weights))
        model = AdaptedClassifier(msda).fit(G, *on_gpu)
        assert type(found) is type(model.decision_function(G)) is cupy.ndarray
        assert_same(found, features)
        score = model.score(G, on_gpu[0], cupy.asarray(weights))
        assert score == pytest.approx(expected.score(X, y, weights), abs=0.01)


def test_nan_on_the_gpu_is_refused(cupy):
    with pytest.raises(InputError, match="NaN"):
        MSDA(device="cuda").fit(cupy.asarray([[1, 2], [np.nan, 3]]))


def test_rows_in_many_batches_agree(monkeypatch):
    X, y, domains = task("primal")
    models = AdaptedClassifier(mda.GraphMSDA(n_layers=2)), SelfTrainedMSDA(n_layers=2)
    expected = [clone(model).fit(X, y, domains) for model in models]
    for module in ("mda.linalg.backend", "mda.base.stack"):
        monkeypatch.setattr(f"{module}.BATCH_ENTRIES", 7000)
    for model, cpu in zip(models, expected, strict=True):
        assert_same_decisions(on_cuda(model).fit(X, y, domains), cpu, X)


def test_fitting_from_batches_agrees(cupy):
    X = task("primal")[0]
    parts = [X[:100], X[100:250].toarray(), cupy.asarray(X[250:].toarray())]
    online = MSDA(n_layers=1, device="cuda")
    for part in parts:
        online.partial_fit(part)
    assert_same(online.transform(X), MSDA(n_layers=1).fit_transform(X))
    deep = MSDA(n_layers=2, intercept=False)
    assert_same(on_cuda(deep).fit_batches(parts).transform(X), deep.fit_transform(X))


@pytest.mark.parametrize("few_rows", [10_000, 10], ids=["kernel", "spilled"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "transformer", [None, MSDA(n_layers=2), TruncatedSVD(5, random_state=0)], ids=repr
)
def test_the_heads_agree(transformer, n_classes, few_rows, monkeypatch):
    monkeypatch.setattr("mda.base.feature_cache.MAX_GRAM_SAMPLES", few_rows)
    X, y, domains = task("primal", n_classes)
    model = AdaptedClassifier(transformer)
    assert_same_decisions(on_cuda(model).fit(X, y, domains), model.fit(X, y, domains), X)


@cuda_only
@pytest.mark.parametrize("noise", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("shape", [(6000, 1203), (1203, 3000)], ids=["primal", "dual"])
def test_large_layers_match_textbook(shape, noise, cupy):
    X, new = (make_reviews(shape[0], domain, d=shape[1])[0] for domain in (0, 1))
    model = MSDA(noise=noise, n_layers=3, device="cuda")
    actual = model.fit_transform(X), model.transform(new)
    for features, expected in zip(actual, textbook_msda(X, new, noise, 3, cupy), strict=True):
        assert max(layer_errors(features, expected.get(), shape[1])) < 1e-4


def test_many_rows_stay_on_the_gpu_while_it_has_room(cupy, monkeypatch):
    monkeypatch.setattr("mda.base.feature_cache.MAX_GRAM_SAMPLES", 10)
    X, y, _ = task("primal")
    kept = FeatureCache(np.arange(len(y)))
    kept.add_block(to_device(X, "cuda"))
    monkeypatch.setattr("mda.base.feature_cache.get_free_memory", lambda device: 0)
    kept.add_block(to_device(X, "cuda"))
    assert list(map(type, kept.blocks)) == [cupy.ndarray, np.ndarray]
    [head] = SVM().fit_cache(kept, y, 2)
    assert_same(head.weights[0], to_host(head.weights[1]))
    assert np.mean(head.classify([to_device(X, "cuda")] * 2).class_indices == y) > 0.8


def test_tf32_is_in_the_key_of_a_cell_on_the_gpu(corpus, monkeypatch):
    keys = {"cpu": set(), "cuda": set()}
    for device, value in product(keys, "10"):
        monkeypatch.setenv("CUPY_TF32", value)
        keys[device] |= {*mda.leaderboard(corpus, "source-only", pairs="a:b", device=device).cell}
    assert [len(own) for own in keys.values()] == [1, 2]
    monkeypatch.setattr("mda.evaluation.search.uses_tf32", lambda device: True)
    [reason] = mda.leaderboard(corpus, "source-only", pairs="a:b", device="cuda").reason
    assert "another CUPY_TF32" in reason


@each_form
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("max_rank", [None, 25])
def test_self_training_agrees(form, n_classes, max_rank):
    X, y, domains = task(form, n_classes)
    cpu = SelfTrainedMSDA(n_layers=2, n_rounds=4, max_rank=max_rank).fit(X, y, domains)
    for rows in (X, to_device(X, "cuda")):
        cuda = on_cuda(cpu).fit(rows, y, domains)
        assert_same_decisions(cuda, cpu, X)
        assert_same(cuda.target_shares_, cpu.target_shares_)


def test_the_leaderboard_agrees(corpus):
    cpu, cuda = (
        mda.leaderboard(
            corpus,
            "source-only,msda,hhtl,msda-st",
            pairs="a:b",
            select="source-cv",
            settings={"n_layers": 2, "msda-st.n_rounds": 2, "msda-st.alpha": 3.0},
            device=device,
        )
        for device in ("cpu", "cuda")
    )
    assert (cuda.status == "ok").all()
    assert_allclose(cuda.accuracy, cpu.accuracy, atol=0.04)


@pytest.mark.parametrize(
    "model",
    [
        AdaptedClassifier(),
        AdaptedClassifier(MSDA(n_layers=2)),
        AdaptedClassifier(mda.DNFC(n_layers=1, kernel="poly")),
        AdaptedClassifier(mda.HHTL(n_layers=1)),
        SelfTrainedMSDA(n_layers=2),
    ],
    ids=repr,
)
def test_a_model_saved_from_cuda_loads_on_either_device(model, tmp_path, monkeypatch):
    X, y, domains = task("dual")
    fitted, path = on_cuda(model).fit(X, y, domains), tmp_path / "model.npz"
    expected = fitted.decision_function(X)
    mda.save_model(fitted, path)
    assert_same(mda.load_model(path, "cuda").decision_function(X), expected)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_same(mda.load_model(path).decision_function(X), expected)


def test_sparse_rows_too_large_to_expand_are_refused():
    with pytest.raises(TooLargeError, match="GPU memory"):
        to_device(sp.csr_matrix((10**5, 10**7), dtype=np.float32), "cuda")


def failing_with(error):
    def fail(A):
        raise error

    return fail


@pytest.mark.parametrize("status", ["", "CUSOLVER_STATUS_ALLOC_FAILED"], ids=["pool", "library"])
def test_running_out_of_memory_is_one_line(status, cupy, run, folder, corpus, monkeypatch):
    pool = cupy.cuda.memory.OutOfMemoryError(2000, 1000)
    error = fake_cupy.CUSOLVERError(status) if status else pool
    monkeypatch.setattr(cupy.linalg, "cholesky", failing_with(error))
    files = folder / "a_train.svmlight", folder / "b_train.svmlight"
    code, output = run("adapt", *files, "--out", "out.csv", "--device", "cuda")
    [reason] = mda.leaderboard(corpus, "msda", pairs="a:b", device="cuda").reason
    assert reason.startswith(f"The GPU ran out of memory: {status or 'Out of memory allocating'}")
    assert (code, output.splitlines()[-1]) == (2, f"Error: {reason}")


def test_other_failures_are_not_blamed_on_memory(cupy, corpus, monkeypatch):
    error = fake_cupy.CUSOLVERError("CUSOLVER_STATUS_INVALID_VALUE")
    monkeypatch.setattr(cupy.linalg, "cholesky", failing_with(error))
    [reason] = mda.leaderboard(corpus, "msda", pairs="a:b", device="cuda").reason
    assert reason == f"CUSOLVERError: {error}"


def test_the_textbook_agrees(cupy):
    X = task("primal")[0]
    found = textbook_msda(X, to_device(X[:9], "cuda"), 0.5, 2, cupy)
    for ours, expected in zip(found, textbook_msda(X, X[:9], 0.5, 2), strict=True):
        assert_same(ours, expected, 1e-9)


@pytest.mark.parametrize("cupy", ["stand-in"], indirect=True)
@pytest.mark.parametrize("name", ON_DEVICE)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_only_scalars_reach_the_host_inside_a_layer_or_an_epoch(name, cupy, monkeypatch):
    copiers, get = set(), cupy.ndarray.get

    def spy(array):
        callers = [frame.f_code.co_name for frame, _ in walk_stack(None)]
        if array.size > 1 and {"fit_layer", "epoch"} & set(callers):
            copiers.add(tuple(callers[:5]))
        return get(array)

    monkeypatch.setattr(cupy.ndarray, "get", spy)
    method = registry.methods[name]
    model = apply_settings(
        build_estimator(method), {"device": "cuda", "n_layers": 2, "max_epochs": 2}
    )
    for X, y, domains in map(task, SHAPES):
        X = (
            FeatureOptions()
            .build_extractor(method.needs, method.weighting, None)
            .fit(X, infer_schema(X), domains < 0)[1]
        )
        labelled = (domains > 0) | ("target-labels" in method.needs) & (np.arange(len(y)) % 4 == 0)
        model.fit(X, y, domains, labelled).predict(X)
    assert bool(copiers) == (name in CHOOSE_ON_HOST), copiers


@pytest.mark.parametrize(
    "model",
    [
        AdaptedClassifier(SDA(n_layers=2, output="all")),
        AdaptedClassifier(SDADSS(optimizer="momentum", output="all")),
        DANN(learning_rate=0.01),
        DANN(MSDA(n_layers=1), learning_rate=0.01),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_baselines_learn_as_much(model, cupy):
    X, y, domains = task("primal")
    model, source = apply_settings(model, {"max_epochs": 15}), domains > 0
    cuda, cpu = on_cuda(model).fit(X, y, domains), model.fit(X, y, domains)
    assert isinstance(cuda.decision_function(to_device(X, "cuda")), cupy.ndarray)
    # The two devices draw different random numbers.
    assert cuda.score(X[source], y[source]) > cpu.score(X[source], y[source]) - 0.1


def test_cupy_without_its_libraries_is_one_line_before_any_work(cupy, run, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy.cublas", None)
    status, output = run("leaderboard", "--dataset", folder, "--device", "cuda")
    assert (status, output.count("\n")) == (2, 1)
    assert "cannot load cuBLAS" in output
    assert "mda-bench[cuda12]" in output
