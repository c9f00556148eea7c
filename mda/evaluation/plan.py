"""From a request to its cells, each with a key, and the fits that they can share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any
from uuid import uuid4

from mda import registry
from mda.base.estimator_wrapper import get_components, get_nested_estimators
from mda.errors import check_choice
from mda.evaluation.cross_validation import SCHEMES
from mda.evaluation.identity import compute_code_key, describe_files, key_of, layers_key
from mda.evaluation.needs import has_ceiling, unmet_need
from mda.evaluation.pairs import Pair
from mda.evaluation.provenance import versions
from mda.evaluation.recipe import Recipe, full_grid
from mda.evaluation.request import Request
from mda.evaluation.resampling import Resampling
from mda.evaluation.results import BASELINE, IN_DOMAIN, METRIC_COLUMNS
from mda.evaluation.sources import UncacheableError
from mda.evaluation.tasks import parts_for
from mda.features.extractor import FeatureExtractor
from mda.linalg.policy import uses_tf32
from mda.methods.configuration import (
    apply_settings,
    build_estimator,
    check_settings,
    configure_method,
    get_setting_names,
)
from mda.registry import Method


@dataclass(frozen=True)
class Cell:
    """One method on one pair. It has a recipe, or else a status and the reason for it."""

    key: str
    method: Method
    pair: Pair
    #: The user's request, with this cell's values of any task sweep applied.
    request: Request = field(repr=False, compare=False)
    recipe: Recipe | None
    pinned: Mapping[str, Any]
    status: str = ""
    reason: str = ""
    #: Why `key` is random, so that no stored record matches it. Empty for a cacheable cell.
    uncacheable_reason: str = ""

    @property
    def variant(self) -> tuple[str, str, int]:
        """Its method, settings and seed."""
        return self.method.name, repr(self.pinned), self.recipe.seed if self.recipe else 0


@dataclass(frozen=True)
class Row:
    """A row of the results, with the cells that it is compared against."""

    cell: Cell
    seed: int
    baseline: Cell | None
    in_domain: Cell | None
    #: The swept settings that its method takes.
    swept: Mapping[str, Any]


def plan(request: Request) -> list[Row]:
    """Return the rows of the results, grouped by method."""
    rows = [
        replace(row, swept={**task_values, **row.swept})
        for task_request, task_values in request.expand_task_sweep()
        for row in _plan_settings(task_request)
    ]
    method_names = [method.name for method in request.methods]
    return sorted(rows, key=lambda row: method_names.index(row.cell.method.name))


def _plan_settings(request: Request) -> list[Row]:
    """Return the rows of a request that sweeps only methods' settings."""
    planners = [_Planner(request, method, request.settings) for method in request.methods]
    if not any(planner.failure for planner in planners):
        names = {planner.method.name: planner.names for planner in planners}
        check_settings({**request.settings, **request.sweep}, names)
    # The ceiling does not depend on the source, so one fit serves a whole learning curve.
    resampling = Resampling(target_shares=request.resampling.target_shares)
    plain = replace(request, selection="default", target_labels=0, resampling=resampling)

    @cache
    def control(step: FeatureExtractor, is_ceiling: bool) -> _Planner:
        return _Planner(plain if is_ceiling else request, registry.methods[BASELINE], {}, step)

    @cache
    def ceiling(step: FeatureExtractor, target: str, seed: int) -> Cell | None:
        pair = Pair((target,), target)
        if request.protocol == IN_DOMAIN or not has_ceiling(
            plain.splits(pair, seed)[0].domains[target], request.corpus.schema
        ):
            return None
        return control(step, True).cell(pair, seed)

    rows = []
    swept = [each for planner in planners for each in planner.swept()]
    for (planner, values), seed, pair in product(swept, request.seeds, request.pairs):
        cell, baseline, top = planner.cell(pair, seed), None, None
        if cell.recipe:
            step = cell.recipe.features.baseline
            baseline, top = control(step, False).cell(pair, seed), ceiling(step, pair.target, seed)
        rows.append(Row(cell, seed, baseline, top, values))
    return rows


