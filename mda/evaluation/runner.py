"""Running the cells of a plan that are not yet stored."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from mda import registry
from mda.evaluation.plan import Cell, Row, share_fits
from mda.evaluation.progress_reporter import ProgressReporter, Watch
from mda.evaluation.provenance import hardware, versions
from mda.evaluation.recipe import Outcome
from mda.evaluation.records import Record
from mda.evaluation.request import Request
from mda.evaluation.results import Run
from mda.evaluation.scoring import score, unscored
from mda.evaluation.search import run_task
from mda.evaluation.store import Store
from mda.evaluation.tasks import make_task
from mda.evaluation.worker_count import choose_worker_count
from mda.evaluation.workers import Failure, run_jobs


def run_cells(
    rows: list[Row], store: Store, n_jobs: int | None, scheduler: str | None, watch: Watch
) -> None:
    """Run and store the cells of `rows`. With `n_jobs=None`, their size decides the workers."""
    cells = {c.key: c for row in rows for c in (row.baseline, row.in_domain, row.cell) if c}
    waiting = []
    for key, cell in cells.items():
        if not cell.recipe:
            store.put(key, unscored(cell, cell.status, cell.reason))
        elif (store.get(key) or {}).get("status") != "ok":
            store.discard(key)  # A failure may have been the machine's, so it is tried again.
            waiting.append(cell)
    groups, done = share_fits(waiting), 0.0
    total = _work(groups)
    n_jobs = n_jobs or choose_worker_count(groups)
    reporter = ProgressReporter(store, watch)
    reporter.report_progress(0 if groups else 1)
    while groups:
        running, groups = groups, []
        for group, endings in _run(running, n_jobs, scheduler):
            if any(isinstance(e, Failure) for e in endings) and len(_by_variant(group)) > 1:
                groups += _by_variant(group)  # One method's failure must not be another's.
                total += _work([group])
            elif endings:
                for position, cell in enumerate(group):
                    store.put(cell.key, _record(cell, position, endings))
            done += _cost(group)
            reporter.report_progress(done / (total or 1))


def _run(
    groups: list[list[Cell]], n_jobs: int, scheduler: str | None
) -> Iterator[tuple[list[Cell], list[list[Outcome] | Failure]]]:
    """A group each time that a job of its ends. With its last job come the endings of them all."""
    sizes = [group[0].request.split_count for group in groups]
    units = [(group, split) for group, size in enumerate(sizes) for split in range(size)]
    jobs = [partial(_job, groups[group], split) for group, split in units]
    ended: list[dict[int, list[Outcome] | Failure]] = [{} for _ in groups]
    for index, ending in run_jobs(jobs, n_jobs, scheduler):
        group, split = units[index]
        ended[group][split] = ending
        splits = range(sizes[group] if len(ended[group]) == sizes[group] else 0)
        yield groups[group], [ended[group].pop(split) for split in splits]


def _by_variant(group: list[Cell]) -> list[list[Cell]]:
    variants = dict.fromkeys(cell.variant for cell in group)
    return [[cell for cell in group if cell.variant == variant] for variant in variants]


def _cost(group: list[Cell]) -> float:
    return sum(cells[0].method.cost for cells in _by_variant(group))


def _work(groups: list[list[Cell]]) -> float:
    return sum(_cost(group) * group[0].request.split_count for group in groups)


def _job(group: list[Cell], split: int) -> Callable[[], list[Outcome]]:
    request = group[0].request
    recipes, pairs = [cell.recipe for cell in group if cell.recipe], [cell.pair for cell in group]
    corpus, seed = request.splits(pairs[0], recipes[0].seed)[split], recipes[0].seed
    task = make_task(corpus, pairs, request.protocol, request.target_labels, seed)
    return partial(run_task, recipes, task)


def _record(cell: Cell, position: int, endings: list[list[Outcome] | Failure]) -> Record:
    """One failed fold fails the cell: the mean of the others would flatter it."""
    outcomes = []
    for ending in endings:
        if isinstance(ending, Failure):
            return unscored(cell, "failed", ending.reason) | {"traceback": ending.traceback}
        outcomes.append(ending[position])
    return score(cell, *outcomes)


def assign_available_keys(rows: list[Row], store: Store) -> list[Row]:
    """Return `rows` with keys under which `store` replaces no file other than a record."""

    def assign_key(cell: Cell) -> Cell:
        return replace(cell, key=store.find_available_key(cell.key))

    return [
        replace(
            row,
            cell=assign_key(row.cell),
            baseline=row.baseline and assign_key(row.baseline),
            in_domain=row.in_domain and assign_key(row.in_domain),
        )
        for row in rows
    ]


def links(row: Row) -> dict[str, Any]:
    """A row as `run.json` has it: the keys of its records."""
    baseline, in_domain = (cell and cell.key for cell in (row.baseline, row.in_domain))
    keys = {"cell": row.cell.key, "baseline": baseline, "in_domain": in_domain}
    sweep = json.dumps(row.swept, default=str) if row.swept else ""
    return keys | {
        "seed": row.seed,
        "sweep": sweep,
        "target_labels": row.cell.request.target_labels,
    }


def describe_run(request: Request, on_cluster: bool) -> Run:
    corpus = request.corpus
    citations = {method.name: method.citation for method in request.methods}
    if request.location in registry.datasets:
        citations[corpus.name] = registry.datasets[request.location].citation
    machine = (
        {"cluster": "Dask", "device": request.device} if on_cluster else hardware(request.device)
    )
    return Run(
        corpus.name,
        corpus.fingerprint,
        request.protocol,
        request.selection,
        request.target_labels,
        request.command(),
        {name: citation for name, citation in citations.items() if citation},
        versions(),
        machine,
        {name.replace("-", " "): value for name, value in request.conditions.items()},
        request.metric,
    )
