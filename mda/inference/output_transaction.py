"""The two files that `adapt` writes: checks of their paths, and an all-or-nothing write."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from mda.errors import InputError
from mda.features.views import get_terms
from mda.files import atomic, resolve_path
from mda.inference.single_document_terms import REDACTED_TERM
from mda.io.writing import check_output, write_batches
from mda.serialization.model import Model
from mda.serialization.model_file import check_model_path, write_model


def check_paths(inputs: list[Any], output_path: Path | None, model_path: Path | None) -> None:
    input_paths = [Path(path) for path in inputs if isinstance(path, str | Path)]
    if output_path and model_path:
        shorter, longer = sorted(map(resolve_path, (output_path, model_path)))
        if longer.is_relative_to(shorter):
            raise InputError("The labelled file and the model need different names.")
    if output_path:
        check_output(output_path, input_paths)
    if model_path:
        check_model_path(model_path, input_paths)


def write_outputs(
    frame: pd.DataFrame,
    output_path: Path | None,
    model: Model | None,
    model_path: Path | None,
    verbatim: bool,
) -> int:
    """Write both files or neither. Return the number of escaped cells."""
    escaped_count = 0
    with ExitStack() as transaction:
        if output_path:
            temporary_path = transaction.enter_context(atomic(output_path))
            escaped_count = write_batches([frame], temporary_path, verbatim)
        if model_path and model:
            if REDACTED_TERM in get_terms(model.views):
                warnings.warn(
                    f"{model_path} stores no term that occurs in only one distinct text. These "
                    "labels depend on such terms, so the saved model will not reproduce them. "
                    "Train it on more distinct texts.",
                    stacklevel=3,
                )
            write_model(model, transaction.enter_context(atomic(model_path)))
    return escaped_count
