"""The solver against its objective, with every mask written out."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from mda.errors import InputError, TooLargeError
from mda.linalg import Affine, Moments, Solver, blas
from mda.linalg.forms import KernelCache
from mda.linalg.graph import build_knn_laplacian
from mda.linalg.iterative import solve_ridge_iteratively
from tests.oracles import brute_force

SHAPES = {"primal": (12, 5), "dual": (4, 7)}


def make_couplings(n, rng):
    edges = np.triu(rng.random((n, n)), 1)
    vector = rng.normal(size=n)
    return {
        "none": None,
        "vector": vector - vector.mean(),
        "matrix": sp.csr_matrix(sp.csgraph.laplacian(edges + edges.T)),
    }


@pytest.mark.parametrize("form", SHAPES)
@pytest.mark.parametrize("coupling", ["none", "vector", "matrix"])
@pytest.mark.parametrize("weighting", ["none", "positive", "some zero"])
def test_solution_minimises_the_expected_loss(form, coupling, weighting):
    rng = np.random.default_rng(0)
    n, d = SHAPES[form]
    X, Y = rng.poisson(1.0, (n, d)).astype(float), rng.normal(size=(n, 2))
    weights = {"none": None, "positive": rng.random(n) + 0.5, "some zero": np.arange(n) % 3.0}
    terms = {"weights": weights[weighting], "coupling": make_couplings(n, rng)[coupling]}
    terms["penalty"] = rng.random(d)
    for intercept, rows in product([True, False], [X, sp.csr_matrix(X)]):
        solver = Solver(rows, 0.3, intercept=intercept, **terms)
        assert solver.form == form
        for targets, solve in ((Y, "regress"), (X, "reconstruct"), (Y, "regress")):
            actual = solver.regress(Y) if solve == "regress" else solver.reconstruct()
            W, b = brute_force(X, targets, 0.3, intercept=intercept, **terms)
            assert_allclose(actual.weights, W, atol=1e-9)
            assert_allclose(actual(rows), X @ W + b, atol=1e-9)
            assert_allclose(actual(rows[:1]), X[:1] @ W + b, atol=1e-9)


def test_closed_form_is_the_limit_of_random_corruption():
    rng = np.random.default_rng(0)
    X = rng.poisson(1.0, (30, 6)).astype(float)
    closed = Solver(X, 0.4, penalty=0).reconstruct()
    errors = []
    for copies in (10, 1000, 50_000):
        clean = np.tile(X, (copies, 1))
        noisy = np.c_[clean * (rng.random(clean.shape) > 0.4), np.ones(len(clean))]
        W = np.linalg.solve(noisy.T @ noisy, noisy.T @ clean)
        errors.append(abs(W - np.vstack([closed.weights, closed.bias])).max())
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 0.01


@pytest.mark.parametrize("shape", [(600, 300), (300, 600)])
@pytest.mark.parametrize("density", [0.01, 0.5])
@pytest.mark.parametrize("coupling", ["none", "vector", "matrix"])
def test_float32_and_sparse_paths_agree_with_float64(shape, density, coupling):
    rng = np.random.default_rng(0)
    X = sp.random(*shape, density, "csr", np.float32, random_state=0)
    A = make_couplings(shape[0], rng)[coupling]
    terms = {"weights": rng.random(shape[0]) + 0.5, "coupling": None if A is None else A / 100}
    exact = Solver(X.toarray().astype(float), 0.6, dtype="float64", **terms).reconstruct()
    fast = Solver(X, 0.6, **terms).reconstruct()(X)
    assert fast.dtype == np.float32
    assert_allclose(fast, exact(X.toarray()), atol=2e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_moments_give_same_solution_as_samples(intercept):
    X = np.random.default_rng(0).poisson(2.0, (40, 5)).astype(float)
    merged = Moments.of(X[:7]) + Moments.of(sp.csr_matrix(X[7:]))
    streamed, in_memory = (
        Solver(rows, 0.5, intercept=intercept).reconstruct() for rows in (merged, X)
    )
    assert_allclose(streamed(X), in_memory(X), atol=1e-10)


@pytest.mark.parametrize("n", [3, 20])
def test_mean_of_maps_is_the_mean_of_their_outputs(n):
    rng = np.random.default_rng(0)
    maps = [Solver(rng.normal(size=(n + i, 30)), 0.5).reconstruct() for i in (0, 1, 15)]
    X = rng.normal(size=(5, 30))
    assert_allclose(Affine.mean(maps)(X), np.mean([m(X) for m in maps], axis=0), atol=1e-12)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"noise": 1}, "noise"),
        ({"penalty": 0}, "penalty"),
        ({"coupling": np.ones(6)}, "sum to zero"),
        ({"coupling": np.zeros((6, 6))}, "sparse 6×6"),
        ({"weights": np.array([9, 9, 9, 9, 9, -40.0]), "penalty": 1e-3}, "negative"),
    ],
)
def test_invalid_system_is_rejected(terms, message):
    with pytest.raises(InputError, match=message):
        Solver(np.random.default_rng(0).random((6, 3)), **terms)


def test_system_exceeding_memory_is_rejected():
    with pytest.raises(TooLargeError, match=r"needs about .* GB.*fewer features"):
        Solver(sp.identity(1_000_000, format="csr"), 0.5)


@pytest.mark.parametrize("order", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("shape", [(1, 4, 3), (5, 4, 1), (5, 1, 3), (5, 4, 3), (0, 4, 3)])
def test_products_match_numpy_for_every_layout(order, shape):
    rng = np.random.default_rng(0)
    A, B = (
        np.asarray(rng.normal(size=s), order=o)
        for s, o in zip((shape[:2], shape[1:]), order, strict=True)
    )
    assert_allclose(blas.matmul(A, B), A @ B)
    assert_allclose(blas.matmul(sp.csr_matrix(A), B, np.ones((shape[0], shape[2]))), A @ B + 1)
    assert_allclose(blas.symmetrize(blas.gram(B)), B @ B.T)


def test_mixed_precision_product_bounds_peak_memory(monkeypatch):
    monkeypatch.setattr("mda.linalg.backend.BATCH_ENTRIES", 10_000)
    A, B = np.random.default_rng(0).random((5000, 100), "f4"), np.ones((100, 2))
    tracemalloc.start()
    product = blas.matmul(A, B)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < A.nbytes / 2
    assert_allclose(product, A @ B)


def test_lu_solver_matches_numpy():
    A, B = np.random.default_rng(0).normal(size=(2, 9, 9))
    assert_allclose(blas.factorize_lu(A.copy())(B), np.linalg.solve(A, B))


@pytest.mark.parametrize("penalty", [1e-6, 10])
def test_ridge_vector_solves_the_normal_equations(penalty):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 150)) * np.logspace(-3, 1, 150), rng.normal(size=400)
    expected = np.linalg.solve(X.T @ X + penalty * np.eye(150), X.T @ y)
    assert_allclose(solve_ridge_iteratively(X, y, penalty), expected, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix])
def test_neighbor_laplacian_matches_reference_across_batches(kind, monkeypatch):
    monkeypatch.setattr("mda.linalg.backend.BATCH_ENTRIES", 400)
    monkeypatch.setattr("mda.linalg.blas.CHUNK_ELEMENTS", 120)
    X = np.random.default_rng(0).random((50, 8))
    X[7] = 0
    unit = X / np.linalg.norm(X, axis=1, keepdims=True).clip(1e-9)
    edges = np.zeros((50, 50))
    np.put_along_axis(edges, np.argsort(3 * np.eye(50) - unit @ unit.T)[:, :3], 1, axis=1)
    edges[7] = 0
    expected = sp.csgraph.laplacian(np.maximum(edges, edges.T))
    assert_allclose(build_knn_laplacian(kind(X), 3).toarray(), expected)


@pytest.mark.parametrize("shape", [(700, 301), (301, 700)], ids=["primal", "dual"])
def test_tiled_factorization_matches_untiled(shape, monkeypatch):
    X = np.random.default_rng(0).random(shape)
    expected, orders, routine = Solver(X, 0.5, dtype=float), [], blas._get_routine

    def record_order(library, name, A):
        orders.extend([len(A)] if name in ("syrk", "potrf", "potri") else [])
        return routine(library, name, A)

    weights, leverage = expected.reconstruct().weights, Solver(X, penalty=3.0).leverage()
    monkeypatch.setattr(blas, "MAX_SYRK_ROW_BYTES", 8 * 140)
    monkeypatch.setattr(blas, "_get_routine", record_order)
    assert_allclose(Solver(X, 0.5, dtype=float).reconstruct().weights, weights, atol=1e-10)
    assert 0 < max(orders) <= 140
    assert_allclose(Solver(X, penalty=3.0).leverage(), leverage, atol=1e-4)


@pytest.mark.parametrize("n", [1, blas.TILE_SIZE + 30])
def test_inverse_diagonal_ignores_upper_triangle(n):
    X = np.random.default_rng(0).normal(size=(n, n))
    A = X @ X.T + np.eye(n)
    L = blas.cholesky(A.copy())
    assert_allclose(blas.compute_inverse_diagonal(L), np.linalg.inv(A).diagonal())
    assert_allclose(np.tril(L), np.linalg.cholesky(A), atol=1e-10)


def test_thread_count_defaults_to_core_count(monkeypatch):
    empty_pools = blas._get_thread_pools().select(user_api="none")
    monkeypatch.setattr(blas, "_get_thread_pools", lambda: empty_pools)
    monkeypatch.setattr("joblib.cpu_count", lambda only_physical_cores: 6)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    assert blas.get_blas_thread_count() == 6
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "3")
    assert blas.get_blas_thread_count() == 3


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)], ids=["primal", "dual"])
@pytest.mark.parametrize("indices", [[7, 2], []], ids=["subset", "empty"])
def test_leverage_of_selected_samples(shape, indices):
    rng = np.random.default_rng(0)
    solver = Solver(rng.normal(size=shape), penalty=3.0, weights=rng.random(shape[0]))
    indices = np.array(indices, int)
    assert_allclose(solver.leverage(indices), solver.leverage()[indices], strict=True)


@pytest.mark.parametrize("form", SHAPES)
@pytest.mark.parametrize("coupling", ["none", "vector", "matrix"])
@pytest.mark.parametrize("weighting", ["none", "positive", "some zero"])
def test_apply_equals_calling_layer(form, coupling, weighting):
    rng = np.random.default_rng(0)
    n_samples = SHAPES[form][0]
    X, X_new = rng.poisson(1.0, (2, *SHAPES[form])).astype(float)
    weights = {"positive": rng.random(n_samples) + 0.5, "some zero": np.arange(n_samples) % 3.0}
    terms = {
        "weights": weights.get(weighting),
        "coupling": make_couplings(n_samples, rng)[coupling],
    }
    for intercept, X_train in product([True, False], [X, sp.csr_matrix(X)]):
        solver = Solver(X_train, 0.3, intercept=intercept, **terms)
        previous_layer, layer = solver.reconstruct(), solver.reconstruct()
        layers = [layer, previous_layer, layer * 0.5, layer + layer, solver.regress(X_new)]
        for candidate, samples in product(layers, [X_train, X_new]):
            assert_allclose(solver.apply(candidate, samples), candidate(samples), atol=1e-9)


@pytest.mark.parametrize("noise", [0.0, 0.3])
@pytest.mark.parametrize("intercept", [True, False])
def test_kernel_cache_does_not_change_solution(noise, intercept):
    rng = np.random.default_rng(0)
    X, X_other = rng.normal(size=(2, *SHAPES["dual"]))
    kernel_cache = KernelCache()
    for samples, penalty in [(X, 1.0), (X, 2.0), (X_other, 2.0)]:
        for weights in (rng.random(len(X)) + 0.5, None, rng.random(len(X)) + 0.5):
            terms = {"penalty": penalty, "weights": weights, "intercept": intercept}
            actual = Solver(samples, noise, kernel_cache=kernel_cache, **terms).reconstruct()
            expected = Solver(samples, noise, **terms).reconstruct()
            assert_allclose(actual.weights, expected.weights, atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_primal_with_coupling_equals_dense_dual(intercept):
    X = sp.random(200, 250, 0.02, "csr", np.float32, random_state=0)
    terms = {"coupling": 0.03 * build_knn_laplacian(X, 5), "intercept": intercept}
    primal = Solver(X, 0.7, **terms)
    dual = Solver(X.toarray().astype(float), 0.7, dtype=float, **terms)
    assert (primal.form, dual.form) == ("primal", "dual")
    assert_allclose(primal.reconstruct()(X), dual.reconstruct()(X), atol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [True, False])
def test_sparse_dual_equals_dense_dual(intercept, is_weighted):
    rng = np.random.default_rng(0)
    X, X_new = rng.poisson(2 / np.arange(1, 701), (2, blas.TILE_SIZE + 30, 700)).astype(float)
    Y, weights = rng.normal(size=(len(X), 2)), rng.random(len(X)) + 0.5 if is_weighted else None
    X_sparse, terms = sp.csr_matrix(X), {"weights": weights, "intercept": intercept, "penalty": 2.0}
    actual, expected = (Solver(rows, dtype=float, **terms) for rows in (X_sparse, X))
    assert_allclose(actual.leverage(), expected.leverage(), atol=1e-9)
    assert_allclose(actual.regress(Y).weights, expected.regress(Y).weights, atol=1e-9)
    expected_layer, layer = expected.reconstruct(), actual.reconstruct()
    assert_allclose(actual.apply(layer, X_sparse), expected_layer(X), atol=1e-9)
    for candidate, samples in product([layer, layer.optimize_for_inference()], [X_new, X_new[:1]]):
        assert_allclose(candidate(samples), expected_layer(samples), atol=1e-9)
    assert_allclose((layer @ X_new[0])(X), expected_layer(X) @ X_new[:1].T, atol=1e-9)
    [stored] = layer.optimize_for_inference().terms
    assert stored.left is stored.right


@pytest.mark.parametrize("shape", [(200, 200), (130, 400)])
@pytest.mark.parametrize("data_rank", [0, 1, 12])
def test_sketch_is_exact_below_max_rank(shape, data_rank, monkeypatch):
    monkeypatch.setattr("mda.linalg.backend.BATCH_ENTRIES", 20_000)
    rng = np.random.default_rng(0)
    X = 1 + rng.normal(size=(shape[0], data_rank)) @ rng.normal(size=(data_rank, shape[1]))
    weights = rng.random(len(X))
    sketch, exact = (Solver(X, 0.85, weights=weights, max_rank=rank) for rank in (40, None))
    assert sketch.form == "sketch"
    assert_allclose(sketch.reconstruct()(X), exact.reconstruct()(X), atol=2e-3)
    assert_allclose(sketch.regress(X[:, 0])(X), exact.regress(X[:, 0])(X), atol=2e-3)


def test_sketch_is_independent_of_row_order():
    X = np.random.default_rng(0).random((150, 200))
    forward, backward = (Solver(rows, 0.85, max_rank=30).reconstruct() for rows in (X, X[::-1]))
    assert_allclose(forward(X), backward(X), atol=1e-5)


@pytest.mark.parametrize(("shape", "form"), [((90, 200), "dual"), ((200, 150), "primal")])
def test_small_or_overdetermined_system_is_not_sketched(shape, form):
    X = np.random.default_rng(0).random(shape)
    assert Solver(X, 0.5, max_rank=30).form == form


def test_summing_terms_does_not_modify_them():
    rng = np.random.default_rng(0)
    low_rank = Solver(rng.normal(size=SHAPES["dual"]), 0.5).reconstruct()
    W = low_rank.weights
    layer = Affine([W.copy()], low_rank.bias) + low_rank + low_rank
    for _ in range(2):
        assert_allclose(layer.weights, 3 * W)
