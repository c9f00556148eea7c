"""Options that several commands take."""

import csv
from ast import literal_eval
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mda.errors import InputError


def option(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar)


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


Dataset = Annotated[
    str, option("A name from `mda datasets`, a table, or a directory.", "NAME_OR_PATH")
]
Device = Annotated[str, option("Compute device.", "cpu|cuda")]
Plugins = Annotated[
    list[Path] | None, option("A file that registers methods or datasets.", "FILE", "--plugin")
]
Settings = Annotated[
    list[str] | None,
    option(
        "Set a parameter, or the term weighting. May be repeated.", "[METHOD.]NAME=VALUE", "--set"
    ),
]
Terms = Annotated[
    int | None, option("Vocabulary size. [default: 5000, or the dataset's]", "N", "--terms")
]
Encoder = Annotated[str | None, option("A pretrained encoder: a name or a directory.", "MODEL")]
OutputFile = Annotated[Path, option("Output file: .csv, .tsv, .jsonl, .parquet or .xlsx.", "FILE")]
TextColumn = Annotated[list[str] | None, option("Text column. May be repeated.", "COLUMN")]
LabelColumn = Annotated[str | None, option("Label column.", "COLUMN")]
FeatureColumns = Annotated[
    list[str] | None, option("Numeric columns; * is a wildcard.", "A,B,dim_*")
]
CategoricalColumns = Annotated[
    list[str] | None, option("Categorical columns; * is a wildcard.", "A,B")
]
Encoding = Annotated[
    list[str] | None,
    option("Encoding of non-UTF-8 files. May be repeated.", "[FILE=]NAME", "--encoding"),
]
Sheet = Annotated[
    list[str] | None, option("Sheet of a workbook. May be repeated.", "[FILE=]NAME", "--sheet")
]
Unlabelled = Annotated[
    list[str] | None,
    option("A value that marks unlabelled rows. May be repeated.", "VALUE", "--unlabelled"),
]
Classes = Annotated[str, option("The classes, if the labels are ambiguous.", "A,B,C")]
Verbatim = Annotated[
    bool, flag("--verbatim", "Do not escape spreadsheet formulas in CSV and TSV output.")
]


def parse_settings(given: list[str] | None) -> dict[str, Any]:
    return {name: _value(text) for name, text in _assignments(given, "--set", "VALUE")}


def parse_sweep(given: list[str] | None) -> dict[str, list[Any]]:
    sweep: dict[str, list[Any]] = {}
    for name, text in _assignments(given, "--sweep", "A,B"):
        sweep.setdefault(name, []).extend(map(_value, comma_list(text)))
    return sweep


def _assignments(given: list[str] | None, option: str, form: str) -> Iterator[tuple[str, str]]:
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise InputError(f"Write {option} as NAME={form} or METHOD.NAME={form}, not {text!r}.")
        yield name, value


def _value(text: str) -> Any:
    try:
        return literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def per_file(given: list[str] | None) -> dict[str, str]:
    """NAME and FILE=NAME by file, with "*" for all the others. A sheet's name may hold a "="."""
    choices = {}
    for text in given or []:
        file, equals, name = text.partition("=")
        choices.update({file: name} if equals and Path(file).suffix else {"*": text})
    return choices


def parse_names(values: list[str] | None) -> list[str]:
    """Return the names in all repetitions of an option that takes A,B."""
    return comma_list(",".join(values or ()))


def comma_list(text: str) -> list[str]:
    """Split a CSV row, in which double quotes enclose a name that has a comma."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [part.strip() for row in rows for part in row if part.strip()]
