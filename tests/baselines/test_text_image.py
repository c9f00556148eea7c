"""CBOW, texts with images, and the classifier that fuses the two."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.special import log_softmax

import mda
from mda import registry
from mda.data import Corpus, Domain, Split
from mda.data.illustrated import IllustratedText
from mda.errors import InputError
from mda.methods.configuration import apply_settings, build_estimator
from mda_baselines import CBOW
from mda_baselines.sgd.training import Trainer
from tests.baselines.test_baselines_gradients import assert_gradient

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"max_epochs": 3, "n_dimensions": 8, "width": 0.002}


def posts(n, seed=0):
    """Four classes, of which the words tell one bit and the image's colour the other."""
    random, y, rows = np.random.default_rng(seed), np.arange(n) % 4, []
    for label in y:
        words = random.integers(5, size=6) + 5 * (label % 2)
        pixels = random.integers(100, size=(32, 32, 3)) + 150 * (np.arange(3) == label // 2)
        rows.append(IllustratedText(" ".join(f"w{i}" for i in words), pixels))
    return np.array(rows, object), y


def fusion(**settings):
    return apply_settings(build_estimator(registry.methods["text-image"]), QUICK | settings)


def corpus_of(rows, y):
    return Corpus("posts", {"posts": Domain(Split(rows, y), Split(rows, y)[:0])})


@pytest.mark.parametrize(
    ("inputs", "low", "high"), [("both", 0.95, 1), ("text", 0.35, 0.65), ("image", 0.35, 0.65)]
)
def test_fusion_knows_what_neither_side_knows_alone(inputs, low, high):
    assert low <= fusion(inputs=inputs).fit(*posts(80)).score(*posts(200, seed=1)) <= high


def test_shuffled_labels_give_chance():
    rows, y = posts(280)
    y = np.random.default_rng(0).permutation(y)
    assert fusion().fit(rows[:80], y[:80]).score(rows[80:], y[80:]) == pytest.approx(0.25, abs=0.1)


def test_a_text_without_an_image_is_judged_by_its_words():
    rows, y = posts(40)
    plain = np.array([str.__str__(row) for row in rows], object)
    assert_array_equal(fusion().fit(rows, y).predict(plain) % 2, y % 2)
    with pytest.raises(InputError, match="needs images"):
        fusion(inputs="image").fit(plain, y)
    table = mda.leaderboard(corpus_of(plain, y), "text-image", protocol="in-domain")
    assert "needs texts with images" in table.set_index("method").reason["text-image"]


def test_images_reach_the_method_and_the_fingerprint():
    rows, y = posts(40)
    sides = {"a": Domain(*[Split(rows, y)] * 2), "b": Domain(*[Split(*posts(40, seed=1))] * 2)}
    table = mda.leaderboard(Corpus("posts", sides), "text-image", pairs="a:b", settings=QUICK)
    assert table.set_index("method").accuracy["text-image"] > 0.9
    copies = pickle.loads(pickle.dumps(rows))
    assert corpus_of(copies, y).fingerprint == corpus_of(rows, y).fingerprint
    copies[3].pixels[0, 0, 0] += 1
    assert corpus_of(copies, y).fingerprint != corpus_of(rows, y).fingerprint


def test_any_image_becomes_a_small_square_and_a_bad_one_is_named(tmp_path):
    Image.new("L", (90, 50), 200).save(tmp_path / "grey.png")
    assert_array_equal(
        IllustratedText.of("a", tmp_path / "grey.png").pixels, np.full((32, 32, 3), 200)
    )
    (tmp_path / "bad.jpg").write_text("no image")
    for name in ("bad.jpg", "absent.jpg"):
        with pytest.raises(InputError, match=f"Cannot read the image .*{name}"):
            IllustratedText.of("a", tmp_path / name)


def test_cbow_predicts_a_word_from_the_mean_of_its_neighbours_in_the_same_text(monkeypatch):
    models = []
    monkeypatch.setattr(Trainer, "train", lambda self, model, *rest: models.append(model))
    cbow = CBOW(window=1, n_dimensions=3, dtype="float64").fit(["a b c", "D a"])
    [model], (a, b, c, d) = models, cbow.vectors_
    logs = log_softmax(model.heads[0].layer(np.array([b, (a + c) / 2, b, a, d])), axis=1)

    def loss(learn=False):
        return model.loss(np.arange(5), None, learn)

    assert loss(learn=True) == pytest.approx(-logs[range(5), [0, 1, 2, 3, 0]].mean())
    assert_gradient(model.encoder.weights, loss)
    mean = (a + 2 * d) / np.linalg.norm(a + 2 * d)
    assert_allclose(cbow.transform(["a d unseen d", "unseen"]), [mean, 0 * mean])


def test_cbow_puts_words_with_the_same_neighbours_together():
    cbow = CBOW(n_dimensions=8, batch_size=32).fit(posts(100)[0])
    vectors = cbow.transform([f"w{i}" for i in range(10)])
    likeness = vectors @ vectors.T
    assert min(likeness[:5, :5].min(), likeness[5:, 5:].min()) > likeness[:5, 5:].max()


@pytest.mark.parametrize("texts", [["", " "], ["one", "two"]])
def test_cbow_needs_words_that_have_neighbours(texts):
    with pytest.raises(InputError, match="two or more words"):
        CBOW().fit(texts)
