"""A results directory: user files in it, invalid records, and a missing manifest."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import mda
from mda.errors import InputError
from mda.evaluation.store import Store
from mda.scaffold import write_plugin

TESTS = Path(__file__).parents[1]
DATASET = TESTS / "cases" / "overlap.csv"
LEADERBOARD = ("leaderboard", "--dataset", DATASET, "--methods", "source-only,msda")
LEADERBOARD += ("--protocol", "all-rows")
PROFILE = ("profile", "--methods", "source-only", "--repeats", "1")


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def write_file(path, content=b"the user's work"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def assert_rejected(run, command, message):
    before = read_files(".")
    status, output = run(*command)
    assert (status, message in output) == (2, True), output
    assert read_files(".") == before


@pytest.fixture
def unmanifested(tmp_path):
    """Results of format 1 with their reports, and no manifest."""
    return shutil.copytree(TESTS / "fixtures" / "results-1-reports", tmp_path / "out")


@pytest.mark.parametrize("out", ["paper", "missing/../paper"])
@pytest.mark.parametrize(
    "name", ["figures/gain.pdf", "table.tex", "results.csv", "run.json", "cells", "figures"]
)
def test_user_file_at_an_output_path_is_rejected_before_any_fit(run, name, out):
    write_file(f"paper/{name}")
    write_file("paper/notes.txt")
    assert_rejected(run, [*LEADERBOARD, "--out", out], name)


def test_report_leaves_files_that_it_does_not_write(run):
    for name in ["figures/transfer-loss.pdf", "figures/sweep-x.svg", "cells/a.json", ".lock"]:
        write_file(f"paper/{name}")
    before = read_files("paper")
    assert run(*LEADERBOARD, "--out", "paper")[0] == 0
    write_file("paper/figures/gain.pdf", b"edited")
    assert run(*LEADERBOARD, "--pairs", "a:b", "--out", "paper")[0] == 0
    assert read_files("paper").items() >= before.items()
    assert Path("paper/figures/gain.pdf").read_bytes() == b"edited"
    assert not Path("paper/figures/gain.svg").exists()


def test_symlink_at_an_output_path_is_rejected(run):
    Path("out").mkdir()
    Path("out/report.md").symlink_to("../missing.md")
    assert_rejected(run, [*LEADERBOARD, "--out", "out"], "report.md would be overwritten")


def test_edit_in_one_dataset_leaves_the_whole_suite_unchanged(run, corpus):
    datasets = [corpus, replace(corpus, name="other")]
    mda.leaderboard(datasets, "source-only", pairs="a:b", out="out")
    write_file("out/other/table.tex")
    Path("out/toy/report.md").unlink()
    assert_rejected(run, ["report", "out"], "table.tex would be overwritten")


@pytest.mark.parametrize(
    ("has_manifest", "old", "new"),
    [(True, b",", b";"), (True, b"msda", b"caf\xe9"), (False, b",", b";")],
)
def test_report_rejects_a_resaved_csv(run, unmanifested, has_manifest, old, new):
    if has_manifest:
        assert run("report", "out")[0] == 0
    path = unmanifested / "results.csv"
    path.write_bytes(path.read_bytes().replace(old, new))
    assert_rejected(run, ["report", "out"], "results.csv would be overwritten")
    if has_manifest:
        next((unmanifested / "cells").iterdir()).unlink()
        assert_rejected(run, ["report", "out"], "missing or damaged")
        path.unlink()
        assert_rejected(run, ["report", "out"], "missing or damaged")


def test_directory_with_no_manifest_reports_and_resumes(run, unmanifested):
    write_file("out/figures/transfer-loss.pdf")
    before = read_files("out")
    assert run("report", "out")[0] == 0
    [backup] = unmanifested.glob("backup-*")
    for name in ["report.md", "table.tex", "report.html", "results.csv", "figures/frontier.pdf"]:
        assert (backup / name).read_bytes() == before[Path("out", name)]
    assert run(*LEADERBOARD, "--out", "out")[0] == 0
    assert len(pd.read_csv("out/results.csv")) == 4
    assert Path("out/figures/transfer-loss.pdf").read_bytes() == b"the user's work"
    assert list(unmanifested.glob("backup-*")) == [backup]


@pytest.mark.parametrize("name", ["table.tex", "report.md", "report.html", "figures/frontier.pdf"])
def test_edited_report_with_no_manifest_is_rejected(run, unmanifested, name):
    write_file(unmanifested / name, (unmanifested / name).read_bytes() + b"% edited")
    assert_rejected(run, [*LEADERBOARD, "--out", "out"], f"{name} would be overwritten")


def test_reports_of_an_earlier_run_with_no_manifest_are_backed_up(run, unmanifested):
    path = unmanifested / "run.json"
    path.write_text(path.read_text().replace("overlap", "renamed"))
    table = (unmanifested / "table.tex").read_bytes()
    assert run("report", "out")[0] == 0
    assert [path.read_bytes() for path in unmanifested.glob("backup-*/table.tex")] == [table]
    assert "renamed" in (unmanifested / "report.md").read_text()


def test_profile_replaces_only_a_profile(run):
    shutil.copy(DATASET, "fits.csv")
    assert_rejected(run, [*PROFILE, "--dataset", "fits.csv", "--out", "."], "also an input")
    command = [*PROFILE, "--dataset", DATASET, "--out", "out"]
    assert [run(*command)[0], run(*command)[0]] == [0, 0]
    write_file("out/profile.md", Path("out/profile.md").read_bytes() + b"My notes")
    assert_rejected(run, command, "profile.md would be overwritten")
    Path("out/profile.md").unlink()
    Path("out/.mda-profile.json").unlink()
    assert run(*command)[0] == 0
    assert len(list(Path("out").glob("backup-*/*"))) == 6


def test_home_directory_is_expanded(run, corpus, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    write_plugin("mine", home)
    mda.leaderboard(corpus, "mine", pairs="a:b", plugins=["~/mine.py"], out="~/out")
    assert list(pd.read_csv(home / "out" / "results.csv").status) == ["ok"]
    assert list(tmp_path.iterdir()) == [home]


def test_field_of_the_wrong_type_is_rejected(unmanifested):
    """Every field of every record, with a value of each other JSON type."""
    nullable = {"baseline", "in_domain", "auroc", "f1", "balance", "a_distance", "rerun"}
    for path in [unmanifested / "run.json", next((unmanifested / "cells").iterdir())]:
        stored = json.loads(path.read_text())
        for record in [stored, stored.get("run", {}), *stored.get("rows", ())]:
            for name, original in record.items():
                for value in (None, "x", -1.5, [[]], {"x": []}):
                    is_allowed = type(value) is type(original) or (not value and name in nullable)
                    if is_allowed or original is None or name == "a_distance":
                        continue
                    record[name] = value
                    path.write_text(json.dumps(stored))
                    with pytest.raises(InputError, match=r"no readable run\.json|damaged"):
                        Store(unmanifested).check_complete()
                record[name] = original
        path.write_text(json.dumps(stored))


def test_invalid_record_is_refitted_once_and_left_in_place(corpus, tmp_path):
    def fit():
        return mda.leaderboard(corpus, "msda", pairs="a:b", out=tmp_path).iloc[0]

    first = fit()
    path = tmp_path / "cells" / f"{first.cell}.json"
    path.write_text("the user's work")
    second, third = fit(), fit()
    assert path.read_text() == "the user's work"
    assert second.accuracy == first.accuracy
    assert third.fit_seconds == second.fit_seconds
