"""Several datasets as one leaderboard, on which each counts once, however many pairs it has."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from mda import registry
from mda.evaluation.results import BASELINE
from mda.report import wording
from mda.report.rows import CONDITIONS, Row, to_frame
from mda.report.summary import Leaderboard, build_leaderboards
from mda.wording import plural

_AVERAGED = ["score", "fit_seconds"]
_COPIED = [*CONDITIONS, "name", "method", "stored_method", "settings", "seed", "is_reference"]


def combine_leaderboards(boards: Mapping[str, Sequence[Leaderboard]]) -> list[Leaderboard]:
    """From each dataset's leaderboards, return one per set of conditions over all datasets."""
    parts = [(dataset, board) for dataset in boards for board in boards[dataset]]
    if not parts:
        return []
    means = [(index, row) for index, part in enumerate(parts) for row in _average(*part)]
    rows = to_frame([row for _, row in means]).assign(part_index=[index for index, _ in means])
    # Each dataset counts once under its own conditions, unless a merge gave one several.
    if (rows.groupby("dataset")["conditions"].nunique() == 1).all():
        common = {
            name: value
            for name, value in parts[0][1].changes.items()
            if all(board.changes.get(name) == value for _, board in parts)
        }
        rows["conditions"] = json.dumps(common)
    first = parts[0][1]
    return [
        _add_worst_gains(board, [parts[index] for index in board.rows["part_index"].unique()])
        for board in build_leaderboards(rows, first.metric, first.baseline_method, overall=True)
    ]


def _average(dataset: str, board: Leaderboard) -> Iterator[Row]:
    """Yield a row per method and seed. Its status is "ok" only if every pair's is."""
    for (name, _), group in board.rows.groupby(["name", "seed"]):
        method = board.methods.loc[name]
        row = group.iloc[0][_COPIED].to_dict() | dict.fromkeys(
            ["reason", "warning", "weighting"], ""
        )
        row |= dict.fromkeys(["dataset", "source", "target"], dataset)
        row |= {"split_seed": 0, "baseline": method["baseline"]}
        unfinished = group[group["status"] != "ok"]
        if len(unfinished):
            yield row | dict(unfinished.iloc[0][["status", "reason"]])
        elif method["is_complete"]:
            warning = "; ".join(filter(None, group["warning"].unique()))
            # A pair that lacks this seed counts with its mean, as on the dataset's leaderboard.
            cells = board.cells.loc[name, _AVERAGED].copy()
            cells.loc[group["pair"]] = group[_AVERAGED].to_numpy()
            yield row | dict(cells.mean(skipna=False)) | {"status": "ok", "warning": warning}
        elif len(group) < len(board.pairs):
            yield row | {"status": "stopped", "reason": "some pairs have not run"}
        else:
            yield row | {"status": "stopped", "reason": "some seeds have no result"}


def _add_worst_gains(board: Leaderboard, parts: list[tuple[str, Leaderboard]]) -> Leaderboard:
    """Add each ranked method's least gain over source-only, on a dataset and on a pair."""
    by_pair = []
    for dataset, part in parts:
        names = [f"{dataset}, {pair}" for pair in wording.pair_names(part.pairs)]
        by_pair.append(part.by_pair("gain").set_axis(names, axis=1))
    gains = {
        "worst_dataset": board.by_pair("gain").set_axis(wording.pair_names(board.pairs), axis=1),
        "worst_pair": pd.concat(by_pair, axis=1).reindex(board.ranked.index),
    }
    methods = board.methods.copy()
    for key, gain in gains.items():
        # The baseline has no worst case against itself.
        gain = gain[gain.fillna(0).ne(0).any(axis=1)]
        methods[key], methods[f"{key}_at"] = gain.min(axis=1), gain.idxmin(axis=1)
    data_notes = [f"{name}: {note}" for name, part in parts for note in part.data_notes]
    return replace(board, methods=methods, problems=data_notes + board.problems)


def describe_closed_form_losses(board: Leaderboard) -> str:
    """Name the datasets on which another method is above every built-in closed-form one."""
    if not board.overall or board.swept:
        return ""
    # A plugin's groups are not stored, so counting them would make the report depend on --plugin.
    family = [
        n for n in registry.methods.group("closed-form") if registry.methods[n].origin == "mda"
    ]
    stored_names = board.rows.groupby("name")["stored_method"].first().map(wording.strip_directory)
    is_member = stored_names.isin(family) & (stored_names != BASELINE)
    losses, dataset_count = [], 0
    for index, cells in board.cells.groupby("pair"):
        scores = cells["score"].droplevel("pair")
        members, others = scores[is_member[scores.index]], scores[~is_member[scores.index]]
        if members.empty or others.empty:
            continue
        dataset_count += 1
        if round(others.max() - members.max(), 12) > 0:
            winner, loser = (f"{s.idxmax()} {wording.percent(s.max())}" for s in (others, members))
            losses.append(f"{board.pairs[index][0]} ({winner} against {loser})")
    if not dataset_count:
        return ""
    datasets = plural(dataset_count, "dataset")
    subject = f"By mean {board.metric.label}, the best built-in closed-form method"
    if not losses:
        return f"{subject} does not lose on any of {datasets}."
    return f"{subject} loses on {len(losses)} of {datasets}: {'; '.join(losses)}."
