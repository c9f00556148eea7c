import errno
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import mda
from mda.evaluation.store import Store


def test_help_imports_no_heavy_library():
    code = "import sys, mda.cli; print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_leaderboard_ranks_writes_and_renders_again(run, folder):
    status, output = run("leaderboard", "--dataset", folder, "--methods", "source-only,msda")
    assert status == 0
    assert output.index("msda") < output.index("source-only")
    out = Path("results", "toy")
    assert len(pd.read_csv(out / "results.csv")) == 12
    written = {path: path.read_bytes() for path in out.glob("re*")}
    for path in written:
        path.unlink()
    assert run("report", out)[0] == 0
    assert {path: path.read_bytes() for path in out.glob("re*")} == written


def test_a_cell_runs_again_from_its_record(run, folder):
    args = ["--dataset", folder, "--methods", "instance-wise", "--pairs", "a:b", "--seeds", "3,"]
    run("leaderboard", *args, "--select", "reverse", "--set", "n_layers=2", "--out", "first")
    first = Store("first").get(Store("first").results().table.cell[0])
    assert run(*shlex.split(first["rerun"])[1:], "--out", "again")[0] == 0
    again = Store("again").get(Store("again").results().table.cell[0])
    assert (again["params"], again["predictions"]) == (first["params"], first["predictions"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--methods", "mdsa"], "Did you mean 'msda'"),
        (["--dataset", "amazn"], "Did you mean 'amazon'"),
        (["--protocol", "inductiv"], "Did you mean 'inductive'"),
        (["--select", "orcale"], "Did you mean 'oracle'"),
        (["--pairs", "a:bb"], "Did you mean 'b'"),
        (["--pairs", "a"], "SOURCE:TARGET"),
        (["--pairs", "a:a"], "also a source"),
        (["--set", "nosie=0.5"], "Did you mean 'noise'"),
        (["--set", "msda.nosie=0.5"], "Did you mean 'noise'"),
        (["--set", "mdsa.noise=0.5"], "Did you mean 'msda'"),
        (["--set", "noise=2"], "noise must be"),
        (["--set", "noise"], "NAME=VALUE"),
        (["--set", "weighting=tfidf"], "Did you mean 'tf-idf'"),
        (["--seeds", "0"], "1 or more"),
        (["--seeds", "x"], "--seeds"),
        (["--target-labels", "999"], "only 80"),
        (["--plugin", "absent.py"], "not a Python file"),
        (["--device", "cuda"], "mda-bench[cuda12]"),
    ],
)
def test_a_mistake_gets_one_line(run, folder, args, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    status, output = run("leaderboard", "--dataset", folder, "--methods", "msda", *args)
    assert status == 2
    assert message in output
    assert output.strip().count("\n") == 0


def test_a_failed_cell_sets_the_exit_status(run, folder):
    Path("bad.py").write_text("import mda\nmda.register('bad')(lambda: 1 / 0)")
    status, output = run(
        "leaderboard", "--dataset", folder, "--methods", "bad,msda", "--plugin", "bad.py"
    )
    assert status == 1
    assert "ZeroDivisionError" in output


def test_listings_give_origin_and_credit(run):
    assert "Marginalized Denoising Autoencoders" in run("methods")[1]
    status, output = run("datasets")
    assert status == 0
    assert "Blitzer" in output
    assert "from mda_datasets" in output


def test_a_leaderboard_of_skipped_cells_is_no_success(run, folder):
    status, output = run("leaderboard", "--dataset", folder, "--methods", "easyadapt-msda")
    assert (status, "Every cell was skipped" in output) == (1, True)


@pytest.mark.parametrize("lost", [slice(None), slice(1)], ids=["all", "one"])
def test_reports_are_never_replaced_by_less(run, folder, lost):
    run("leaderboard", "--dataset", folder, "--methods", "msda", "--pairs", "a:b", "--out", "out")
    for path in sorted(Path("out", "cells").iterdir())[lost]:
        path.unlink()
    before = {path: path.read_bytes() for path in Path("out").glob("*.*")}
    status, output = run("report", "out")
    assert (status, "missing or damaged" in output) == (2, True)
    assert {path: path.read_bytes() for path in Path("out").glob("*.*")} == before


@pytest.mark.parametrize("names", [("Toys, Games", "a:b"), ("R+D", 'The "best"'), ("x", "x+x")])
def test_any_domain_can_be_named_and_run_again(run, corpus, names):
    domains = zip(names, corpus.domains.values(), strict=False)
    pd.concat(
        pd.DataFrame(d.train.documents.toarray())
        .add_prefix("f")
        .assign(label=d.train.labels, domain=name)
        for name, d in domains
    ).to_csv("shops.csv", index=False)
    args = "--dataset", "shops.csv", "--methods", "source-only", "--pairs", ":".join(names)
    assert run("leaderboard", *args, "--out", "first")[0] == 0
    [row] = Store("first").results().table.itertuples()
    assert run(*shlex.split(Store("first").get(row.cell)["rerun"])[1:], "--out", "again")[0] == 0
    [again] = Store("again").results().table.itertuples()
    assert (again.source, again.target, again.accuracy) == (*names, row.accuracy)


def test_output_to_a_narrow_encoding_and_the_version():
    def output(*args):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.check_output([sys.executable, "-m", "mda", *args], env=environment)

    assert b"l21-sra" in output("methods")
    assert output("--version").split() == [b"mda-bench", mda.__version__.encode()]


def test_a_full_disk_is_one_line_and_the_run_goes_on_later(run, folder, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    args = "leaderboard", "--dataset", folder, "--methods", "msda", "--pairs", "a:b"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", full)
        status, output = run(*args)
    assert (status, output.count("\n"), "No space left" in output) == (2, 1, True)
    assert run(*args)[0] == 0
