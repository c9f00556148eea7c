"""The rows that `--ask` selects, and corrections in the prediction column of an output."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mda
from mda.data.records import Fields
from mda.errors import InputError
from mda.inference.active_learning import exclude_duplicates
from mda.io.formats import read_frames
from mda.io.read_options import ReadOptions
from mda.io.writing import write_table

CASES = Path(__file__).parents[1] / "cases"
SOURCE = CASES / "source.csv"
OPPOSITE_LABELS = {"negative": "positive", "positive": "negative"}


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "duplicate-texts-target.csv", "target.csv")


def adapt(target="target.csv", source=SOURCE, **options):
    return mda.adapt(source, target, method="source-only", **options)


def read_output(path):
    return pd.concat(read_frames(Path(path), ReadOptions(), 1000, check_limits=True))


def correct_prediction(path):
    """Sort the rows by score, as a user would, and correct one."""
    frame = read_output(path).sort_values("score")
    frame.loc[frame.index[2], "prediction"] = OPPOSITE_LABELS[frame.prediction.iloc[2]]
    write_table(frame, path)
    return Path(path).read_bytes()


def make_numeric_table(seed):
    X = np.random.default_rng(seed).normal(size=(60, 2))
    return pd.DataFrame(
        {"x": X[:, 0], "y": X[:, 1], "label": np.where(X.sum(axis=1) > 0, "positive", "negative")}
    )


def test_queries_are_distinct_texts():
    table = adapt(ask=20).table
    assert table.text[table.ask == "yes"].nunique() == 20


def test_queries_exclude_copies_of_labelled_texts():
    texts = [
        "A great pan.",
        "a  GREAT pan!",
        "A poor lid.",
        "A poor lid",
        "The story is lovely and great.",
    ]
    target = pd.DataFrame({"text": texts, "label": ["positive", None, None, None, None]})
    result = adapt(target, ask=3, use_labels=True)
    assert result.table.ask.tolist() == ["", "", "yes", "", ""]
    assert result.asked == 1


@pytest.mark.parametrize(("query_size", "expected"), [(1, [0, 1, 0]), (2, [1, 1, 1])])
def test_equal_feature_rows_are_queried_only_if_others_run_out(query_size, expected):
    documents = np.array([[0], [0], [1], [1]], np.float32)
    mask = exclude_duplicates(np.ones(3, bool), documents, np.arange(4) == 0, query_size)
    assert mask.tolist() == expected


@pytest.mark.filterwarnings("ignore:.*too few known words")
@pytest.mark.parametrize("out", ["o.csv", "o.jsonl.gz", "o.parquet", "o.xlsx"])
def test_corrected_prediction_is_not_overwritten(out):
    adapt(out=out, save="model")
    adapt(out=out)
    mda.predict("model", "target.csv", out)
    content = correct_prediction(out)
    with pytest.raises(InputError, match=r"1 other prediction,.*not replaced"):
        adapt(out=out, save="new-model", ask=5)
    with pytest.raises(InputError, match="1 other prediction,"):
        mda.predict("model", "target.csv", out)
    assert Path(out).read_bytes() == content
    assert not Path("new-model").exists()


def test_correction_is_detected_with_decimal_commas_and_deleted_rows():
    table = adapt(out="o.csv").table.iloc[5:].copy()
    table.loc[table.index[0], ["prediction", "probability"]] = "neutral", 1
    table.to_csv("o.csv", sep=";", decimal=",", index=False)
    with pytest.raises(InputError, match="1 other prediction,"):
        adapt(out="o.csv")


def test_correction_is_detected_without_a_text_column():
    source, target = make_numeric_table(0), make_numeric_table(1).drop(columns="label")
    adapt(target, make_numeric_table(2), out="o.csv")
    adapt(target, source, out="o.csv")
    correct_prediction("o.csv")
    with pytest.raises(InputError, match="1 other prediction,"):
        adapt(target, source, out="o.csv")


def test_output_of_another_fit_is_replaced():
    source = pd.read_csv(SOURCE).iloc[:60]
    first = adapt(source=source.assign(label=source.label.map(OPPOSITE_LABELS)), out="o.csv").table
    second = adapt(out="o.csv").table
    assert read_output("o.csv").prediction.tolist() == second.prediction.tolist()
    assert (first.prediction != second.prediction).any()


def test_printed_command_continues_with_a_compressed_output(run):
    _, output = run(
        "adapt", SOURCE, "target.csv", "--method", "source-only", "--ask", 9, "--out", "o.csv.gz"
    )
    assert "--out o-2.csv.gz" in output


def test_classes_option_accepts_a_quoted_comma(run):
    source = pd.read_csv(SOURCE)
    source.loc[:9, "label"] = "negative, positive"
    source.to_csv("source.csv", index=False)
    classes = 'negative,positive,"negative, positive"'
    run(
        "adapt",
        "source.csv",
        "target.csv",
        "--method",
        "source-only",
        "--classes",
        classes,
        "--out",
        "o.csv",
        "--save",
        "model",
    )
    model = mda.load_model("model")
    assert "negative, positive" in model.classes
    assert classes in model.adapt_arguments


def test_queries_of_mixed_table_differ_in_text_or_features():
    texts = np.array(["Good.", "good", "Good.", "Bad."], object)
    numbers = np.array([[1], [1], [2], [1]], np.float32)
    documents = Fields(texts, numbers, np.empty((4, 0), object)).to_documents()
    mask = exclude_duplicates(np.ones(3, bool), documents, np.arange(4) == 0, 3)
    assert mask.tolist() == [False, True, True]


def test_minus_one_in_target_is_ambiguous_if_no_source_has_it():
    source = pd.read_csv(SOURCE).replace({"label": {"negative": "0", "positive": "1"}})
    target = pd.read_csv(CASES / "unlabelled.csv").iloc[:30].assign(label=[0, 1, -1] * 10)
    with pytest.raises(InputError, match="--unlabelled -1"):
        adapt(target, source)
    assert adapt(target, source, unlabelled=-1).scored.n_rows == 20


@pytest.mark.parametrize("out", ["o.csv.zst", "o.parquet"])
def test_class_names_survive_an_output_with_no_metadata(out):
    source, target = (CASES / f"classlabel-{name}.parquet" for name in "ab")
    accuracy = adapt(target, source, out=out).scored.accuracy
    assert adapt(out, source).scored.accuracy == accuracy > 0.8
