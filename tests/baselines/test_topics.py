"""What is particular to each topic-model system."""

import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mda
from mda import registry
from mda.data import Corpus, Domain, Split
from mda.errors import InputError
from mda.methods.configuration import apply_settings, build_estimator
from mda_baselines.topics import (
    ClassSDA,
    CoTraining,
    MostConfident,
    Opinions,
    Terms,
    Topics,
    cache,
)
from tests import fake_cupy
from tests.baselines.test_baselines_gradients import assert_gradient, learn, loss

GROUP = [name for name, method in registry.methods.items() if "topic" in method.groups]
PER_CLASS = [name for name in GROUP if name.startswith("tm-")]
SMALL = {"n_topics": 4, "max_iter": 3}


def counts(n, n_classes=2, seed=0):
    """Each class has words of its own, and the other words are common."""
    y = np.arange(n) % n_classes
    rates = np.where(np.arange(40) % 5 == y[:, None], 1.5, 0.2)
    return sp.csr_matrix(np.random.default_rng(seed).poisson(rates), dtype=np.float32), y


def as_texts(X):
    words = np.array([f"w{i} " for i in range(X.shape[1])])
    return np.array(["".join(words.repeat(row)) for row in X.toarray().astype(int)], object)


def system(name, **settings):
    """The registered method, small and quick. The SVMs' own `max_iter` is left alone."""
    small = {f"topics__{key}": value for key, value in SMALL.items()}
    return apply_settings(build_estimator(registry.methods[name]), small | settings)


@pytest.fixture
def use_temporary_cache():
    cache.memory()[0].clear(warn=False)


def test_the_group_is_credited_and_stays_out_of_the_default_run():
    assert len(GROUP) == 13
    for method in map(registry.methods.find, GROUP):
        assert list(method.groups) == ["topic"]
        assert method.citation
        assert method.grid
        assert method.summary


@pytest.mark.parametrize("name", GROUP)
def test_each_system_tells_three_named_classes_apart(name):
    (X, y), (new, truth), names = counts(120, 3), counts(60, 3, seed=1), np.array(["c", "a", "b"])
    if "text" in registry.methods[name].needs:
        X, new = as_texts(X), as_texts(new)
    model = system(name).fit(X, names[y])
    assert model.score(new, names[truth]) > 0.6  # Chance is a third.
    assert model.decision_function(new).shape == (60, 3)


def test_each_class_has_its_own_topics_and_every_row_passes_through_all():
    X, y = counts(90, 3)
    topics = Topics(power=1.0, **SMALL).fit(X, y)
    assert [model.components_.sum(0).argmax() % 5 for model in topics.models_] == [0, 1, 2]
    assert_allclose(topics.transform(X), np.hstack([m.transform(X) for m in topics.models_]))
    assert Topics(per_class=False, **SMALL).fit(X).transform(X).shape == (90, 4)


def test_training_rows_get_the_topics_that_they_would_get_with_no_label():
    X, y = counts(60)
    topics = Topics(**SMALL)
    assert_array_equal(topics.fit_transform(X, y), topics.transform(X))


@pytest.mark.parametrize("name", PER_CLASS)
def test_shuffled_labels_give_chance(name):
    random = np.random.default_rng(0)
    X, y = sp.csr_matrix(random.poisson(0.03, (500, 600))), random.permutation(500) % 2
    model = system(name, n_topics=10).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) == pytest.approx(0.5, abs=0.08)


def test_topic_models_that_saw_the_test_rows_would_pass_for_skill():
    """So the test above would notice."""
    random = np.random.default_rng(0)
    X, y = sp.csr_matrix(random.poisson(0.03, (120, 600))), random.permutation(120) % 2
    leaked = Topics(n_topics=10, max_iter=3).fit_transform(X, y)
    assert ClassSDA().fit(leaked[:80], y[:80]).score(leaked[80:], y[80:]) > 0.8


@pytest.fixture
def proportions():
    """Three blocks of two columns. Each class is high in different ones."""
    y = np.arange(150) % 3
    noise = np.random.default_rng(0).random((150, 6))
    return 0.6 * (np.arange(6) % 3 == y[:, None]) + 0.3 * noise, y


def test_an_error_is_the_squared_distance_after_tied_sigmoid_layers(proportions):
    X, y = proportions
    model = ClassSDA(n_layers=2, growth=2, dtype="float64").fit(X, y)
    first, second, third, fourth = (step.maps[0] for step in model.round_trips_[1].maps)
    assert [first.weights.shape, second.weights.shape] == [(6, 12), (12, 24)]
    code = expit(expit(X @ first.weights + first.bias) @ second.weights + second.bias)
    back = expit(expit(code @ second.weights.T + third.bias) @ first.weights.T + fourth.bias)
    assert_allclose(model.errors(X)[:, 1], np.square(back - X).sum(1))


