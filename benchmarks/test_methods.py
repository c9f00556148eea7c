"""Every registered method on one input: 1,000 books and 1,000 kitchen reviews.

They have 1,000 terms. A GPU's run has 5,000 and times a method against itself on the CPU, so to
stay short it takes only the default ones.
"""

from functools import cache

import numpy as np
import pytest

from mda import registry
from mda.base.estimator_wrapper import get_components
from mda.base.training import FittedLayers
from mda.data import Corpus, Domain
from mda.evaluation import tasks
from mda.evaluation.pairs import Pair
from mda.features.options import FeatureOptions
from mda.methods.configuration import apply_settings, build_estimator, get_setting_names

N_ROWS, N_TERMS, N_TARGET_LABELS = 1000, {"cpu": 1000, "cuda": 5000}, 100
PAIR = Pair(("books",), "kitchen")


def on_gpu_too(name):
    method = registry.methods[name]
    return "default" in method.groups and "device" in get_setting_names(build_estimator(method))


def cases():
    for name in sorted(registry.methods, key=lambda name: name != "msda"):
        yield pytest.param(name, "cpu", id=name)
        if on_gpu_too(name):
            yield pytest.param(name, "cuda", id=f"{name}-cuda", marks=pytest.mark.gpu)


each = pytest.mark.parametrize(("name", "where"), list(cases()))


class Job:
    """A method, and the rows that the leaderboard would give it."""

    def __init__(self, corpus, name, where):
        method = registry.methods[name]
        n_labels = N_TARGET_LABELS * ("target-labels" in method.needs)
        task = tasks.make_task(corpus, [PAIR], "inductive", n_labels, 0)
        [self.roles], step = (
            task.roles,
            FeatureOptions().build_extractor(method.needs, method.weighting, corpus.n_terms),
        )
        features, self.X = step.fit(task.documents, task.schema, self.roles.target)
        self.new = features(task.tests[0])
        labels = corpus.domains[PAIR.target].test.labels[tasks.test_order(corpus, PAIR.target)]
        self.truth = tasks.classes_for(corpus, PAIR, n_labels, 0).searchsorted(labels)
        self.model = apply_settings(build_estimator(method), {"random_state": 0, "device": where})
        self.predictor = None

    def fit(self):
        self.predictor = FittedLayers(
            get_components(self.model), self.X, [self.roles]
        ).fit_predictor(self.roles)

    def fitted(self):
        if not self.predictor:
            self.fit()
        return self

    def accuracy(self):
        return np.mean(self.predictor.classify(self.new).class_indices == self.truth)


@pytest.fixture(scope="module")
def job(texts, device):
    def some(split):
        return split[np.random.default_rng(0).permutation(len(split))[:N_ROWS]]

    sides = {name: texts[name] for name in (PAIR.source, PAIR.target)}
    domains = {name: Domain(some(side.train), some(side.test)) for name, side in sides.items()}
    corpus = Corpus("reviews", domains, n_terms=N_TERMS[device])
    return cache(lambda name, where: Job(corpus, name, where))


@pytest.fixture
def group(device, name):
    """On the CPU all methods share a table. With a GPU, each has its own."""
    if device == "cuda" and not on_gpu_too(name):
        pytest.skip("it is timed only in the CPU's run")
    return "every method" if device == "cpu" else name


@each
def test_fit(timed, job, group, name, where, monkeypatch):
    monkeypatch.setattr("mda_baselines.topics.cache.MAX_BYTES", 0)  # Each pays for its own topics.
    rounds = 2 if "closed-form" in registry.methods[name].groups else 1
    timed(f"{group}: fit", job(name, where).fit, rounds, device=where)


@each
def test_predict(timed, notes, job, group, name, where, monkeypatch):
    """Of the target's test rows: every layer's transform, then the head."""
    monkeypatch.setattr("mda_baselines.topics.cache.MAX_BYTES", 0)
    own = job(name, where).fitted()
    accuracy = timed(f"{group}: predict", own.accuracy, rounds=2, device=where)
    notes["accuracy"] = f"{100 * accuracy:.1f}"
    if where == "cuda":
        cpu = job(name, "cpu").fitted()
        if "closed-form" in registry.methods[name].groups:
            found, expected = (side.predictor.classify(side.new).scores for side in (own, cpu))
            error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
            notes["error of scores"] = f"{error:.1e}"
        assert accuracy == pytest.approx(cpu.accuracy(), abs=0.04)
