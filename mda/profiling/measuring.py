"""Methods side by side on one pair: time, memory, accuracy against time, and scaling."""

import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mda import progress, registry
from mda.data import Corpus
from mda.errors import InputError, check_choice
from mda.evaluation.plan import Cell, plan
from mda.evaluation.recipe import Outcome
from mda.evaluation.request import PROTOCOLS, Request, find_methods, split_names
from mda.evaluation.results import IN_DOMAIN
from mda.evaluation.runner import describe_run
from mda.evaluation.scoring import score
from mda.evaluation.search import run_task
from mda.evaluation.tasks import Task, make_task
from mda.features.bag_of_words import find_most_frequent
from mda.features.embedding_cache import use_temporary_cache
from mda.features.options import FeatureOptions
from mda.linalg.backend import open_device
from mda.linalg.moments import document_frequency
from mda.methods.configuration import apply_settings, get_scalar_params
from mda.profiling.memory import peak_bytes
from mda.profiling.results import AXES, COLUMNS, Profile

#: The parameters that limit an iterative fit, ours and scikit-learn's.
LIMITS = ("max_epochs", "max_iter")
#: The scaling studies divide the rows, and then the features, by each of these.
DIVISORS = (8, 4, 2)

Record = dict[str, Any]


def profile(
    dataset: str | Path | Corpus = "amazon",
    methods: str | Iterable[str] = ("msda", "sda"),
    *,
    pair: str | None = None,
    protocol: str = "inductive",
    features: int | None = None,
    encoder: str | Path | None = None,
    repeats: int = 3,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    device: str = "cpu",
    threads: int | None = None,
) -> Profile:
    """Measure methods on the same rows, threads and device.

    Parameters
    ----------
    dataset : str, path or Corpus
    methods : str or list of str
        Names of methods or groups. The first method is the reference.
    pair : str, optional
        Such as "books:kitchen". By default, the dataset's first.
    protocol : {"inductive", "transductive", "all-rows"}
    features : int, optional
        Keep only this many of the most frequent terms.
    encoder : str or path, optional
        A pretrained encoder, whose vectors take the place of terms. Each fit encodes anew.
    repeats : int
        Timed fits of each method, each with its own seed.
    settings : dict, optional
        Values by "NAME", for every method that has it, or by "METHOD.NAME".
    plugins : list of paths
    device : {"cpu", "cuda"}
    threads : int, optional
        By default, as many as BLAS would use.

    Returns
    -------
    Profile
        `fits` has a row per fit, and `summary` a row per method.
    """
    check_choice("protocol", protocol, [name for name in PROTOCOLS if name != IN_DOMAIN])
    options = {"features": features, "repeats": repeats, "threads": threads}
    for name, value in options.items():
        if value is not None and value < 1:
            raise InputError(f"{name} must be 1 or more, not {value}.")
    open_device(device)
    registry.load_plugins(plugins)
    names = split_names(methods)
    # The first named is the reference, and the rest follow by cost.
    chosen = {m.name: m for m in [*find_methods(names[:1]), *find_methods(names)]}
    [request] = Request.from_datasets(
        [dataset],
        [pair] if pair else None,
        methods=list(chosen.values()),
        protocol=protocol,
        settings=settings or {},
        features=FeatureOptions.from_arguments(None, encoder, device),
        device=device,
    )
    request = replace(request, pairs=request.pairs[:1])
    task = make_task(request.rows, request.pairs, protocol, 0, 0)
    size = features or (
        request.corpus.n_terms if task.documents.ndim == 1 else task.documents.shape[1]
    )
    task = with_features(task, size)
    subjects = [Subject(row.cell, task, size) for row in plan(request)]
    given = [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
    command = shlex.join(["mda", "profile", *shlex.split(request.command())[2:], *given])
    with threadpool_limits(threads):
        run = replace(describe_run(request, on_cluster=False), command=command)
        table = pd.DataFrame(_studies(subjects, repeats), columns=list(COLUMNS))
    return Profile(run, str(request.pairs[0]), table.astype({"epoch_limit": float}))


class Subject:
    """A method on a task, and the measurements that can be made of it."""

    def __init__(self, cell: Cell, task: Task, size: int) -> None:
        if not cell.recipe:
            raise InputError(f"Cannot profile {cell.method.name}: {cell.reason}.")
        self.cell, self.recipe, self.task = cell, cell.recipe, task
        #: The limit on the size of the vocabulary.
        self.size = size
        params = get_scalar_params(self.recipe.estimator)
        #: The method's own limits on epochs. Empty for a closed form.
        self.limits = {k: v for k, v in params.items() if k.rpartition("__")[2] in LIMITS}

    def measure(
        self, study: str, task: Task | None = None, size: int = 0, seed: int = 0, epochs: int = 0
    ) -> Record:
        """One fit, as the leaderboard makes it. A warm-up measures memory in place of time."""
        task, size = task or self.task, size or self.size
        scored = study in ("repeat", "curve")
        if not scored:  # Labelling the test rows would take time and memory for nothing.
            task = replace(task, tests=[task.tests[0][:1]])
        settings = dict.fromkeys(self.limits if epochs else (), epochs)
        if "random_state" not in self.cell.pinned:
            settings["random_state"] = seed
        recipe = replace(self.recipe, estimator=apply_settings(self.recipe.estimator, settings))
        recipe = replace(recipe, features=recipe.features.resize_vocabulary(size))
        record: Record = {
            "study": study,
            "method": self.cell.method.name,
            "weighting": recipe.features.name,
            "seed": seed,
            "rows": task.documents.shape[0],
            "epoch_limit": epochs if epochs and self.limits else None,
        }
        outcomes: list[Outcome] = []

        def fit_method() -> None:
            try:
                outcomes.extend(run_task([recipe], task))
            except (ValueError, TypeError) as error:
                raise InputError(f"Cannot profile {self.cell.method.name}: {error}") from error

        with progress.watching(lambda *at: None), use_temporary_cache():
            if study == "warm-up":
                record["peak_bytes"] = peak_bytes(fit_method, recipe.device)
            else:
                fit_method()
                record["fit_seconds"] = outcomes[0].fit_seconds
        [outcome] = outcomes
        record["features"] = outcome.n_features or size
        record["converged"] = not outcome.unconverged
        if scored:
            record["accuracy"] = score(self.cell, outcome)["accuracy"]
        return record

    def curve(self, goal: float) -> Iterator[Record]:
        """Fits of 1, 2, 4, … epochs, and then a bisection for the fewest that reach `goal`."""
        accuracy: dict[int, float] = {}

        def stopped_at(epochs: int) -> Record:
            progress.report(f"Accuracy of {self.cell.method.name} after epoch", epochs)
            record = self.measure("curve", epochs=epochs)
            accuracy[epochs] = record["accuracy"]
            return record

        limit, epochs = max(self.limits.values(), default=0), 0
        while epochs < limit:
            epochs = min(2 * epochs or 1, limit)
            yield (record := stopped_at(epochs))
            if record["converged"]:
                break
        while enough := min((n for n in accuracy if accuracy[n] >= goal), default=0):
            too_few = max((n for n in accuracy if n < enough), default=0)
            if enough - too_few == 1:
                break
            yield stopped_at((too_few + enough) // 2)


def _studies(subjects: list[Subject], repeats: int) -> list[Record]:
    def run(stage: str, jobs: Sequence[dict[str, Any]]) -> list[Record]:
        # Methods take turns, so that a machine that slows down slows them all.
        records: list[Record] = []
        for index, (job, subject) in enumerate(product(jobs, subjects)):
            progress.report(stage, index, len(jobs) * len(subjects))
            try:
                records.append(subject.measure(**job))
            except InputError as error:
                if job["study"] not in AXES:
                    raise
                # Such as more components than the reduced task has features.
                warnings.warn(f"A fit on fewer {job['study']} is omitted. {error}", stacklevel=1)
        return records

    # One epoch makes every array and runs every routine that the whole fit would.
    records = run("Warming up", [{"study": "warm-up", "epochs": 1}])
    timings = run("Timing", [{"study": "repeat", "seed": seed} for seed in range(repeats)])
    goal = float(np.median([record["accuracy"] for record in timings[:: len(subjects)]]))
    curves = [record for subject in subjects for record in subject.curve(goal)]
    task, options = subjects[0].task, subjects[0].cell.request.features
    can_drop_features = task.documents.ndim == 2 or (task.schema.has_text and not options.encoder)
    size = timings[0]["features"] if can_drop_features else 0
    return records + timings + curves + run("Scaling", list(_smaller(task, size)))


def _smaller(task: Task, size: int) -> Iterator[dict[str, Any]]:
    whole = task.roles[0]
    for divisor in DIVISORS:
        roles = whole[first := slice(len(whole.y) // divisor)]  # A task's rows are shuffled.
        if roles.target.any() and len(set(roles.y[roles.labelled])) == whole.n_classes:
            part = replace(task, documents=task.documents[first], roles=[roles])
            yield {"study": "rows", "task": part}
    for count in sorted({size // divisor for divisor in DIVISORS} - {0}):
        yield {"study": "features", "task": with_features(task, count), "size": count}


def with_features(task: Task, count: int) -> Task:
    """A task of numbers on the columns that are in most of its rows. Text is cut when counted."""
    if task.documents.ndim == 1:  # Texts or records.
        return task
    kept = np.sort(find_most_frequent(document_frequency(task.documents), count))
    schema = replace(task.schema, width=len(kept))
    tests = [X[:, kept] for X in task.tests]
    return replace(task, documents=task.documents[:, kept], schema=schema, tests=tests)