def test_the_smallest_error_is_that_of_a_rows_own_class(proportions):
    X, y = proportions
    model = ClassSDA(decider="smallest").fit(X, y)
    assert_array_equal(model.errors(X).argmin(1), y)
    assert_allclose(np.diff(model.decision_function(X)), -np.diff(model.errors(X)))


@pytest.mark.parametrize("decider", ["smallest", "fisher"])
def test_each_of_three_classes_scores_ranks_its_own_rows_first(decider):
    X, y = counts(600, 3)
    model = make_pipeline(Topics(**SMALL), ClassSDA(decider=decider)).fit(X[:400], y[:400])
    scores = model.decision_function(X[400:])
    assert_allclose(scores.sum(1), 0, atol=1e-6)
    assert roc_auc_score(np.eye(3)[y[400:]], scores) > model.score(X[400:], y[400:])


@pytest.mark.parametrize("decider", ["softmax", "fisher"])
def test_a_trained_decider_copes_with_errors_on_different_scales(decider):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    # The first block tells the classes apart, and the second is noise that nothing can rebuild.
    X = np.c_[
        random.normal(0.5 + 0.1 * y[:, None], 0.01, (200, 10)), random.random((200, 10)) < 0.5
    ]
    model = ClassSDA(reads="own", growth=0.1)
    assert model.set_params(decider="smallest").fit(X, y).score(X, y) == 0.5
    assert model.set_params(decider=decider).fit(X, y).score(X, y) == 1


def test_fishers_direction_is_the_difference_of_means_over_the_scatter(proportions):
    X, y = (part[proportions[1] < 2] for part in proportions)
    model = ClassSDA().fit(X, y)
    a, b = (model.errors(X)[y == code] for code in (0, 1))
    direction = np.linalg.solve(np.cov(a.T) + np.cov(b.T), b.mean(0) - a.mean(0))
    assert np.corrcoef(model.errors(X) @ direction, model.decision_function(X))[0, 1] > 0.99999


@pytest.mark.parametrize(("reads", "moved"), [("own", [0, 0, 1]), ("all", [1, 1, 1])])
def test_an_sda_reads_its_own_topics_or_all(proportions, reads, moved):
    X, y = proportions
    model = ClassSDA(reads=reads).fit(X, y)
    assert_array_equal((model.errors(X) != model.errors(X * [1, 1, 1, 1, 0, 0])).any(0), moved)


def test_a_class_sda_descends_its_loss(proportions):
    model = ClassSDA().autoencoder(proportions[0], np.random.RandomState(0))
    learn(model)
    for parameter in model.parameters:
        assert_gradient(parameter, lambda: loss(model))


def test_the_sdas_can_train_on_a_device(proportions, monkeypatch, use_temporary_cache):
    for name, module in fake_cupy.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    assert ClassSDA(device="cuda", reads="own").fit(*proportions).score(*proportions) > 0.9


def test_the_most_confident_classifier_decides():
    X = np.array([[-1.0, -1], [1, 1]] * 10)
    model = MostConfident().fit(X, ["no", "yes"] * 10)
    new = np.array([[3.0, -1], [1, -3], [-2, 1]])
    assert list(model.predict(new)) == ["yes", "no", "no"]
    assert_allclose(model.decision_function(new), [3, -3, -2] * model.members_[0].coef_[0])


def test_only_the_bigram_svm_sees_word_order():
    texts, y = ["dog bites man", "man bites dog"] * 5, [0, 1] * 5
    scores = [
        system(f"{n}-svm").fit(texts, y).score(texts, y) for n in ("bow", "unigram", "bigram")
    ]
    assert scores == [0.5, 0.5, 1]
    assert Terms(pairs=False).fit(texts).terms_ == ["bites", "dog", "man"]


def test_the_lexicon_gives_its_words_and_their_totals():
    opinions = Opinions(lexicon=(["good", "fine"], ["bad"])).fit()
    found = opinions.transform(["Good, good and fine", "a bad film", "a film"]).toarray()
    assert_allclose(found, [[0, 1, 1, np.log(3), 0], [1, 0, 0, 0, np.log(2)], [0] * 5])


def view(*words):
    return FunctionTransformer(
        lambda texts: np.array([[w in t for w in words] for t in texts], int)
    )


@pytest.mark.parametrize(("n_rounds", "learnt"), [(0, False), (3, True)])
def test_co_training_learns_target_words_from_the_other_view(n_rounds, learnt):
    texts = ["good", "bad"] * 10 + ["good tasty", "bad bland"] * 10
    model = CoTraining(first=view("tasty", "bland"), second=view("good", "bad"), n_rounds=n_rounds)
    model.fit(texts, [1, 0] * 10 + [0, 1] * 10, sample_domain=[1] * 20 + [-1] * 20)
    tasty, bland = model.decision_function(["tasty", "bland"])
    assert (tasty > 0.1 and bland < -0.1) == learnt


