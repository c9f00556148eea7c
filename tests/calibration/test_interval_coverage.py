"""The accuracy interval end to end, on inputs that mislead a plain holdout estimate."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mda
from mda.data.download import is_cached

CASES = Path(__file__).parents[1] / "cases"
METHODS = ["msda-st", "msda", "source-only"]


def make_gaussian_task(n_classes, n_features, separation, n_samples=1000):
    """Return X, y and sample_domain. Both domains have the same distribution."""
    rng = np.random.default_rng(n_classes)
    means = rng.normal(size=(n_classes, n_features))
    means -= means.mean(0)
    means *= separation / np.linalg.norm(means, axis=1).mean()
    y = np.arange(2 * n_samples) % n_classes
    return rng.normal(means[y]), y, np.repeat([1, -1], n_samples)


def make_table(split, limit=1000):
    indices = np.random.default_rng(0).permutation(len(split))[:limit]
    documents = split.documents[indices]
    table = pd.DataFrame({"text": documents} if documents.ndim == 1 else documents)
    return table.rename(columns=str).assign(label=split.labels[indices])


def adapt_domains(corpus_name, source, target, **options):
    if not is_cached(corpus_name):
        pytest.skip(f"the dataset {corpus_name} is not in the download cache (MDA_DATA)")
    domains = mda.load_dataset(corpus_name).domains
    return mda.adapt(*(make_table(domains[name].labelled) for name in (source, target)), **options)


def assert_interval_contains_accuracy(result):
    assert result.trust.low <= result.scored.accuracy <= result.trust.high


@pytest.mark.parametrize(
    "estimator",
    [mda.SelfTrainedMSDA(), mda.AdaptedClassifier(mda.MSDA()), mda.AdaptedClassifier()],
    ids=METHODS,
)
@pytest.mark.parametrize(
    "shape", [(2, 1, 0.8), (2, 2, 0.8), (3, 1, 1.5), (20, 40, 4), (30, 40, 4), (50, 40, 4)], ids=str
)
def test_interval_without_shift_is_narrow_and_contains_accuracy(estimator, shape):
    X, y, domains = make_gaussian_task(*shape)
    trust = estimator.fit(X, y, domains).trust_
    assert trust.low <= estimator.score(X[domains < 0], y[domains < 0]) <= trust.high
    assert trust.high - trust.low < 0.2


def test_single_feature_does_not_mask_the_middle_class():
    X, y, domains = make_gaussian_task(3, 1, 1.5)
    assert mda.SelfTrainedMSDA().fit(X, y, domains).score(X[domains < 0], y[domains < 0]) > 0.75


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", ["dup", "repeated-rows"])
def test_duplicate_rows_do_not_inflate_interval(case, method):
    paths = (CASES / f"{case}-{domain}.csv" for domain in ("source", "target"))
    assert_interval_contains_accuracy(mda.adapt(*paths, method=method))


def test_singleton_class_is_reported_and_never_predicted():
    result = mda.adapt(CASES / "singleton-class.csv", CASES / "target.csv")
    [ignored_class] = result.ignored_classes
    assert ignored_class not in set(result.table.prediction)
    assert_interval_contains_accuracy(result)
    assert result.trust.high - result.trust.low < 0.25


@pytest.mark.parametrize("pair", [("tapering", "enlarging"), ("enlarging", "tapering")])
def test_interval_contains_accuracy_with_misleading_features(pair):
    assert_interval_contains_accuracy(adapt_domains("mushrooms", *pair))


def test_encoder_does_not_collapse_on_a_new_topic():
    if not os.environ.get("MDA_REQUIRE_ENCODERS"):
        pytest.skip("embeds 2,000 texts, so it runs only with MDA_REQUIRE_ENCODERS")
    result = adapt_domains(
        "crisis", "oklahoma-tornado", "boston-bombings", encoder="intfloat/e5-small-v2"
    )
    assert result.scored.accuracy > 0.8
    assert_interval_contains_accuracy(result)
