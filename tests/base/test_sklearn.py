"""Compatibility with scikit-learn and skada."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import mda
from mda import MSDA, AdaptedClassifier
from mda.base.transformer import BlockTransformer
from mda.methods import DomainClassifier
from mda.methods.configuration import apply_settings
from tests.conftest import requires_skada

PUBLIC = [
    estimator_type for name in mda.__all__ if isinstance(estimator_type := getattr(mda, name), type)
]
TRANSFORMERS = [
    estimator_type for estimator_type in PUBLIC if issubclass(estimator_type, BlockTransformer)
]


class SuppliesDomains:
    """scikit-learn's checks pass no sample_domain, so every second sample is made a target."""

    def check_rows(self, X, **options):
        X = super().check_rows(X, **options)
        if options["fitting"]:
            self._domains[:] = np.resize([1, -1], X.shape[0])
        return X

    def fit(self, X, y=None):
        self._domains = []
        return super().fit(X, y, self._domains, _AllTrueMask(self._domains))


class _AllTrueMask:
    def __init__(self, rows):
        self.rows = rows

    def __array__(self, dtype=None, copy=None):
        return np.ones(len(self.rows), bool)


class SuppliesDomainsToTransformer(SuppliesDomains):
    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)


def with_domains(estimator_type):
    mixin = (
        SuppliesDomains
        if issubclass(estimator_type, DomainClassifier)
        else SuppliesDomainsToTransformer
    )
    # Under its name in this module, so that it can be pickled.
    return globals().setdefault(
        estimator_type.__name__ + "_",
        type(estimator_type.__name__ + "_", (mixin, estimator_type), {"__module__": __name__}),
    )


def failed_checks(estimator):
    """Use float64: the checks compare reordered samples to 1e-7, below the precision of float32."""
    results = check_estimator(apply_settings(estimator, {"dtype": "float64"}), on_fail=None)
    return [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


def generate_estimators():
    for estimator_type in PUBLIC:
        needs_domains = (
            issubclass(estimator_type, DomainClassifier) or estimator_type().needs_domains
        )
        yield (with_domains(estimator_type) if needs_domains else estimator_type)()
    yield MSDA(n_layers=1)
    yield with_domains(mda.DNFC)(kernel="rbf", n_layers=2)
    yield with_domains(AdaptedClassifier)(MSDA(n_layers=1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", list(generate_estimators()), ids=repr)
def test_check_estimator(estimator):
    assert failed_checks(estimator) == []


@pytest.mark.parametrize("estimator_type", TRANSFORMERS)
@requires_skada
def test_transformers_work_in_pipelines(estimator_type, problem):
    with sklearn.config_context(
        enable_metadata_routing=True
    ):  # Importing skada sets this globally.
        from skada import make_da_pipeline

        X, y, domains = problem[0].toarray(), problem[1], problem[2]
        features = estimator_type().fit_transform(X, None, domains)
        head = LogisticRegression().fit(features[:100], y[:100])
        expected = head.predict(features[100:])

        masked = np.where(domains < 0, -1, y)
        da = make_da_pipeline(estimator_type(), LogisticRegression()).fit(
            X, masked, sample_domain=domains
        )
        assert_array_equal(da.predict(X[100:], sample_domain=domains[100:]), expected)

        plain = make_pipeline(estimator_type(), AdaptedClassifier()).fit(
            X, masked, sample_domain=domains
        )
        head = AdaptedClassifier().fit(features, y, domains)
        assert_array_equal(plain.predict(X[100:]), head.predict(features[100:]))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_grid_search_scores_only_labelled_samples(problem, routing):
    X, y, domains = problem
    search = GridSearchCV(
        AdaptedClassifier(), {"C": [0.1, 1]}, cv=KFold(3, shuffle=True, random_state=0)
    )
    scores = [
        search.fit(X, np.where(domains < 0, placeholder, y), sample_domain=domains).best_score_
        for placeholder in (0, 1, -1, y)
    ]
    assert len(set(scores)) == 1
    assert scores[0] > 0.8


def test_grid_search_without_routing_excludes_placeholder(problem):
    X, y, domains = problem
    folds = KFold(3, shuffle=True, random_state=0)
    scores = set()
    for placeholder, routed in ((0, True), (-1, False), (9, False)):
        with sklearn.config_context(enable_metadata_routing=routed):
            search = GridSearchCV(AdaptedClassifier(), {"C": [0.1, 1]}, cv=folds)
            search.fit(X, np.where(domains < 0, placeholder, y), sample_domain=domains)
        scores.add(search.best_score_)
    assert len(scores) == 1
    assert scores.pop() > 0.8


@pytest.mark.parametrize("classifier", [AdaptedClassifier(MSDA()), mda.SelfTrainedMSDA()], ids=repr)
@pytest.mark.parametrize("library", ["sklearn", "skada"])
@requires_skada
def test_pipeline_routes_sample_domain(problem, routing, classifier, library):
    from skada import make_da_pipeline

    X, y, domains = problem[0].toarray(), *problem[1:]
    make = make_pipeline if library == "sklearn" else make_da_pipeline
    pipe = make(FunctionTransformer(), clone(classifier)).fit(X, y.copy(), sample_domain=domains)
    new, expected = (X[100:], domains[100:]), clone(classifier).fit(X, y, domains).predict(X[100:])
    assert_array_equal(pipe.predict(new[0], sample_domain=new[1]), expected)
    assert_array_equal(pipe.decision_function(new[0], sample_domain=new[1]) > 0, expected)
    assert pipe.score(new[0], y[100:], sample_domain=new[1]) == np.mean(expected == y[100:])
