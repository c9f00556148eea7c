"""How the topic group's defaults were chosen, on reviews that no report scores.

    python -m benchmarks.reports.topic_tuning [METHOD ...]

The data are the 4,000 English music reviews of amazon-en-zh: 1,800 to fit, as in a fold of an
Amazon domain, and the rest to score. Every method gets the same search. It starts from the first
value of each setting that it has, tries the settings in turn, and keeps the best value of each.
"""

import sys

import numpy as np

import mda
from benchmarks.reports.topic_common import GROUP
from mda import registry
from mda.data.schema import infer_schema
from mda.features.options import FeatureOptions
from mda.methods.configuration import apply_settings, build_estimator, get_setting_names

SEARCH = {
    "reads": ["own", "all"],
    "power": [1.0, 0.5, 0.25, 0.1],
    "n_topics": [30, 10, 100, 300],
    "weighting": ["counts", "binary"],
    "kernel": ["rbf", "linear"],
    "C": [1.0, 0.01, 0.03, 0.1, 0.3, 3.0, 10.0, 30.0],
    "noise": [0.3, 0.1, 0.6, 0.8],
    "growth": [1.5, 0.5, 3.0],
    "n_layers": [2, 1],
    "tol": [1e-3, 1e-2, 1e-4],
    "pooling": ["max", "last"],
}
#: A comparison that the paper describes by its kernel keeps it.
FIXED = {"tm-svm": {"kernel"}, "tm-csvm": {"kernel"}}


def development_split(n_train=1800):
    rows = mda.load_dataset("amazon-en-zh").domains["music-en"].train
    order = np.random.default_rng(0).permutation(len(rows))
    return rows[order[:n_train]], rows[order[n_train:]]


def accuracy(method, settings, train, test):
    weighting, target = settings.get("weighting", "none"), np.zeros(len(train), bool)
    features, X = (
        FeatureOptions()
        .build_extractor(method.needs, weighting, 5000)
        .fit(train.documents, infer_schema(train.documents), target)
    )
    model = apply_settings(build_estimator(method), settings | {"random_state": 0})
    return model.fit(X, train.labels).score(features(test.documents), test.labels)


def tune(method, train, test):
    names = get_setting_names(build_estimator(method)) - FIXED.get(method.name, set())
    names -= {"weighting"} if "text" in method.needs else set()
    names -= set() if "growth" in names else {"tol"}  # Only the SDAs' tol sets the epochs.
    best = {name: values[0] for name, values in SEARCH.items() if name in names}
    score = accuracy(method, best, train, test)
    for name in list(best):
        scores = {best[name]: score}
        for value in SEARCH[name][1:]:
            scores[value] = accuracy(method, best | {name: value}, train, test)
        best[name] = max(scores, key=scores.get)
        score = scores[best[name]]
        print(f"  {name}:", ", ".join(f"{v} → {100 * s:.1f}" for v, s in scores.items()))
    print(f"{method.name}: {100 * score:.1f} with {best}", flush=True)


if __name__ == "__main__":
    split = development_split()
    for name in sys.argv[1:] or [name for name in GROUP if name != "co-training"]:
        tune(registry.methods.find(name), *split)
