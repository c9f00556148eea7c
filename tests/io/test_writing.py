import json
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from mda.data.schema import InputSchema
from mda.errors import InputError
from mda.io.tables import read_batches, read_table
from mda.io.writing import check_output, write_table

SUFFIXES = [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"]
pieces = st.sampled_from([*"\"\t\n\r,;|' \x1a\x00é好", "NA", "_x000A_", "text"])
texts = st.lists(pieces | st.characters(codec="utf-8"), max_size=8).map("".join)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.lists(texts.map("a{}".format), min_size=1, max_size=6), st.integers(1, 4))
def test_text_round_trips_in_batches(tmp_path_factory, suffix, rows, size):
    path = tmp_path_factory.mktemp("tables") / f"r{suffix}"
    frame = pd.DataFrame({"id": [f"{i:03}" for i in range(len(rows))], "text": rows})
    write_table((frame[i : i + size] for i in range(0, len(rows), size)), path)
    assert read_table(path).frame.to_dict("list") == frame.to_dict("list")
    batches = read_batches(path, schema=InputSchema.from_kind("text"), batch_size=size)
    assert [text for batch in batches for text in batch.documents] == rows


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_formula_like_text_is_stored_as_text(tmp_path, suffix):
    path, formulas = tmp_path / f"r{suffix}", ["=1+1", "@home", "-1+A1", "+ good"]
    write_table(pd.DataFrame({"text": [*formulas, "-1", "#N/A"]}), path)
    guard = "'" if suffix in (".csv", ".tsv") else ""
    assert list(read_table(path).documents) == [*(guard + text for text in formulas), "-1", "#N/A"]
    if suffix == ".xlsx":
        assert {cell.data_type for cell in load_workbook(path).active["A"]} == {"s"}


def test_parquet_preserves_column_types(tmp_path):
    original = pa.table(
        {
            "text": ["a", "b"],
            "id": [2**60 + 1, None],
            "when": [datetime(2020, 1, 2), None],
            "tags": [["x"], []],
            "shop": pa.array(["p", "q"]).dictionary_encode(),
        }
    )
    pq.write_table(original, tmp_path / "in.parquet")
    for suffix in SUFFIXES:
        batches = read_batches(
            tmp_path / "in.parquet", schema=InputSchema.from_kind("text"), batch_size=1
        )
        write_table((batch.frame for batch in batches), tmp_path / f"out{suffix}")
        assert str(read_table(tmp_path / f"out{suffix}").frame["id"].iloc[0]) == str(2**60 + 1)
    result = pq.read_table(tmp_path / "out.parquet")
    assert (result.schema, result.to_pydict()) == (original.schema, original.to_pydict())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_failed_write_keeps_existing_file(tmp_path, suffix):
    def batches():
        yield pd.DataFrame({"text": ["a"]})
        raise InputError("stop")

    path = tmp_path / f"r{suffix}"
    path.write_text("old")
    with pytest.raises(InputError, match="stop"):
        write_table(batches(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_xlsx_rejects_text_over_limit(tmp_path):
    with pytest.raises(InputError, match="row 2 has a text too long"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "r.xlsx")


def test_check_output_rejects_symlink_to_input(tmp_path):
    (tmp_path / "in.csv").write_text("text\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="also an input"):
        check_output(tmp_path / "link.csv", [tmp_path / "in.csv"])


def test_write_table_counts_escaped_cells(tmp_path):
    path, frame = tmp_path / "r.csv", pd.DataFrame({"text": ["@ann hi", "fine", "=1", "-1"]})
    assert write_table([frame, frame], path) == 4
    assert write_table(frame, tmp_path / "r.jsonl") == 0
    assert write_table(frame, path, verbatim=True) == 0
    assert list(read_table(path).documents) == list(frame["text"])


def round_trip_parquet(values, path, size):
    frame = pd.DataFrame({"value": pd.Series(values, dtype=object)})
    write_table((frame[i : i + size] for i in range(0, len(frame), size)), path)
    return pq.read_table(path)["value"].to_pylist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([None, 7], [None, 7]),
        ([1, 2.5], [1.0, 2.5]),
        ([[], ["a"]], [[], ["a"]]),
        ([{}, {"a": 1}], [{"a": None}, {"a": 1}]),
        ([{"a": 1}, {"a": 2, "b": "x"}], [{"a": 1, "b": None}, {"a": 2, "b": "x"}]),
    ],
)
def test_later_batch_widens_parquet_column(tmp_path, values, stored, size):
    assert repr(round_trip_parquet(values, tmp_path / "r.parquet", size)) == repr(stored)


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([1234, "007"], ["1234", "007"]),
        ([1.5, True], ["1.5", "True"]),
        ([{}, None], ["{}", None]),
        ([{"a": 1}, {"a": "01"}], ['{"a": 1}', '{"a": "01"}']),
        ([date(2024, 3, 4), datetime(2024, 3, 4, 5)], ["2024-03-04", "2024-03-04 05:00:00"]),
    ],
)
def test_parquet_stores_mixed_types_as_text(tmp_path, values, stored, size):
    with pytest.warns(UserWarning, match=r"\['value'\], so they become text"):
        assert round_trip_parquet(values, tmp_path / "r.parquet", size) == stored


