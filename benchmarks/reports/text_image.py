"""The tables of reports/text-image: the fusion system on mvsa-single, beside its parts.

    python -m benchmarks.reports.text_image

Fits are kept in results/text-image, so a run that is stopped resumes.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

import mda
from benchmarks.reports.pages import REPORTS, publish
from mda.data import Domain, Split
from mda.evaluation.statistics import holm, mcnemar
from mda.evaluation.store import Store
from mda.report.wording import p_value, percent

NAME, OUT = "mvsa-single", REPORTS / "text-image"
FUSION, SHUFFLED = "text-image", "text-image, shuffled labels"
#: Each row's methods and settings.
RUNS = {
    FUSION: (FUSION, {}),
    "text alone": (FUSION, {"inputs": "text"}),
    "image alone": (FUSION, {"inputs": "image"}),
    "majority class": ({"majority": DummyClassifier()}, {}),
    "bigram-svm": ("bigram-svm", {}),
    SHUFFLED: (FUSION, {}),
}
COLUMNS = ["n_test", "accuracy", "accuracy_low", "accuracy_high", "macro_f1"]


def shuffled(corpus):
    rows = corpus.domains[NAME].labelled
    rows = Split(rows.documents, np.random.default_rng(0).permutation(rows.labels))
    return replace(corpus, name="shuffled", domains={NAME: Domain(rows, rows[:0])})


def measure():
    """A row for each run, with McNemar's p against the fusion."""
    corpus, rows, right = mda.load_dataset(NAME), {}, {}
    for name, (methods, settings) in RUNS.items():
        data = shuffled(corpus) if name == SHUFFLED else corpus
        folder = REPORTS.parent / "results" / "text-image" / data.name
        table = mda.leaderboard(data, methods, protocol="in-domain", settings=settings, out=folder)
        [(_, row)] = table[table.method != "source-only"].iterrows()
        if row.status != "ok":
            raise SystemExit(f"{name}: {row.reason}")
        rows[name] = row[COLUMNS].astype(float)
        right[name] = np.array(list(Store(folder).get(row.cell)["right"])) == "1"
    others = [name for name in RUNS if name not in (FUSION, SHUFFLED)]
    p = holm([mcnemar(right[FUSION], right[name]) for name in others])
    return pd.DataFrame(rows).T.assign(p=pd.Series(p, others)).rename_axis("system")


if __name__ == "__main__":
    results = measure()
    results.to_csv(OUT / "results.csv", float_format="%.4g")
    shown = results[COLUMNS[1:]].map(percent)
    table = {
        "accuracy": shown.accuracy,
        "95% interval": shown.accuracy_low + "–" + shown.accuracy_high,
        "macro-F1": shown.macro_f1,
        "p": results.p.map(p_value, na_action="ignore"),
    }
    publish(OUT / "README.md", "results", pd.DataFrame(table))
