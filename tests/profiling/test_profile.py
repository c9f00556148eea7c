"""`mda profile`: what it measures, and what it makes of the measurements."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import MultinomialNB
from typer.testing import CliRunner

import mda
from mda.cli import app
from mda.data import Corpus, Domain, Split
from mda.errors import InputError
from mda.linalg.blas import get_blas_thread_count
from mda.profiling.measuring import profile
from mda.profiling.memory import peak_bytes
from mda.profiling.results import Profile
from mda.report.profile import profile_table


class LateLearner(ClassifierMixin, BaseEstimator):
    """Naive Bayes from epoch `learns_at`, and its opposite before. Converges at epoch 12."""

    def __init__(self, learns_at=6, max_epochs=100):
        self.learns_at, self.max_epochs = learns_at, max_epochs

    def fit(self, X, y):
        if self.max_epochs < 12:
            warnings.warn("stopped", ConvergenceWarning, stacklevel=1)
        self.model_ = MultinomialNB().fit(X, y if self.max_epochs >= self.learns_at else 1 - y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture
def race(corpus):
    mda.register("late")(lambda: LateLearner())
    mda.register("bayes")(lambda: MultinomialNB())
    return lambda **settings: profile(corpus, "bayes,late", repeats=2, settings=settings)


def shown(result):
    console = Console(width=100)
    with console.capture() as capture:
        console.print(profile_table(result))
    return capture.get()


def test_the_curve_doubles_until_convergence_and_then_bisects(race):
    result = race()
    assert result.study("curve", "late").epoch_limit.tolist() == [1, 2, 4, 8, 16, 6, 5]
    assert result.study("curve", "bayes").empty
    assert result.summary.epochs_to_equal["late"] == 6
    assert "(6 epochs)" in shown(result)


def test_not_reached_is_a_result(race):
    result = race(learns_at=1000)
    assert np.isnan(result.summary.speedup_to_equal["late"])
    assert "not reached" in shown(result)


def test_a_fit_cut_short_is_flagged_and_its_limit_is_respected(race):
    result = race(max_epochs=5)
    assert result.curve("late").epoch_limit.tolist() == [1, 2, 4, 5]
    assert "late reached its epoch limit" in shown(result)


def test_figures_come_from_the_medians_and_the_measured_sizes(race):
    result = race()
    fits = result.fits.assign(fit_seconds=lambda f: f.rows * f.features**2 / (160 * 60**2))
    late = fits.method == "late"
    fits.loc[late, "fit_seconds"] *= fits.epoch_limit[late].fillna(12)
    row = Profile(result.run, result.pair, fits).summary.loc["late"]
    assert [row.speedup_to_end, row.speedup_to_equal] == pytest.approx([12, 6])
    assert [row.rows_exponent, row.features_exponent] == pytest.approx([1, 2])


def test_methods_take_turns_on_the_same_rows_after_an_untimed_warm_up(race):
    fits = race().fits
    assert fits.study[:6].tolist() == ["warm-up"] * 2 + ["repeat"] * 4
    assert fits.method[:6].tolist() == ["bayes", "late"] * 3
    assert fits.fit_seconds.isna().tolist() == (fits.study == "warm-up").tolist()
    for axis, sizes in (("rows", [20, 40, 80]), ("features", [7, 15, 30])):
        assert fits[fits.study == axis].groupby("method")[axis].agg(list).tolist() == [sizes] * 2


def test_accuracy_is_the_leaderboards(corpus):
    board = mda.leaderboard(corpus, "msda,sda", pairs="b:c").set_index("method").accuracy
    result = profile(corpus, "sda,msda", pair="b:c", repeats=1)
    assert result.summary.accuracy.to_dict() == board.to_dict()
    assert result.summary.index[0] == "sda"


def test_text_is_profiled_on_smaller_vocabularies():
    texts = np.array([f"w{i % 2} x{i % 7} y{i % 11}" for i in range(40)], object)
    split = Split(texts, np.arange(40) % 2)
    corpus = Corpus("text", dict.fromkeys("ab", Domain(split, split)))
    result = profile(corpus, "msda", features=16, repeats=1)
    assert result.scaling("msda", "features").index.tolist() == [2, 4, 8, 16]


def test_features_are_counted_when_below_the_vocabulary_limit():
    texts = np.array([f"word{i % 16}" for i in range(64)], object)
    split = Split(texts, np.arange(64) % 2)
    result = profile(Corpus("text", dict.fromkeys("ab", Domain(split, split))), "msda", repeats=1)
    assert result.scaling("msda", "features").index.tolist() == [2, 4, 8, 16]
    assert "128 rows of 16 features" in shown(result)


def test_categorical_table_has_no_feature_scaling():
    table = pd.DataFrame({"colour": [*"rgb"] * 20, "label": [0, 1] * 30, "domain": [*"aabb"] * 15})
    result = profile(table.assign(size=np.arange(60) % 7), "msda", repeats=1)
    assert result.scaling("msda", "features").index.tolist() == [4]


def test_failed_fit_is_an_error_only_on_the_full_task(corpus):
    mda.register("lsa")(lambda: TruncatedSVD(10))
    with pytest.warns(UserWarning, match="fewer features is omitted"):
        result = profile(corpus, "lsa", repeats=1)
    assert result.scaling("lsa", "features").index.tolist() == [15, 30, 60]
    with pytest.raises(InputError, match="Cannot profile lsa: n_components"):
        profile(corpus, "lsa", features=5)


def test_peak_memory_counts_arrays_that_are_gone_by_the_end():
    assert peak_bytes(lambda: np.ones(10**6).sum(), "cpu") == pytest.approx(8e6, rel=0.01)


@pytest.mark.gpu
def test_the_gpu_is_measured_and_named(corpus):
    result = profile(corpus, device="cuda", repeats=1)
    assert (result.summary.peak_bytes > 0).all()
    assert result.run.hardware["gpu"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": "msda,sdaa"}, "Did you mean 'sda'"),
        ({"methods": ""}, "at least one method"),
        ({"methods": "words"}, "Cannot profile words: needs raw text"),
        ({"repeats": 0}, "repeats must be 1 or more"),
        ({"settings": {"nois": 0.5}}, "Did you mean 'noise'"),
    ],
)
def test_a_bad_request_is_named(corpus, options, cause):
    mda.register("words", needs=["text"])(lambda: MultinomialNB())
    with pytest.raises(InputError, match=cause):
        profile(corpus, **options)


def test_the_command_writes_tables_plots_and_its_record(corpus, tmp_path):
    mda.register_dataset("toy")(lambda: corpus)
    threads = get_blas_thread_count()
    words = ["profile", "--dataset", "toy", "--repeats", "2", "--threads", "1", "--features", "40"]
    result = CliRunner().invoke(app, [*words, "--set", "max_epochs=4", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert "Speed-up of msda" in result.stdout
    assert get_blas_thread_count() == threads
    assert pd.read_csv(tmp_path / "summary.csv").method.tolist() == ["msda", "sda"]
    assert pd.read_csv(tmp_path / "fits.csv").features.max() == 40
    record = json.loads((tmp_path / "profile.json").read_text())
    assert record["hardware"]["threads"] == 1
    assert record["hardware"]["blas"]
    assert record["command"].endswith("--set max_epochs=4 --features 40 --repeats 2 --threads 1")
    page = (tmp_path / "profile.md").read_text()
    assert [f"({plot.name})" in page for plot in tmp_path.glob("*.svg")] == [True] * 3
