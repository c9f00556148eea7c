"""The tables of reports/fine-tune: a frozen encoder under msda-st, against training all of it.

python -m benchmarks.reports.fine_tune
"""

import os
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

import numpy as np
import pandas as pd

import mda
from benchmarks.reports.pages import REPORTS, publish
from mda_baselines.fine_tune import FineTunedEncoder

PAGE, ENCODER = REPORTS / "fine-tune" / "README.md", FineTunedEncoder().encoder
SOURCE, TARGETS, RATES = "books", ("kitchen", "dvd", "electronics"), (2e-5, 5e-5, 1e-4)


def held_out_accuracy(rate):
    """On another corpus's train rows."""
    rows = mda.load_dataset("movies").domains["rotten-tomatoes"].train
    model = FineTunedEncoder(learning_rate=rate, validation_fraction=0.4)
    return 100 * max(model.fit(rows.documents, rows.labels).validation_scores_)


def frozen(source, target):
    tables = (pd.DataFrame({"text": r.documents, "label": r.labels}) for r in (source, target))
    return mda.adapt(*tables, encoder=ENCODER).target_accuracy


def compare(rate):
    """The first target is timed, with nothing in the cache."""
    domains = mda.load_dataset("amazon-text").domains
    source, (first, *others) = domains[SOURCE].labelled, (domains[t].labelled for t in TARGETS)
    start = process_time()
    with TemporaryDirectory() as empty, patch.dict(os.environ, MDA_EMBEDDINGS=empty):
        closed = [frozen(source, first)]
    between = process_time()
    model = FineTunedEncoder(learning_rate=rate).fit(source.documents, source.labels)
    tuned, end = [model.score(first.documents, first.labels)], process_time()
    closed += [frozen(source, target) for target in others]
    tuned += [model.score(target.documents, target.labels) for target in others]
    names = "msda-st", f"fine-tune, {model.n_iter_} epochs"
    table = pd.DataFrame(100 * np.array([closed, tuned]), pd.Index(names, name="method"), TARGETS)
    return table.assign(mean=table.mean(axis=1), seconds=[between - start, end - between])


if __name__ == "__main__":
    scores = pd.Series({f"{rate:g}": held_out_accuracy(rate) for rate in RATES}, name="accuracy")
    publish(PAGE, "rates", scores.rename_axis("learning rate").to_frame())
    publish(PAGE, "results", compare(float(scores.idxmax())))
