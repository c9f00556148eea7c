"""Chen et al.'s speed comparison: five mSDA layers against one SDA layer, on all Amazon rows.

    python -m benchmarks.reports.paper_speed              SDA runs until its rule stops it
    python -m benchmarks.reports.paper_speed --epochs 3   SDA is cut short, and the page says so

It writes paper.json and paper.md in reports/profile. Run it on an otherwise idle machine.
"""

import argparse
import json
import shlex
import sys
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import mda
from benchmarks.reports.pages import REPORTS, markdown
from benchmarks.reports.tuning import reduce_rank
from mda.data.corpus import concatenate
from mda.evaluation.provenance import hardware
from mda.report.wording import duration
from mda.wording import plural
from mda_baselines import SDA

#: Chen et al., JMLR 2015, section 7.1: the seconds that mSDA is under and SDA over, and the ratio.
PAPER_MSDA, PAPER_SDA, PAPER_RATIO = 120, 5 * 3600, 180
N_LAYERS = 5
#: Smaller minibatches are timed over this many steps.
SMALL_BATCHES, N_STEPS = (1, 16, 64), 30

PAGE = """\
# The paper's speed comparison

    {command}

Chen et al. (JMLR 2015, section 7.1) time five mSDA layers against one SDA layer on all 27,677
Amazon reviews with 5,000 features, leaving out the SVM. Here each is fitted once on {rows:,} binary
rows of {features:,} features, and no label is read.

{headline}

{ending}

## What accounts for the difference

A dense mSDA layer takes 1.5nd² + d³/2 multiply-adds, and an SDA epoch 3nd². So the speed-up is set
by how many epochs SDA runs, and by each method's fraction of the processor's peak rate. The paper
does not state its epochs, so we cannot say how its time divides between the two.

- **Epochs.** One epoch here takes {epoch}, or {epoch_ratio:.2g} times the whole mSDA fit. The
  paper's {paper_ratio}× would be {epochs_needed:,.0f} such epochs. See
  [what longer training gains](../tuning/README.md#how-long-sda-trains).
- **Batch size.** Each step rewrites all d² weights, however few rows it holds. The
  table times {n_steps} steps of SGD with momentum at each size, and scales that up to an epoch.

{batches}

The paper's times come from other code and other hardware, so only the speed-ups compare.

{hardware}
"""


def all_rows(n_features, n_rows):
    corpus = reduce_rank(mda.load_dataset("amazon"), n_features)
    X = concatenate([domain.labelled.documents for domain in corpus.domains.values()]).sign()
    return X[np.random.default_rng(0).permutation(X.shape[0])[:n_rows]]


def seconds_of(work, *args):
    start = perf_counter()
    work(*args)
    return perf_counter() - start


def time_sda(X, **settings):
    """The whole fit's seconds, each training pass's, and whether the rule ended it."""
    passes = []

    class Timed(SDA):
        def epoch(self, model, rows, generator, optimizers=()):
            start = perf_counter()
            loss = super().epoch(model, rows, generator, optimizers)
            passes.extend([perf_counter() - start] if optimizers else [])
            return loss

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seconds = seconds_of(Timed(**settings).fit, X)
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return {"seconds": seconds, "epochs": passes, "converged": converged}


def seconds_a_row(X, batch_size):
    sample = X[: N_STEPS * batch_size]
    plain = {"optimizer": "momentum", "validation_fraction": 0.0, "max_epochs": 1}
    # The rate does not change the time, and the default one may diverge on so few rows a step.
    timed = time_sda(sample, batch_size=batch_size, learning_rate=1e-5, **plain)
    return timed["epochs"][0] / sample.shape[0]


def measure(X, max_epochs):
    mda.MSDA(n_layers=2).fit(X[:500, :500])  # Starts the thread pools.
    return {
        "rows": X.shape[0],
        "features": X.shape[1],
        "seconds_a_row": {size: seconds_a_row(X, size) for size in SMALL_BATCHES},
        "msda": seconds_of(mda.MSDA(n_layers=N_LAYERS).fit, X),
        "sda": time_sda(X, max_epochs=max_epochs),
        "hardware": hardware(),
    }


def page(found):
    msda, sda, n_epochs = found["msda"], found["sda"], len(found["sda"]["epochs"])
    epoch, at_least = float(np.median(sda["epochs"])), "" if sda["converged"] else "over "
    headline = {
        "The paper, 12 cores": [
            f"under {PAPER_MSDA // 60} minutes",
            f"over {PAPER_SDA // 3600} hours",
            "not stated",
            f"{PAPER_RATIO}×",
        ],
        f"Here, {plural(found['hardware']['threads'], 'thread')}": [
            duration(msda),
            at_least + duration(sda["seconds"]),
            f"{at_least}{n_epochs}",
            f"{at_least}{sda['seconds'] / msda:.1f}×",
        ],
    }
    columns = ["mSDA, 5 layers", "SDA, 1 layer", "SDA's epochs", "Speed-up"]
    epochs = pd.Series(found["seconds_a_row"]).rename_axis("Batch size") * found["rows"]
    batches = {
        "Extrapolated epoch time": epochs.map(duration),
        f"Epochs that would give {PAPER_RATIO}×": PAPER_RATIO * msda / epochs,
    }
    return PAGE.format(
        command=found["command"],
        rows=found["rows"],
        features=found["features"],
        headline=markdown(pd.DataFrame(headline, columns).T.rename_axis("")),
        ending="SDA ran with its default settings, until convergence."
        if sda["converged"]
        else f"SDA was stopped after {plural(n_epochs, 'epoch')}, so its time is a lower bound.",
        epoch=duration(epoch),
        epoch_ratio=epoch / msda,
        paper_ratio=PAPER_RATIO,
        epochs_needed=PAPER_RATIO * msda / epoch,
        n_steps=N_STEPS,
        batches=markdown(pd.DataFrame(batches)),
        hardware="; ".join(f"{name}: {value}" for name, value in found["hardware"].items()),
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--epochs", type=int, default=SDA().max_epochs, help="SDA's limit")
    parser.add_argument("--features", type=int, help="keep only this many, for a trial")
    parser.add_argument("--rows", type=int, help="keep only this many, for a trial")
    parser.add_argument("--out", type=Path, default=REPORTS / "profile")
    parser.add_argument("--page-only", action="store_true", help="time nothing")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    record = args.out / "paper.json"
    if not args.page_only:
        command = shlex.join(["python", "-m", "benchmarks.reports.paper_speed", *sys.argv[1:]])
        found = {"command": command} | measure(all_rows(args.features, args.rows), args.epochs)
        record.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
    print(text := page(json.loads(record.read_text(encoding="utf-8"))))
    (args.out / "paper.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
