"""Label normalisation, and rejection of ambiguous labels."""

import re
import shlex
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mda.data.columns import SourceName
from mda.errors import InputError
from mda.io.label_lists import find_multilabel
from mda.io.limits import MAX_NAME_CHARACTERS
from mda.io.lines import build_row_error
from mda.io.number_format import strip_number_format

#: The missing-value markers of R, pandas, SQL, Weka and spreadsheets.
MISSING_VALUE = re.compile(r"NA|None|<NA>|\\N|\?|#[A-Z/0]+[!?]|(?i:nan|#?n/a|null)")
_INTEGER = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:\.0+|,0{4,})?(?:e\+?00?)?")
# Before three digits, a comma may separate thousands.
_DECIMAL_COMMA = re.compile(r"-?\d+,\d\d?")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?")
# The CSV writer escapes a label such as "+" with an apostrophe.
_FORMULA_ESCAPE = re.compile(r"^'(?=[=+\-@])")
_BOOLEAN_CODES = {"false": "0", "true": "1"}
_MAX_LISTED_LABELS = 12
_MAX_FIXED_WIDTH = 32


class FileLabels(NamedTuple):
    """The labels of one file, with the row number of each."""

    path: SourceName
    rows: Any
    labels: NDArray[Any]


def compute_label_key(value: Any) -> str:
    """Return the comparison key of a label, or "" for no label.

    "Positive" and "positive. " have equal keys, as do 1, 1.0 and "+1", and 4.5 and "4,5".
    """
    if value is None:
        return ""
    text = unicodedata.normalize("NFKC", str(strip_number_format(value)))
    text = text.casefold().replace("−", "-")
    key = " ".join(text.split())
    key = _FORMULA_ESCAPE.sub("", key.removesuffix(".") or key)
    if _DECIMAL_COMMA.fullmatch(key):
        key = key.replace(",", ".")
    integer = _INTEGER.fullmatch(key)
    return integer[1] if integer else key


