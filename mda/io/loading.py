"""Loading of a dataset from a registered name, a file, a directory or a DataFrame."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mda.data.columns import Columns, to_python_values
from mda.data.corpus import Corpus, Domain, Split, concatenate
from mda.data.schema import Documents
from mda.data.splitting import hash_documents, sample_groups
from mda.errors import InputError
from mda.files import expand_user
from mda.io import arrays, svmlight
from mda.io.column_screening import screen_dataset
from mda.io.column_selection import NOT_NAMED, format_unused_columns
from mda.io.compression import get_format_suffix, get_stem
from mda.io.documents import Source
from mda.io.labels import (
    FileLabels,
    build_string_array,
    check_label_sets,
    check_name_lengths,
    compute_label_key,
    normalize_labels,
)
from mda.io.lines import build_row_error
from mda.io.read_options import DEFAULT_READ_OPTIONS, PerFile, ReadOptions
from mda.io.table import Table
from mda.io.tables import DEFAULT_COLUMNS, read_table
from mda.io.validation import check_classes, check_leakage, check_source
from mda.registry import datasets

_SPLIT_ALIASES = {
    **dict.fromkeys(["train", "training"], "train"),
    # Model selection cross-validates on the train split, so validation rows are added to it.
    **dict.fromkeys(["validation", "valid", "val", "dev"], "train"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["unlabelled", "unlabeled"], "unlabelled"),
}
_UNASSIGNED = ""


class _AssignedTable(NamedTuple):
    """A table with the domain and the split of each row."""

    table: Table
    domains: list[Any]
    splits: list[str]


def load_dataset(
    name_or_path: Source | Corpus,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    encoding: PerFile = None,
    sheet: PerFile = None,
    unlabelled: Any = (),
    classes: Sequence[Any] = (),
) -> Corpus:
    """Load a registered dataset, a table, a DataFrame, or a directory of files.

    A table has the columns text (or numeric features), label, and optionally domain and split;
    `columns` overrides their names. Without a domain column it is one domain, named after the file.
    A registered name takes precedence over a directory of that name. The keyword arguments
    correspond to the options `--encoding`, `--sheet`, `--unlabelled` and `--classes`.
    """
    return read_dataset(name_or_path, ReadOptions(columns, encoding, sheet, unlabelled, classes))


def read_dataset(name_or_path: Source | Corpus, options: ReadOptions) -> Corpus:
    if isinstance(name_or_path, Corpus):
        return name_or_path
    if isinstance(name_or_path, pd.DataFrame):
        return _load_table("frame", name_or_path, options)
    if not isinstance(name_or_path, str | Path):
        type_name = type(name_or_path).__name__
        raise InputError(
            f"A dataset is a name, a path, a DataFrame or a Corpus, not a {type_name}."
        )
    name = str(name_or_path)
    path = expand_user(name_or_path)
    if name_or_path in datasets or (path.stem == name and not path.exists()):
        return _load_registered(name)
    if path.is_dir():
        return _load_directory(path, options)
    return _load_table(get_stem(path), path, options)


def _load_registered(name: str) -> Corpus:
    corpus = datasets.find(name).make()
    if not isinstance(corpus, Corpus):
        raise InputError(f"The dataset {name!r} is a {type(corpus).__name__}, not a Corpus.")
    return corpus if corpus.name == name else replace(corpus, name=name)


def _load_directory(directory: Path, options: ReadOptions) -> Corpus:
    name = directory.resolve().name
    files = sorted(directory.glob("[!.]*"))
    if paths := [file for file in files if get_format_suffix(file) in svmlight.SUFFIXES]:
        return load_svmlight_corpus(name, paths, options)
    nested_files = sorted(directory.glob("[!.]*/[!.]*"))
    if paths := [file for file in nested_files if get_format_suffix(file) == ".review"]:
        return _load_blitzer_files(name, paths, options)
    if paths := [file for file in files if get_format_suffix(file) in arrays.SUFFIXES]:
        return _load_matrix_files(name, paths, options)
    raise InputError(
        f"{directory} has no DOMAIN_train.svmlight and DOMAIN_test.svmlight files, no DOMAIN.npz "
        "or DOMAIN.mat files, and no DOMAIN/positive.review and DOMAIN/negative.review files."
    )


def _load_table(name: str, source: Source, options: ReadOptions) -> Corpus:
    table = read_table(source, options)
    check_source(table, options)
    part = _assign_rows(table, options.columns, name, _UNASSIGNED)
    table = screen_dataset(table, build_string_array(part.domains), options.columns)
    unused = {name: why for name, why in table.schema.unused.items() if why != NOT_NAMED}
    if unused:
        message = f"{table.path}: these columns are not used: {format_unused_columns(unused)}."
        warnings.warn(message, stacklevel=2)
    return _build_corpus(name, [part._replace(table=table)], options)


def load_svmlight_corpus(
    name: str, paths: Iterable[Path], options: ReadOptions = DEFAULT_READ_OPTIONS
) -> Corpus:
    """Load files named DOMAIN_train and DOMAIN_test, padded to the width of the widest."""
    parts = []
    for path in paths:
        domain, _, split = get_stem(path).rpartition("_")
        if not domain or split.lower() not in ("train", "test"):
            raise InputError(
                f"{path} must be named DOMAIN_train or DOMAIN_test{get_format_suffix(path)}."
            )
        table = read_table(path, replace(options, columns=DEFAULT_COLUMNS))
        check_leakage(table)
        parts.append(_assign_rows(table, DEFAULT_COLUMNS, domain, split.lower()))
    width = max(part.table.schema.width for part in parts)
    for part in parts:
        part.table.documents.resize(len(part.table), width)
    return _build_corpus(name, parts, options)


def _load_matrix_files(name: str, paths: list[Path], options: ReadOptions) -> Corpus:
    """Load files named DOMAIN, or DOMAIN_SPLIT for one split of a domain."""
    parts: list[_AssignedTable] = []
    for path in paths:
        table = read_table(path, options, schema=parts[0].table.schema if parts else None)
        domain, _, suffix = get_stem(path).rpartition("_")
        split = _SPLIT_ALIASES.get(suffix.lower())
        if not (domain and split):
            domain, split = get_stem(path), _UNASSIGNED
        if split != "unlabelled":
            check_source(table, options)
        parts.append(_assign_rows(table, options.columns, domain, split))
    return _build_corpus(name, parts, options)


def _load_blitzer_files(name: str, paths: list[Path], options: ReadOptions) -> Corpus:
    """Load DOMAIN/*.review. unlabeled.review has labels, and is by convention the test split."""
    directories_with_test = {path.parent for path in paths if get_stem(path) == "unlabeled"}
    parts = []
    for path in paths:
        table = read_table(path, replace(options, columns=DEFAULT_COLUMNS))
        if get_stem(path) == "unlabeled":
            split = "test"
        else:
            split = "train" if path.parent in directories_with_test else _UNASSIGNED
        parts.append(_assign_rows(table, DEFAULT_COLUMNS, path.parent.name, split))
    return _build_corpus(name, parts, options)


def _assign_rows(
    table: Table, columns: Columns, default_domain: str, default_split: str
) -> _AssignedTable:
    """Take each row's domain and split from the table's columns, or else from the defaults."""
    header = list(table.frame)
    domains = [default_domain] * len(table)
    splits = [default_split] * len(table)
    if columns.domain or columns.find("domain", table.path, header):
        domains = _read_domains(table, columns.require("domain", table.path, header))
    if columns.split or columns.find("split", table.path, header):
        splits = _read_splits(table, columns.require("split", table.path, header))
    return _AssignedTable(table, domains, splits)


def _read_domains(table: Table, column: str) -> list[Any]:
    domains, has_domain = normalize_labels(to_python_values(table.frame[column]))
    if not has_domain.all():
        raise build_row_error(
            table.path, table.frame.index[has_domain.argmin()], "the domain is empty."
        )
    check_name_lengths(FileLabels(table.path, table.frame.index, domains), "domain")
    return list(domains.tolist())


def _read_splits(table: Table, column: str) -> list[str]:
    values = to_python_values(table.frame[column])
    splits = [_SPLIT_ALIASES.get(compute_label_key(value), _UNASSIGNED) for value in values]
    for index in np.flatnonzero(table.labelled):
        if splits[index] == _UNASSIGNED:
            excerpt = "" if values[index] is None else str(values[index])[:40]
            cause = f"the split is {excerpt!r}. Expected train, validation, test or unlabelled."
            raise build_row_error(table.path, table.frame.index[index], cause)
    return splits


def _build_corpus(name: str, parts: Sequence[_AssignedTable], options: ReadOptions) -> Corpus:
    tables = [part.table for part in parts]
    check_classes(tables, options)
    labels, _ = normalize_labels([label for table in tables for label in table.labels.tolist()])
    labelled = np.concatenate([table.labelled for table in tables])
    domains = build_string_array(domain for part in parts for domain in part.domains)
    splits = np.array([split for part in parts for split in part.splits], f"U{len('unlabelled')}")
    if not options.classes:
        _check_group_labels("domain", domains[labelled], labels)
        _check_group_labels("split", splits[labelled], labels)

    documents = concatenate([table.documents for table in tables])
    unassigned = splits == _UNASSIGNED
    if unassigned.any():
        splits[unassigned] = _split_by_hash(
            documents[unassigned], domains[unassigned], labelled[unassigned]
        )
    splits[~labelled] = "unlabelled"

    def build_split(mask: NDArray[np.bool_]) -> Split:
        return Split(documents[mask], labels[mask[labelled]])

    def build_domain(mask: NDArray[np.bool_]) -> Domain:
        train = build_split(mask & (splits == "train"))
        test = build_split(mask & (splits == "test"))
        unlabelled = mask & (splits == "unlabelled")
        is_assigned = ~unassigned[mask & labelled]
        is_split_random = len(is_assigned) > 0 and not is_assigned.any()
        unlabelled_documents = documents[unlabelled] if unlabelled.any() else None
        return Domain(train, test, unlabelled_documents, is_split_random)

    domain_names = dict.fromkeys(domains.tolist())
    corpus_domains = {domain: build_domain(domains == domain) for domain in domain_names}
    if tables[0].schema.has_named_columns:
        return Corpus(name, corpus_domains, schema=tables[0].schema)
    return Corpus(name, corpus_domains)


def _check_group_labels(role: str, groups: NDArray[Any], labels: NDArray[Any]) -> None:
    names = [name for name in np.unique(groups).tolist() if name]
    check_label_sets({f"the {role} {name!r}": labels[groups == name] for name in names})


def _split_by_hash(
    documents: Documents, domains: NDArray[Any], labelled: NDArray[np.bool_]
) -> NDArray[np.str_]:
    """Halve each domain by document hash, so that the split is independent of the labels."""
    hashes = hash_documents(documents)
    is_train = sample_groups(hashes, domains.tolist())
    # Methods train on every unlabelled row, so a duplicate of one cannot be a test row.
    is_train |= np.isin(hashes, hashes[~labelled])
    return np.where(is_train, "train", "test")
