"""Class names in a Parquet file's metadata, which Hugging Face `datasets` stores beside codes."""

import json
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from mda.data.columns import SourceName
from mda.io.labels import compute_label_key

type ClassNames = tuple[str, ...]

#: `ClassLabel`'s code for a row that has no label.
_UNLABELLED_CODE = "-1"
_MAX_LISTED_NAMES = 12


def read_class_names(path: SourceName, column: str | None) -> ClassNames:
    """Return the names of the codes in `column`, or () if the file declares none."""
    if not (column and isinstance(path, Path) and path.suffix.lower() == ".parquet"):
        return ()
    from pyarrow.parquet import read_schema

    metadata = read_schema(path).metadata or {}
    try:
        feature = json.loads(metadata[b"huggingface"])["info"]["features"][column]
        # A list of labels is stored as [feature], or as {"feature": feature}.
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return tuple(map(str, feature["names"]))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return ()


def select_class_names(
    file_names: ClassNames, earlier_names: Collection[ClassNames], known_labels: Sequence[Any]
) -> ClassNames:
    """Return the names with which a file's codes match the labels of the files before it.

    A file with no names takes those of the earlier files, if they agree. Codes stay codes if
    `known_labels` are codes, unless two files name them differently.
    """
    candidates = {file_names, *earlier_names} - {()}
    if len(candidates) != 1:
        return file_names
    (names,) = candidates
    known_keys = set(map(compute_label_key, known_labels))
    are_codes = bool(known_keys) and all(map(str.isdigit, known_keys))
    return () if are_codes and not known_keys <= set(map(compute_label_key, names)) else names


def decode_classes(
    path: SourceName,
    values: Sequence[Any],
    names: ClassNames,
    unlabelled: Collection[Any],
    has_metadata: bool,
) -> list[Any]:
    """Replace each code by its name. Unless the file `has_metadata`, `names` is another file's."""
    name_by_key: dict[str, str | None] = {str(code): name for code, name in enumerate(names)}
    texts = list(map(str, values))
    key_by_text = {text: compute_label_key(text) for text in set(texts)}
    if has_metadata:
        name_by_key[_UNLABELLED_CODE] = None
    elif any(map(str.isdigit, names)):  # Ratings named "1" to "5" would be taken for codes.
        return list(values)
    elif not name_by_key.keys().isdisjoint(key_by_text.values()):
        listed_names = list(names[:_MAX_LISTED_NAMES])
        message = f"{path} has no class names, so its codes 0, 1, … are read as {listed_names}."
        warnings.warn(message, stacklevel=2)
    name_by_key |= dict.fromkeys(map(compute_label_key, unlabelled))
    return [
        name_by_key.get(key_by_text[text], value) for text, value in zip(texts, values, strict=True)
    ]
