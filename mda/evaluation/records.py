"""The stored format of results: the name and the type of each field in the JSON files.

The names here and in `results.COLUMNS` are the format. They are independent of Python names.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from mda.evaluation.results import METRIC_COLUMNS, Run

FORMAT = 2

type Record = dict[str, Any]
type Schema = Mapping[str, Callable[[Any], bool]]


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_text_object(value: Any) -> bool:
    return _is_object(value) and all(map(_is_text, value.values()))


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= sys.maxsize


def _is_number(value: Any) -> bool:
    return type(value) is float or _is_count(value)


def _is_fraction(value: Any) -> bool:
    return _is_number(value) and -1e-9 <= value <= 1 + 1e-9  # An interval's end has rounding error.


def _is_duration(value: Any) -> bool:
    return _is_number(value) and 0 <= value < sys.maxsize


def _is_key(value: Any) -> bool:
    return _is_text(value) and bool(re.fullmatch(r"[\w-]{1,64}", value, re.ASCII))


def _is_sweep(value: Any) -> bool:
    try:
        return value == "" or _is_object(json.loads(value))
    except (ValueError, TypeError):
        return False


def _is_metric(value: Any) -> bool:
    return _is_text(value) and value in METRIC_COLUMNS


def _is_class_counts(value: Any) -> bool:
    """Whether `value` is a list of [label, count]."""
    return isinstance(value, list) and all(
        isinstance(item, list) and len(item) == 2 and _is_count(item[1]) for item in value
    )


def _allow_null(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or is_valid(value)


#: run.json's "run": for each stored name, the attribute of `Run` and its validator.
_RUN_FIELDS = {
    "dataset": ("dataset", _is_text),
    "fingerprint": ("fingerprint", _is_text),
    "protocol": ("protocol", _is_text),
    "selection": ("selection", _is_text),
    "target_labels": ("target_labels", _is_count),
    "command": ("command", _is_text),
    "citations": ("citations", _is_text_object),
    "versions": ("versions", _is_text_object),
    "hardware": ("hardware", _is_object),
    "conditions": ("conditions", _is_text_object),
    "metric": ("metric", _is_metric),
}
#: Each of run.json's "rows".
_ROW_SCHEMA: Schema = {
    "seed": _is_count,
    "cell": _is_key,
    "baseline": _allow_null(_is_key),
    "in_domain": _allow_null(_is_key),
    "sweep": _is_sweep,
    "target_labels": _is_count,
}
#: Every file in cells/.
_CELL_SCHEMA: Schema = {
    "method": _is_text,
    "source": _is_text,
    "target": _is_text,
    "status": lambda value: value in ("ok", "skipped", "failed"),
    "reason": _is_text,
    "warning": _is_text,
    "traceback": _is_text,
}
#: The further fields of a cell whose status is "ok".
_SCORE_SCHEMA: Schema = {
    "accuracy": _is_fraction,
    "accuracy_low": _is_fraction,
    "accuracy_high": _is_fraction,
    "balanced_accuracy": _allow_null(_is_fraction),
    "macro_f1": _is_fraction,
    "auroc": _allow_null(_is_fraction),
    "f1": _allow_null(_is_fraction),
    "balance": _allow_null(_is_fraction),
    "n_test": _is_count,
    "class_counts": _allow_null(_is_class_counts),
    "split_seed": _is_count,
    "a_distance": _allow_null(_is_number),
    "validation": _allow_null(_is_number),
    "weighting": _is_text,
    "fit_seconds": _is_duration,
    "predict_seconds": _is_duration,
    "params": _is_object,
    "settings": _is_object,
    "fold_settings": _allow_null(lambda value: isinstance(value, list)),
    "rerun": _allow_null(_is_text),
    "right": lambda value: _is_text(value) and not value.strip("01"),
    "predictions": lambda value: isinstance(value, list),
}
#: The values of the fields that a record may omit.
_DEFAULTS: Record = {
    **{name: {} for name in ["citations", "versions", "hardware", "conditions"]},
    **dict.fromkeys(["sweep", "warning", "traceback"], ""),
    **dict.fromkeys(["auroc", "f1", "balance", "validation", "fold_settings"]),
}


def migrate_format_1(stored: Record) -> Record:
    """Return a file of format 1 with the fields of format 2. The decoders validate the result."""
    run, rows = stored.get("run"), stored.get("rows")
    if isinstance(run, dict) and isinstance(rows, list) and all(map(_is_object, rows)):
        rows = [row | {"target_labels": run.get("target_labels")} for row in rows]
        return stored | {"run": run | {"metric": "accuracy"}, "rows": rows}
    # The test labels are not stored, so balanced accuracy cannot be recovered.
    return stored | {"balanced_accuracy": None, "class_counts": None, "split_seed": 0}


def encode_run(run: Run) -> Record:
    return {name: getattr(run, attribute) for name, (attribute, _) in _RUN_FIELDS.items()}


def decode_run(stored: Any) -> Run:
    schema = {name: is_valid for name, (_, is_valid) in _RUN_FIELDS.items()}
    fields = _decode_fields(stored, schema)
    return Run(**{attribute: fields[name] for name, (attribute, _) in _RUN_FIELDS.items()})


def decode_rows(stored: Any) -> list[Record]:
    if not isinstance(stored, list):
        raise ValueError("the field 'rows' is not a list")
    return [_decode_fields(row, _ROW_SCHEMA) for row in stored]


def decode_cell(stored: Any) -> Record:
    record = _decode_fields(stored, _CELL_SCHEMA)
    if record["status"] == "ok":
        record |= _decode_fields(stored, _SCORE_SCHEMA)
        if len(record["right"]) != record["n_test"]:
            raise ValueError("the length of the field 'right' is not n_test")
    return record


def _decode_fields(stored: Any, schema: Schema) -> Record:
    """Return the fields of `schema`. Raises `ValueError` if one is missing or invalid."""
    if not _is_object(stored):
        raise ValueError("a JSON object is missing or invalid")
    fields = _DEFAULTS | stored
    for name, is_valid in schema.items():
        if name not in fields or not is_valid(fields[name]):
            raise ValueError(f"the field {name!r} is missing or invalid")
    return {name: fields[name] for name in schema}
