"""The work of one task: choose settings, fit, and label the test rows. No test label is here."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid

from mda.base.estimator_wrapper import get_components, wrap_classifier
from mda.base.feature_cache import MAX_GRAM_SAMPLES
from mda.base.head import HeadSetting
from mda.base.predictor import Predictor, classify_jointly
from mda.base.training import Components, FittedLayers
from mda.data.corpus import concatenate
from mda.data.schema import get_width
from mda.errors import InputError
from mda.evaluation.a_distance import compute_a_distance, select_distance_samples
from mda.evaluation.cross_validation import (
    SCHEMES,
    compute_subsample_step,
    request_validation_samples,
    select_head_setting,
    select_validation_samples,
    validate_head,
)
from mda.evaluation.ensemble import select_by_agreement, select_voting_samples
from mda.evaluation.identity import layers_key
from mda.evaluation.importance_weights import compute_importance_weights
from mda.evaluation.recipe import Candidate, Outcome, Recipe, Settings
from mda.evaluation.task_features import extract_features
from mda.evaluation.tasks import Task
from mda.linalg.backend import synchronize, take
from mda.linalg.policy import uses_tf32
from mda.methods.configuration import apply_settings, apply_views

#: The settings that one fit of the layers serves, by the head that each takes.
Inner = dict[HeadSetting, Settings]


class _PendingPrediction(NamedTuple):
    cell: int
    candidate: Candidate
    predictor: Predictor


def run_task(recipes: Sequence[Recipe], task: Task) -> list[Outcome]:
    """Each cell has a recipe. They differ at most in their heads, and then have no grid."""
    if recipes[0].tf32 != uses_tf32(recipes[0].device):
        raise InputError("A worker has another CUPY_TF32 than the command. Set it alike for both.")
    return _Search(recipes, task).run()


class _Search:
    def __init__(self, recipes: Sequence[Recipe], task: Task) -> None:
        self.recipe = recipe = recipes[0]
        self.task = task
        self.outcomes = [Outcome() for _ in task.roles]
        self.everyone = range(len(task.roles))
        for documents in (task.documents, *task.tests):
            recipe.features.warm_cache(documents)  # Untimed, or the first cell would pay for all.
        with self._charged("fit_seconds", self.everyone):
            extracted = extract_features(recipe.features, task)
        self.features, self.X, self.cells = extracted.feature_map, extracted.X, extracted.metadata
        for outcome in self.outcomes:
            outcome.n_features = get_width(self.X)
        self.estimators = [apply_views(each.estimator, extracted.views) for each in recipes]
        #: The candidates that have yet to predict the test samples.
        self.waiting: list[_PendingPrediction] = []
        #: Each cell's importance weights, under the scheme that uses them.
        self.sample_weights: dict[int, NDArray[Any]] = {}

    def run(self) -> list[Outcome]:
        if (scheme := self.recipe.selection) in SCHEMES:
            ways = [
                (
                    compute_subsample_step(roles),
                    len(select_validation_samples(scheme, roles)) <= MAX_GRAM_SAMPLES,
                )
                for roles in self.cells
            ]
            for way, cells in _grouped(self.everyone, ways).items():
                self._select(cells, *way)
        else:
            for outers, inner in self._group_settings(self._settings(nested=True)):
                self._fit_settings(outers, inner, self.everyone)
                self._predict()
        self._predict()
        if scheme == "ensemble":
            for outcome, estimator in zip(self.outcomes, self.estimators, strict=True):
                outcome.candidates = [select_by_agreement(outcome.candidates, estimator)]
        return self.outcomes

    def _build_components(self, settings: Settings, cell: int) -> Components:
        return get_components(apply_settings(self.estimators[cell], settings))

    def _group_settings(
        self, settings: list[tuple[Settings, Inner]]
    ) -> Iterator[tuple[list[Settings], Inner]]:
        """Yield the settings that have equal layers together, with those that a head can vary."""
        outers, inner = [outer for outer, _ in settings], settings[0][1]
        for indices in _group_by_layers([self._build_components(outer, 0) for outer in outers]):
            yield [outers[index] for index in indices], inner

    def _settings(self, nested: bool) -> list[tuple[Settings, Inner]]:
        """Each setting that takes a fit of its own, with those that its heads can vary."""
        grid, names = (
            dict(self.recipe.grid),
            sorted(get_components(self.recipe.estimator).inner_grid),
        )
        inside = {name: grid.pop(name) for name in names[::-1] if nested and name in grid}
        deepest = {"n_layers": max(inside["n_layers"])} if "n_layers" in inside else {}
        chosen = [dict(zip(inside, values, strict=True)) for values in product(*inside.values())]
        inner = {
            HeadSetting(deepest.get("n_layers", 0) - own.get("n_layers", 0), own.get("C")): own
            for own in chosen
        }
        return [(outer | deepest, inner) for outer in ParameterGrid(grid)]

    def _select(self, cells: Sequence[int], step: int, few: bool) -> None:
        """Compare the settings on every step-th row, and fit only the winner on all of them.

        `few` says that one Gram matrix can hold all the rows to validate on.
        """
        scheme, shareable = self.recipe.selection, get_components(self.recipe.estimator).shareable
        shared = shareable and (few or step > 1)
        settings = self._settings(nested=shared)
        if shared and few and (step == 1 or len(settings) == 1):
            for outers, inner in self._group_settings(settings):
                self._fit_settings(outers, inner, cells, scheme)
            return
        if len(settings) == len(settings[0][1]) == 1:
            [(outer, inner)] = settings
            self._fit_settings([outer], inner, cells)
            return
        try:
            scores = self._scores(settings, cells, step, shared)
        except ValueError as error:  # Such as more components than the sample has rows.
            if step == 1:
                raise
            warnings.warn(f"A fit failed on a sample, so all rows are used: {error}", stacklevel=1)
            self._select(cells, 1, few)
            return
        for winner, own in _grouped(range(len(cells)), scores.mean(2).argmax(1)).items():
            outer, inner = settings[winner]
            self._finish(outer, inner, {cells[i]: scores[i, winner] for i in own}, few)

    def _scores(
        self, settings: list[tuple[Settings, Inner]], cells: Sequence[int], step: int, shared: bool
    ) -> NDArray[Any]:
        """By cell, setting and head. Unless shared, each fold is refitted."""
        estimators = [apply_settings(self.estimators[0], outer) for outer, _ in settings]
        split, heads = get_components if shared else wrap_classifier, list(settings[0][1])
        parts = list(map(split, estimators))
        scores = np.empty((len(cells), len(settings), len(heads)))
        for indices in _group_by_layers(parts):
            scores[:, indices] = self._validate([parts[i] for i in indices], heads, cells, step)
        return scores

    def _validate(
        self, parts: Sequence[Components], heads: list[HeadSetting], cells: Sequence[int], step: int
    ) -> list[list[list[float]]]:
        """Those scores, for classifiers that have the same layers."""
        scheme, tasks, scores = self.recipe.selection, [self.cells[c][::step] for c in cells], []
        with self._charged("fit_seconds", cells):
            others = [own.head for own in parts[1:]]
            indices = request_validation_samples(parts[0].head, scheme, tasks)
            fitted = FittedLayers(parts[0], self.X[::step], tasks, indices, others)
        variants = [fitted.replace_head(components.head) for components in parts]
        for cell in cells:
            with self._charged("fit_seconds", [cell]):
                scores.append([self._validate_heads(each, heads, cell, step) for each in variants])
        return scores

    def _validate_heads(
        self, fitted: FittedLayers, heads: list[HeadSetting], cell: int, step: int = 1
    ) -> list[float]:
        """Return each head setting's score. The layers were fitted on every step-th sample."""
        scheme, seed, metadata = self.recipe.selection, self.recipe.seed, self.cells[cell]
        weights = None
        if scheme == "importance-weighted":
            if cell not in self.sample_weights:
                self.sample_weights[cell] = compute_importance_weights(self.X, metadata)
            weights = self.sample_weights[cell][::step]
        return validate_head(fitted, metadata[::step], scheme, seed, heads, step > 1, weights)

    def _finish(
        self, outer: Settings, inner: Inner, scores: Mapping[int, NDArray[Any]], few: bool
    ) -> None:
        """Fit the winner of some cells. Its head is chosen on all the rows, if they are few."""
        if few and len(inner) > 1:
            self._fit_settings([outer], inner, list(scores), self.recipe.selection)
            return
        best = [select_head_setting(list(inner), own) for own in scores.values()]
        for head, cells in _grouped(scores, best).items():
            self._fit_settings([outer], {head: inner[head]}, cells)
            for cell in cells:
                self.outcomes[cell].candidates[0].validation = float(scores[cell].mean())

    def _fit_settings(
        self,
        outers: Sequence[Settings],
        inner: Inner,
        cells: Sequence[int],
        scheme: str = "default",
    ) -> None:
        """Fit settings that have the same layers, and add the candidates of each cell."""
        tasks = [self.cells[cell] for cell in cells]
        entries = list(product(outers, cells))
        with self._charged("fit_seconds", cells):
            parts = [self._build_components(outer, cell) for outer, cell in entries]
            indices = request_validation_samples(parts[0].head, scheme, tasks)
            indices += map(select_distance_samples, tasks)
            fitted = FittedLayers(parts[0], self.X, tasks, indices, [own.head for own in parts[1:]])
        for (outer, cell), components in zip(entries, parts, strict=True):
            self._add_candidates(fitted.replace_head(components.head), outer, inner, cell, scheme)

    def _add_candidates(
        self, fitted: FittedLayers, outer: Settings, inner: Inner, cell: int, scheme: str
    ) -> None:
        """Under a scheme, the best head replaces the cell's candidate if it validates better."""
        metadata, candidates = self.cells[cell], self.outcomes[cell].candidates
        heads, score = list(inner), None
        with self._charged("fit_seconds", [cell]):
            if scheme in SCHEMES:
                scores = self._validate_heads(fitted, heads, cell)
                score, heads = float(np.mean(scores)), [select_head_setting(heads, scores)]
                if any(score <= (best.validation or 0) for best in candidates):
                    return
                candidates.clear()
                self.waiting = [entry for entry in self.waiting if entry.cell != cell]
            results = fitted.head.fit_settings(fitted.features, metadata, heads)
            predictors = list(map(fitted.build_predictor, results))
        with self._charged(None, [cell]):
            new_candidates = []
            for head, result, predictor in zip(heads, results, predictors, strict=True):
                n_dropped = head.n_dropped_blocks
                distance = compute_a_distance(fitted.features, result, metadata, n_dropped)
                new_candidates.append(Candidate(outer | inner[head], distance, score))
                self.waiting.append(_PendingPrediction(cell, new_candidates[-1], predictor))
        candidates += new_candidates
        if self.recipe.selection == "ensemble" and metadata.target.any():
            with self._charged("fit_seconds", [cell]):
                outputs = classify_jointly(
                    predictors, take(self.X, select_voting_samples(metadata))
                )
            for candidate, output in zip(new_candidates, outputs, strict=True):
                candidate.votes = output.class_indices

    def _predict(self) -> None:
        """Send each test set through each network once, however many cells and heads want it."""
        task = self.task
        while self.waiting:
            network = self.waiting[0].predictor.network
            entries = [entry for entry in self.waiting if entry.predictor.network is network]
            self.waiting = [
                entry for entry in self.waiting if entry.predictor.network is not network
            ]
            cells = sorted({entry.cell for entry in entries})
            tests = sorted({task.test_of[cell] for cell in cells})
            owner = np.repeat(tests, [task.tests[test].shape[0] for test in tests])
            with self._charged("predict_seconds", cells):
                predictors = [replace(entry.predictor, features=self.features) for entry in entries]
                outputs = classify_jointly(predictors, concatenate([task.tests[t] for t in tests]))
            for (cell, candidate, _), output in zip(entries, outputs, strict=True):
                candidate.output = output.select_samples(owner == task.test_of[cell])

    @contextmanager
    def _charged(self, account: str | None, cells: Sequence[int]) -> Iterator[None]:
        """Put some work's time and warnings down to these cells. Each is charged all of it."""
        start = perf_counter()
        try:
            with _convergence_warnings() as unconverged:
                yield
        finally:
            synchronize(self.recipe.device)
            for outcome in (self.outcomes[cell] for cell in cells):
                outcome.unconverged += unconverged
                if account:
                    setattr(outcome, account, getattr(outcome, account) + perf_counter() - start)


@contextmanager
def _convergence_warnings() -> Iterator[list[str]]:
    """Their first lines, once the block has ended. Other warnings go on their way."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield lines
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            lines.append(str(warning.message).strip().partition("\n")[0])
        else:
            warnings.warn(warning.message, stacklevel=1)


def _group_by_layers(classifiers: Sequence[Components]) -> list[list[int]]:
    """Return the indices of the classifiers that one fit of the layers can serve."""
    keys = [layers_key(components) or index for index, components in enumerate(classifiers)]
    return list(_grouped(range(len(classifiers)), keys).values())


def _grouped(items: Iterable[int], keys: Iterable[Any]) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(key, []).append(item)
    return groups
