"""Each variant against brute force on its objective, and against mSDA when its term is off."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import kneighbors_graph

import mda
from mda import DNFC, HHTL, MSDA, AdaptedClassifier, GraphMSDA, InstanceWiseSDA
from mda.errors import InputError
from mda.linalg import Solver
from tests.oracles import brute_force, corrupted

ONE = {"n_layers": 1, "output": "last", "dtype": "float64"}
NOISY = ONE | {"noise": 0.4}


@pytest.fixture(params=[(14, 5), (6, 8)], ids=["primal", "dual"])
def small(request):
    """X, new rows and sample_domain."""
    rng = np.random.default_rng(1)
    n, d = request.param
    X, new = (rng.random((rows, d)) * (rng.random((rows, d)) < 0.7) for rows in (n, 3))
    return X, new, np.where(np.arange(n) < n // 3, 1, -1)


def assert_layer(model, small, expected, atol=1e-7):
    X, new, domains = small
    for rows in (X, sp.csr_matrix(X)):
        assert_allclose(model.fit_transform(rows, None, domains), np.tanh(expected(X)), atol=atol)
        assert_allclose(model.transform(new), np.tanh(expected(new)), atol=atol)


def argmin(loss, shape):
    start = np.random.default_rng(0).normal(0, 0.1, np.prod(shape))
    return minimize(lambda w: loss(w.reshape(shape)), start, jac="3-point", tol=1e-10).x.reshape(
        shape
    )


def mmd(domains, strength):
    source, target = domains >= 0, domains < 0
    gap = source / source.sum() - target / target.sum()
    return gap * np.sqrt(strength * source.sum() * target.mean())


def test_graph_term(small):
    X = small[0]
    edges = kneighbors_graph(X, 2, metric="cosine")
    W, b = brute_force(X, X, 0.4, coupling=0.3 * sp.csgraph.laplacian(edges.maximum(edges.T)))
    assert_layer(GraphMSDA(strength=0.3, n_neighbors=2, **NOISY), small, lambda x: x @ W + b)


def test_mmd_term(small):
    X, _, domains = small
    W, b = brute_force(X, X, 0.4, coupling=mmd(domains, 5))
    assert_layer(DNFC(strength=5, **NOISY), small, lambda x: x @ W + b)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("strength", [0, 5])
def test_kernel_layer_is_kernel_ridge_with_mmd(small, kernel, strength):
    X, _, domains = small
    gamma = 1 / np.square(X).sum(1).mean()

    def k(x):
        K = pairwise_kernels(x, X, kernel, filter_params=True, gamma=gamma, degree=2)
        return K * gamma if kernel == "linear" else K

    K, e, centre = k(X), mmd(domains, strength), np.eye(len(X)) - 1 / len(X)
    A = np.linalg.solve(
        (centre + np.outer(e, e)) @ K + 0.5 * K.diagonal().mean() * np.eye(len(X)), centre @ X
    )
    model = DNFC(
        kernel=kernel, strength=strength, kernel_ridge=0.5, kernel_gain=1, kernel_width=1, **ONE
    )
    assert_layer(model, small, lambda x: (k(x) - K.mean(0)) @ A + X.mean(0), atol=2e-4)


def test_kernel_dropout_corrupts_the_centred_kernel(small):
    X, _, domains = small
    gamma = 1 / np.square(X).sum(1).mean()
    means = pairwise_kernels(X, X, "rbf", gamma=gamma).mean(0)

    def centred(x):
        K = pairwise_kernels(x, X, "rbf", gamma=gamma) - means
        return K - K.mean(1, keepdims=True)

    f = Solver(centred(X), 0.4, coupling=mmd(domains, 5), dtype=float).regress(X)
    settings = {"kernel_penalty": "dropout", "kernel_gain": 2, "kernel_width": 1, "strength": 5}
    assert_layer(DNFC(kernel="rbf", **settings, **NOISY), small, lambda x: 2 * f(centred(x)))


@pytest.mark.parametrize("goal", ["target", "invariant", "source-free"])
def test_target_regularisation(small, goal):
    X, _, domains = small
    d, delta = X.shape[1], -1.0 * domains
    c = np.linalg.solve(X.T @ X + 0.5 * np.eye(d), X.T @ delta)
    r = {"target": np.ones(len(X)), "invariant": delta, "source-free": delta > 0}[goal]
    weight = -2 / (1 + 2 * c @ c) if goal == "invariant" else 2
    noisy, rows, mask_probabilities = corrupted(X, 0.4)

    def loss(W):
        out = noisy @ W
        errors = np.square(X[rows] - out).sum(1) + weight * np.square(r[rows] - out @ c)
        return mask_probabilities @ errors

    W = argmin(loss, (d, d))
    model = mda.TargetRegularizedMSDA(strength=2, goal=goal, alpha=0.5, ridge=0, **NOISY)
    assert_layer(model, small, lambda x: x @ W, atol=1e-5)


@pytest.mark.parametrize("kind", ["scaled", "plain"])
def test_reweighting_descends_to_the_l21_minimum(small, kind):
    X, d = small[0], small[0].shape[1]
    penalty = 3 / (2 * np.linalg.norm(X, axis=1).mean()) * np.square(X).sum(0)
    penalty = penalty if kind == "scaled" else np.full(d, penalty.mean())

    def loss(W):
        return np.linalg.norm(X - X @ W, axis=1).sum() + penalty @ np.square(W).sum(1)

    def weights(n_steps):
        model = mda.RobustSRA(strength=3, penalty=kind, gain=1, n_steps=n_steps, **ONE).fit(X)
        return np.arctanh(model.transform(np.eye(d)))

    W = argmin(loss, (d, d))
    assert loss(weights(1)) > loss(weights(2)) > loss(weights(3)) > loss(W)
    model = mda.RobustSRA(strength=3, penalty=kind, gain=2, n_steps=80, **ONE)
    assert_layer(model, small, lambda x: 2 * x @ W, atol=1e-5)


def test_instance_wise_averages_the_selected_documents_denoisers(small):
    X = small[0]
    random, solutions = np.random.RandomState(3), []
    for _ in range(4):
        selected = X[X[:, random.permutation(X.shape[1])[0]] != 0]
        solutions.append(brute_force(selected, selected, 0.4))
    model = InstanceWiseSDA(n_masks=4, mask_size=1, random_state=3, **NOISY)
    assert_layer(model, small, lambda x: np.mean([x @ W + b for W, b in solutions], axis=0))


def test_instance_wise_can_zero_the_selected_documents_in_place_of_dropout(small):
    X = small[0]
    random, solutions = np.random.RandomState(3), []
    for _ in range(4):
        zeroed = X * (X[:, random.permutation(X.shape[1])[:1]] == 0)
        solutions.append(brute_force(zeroed, X, 0, penalty=0.5 * len(X) * X.var(0).mean()))
    settings = {"selected": "zeroed", "zeroed_ridge": 0.5, "n_masks": 4, "mask_size": 1}
    model = InstanceWiseSDA(random_state=3, **settings, **NOISY)
    assert_layer(model, small, lambda x: np.mean([x @ W + b for W, b in solutions], axis=0))


@pytest.mark.parametrize("terms", ["frequent", "pivots"])
def test_blocks_each_reconstruct_the_chosen_terms(small, terms):
    X, _, domains = small
    rates = [(X[side] != 0).mean(0) for side in (domains >= 0, domains < 0)]
    rate = np.minimum(*rates) if terms == "pivots" else (X != 0).mean(0)
    Y = X[:, np.sort(np.argsort(-rate, kind="stable")[:3])]
    blocks = np.array_split(np.random.RandomState(0).permutation(X.shape[1]), 2)
    parts = [(block, *brute_force(X[:, block], Y, 0.4)) for block in blocks]
    model = mda.BlockMSDA(block_size=4, n_terms=3, terms=terms, **NOISY)
    assert_layer(model, small, lambda x: np.mean([x[:, c] @ W + b for c, W, b in parts], axis=0))


def test_narrow_layer_is_the_best_denoiser_of_its_rank(small):
    X, d = small[0], small[0].shape[1]
    noisy, rows, mask_probabilities = corrupted(X, 0.4)
    noisy, clean = noisy - 0.6 * X.mean(0), (X - X.mean(0))[rows]
    U, V = argmin(
        lambda P: mask_probabilities @ np.square(clean - noisy @ P[0] @ P[1].T).sum(1), (2, d, 2)
    )
    codes = np.arctanh(mda.NarrowingMSDA(n_components=2, ridge=0, **NOISY).fit_transform(X))
    # A code is defined up to a rotation, which leaves its Gram matrix alone.
    best = (X - X.mean(0)) @ U @ V.T
    assert_allclose(codes @ codes.T, best @ best.T, atol=1e-4)


def test_easyadapt_is_msda_on_the_augmented_rows(small):
    X, new, domains = small
    target = (domains < 0)[:, None]
    plain = MSDA(noise=0.4, n_layers=2).fit(augmented := np.c_[X, X * ~target, X * target])
    model = mda.EasyAdaptMSDA(noise=0.4, n_layers=2)
    assert_allclose(model.fit_transform(X, None, domains), plain.transform(augmented), atol=1e-6)
    assert_allclose(model.transform(X, domains), plain.transform(augmented), atol=1e-6)
    assert_allclose(model.transform(new), plain.transform(np.c_[new, 0 * new, new]), atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        GraphMSDA(strength=0),
        DNFC(strength=0),
        mda.TargetRegularizedMSDA(strength=0),
        mda.TargetRegularizedMSDA(strength=0, goal="invariant"),
        InstanceWiseSDA(mask_size=1000),
        mda.BlockMSDA(),
    ],
    ids=repr,
)
def test_variant_without_its_term_equals_msda(model, problem):
    X, _, domains = problem
    plain = MSDA(**{name: getattr(model, name) for name in MSDA().get_params()})
    assert_allclose(model.fit_transform(X, None, domains), plain.fit_transform(X), atol=2e-5)


@pytest.fixture
def two_spaces():
    """10 source rows, 12 target rows and 15 pairs, in spaces of 4 and 3 columns."""
    rng = np.random.default_rng(0)
    X = rng.random((37, 7))
    X[:10, 4:] = X[10:22, :4] = 0
    return X, np.repeat([1, -1, 1], [10, 12, 15])


@pytest.mark.parametrize("learner", [MSDA(), InstanceWiseSDA(mask_size=1)], ids=repr)
@pytest.mark.parametrize("center", [True, False])
def test_hhtl_maps_each_target_level_by_ridge_on_the_pairs(two_spaces, learner, center):
    X, domains = two_spaces
    model = HHTL(n_layers=2, noise=0.4, map_ridge=0.5, n_source_features=4, learner=learner)
    model.set_params(center=center)
    actual = model.fit_transform(sp.csr_matrix(X), None, domains)
    learner.set_params(n_layers=2, noise=0.4)
    source = np.hsplit(learner.fit(X[domains > 0, :4]).transform(X[:, :4]), 3)
    target = np.hsplit(learner.fit(X[10:, 4:]).transform(X[:, 4:]), 3)
    for level, S, T in zip(np.hsplit(actual, 3), source, target, strict=True):
        G, b = brute_force(T[22:], S[22:], 0, penalty=0.5 * 15 * T[22:].var(0).mean())
        if center:
            b = S[:10].mean(0) - T[10:22].mean(0) @ G
        assert_allclose(level, np.where(domains[:, None] < 0, T @ G + b, S), atol=1e-4)
    assert_allclose(model.transform(X, domains), actual, atol=1e-6)
    # Rows that fill one space say by themselves which side they are on.
    assert_allclose(model.transform(X[:22]), actual[:22], atol=1e-6)


@pytest.mark.parametrize("own_pairs", [None, False])
def test_hhtl_centering_is_robust_to_one_unpaired_sample(own_pairs):
    X, domains = np.random.default_rng(0).random((200, 8)), np.repeat([1, -1], 100)
    X_unpaired = X.copy()
    X_unpaired[0, 4:] = X_unpaired[-1, :4] = 0
    model = HHTL(n_layers=1, own_pairs=own_pairs)
    expected, actual = (
        model.fit(rows, None, domains).transform(X[100:]) for rows in (X, X_unpaired)
    )
    assert_allclose(actual, expected, atol=0.05)


def test_hhtl_needs_pairs(two_spaces):
    X, domains = two_spaces
    with pytest.raises(InputError, match="no document pair"):
        HHTL(n_source_features=4).fit(X[:22], None, domains[:22])


def test_cca_finds_the_most_correlated_projections(two_spaces):
    X, domains = two_spaces
    model = mda.CanonicalMSDA(n_layers=0, n_components=1, map_ridge=1e-9, n_source_features=4)
    model.set_params(center=False).fit(X, None, domains)
    pairs = X[22:]
    a, b = (model.transform(pairs, np.full(15, side))[:, 0] for side in (1, -1))

    def loss(w):
        return -np.corrcoef(pairs[:, :4] @ w[:4], pairs[:, 4:] @ w[4:])[0, 1]

    assert np.corrcoef(a, b)[0, 1] == pytest.approx(-loss(argmin(loss, (7,))), abs=1e-5)
    assert_allclose([a.std(), b.std(), a.mean()], [1, 1, 0], atol=1e-4)


@pytest.mark.parametrize("kind", [DNFC, GraphMSDA, InstanceWiseSDA, mda.RobustSRA])
def test_symmetric_variant_is_invariant_to_domain_swap(kind, problem):
    X, _, domains = problem
    assert kind.symmetric or not kind.needs_domains
    assert_allclose(*(kind().fit_transform(X, None, d) for d in (domains, -domains)), atol=1e-6)


def test_reading_domains_requires_needs_domains(problem):
    class UndeclaredDomains(MSDA):
        def fit_layer(self, X, rows):
            return self.solver(X, rows, weights=1.0 + rows.target).reconstruct()

    with pytest.raises(InputError, match="needs_domains = True"):
        AdaptedClassifier(UndeclaredDomains()).fit(*problem)
