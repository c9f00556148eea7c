"""From a row per method, pair and seed to the statistics that every format shows."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mda.evaluation import statistics
from mda.evaluation.overlap import OVERLAP_PATTERN, format_overlap, parse_overlap
from mda.evaluation.results import BASELINE, IN_DOMAIN, N_FOLDS, TASK_SWEEPS, Results
from mda.report.metrics import Metric
from mda.report.options import DEFAULT_OPTIONS, ReportOptions
from mda.report.rows import AVERAGED, CONDITIONS, prepare_rows
from mda.report.wording import PairNames, sides, sort_pairs
from mda.wording import plural

#: Classes are unbalanced if the rarest has less than this fraction of the commonest's rows.
_MIN_BALANCE = 2 / 3
#: A smaller standard deviation is the rounding error of equal scores.
_MIN_STD = 1e-12


@dataclass(frozen=True)
class Ranking:
    """The tests across pairs, among the ranked methods."""

    #: Indexed by method, best first.
    mean_ranks: pd.Series
    friedman: float
    #: First and last index of each run of methods that no corrected test separates.
    runs: list[tuple[int, int]]
    #: Whether there are enough pairs for any of those tests to be significant.
    has_enough_pairs: bool


@dataclass(frozen=True)
class Leaderboard:
    """Methods that ran under the same conditions, and so may be compared."""

    metric: Metric
    target_labels: int
    selection: str
    protocol: str
    pairs: list[PairNames]
    n_seeds: int
    #: Its part of the table from `prepare_rows`.
    rows: pd.DataFrame
    #: Means over seeds, indexed by method and index in `pairs`; finished cells only.
    cells: pd.DataFrame
    #: Means over pairs, indexed by method, best first. `rank` is NaN for the unranked.
    methods: pd.DataFrame
    #: The displayed name of source-only.
    baseline_method: str
    #: Why a method has skipped or failed cells, or warned, a line for each reason.
    problems: list[str]
    #: How the tasks differ from the dataset's own.
    changes: Mapping[str, str]
    #: In a sweep each setting counts as a method. By its name here: the method and the setting.
    settings: dict[str, tuple[str, dict[str, Any]]]
    #: Whether each of `pairs` is a whole dataset.
    overall: bool
    #: The lines of `problems` that concern the data, and not a method.
    data_notes: list[str]

    @cached_property
    def swept(self) -> list[str]:
        """The names of the swept settings."""
        return list(dict.fromkeys(name for _, point in self.settings.values() for name in point))

    @property
    def swept_parameters(self) -> list[str]:
        """The swept settings of the methods. The others change the task, as in a learning curve."""
        return [name for name in self.swept if name not in TASK_SWEEPS]

    @property
    def is_learning_curve(self) -> bool:
        """Whether its rows come from different tasks, and so cannot be ranked together."""
        return self.swept != self.swept_parameters

    @property
    def warning(self) -> str:
        """How these rows use target labels; empty if they do not."""
        uses = {
            "oracle selection": self.selection == "oracle",
            f"a sweep of {', '.join(self.swept_parameters)}": bool(self.swept_parameters),
            f"{self.target_labels} labelled target rows": self.target_labels > 0,
            "a sweep of target-labels": "target-labels" in self.swept,
        }
        how = " and ".join(use for use, applies in uses.items() if applies)
        return how and f"uses {'held-out' if self.in_domain else 'target'} labels: {how}"

    @property
    def in_domain(self) -> bool:
        return self.protocol == IN_DOMAIN

    @property
    def unit(self) -> str:
        """What the reports call one of `pairs`."""
        return _unit(self.protocol, self.overall)

    @property
    def fit_unit(self) -> str:
        """What one fit serves."""
        return _unit(self.protocol, overall=False)

    @property
    def unbalanced(self) -> bool:
        return bool((self.cells["balance"] < _MIN_BALANCE).any())

    @property
    def conditions(self) -> str:
        protocol = f"{self.protocol}, {N_FOLDS} folds" if self.in_domain else self.protocol
        counts = f"{plural(len(self.pairs), self.unit)}, {plural(self.n_seeds, 'seed')}"
        changes = "".join(f"; {name}: {value}" for name, value in self.changes.items())
        return f"{protocol}, {self.selection} selection, {counts}{changes}"

    @property
    def ranked(self) -> pd.DataFrame:
        return self.methods[self.methods["rank"].notna()]

    def by_pair(self, column: str) -> pd.DataFrame:
        """One column of `cells`, for the ranked methods (rows) on each pair."""
        return _by_pair(self.cells[column], self.ranked.index, len(self.pairs))

    @cached_property
    def ranking(self) -> Ranking | None:
        mean_ranks = self.ranked["mean_rank"].sort_values(kind="stable")
        if len(mean_ranks) < 2 or len(self.pairs) < 2 or self.swept:
            return None
        scores = self.by_pair("score").loc[mean_ranks.index].to_numpy().T
        return Ranking(
            mean_ranks,
            statistics.friedman(scores),
            statistics.indistinct_runs(statistics.pairwise_wilcoxon(scores)),
            statistics.can_separate(*scores.shape),
        )

    @cached_property
    def in_domain_scores(self) -> pd.DataFrame:
        """The in-domain score for each term weighting (rows) on each pair (columns)."""
        grouped = self.cells.groupby(["weighting", "pair"])["in_domain_score"]
        return grouped.mean().dropna().unstack().reindex(columns=range(len(self.pairs)))


def summarise(results: Results, options: ReportOptions = DEFAULT_OPTIONS) -> list[Leaderboard]:
    """Return a leaderboard for each set of conditions, those without target labels first."""
    rows = prepare_rows(results, options)
    return build_leaderboards(rows, options.get_metric(results), options.get_name(BASELINE))


def build_leaderboards(
    rows: pd.DataFrame, metric: Metric, baseline_method: str, overall: bool = False
) -> list[Leaderboard]:
    if rows.empty:
        return []
    boards = [
        _build_leaderboard(group, metric, baseline_method, overall)
        for _, group in rows.groupby(CONDITIONS)
    ]
    return sorted(
        boards,
        key=lambda board: (bool(board.warning), board.selection != "default", len(board.changes)),
    )


def _build_leaderboard(
    rows: pd.DataFrame, metric: Metric, baseline_method: str, overall: bool
) -> Leaderboard:
    rows, exclusion_notes = _exclude_skipped_tasks(rows)
    first = rows.iloc[0]
    settings = {}
    if first["sweep_kind"]:
        points = zip(rows["method"], rows["settings"], strict=True)
        settings = dict(zip(rows["name"], points, strict=True))
    row_pairs = list(zip(rows["source"], rows["target"], strict=True))
    pairs = sort_pairs(set(row_pairs))
    pair_indices = {pair: index for index, pair in enumerate(pairs)}
    rows = rows.assign(pair=[pair_indices[pair] for pair in row_pairs])
    coverage = _compute_coverage(rows, len(pairs))
    cells = _summarize_cells(rows[rows["status"] == "ok"], coverage)
    methods = _summarize_methods(rows, cells, coverage, len(pairs), overall)
    if task_names := [name for name in TASK_SWEEPS if name in first["settings"]]:
        # Each point of a learning curve is another task, so no row is the best of all.
        tasks = {key: [point[name] for name in task_names] for key, (_, point) in settings.items()}
        methods = methods.loc[sorted(methods.index, key=tasks.__getitem__)].assign(is_best=0.0)
    data_notes = exclusion_notes + ([] if overall else _summarize_overlap(rows))
    return Leaderboard(
        metric=metric,
        target_labels=int(first["target_labels"]),
        selection=first["selection"],
        protocol=first["protocol"],
        pairs=pairs,
        n_seeds=rows["seed"].nunique(),
        rows=rows,
        cells=cells,
        methods=methods,
        baseline_method=baseline_method,
        problems=data_notes + _list_problems(rows, _unit(first["protocol"], overall)),
        data_notes=data_notes,
        changes=json.loads(first["conditions"]),
        settings=settings,
        overall=overall,
    )


def _exclude_skipped_tasks(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop each pair and seed on which every method was skipped, with a note for each reason.

    Otherwise one domain with a single class would leave every method incomplete, and unranked.
    """
    tasks = [rows["source"], rows["target"], rows["seed"]]
    is_excluded = (rows["status"] == "skipped").groupby(tasks).transform("all")
    if is_excluded.all():
        return rows, []
    included = rows[~is_excluded]
    included_pairs = set(zip(included["source"], included["target"], strict=True))
    names_by_reason = defaultdict(list)
    excluded = rows.loc[is_excluded, ["source", "target", "seed", "reason"]]
    for source, target, seed, reason in excluded.itertuples(index=False):
        name = "→".join(sides((source, target)))
        is_partial = (source, target) in included_pairs
        names_by_reason[reason].append(f"{name} with seed {seed}" if is_partial else name)
    notes = [
        f"Not ranked, because every method skipped {', '.join(dict.fromkeys(names))}: {reason}"
        for reason, names in names_by_reason.items()
    ]
    return included, notes


