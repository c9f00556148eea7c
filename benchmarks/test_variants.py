"""What each closed-form method costs beside mSDA, and what model selection adds."""

import numpy as np
import pandas as pd
import pytest

from mda import registry
from mda.data.schema import infer_schema
from mda.features.options import FeatureOptions
from mda.methods.configuration import apply_settings, build_estimator

CLOSED_FORM = [name for name, method in registry.methods.items() if "closed-form" in method.groups]
LEADERBOARD = "-m", "mda", "leaderboard"


@pytest.mark.parametrize(
    ("n_layers", "name"),
    [(1, "msda"), (1, "msda-tr"), (3, "msda"), (3, "hhtl")]
    + [(5, name) for name in ("msda", "dnfc", "gmsda", "l21-sra", "dnfc-kernel", "instance-wise")],
)
def test_one_pair(timed, pair, n_layers, name):
    method, domains = registry.methods[name], np.repeat([1, -1], 2000)
    _, X = (
        FeatureOptions()
        .build_extractor(method.needs, method.weighting, None)
        .fit(pair, infer_schema(pair), domains < 0)
    )
    stack = apply_settings(build_estimator(method), {"n_layers": n_layers}).transformer
    timed(
        f"fit_transform, depth {n_layers}", lambda: stack.fit_transform(X, None, domains), rounds=2
    )


@pytest.mark.parametrize("name", CLOSED_FORM)
def test_transductive_pair(command, amazon, tmp_path, name):
    labels = 100 * ("target-labels" in registry.methods[name].needs)
    options = "--pairs", "books:kitchen", "--protocol", "transductive", "--target-labels", labels
    command("one transductive pair", *LEADERBOARD, "--methods", name, *options, "--out", tmp_path)


@pytest.mark.parametrize("select", ["default", "source-cv"])
def test_selection(command, amazon, tmp_path, select):
    """5 noise levels × 5 depths × 5 values of C, on the two cells that share a fit."""
    options = "--methods", "msda", "--pairs", "books:kitchen,kitchen:books", "--select", select
    command("model selection", *LEADERBOARD, *options, "--out", tmp_path)


@pytest.mark.parametrize("version", ["release", "checkout"])
@pytest.mark.parametrize("name", ["msda", "dnfc", "msda-tr", "msda-st"])
def test_reverse_validation(command, python, notes, amazon, tmp_path, pytestconfig, name, version):
    pairs = pytestconfig.option.pairs or "books:kitchen,kitchen:books"
    options = "--methods", name, "--pairs", pairs, "--select", "reverse", "--out", tmp_path
    command(f"reverse validation of {name}", *LEADERBOARD, *options, python=python)
    notes["accuracy"] = f"{100 * pd.read_csv(tmp_path / 'results.csv').accuracy.mean():.2f}"


@pytest.mark.parametrize("name", ["msda", "msda-st"])
def test_self_training(command, amazon, tmp_path, name):
    command("self-training, 12 pairs", *LEADERBOARD, "--methods", name, "--out", tmp_path)
