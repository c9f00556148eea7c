import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from benchmarks.textbook import textbook_msda
from mda import MSDA, AdaptedClassifier
from mda.heads.svm import solve_kernel_svm


@pytest.fixture
def model():
    return AdaptedClassifier(MSDA(n_layers=2))


def test_scores_match_reference_svm_on_all_layers(model, problem):
    X, y, domains = problem
    source, target = np.split(textbook_msda(X, X, 0.5, 2)[0], 2)
    svm = SVC(kernel="linear", C=1 / np.square(source).sum(1).mean(), tol=1e-6).fit(source, y[:100])
    scores = model.fit(X, y, domains).decision_function(X[100:])
    assert_allclose(scores, svm.decision_function(target), atol=3e-3)
    assert [weights.shape for weights in model.head_.weights] == [(60, 1)] * 3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_out_of_core_primal_matches_dual(model, reviews, n_classes, monkeypatch):
    X_source, y_source = reviews(1500, 0, n_classes=n_classes)
    X_target, _ = reviews(300, 1, n_classes=n_classes)
    order = y_source.argsort()
    X = sp.vstack([X_source[order], X_target])
    y, domains = np.r_[y_source[order], [0] * 300], np.repeat([1, -1], [1500, 300])
    expected = model.fit(X, y, domains).decision_function(X_target)
    assert model.score(X_source, y_source) > 0.85
    monkeypatch.setattr("mda.base.feature_cache.MAX_GRAM_SAMPLES", 100)
    actual = model.fit(X, y, domains).decision_function(X_target)
    assert abs(actual - expected).mean() < 0.05 * expected.std()


@pytest.mark.parametrize("seed", [715, 801, 881])
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_svm_converges_on_near_duplicate_samples(seed):
    """With these seeds, libsvm alone does not terminate."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 20))
    X = np.r_[X, X + 1e-7 * rng.normal(size=X.shape)]
    y = np.tile(np.arange(30) % 2, 2)
    K = X @ X.T
    coefficients, bias = solve_kernel_svm(K, 2.0 * y[:, None] - 1, 10, has_offset=False)
    deduplicated = SVC(kernel="linear", C=20 / K.diagonal().mean()).fit(X[:30], y[:30])
    assert_allclose(K @ coefficients[:, 0] + bias, deduplicated.decision_function(X), atol=0.01)


def test_regularization_is_robust_to_outlier_norm(problem):
    X, y, domains = problem[0].toarray(), *problem[1:]
    baseline = AdaptedClassifier().fit(X, y, domains).score(X[1:100], y[1:100])
    X[0] *= 1e4
    assert AdaptedClassifier().fit(X, y, domains).score(X[1:100], y[1:100]) > baseline - 0.03
