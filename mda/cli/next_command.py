"""The command that `mda adapt` suggests running next."""

import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Any

from mda.calibration import Trust
from mda.cli.options import per_file
from mda.files import expand_user
from mda.inference.adapt_command import format_options, format_path
from mda.inference.adaptation import Adaptation
from mda.io.compression import get_stem
from mda.io.writing import XLSX_SHEET

#: More labels are suggested if the accuracy's interval is wider than this.
MAX_INTERVAL_WIDTH = 0.15
SUGGESTED_QUERY_SIZE = 50

#: The input paths under "files", and each option's value under its name, such as "--out".
type Arguments = Mapping[str, Any]


def suggest_next_step(result: Adaptation, arguments: Arguments) -> str | None:
    estimate, evaluation = result.trust, result.scored
    if result.asked:
        return _suggest_labelling(result, arguments)
    if evaluation:
        command = _format_command({**arguments, "--use-labels": True})
        if estimate and (evaluation.high < estimate.low or estimate.high < evaluation.low):
            return (
                f"The measured accuracy contradicts the estimate. Train on the labels:\n{command}"
            )
        if result.open_rows and evaluation.high - evaluation.low > MAX_INTERVAL_WIDTH:
            return f"Train on the target's labels:\n{command}"
    elif result.open_rows and not _is_precise(estimate):
        query_size = min(SUGGESTED_QUERY_SIZE, result.open_rows)
        command = _format_command({**arguments, "--ask": query_size})
        return f"The accuracy estimate is imprecise. Label {query_size} rows:\n{command}"
    return None


def _is_precise(estimate: Trust | None) -> bool:
    if estimate is None or not estimate.is_informative:
        return False
    return estimate.high - estimate.low <= MAX_INTERVAL_WIDTH


def _suggest_labelling(result: Adaptation, arguments: Arguments) -> str:
    out = Path(arguments["--out"])
    *sources, target = map(Path, arguments["files"])
    rows = f"the {result.asked} rows that are marked under `{result.table.columns[-1]}` in {out}"
    next_arguments = {**arguments, "--ask": None, "--out": _find_unused_path(out)}
    next_arguments["--use-labels"] = True
    if not result.layout.has_named_columns:
        command = _format_command(next_arguments)
        return f"In {target}, label only {rows}. Then run\n{command}"

    next_arguments["files"] = [*sources, out]
    # The inputs' settings may match the output too. The first match wins, so its entry goes first.
    encodings, sheets = arguments.get("--encoding"), arguments.get("--sheet")
    patterns = per_file(encodings).keys() - {"*"}
    if encodings and any(out.name == key or fnmatchcase(out.name, key) for key in patterns):
        next_arguments["--encoding"] = [_format_file_setting(out, "utf-8"), *encodings]
    if sheets and out.suffix.lower() == ".xlsx":
        next_arguments["--sheet"] = [_format_file_setting(out, XLSX_SHEET), *sheets]
    return f"Fill in the label of {rows}. Then run\n{_format_command(next_arguments)}"


def _format_file_setting(path: Path, value: str) -> str:
    """Return FILE=VALUE with a directory: a bare name matches that name in every directory."""
    return f"./{path}={value}" if str(path) == path.name else f"{path}={value}"


def _find_unused_path(out: Path) -> Path:
    stem = get_stem(out)
    suffixes = out.name.removeprefix(stem)
    candidates = (out.with_name(f"{stem}-{number}{suffixes}") for number in count(2))
    return next(path for path in candidates if not expand_user(path).exists())


def _format_command(arguments: Arguments) -> str:
    options = [(name[2:], value) for name, value in arguments.items() if name != "files"]
    words = [*map(format_path, arguments["files"]), *format_options(options)]
    return shlex.join(["mda", "adapt", *words])
