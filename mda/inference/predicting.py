"""`predict`: apply a saved model to a file of any size."""

import warnings
from collections.abc import Iterator
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mda import progress
from mda.data.columns import Columns
from mda.errors import InputError
from mda.files import expand_user
from mda.inference.adapt_command import format_adapt_command, inherit_read_options
from mda.inference.drift import DriftWarning
from mda.inference.output_columns import build_output_columns, unescape_output
from mda.inference.output_file import OverwriteGuard
from mda.inference.prediction_summary import PredictionSummary, SummaryAccumulator
from mda.io.read_options import PerFile, ReadOptions
from mda.io.table import Table
from mda.io.tables import DEFAULT_COLUMNS, read_batches
from mda.io.writing import check_output, format_escape_notice, write_table
from mda.serialization.model import Model
from mda.serialization.model_file import load_model
from mda.wording import plural


def predict(
    model: Model | str | Path,
    file: str | Path,
    out: str | Path,
    *,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: PerFile = None,
    sheet: PerFile = None,
    unlabelled: Any = (),
    verbatim: bool = False,
    device: str = "cpu",
) -> PredictionSummary:
    """Write the rows of `file` to `out` with the columns that `adapt` adds, one batch at a time.

    Warns with `DriftWarning` if the rows differ from the target that the model was adapted to.

    Parameters
    ----------
    model : Model or path
    file, out : path
    columns, encoding, sheet, unlabelled, verbatim, device
        As for `adapt`. The label column and `unlabelled` default to those that `adapt` was given.

    Returns
    -------
    PredictionSummary
        The number of rows, with the class shares, the drift and the accuracy as attributes.
    """
    if not isinstance(file, str | PathLike):
        raise InputError(
            f"predict takes the path of a file, not a {type(file).__name__}. "
            "For rows in memory, call the model's predict method."
        )
    input_path, output_path = expand_user(file), expand_user(out)
    model_paths = [] if isinstance(model, Model) else [Path(model)]
    check_output(output_path, [input_path, *model_paths])
    loaded_model = model.to(device) if isinstance(model, Model) else load_model(model, device)
    read_options = inherit_read_options(
        ReadOptions(columns, encoding, sheet, unlabelled), loaded_model.adapt_arguments, input_path
    )
    batches = read_batches(
        input_path, read_options, schema=loaded_model.layout, known_labels=loaded_model.classes
    )
    first_batch = next(batches)
    guard = OverwriteGuard(output_path, first_batch.schema.text, read_options.columns.label)
    accumulator = SummaryAccumulator(loaded_model)

    def label_batches() -> Iterator[pd.DataFrame]:
        for batch in chain([first_batch], batches):
            frame = _label_batch(loaded_model, unescape_output(batch, verbatim), accumulator)
            guard.add_input(batch.frame)
            guard.add_output(frame)
            yield frame
        # Until this generator ends, the rows are only in a temporary file.
        guard.check_entered_values()
        guard.check_predictions()

    escaped_count = write_table(label_batches(), output_path, verbatim=verbatim)

    summary = accumulator.build_summary()
    if escaped_count:
        warnings.warn(f"{out}: {format_escape_notice(escaped_count)}.", stacklevel=2)
    if summary.rejected_count:
        warnings.warn(f"{file}: {format_rejection_notice(summary.rejected_count)}.", stacklevel=2)
    if summary.drift:
        shifts = "".join(f"  {shift}\n" for shift in summary.drift)
        command = format_adapt_command(
            loaded_model.adapt_arguments, input_path, output_path, read_options
        )
        warnings.warn(
            f"{file} shows drift from the target that the model was adapted to:\n{shifts}"
            f"Its labels and probabilities may be unreliable. To adapt again, run\n  {command}",
            DriftWarning,
            stacklevel=2,
        )
    return summary


def _label_batch(model: Model, batch: Table, accumulator: SummaryAccumulator) -> pd.DataFrame:
    X = model.features(batch.documents)
    prediction, is_rejected = model.predict_with_mask(batch.documents, X)
    accumulator.update(batch, X, prediction, is_rejected)
    progress.report("Labelling rows", accumulator.row_count)
    return batch.with_columns(**build_output_columns(model, prediction, is_rejected))


def format_rejection_notice(row_count: int) -> str:
    return f"{plural(row_count, 'row')} had no text or too few known words, and got a score of 0"
