"""The closing tables, as Markdown that also reads well in a terminal."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from benchmarks.operations import gemm_rate
from mda.evaluation.provenance import hardware, versions
from mda.linalg.backend import open_device

LEGEND = """\
Times are the best of a few rounds, or of one for long jobs. GPU times follow a warm-up round and
include waiting for the device. The roofline is the job's minimum operation count, from
benchmarks/operations.py, divided by the float32 GEMM rate of this run."""


@dataclass
class Figure:
    case: str
    seconds: float
    share: float | None
    notes: dict

    def cells(self, baseline):
        ratio = self.seconds / baseline.seconds
        relative = f"{ratio:,.2f}× the time" if ratio >= 1 else f"{1 / ratio:,.2f}× faster"
        return [
            self.case,
            f"{1000 * self.seconds:.3g} ms" if self.seconds < 0.1 else f"{self.seconds:.3f} s",
            "baseline" if self is baseline else relative,
            "" if self.share is None else f"{self.share:.0%}",
            ", ".join(f"{name} {value}" for name, value in self.notes.items()),
        ]


def table(rows):
    """The first row is the header. A column that is empty below it is left out."""
    columns = [[str(cell) for cell in column] for column in zip(*rows, strict=True)]
    columns = [(column, max(map(len, column))) for column in columns if any(column[1:])]
    padded = [[cell.ljust(n) for cell in (top, "-" * n, *rest)] for (top, *rest), n in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


def machine(device):
    facts = hardware(device) | versions()
    if device == "cuda":
        runtime = open_device(device).cuda.runtime
        facts["gpu memory"] = f"{runtime.memGetInfo()[1] / 2**30:.0f} GiB"
        facts["CUDA of the driver"] = runtime.driverGetVersion()
        facts["CUDA runtime"] = runtime.runtimeGetVersion()
        with suppress(OSError, subprocess.CalledProcessError):
            query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
            facts["driver"] = subprocess.check_output(query, text=True).partition("\n")[0]
    return facts | {"float32 GEMM": f"{gemm_rate(device) / 1e9:,.0f} GFLOP/s"}


def markdown(groups, outcomes, device, command):
    """`groups` holds lists of figures by title, and `outcomes` pytest's reports by outcome."""
    parts = [
        "# Benchmarks",
        f"Made on {date.today()} by `{command}`.",
        table([("Machine", ""), *machine(device).items()]),
        table([("Tests", "Passed", "Failed", "Errors", "Skipped"), *_counts(outcomes)]),
        *(f"Failed: `{r.nodeid}`" for kind in ("failed", "error") for r in outcomes.get(kind, ())),
        LEGEND,
    ]
    for title, figures in groups.items():
        header = "Case", "Time", "Ratio", "Fraction of the roofline", "Notes"
        parts += [f"## {title}", table([header, *(f.cells(figures[0]) for f in figures)])]
    return "\n\n".join(parts) + "\n"


def _counts(outcomes):
    for folder in ("tests/", "benchmarks/"):
        kinds = (outcomes.get(kind, ()) for kind in ("passed", "failed", "error", "skipped"))
        counts = [sum(report.nodeid.startswith(folder) for report in kind) for kind in kinds]
        if any(counts):
            yield folder, *counts
