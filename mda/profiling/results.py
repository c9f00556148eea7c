"""A finished profile: every fit that was measured, and the figures drawn from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mda.evaluation.results import Run

#: One row per fit. A figure that was not measured is missing (NaN).
COLUMNS = {
    "study": "warm-up, repeat, curve, rows or features",
    "method": "name of the method",
    "weighting": "term weighting",
    "seed": "seed of every random_state",
    "rows": "rows in the fit",
    "features": "columns of the method's input",
    "epoch_limit": "the limit on epochs, where the profile set one",
    "converged": "false if a limit on epochs ended the fit",
    "fit_seconds": "time to weight the terms and to fit the method with its head",
    "peak_bytes": "the most memory that the fit's arrays held on the device",
    "accuracy": "on the target's test rows, 0 to 1",
}
AXES = ("rows", "features")


@dataclass(frozen=True)
class Profile:
    """The first method in `fits` is the reference, whose speed-up over the others is reported."""

    run: Run
    pair: str
    fits: pd.DataFrame

    def study(self, name: str, method: str) -> pd.DataFrame:
        return self.fits[(self.fits["study"] == name) & (self.fits["method"] == method)]

    def scaling(self, method: str, axis: str) -> pd.Series:
        """Seconds by number of rows or of features, up to the median of the repeats."""
        fits = pd.concat([self.study(axis, method), self.study("repeat", method)])
        return fits.groupby(axis)["fit_seconds"].median()

    def curve(self, method: str) -> pd.DataFrame:
        """The fits with a limit on epochs, shortest first."""
        return self.study("curve", method).sort_values("epoch_limit")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per method. `speedup_to_equal` is missing where that accuracy was not reached."""
        repeats = self.fits[self.fits["study"] == "repeat"].groupby("method", sort=False)
        table = repeats.agg(
            weighting=("weighting", "first"),
            repeats=("seed", "size"),
            converged=("converged", "all"),
            fit_seconds=("fit_seconds", "median"),
            fit_seconds_min=("fit_seconds", "min"),
            fit_seconds_max=("fit_seconds", "max"),
            accuracy=("accuracy", "median"),
            accuracy_min=("accuracy", "min"),
            accuracy_max=("accuracy", "max"),
        )
        table["peak_bytes"] = self.fits.groupby("method")["peak_bytes"].max()
        goal, unit = table.iloc[0][["accuracy", "fit_seconds"]]
        table["seconds_to_equal"] = table["fit_seconds"].where(table["accuracy"] >= goal)
        table["epochs_to_equal"] = np.nan
        for method in table.index[1:]:
            curve = self.curve(method)
            if len(reached := curve[curve["accuracy"] >= goal]):
                first = reached[["fit_seconds", "epoch_limit"]].to_numpy()[0]
                table.loc[method, ["seconds_to_equal", "epochs_to_equal"]] = first
        table["speedup_to_end"] = table["fit_seconds"] / unit
        table["speedup_to_equal"] = table["seconds_to_equal"] / unit
        for axis in AXES:
            table[f"{axis}_exponent"] = [_exponent(self.scaling(m, axis)) for m in table.index]
        return table


def _exponent(seconds: pd.Series) -> float:
    """The slope of log time against log size."""
    if len(seconds) < 2:
        return float("nan")
    return float(np.polyfit(np.log(seconds.index), np.log(seconds), 1)[0])
