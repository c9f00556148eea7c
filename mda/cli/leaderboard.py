"""`mda leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

from mda.cli import options
from mda.cli.console import say
from mda.cli.imports import freeze_imports
from mda.cli.options import option
from mda.cli.report import print_results
from mda.errors import InputError
from mda.stopping import Terminated, cleaning_up_on_sigterm


@cleaning_up_on_sigterm()  # Idle workers outlive the last fit, until this process exits.
def leaderboard(
    dataset: Annotated[
        str, option("Names from `mda datasets`, `suite`, tables or directories.", "A,B")
    ] = "amazon",
    methods: Annotated[str, option("Methods or groups, from `mda methods`.", "A,B")] = "default",
    pairs: Annotated[
        str | None,
        option(
            "Source:target pairs, such as books:kitchen,books+dvd:kitchen, or leave-one-out. "
            "With --protocol in-domain, domain names. [default: all]",
            "S:T,...",
        ),
    ] = None,
    protocol: Annotated[
        str, option("Evaluation protocol.", "inductive|transductive|all-rows|in-domain")
    ] = "inductive",
    select: Annotated[
        str,
        option(
            "Model selection: default, source-cv, reverse, importance-weighted, ensemble "
            "or oracle.",
            "NAME",
        ),
    ] = "default",
    metric: Annotated[
        str, option("Metric to rank by.", "accuracy|balanced-accuracy|macro-f1")
    ] = "accuracy",
    seeds: Annotated[
        str, option("Number of seeds, or a list: 3,4 (or 3, for seed 3 alone).", "N")
    ] = "1",
    settings: options.Settings = None,
    sweep: Annotated[
        list[str] | None,
        option(
            "Run each value of a parameter, or of source-rows, target-labels or terms. "
            "May be repeated.",
            "[METHOD.]NAME=A,B",
        ),
    ] = None,
    terms: options.Terms = None,
    encoder: options.Encoder = None,
    source_rows: Annotated[int | None, option("Maximum labelled rows of each source.", "N")] = None,
    source_shares: Annotated[
        str | None, option("Resample each source to these class proportions.", "CLASS=P,...")
    ] = None,
    target_shares: Annotated[
        str | None, option("Resample the target to these class proportions.", "CLASS=P,...")
    ] = None,
    target_labels: Annotated[int, option("Number of labelled target train rows.", "N")] = 0,
    plugins: options.Plugins = None,
    device: options.Device = "cpu",
    jobs: Annotated[
        int | None, option("Worker processes; -1 for one per core. [default: automatic]", "N")
    ] = None,
    scheduler: Annotated[str | None, option("Run on this Dask scheduler.", "ADDRESS")] = None,
    out: Annotated[
        Path | None, option("Where to store results. [default: results/DATASET]", "DIR")
    ] = None,
    plot_features: Annotated[
        bool, options.flag("--plot-features", "Plot source and target before and after a method.")
    ] = False,
    text: options.TextColumn = None,
    label: options.LabelColumn = None,
    domain: Annotated[str | None, option("Domain column of a table.", "COLUMN")] = None,
    split: Annotated[str | None, option("Train/test column of a table.", "COLUMN")] = None,
    features: options.FeatureColumns = None,
    categorical: options.CategoricalColumns = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    unlabelled: options.Unlabelled = None,
    classes: options.Classes = "",
) -> None:
    """Rank methods across domains or in-domain. The same command resumes an interrupted run."""
    with freeze_imports():
        from mda.benchmarking import leaderboard
        from mda.cli.progress import live_leaderboard
        from mda.data.columns import Columns
        from mda.io.compression import get_stem

    try:
        numbers = [int(seed) for seed in options.comma_list(seeds)]
    except ValueError as error:
        raise InputError(f"--seeds takes a number or a list of numbers, not {seeds!r}.") from error
    names = [dataset] if Path(dataset).exists() else options.comma_list(dataset)
    out = out or Path("results", "+".join(get_stem(Path(name).resolve()) for name in names))
    try:
        with live_leaderboard() as watch:
            table = leaderboard(
                dataset,
                methods,
                pairs=pairs,
                protocol=protocol,
                select=select,
                metric=metric,
                seeds=numbers if "," in seeds else sum(numbers),
                settings=options.parse_settings(settings),
                sweep=options.parse_sweep(sweep),
                n_terms=terms,
                encoder=encoder,
                source_rows=source_rows,
                source_shares=source_shares,
                target_shares=target_shares,
                target_labels=target_labels,
                plugins=plugins or (),
                device=device,
                jobs=jobs,
                scheduler=scheduler,
                out=out,
                plot_features=plot_features,
                watch=watch,
                columns=Columns(
                    text,
                    label,
                    domain,
                    split,
                    options.parse_names(features),
                    options.parse_names(categorical),
                ),
                encoding=options.per_file(encoding),
                sheet=options.per_file(sheet),
                unlabelled=unlabelled or (),
                classes=options.comma_list(classes),
            )
    except (KeyboardInterrupt, Terminated) as stop:
        say(f"Stopped. Finished results are stored in {out}. Repeat the command to resume.")
        raise typer.Exit(143 if isinstance(stop, Terminated) else 130) from None
    print_results(out)
    if (table["status"] == "failed").any():
        say(f"Some cells failed. Their records under {out} hold the tracebacks.", "red")
        raise typer.Exit(1)
    if (table["status"] == "skipped").all():
        say("Every cell was skipped, so there is no result.", "red")
        raise typer.Exit(1)
