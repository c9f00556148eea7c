"""Which methods a report shows, under which names, and by which metric it ranks them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from mda import registry
from mda.errors import InputError, check_choice, unknown
from mda.evaluation.results import BASELINE, Results
from mda.report.metrics import Metric


@dataclass(frozen=True)
class ReportOptions:
    #: None for the metric that the leaderboard was run with.
    metric: str | None = None
    #: Stored names of the methods to show, or None for all.
    methods: Sequence[str] | None = None
    #: Displayed names by stored name.
    rename: Mapping[str, str] = field(default_factory=dict)
    #: The `mda report` command that has these options. Empty for a leaderboard's own reports.
    command: str = ""

    def get_metric(self, results: Results) -> Metric:
        return Metric(self.metric or results.run.metric)

    def get_name(self, method: str) -> str:
        return self.rename.get(method, method)

    def includes(self, method: str) -> bool:
        return self.methods is None or method in self.methods

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of the included methods, with their displayed names."""
        included = table[table["method"].map(self.includes).astype(bool)]
        return included.assign(method=included["method"].map(self.get_name))

    def resolve(self, stored_names: Iterable[str]) -> "ReportOptions":
        """Check the options against the results' methods, and expand groups in `methods`."""
        stored_names = list(dict.fromkeys(stored_names))
        for old_name, new_name in self.rename.items():
            check_choice("method to rename", old_name, dict.fromkeys([*stored_names, BASELINE]))
            if not isinstance(new_name, str) or not new_name.strip():
                raise InputError(f"rename requires a name for {old_name!r}, got {new_name!r}.")
        requested = ["all"] if self.methods is None else self.methods
        if not requested:
            raise InputError("methods is empty. Name at least one method.")
        methods = [method for name in requested for method in self._expand(name, stored_names)]
        name_counts = Counter(map(self.get_name, {*methods, BASELINE}))
        name, count = name_counts.most_common(1)[0]
        if count > 1:
            raise InputError(f"rename gives {count} methods the name {name!r}. Names must differ.")
        return replace(self, methods=methods)

    def _expand(self, name: str, stored_names: list[str]) -> list[str]:
        """Return the stored methods that `name` selects: by either of its names, or as a group."""
        if name in stored_names:
            return [name]
        methods = [method for method in stored_names if self.get_name(method) == name]
        if not methods:
            group = stored_names if name == "all" else registry.methods.group(name)
            methods = [method for method in stored_names if method in group]
        if not methods:
            raise unknown("method", name, stored_names)
        return methods


DEFAULT_OPTIONS = ReportOptions()