def _compute_coverage(rows: pd.DataFrame, n_pairs: int) -> pd.DataFrame:
    """Return, for each method, what it finished and which row is its baseline."""
    finished = rows[rows["status"] == "ok"]
    split_count = len(set(zip(finished["pair"], finished["split_seed"], strict=True)))
    coverage = {}
    for name, group in rows.groupby("name"):
        is_finished = group["status"].to_numpy() == "ok"
        pairs, seeds, split_seeds = group[["pair", "seed", "split_seed"]].to_numpy()[is_finished].T
        # Means compare only over the same test rows, and those of the seeds that did not fail
        # would be too high.
        has_all_splits = len(set(zip(pairs, split_seeds, strict=True))) == split_count
        coverage[name] = {
            "n_pairs": len(set(pairs)),
            "n_seeds": len(set(seeds)),
            "is_complete": is_finished.all() and has_all_splits and len(set(pairs)) == n_pairs,
            "is_reference": group["is_reference"].all(),
            "baseline": max(group["baseline"]),
        }
    return pd.DataFrame.from_dict(coverage, orient="index")


def _summarize_cells(finished: pd.DataFrame, coverage: pd.DataFrame) -> pd.DataFrame:
    grouped = finished.groupby(["name", "pair"])
    cells = grouped[[*AVERAGED, "p_value"]].mean()
    cells["std"] = _mask_constant(grouped["score"].std())
    cells["weighting"] = grouped["weighting"].first()

    # A gain is the difference of two scores that the tables show, over the same test rows.
    names, pairs = (cells.index.get_level_values(level) for level in ("name", "pair"))
    scores = cells["score"].where(coverage["is_complete"].reindex(names).to_numpy(dtype=bool))
    baselines = pd.MultiIndex.from_arrays([coverage["baseline"].reindex(names), pairs])
    cells["gain"] = scores - scores.reindex(baselines).to_numpy()

    # Seeds share some or all of their test rows, so their tests cannot be pooled: all must agree.
    signs = np.sign(finished["gain"]).where(finished["p_value"] < statistics.ALPHA, 0)
    mean_signs = signs.groupby([finished["name"], finished["pair"]]).mean()
    cells["significance"] = np.trunc(mean_signs).where(cells["p_value"].notna())
    return cells