def normalize_labels(
    values: Sequence[Any], known_labels: Iterable[Any] = (), unlabelled: Iterable[Any] = ()
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the labels of the labelled rows, and the mask of those rows.

    A class takes its spelling from `known_labels`, or else its most frequent one in `values`.
    """
    # The type is included because 1, 1.0 and True are equal as dict keys.
    typed_values = ((type(v), v) if v.__hash__ else (str, str(v)) for v in values)
    code_by_value: dict[tuple[type, Any], int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_value.__getitem__, typed_values), np.intp)
    distinct_values = [value for _, value in code_by_value]
    unlabelled_keys = {"", *map(compute_label_key, unlabelled)}
    spellings = {compute_label_key(label): label for label in known_labels}
    keys = list(map(compute_label_key, distinct_values))
    spellings |= _match_boolean_codes(spellings, set(keys) - unlabelled_keys)
    label_by_code = {}
    for code in np.argsort(-np.bincount(codes), kind="stable").tolist():
        value, key = distinct_values[code], keys[code]
        if key not in unlabelled_keys:
            spelling = value.strip() if isinstance(value, str) else strip_number_format(value)
            label_by_code[code] = spellings.setdefault(key, spelling)
    label_codes = sorted(label_by_code)
    labels = [label_by_code[code] for code in label_codes]
    label_types = set(map(type, labels))
    is_numeric = label_types <= {int, float} or label_types == {bool}
    distinct_labels = np.array(labels) if is_numeric else build_string_array(labels)
    labelled = np.isin(codes, label_codes)
    return distinct_labels[np.searchsorted(label_codes, codes[labelled])], labelled


def _match_boolean_codes(spellings: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    """Return the spellings of 0 and 1 if the known classes are false and true, and vice versa.

    pandas converts a boolean column that has blank cells to numbers.
    """
    if not keys <= {*_BOOLEAN_CODES, *_BOOLEAN_CODES.values()}:
        return {}
    if spellings.keys() == _BOOLEAN_CODES.keys():
        return {code: spellings[word] for word, code in _BOOLEAN_CODES.items()}
    if spellings.keys() == set(_BOOLEAN_CODES.values()):
        return {word: spellings[code] for word, code in _BOOLEAN_CODES.items()}
    return {}


def build_string_array(values: Iterable[Any]) -> NDArray[Any]:
    """Convert `values` to strings. A fixed-width dtype would pad every row to the longest."""
    strings = list(map(str, values))
    max_length = max(map(len, strings), default=0)
    return np.array(strings, str if max_length <= _MAX_FIXED_WIDTH else object)


def check_name_lengths(file: FileLabels, role: str) -> None:
    """Reject a class or domain name that is too long for output columns and reports."""
    if file.labels.dtype != object:
        return
    for row, name in zip(file.rows, map(str, file.labels), strict=True):
        if len(name) > MAX_NAME_CHARACTERS:
            cause = (
                f"the {role} {name[:40]!r}… has {len(name):,} characters, which exceeds the limit "
                f"of {MAX_NAME_CHARACTERS:,}. Check the row's columns and --{role}."
            )
            raise build_row_error(file.path, row, cause)


def check_labels(
    file: FileLabels,
    declared_classes: Iterable[Any] = (),
    *,
    is_svmlight: bool = False,
    other_labels: Iterable[Any] = (),
    are_new: bool = False,
) -> None:
    """Reject a label that is not in `declared_classes` or, if there are none, is ambiguous.

    `other_labels` are the task's other labels. `are_new` means that no source has those of `file`.
    """
    classes, first_indices = np.unique(file.labels, return_index=True)
    label_by_key = {compute_label_key(label): label for label in [*other_labels, *classes.tolist()]}
    declared_keys = set(map(compute_label_key, declared_classes))
    non_numeric_keys = [key for key in label_by_key if not _NUMBER.fullmatch(key)]
    is_only_new_class = are_new and len(classes) == 1
    if not declared_keys:
        _check_single_label(file, list(map(str, label_by_key.values())))
    for label, index in zip(map(str, classes.tolist()), first_indices, strict=True):
        key = compute_label_key(label)
        if declared_keys:
            if key in declared_keys:
                continue
            reason = "is not one of --classes"
        elif MISSING_VALUE.fullmatch(label):
            reason = "may be a missing value"
        elif is_svmlight and key == "0" and label_by_key.keys() == {"-1", "0", "1"}:
            reason = "marks an unlabelled row in svmlight, beside -1 and +1"
        elif key == "-1" and _may_mark_unlabelled(label_by_key, is_only_new_class):
            reason = "often marks an unlabelled row, beside the codes of classes"
        elif non_numeric_keys == [key] and len(label_by_key) > 2:
            reason = "is the only non-numeric label"
        else:
            continue
        advice = _format_label_advice(label, label_by_key.values())
        cause = f"the label {label[:40]!r} {reason}. {advice}"
        raise build_row_error(file.path, file.rows[index], cause)


def _check_single_label(file: FileLabels, labels: Collection[str]) -> None:
    if not (match := find_multilabel(labels)):
        return
    label, tag = match
    for row in file.rows[file.labels == label][:1]:
        cause = (
            f"the label {label[:80]!r} has several tags, and multi-label input is not supported. "
            "Run one tag at a time: add a column that is yes where a row has a tag such as "
            f"{tag[:40]!r} and no elsewhere, and specify it with --label. If each combination is "
            "a class, list them in --classes."
        )
        raise build_row_error(file.path, row, cause)


def _may_mark_unlabelled(keys: Collection[str], is_new: bool) -> bool:
    """Test -1 among the label `keys`. The scales -1/+1, -1/0/+1 and -2 to 2 are not ambiguous."""
    codes = set(keys) - {"-1"}
    if not all(map(str.isdigit, codes)):
        return False
    return is_new or (len(codes) > 1 and not codes <= {"0", "1"})


def _format_label_advice(label: str, classes: Iterable[Any]) -> str:
    return (
        f"If it means no label, add --unlabelled {shlex.quote(label[:40])}; if it is a class, "
        f"{_format_classes_option(classes)}."
    )


def check_file_labels(
    files: Sequence[FileLabels], declared_classes: Collection[Any], is_svmlight: bool = False
) -> None:
    """Check the labels of each file of a task, and their consistency between files."""
    for file in files:
        check_labels(file, declared_classes, is_svmlight=is_svmlight)
    names = [str(file.path) for file in files]
    if len(set(names)) < len(names):
        names = [f"{name} (source {number})" for number, name in enumerate(names, 1)]
    if not declared_classes:
        check_label_sets({name: file.labels for name, file in zip(names, files, strict=True)})
    if is_svmlight:  # The unlabelled rows may be in a separate file.
        all_labels = [label for file in files for label in np.unique(file.labels).tolist()]
        for file in files:
            check_labels(file, declared_classes, is_svmlight=True, other_labels=all_labels)


def check_label_sets(labels_by_group: Mapping[str, NDArray[Any]]) -> None:
    """Reject groups (files, domains or splits) that encode their classes differently.

    Nested label sets cause only a warning, since a rare class may be absent from a group.
    """
    label_by_key: dict[str, Any] = {}
    negative_groups = []
    descriptions: dict[frozenset[str], tuple[str, str]] = {}
    for name, labels in labels_by_group.items():
        classes = np.unique(labels).tolist()
        keys = list(map(compute_label_key, classes))
        label_by_key.update(zip(keys, classes, strict=True))
        if len(classes) > 1:  # One file per class is valid.
            descriptions.setdefault(frozenset(keys), (name, _format_labels(classes)))
        elif keys == ["-1"]:
            negative_groups.append(name)
    if negative_groups and descriptions and not any("-1" in keys for keys in descriptions):
        advice = _format_label_advice("-1", label_by_key.values())
        raise InputError(
            f"Every label of {negative_groups[0]} is -1, which often marks an unlabelled row. "
            f"{advice}"
        )
    if len(descriptions) < 2:
        return
    pair = min(combinations(descriptions, 2), key=_is_nested)
    first_name, first_labels = descriptions[pair[0]]
    second_name, second_labels = descriptions[pair[1]]
    message = (
        f"The labels of {first_name} are {first_labels}, but those of {second_name} are "
        f"{second_labels}. Spell them alike or, if the classes differ, add "
        f"{_format_classes_option(label_by_key.values())}."
    )
    if not _is_nested(pair):
        raise InputError(message)
    warnings.warn(message, stacklevel=2)


def _is_nested(pair: tuple[frozenset[str], frozenset[str]]) -> bool:
    first, second = pair
    return first <= second or second <= first


def _format_labels(labels: Sequence[Any]) -> str:
    names = [str(label) for label in labels[:_MAX_LISTED_LABELS]]
    if len(labels) > _MAX_LISTED_LABELS:
        names.append("…")
    return "{" + ", ".join(names) + "}"


def format_comma_list(names: Iterable[Any]) -> str:
    """Return the value of a list option: a CSV row, so that a name may contain a comma."""
    cells = (str(name).replace('"', '""') for name in names)
    return ",".join(f'"{cell}"' if "," in cell or '"' in cell else cell for cell in cells)


def _format_classes_option(classes: Iterable[Any]) -> str:
    names = sorted(map(str, classes))
    value = format_comma_list(names)
    if len(names) > _MAX_LISTED_LABELS or len(value) > MAX_NAME_CHARACTERS:
        return "--classes=A,B,C"
    return f"--classes={shlex.quote(value)}"
