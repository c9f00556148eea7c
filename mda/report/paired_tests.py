"""Whether two cells that were scored on the same test rows differ in a metric."""

from collections import Counter

import numpy as np

from mda.evaluation.records import Record
from mda.evaluation.statistics import Floats, mcnemar
from mda.report.metrics import Metric

_PERMUTATION_COUNT = 999


def get_test_name(metric: Metric) -> str:
    return "exact McNemar test" if metric.is_accuracy else "paired permutation test"


def compute_p_value(first: Record, second: Record, metric: Metric) -> float:
    """Return the two-sided p-value, or NaN if the records cannot be paired."""
    if first["n_test"] != second["n_test"] or first["split_seed"] != second["split_seed"]:
        return np.nan
    if metric.is_accuracy:
        return mcnemar(*([flag == "1" for flag in record["right"]] for record in (first, second)))
    return _run_permutation_test(first, second, metric) if first["class_counts"] else np.nan


def _run_permutation_test(first: Record, second: Record, metric: Metric) -> float:
    """Swap the two predictions of each test row with probability 1/2 (Yeh, 2000)."""
    # Rows with equal outcomes are interchangeable, so only the number swapped is drawn.
    outcomes = (zip(r["predictions"], r["right"], strict=True) for r in (first, second))
    row_counts = Counter(zip(*outcomes, strict=True))
    class_counts = dict(first["class_counts"])
    predicted_classes = (label for pair in row_counts for label, _ in pair)
    classes = {label: i for i, label in enumerate({*class_counts, *predicted_classes})}
    support = np.array([class_counts.get(label, 0) for label in classes])

    # Axes: kind of row, cell, (predicted, true positive), class.
    indicators = np.zeros((len(row_counts), 2, 2, len(classes)))
    for kind, pair in enumerate(row_counts):
        for cell, (label, flag) in enumerate(pair):
            indicators[kind, cell, :, classes[label]] = 1, flag == "1"
    counts = np.array(list(row_counts.values()))
    swapped = np.random.default_rng(0).binomial(counts, 0.5, (1 + _PERMUTATION_COUNT, len(counts)))
    swapped[0] = 0  # The observed predictions.
    totals = np.tensordot(counts, indicators, axes=1)
    totals = totals + np.tensordot(swapped, indicators[:, ::-1] - indicators, axes=1)
    scores = _compute_scores(totals[:, :, 0], totals[:, :, 1], support, metric)
    differences = np.abs(scores[:, 0] - scores[:, 1])
    return float(np.mean(differences >= differences[0] - 1e-12))


def _compute_scores(
    predicted: Floats, true_positives: Floats, support: Floats, metric: Metric
) -> Floats:
    """Average recall or F1 over the last axis, leaving out the classes where it is undefined."""
    denominator = (support + predicted) / 2 if metric.name == "macro-f1" else support
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nanmean(true_positives / denominator, axis=-1))