def _summarize_methods(
    rows: pd.DataFrame, cells: pd.DataFrame, coverage: pd.DataFrame, n_pairs: int, overall: bool
) -> pd.DataFrame:
    grouped = cells.groupby("name")
    methods = coverage.join(grouped[[*AVERAGED, "gain"]].mean())
    # A mean over only the pairs that have an in-domain score would not compare with the others.
    methods["transfer_loss"] = grouped["transfer_loss"].mean(skipna=False)
    methods["weighting"] = grouped["weighting"].unique().map(", ".join)
    methods["std"] = _compute_seed_std(rows, n_pairs).where(methods["is_complete"])

    ranked = methods.index[methods["is_complete"] & ~methods["is_reference"]]
    score, in_domain_score, gain, significance = (
        _by_pair(cells[column], ranked, n_pairs).to_numpy(dtype=float)
        for column in ["score", "in_domain_score", "gain", "significance"]
    )
    # The baseline does not differ from itself, and is no test to correct for.
    is_tested = np.nan_to_num(gain).any(axis=1)
    p_values = np.where(is_tested, [statistics.wilcoxon(row) for row in gain], np.nan)
    has_paired_tests = is_tested & ~np.isnan(significance).all(axis=1)
    mean_ranks = statistics.ranks(score.T).mean(axis=0)
    comparisons = {
        # Datasets' scores are on different scales, and the widest would decide their mean.
        "rank": statistics.ranks(-mean_ranks if overall else score.mean(axis=1), ties="min"),
        "mean_rank": mean_ranks if len(ranked) > 1 else np.nan,
        "is_best": statistics.ranks(score.mean(axis=1), ties="min") == 1,
        "transfer_ratio": list(map(statistics.transfer_ratio, score, in_domain_score)),
        "p_value": statistics.holm(p_values),
        "wins": np.where(has_paired_tests, (significance > 0).sum(axis=1), np.nan),
        "losses": np.where(has_paired_tests, (significance < 0).sum(axis=1), np.nan),
    }
    methods = methods.join(pd.DataFrame(comparisons, index=ranked, dtype=float))
    return methods.sort_values(["rank", "is_reference", "n_pairs"], ascending=[True, True, False])


