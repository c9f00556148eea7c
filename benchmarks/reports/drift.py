"""The table of docs/predict.md: how often drift is flagged, on real corpora.

python -m benchmarks.reports.drift
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

import mda
from mda.data import Split
from mda.data.records import get_texts
from mda.inference.drift import DriftDetector

#: The constants of `mda.inference.drift` were chosen on these corpora.
TUNING_CORPORA = ["amazon-text", "crisis", "emotion", "sarcasm", "snippets"]
TEST_CORPORA = [
    *("crisis-types", "issue-reports", "movie-polarity", "semeval2013", "short-spam"),
    *("subjectivity", "umich", "webis-cls"),
    *("amazon", "ecml-spam", "newsgroups", "reuters"),
    *("gas-drift", "mushrooms", "office-caltech"),
]
REFERENCE_SIZES = (30, 100, 500, 2000)
FRESH_SIZES = (1, 2, 5, 20, 200)
FILE_SIZE = 200
SOURCE_SIZE = 300
MAX_DOMAINS = 3
MAX_DOMAIN_ROWS = 7000
REPEAT_COUNT = 10


def load_domains(name, generator):
    """Return the input's kind, and the shuffled rows of the largest domains."""
    corpus = mda.load_dataset(name)
    splits = sorted((domain.labelled for domain in corpus.domains.values()), key=len, reverse=True)
    splits = [split[generator.permutation(len(split))[:MAX_DOMAIN_ROWS]] for split in splits]
    if corpus.schema.has_text:
        return "text", [Split(get_texts(s.documents), s.labels) for s in splits[:MAX_DOMAINS]]
    return "counts" if corpus.schema.has_counts else "numbers", splits[:MAX_DOMAINS]


def fit_model(source, target, directory):
    """The statistics do not depend on the method, so this takes the fastest."""
    inputs = []
    for name, split in (("source", source), ("target", target)):
        documents, labels = split.documents, np.unique(split.labels, return_inverse=True)[1] + 1
        if sp.issparse(documents):
            inputs.append(directory / f"{name}.svmlight")
            dump_svmlight_file(documents, labels, str(inputs[-1]))
        elif documents.ndim == 1:
            inputs.append(pd.DataFrame({"text": documents, "label": labels}))
        else:
            inputs.append(directory / f"{name}.npz")
            np.savez(inputs[-1], X=documents, y=labels)
    n_terms = 5000 if sp.issparse(source.documents) else None
    return mda.adapt(*inputs, method="source-only", n_terms=n_terms).model


def extract_features(model, documents):
    """Another corpus's matrix is cut, padded or tiled to the model's width."""
    width = model.layout.width
    if sp.issparse(documents):
        documents = documents.copy()
        documents.resize(documents.shape[0], width)
    elif documents.ndim == 2:
        documents = documents[:, np.arange(width) % documents.shape[1]]
    X = model.features(documents)
    return X, model.predict_with_mask(documents, X)[1]


def is_flagged(model, X, is_rejected):
    detector = DriftDetector(model.target_statistics, model.views)
    detector.update(X, is_rejected)
    return bool(detector.find_shifts())


def generate_trials(model, fresh, other_files, generator):
    """Yield the kind of each file, and whether it is flagged."""
    X, is_rejected = extract_features(model, fresh.documents)
    yield "fresh, all", is_flagged(model, X, is_rejected)
    for size in FRESH_SIZES * REPEAT_COUNT:
        rows = generator.choice(len(fresh), size, replace=False)
        yield f"fresh, {size}", is_flagged(model, X[rows], is_rejected[rows])
    for label in np.unique(fresh.labels)[:2]:
        weights = np.where(fresh.labels == label, 4, 1)
        rows = generator.choice(len(fresh), FILE_SIZE, p=weights / weights.sum())
        yield "class odds times 4", is_flagged(model, X[rows], is_rejected[rows])
    for kind, split in other_files:
        X, is_rejected = extract_features(model, split.documents[:FILE_SIZE])
        yield kind, is_flagged(model, X, is_rejected)
        yield f"{kind}, 20", is_flagged(model, X[:20], is_rejected[:20])


def measure_corpus(name, corpora, directory, generator):
    input_kind, domains = corpora[name]
    other_corpus_files = [
        ("another corpus", split)
        for other_name, (other_kind, splits) in corpora.items()
        for split in splits[:2]
        if other_name != name and other_kind == input_kind
    ]
    for domain in domains[:2]:
        other_files = [("another domain", split) for split in domains if split is not domain]
        source, target = domain[:SOURCE_SIZE], domain[SOURCE_SIZE:]
        for size in REFERENCE_SIZES:
            if size + FILE_SIZE > len(target):
                break
            model = fit_model(source, target[:size], directory)
            files = other_files + other_corpus_files
            for kind, flagged in generate_trials(model, target[size:], files, generator):
                yield name, input_kind, size, kind, flagged


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    corpora = {name: load_domains(name, generator) for name in TUNING_CORPORA + TEST_CORPORA}
    with TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        rows = [
            row
            for name in TEST_CORPORA
            for row in measure_corpus(name, corpora, Path(directory), generator)
        ]
    trials = pd.DataFrame(rows, columns=["corpus", "input", "reference", "file", "flagged"])
    for column in ("reference", "input", "corpus"):
        groups = trials.groupby(["file", column]).flagged
        print(groups.agg(lambda flags: f"{flags.sum()}/{len(flags)}").unstack().to_string())
