"""`mda profile`."""

from pathlib import Path
from typing import Annotated

from mda.cli import options
from mda.cli.console import console, say
from mda.cli.imports import freeze_imports
from mda.cli.options import option


def profile(
    dataset: options.Dataset = "amazon",
    methods: Annotated[str, option("Methods; the first is the reference.", "A,B")] = "msda,sda",
    pair: Annotated[
        str | None,
        option("Source:target pair. [default: the first]", "S:T", "--pair", "--pairs"),
    ] = None,
    protocol: Annotated[
        str, option("Evaluation protocol.", "inductive|transductive|all-rows")
    ] = "inductive",
    features: Annotated[
        int | None, option("Keep only the most frequent terms.", "N", "--terms", "--features")
    ] = None,
    encoder: options.Encoder = None,
    repeats: Annotated[int, option("Timed fits of each method.", "N")] = 3,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    device: options.Device = "cpu",
    threads: Annotated[int | None, option("CPU threads. [default: all]", "N")] = None,
    out: Annotated[Path, option("Where to write the tables and plots.", "DIR")] = Path(
        "results/profile"
    ),
) -> None:
    """Compare methods' fit time, memory and accuracy on one pair."""
    with freeze_imports():
        from mda.cli.progress import live_stages
        from mda.profiling.measuring import profile
        from mda.report.profile import open_profile_directory, profile_table, write_profile

    outputs = open_profile_directory(out, inputs=[Path(dataset)])
    with live_stages():
        result = profile(
            dataset,
            methods,
            pair=pair,
            protocol=protocol,
            features=features,
            encoder=encoder,
            repeats=repeats,
            settings=options.parse_settings(settings),
            plugins=plugins or (),
            device=device,
            threads=threads,
        )
    console().print(profile_table(result))
    write_profile(result, outputs)
    say(f"Wrote profile.md, summary.csv, fits.csv, profile.json and three plots in {out}")