def _compute_seed_std(rows: pd.DataFrame, n_pairs: int) -> pd.Series:
    """Return each method's standard deviation of the mean over pairs, among complete seeds."""
    means = rows.groupby(["name", "seed"])["score"].sum(min_count=n_pairs) / n_pairs
    return _mask_constant(means.groupby("name").std())


def _mask_constant(std: pd.Series) -> pd.Series:
    """Replace 0 by NaN: "±0.00" would claim a precision that equal runs do not show."""
    return std.where(std > _MIN_STD)


def _by_pair(values: pd.Series, methods: pd.Index, n_pairs: int) -> pd.DataFrame:
    return values.unstack().reindex(index=methods, columns=range(n_pairs))


def _unit(protocol: str, overall: bool) -> str:
    return "dataset" if overall else "domain" if protocol == IN_DOMAIN else "pair"


def _summarize_overlap(rows: pd.DataFrame) -> list[str]:
    """Return at most one line for all pairs, since the overlap is the same for every method."""
    counts: dict[PairNames, tuple[int, int]] = {}
    for source, target, warning in rows[["source", "target", "warning"]].to_numpy():
        # Resampled rows differ by seed, so the largest overlap is reported.
        counts[source, target] = max(parse_overlap(warning), counts.get((source, target), (0, 0)))
    by_size = sorted(counts.items(), key=lambda item: item[1], reverse=True)
    overlapping = [("→".join(pair), count) for pair, count in by_size if count[0]]
    if not overlapping:
        return []
    (name, largest), *others = overlapping
    parts = [f"Overlap in {name}: {format_overlap(*largest)}"]
    parts += [f"in {name}: {count:,} of {total:,}" for name, (count, total) in others]
    return ["; ".join(parts)]


def _list_problems(rows: pd.DataFrame, unit: str) -> list[str]:
    pairs_by_problem = defaultdict(set)
    columns = (rows[column] for column in ["name", "pair", "status", "reason", "warning"])
    for method, pair, status, reason, warning in zip(*columns, strict=True):
        if status != "ok":
            pairs_by_problem[method, status, reason].add(pair)
        if warning := OVERLAP_PATTERN.sub("", warning).lstrip("; "):
            pairs_by_problem[method, "warned", warning].add(pair)
    methods_by_problem = defaultdict(list)
    for (method, status, reason), pairs in sorted(pairs_by_problem.items()):
        text = f"{status} on {plural(len(pairs), unit)}: {reason}".removesuffix(": ")
        methods_by_problem[text].append(method)
    method_count = rows.loc[~rows["is_reference"], "name"].nunique()
    return [
        f"{method} {text}"
        for text, methods in methods_by_problem.items()
        for method in (["Every method"] if 1 < len(methods) == method_count else methods)
    ]
