"""A user's head, in an estimator, on the leaderboard and in a model file."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestCentroid

import mda
from mda.base.classifier import LayeredClassifier
from mda.base.head import Head, HeadResult
from mda.base.predictor import LinearHead
from mda.base.training import Components
from mda.linalg import dense
from tests.inference.test_adapt import review_table


class CentroidHead(Head):
    """scoreₖ = x·μₖ − ‖μₖ‖²/2, where μₖ is the centroid of class k."""

    def fit(self, features, metadata):
        y_one_hot = np.eye(metadata.n_classes)[metadata.y[metadata.labelled]]
        blocks = features.get_blocks(metadata.labelled)
        weights = [dense(block).T @ y_one_hot / y_one_hot.sum(0) for block in blocks]
        bias = -np.square(np.vstack(weights)).sum(0) / 2
        if metadata.n_classes == 2:
            weights, bias = list(map(np.diff, weights)), np.diff(bias)
        return HeadResult(LinearHead(weights, bias))


class CentroidMSDA(LayeredClassifier):
    def build_components(self):
        return Components(mda.MSDA(n_layers=2), CentroidHead())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_custom_head_matches_reference_and_is_calibrated(reviews, n_classes):
    X, y = reviews(400, 0, n_classes=n_classes)
    model = CentroidMSDA().fit(X, y, np.repeat([1, -1], 200))
    features = mda.MSDA(n_layers=2).fit_transform(X)
    expected = NearestCentroid().fit(features[:200], y[:200]).predict(features[200:])
    assert_array_equal(model.predict(X[200:]), expected)
    assert model.predict_proba(X[200:]).max(1).mean() == pytest.approx(model.trust_.accuracy)


@pytest.mark.parametrize("selection", ["default", "source-cv", "reverse"])
def test_custom_head_runs_on_leaderboard(corpus, selection):
    mda.register("centroid", weighting="none")(lambda: CentroidMSDA())
    table = mda.leaderboard(corpus, "centroid", pairs="a:b", select=selection)
    source, target = corpus.domains["a"], corpus.domains["b"]
    X = sp.vstack([source.train.documents, target.train.documents])
    model = CentroidMSDA().fit(X, np.tile(source.train.labels, 2), np.repeat([1, -1], 80))
    expected = model.score(target.test.documents, target.test.labels)
    assert table.accuracy.item() == pytest.approx(expected)


def test_model_with_custom_head_round_trips(tmp_path):
    mda.register("centroid")(lambda: CentroidMSDA())
    target, path = review_table(1), tmp_path / "centroid.model"
    result = mda.adapt(review_table(0), target, method="centroid", save=path)
    assert_array_equal(mda.load_model(path).predict(target.text), result.table.prediction)
