"""A results directory: `run.json` lists the last run's rows, and `cells/` has a record per cell."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import StringIO
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from mda.errors import InputError
from mda.evaluation.records import (
    FORMAT,
    Record,
    decode_cell,
    decode_rows,
    decode_run,
    encode_run,
    migrate_format_1,
)
from mda.evaluation.results import COLUMNS, METRIC_COLUMNS, Results, Run
from mda.evaluation.statistics import mcnemar
from mda.files import check_writable, write_text
from mda.output_directory import OutputDirectory

RUN_FILE = "run.json"
#: Lists the datasets of the last run, if it had several.
DATASETS_FILE = "datasets.json"
REPORT_FILES = ("results.csv", "report.md", "table.tex", "report.html")

_LOCK_FILE = ".mda-leaderboard.lock"
_LINKS = ("cell", "baseline", "in_domain")
_NULLABLE_COLUMNS = [name for name in COLUMNS if name.endswith(("a_distance", "auroc", "accuracy"))]


class Store:
    def __init__(self, directory: str | Path) -> None:
        self.outputs = OutputDirectory(Path(directory), "leaderboard")
        self.directory = self.outputs.path
        self._records: dict[str, Record] = {}
        self._p_values: dict[tuple[str, str], float] = {}

    def parts(self, datasets: Sequence[str] = ()) -> list["Store"]:
        """Return a store for each of `datasets`, or of the last run's. A single one uses `self`."""
        names = make_directory_names(datasets or self.read_datasets())
        return [Store(self.directory / name) for name in names] if len(names) > 1 else [self]

    def read_datasets(self) -> list[str]:
        """Return the names in datasets.json, or none if it is missing or invalid."""
        names = self._read_json(self.directory / DATASETS_FILE).get("datasets")
        is_valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return list(names or ()) if is_valid else []

    def write_datasets(self, datasets: Sequence[str]) -> None:
        self.outputs.write_files({DATASETS_FILE: _dump_json({"datasets": datasets}).encode()})

    def read_run(self) -> tuple[Run, list[Record]]:
        """Return the last run and its planned rows."""
        stored = self._read_json(self.directory / RUN_FILE)
        try:
            return decode_run(stored.get("run")), decode_rows(stored.get("rows"))
        except ValueError as error:
            cause = f": {error}" if stored else ""
            raise InputError(
                f"{self.directory} has no readable {RUN_FILE} from a leaderboard{cause}."
            ) from error

    def begin(self, run: Run, rows: Sequence[Record]) -> None:
        """Each row has a `seed`, and the keys of its `cell`, `baseline` and `in_domain` records."""
        (self.directory / "cells").mkdir(exist_ok=True)
        content = _dump_json({"run": encode_run(run), "rows": rows})
        self.outputs.write_files({RUN_FILE: content.encode()})

    def check_cells_writable(self) -> None:
        check_writable(self._get_cell_path("key"))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other runs. The system releases the lock however this process ends."""
        path = self.directory / _LOCK_FILE
        if path.is_symlink() or self.outputs.read_file(_LOCK_FILE):  # Locking truncates the file.
            raise InputError(f"{path} is not a lock file. Move it, or choose another --out.")
        lock = FileLock(path, timeout=0)
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"Another run is writing to {self.directory}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write to {self.directory}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def get(self, key: str | None) -> Record | None:
        """Return the record of a cell, or None if it is missing or invalid."""
        if key and key not in self._records:
            stored = self._read_json(self._get_cell_path(key))
            with suppress(ValueError):
                self._records[key] = decode_cell(stored)
        return self._records.get(key or "")

    def put(self, key: str, record: Record) -> None:
        write_text(self._get_cell_path(key), _dump_json(record))
        self._records[key] = record

    def discard(self, key: str) -> None:
        self._get_cell_path(key).unlink(missing_ok=True)
        self._records.pop(key, None)

    def find_available_key(self, key: str) -> str:
        """Return `key`, with a suffix if its file is not a record and so must not be replaced."""
        candidate = key
        for suffix in count(2):
            path = self._get_cell_path(candidate)
            record = self.get(candidate)
            # A record whose status is "ok" is only read, so it may be a symbolic link.
            is_usable = record and (record["status"] == "ok" or not path.is_symlink())
            if is_usable or not path.exists(follow_symlinks=False):
                break
            candidate = f"{key}-{suffix}"
        return candidate

    def results(self) -> Results:
        """Return the rows of the last run that have ended."""
        run, planned = self.read_run()
        run_fields = encode_run(run)
        rows = [
            {"warning": ""} | run_fields | record | row | self._compare_cell(row, record)
            for row in planned
            if (record := self.get(row["cell"]))
        ]
        table = pd.DataFrame(rows, columns=list(COLUMNS))
        table = table.astype(dict.fromkeys(_NULLABLE_COLUMNS, float))  # None to NaN.
        keys = (row[link] for row in rows for link in ("cell", "baseline"))
        return Results(run, table, {key: record for key in keys if (record := self.get(key))})

    def check_complete(self) -> None:
        """Raise `InputError` if the existing reports may have rows that the records lack."""
        _, rows = self.read_run()
        reported = self._read_reported_keys(rows)
        required = {row[link] for row in rows if row["cell"] in reported for link in _LINKS}
        missing = [key for key in required if key and not self.get(key)]
        if missing or not any(self.get(row["cell"]) for row in rows):
            raise InputError(
                f"Records are missing or damaged in {self.directory / 'cells'}, so the reports are "
                "left as they are. Restore that directory, or run the leaderboard again."
            )

    def _read_reported_keys(self, rows: Sequence[Record]) -> set[str]:
        """Return the cells in the reports: any of `rows`, unless results.csv is unchanged."""
        if self.outputs.is_current("results.csv"):
            text = self.outputs.read_file("results.csv").decode(errors="replace")
            with suppress(csv.Error, KeyError):
                reader = csv.DictReader(StringIO(text, newline=""))
                return {row["cell"] for row in reader if row["status"] == "ok"}
        has_reports = any((self.directory / name).exists() for name in REPORT_FILES)
        return {row["cell"] for row in rows if has_reports}

    def _compare_cell(self, row: Record, record: Record) -> Record:
        """Return the columns of results.csv that are derived from the stored fields."""
        columns: Record = {"baseline_cell": row["baseline"] or ""}
        if record["status"] != "ok":
            return columns
        columns["params"] = json.dumps(record["params"], default=str)
        baseline = self.get(row["baseline"])
        if baseline and baseline.get("n_test") == record["n_test"]:
            pair = row["cell"], row["baseline"]
            if pair not in self._p_values:
                self._p_values[pair] = mcnemar(_decode_correct(record), _decode_correct(baseline))
            columns |= {f"baseline_{name}": baseline[name] for name in METRIC_COLUMNS.values()}
            columns["p_value"] = self._p_values[pair]
        in_domain = self.get(row["in_domain"])
        if in_domain and in_domain["status"] == "ok":
            columns |= {f"in_domain_{name}": in_domain[name] for name in METRIC_COLUMNS.values()}
            columns["transfer_loss"] = in_domain["accuracy"] - record["accuracy"]
        return columns

    def _get_cell_path(self, key: str) -> Path:
        return self.directory / "cells" / f"{key}.json"

    def _read_json(self, path: Path) -> Record:
        """Return an empty record if the file is missing or has no format number."""
        try:
            record = json.loads(path.read_bytes()) if path.is_file() else {}
        except (ValueError, RecursionError):
            return {}
        version = record.get("format") if isinstance(record, dict) else None
        if type(version) is int and version > FORMAT:
            raise InputError(
                f"{path} has format {version}, and this version reads {FORMAT}. Upgrade mda-bench."
            )
        if version == 1:
            return migrate_format_1(record)
        return dict(record) if version == FORMAT else {}


def make_directory_names(datasets: Sequence[str], max_length: int = 60) -> list[str]:
    """Return a portable subdirectory name for each dataset, unique ignoring case."""
    reserved = {RUN_FILE, DATASETS_FILE, *REPORT_FILES, "cells", "figures", "tables"}
    names = []
    for dataset in datasets:
        name = re.sub(r"[^\w .+-]|^[. ]|[. ]$", "_", dataset[:max_length]) or "_"
        while name.casefold() in reserved:
            name += "_"
        reserved.add(name.casefold())
        names.append(name)
    return names


def _dump_json(record: Record) -> str:
    return json.dumps({"format": FORMAT} | record, default=str)


def _decode_correct(record: Record) -> Any:
    return np.frombuffer(record["right"].encode(), "S1") == b"1"
