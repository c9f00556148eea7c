"""`mda report`: reports from stored results, of one directory or of several."""

import shlex
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mda.errors import InputError
from mda.evaluation.results import Results
from mda.evaluation.store import DATASETS_FILE, RUN_FILE, Store
from mda.files import resolve_path
from mda.output_directory import OutputDirectory
from mda.report.adoption import adopt_reports
from mda.report.directory import lock_stores
from mda.report.documents import render_reports
from mda.report.merging import list_merge_notes, merge_results
from mda.report.options import ReportOptions

type Directories = str | Path | Iterable[str | Path]


def build_report(
    directories: Directories,
    *,
    out: str | Path | None = None,
    methods: str | Iterable[str] | None = None,
    rename: Mapping[str, str] | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Write reports from the stored results of one or more leaderboards. Nothing is fitted.

    Parameters
    ----------
    directories : path or list of paths
        The `out` directories of `mda.leaderboard`. Several are merged.
    out : path, optional
        Where to write. Without it, a single directory's own reports are replaced, and a merge
        writes nothing.
    methods : str or list of str, optional
        The methods or groups to show. By default, all.
    rename : dict, optional
        The name to show for each stored name of a method.
    metric : {"accuracy", "balanced-accuracy", "macro-f1"}, optional
        What to rank by. By default, the metric that the leaderboards were run with.

    Returns
    -------
    DataFrame
        The rows of the shown methods, under their shown names, in the columns of results.csv.
    """
    job = ReportJob.from_arguments(directories, out, methods, rename, metric)
    job.write_reports()
    return pd.concat([job.options.apply(part.table) for part in job.results], ignore_index=True)


@dataclass(frozen=True)
class ReportJob:
    """Stored results that have been read and checked, and where their reports go."""

    #: One for each dataset.
    results: Sequence[Results]
    options: ReportOptions
    #: None if nothing is to be written.
    output_directory: Path | None
    #: Whether `output_directory` is the one that stores `results`.
    is_in_place: bool

    @classmethod
    def from_arguments(
        cls,
        directories: Directories,
        out: str | Path | None,
        methods: str | Iterable[str] | None,
        rename: Mapping[str, str] | None,
        metric: str | None,
    ) -> "ReportJob":
        directories = [directories] if isinstance(directories, str | Path) else directories
        paths = list({resolve_path(path): Path(path) for path in directories}.values())
        if not paths:
            raise InputError("directories is empty. Name at least one results directory.")
        inputs = {str(path): _read_results(path) for path in paths}
        parts = [part for stored in inputs.values() for part in stored]
        metrics = sorted({part.run.metric for part in parts})
        if metric is None and len(metrics) > 1:
            raise InputError(
                f"The directories were ranked by {' and '.join(metrics)}. Choose one with --metric."
            )
        is_in_place = len(paths) == 1 and resolve_path(out or paths[0]) == resolve_path(paths[0])
        results = parts if is_in_place else merge_results(inputs)
        if isinstance(methods, str):
            methods = filter(None, map(str.strip, methods.split(",")))
        options = ReportOptions(metric, None if methods is None else list(methods), rename or {})
        if not is_in_place or options != ReportOptions():
            options = replace(options, command=_format_command(paths, out, options))
        options = options.resolve(name for part in results for name in part.table["method"])
        for note in list_merge_notes(results):
            warnings.warn(note, stacklevel=3)
        output_directory = paths[0] if is_in_place else Path(out) if out else None
        return cls(results, options, output_directory, is_in_place)

    def write_reports(self) -> None:
        """Write every file, or none if one of them would replace a user's file."""
        if self.output_directory is None:
            return
        root = Store(self.output_directory)
        # In the order of `render_reports`.
        stores = list(dict.fromkeys([*root.parts([p.run.dataset for p in self.results]), root]))
        if self.is_in_place:
            for store in stores:
                adopt_reports(store)
            directories = [store.outputs for store in stores]
        else:
            directories = [_open_output_directory(store.directory) for store in stores]
        reports = render_reports(self.results, self.options)
        for report, directory in zip(reports, directories, strict=True):
            directory.check_replaceable(report.file_names)
        with lock_stores(stores if self.is_in_place else []):
            for report, directory in zip(reports, directories, strict=True):
                report.write_files(directory)


def _read_results(directory: Path) -> list[Results]:
    if OutputDirectory(directory, "report").has_manifest:
        raise InputError(
            f"{directory} holds a report but no stored results. Name the directories that it was "
            "made from, which its report.md lists."
        )
    stores = Store(directory).parts()
    for store in stores:
        store.check_complete()
    return [store.results() for store in stores]


def _open_output_directory(path: Path) -> OutputDirectory:
    if any((path / name).exists() for name in (RUN_FILE, DATASETS_FILE)):
        raise InputError(
            f"{path} holds a leaderboard's results, whose reports would be replaced. "
            "Choose another --out."
        )
    return OutputDirectory(path, "report")


def _format_command(paths: Sequence[Path], out: str | Path | None, options: ReportOptions) -> str:
    values = [("metric", options.metric), ("methods", ",".join(options.methods or ()))]
    values += [("rename", f"{old}={new}") for old, new in options.rename.items()]
    words = (w for name, value in [*values, ("out", out)] if value for w in (f"--{name}", value))
    return shlex.join(["mda", "report", *map(str, [*paths, *words])])