def share_fits(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group the cells that one fit of the layers can serve, cheap methods first."""
    groups: dict[Any, list[Cell]] = {}
    layers_of: dict[Any, str] = {}
    for cell in sorted(cells, key=lambda cell: cell.method.cost):
        assert cell.recipe
        request, recipe, pair = cell.request, cell.recipe, cell.pair
        method = get_components(recipe.estimator)
        layers = method.layers
        if not method.shareable or "pairs" in cell.method.needs or request.resampling:
            groups[cell.key] = [cell]
            continue
        parts, target = parts_for(request.rows, pair, request.protocol), frozenset([pair.target])
        both = frozenset([target, frozenset(name for name, _ in parts) - target])
        sides: Any = layers.needs_domains and (both if layers.symmetric else target)
        if layers.needs_domains and len(pair.sources) > 1:
            sides = pair  # `sample_domain` then depends on the sources too.
        if cell.variant not in layers_of:  # A search fits layers of its own.
            layers_of[cell.variant] = layers_key(method) if recipe.selection == "default" else ""
        what = layers_of[cell.variant] or cell.variant, recipe.features, recipe.selection
        labels = request.target_labels and (request.target_labels, recipe.seed)
        split_seed = request.get_split_seed(pair, recipe.seed)
        groups.setdefault((what, labels, parts, sides, split_seed), []).append(cell)
    return list(groups.values())


def _takes_scoring_metric(estimator: Any) -> bool:
    """A parameter named `metric` can also be a distance, as in nearest neighbours."""
    metric = estimator.get_params(deep=False).get("metric")
    return isinstance(metric, str) and metric in METRIC_COLUMNS


class _Planner:
    """Makes the cells of one method."""

    def __init__(
        self,
        request: Request,
        method: Method,
        settings: Mapping[str, Any],
        step: FeatureExtractor | None = None,
    ) -> None:
        self.request, self.method, self.failure = request, method, ""
        try:
            estimator = build_estimator(method)
            self.names = get_setting_names(estimator)
            for name in method.grid:
                check_choice("parameter in the grid", name, sorted(self.names - {"weighting"}))
        except Exception as error:
            self.failure = f"{type(error).__name__}: {error}"
            return
        if request.metric != "accuracy" and _takes_scoring_metric(estimator):
            settings = {"metric": request.metric, **settings}
        corpus = request.corpus
        n_terms = corpus.n_terms if corpus.schema.has_text else None
        setup = configure_method(
            method, settings, request.features, corpus.schema, request.device, n_terms
        )
        self.setup = replace(setup, features=step or setup.features)
        parts = get_nested_estimators(self.setup.estimator)
        self.versions = versions(*(n for part in parts for n in getattr(part, "libraries", ())))
        self.uncacheable_reason = ""
        try:
            self.code_key = compute_code_key(method.make, [self.setup.estimator, method.grid])
        except UncacheableError as error:
            self.code_key = uuid4().hex
            self.uncacheable_reason = str(error)
        core = getattr(estimator, "transformer", None) or estimator
        if request.device != "cpu" and "device" not in get_setting_names(core):
            warnings.warn(
                f"{method.name} has no device parameter, so it runs on the CPU.", stacklevel=2
            )

    def swept(self) -> Iterator[tuple["_Planner", dict[str, Any]]]:
        """A planner for each combination of the swept settings that the method takes."""
        request, own = self.request, f"{self.method.name}."
        # A method's own value overrules the sweep's, which would then label equal rows unequally.
        overruled = {n.removeprefix(own) for n in (*request.settings, *request.sweep) if "." in n}
        takes = set() if self.failure else self.names - overruled
        names = [n for n in request.sweep if n in takes or (takes and n.startswith(own))]
        for values in product(*(request.sweep[name] for name in names)):
            chosen = dict(zip(names, values, strict=True))
            settings = {**request.settings, **chosen}
            yield _Planner(request, self.method, settings) if chosen else self, chosen

    def cell(self, pair: Pair, seed: int) -> Cell:
        request, method = self.request, self.method
        identity: list[Any] = [request.corpus.fingerprint, method.name, pair.sources, pair.target]
        identity.append(request.resampling.options())
        # The fingerprint omits the columns' kinds, and what decides the domains in a fit.
        identity.append({column.kind for column in request.corpus.schema.columns})
        identity.append(parts_for(request.rows, pair, request.protocol))
        if reason := self.failure or unmet_need(request, method, self.setup.estimator, pair, seed):
            status = "failed" if self.failure else "skipped"
            key = key_of([identity, reason])
            return Cell(key, method, pair, request, None, {}, status, reason)
        setup = self.setup
        seeded = "random_state" in self.names and "random_state" not in setup.pinned
        # Where nothing is random, one result stands for every seed.
        split_seed = request.get_split_seed(pair, seed)
        is_sampled = split_seed or request.target_labels or request.resampling
        if not (seeded or is_sampled or request.selection in SCHEMES):
            seed = 0
        facts: dict[str, Any] = {"random_state": seed} if seeded else {}
        if "pairs" in method.needs:
            facts["own_pairs"] = (pair.source, pair.target) in request.corpus.parallel
        estimator = apply_settings(setup.estimator, facts)
        searched = request.selection != "default"
        grid = full_grid(estimator, method.grid, setup.pinned) if searched else {}
        how = request.selection, seed, request.device, uses_tf32(request.device)
        recipe = Recipe(estimator, setup.features, grid, *how)
        # An uncacheable estimator is represented by the random `code_key`.
        fields = seed if self.uncacheable_reason else vars(recipe)
        identity += [request.protocol, request.target_labels, fields, self.code_key, self.versions]
        identity.append(describe_files(estimator))
        # The fingerprint omits which splits are random.
        identity.append(split_seed and [d.is_split_random for d in request.rows.domains.values()])
        identity.append(request.selection == "oracle" and request.metric)
        cell = Cell(key_of(identity), method, pair, request, recipe, setup.pinned)
        return replace(cell, uncacheable_reason=self.uncacheable_reason)
