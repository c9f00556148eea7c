"""`--plot-features`: source and target before and after each method, by domain and by class."""

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mda.evaluation.plan import Cell, Row
from mda.evaluation.projection import (
    NO_FEATURE_SPACE,
    Projection,
    compute_projection,
    has_feature_space,
)
from mda.evaluation.records import Record
from mda.evaluation.store import Store, make_directory_names
from mda.evaluation.tasks import describe_task_rows, make_task
from mda.evaluation.worker_count import choose_worker_count
from mda.evaluation.workers import Failure, run_jobs
from mda.methods.configuration import apply_settings
from mda.progress import report

PLOT_DIRECTORY = "figures/features"


def list_feature_plot_files(rows: Sequence[Row]) -> list[str]:
    return [f"{stem}.{suffix}" for stem in _select_cells(rows) for suffix in ("svg", "pdf")]


def write_feature_plots(
    rows: Sequence[Row], store: Store, n_jobs: int | None, scheduler: str | None
) -> None:
    """Refit and plot the cells of `rows` that have a result."""
    from mda.report.projection_plot import draw_projection  # Matplotlib is slow to import.

    cells, jobs = [], []
    skipped = {}
    for stem, cell in _select_cells(rows).items():
        record = store.get(cell.key)
        if not (cell.recipe and record and record["status"] == "ok"):
            continue
        if has_feature_space(cell.recipe.estimator):
            cells.append((stem, cell))
            jobs.append(partial(_prepare_projection, cell, record))
        else:
            skipped[cell.method.name] = NO_FEATURE_SPACE
    n_jobs = n_jobs or choose_worker_count([[cell] for _, cell in cells])
    contents = {}
    for done_count, (index, result) in enumerate(run_jobs(jobs, n_jobs, scheduler), start=1):
        stem, cell = cells[index]
        if isinstance(result, Failure):
            skipped[f"{cell.method.name} on {cell.pair}"] = result.reason.rstrip(".")
        else:
            drawing = draw_projection(result, _describe_samples(cell).iloc[result.task_indices])
            contents[f"{stem}.svg"] = drawing.svg.encode()
            contents[f"{stem}.pdf"] = drawing.pdf()
        report("Plotting features", done_count, len(jobs))
    store.outputs.write_files(contents)
    for name, reason in skipped.items():
        warnings.warn(f"No feature plot for {name}: {reason}.", stacklevel=3)


def delete_feature_plots(store: Store) -> None:
    """Delete the generated plots of an earlier run. A user's files stay."""
    if (store.directory / PLOT_DIRECTORY).is_dir():
        store.outputs.write_files({}, prune=PLOT_DIRECTORY)


def _select_cells(rows: Sequence[Row]) -> dict[str, Cell]:
    """Return the runnable cells of the first seed, by the path of their plot without a suffix."""
    rows = [row for row in rows if row.seed == rows[0].seed and row.cell.recipe]
    names = []
    for row in rows:
        settings = (f"{name}-{value}" for name, value in row.swept.items())
        pair = row.cell.pair
        names.append("_".join([row.cell.method.name, *settings, pair.source, pair.target]))
    stems = (f"{PLOT_DIRECTORY}/{name}" for name in make_directory_names(names, max_length=120))
    return {stem: row.cell for stem, row in zip(stems, rows, strict=True)}


def _prepare_projection(cell: Cell, record: Record) -> Callable[[], Projection]:
    assert cell.recipe
    request, recipe = cell.request, cell.recipe
    settings = _find_selected_settings(recipe.grid, record["settings"])
    recipe = replace(recipe, estimator=apply_settings(recipe.estimator, settings))
    [corpus] = request.splits(cell.pair, recipe.seed)
    task = make_task(corpus, [cell.pair], request.protocol, request.target_labels, recipe.seed)
    # The job gets which samples have a label to be coloured by, and not the labels.
    candidates = np.flatnonzero(_describe_samples(cell)["label"].notna())
    return partial(compute_projection, recipe, task, candidates)


def _find_selected_settings(
    grid: Mapping[str, Iterable[Any]], stored_settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the values of `grid` that a record stores. JSON does not preserve their types."""
    encode = partial(json.dumps, default=str)
    return {
        name: value
        for name, values in grid.items()
        for value in values
        if encode(value) == encode(stored_settings.get(name))
    }


def _describe_samples(cell: Cell) -> pd.DataFrame:
    assert cell.recipe
    [corpus] = cell.request.splits(cell.pair, cell.recipe.seed)
    samples = describe_task_rows(corpus, cell.pair, cell.request.protocol)
    roles = np.where(samples["domain"] == cell.pair.target, "target: ", "source: ")
    return samples.assign(domain=roles + samples["domain"])