def test_co_training_without_unlabelled_rows_adds_up_its_views():
    texts, y = ["good tasty", "bad", "good", "bad bland"] * 5, [1, 0] * 10
    views = view("tasty", "bland"), view("good", "bad")
    alone = [make_pipeline(v, LogisticRegression()).fit(texts, y) for v in views]
    model = CoTraining(first=views[0], second=views[1]).fit(texts, y)
    assert_allclose(model.decision_function(texts), sum(m.decision_function(texts) for m in alone))


def test_seven_systems_share_each_folds_topic_models(monkeypatch, use_temporary_cache):
    calls = []
    for name in ("fit", "transform"):
        real = getattr(LatentDirichletAllocation, name)
        monkeypatch.setattr(
            LatentDirichletAllocation, name, lambda *a, f=real, n=name: calls.append(n) or f(*a)
        )
    rows = Split(*counts(40))
    corpus = Corpus("toy", {"toy": Domain(rows, rows[:0])})
    settings = {"n_topics": 2, "topics__max_iter": 1, "tol": 0.5}
    table = mda.leaderboard(corpus, PER_CLASS, protocol="in-domain", settings=settings)
    assert list(table.status) == ["ok"] * 7
    # For each fold and class: one fit, the train rows, and the test rows.
    assert (calls.count("fit"), calls.count("transform")) == (20, 40)


def test_the_cache_tells_contents_apart_and_hands_out_copies(use_temporary_cache):
    double, X = cache.remembered(lambda X: 2 * X), np.ones(3)
    double(X)[:] = 0
    assert_array_equal(double(X), 2)
    X[:] = 5
    assert_array_equal(double(X), 10)


def test_the_cache_stays_within_its_limit(monkeypatch, use_temporary_cache):
    monkeypatch.setattr(cache, "MAX_BYTES", 25_000)
    calls = []
    make = cache.remembered(lambda size: calls.append(size) or np.random.default_rng(0).bytes(size))
    for size in (10_000, 10_000, 99_999, 99_999):
        assert len(make(size)) == size
    assert calls == [10_000, 99_999, 99_999]


def test_a_seed_gives_the_same_model_with_or_without_the_cache(use_temporary_cache):
    (X, y), scores = counts(40), []
    for forget in (False, True, False):
        scores.append(system("tm-sda-fisher").fit(X, y).decision_function(X))
        if forget:
            cache.memory()[0].clear(warn=False)
    assert_array_equal(scores[1:], scores[:-1])


def test_an_unseeded_topic_model_is_not_served_from_the_cache():
    X, y = counts(40)
    first, second = (Topics(random_state=None, **SMALL).fit_transform(X, y) for _ in range(2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize(
    ("estimator", "X", "y", "cause"),
    [
        (Topics(), [[1, -1], [1, 2]], [0, 1], "needs term counts"),
        (Topics(), [[1, 1], [1, 2]], [0, 0], "only one class"),
        (Topics(n_topics=0), [[1, 1], [1, 2]], [0, 1], "n_topics must be"),
        (ClassSDA(), [[0, 1], [1, 2]], [0, 1], r"within \[0, 1\]"),
        (ClassSDA(decider="vote"), [[0, 1], [1, 0]], [0, 1], "Unknown decider"),
        (MostConfident(), [[0, 1, 1], [1, 0, 0]], [0, 1], "block of columns for each class"),
        (Terms(), [[0, 1], [1, 0]], None, "texts"),
        (Opinions(lexicon=("good", "bad")), ["good"], None, "two lists of words"),
    ],
)
def test_bad_input_is_named(estimator, X, y, cause):
    with pytest.raises(InputError, match=cause):
        estimator.fit(X, y)


@pytest.mark.parametrize("name", ["tm-sda-fisher", "lexicon-svm", "co-training"])
def test_adapt_labels_a_file_and_refuses_to_save(tmp_path, name):
    files = tmp_path / "source.csv", tmp_path / "target.csv"
    for seed, file in enumerate(files):
        X, y = counts(60, seed=seed)
        pd.DataFrame({"text": as_texts(X), "label": y}).to_csv(file, index=False)
    settings = {} if name == "lexicon-svm" else {"n_topics": 4, "topics__max_iter": 2}
    assert mda.adapt(*files, method=name, settings=settings).target_accuracy > 0.7
    with pytest.raises(InputError, match="cannot be saved"):
        mda.adapt(*files, method=name, save=tmp_path / "model.npz")


@pytest.mark.parametrize("name", ["tm-lr", "tm-clr"])
def test_logistic_methods_accept_the_inverse_penalty_c(name):
    X = np.random.default_rng(0).random((40, 4))
    y = (X[:, 0] + X[:, 2] > 1).astype(int)
    method = registry.methods[name]
    score_scales = []
    for C in method.grid["C"]:
        classifier = apply_settings(method.make(), {"C": C})[-1].fit(X, y)
        scores = classifier.scores(X) if name == "tm-clr" else classifier.decision_function(X)
        score_scales.append(np.std(scores))
    assert score_scales[0] < score_scales[1] < score_scales[2]
