"""A stored cell is reused only if the method's parameters and source are unchanged."""

import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler

import mda
from mda.evaluation.identity import key_of
from mda.scaffold import write_plugin

FUTURE_IMPORT = "from __future__ import annotations"
PLUGIN = """
import enum, functools, os, re
from dataclasses import dataclass
import numpy as np
from sklearn.preprocessing import FunctionTransformer
import mda

Mode = enum.Enum("Mode", "fast slow")

@dataclass(frozen=True)
class Options:
    names: frozenset = frozenset("the a an of".split())

@functools.cache
def get_scale():
    return float(os.environ.get("PLUGIN_SCALE", 1))

options = [Options(), Mode.fast, re.compile("w+"), np.log1p, np.float32(2), get_scale, np.ones(3)]

@mda.register("scaled")
def make():
    return FunctionTransformer(lambda X, options: X * get_scale(), kw_args={"options": options})
"""

SCRIPT = """
import sys
import mda
from mda.methods import Weight

class Custom(mda.MSDA):
    strength: Weight = 1.0

    def fit_layer(self, X, rows):
        print("fitted", self.strength)
        return super().fit_layer(X, rows)

scale = 2
mda.leaderboard(sys.argv[1], {"custom": Custom(n_layers=1)}, pairs="a:b", out="out")
"""


def read_cells(directory):
    """A refitted cell has another fit time, so its bytes differ."""
    return {path.name: path.read_bytes() for path in Path(directory, "cells").iterdir()}


def run_python(*args, **environment):
    command = [sys.executable, *map(str, args)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def scale_rows(X, factor=1, unused=None):
    return X * factor


def test_plugins_resume_in_a_new_process_until_they_are_edited(run, folder):
    write_plugin("deferred", Path())
    future = write_plugin("future", Path())
    future.write_text(future.read_text().replace("import numpy", f"{FUTURE_IMPORT}\nimport numpy"))
    Path("scaled.py").write_text(PLUGIN)
    names = ["deferred", "future", "scaled"]
    command = ["leaderboard", "--dataset", folder, "--pairs", "a:b", "--out", "out"]
    command += ["--methods", ",".join(names), *(f"--plugin={name}.py" for name in names)]
    assert run(*command)[0] == 0
    first = read_cells("out")
    run_python("-m", "mda", *command, PYTHONHASHSEED="1")
    assert read_cells("out") == first

    future.write_text(future.read_text().replace("abs(source - target)", "abs(source + target)"))
    assert run(*command)[0] == 0
    assert len(read_cells("out")) == len(first) + 1


def test_key_covers_environment_variables_and_the_loaded_source(corpus, tmp_path, monkeypatch):
    plugin = tmp_path / "scaled.py"
    plugin.write_text(PLUGIN)

    def compute_key(*plugins):
        return mda.leaderboard(corpus, "scaled", pairs="a:b", plugins=plugins).cell[0]

    first = compute_key(plugin)
    plugin.write_text(PLUGIN.replace("X * get_scale()", "X / get_scale()"))
    assert compute_key() == first
    edited = compute_key(plugin)
    monkeypatch.setenv("PLUGIN_SCALE", "2")
    assert len({first, edited, compute_key(plugin)}) == 3


def test_script_resumes_unless_its_method_reads_a_global_variable(run, folder):
    script = Path("script.py")
    script.write_text(SCRIPT)
    assert "fitted 1.0" in run_python(script, folder)
    assert "fitted" not in run_python(script, folder)
    script.write_text(SCRIPT.replace("self.strength", "scale"))
    assert "reads the global variable scale" in run_python(script, folder)


def make_notebook_function():
    namespace = {"__name__": "notebook"}
    exec("def double(X): return 2 * X", namespace)
    return FunctionTransformer(namespace["double"])


def make_closure(factor=2):
    return FunctionTransformer(lambda X: factor * X)


def make_local_class():
    class Local(MaxAbsScaler):
        pass

    return Local()


def make_unpicklable_parameter():
    class Handle:
        def __deepcopy__(self, memo):
            return self

        def __reduce_ex__(self, protocol):
            return threading.Lock().__reduce_ex__(protocol)

    return FunctionTransformer(partial(scale_rows, unused=Handle()))


def make_circular_parameter():
    items = []
    items.append(items)
    return FunctionTransformer(partial(scale_rows, unused=items))


@pytest.mark.parametrize(
    "make_estimator",
    [
        make_notebook_function,
        make_closure,
        make_local_class,
        make_unpicklable_parameter,
        make_circular_parameter,
    ],
)
def test_uncacheable_method_is_refitted_with_a_warning(corpus, tmp_path, make_estimator):
    methods = {"custom": make_estimator()}
    with pytest.warns(UserWarning, match="custom is refitted in every run"):
        first, second = (mda.leaderboard(corpus, methods, pairs="a:b", out=tmp_path) for _ in "12")
    assert first.status[0] == second.status[0] == "ok"
    assert first.fit_seconds[0] != second.fit_seconds[0]


def test_different_parameters_have_different_keys():
    values = [lambda X: X + 1, lambda X: X + 2, *(lambda X, k=k: X + k for k in (1, 2))]
    values += [partial(scale_rows, factor=factor) for factor in (1, 2)]
    values += [MaxAbsScaler(), MaxAbsScaler().fit([[1]]), MaxAbsScaler().fit([[2]])]
    values += [{1: 2}, {"1": 2}, np.zeros(5000), np.eye(1, 5000, 2500)[0], np.log, np.exp]
    assert len(set(map(key_of, values))) == len(values)


def test_key_covers_scalar_class_attributes(monkeypatch):
    first = key_of(mda.MSDA())
    monkeypatch.setattr(mda.MSDA, "strength", 2.0, raising=False)
    assert key_of(mda.MSDA()) != first
