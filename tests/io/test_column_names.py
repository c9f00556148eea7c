"""Dotted paths into nested values, and files that have no header."""

from pathlib import Path

import pandas as pd
import pytest

import mda
from mda.data.columns import Columns
from mda.data.schema import InputSchema
from mda.errors import InputError
from mda.io.read_options import ReadOptions
from mda.io.tables import read_batches, read_table, read_task

CASES = Path(__file__).parents[1] / "cases"
EXPORT = CASES / "nested-export.json"
LABEL_PATH = "annotations.result.value.choices"


@pytest.mark.parametrize(
    "label",
    [LABEL_PATH, "annotations.0.result.0.value.choices.0", "annotations[-1].result.value.choices"],
)
def test_dotted_paths_are_read_from_json_parquet_and_frames(tmp_path, label):
    frame = pd.read_json(EXPORT)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (EXPORT, tmp_path / "a.parquet", frame):
        table = read_table(source, ReadOptions(Columns(text="data.text", label=label)))
        assert table.documents[1] == "A dreadful book, and flimsy too."
        assert table.labels[:3].tolist() == ["negative", "negative", "positive"]
        assert list(table.with_columns())[:3] == ["id", "annotations", "data"]


def test_column_takes_precedence_over_path():
    frame = pd.DataFrame({"data": [{"text": "inner"}], "data.text": ["outer"]})
    assert read_table(frame, ReadOptions(Columns(text="data.text"))).documents[0] == "outer"


def test_unknown_path_lists_the_valid_paths():
    with pytest.raises(InputError, match=r"'data\.txt'.*\['data\.text'\]"):
        read_table(EXPORT, ReadOptions(Columns(text="data.txt")))


def test_saved_model_reads_its_path_and_keeps_nested_values(tmp_path):
    columns = Columns(text="data.text", label=LABEL_PATH)
    result = mda.adapt(EXPORT, EXPORT, columns=columns, method="source-only", save=tmp_path / "m")
    mda.predict(tmp_path / "m", EXPORT, tmp_path / "out.jsonl")
    output = pd.read_json(tmp_path / "out.jsonl", lines=True)
    assert output.prediction.tolist() == result.table.prediction.tolist()
    assert output.data.tolist() == pd.read_json(EXPORT).data.tolist()
    assert mda.load_dataset(EXPORT, columns).is_text


def test_dotted_path_matches_its_last_key_in_a_flat_file():
    columns = Columns(text="data.text", label=LABEL_PATH)
    _, target = read_task([EXPORT], CASES / "unlabelled.csv", ReadOptions(columns))
    assert target.documents[0] == "This blender was boring. Overall useless."
    _, target = read_task([CASES / "source.csv"], EXPORT, ReadOptions(Columns(text="data.text")))
    assert target.documents[1] == "A dreadful book, and flimsy too."


def test_missing_header_is_reported_without_quoting_the_text():
    with pytest.raises(InputError, match="row 1: the header is missing") as error:
        read_table(CASES / "no-header.txt")
    assert "chapter" not in str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        "It broke in a day.\nA fine pan.\n",
        "ham,Ok lar\nspam,Free entry\nham,See you\n",
        "0,0,1.5\n2,1,0.5\n",
        "5.1,3.5,setosa\n4.9,3.0,setosa\n",
    ],
)
def test_missing_header_is_detected(tmp_path, content):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match="the header is missing"):
        read_table(path)


@pytest.mark.parametrize("header", ["0,1,2", "400.5,401,401.5", "a,b,c"])
def test_ordinary_header_of_matrix_is_accepted(tmp_path, header):
    (path := tmp_path / "a.csv").write_text(f"{header}\n0,1,5\n0,7,2\n")
    (table,) = read_batches(path, schema=InputSchema.from_kind("vector", 3))
    assert table.documents.shape == (2, 3)


def test_question_is_a_valid_column_name(tmp_path):
    question = "What did you think of our service?"
    (path := tmp_path / "a.csv").write_text(f"{question}\nIt was fine.\n")
    table = read_table(path, ReadOptions(Columns(text=question)))
    (batch,) = read_batches(path, schema=table.schema)
    assert batch.documents.tolist() == ["It was fine."]
