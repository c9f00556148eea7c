"""Labels that are lists: single labels, one-hot vectors, and detection of multi-label input."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

_LIST_TYPES = (list, tuple, np.ndarray)
_NUMBER = r"-?\d{1,18}(?:\.\d*)?(?:e[+-]?\d+)?"
_ELEMENT = re.compile(rf"""'([^']*)'|"((?:[^"\\]|\\.)*)"|({_NUMBER})|([Tt]rue|[Ff]alse)""")
# A list as JSON, Python or NumPy prints it. "[urgent]" and "[18-25]" are ordinary labels.
_LIST_TEXT = re.compile(rf"\[\s*+(?:(?:{_ELEMENT.pattern})(?:[,\s]++|(?=\])))*+\]")
_INTERVAL = re.compile(rf"\[({_NUMBER}), ?({_NUMBER})\]")
# A half or a quarter with a decimal comma, or a round number with a thousands separator.
_NUMBER_WITH_COMMA = re.compile(r"-?\d+,(?:(?:0|[27]?5)0*|\d00)")
_SEPARATORS = ",;|# "


def unwrap_label_lists(values: Sequence[Any]) -> Sequence[Any]:
    """Replace an empty list by None, a list of one label by it, and a one-hot list by its index.

    A list of several labels becomes its JSON text, which `find_multilabel` recognises.
    """
    texts = {value for value in values if isinstance(value, str)}
    list_by_text = _parse_list_texts(texts)
    if not (list_by_text or any(isinstance(value, _LIST_TYPES) for value in values)):
        return values

    def to_list(value: Any) -> list[Any] | None:
        if isinstance(value, _LIST_TYPES):
            return _flatten_list(value)
        return list_by_text.get(value) if isinstance(value, str) else None

    lists = list(map(to_list, values))
    convert = _decode_one_hot if _are_indicators(list(filter(None, lists))) else _select_label
    return [
        value if elements is None else convert(elements)
        for value, elements in zip(values, lists, strict=True)
    ]


def find_multilabel(labels: Collection[str]) -> tuple[str, str] | None:
    """Return one of the distinct `labels` that combines several tags, and one of these tags."""
    for label, elements in sorted(_parse_list_texts(labels).items()):
        if len(elements) > 1:
            is_indicator = _are_indicators([elements]) and any(elements)
            return label, str(elements.index(1) if is_indicator else elements[0])
    for separator in _SEPARATORS:
        if match := _find_joined_tags(labels, separator):
            return match
    return None


def _find_joined_tags(labels: Collection[str], separator: str) -> tuple[str, str] | None:
    """Require evidence that the parts are tags: "Yes, often" and "sport|golf" are single labels."""
    single_labels = {label.casefold() for label in labels if separator not in label}
    first_orders: dict[frozenset[str], list[str]] = {}
    partners_by_tag: dict[str, set[str]] = defaultdict(set)
    for label in sorted(labels):
        tags = [tag for tag in map(str.strip, label.casefold().split(separator)) if tag]
        if len(set(tags)) < 2 or _NUMBER_WITH_COMMA.fullmatch(label):
            continue
        if first_orders.setdefault(frozenset(tags), tags) != tags:
            return label, tags[0]
        if separator == " ":  # "Science Fiction" may be a class beside "Science" and "Fiction".
            continue
        single_tags = single_labels.intersection(tags)
        if single_tags == set(tags):
            return label, tags[0]
        if f"{separator} " in label:  # Prose repeats its qualifiers: "Yes, often", "No, often".
            continue
        for tag in tags:
            partners_by_tag[tag] |= single_tags - {tag}
            if len(partners_by_tag[tag]) > 1:
                return label, tag
    return None


def _parse_list_texts(texts: Collection[str]) -> dict[str, list[Any]]:
    """Return the elements of each text that is a printed list."""
    lists = {text: _parse_elements(text) for text in texts if _LIST_TEXT.fullmatch(text.strip())}
    return {} if lists and _are_bins(list(filter(None, map(str.strip, texts)))) else lists


def _are_bins(texts: Sequence[str]) -> bool:
    """Test for numeric intervals that are half-open or do not overlap, as "[0, 5]", "[6, 9]"."""
    if any(text[0] + text[-1] in ("(]", "[)") for text in texts):
        return True
    matches = list(filter(None, map(_INTERVAL.fullmatch, texts)))
    intervals = sorted((float(match[1]), float(match[2])) for match in matches)
    bounds = pairwise(chain.from_iterable(intervals))
    return len(matches) == len(texts) > 1 and all(low <= high for low, high in bounds)


def _parse_elements(text: str) -> list[Any]:
    elements: list[Any] = []
    for single_quoted, double_quoted, number, boolean in _ELEMENT.findall(text):
        if number:
            elements.append(int(number) if number.lstrip("-").isdigit() else float(number))
        elif boolean:
            elements.append(boolean.lower() == "true")
        else:
            elements.append(single_quoted or double_quoted.replace('\\"', '"'))
    return elements


def _flatten_list(value: Any) -> list[Any]:
    """Return the elements, also of nested lists, as Python values."""
    if not isinstance(value, _LIST_TYPES):
        return [value.item() if isinstance(value, np.generic) else value]
    return [element for child in value for element in _flatten_list(child)]


def _are_indicators(lists: Sequence[list[Any]]) -> bool:
    """Test for vectors of 0 and 1 that have one length, of at least 2."""
    lengths = set(map(len, lists))
    if len(lengths) != 1 or lengths == {1}:
        return False
    return all(element in (0, 1) for elements in lists for element in elements)


def _decode_one_hot(elements: list[Any]) -> Any:
    if sum(elements) > 1:
        return json.dumps(elements)
    return elements.index(1) if any(elements) else None


def _select_label(elements: list[Any]) -> Any:
    labels = [element for element in elements if element not in (None, "")]
    if any(label != labels[0] for label in labels):
        return json.dumps(labels, ensure_ascii=False, default=str)
    return labels[0] if labels else None
