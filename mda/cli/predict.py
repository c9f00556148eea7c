"""`mda predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from mda.cli import options
from mda.cli.console import say
from mda.cli.imports import freeze_imports
from mda.cli.summary_format import format_class_shares, print_summary
from mda.wording import plural

if TYPE_CHECKING:
    from mda.inference.prediction_summary import PredictionSummary

MIN_RELIABLE_ROWS = 20


def predict(
    model: Annotated[Path, Argument(metavar="MODEL")],
    file: Annotated[Path, Argument(metavar="FILE")],
    out: options.OutputFile,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    unlabelled: options.Unlabelled = None,
    verbatim: options.Verbatim = False,
    device: options.Device = "cpu",
) -> None:
    """Label FILE with a MODEL that `mda adapt --save` wrote, and check it for drift."""
    with freeze_imports():
        from mda.cli.progress import live_stages
        from mda.data.columns import Columns
        from mda.inference.predicting import predict

    with live_stages():
        summary = predict(
            model,
            file,
            out,
            columns=Columns(text, label),
            encoding=options.per_file(encoding),
            sheet=options.per_file(sheet),
            unlabelled=unlabelled or (),
            verbatim=verbatim,
            device=device,
        )
    print_summary(_format_summary(summary))
    say(f"Wrote {plural(summary, 'row')} to {out}")


def _format_summary(summary: "PredictionSummary") -> dict[str, str]:
    lines = {"Predicted class shares": format_class_shares(summary.shares)}
    if summary.drift is None:
        lines["Drift"] = "not checked: the model holds no statistics of its target's features"
    elif summary.drift:
        lines["Drift"] = "detected: see the warning"
    else:
        lines["Drift"] = "none detected"
        if summary < MIN_RELIABLE_ROWS:
            lines["Drift"] += ", but with so few rows only extreme drift is detectable"
    if score := summary.scored:
        lines["Accuracy"] = (
            f"{score.accuracy:.1%}; {score.low:.1%} to {score.high:.1%} on "
            f"{plural(score.n_rows, 'label')}"
        )
        lines["Balanced accuracy"] = f"{score.balanced_accuracy:.1%}"
        if score.unknown_count:
            count = plural(score.unknown_count, "row")
            lines["Unknown labels"] = f"{count} outside the model's classes, counted as errors"
    elif summary.unscored_cause:
        lines["Not scored"] = summary.unscored_cause
    return lines
