"""`mda adapt`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from mda.cli import options
from mda.cli.console import say
from mda.cli.imports import freeze_imports
from mda.cli.options import flag, option
from mda.errors import InputError
from mda.registry import DEFAULT_METHOD
from mda.wording import plural


def adapt(
    context: Context,
    files: Annotated[list[Path], Argument(metavar="SOURCE... TARGET")],
    out: options.OutputFile,
    method: Annotated[str, option("A method from `mda methods`.", "NAME")] = DEFAULT_METHOD,
    save: Annotated[Path | None, option("Save the model, for `mda predict`.", "MODEL")] = None,
    settings: options.Settings = None,
    terms: options.Terms = None,
    encoder: options.Encoder = None,
    shares: Annotated[
        str | None, option("The target's class proportions, if known.", "CLASS=P,...")
    ] = None,
    metric: Annotated[
        str | None,
        option("What to optimise: accuracy (the default), balanced-accuracy or macro-f1.", "NAME"),
    ] = None,
    ask: Annotated[int, option("Select N rows to label (active learning).", "N")] = 0,
    use_labels: Annotated[bool, flag("--use-labels", "Train on the target's labels too.")] = False,
    explain: Annotated[bool, flag("--explain", "List each prediction's top features.")] = False,
    compact: Annotated[bool, flag("--compact", "Save a distilled linear model.")] = False,
    keep_layers: Annotated[
        bool, flag("--keep-layers", "Never approximate a small target's layers by a linear model.")
    ] = False,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    features: options.FeatureColumns = None,
    categorical: options.CategoricalColumns = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    unlabelled: options.Unlabelled = None,
    classes: options.Classes = "",
    verbatim: options.Verbatim = False,
    plugins: options.Plugins = None,
    device: options.Device = "cpu",
) -> None:
    """Train on the labelled SOURCE files, and label TARGET."""
    with freeze_imports():
        from mda.cli.next_command import suggest_next_step
        from mda.cli.progress import live_stages
        from mda.cli.summary import build_summary
        from mda.cli.summary_format import print_summary
        from mda.data.columns import Columns
        from mda.inference.adapting import adapt

    if compact and not save:
        raise InputError("--compact applies to the saved model. Add --save MODEL.")
    if len(files) < 2:
        raise InputError("Give one or more labelled source files, and then the target file.")
    with live_stages():
        result = adapt(
            files[:-1],
            files[-1],
            out=out,
            method=method,
            save=save,
            settings=options.parse_settings(settings),
            n_terms=terms,
            encoder=encoder,
            shares=shares,
            metric=metric,
            ask=ask,
            use_labels=use_labels,
            explain=explain,
            compact=compact,
            keep_layers=keep_layers,
            columns=Columns(
                text,
                label,
                features=options.parse_names(features),
                categorical=options.parse_names(categorical),
            ),
            encoding=options.per_file(encoding),
            sheet=options.per_file(sheet),
            unlabelled=unlabelled or (),
            classes=options.comma_list(classes),
            verbatim=verbatim,
            plugins=plugins or (),
            device=device,
        )
    lines = build_summary(result)
    if next_step := suggest_next_step(result, _get_explicit_arguments(context)):
        lines["Next"] = next_step
    print_summary(lines)
    say(
        f"Wrote {plural(len(result.table), 'row')} to {out}"
        + (f", and the model to {save}" if save else "")
    )


def _get_explicit_arguments(context: Context) -> dict[str, Any]:
    """Return the files, and the options that differ from their defaults, by command-line name."""
    arguments = {}
    for parameter in context.command.params:
        value = context.params[str(parameter.name)]
        if value != parameter.default:
            arguments[parameter.opts[0]] = value
    return arguments
