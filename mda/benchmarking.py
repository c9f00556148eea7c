"""The leaderboard: plan the cells, run them, and report."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from mda import registry
from mda.data.columns import Columns
from mda.errors import InputError
from mda.evaluation.plan import Row, plan
from mda.evaluation.progress_reporter import Watch
from mda.evaluation.recipe import unwrap_scalar
from mda.evaluation.request import Methods, Request, find_methods
from mda.evaluation.resampling import Resampling
from mda.evaluation.results import IN_DOMAIN, TASK_SWEEPS
from mda.evaluation.runner import assign_available_keys, describe_run, links, run_cells
from mda.evaluation.store import Store
from mda.features.options import FeatureOptions
from mda.files import expand_user
from mda.io.read_options import PerFile, ReadOptions
from mda.io.tables import DEFAULT_COLUMNS
from mda.linalg.backend import open_device
from mda.quantification.prevalence_parser import PrevalenceSpec
from mda.report.directory import check_run_outputs, lock_stores, write_all_reports
from mda.report.feature_plots import (
    delete_feature_plots,
    list_feature_plot_files,
    write_feature_plots,
)
from mda.stopping import cleaning_up_on_sigterm


def leaderboard(
    dataset: Any = "amazon",
    methods: Methods = "default",
    *,
    pairs: str | Iterable[str] | None = None,
    protocol: str = "inductive",
    select: str = "default",
    metric: str = "accuracy",
    seeds: int | Iterable[int] = 1,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    n_terms: int | None = None,
    encoder: str | Path | None = None,
    source_rows: int | None = None,
    source_shares: PrevalenceSpec = None,
    target_shares: PrevalenceSpec = None,
    target_labels: int = 0,
    plugins: Iterable[str | Path] = (),
    device: str = "cpu",
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    plot_features: bool = False,
    watch: Watch | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: PerFile = None,
    sheet: PerFile = None,
    unlabelled: Any = (),
    classes: Sequence[Any] = (),
) -> pd.DataFrame:
    """Run methods on source→target pairs or inside domains, and score them on held-out rows.

    Parameters
    ----------
    dataset : str, path, DataFrame or Corpus, or a list of them
        A registered name or group, a table, or a folder of files. Several get a board each, and
        a ranking over all.
    methods : str, list of str, or dict
        Names of methods or of groups, such as "closed-form", "sgd" and "all"; or estimators by
        the names to show, which get tf-idf rows where there are terms.
    pairs : str or list of str, optional
        Such as "books:kitchen", "books+dvd:kitchen" or "leave-one-out". A pair applies to each
        dataset that has its domains, and a dataset with none runs its own. Under the in-domain
        protocol, names of domains.
    protocol : {"inductive", "transductive", "all-rows", "in-domain"}
        "in-domain" is stratified 10-fold cross-validation on all of a domain's labelled rows.
    select : {"default", "source-cv", "reverse", "importance-weighted", "ensemble", "oracle"}
        How settings are chosen from each method's grid. "oracle" uses the target's labels.
    metric : {"accuracy", "balanced-accuracy", "macro-f1"}
        What the reports rank by, and what "oracle" maximises. It is also passed to each method
        that has this parameter.
    seeds : int or list of int
        How many seeds, from 0, or which. Each draws its own split, unless the dataset has one.
    settings : dict, optional
        Values by "NAME", for every method that has it, or by "METHOD.NAME".
    sweep : dict of lists, optional
        A row for each combination of these settings. Comparing them reads the test labels.
        The names "source-rows", "target-labels" and "terms" give learning curves.
    n_terms : int, optional
        How many terms of texts or sparse rows to keep.
    encoder : str or path, optional
        A pretrained encoder, whose vectors replace the terms, or with `n_terms` are added to them.
    source_rows : int, optional
        At most this many labelled rows of each source, drawn by seed.
    source_shares, target_shares : dict or str, optional
        Leave rows out, by seed, until the classes have these shares.
    target_labels : int
        How many of the target's train rows keep their labels.
    plugins : list of paths
        Python files that register methods or datasets.
    device : {"cpu", "cuda"}
    jobs : int, optional
        Worker processes, or -1 for one a core. By default, chosen from the size of the fits.
    scheduler : str, optional
        Address of a Dask scheduler.
    out : path, optional
        Where cells and reports are stored, and found again. By default nothing is kept.
    plot_features : bool
        Whether to plot source and target before and after each method, in `out`/figures/features.
    watch : callable, optional
        Called with the results so far and the fraction of the work that is done. After a quick
        fit, the results may lag behind.
    columns : mda.data.columns.Columns, optional
        Names of a table's columns, where they are not the usual ones.
    encoding, sheet : str or dict, optional
        For every file, or by file. See `mda.io.read_options.ReadOptions`.
    unlabelled : label or list of labels, optional
        Labels that mean no label.
    classes : list of labels, optional
        The classes, where the labels leave a doubt.

    Returns
    -------
    DataFrame
        The rows of results.csv. A method that fails has rows with status "failed".
    """
    if jobs == 0:
        raise InputError("jobs must be 1 or more, or -1 for one a core.")
    if plot_features and not out:
        raise InputError("plot_features=True requires out, the directory to write the plots in.")
    if plot_features and protocol == IN_DOMAIN:
        raise InputError("--plot-features requires a target domain, and in-domain has none.")
    if not scheduler:  # On a cluster, only the workers need a GPU.
        open_device(device)
    registry.load_plugins(plugins)
    seeds = dict.fromkeys(map(int, seeds)) if isinstance(seeds, Iterable) else range(seeds)
    options = {
        "methods": find_methods(methods),
        "protocol": protocol,
        "selection": select,
        "metric": metric,
        "seeds": list(seeds),
        "settings": {name: unwrap_scalar(value) for name, value in (settings or {}).items()},
        "sweep": _normalize_sweep(sweep or {}),
        "target_labels": unwrap_scalar(target_labels),
        "resampling": Resampling(source_rows, source_shares, target_shares),
        "features": FeatureOptions.from_arguments(unwrap_scalar(n_terms), encoder, device),
        "device": device,
        "reading": ReadOptions(columns, encoding, sheet, unlabelled, classes),
    }
    # Everything is read and planned first, so that a mistake shows before any work is done.
    requests = Request.from_datasets(_datasets(dataset), pairs, **options)
    plans, names = list(map(plan, requests)), [request.corpus.name for request in requests]
    if len(set(names)) < len(names):
        raise InputError(f"Each dataset needs a name of its own, and these have {names}.")
    if out:
        _warn_uncacheable([row for rows in plans for row in rows])
    with ExitStack() as stack:
        stack.enter_context(cleaning_up_on_sigterm())
        top = Store(out or stack.enter_context(TemporaryDirectory()))
        stores = top.parts(names)
        inputs = [Path(request.location) for request in requests]
        check_run_outputs(top, dict(zip(stores, plans, strict=True)), inputs)
        if plot_features:
            for rows, store in zip(plans, stores, strict=True):
                store.outputs.check_replaceable(list_feature_plot_files(rows), inputs)
        stack.enter_context(lock_stores([top, *stores]))
        if len(names) > 1 or top.read_datasets():
            top.write_datasets(names)
        plans = list(map(assign_available_keys, plans, stores))
        for request, rows, store in zip(requests, plans, stores, strict=True):
            store.begin(describe_run(request, bool(scheduler)), list(map(links, rows)))
            delete_feature_plots(store)
        try:
            for rows, store in zip(plans, stores, strict=True):
                run_cells(rows, store, jobs, scheduler, watch or (lambda *state: None))
        finally:  # After Ctrl-C too, so that the reports never describe an earlier run.
            if out:
                write_all_reports(top, stores)
        if plot_features:
            for rows, store in zip(plans, stores, strict=True):
                write_feature_plots(rows, store, jobs, scheduler)
        return pd.concat([store.results().table for store in stores], ignore_index=True)


def _warn_uncacheable(rows: Iterable[Row]) -> None:
    reasons = {row.cell.method.name: row.cell.uncacheable_reason for row in rows if row.cell.recipe}
    for name, reason in reasons.items():
        if reason:
            warnings.warn(f"{name} is refitted in every run, because {reason}.", stacklevel=3)


def _normalize_sweep(sweep: Mapping[str, Any]) -> dict[str, Any]:
    """Return `sweep` with lists as values, and with a keyword such as source_rows as its option."""
    option_names = {name.replace("-", "_"): name for name in TASK_SWEEPS}
    return {option_names.get(name, name): _list_values(values) for name, values in sweep.items()}


def _list_values(values: Any) -> Any:
    """Return the distinct values. `Request` rejects anything but a list."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return values
    return list({repr(value): value for value in map(unwrap_scalar, values)}.values())


def _datasets(given: Any) -> list[Any]:
    """A path may hold a comma, and a dataset's name wins over a group's."""
    if isinstance(given, str) and not expand_user(given).exists():
        given = [name.strip() for name in given.split(",") if name.strip()]
    found = []
    for each in given if isinstance(given, list | tuple) else [given]:
        is_group = isinstance(each, str) and each not in registry.datasets
        found += (is_group and registry.datasets.group(each)) or [each]
    if not found:
        raise InputError("Name at least one dataset.")
    return found
