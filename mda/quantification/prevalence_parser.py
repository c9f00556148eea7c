"""Parsing of class prevalences: "pos=0.9,neg=0.1", a dict, or one number per class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.errors import InputError, check_choice
from mda.io.labels import compute_label_key

type PrevalenceSpec = str | Mapping[Any, float] | Sequence[float] | None

_SUM_TOLERANCE = 0.02


def format_prevalence(prevalence: PrevalenceSpec) -> str:
    """Return `prevalence` in its command-line syntax."""
    if prevalence is None or isinstance(prevalence, str):
        return prevalence or ""
    if hasattr(prevalence, "items"):  # A pandas Series is no Mapping.
        return ",".join(f"{label}={fraction}" for label, fraction in prevalence.items())
    return ",".join(map(str, np.ravel(prevalence)))


def parse_prevalence(prevalence: PrevalenceSpec, classes: Sequence[Any]) -> NDArray[Any]:
    """Return a fraction for each of `classes`. Omitted classes divide the remainder equally."""
    values = _parse_values(prevalence, list(classes))
    if values is None:
        raise _build_error(prevalence, classes)
    total = 100 if max(values.values()) > 1 else 1
    omitted_count = max(len(classes) - len(values), 1)
    default_value = (total - sum(values.values())) / omitted_count
    fractions = np.array([values.get(i, default_value) for i in range(len(classes))]) / total
    if not (fractions.min() > -1e-9 and abs(fractions.sum() - 1) < _SUM_TOLERANCE):
        raise _build_error(prevalence, classes)
    fractions = fractions.clip(0)
    return np.asarray(fractions / fractions.sum())


def _parse_values(prevalence: Any, classes: Sequence[Any]) -> dict[int, float] | None:
    """Return the specified values by class index, or None if `prevalence` is malformed."""
    if hasattr(prevalence, "items"):
        items: list[Any] = list(prevalence.items())
    else:
        items = [item.rpartition("=")[::2] for item in format_prevalence(prevalence).split(",")]
    labels = [label for label, _ in items]
    if labels == [""] * len(classes):
        indices = list(range(len(classes)))
    elif "" in labels:
        return None
    else:
        indices = [_find_class_index(label, classes) for label in labels]
    if not indices or len(set(indices)) < len(indices):
        return None
    try:
        return {index: float(value) for index, (_, value) in zip(indices, items, strict=True)}
    except (TypeError, ValueError):
        return None


def _find_class_index(label: Any, classes: Sequence[Any]) -> int:
    """Match the exact spelling first, because classes from Python may differ only in case."""
    if label in classes:
        return classes.index(label)
    key, class_keys = compute_label_key(label), list(map(compute_label_key, classes))
    check_choice("class", key, class_keys)
    return class_keys.index(key)


def _build_error(prevalence: PrevalenceSpec, classes: Sequence[Any]) -> InputError:
    return InputError(
        "Class shares must be non-negative and add up to 1 or to 100, got "
        f"{format_prevalence(prevalence)!r}. Specify them by class, such as {classes[0]}=0.9, or "
        f"as one number for each of {', '.join(map(str, classes))}."
    )
