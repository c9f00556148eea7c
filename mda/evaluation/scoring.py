"""Predictions meet the target's test labels here, and nowhere else."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.metrics import f1_score, recall_score

from mda.data import Corpus
from mda.evaluation.overlap import format_overlap
from mda.evaluation.plan import Cell
from mda.evaluation.recipe import Candidate, Outcome
from mda.evaluation.records import Record
from mda.evaluation.statistics import wilson_interval
from mda.evaluation.tasks import classes_for, test_order
from mda.methods.configuration import apply_settings, get_scalar_params


def unscored(cell: Cell, status: str, reason: str) -> Record:
    names = {"method": cell.method.name, "source": cell.pair.source, "target": cell.pair.target}
    return names | {"status": status, "reason": reason}


def score(cell: Cell, *outcomes: Outcome) -> Record:
    """A cell's record, from an outcome for each of its splits. Their predictions are pooled."""
    assert cell.recipe
    request, recipe = cell.request, cell.recipe
    folds = request.get_folds(cell.pair, recipe.seed)
    tests = [_Test.of(split, cell, recipe.seed) for split in request.splits(cell.pair, recipe.seed)]
    order = folds.numbers.argsort(kind="stable").argsort() if folds else slice(None)
    truth = np.concatenate([test.truth for test in tests])[order]
    # There is more than one candidate only under the oracle.
    candidates = list(zip(*(outcome.candidates for outcome in outcomes), strict=True))
    predicted = [np.concatenate(list(map(_Test.labels, tests, each)))[order] for each in candidates]
    best = int(np.argmax([compute_metric(request.metric, truth, y_pred) for y_pred in predicted]))
    chosen, right = candidates[best], predicted[best] == truth
    low, high = wilson_interval(int(right.sum()), len(right))
    classes, counts = np.unique(truth, return_counts=True)
    rarest = classes[counts == counts.min()][-1]

    each = [candidate.settings for candidate in chosen]
    usual, fixed = max(each, key=each.count), {**cell.pinned, **recipe.features.settings}
    again = replace(
        request,
        methods=[cell.method],
        pairs=[cell.pair],
        seeds=[recipe.seed],
        settings=fixed,
        sweep={},
    )
    if not folds:  # Folds choose their own settings, so only the same search repeats them.
        again = replace(again, selection="default", settings=fixed | usual)
    notes = [f"did not converge ({o.unconverged[0]})" for o in outcomes if o.unconverged][:1]
    known = {label for test in tests for label in test.classes.tolist()}
    if unknown := [label for label in classes.tolist() if label not in known]:
        notes.append(f"cannot predict {', '.join(map(str, unknown))}, which no labelled row has")
    if lost := sum(candidate.output.has_nan_score.sum() for candidate in chosen):
        if lost == len(truth):
            return unscored(cell, "failed", "Every test row got a score of NaN.")
        notes.append(f"gave a score of NaN to {lost:,} of {len(truth):,} test rows")
    if overlap_count := request.count_overlap(cell.pair, recipe.seed):
        notes.append(format_overlap(overlap_count, len(truth)))
    return unscored(cell, "ok", "") | {
        "warning": "; ".join(notes),
        "accuracy": float(right.mean()),
        "accuracy_low": low,
        "accuracy_high": high,
        "balanced_accuracy": compute_metric("balanced-accuracy", truth, predicted[best]),
        "macro_f1": compute_metric("macro-f1", truth, predicted[best]),
        # Each fold's scores are on a scale of their own, so these are not pooled.
        "auroc": _mean(map(_Test.auroc, tests, chosen)),
        "f1": float(f1_score(truth == rarest, predicted[best] == rarest)),
        "balance": float(counts.min() / counts.max()),
        "n_test": len(truth),
        "class_counts": list(map(list, zip(classes.tolist(), counts.tolist(), strict=True))),
        "split_seed": request.get_test_seed(cell.pair, recipe.seed),
        "a_distance": _mean(candidate.distance for candidate in chosen),
        "validation": _mean(candidate.validation for candidate in chosen),
        "weighting": recipe.features.name,
        "fit_seconds": sum(outcome.fit_seconds for outcome in outcomes),
        "predict_seconds": sum(outcome.predict_seconds for outcome in outcomes),
        "params": get_scalar_params(apply_settings(recipe.estimator, usual)),
        "settings": fixed | usual,
        "fold_settings": each if folds else None,
        "rerun": None if cell.pair.is_in_domain and not folds else again.command(),
        "right": "".join(np.where(right, "1", "0")),
        "predictions": predicted[best].tolist(),
    }


def compute_metric(metric: str, y_true: NDArray[Any], y_pred: NDArray[Any]) -> float:
    if metric == "accuracy":
        return float(np.mean(y_true == y_pred))
    # scikit-learn rejects labels such as 1.5, and numbers of dtype object.
    _, (y_true, y_pred) = np.unique([y_true, y_pred], return_inverse=True)
    if metric == "macro-f1":
        return float(f1_score(y_true, y_pred, average="macro"))
    # `balanced_accuracy_score` warns of a class that is not in y_true.
    return float(recall_score(y_true, y_pred, labels=np.unique(y_true), average="macro"))


@dataclass(frozen=True)
class _Test:
    """One split's test labels, and what it takes to read a candidate's output beside them."""

    truth: NDArray[Any]
    classes: NDArray[Any]
    unshuffle: NDArray[Any]

    @classmethod
    def of(cls, corpus: Corpus, cell: Cell, seed: int) -> "_Test":
        return cls(
            corpus.domains[cell.pair.target].test.labels,
            classes_for(corpus, cell.pair, cell.request.target_labels, seed),
            test_order(corpus, cell.pair.target).argsort(),
        )

    def labels(self, candidate: Candidate) -> NDArray[Any]:
        labels = self.classes[candidate.output.class_indices[self.unshuffle]]
        return np.asarray(labels)

    def auroc(self, candidate: Candidate) -> float | None:
        """Each class against the rest, where the test rows have both."""
        scores = candidate.output.scores
        # A class has no scores if its only labelled rows were empty texts.
        if scores is None or np.isnan(scores).any() or max(scores.shape[1], 2) < len(self.classes):
            return None
        ranks = rankdata(scores[self.unshuffle], axis=0)  # A score may be infinite.
        columns = range(len(self.classes)) if len(self.classes) > 2 else [-1]
        sides = (ranks[self.truth == self.classes[k], k] for k in columns)
        # Mann and Whitney's U: the share of the other rows that a row of the class outranks.
        return _mean(
            (own.mean() - (len(own) + 1) / 2) / (len(ranks) - len(own))
            for own in sides
            if 0 < len(own) < len(ranks)
        )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
