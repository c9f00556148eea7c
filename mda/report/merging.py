"""Combining the results of several directories, without hiding a duplicate or a conflict."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mda.errors import InputError
from mda.evaluation.results import Results, Run
from mda.report import wording
from mda.wording import plural

#: A method's rows that agree on these are the same experiment.
_EXPERIMENT = ["dataset", "protocol", "selection", "target_labels", "conditions", "sweep"]
_CELL = [*_EXPERIMENT, "source", "target", "seed", "split_seed"]
_SCORES = ["accuracy", "macro_f1", "n_test"]
#: Parameters that the runner sets for each cell, or that do not change a method.
_IGNORED_PARAMETERS = ("random_state", "own_pairs", "device")


@dataclass(frozen=True)
class MergedResults(Results):
    """One dataset's results. Its table also has the columns `conditions` and `directory`."""

    #: What happened to duplicate and conflicting cells.
    notes: Sequence[str] = ()


def merge_results(inputs: Mapping[str, Sequence[Results]]) -> list[MergedResults]:
    """From each directory's results, return those of each dataset."""
    by_dataset: dict[str, dict[str, Results]] = {}
    tables = []
    for directory, parts in inputs.items():
        for part in parts:
            by_dataset.setdefault(part.run.dataset, {})[directory] = part
            conditions = json.dumps(part.run.conditions, sort_keys=True)
            tables.append(part.table.assign(conditions=conditions, directory=directory))
    for dataset, by_directory in by_dataset.items():
        _check_fingerprints(dataset, by_directory)
    table, conflict_notes = _separate_conflicts(pd.concat(tables, ignore_index=True))

    merged = []
    for dataset, by_directory in by_dataset.items():
        rows, duplicate_notes = _drop_duplicates(table[table["dataset"] == dataset])
        parts = list(by_directory.values())
        # A key can occur in several directories, and `_drop_duplicates` keeps the first.
        records = {key: record for part in parts[::-1] for key, record in part.records.items()}
        notes = [note for name, note in conflict_notes.items() if (rows["method"] == name).any()]
        run = _merge_runs([part.run for part in parts])
        merged.append(MergedResults(run, rows, records, [*notes, *duplicate_notes]))
    return merged


def list_merge_notes(results: Sequence[Results]) -> list[str]:
    return [
        f"{part.run.dataset}: {note}" if len(results) > 1 else note
        for part in results
        if isinstance(part, MergedResults)
        for note in part.notes
    ]


def _check_fingerprints(dataset: str, by_directory: Mapping[str, Results]) -> None:
    fingerprints = {directory: part.run.fingerprint for directory, part in by_directory.items()}
    if len(set(fingerprints.values())) > 1:
        listed = ", ".join(f"{value} in {directory}" for directory, value in fingerprints.items())
        raise InputError(
            f"The datasets named {dataset!r} differ in content, so their results cannot be merged. "
            f"Their fingerprints are {listed}. Report them separately."
        )


def _separate_conflicts(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Rename a directory's method if it conflicts with an earlier directory's of that name."""
    names = table["method"].copy()
    notes: dict[str, str] = {}
    for method, rows in table.groupby("method", sort=False):
        variants: dict[str, pd.DataFrame] = {}
        for directory, added in rows.groupby("directory", sort=False):
            conflicts = {name: _find_conflict(other, added) for name, other in variants.items()}
            name = next((name for name, conflict in conflicts.items() if not conflict), None)
            if name is None:
                name = wording.append_directory(method, directory) if variants else method
            if name != method:
                names[added.index] = name
                note = f"{method} in {directory} {conflicts[method]}, so it is shown as {name}."
                notes.setdefault(name, note)
            variants[name] = pd.concat([variants.get(name), added])
    return table.assign(method=names), notes


def _find_conflict(earlier: pd.DataFrame, added: pd.DataFrame) -> str:
    """Describe how a method's `added` rows contradict its `earlier` ones, or return ""."""
    earlier, added = (rows[rows["status"] == "ok"] for rows in (earlier, added))
    both = earlier.merge(added, on=_CELL, suffixes=("", "_added"))
    differs = (both[_SCORES].to_numpy() != both[[f"{c}_added" for c in _SCORES]].to_numpy()).any(1)
    if differs.any():
        directory, count = both["directory"][differs].iloc[0], int(differs.sum())
        return f"has other scores than in {directory} in {plural(count, 'cell')}"
    # Without this, runs on different pairs or seeds would be averaged across different settings.
    earlier, added = (_list_settings(rows) for rows in (earlier, added))
    for _, both in earlier.merge(added, on=_EXPERIMENT, suffixes=("", "_added")).groupby(
        _EXPERIMENT
    ):
        if set(both["settings"]).isdisjoint(both["settings_added"]):
            return f"has other settings than in {both['directory'].iloc[0]}"
    return ""


def _list_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each experiment's distinct settings. A selection sets the parameters by itself."""

    def describe_settings(selection: str, weighting: str, params: str) -> str:
        fixed = json.loads(params) if selection == "default" else {}
        items = (item for item in fixed.items() if not item[0].endswith(_IGNORED_PARAMETERS))
        return repr([weighting, sorted(items)])

    settings = list(map(describe_settings, rows["selection"], rows["weighting"], rows["params"]))
    return rows[[*_EXPERIMENT, "directory"]].assign(settings=settings).drop_duplicates()


def _drop_duplicates(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Keep one row for each cell: the first that has a result, or else the first."""
    is_unfinished = rows["status"] != "ok"
    rows = rows.loc[is_unfinished.sort_values(kind="stable").index]
    # A cell with no result does not record its split.
    is_duplicate = rows.duplicated(["method", *_CELL]) | (
        is_unfinished[rows.index] & rows.duplicated(["method", *_CELL[:-1]])
    )
    notes = []
    for (directory, status), dropped in rows[is_duplicate].groupby(["directory", "status"]):
        count, methods = len(dropped), ", ".join(dropped["method"].unique())
        if status == "ok":
            notes.append(
                f"Counted once: {plural(count, 'duplicate cell')} of {methods} in {directory}."
            )
        else:
            cells = plural(count, f"{status} cell")
            notes.append(f"Replaced by another directory's: {cells} of {methods} in {directory}.")
    return rows[~is_duplicate].sort_index(), notes


def _merge_runs(runs: Sequence[Run]) -> Run:
    return replace(
        runs[0],
        command="\n".join(dict.fromkeys(run.command for run in runs)),
        citations={name: text for run in runs for name, text in run.citations.items()},
        versions=_join_values(run.versions for run in runs),
        hardware=_join_values(run.hardware for run in runs),
        conditions=_join_values(run.conditions for run in runs),
    )


def _join_values(mappings: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for mapping in mappings:
        for name, value in mapping.items():
            values.setdefault(name, []).append(str(value))
    return {name: " / ".join(dict.fromkeys(texts)) for name, texts in values.items()}
