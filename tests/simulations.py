"""Simulated tasks whose prevalence and accuracy are known."""

import numpy as np

from mda.quantification import ClassifierScores, PrevalenceEstimate, QuantifierInput


def make_dense_task(
    target_prevalence, source_prevalence, separation=3.0, n_samples=600, seed=0, domain_shift=0.5
):
    """Return X, y and sample_domain, with a large offset and a domain shift, as in embeddings."""
    rng = np.random.default_rng(seed)
    n_classes = len(target_prevalence)
    y_source = rng.choice(n_classes, n_samples, p=source_prevalence)
    y_target = rng.choice(n_classes, n_samples, p=target_prevalence)
    y = np.r_[y_source, y_target]
    domains = np.repeat([1, -1], n_samples)
    X = rng.normal(size=(2 * n_samples, 60)) + separation * np.eye(n_classes, 60)[y] + 20
    X[domains < 0, 30:] += domain_shift
    return X * rng.uniform(0.01, 5, 60), y, domains


def simulate_scores(target_prevalence, separation=2.0, n_samples=1000, seed=0):
    """Return a `QuantifierInput` under pure prior shift from a balanced source, and the target's y.

    The scores are the exact class log-likelihoods of unit Gaussians at separation·eₖ, centred.
    """
    rng = np.random.default_rng(seed)
    n_classes = len(target_prevalence)
    identity = np.eye(n_classes)
    y_source = np.arange(n_samples) % n_classes
    class_counts = np.round(n_samples * np.array(target_prevalence)).astype(int)
    y_target = np.repeat(np.arange(n_classes), class_counts)

    def draw_scores(y):
        scores = separation * rng.normal(separation * identity[y])
        return scores - scores.mean(1, keepdims=True)

    view = ClassifierScores(draw_scores(y_target), draw_scores(y_source))
    return QuantifierInput([view], y_source, np.full(n_classes, 1 / n_classes), 0.0), y_target


def make_exact_estimate(prevalence):
    """Return a `PrevalenceEstimate` with intervals of zero width."""
    return PrevalenceEstimate(np.array(prevalence), np.c_[prevalence, prevalence])
