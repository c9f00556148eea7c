"""What a user asks of one dataset."""

import shlex
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from os import PathLike
from typing import Any

import scipy.sparse as sp

from mda import registry
from mda.base.estimator_wrapper import accepts_text
from mda.data import Corpus
from mda.errors import InputError, check_choice
from mda.evaluation.cross_validation import SELECTIONS, TARGET_SELECTIONS
from mda.evaluation.folds import Folds
from mda.evaluation.overlap import OverlapCounter
from mda.evaluation.pairs import Pair, Written, list_default_pairs, parse_pairs, spell_pairs
from mda.evaluation.resampling import Resampling, all_rows
from mda.evaluation.results import ALL_ROWS, IN_DOMAIN, METRIC_COLUMNS, N_FOLDS, TASK_SWEEPS
from mda.evaluation.seeded_splits import SeededSplits
from mda.features.options import FeatureOptions
from mda.io.loading import read_dataset
from mda.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from mda.registry import Method

PROTOCOLS = ("inductive", "transductive", ALL_ROWS, IN_DOMAIN)

#: Names of methods and groups, or estimators by the names to show.
Methods = str | Iterable[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    corpus: Corpus
    location: str
    pairs: Sequence[Pair]
    methods: Sequence[Method]
    protocol: str = "inductive"
    selection: str = "default"
    seeds: Sequence[int] = (0,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    target_labels: int = 0
    resampling: Resampling = field(default_factory=Resampling)
    features: FeatureOptions = field(default_factory=FeatureOptions)
    device: str = "cpu"
    reading: ReadOptions = DEFAULT_READ_OPTIONS
    metric: str = "accuracy"

    @classmethod
    def from_datasets(
        cls, datasets: Sequence[Any], pairs: Written, **options: Any
    ) -> list["Request"]:
        """Check the options, and then read each dataset."""
        template = cls(Corpus("", {}), "", (), **options)
        template._check()
        requests = [template._read_dataset(dataset) for dataset in datasets]
        corpora = [request.rows for request in requests]
        pairs_by_dataset = parse_pairs(corpora, pairs, template.protocol == IN_DOMAIN)
        return list(map(cls._assign_pairs, requests, pairs_by_dataset))

    def _read_dataset(self, dataset: Any) -> "Request":
        corpus = read_dataset(dataset, self.reading)
        if self.features.encoder and not corpus.schema.has_text:
            raise InputError(f"An encoder needs raw text, and {corpus.name} has only features.")
        is_sparse = any(sp.issparse(domain.train.documents) for domain in corpus.domains.values())
        limits_terms = self.features.n_terms or "terms" in self.sweep
        if limits_terms and not (corpus.schema.has_text or is_sparse):
            message = f"--terms has no effect on {corpus.name}, which is neither text nor sparse."
            warnings.warn(message, stacklevel=1)
        location = str(dataset) if isinstance(dataset, str | PathLike) else corpus.name
        return replace(self, corpus=corpus, location=location)

    def _assign_pairs(self, pairs: Sequence[Pair]) -> "Request":
        for pair in pairs:
            row_count = len(self.corpus.domains[pair.target].train)
            if self.target_labels > row_count:
                raise InputError(
                    f"{pair.target} has only {row_count} labelled train rows, not "
                    f"{self.target_labels}."
                )
        return replace(self, pairs=pairs, resampling=self.resampling.within(self.rows, pairs))

    def _check(self) -> None:
        check_choice("protocol", self.protocol, PROTOCOLS)
        check_choice("selection", self.selection, SELECTIONS)
        check_choice("metric", self.metric, METRIC_COLUMNS)
        if not self.seeds or min(self.seeds) < 0:
            raise InputError("seeds must be a count of 1 or more, or a list of non-negative seeds.")
        if self.target_labels < 0:
            raise InputError(f"--target-labels must be 0 or more, got {self.target_labels}.")
        if self.protocol == IN_DOMAIN and self.selection in TARGET_SELECTIONS:
            raise InputError(
                f"--select {self.selection} needs a target domain, and the in-domain protocol has "
                "none. Use --select source-cv, which validates inside each fold."
            )
        if self.protocol == IN_DOMAIN and (self.target_labels or self.resampling):
            option = next(iter(self.resampling.options()), "target-labels")
            raise InputError(
                "The in-domain protocol already trains on each domain's own labels. Leave out "
                f"--{option}."
            )
        if self.protocol == ALL_ROWS and self.target_labels:
            raise InputError(
                "all-rows scores every target row, so none may show its label. Leave out "
                "--target-labels, or use --protocol inductive."
            )
        for name, values in self.sweep.items():
            if name in self.settings or not (isinstance(values, list) and values):
                raise InputError(f"A sweep of {name} takes a list of values, and no --set of it.")
        fixed_options = self.conditions | {"target-labels": self.target_labels}
        for name, values in self.task_sweep.items():
            if fixed_options.get(name):
                raise InputError(f"--sweep {name} conflicts with --{name}. Pass only one of them.")
            if not all(type(value) is int for value in values):
                raise InputError(f"--sweep {name} requires integers, got {values}.")

    @property
    def task_sweep(self) -> dict[str, Sequence[Any]]:
        return {name: values for name, values in self.sweep.items() if name in TASK_SWEEPS}

    def expand_task_sweep(self) -> list[tuple["Request", dict[str, int]]]:
        """Return a request for each combination of the values of `task_sweep`, with the values."""
        task_sweep = self.task_sweep
        combinations = product(*task_sweep.values())
        points = [dict(zip(task_sweep, values, strict=True)) for values in combinations]
        return [(self._apply_task_values(point), point) for point in points]

    def _apply_task_values(self, values: Mapping[str, int]) -> "Request":
        source_rows = values.get("source-rows", self.resampling.source_rows)
        features = self.features
        if "terms" in values:
            features = FeatureOptions.from_arguments(values["terms"], None, self.device)
            features = replace(features, encoder=self.features.encoder)
        request = replace(
            self,
            sweep={name: self.sweep[name] for name in self.sweep if name not in values},
            resampling=replace(self.resampling, source_rows=source_rows),
            target_labels=values.get("target-labels", self.target_labels),
            features=features,
        )
        request._check()
        return request._assign_pairs(self.pairs)

    @cached_property
    def rows(self) -> Corpus:
        """The corpus, with the train and test rows that the protocol gives it."""
        return all_rows(self.corpus) if self.protocol == ALL_ROWS else self.corpus

    @cached_property
    def _seeded_splits(self) -> SeededSplits:
        return SeededSplits(self.rows)

    @cached_property
    def _folds(self) -> dict[tuple[Pair, int], Folds]:
        return {}

    def get_folds(self, pair: Pair, seed: int) -> Folds | None:
        """Return None unless the protocol is in-domain."""
        if self.protocol == IN_DOMAIN and (pair, seed) not in self._folds:
            self._folds[pair, seed] = Folds(self.corpus, pair.target, seed)
        return self._folds.get((pair, seed))

    def get_split_seed(self, pair: Pair, seed: int) -> int:
        """Return `seed`, or 0 if every domain of `pair` has a fixed split."""
        domains = (self.rows.domains[name] for name in (*pair.sources, pair.target))
        is_random = self.protocol == IN_DOMAIN or any(domain.is_split_random for domain in domains)
        return seed if is_random else 0

    def get_test_seed(self, pair: Pair, seed: int) -> int:
        """Return `seed`, or 0 if the scored rows of `pair` are the same for every seed."""
        is_split_random = self.rows.domains[pair.target].is_split_random
        is_random = is_split_random or self.resampling.target_shares is not None
        return seed if is_random and self.protocol != IN_DOMAIN else 0

    @property
    def split_count(self) -> int:
        return N_FOLDS if self.protocol == IN_DOMAIN else 1

    def splits(self, pair: Pair, seed: int) -> Sequence[Corpus]:
        """Each division into train and test rows on which a cell of this pair is fitted."""
        if folds := self.get_folds(pair, seed):
            return folds
        corpus = self._seeded_splits.get_corpus(self.get_split_seed(pair, seed))
        return [self.resampling(corpus, pair, seed) if self.resampling else corpus]

    @cached_property
    def _overlap_counter(self) -> OverlapCounter:
        return OverlapCounter(self.rows)

    def count_overlap(self, pair: Pair, seed: int) -> int:
        """Count the scored rows of `pair` that also occur with a label in its source."""
        if self.protocol == IN_DOMAIN:  # Equal documents share a fold.
            return 0
        seed = seed if self.resampling else self.get_split_seed(pair, seed)
        [corpus] = self.splits(pair, seed)
        return self._overlap_counter.count_rows(corpus, pair, seed)

    @property
    def conditions(self) -> dict[str, str]:
        """How the tasks differ from the dataset's own, by the options that say so."""
        return self.resampling.options() | self.features.to_cli_options()

    def command(self) -> str:
        """The command line that makes this request, with defaults left out."""
        every_pair = self.pairs == list_default_pairs(self.rows, self.protocol == IN_DOMAIN)
        seeds = ",".join(map(str, self.seeds)) + ","
        options = {
            "dataset": (self.location, None),
            "methods": (",".join(method.name for method in self.methods), None),
            "pairs": (None if every_pair else spell_pairs(self.corpus, self.pairs), None),
            "protocol": (self.protocol, "inductive"),
            "select": (self.selection, "default"),
            "seeds": (len(self.seeds) if [*self.seeds] == [*range(len(self.seeds))] else seeds, 1),
            "metric": (self.metric, "accuracy"),
            "target-labels": (self.target_labels, 0),
            "device": (self.device, "cpu"),
        }
        given = [(name, value) for name, (value, default) in options.items() if value != default]
        given += [*self.conditions.items(), *self.reading.to_cli_options()]
        given += [("sweep", f"{k}={','.join(map(str, v))}") for k, v in self.sweep.items()]
        given += [("set", f"{name}={value}") for name, value in self.settings.items()]
        entries = [*self.methods, registry.datasets.get(self.location)]
        files = (registry.plugin_files.get(entry.make.__module__) for entry in entries if entry)
        given += [("plugin", str(path)) for path in dict.fromkeys(files) if path]
        words = (word for name, value in given for word in (f"--{name}", str(value)))
        return shlex.join(["mda", "leaderboard", *words])


def find_methods(given: Methods) -> list[Method]:
    """Cheapest first."""
    if isinstance(given, Mapping):
        found = {str(name): _named(str(name), value) for name, value in given.items()}
    else:
        found = {m.name: m for name in split_names(given) for m in _registered(name)}
    if not found:
        raise InputError("Name at least one method.")
    return sorted(found.values(), key=lambda method: method.cost)


def split_names(given: str | Iterable[str]) -> list[str]:
    names = given.split(",") if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise InputError('Methods are names, such as "msda", or a dict of name → estimator.')
    return [name.strip() for name in names if name.strip()]


def _registered(name: str) -> list[Method]:
    known = registry.methods
    groups = {"all", *(group for method in known.values() for group in method.groups)}
    if name in groups and name not in known:
        return [m for m in known.values() if name == "all" or name in m.groups]
    if name not in known.broken:
        check_choice("method", name, [*known, *sorted(groups)])
    return [known.find(name)]


def _named(name: str, estimator: Any) -> Method:
    if isinstance(estimator, str):
        return replace(registry.methods.find(estimator), name=name)
    needs = ["text"] if accepts_text(estimator) else []
    return Method(name, lambda: estimator, weighting="tf-idf", needs=needs)
