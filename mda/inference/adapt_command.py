"""The arguments of `mda adapt`, which a model stores so that a drift warning can repeat them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, pairwise, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

from mda.io import arrays
from mda.io.compression import get_format_suffix, get_stem
from mda.io.read_options import ReadOptions
from mda.registry import DEFAULT_METHOD

#: Stands for a source that was a DataFrame, or that the model does not record.
SOURCE_PLACEHOLDER = "SOURCE"


def build_adapt_arguments(
    sources: Iterable[Any], read_options: ReadOptions, settings: Mapping[str, Any], **options: Any
) -> list[str]:
    """Return the source paths, followed by the options that also apply to another target.

    The keywords are the names of command-line options.
    """
    paths = [
        format_path(source) if isinstance(source, PathLike) else SOURCE_PLACEHOLDER
        for source in sources
    ]
    if options.get("method") == DEFAULT_METHOD:
        del options["method"]
    options["set"] = [
        f"{name}={value}"
        for name, value in settings.items()
        if name != "shares" and isinstance(value, str | int | float | None)
    ]
    return paths + format_options([*options.items(), *read_options.to_cli_options()])


def inherit_read_options(
    read_options: ReadOptions, arguments: Sequence[str], path: Path
) -> ReadOptions:
    """Take --label, --unlabelled and a matrix's name from `arguments`, where none is specified."""

    def get_values(option: str) -> list[str]:
        return [value for name, value in pairwise(arguments) if name == option]

    columns = read_options.columns
    columns = replace(columns, label=columns.label or next(iter(get_values("--label")), None))
    if get_format_suffix(path) in arrays.SUFFIXES:  # A model's schema names only table columns.
        columns = replace(columns, features=columns.features or get_values("--features"))
    unlabelled = read_options.unlabelled or get_values("--unlabelled")
    return replace(read_options, columns=columns, unlabelled=unlabelled)


def format_adapt_command(
    arguments: Sequence[str], target: Path, output_path: Path, read_options: ReadOptions
) -> str:
    """Return the shell command that applies stored `arguments` to another `target`."""
    sources = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
    stored_options = arguments[len(sources) :]
    options = []
    if read_options.encoding:
        options.append(("encoding", f"{target}={read_options.resolve_encoding(target)}"))
    if sheet := read_options.resolve_sheet(target):
        options.append(("sheet", f"{target}={sheet}"))
    target_stem = get_stem(target)
    stems = chain([target_stem], (f"{target_stem}-{number}" for number in count(2)))
    model_paths = (output_path.with_name(f"{stem}.model") for stem in stems)
    unused_path = next(path for path in model_paths if not path.exists())
    options += [("out", format_path(output_path)), ("save", format_path(unused_path))]
    files = [*(sources or [SOURCE_PLACEHOLDER]), format_path(target)]
    return shlex.join(["mda", "adapt", *files, *stored_options, *format_options(options)])


def format_options(options: Iterable[tuple[str, Any]]) -> list[str]:
    """Return the words for (name, value) pairs. A list repeats its option, and True is a flag."""
    words = []
    for name, values in options:
        option = "--" + name.replace("_", "-")
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is True:
                words.append(option)
            elif value:
                words += [option, str(value)]
    return words


def format_path(path: str | PathLike[str]) -> str:
    """Keep a name that starts with a dash from being parsed as an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
