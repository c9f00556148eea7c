"""`--plot-features`."""

from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import mda
from mda.errors import InputError
from mda.report import projection_plot
from tests.evaluation.test_experiments import shuffle_labels
from tests.evaluation.test_leaderboard import as_text


@pytest.fixture(autouse=True)
def _skip_other_reports(monkeypatch):
    monkeypatch.setattr("mda.benchmarking.write_all_reports", lambda *args: None)


@pytest.fixture
def plotted(monkeypatch):
    """The arguments of each call of `draw_projection`. Only the first is rendered."""
    calls, drawings, draw = [], [], projection_plot.draw_projection

    def record_call(*args):
        calls.append(args)
        if not drawings:
            drawings.append(draw(*args))
        return drawings[0]

    monkeypatch.setattr(projection_plot, "draw_projection", record_call)
    return calls


def test_plots_stored_cells_and_keeps_user_files(corpus, tmp_path):
    methods = {"msda": "msda", "plain": LogisticRegression()}
    options = {"pairs": "a+c:b", "out": tmp_path}
    mda.leaderboard(corpus, methods, **options)
    with pytest.warns(UserWarning, match="plain: .* no feature space"):
        mda.leaderboard(corpus, methods, plot_features=True, **options)
    directory = tmp_path / "figures" / "features"
    assert {path.name for path in directory.iterdir()} == {"msda_a+c_b.svg", "msda_a+c_b.pdf"}
    texts = set(ElementTree.parse(directory / "msda_a+c_b.svg").getroot().itertext())
    assert {"Before", "After", "source: a", "source: c", "target: b", "good", "bad"} <= texts

    (directory / "msda_a+c_b.svg").write_text("edited")
    (directory / "notes.txt").write_text("notes")
    with pytest.raises(InputError, match="would be overwritten"):
        mda.leaderboard(corpus, methods, plot_features=True, **options)
    mda.leaderboard(corpus, methods, **options)
    assert sorted(path.read_text() for path in directory.iterdir()) == ["edited", "notes"]


def test_points_match_pca_of_their_samples(corpus, tmp_path, plotted):
    methods = {"svd": TruncatedSVD(5, random_state=0)}
    options = {"settings": {"weighting": "none"}, "plot_features": True, "out": tmp_path}
    mda.leaderboard(corpus, methods, pairs="a:b", **options)
    [(projection, samples)] = plotted
    splits = corpus.domains["a"].train, corpus.domains["b"].train
    X = np.vstack([split.documents.toarray() for split in splits])
    expected = PCA(2).fit_transform(normalize(X))
    expected_order = np.argsort(np.abs(expected[:, 0]))
    order = np.argsort(np.abs(projection.before[:, 0]))
    assert_allclose(np.abs(projection.before[order]), np.abs(expected[expected_order]), atol=1e-3)
    labels = np.concatenate([split.labels for split in splits])
    assert_array_equal(samples["label"].iloc[order], labels[expected_order])
    assert_array_equal(samples["domain"].iloc[order] == "target: b", expected_order >= 80)


def test_shuffled_target_labels_move_no_point(corpus, tmp_path, plotted):
    for data in (corpus, shuffle_labels(corpus, "b")):
        options = {"select": "source-cv", "plot_features": True, "out": tmp_path}
        mda.leaderboard(data, "msda", pairs="a:b", **options)
    (projection, samples), (shuffled_projection, shuffled_samples) = plotted
    assert_array_equal(projection.after, shuffled_projection.after)
    assert not samples["label"].equals(shuffled_samples["label"])


def test_method_that_takes_raw_text_is_plotted(corpus, tmp_path, plotted):
    methods = {"lsa": make_pipeline(TfidfVectorizer(), TruncatedSVD(5, random_state=0))}
    mda.leaderboard(as_text(corpus), methods, pairs="a:b", plot_features=True, out=tmp_path)
    [(projection, _)] = plotted
    assert projection.before.shape == projection.after.shape == (160, 2)