def test_parquet_rejects_lossy_integer_cast(tmp_path):
    with pytest.raises(InputError, match="cannot hold the column 'value'"):
        round_trip_parquet([2**60 + 1, 0.5], tmp_path / "r.parquet", 1)
    assert not list(tmp_path.iterdir())


def test_csv_formats_every_dtype_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("mda.io.writing._CHUNK_ROWS", 2)
    columns = {
        "=id": pd.array([2**60, None, 3], "int64[pyarrow]"),
        "x": pd.array([0.1, -2.5, None], "float32[pyarrow]"),
        "note": pd.array(["-1.5", "ok", "=A1"], "str"),
        "sure": [True, False, True],
        "few": pd.arrays.SparseArray([2**63 + 1, 0, 0], fill_value=0, dtype="uint64"),
    }
    assert write_table(pd.DataFrame(columns), tmp_path / "r.csv") == 2
    assert (tmp_path / "r.csv").read_text().splitlines() == [
        "'=id,x,note,sure,few",
        f"{2**60},0.1,-1.5,True,{2**63 + 1}",
        ",-2.5,ok,False,0",
        "3,,'=A1,True,0",
    ]


def test_json_lines_encode_non_finite_numbers_as_valid_json(tmp_path):
    values = [np.inf, [np.nan, -np.inf], {"NaN": np.array([np.nan])}, 'say "NaN" \\']
    write_table(pd.DataFrame({"value": values}), tmp_path / "r.jsonl")
    lines = (tmp_path / "r.jsonl").read_text().splitlines()
    stored = [json.loads(line, parse_constant=pytest.fail)["value"] for line in lines]
    assert stored == ["Infinity", [None, "-Infinity"], {"NaN": [None]}, values[-1]]


@pytest.mark.parametrize(
    "value", [10**400, -np.inf, Decimal("Infinity"), "line\r\n" * 5000], ids=lambda v: str(v)[:4]
)
def test_xlsx_stores_value_as_complete_text(tmp_path, value):
    write_table(pd.DataFrame({"text": pd.Series([value], dtype=object)}), tmp_path / "r.xlsx")
    assert list(read_table(tmp_path / "r.xlsx").frame.text) == [str(value)]


@pytest.mark.parametrize("depth", [40, 2000])
@pytest.mark.parametrize("size", [1, 2])
def test_parquet_stores_deeply_nested_value_as_json(tmp_path, depth, size):
    text = "[" * depth + "1" + "]" * depth
    with pytest.warns(UserWarning, match="become text"):
        stored = round_trip_parquet([[1], json.loads(text)], tmp_path / "r.parquet", size)
    assert stored == ["[1]", text]


def test_full_disk_gives_error_and_leaves_no_file(tmp_path):
    script = """
import resource, pandas as pd, openpyxl, pyarrow.parquet
from mda.io.writing import write_table
from mda.errors import InputError
import mda.io.parquet_writer, mda.io.xlsx_writer
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for name, row_count in [("a.xlsx", 1), ("b.xlsx", 5000), ("c.parquet", 5000), ("d.csv", 5000)]:
    try:
        write_table(pd.DataFrame({"id": range(row_count)}), f"{DIRECTORY}/{name}")
    except InputError as error:
        print(error)
"""
    command = [sys.executable, "-c", f"DIRECTORY = {str(tmp_path)!r}{script}"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (process.stderr, process.stdout.count("Cannot write")) == ("", 4)
    assert not list(tmp_path.iterdir())
