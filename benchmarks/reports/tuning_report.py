"""The comparisons of reports/tuning: settings side by side, on the suite's train rows alone.

    python -m benchmarks.reports.tuning_report [METHOD ...]

Only what results.csv lacks is run, so it can be stopped and started. Delete that file to measure
everything again.
"""

import sys
from functools import cache
from itertools import islice

import joblib
import pandas as pd
from sklearn.model_selection import ParameterGrid

import mda
from benchmarks.reports.pages import REPORTS, publish
from benchmarks.reports.tuning import development_corpora
from mda import registry
from mda.data.schema import InputSchema
from mda.features.options import FeatureOptions
from mda.methods.configuration import configure_method, get_scalar_params

PAGE, RESULTS = REPORTS / "tuning" / "README.md", REPORTS / "tuning" / "results.csv"
N_FEATURES = 1000
#: For each method, the grids of its settings that are compared.
STUDIES = {
    "instance-wise": [
        {"n_layers": [3], "selected": ["kept"]},
        {"n_layers": [3], "selected": ["zeroed"], "mask_size": [1], "zeroed_ridge": [1.0, 4.0]},
    ],
    "l21-sra": [
        {"n_layers": [3], "penalty": ["scaled"], "strength": [5.0]},
        {"n_layers": [3], "penalty": ["plain"], "strength": [2.5, 5.0, 10.0]},
    ],
    "dnfc-kernel": [
        {"n_layers": [3], "n_landmarks": [1000], "kernel_penalty": ["ridge"]},
        {
            "n_layers": [3],
            "n_landmarks": [1000],
            "kernel_penalty": ["dropout"],
            "kernel_gain": [1.0],
            "noise": [0.5, 0.9],
        },
    ],
    "dann": [
        {"strength": [3.0, 10.0, 30.0], "weighting": ["counts"]},
        {"strength": [3.0], "weighting": ["tf-idf"]},
    ],
    "dann-msda": [{"strength": [1.0, 3.0, 10.0]}],
    "sda-dss": [{"strength": [0.1, 0.3, 1.0]}],
}


@cache
def corpora():
    """Amazon's six pairs of domains, and the first of each other dataset."""
    return [
        corpus
        for dataset in registry.datasets.group("suite")
        for corpus in islice(
            development_corpora(dataset, N_FEATURES), 6 if dataset == "amazon" else 1
        )
    ]


def key_of(method, settings):
    """A hash of every parameter, so that a changed default leaves no stale row in use."""
    setup = configure_method(
        registry.methods[method], settings, FeatureOptions(), InputSchema.from_kind("text"), "cpu"
    )
    params = get_scalar_params(setup.estimator) | setup.features.settings
    return joblib.hash(f"{method} {sorted(params.items())}")[:10]


def measure(method, settings):
    """A row for each task."""
    stored, key = pd.read_csv(RESULTS) if RESULTS.exists() else None, key_of(method, settings)
    if stored is not None and len(rows := stored[stored.key == key]):
        return rows
    boards = []
    for corpus in corpora():
        # Only term counts are weighted.
        counts = corpus.name not in ("mushrooms", "office-caltech")
        given = {name: value for name, value in settings.items() if counts or name != "weighting"}
        board = mda.leaderboard(corpus, method, settings=given)
        boards.append(board[board.method == method].assign(dataset=corpus.name))
    rows = pd.concat(boards).assign(key=key, settings=label(settings))
    if len(failed := rows[rows.status == "failed"]):
        sys.exit(f"{method} {settings}: {failed.reason.iloc[0]}")
    rows = rows.query("status == 'ok'").round({"accuracy": 4})
    rows = rows[["key", "method", "settings", "dataset", "source", "target", "accuracy"]]
    pd.concat([stored, rows]).to_csv(RESULTS, index=False)
    return rows


def label(settings):
    return " ".join(f"{name}={value}" for name, value in settings.items())


def compare(method, grids):
    """A row for each setting. Its worst task is the one where it is furthest behind another."""
    columns = {}
    for settings in ParameterGrid(grids):
        mark = "**" * (key_of(method, settings) == key_of(method, {}))
        rows = measure(method, settings).set_index(["dataset", "source", "target"])
        columns[f"{mark}`{label(settings)}`{mark}"] = 100 * rows.accuracy
    tasks = pd.DataFrame(columns)
    table = tasks.groupby("dataset").mean().T.rename_axis("settings")
    return table.assign(mean=table.mean(axis=1), worst=tasks.sub(tasks.max(axis=1), axis=0).min())


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        publish(PAGE, name, compare(name, STUDIES[name]))
