"""Score msda-st and logistic regression on one task of the shift report."""

from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score

import mda
from benchmarks.reports.shift_tasks import ENCODER, N_TERMS, N_TOKENS, load_corpus
from mda.base.metadata import SampleMetadata
from mda.base.training import FittedLayers
from mda.data.corpus import concatenate
from mda.features.bag_of_words import BagOfWords
from mda.features.encoder import Encoder
from mda.features.table import TableExtractor
from mda.features.union import stack_views
from mda.features.views import FeatureView
from mda.heads.logistic import fit_column_scaler
from mda.quantification.metrics import fit_metric_bias
from mda.quantification.scores import compute_prevalence, expand_binary_scores

N_LABELS = 50
#: One task in this many is also scored with known prevalence and with target labels.
SUBSET_PERIOD = 3
METRICS = {
    "macro-f1": partial(f1_score, average="macro"),
    "balanced-accuracy": partial(recall_score, average="macro"),
}


class FittedTask:
    """msda-st's layers, fitted once and shared by every variant of the head."""

    def __init__(self, X, views, y, is_target):
        self.y, self.is_target = y, is_target
        self.components = mda.SelfTrainedMSDA(feature_views=views).build_components()
        self.layers = FittedLayers(self.components, X, [self.build_metadata(~is_target)])

    def build_metadata(self, is_labelled):
        return SampleMetadata(~self.is_target, self.is_target, np.where(is_labelled, self.y, -1))

    def fit_predict(self, is_labelled, **head_parameters):
        """Return the head's result, and its scores for the unlabelled samples."""
        layers = self.layers.replace_head(replace(self.components.head, **head_parameters))
        result = layers.fit_head(self.build_metadata(is_labelled))
        prediction = layers.classify(layers.build_predictor(result), np.flatnonzero(~is_labelled))
        return result, expand_binary_scores(prediction.scores)

    def score_accuracy(self, is_labelled, prefix="", fit=None):
        """`fit` is the output of `fit_predict`, if that has been computed."""
        result, logits = fit or self.fit_predict(is_labelled)
        trust = self.components.accuracy_estimator.estimate_accuracy(result.accuracy_input)
        y = self.y[~is_labelled]
        prevalence = compute_prevalence(y, self.y.max() + 1)[result.classes]
        lower, upper = trust.share_ranges.T
        scores = {
            "accuracy": np.mean(logits.argmax(1) == y),
            "lower": trust.low,
            "upper": trust.high,
            "is_informative": float(trust.is_informative),
            "prevalence_coverage": np.mean((lower <= prevalence) & (prevalence <= upper)),
            "prevalence_width": np.mean(upper - lower),
        }
        return {prefix + name: value for name, value in scores.items()}


def standardize(X, is_source):
    means, scales = fit_column_scaler(X[is_source].astype(float))
    return (X - means) / scales


def predict_baseline(X, y, is_labelled, class_weight=None):
    model = LogisticRegression(max_iter=1000, class_weight=class_weight)
    return model.fit(X[is_labelled], y[is_labelled]).predict(X[~is_labelled])


def score_baseline(X, y, is_labelled):
    return np.mean(predict_baseline(X, y, is_labelled) == y[~is_labelled])


def score_supervised_variants(fitted, baseline_X, seed):
    """Return the scores with known prevalence, and with `N_LABELS` random target labels."""
    y, is_target = fitted.y, fitted.is_target
    prevalence = compute_prevalence(y[is_target], y.max() + 1)
    _, logits = fitted.fit_predict(~is_target, prevalence=prevalence)
    record = {"known_accuracy": np.mean(logits.argmax(1) == y[is_target])}

    is_labelled = ~is_target
    is_labelled[is_target] = np.random.default_rng(seed).permutation(is_target.sum()) < N_LABELS
    result, logits = fit = fitted.fit_predict(is_labelled)
    record |= fitted.score_accuracy(is_labelled, "labelled_", fit)
    record["labelled_baseline"] = score_baseline(baseline_X, y, is_labelled)
    balanced = predict_baseline(baseline_X, y, is_labelled, "balanced")
    inputs = result.accuracy_input
    for metric, scorer in METRICS.items():
        score = partial(scorer, y[~is_labelled], labels=np.unique(y[~is_labelled]))
        # This bias is all that the head's `metric` changes, so one fit serves every metric.
        bias = fit_metric_bias(inputs.target_scores, inputs.estimate.prevalence, metric)
        record[metric] = score(result.classes[(logits[:, result.classes] + bias).argmax(1)])
        record[f"{metric}_baseline"] = score(balanced)
    return record


def score_task(task, source_digest):
    """Return a record for each kind of features. `source_digest` only keys the cache."""
    source, target = task.sample_splits()
    X = documents = concatenate([source.documents, target.documents])
    y = np.unique(np.r_[source.labels, target.labels], return_inverse=True)[1]
    is_target, schema = np.arange(len(y)) >= len(source), load_corpus(task.source[0]).schema
    if schema.is_tabular:
        X = TableExtractor().fit(documents, schema)[1]
    is_dense = isinstance(X, np.ndarray) and X.ndim == 2
    if is_dense:
        baseline_X = standardize(X, ~is_target)
    else:
        X = baseline_X = BagOfWords("tf-idf", N_TERMS).fit(documents, schema)[1]
    description = {
        "task": task.name,
        "corpus": task.group,
        "split": "fresh" if task.is_fresh else "development",
        "shares": "resampled" if task.draw else "natural",
        "source_counts": "/".join(map(str, np.bincount(y[~is_target], minlength=y.max() + 1))),
        "target_counts": "/".join(map(str, np.bincount(y[is_target], minlength=y.max() + 1))),
        "features": "numbers" if is_dense else "words",
        "baseline": score_baseline(baseline_X, y, ~is_target),
    }
    views = (FeatureView("tabular" if is_dense else "terms", X.shape[1]),)
    fitted = FittedTask(X, views, y, is_target)
    records = [description | fitted.score_accuracy(~is_target)]
    seed = crc32(task.name.encode())
    if seed % SUBSET_PERIOD == 0 and len(target) >= 3 * N_LABELS:
        records[0] |= score_supervised_variants(fitted, baseline_X, seed)
    if task.is_encoded:
        _, embeddings = Encoder.from_pretrained(ENCODER, n_tokens=N_TOKENS).fit(documents, schema)
        views += (FeatureView("embedding", embeddings.shape[1]),)
        fitted = FittedTask(stack_views(X, embeddings), views, y, is_target)
        record = description | fitted.score_accuracy(~is_target)
        record["features"] = "words + encoder"
        standardized = standardize(embeddings, ~is_target)
        record["embedding_baseline"] = score_baseline(standardized, y, ~is_target)
        records.append(record)
    return records
