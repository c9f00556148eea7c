"""`mda report` and `mda.build_report` with several directories, filters and new names."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import mda
from mda.errors import InputError

from .test_report import Page
from .test_results_directory import TESTS, assert_rejected, read_files, write_file


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch):
    monkeypatch.setattr("mda.report.sections.draw", lambda *args: [])


@pytest.fixture
def fit(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fit_leaderboard(out, methods, dataset=corpus, pairs="a:b", **options):
        return mda.leaderboard(dataset, methods, pairs=pairs, out=out, **options)

    return fit_leaderboard


def read_tables(directory):
    """Return report.md from the first table by pair, which has no times, to the provenance."""
    return Path(directory, "report.md").read_text().split("###")[1].split("## How")[0]


def test_merge_equals_one_run_and_leaves_its_inputs_unchanged(run, fit):
    fit("together", "source-only,msda,dnfc")
    fit("first", "source-only,msda")
    fit("second", "source-only,dnfc")
    before = read_files(".")
    assert run("report", "first", "second")[0] == 0
    assert read_files(".") == before
    with pytest.warns(UserWarning, match="1 duplicate cell of source-only in second"):
        table = mda.build_report(["first", "second"], out="merged")
    assert sorted(table["method"]) == ["dnfc", "msda", "source-only"]
    assert read_tables("merged") == read_tables("together")
    assert "duplicate cell" in Path("merged/report.md").read_text()
    assert read_files(".").items() >= before.items()


@pytest.mark.parametrize(("pairs", "cause"), [("a:b", "other scores"), ("b:a", "other settings")])
def test_conflicting_method_is_kept_under_another_name(fit, pairs, cause):
    fit("first", "msda")
    fit("second", "msda", pairs=pairs, settings={"C": 1e-6})
    with pytest.warns(UserWarning, match=f"msda in second has {cause} than in first"):
        table = mda.build_report(["first", "second"], rename={"msda (second)": "weak"})
    assert list(table["method"]) == ["msda", "weak"]


def test_pairs_of_one_method_are_joined_and_other_conditions_are_not(fit):
    fit("first", "msda")
    fit("second", "msda", pairs="b:a")
    fit("third", "msda", source_rows=40)
    mda.build_report(["first", "second", "third"], out="merged")
    lines = Path("merged/report.md").read_text().splitlines()
    assert {line.partition("selection, ")[2] for line in lines if "## Leaderboard" in line} == {
        "2 pairs, 1 seed",
        "1 pair, 1 seed; source rows: 40",
    }


def test_datasets_are_ranked_together_unless_one_name_has_two_contents(run, fit, corpus):
    swapped = replace(corpus, domains={"a": corpus.domains["b"], "b": corpus.domains["a"]})
    fit("first", "source-only")
    fit("same-name", "source-only", swapped)
    fit("other-name", "source-only", replace(swapped, name="other"))
    assert_rejected(run, ["report", "first", "same-name", "--out", "merged"], "differ in content")
    assert run("report", "first", "other-name", "--out", "merged")[0] == 0
    assert list(pd.read_csv("merged/results.csv")["dataset"]) == ["toy", "other"]
    assert Path("merged/other/table.tex").exists()


def test_output_directory_with_results_or_user_files_is_rejected(run, fit):
    fit("first", "source-only")
    fit("second", "msda")
    command = ["report", "first", "second", "--out"]
    assert_rejected(run, [*command, "second"], "holds a leaderboard's results")
    write_file("paper/tables/scores.tex")
    assert_rejected(run, [*command, "paper"], "scores.tex would be overwritten")
    assert [run(*command, "merged")[0], run(*command, "merged")[0]] == [0, 0]
    assert_rejected(run, ["report", "merged"], "no stored results")


def test_filter_and_rename_in_place_keep_every_row_and_can_be_undone(run, fit):
    fit("out", "source-only,msda,dnfc")
    before = read_files("out")
    name = r"<b>Ours</b> & 50%=\x"
    options = ["--methods", "msda", "--rename", f"msda={name}", "--rename", "source-only=SVM"]
    assert run("report", "out", *options)[0] == 0
    page = Page(Path("out/report.html").read_text())
    assert {name, "SVM"} <= set(page.texts)
    assert "b" not in page.tags
    table = Path("out/tables/ranking.tex").read_text()
    assert r"\& 50\%=\textbackslash{}x" in table
    assert "dnfc" not in table
    assert Path("out/results.csv").read_bytes() == before[Path("out/results.csv")]
    assert run("report", "out")[0] == 0
    assert read_files("out") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "mdsa"}, "Did you mean 'msda'"),
        ({"methods": []}, "at least one method"),
        ({"rename": {"nope": "x"}}, "Unknown method to rename"),
        ({"rename": {"msda": "source-only"}}, "Names must differ"),
        ({"rename": {"msda": " "}}, "requires a name"),
        ({"metric": "auc"}, "Unknown metric"),
        ({"metric": "balanced-accuracy"}, "no balanced accuracy"),
    ],
)
def test_invalid_option_is_rejected_before_any_write(tmp_path, options, message):
    stored = shutil.copytree(TESTS / "fixtures" / "results-1", tmp_path / "stored")
    with pytest.raises(InputError, match=message):
        mda.build_report(stored, out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_results_of_the_first_format_are_ranked_by_macro_f1(tmp_path):
    table = mda.build_report(TESTS / "fixtures" / "results-1", out=tmp_path, metric="macro-f1")
    gain = 100 * (table["macro_f1"][1] - table["macro_f1"][0])
    assert f"| +{gain:.1f} |" in (tmp_path / "report.md").read_text()
