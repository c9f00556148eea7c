"""`adapt` and `predict` never lose a user's data, and their output can be read back."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

import mda
from mda.data.columns import Columns
from mda.errors import InputError
from mda.io.tables import read_table
from mda.io.writing import write_table

CASES = Path(__file__).parents[1] / "cases"
SOURCE = CASES / "short-source.csv"
SUFFIXES = [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"]


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "short-target.csv", "target.csv")


def adapt(target="target.csv", **options):
    return mda.adapt(SOURCE, target, method="source-only", **options)


def answer_queries(table, column="label"):
    return table.assign(**{column: table.prediction.where(table.ask == "yes")})


def fill_in_file(path):
    write_table(answer_queries(read_table(path).frame), path, verbatim=True)


def read_directory():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_rejected(function, *args, match, **options):
    before = read_directory()
    with pytest.raises(InputError, match=match):
        function(*args, **options)
    assert read_directory() == before


def parse_next_command(output):
    return shlex.split(re.search("mda (adapt .*)", output)[1])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_output_is_replaced_until_labels_are_entered(suffix):
    out, second_out = f"out{suffix}", f"second{suffix}"
    for _ in range(2):
        adapt(out=out, save="model", ask=10)
    fill_in_file(out)
    assert_rejected(adapt, out=out, save="model", ask=10, match="holds 10 labels")
    assert_rejected(mda.predict, "model", "target.csv", out, match="holds 10 labels")
    for _ in range(2):
        adapt(out, out=second_out, use_labels=True, ask=5)
    table = read_table(second_out).frame
    table.loc[table.ask.fillna("") == "yes", "label"] = "pos"
    write_table(table, second_out)
    assert_rejected(adapt, out, out=second_out, use_labels=True, match="holds 5 labels")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_labels_are_detected_after_spreadsheet_save(encoding):
    table = adapt(ask=10).table
    options = {"sep": ";", "decimal": ",", "index": False, "encoding": encoding}
    answer_queries(table)[::-1].rename(columns=str.title).to_csv("out.csv", **options)
    assert_rejected(adapt, out="out.csv", match="holds 10 labels")
    table[::-1].rename(columns=str.title).to_csv("out.csv", **options)
    assert adapt(out="out.csv").asked == 0


def test_corrected_label_is_detected():
    table = adapt(SOURCE, out="out.csv").table
    write_table(table[::-1], "out.csv")
    adapt(SOURCE, out="out.csv")
    table["label"] = table.label.to_numpy()[[2, 1, 0, *range(3, len(table))]]
    write_table(table, "out.csv")
    assert_rejected(adapt, SOURCE, out="out.csv", match="holds 2 labels")


@pytest.mark.parametrize("target", ["target.csv", CASES / "tweets.csv", SOURCE])
def test_labels_are_detected_in_column_of_any_name(target):
    table = adapt(ask=10, save="model").table.rename(columns={"label": "verdict"})
    write_table(answer_queries(table, "verdict"), "out.csv")
    assert_rejected(mda.predict, "model", target, "out.csv", match="column 'verdict'")


@pytest.mark.parametrize("column", ["explanation", "ask"])
def test_user_values_are_detected_under_generated_column_name(column):
    table = adapt(out="out.csv", explain=True, ask=5).table
    adapt(out="out.csv")
    write_table(table.assign(**{column: "check this with the author"}), "out.csv")
    assert_rejected(adapt, out="out.csv", match=f"column '{column}'")


def test_added_sheet_is_detected():
    adapt(out="out.xlsx")
    workbook = load_workbook("out.xlsx")
    workbook.create_sheet("Notes").append(["check row 3"])
    workbook.save("out.xlsx")
    assert_rejected(adapt, out="out.xlsx", match="more than one sheet")


def test_unedited_output_of_another_input_is_replaced():
    model = adapt(pd.read_csv("target.csv").assign(shop="a")[:20], out="out.csv").model
    assert mda.predict(model, "target.csv", "out.csv") == 40


@pytest.mark.filterwarnings("ignore:.*not scored")
def test_output_with_renamed_label_column_is_replaced():
    target = pd.read_csv("target.csv").assign(label="unknown")
    for _ in range(2):
        assert "old_label" in adapt(target, out="out.csv", ask=5).table


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unrelated_file_is_not_replaced(suffix):
    path = Path(f"budget{suffix}")
    path.touch()
    result = adapt(out=path)
    path.write_bytes(b"")
    mda.save_model(result, path)
    assert_rejected(adapt, out=path, match="not replaced")
    write_table(pd.DataFrame({"text": ["rent"], "amount": [3]}), path)
    assert_rejected(adapt, out=path, match="not replaced")
    assert_rejected(adapt, out="out.csv", save=path, match="not replaced")
    assert_rejected(mda.predict, result.model, "target.csv", path, match="not replaced")
    assert_rejected(mda.save_model, result, path, match="not replaced")


@pytest.mark.parametrize(
    "outputs",
    [
        {"out": "missing/../target.csv"},
        {"save": "missing/../target.csv"},
        {"out": "a.csv", "save": "missing/../a.csv"},
        {"out": "a.csv", "save": "a.csv/model"},
    ],
)
def test_conflicting_paths_are_rejected(outputs):
    assert_rejected(adapt, **outputs, match="also an input|different names")


@pytest.mark.parametrize("function", ["numpy.savez", "csv.writer"])
def test_failed_write_changes_neither_output(monkeypatch, function):
    def fail(*args, **kwargs):
        raise OSError(28, "No space left on device")

    adapt(out="out.csv", save="model", n_terms=20)
    monkeypatch.setattr(function, fail)
    assert_rejected(adapt, out="out.csv", save="model", match="No space left")


def test_home_directory_is_expanded_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(SOURCE, "source.csv")
    result = mda.adapt("~/source.csv", "~/target.csv", out="~/a.csv", save="~/a.model")
    mda.save_model(result, "~/b.model")
    mda.predict("~/b.model", "~/target.csv", "~/b.csv")
    assert {"a.csv", "a.model", "b.csv", "b.model"} <= set(map(str, read_directory()))
    assert not Path("~").exists()


@pytest.mark.filterwarnings("ignore:.*apostrophe")
@pytest.mark.parametrize("verbatim", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_formula_escapes_are_removed_on_reading_output(suffix, verbatim):
    target = pd.read_csv(CASES / "tweets.csv")
    target["=note"] = ["=1+1", "'=1+1", "'tis", "-5"] * 10
    out = f"out{suffix}"
    model = adapt(target, out=out, ask=10, verbatim=verbatim).model
    fill_in_file(out)
    adapt(out, out="a.parquet", use_labels=True, verbatim=verbatim)
    mda.predict(model, out, "b.parquet", verbatim=verbatim)
    for path in ("a.parquet", "b.parquet"):
        assert pd.read_parquet(path)[list(target)].to_dict("list") == target.to_dict("list")


@pytest.mark.parametrize("recase", [str, str.upper, lambda name: name.replace("_", " ").title()])
@pytest.mark.parametrize("deleted", [[], ["new_score"], ["new_score", "probability"]])
def test_only_generated_columns_are_replaced(recase, deleted):
    table = answer_queries(adapt(CASES / "own-score.csv", ask=10, explain=True).table)
    table = table.drop(columns=deleted).rename(columns=recase)
    result = adapt(table, use_labels=True)
    user_columns = list(map(recase, ["text", "score", "label"]))
    assert result.replaced == [name for name in table if name not in user_columns]
    assert result.table[user_columns].equals(table[user_columns])


@pytest.mark.parametrize("index", [1, 5, 6])
@pytest.mark.parametrize("value", ["too vague, I think", None])
def test_user_explanation_column_is_kept(index, value):
    table = answer_queries(adapt(ask=10).table)
    table.insert(index, "explanation", value)
    assert adapt(table, use_labels=True).replaced == ["prediction", "score", "probability", "ask"]


def test_user_ask_column_is_kept():
    target = pd.read_csv(SOURCE).assign(ask=["yes", ""] * 30)
    assert "ask" not in adapt(adapt(target).table, use_labels=True).replaced


def test_custom_label_column_is_protected():
    source = pd.read_csv(SOURCE).rename(columns={"label": "stars"})
    options = {"out": "out.csv", "ask": 10, "columns": Columns(label="stars")}
    write_table(mda.adapt(source, "target.csv", **options).table.assign(stars="pos"), "out.csv")
    assert_rejected(mda.adapt, source, "target.csv", **options, match="holds 40 labels")


@pytest.mark.parametrize("encoding", ["cp1251.csv=cp1251", "cp*.csv=cp1251", "cp1251"])
def test_next_command_reads_output_as_utf8(run, encoding):
    shutil.copy(CASES / "cp1251.csv", ".")
    options = "--encoding", encoding, "--ask", 10, "--out", "out/cp1251.csv"
    output = run("adapt", SOURCE, "cp1251.csv", *options)[1]
    fill_in_file("out/cp1251.csv")
    assert run(*parse_next_command(output))[0] == 0
    expected = pd.read_csv("cp1251.csv", encoding="cp1251")
    assert pd.read_csv("out/cp1251-2.csv")[list(expected)].equals(expected)


def test_next_command_accepts_dashes_and_avoids_existing_files(run):
    pd.read_csv(SOURCE).to_excel("-source.xlsx", sheet_name="Data", index=False)
    Path("-out-2.xlsx").write_text("unrelated")
    options = "--sheet", "*.xlsx=Data", "--ask", 10, "--out", "-out.xlsx"
    output = run("adapt", "./-source.xlsx", "target.csv", *options)[1]
    fill_in_file("-out.xlsx")
    assert run(*parse_next_command(output))[0] == 0
    assert Path("-out-3.xlsx").exists()
