"""Inputs that expand far beyond their file size."""

import json
import struct
import tracemalloc
import zlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from scipy.io import savemat

from mda import load_dataset
from mda.data.schema import InputSchema
from mda.errors import InputError, TooLargeError
from mda.io import limits
from mda.io.read_options import ReadOptions
from mda.io.tables import read_batches, read_table, read_task


def write_repeated_text(path, length, n_rows, nesting=None, group_size=None):
    """Write one dictionary-encoded string `n_rows` times, as a column of plain string type."""
    column = pa.DictionaryArray.from_arrays(np.zeros(n_rows, "i4"), ["a" * length])
    if nesting == "list":
        column = pa.ListArray.from_arrays([0, n_rows], column)
    elif nesting == "struct":
        column = pa.StructArray.from_arrays([column], ["body"])
    table = pa.table({"text": column})
    pq.write_table(table, path, group_size, store_schema=False, compression="zstd")
    return path


@pytest.mark.parametrize(
    ("nesting", "group_size"), [(None, None), (None, 10_000), ("list", None), ("struct", None)]
)
def test_parquet_dictionary_expansion_is_rejected(tmp_path, nesting, group_size):
    path = write_repeated_text(tmp_path / "r.parquet", 10**5, 10**5, nesting, group_size)
    with pytest.raises(TooLargeError, match="limit of 4 GB"):
        read_table(path)


def test_parquet_dictionary_expansion_shortens_streamed_batches(tmp_path):
    path = write_repeated_text(tmp_path / "r.parquet", 10**5, 10**5)
    batch = next(read_batches(path, schema=InputSchema.from_kind("text")))
    assert 0 < sum(map(len, batch.documents)) < 2e8


def test_parquet_with_one_long_dictionary_entry_is_read(tmp_path):
    texts = ["a" * 200_000, *["short"] * 30_000]
    pq.write_table(pa.table({"text": texts}), tmp_path / "r.parquet")
    assert read_table(tmp_path / "r.parquet").documents.tolist() == texts


def test_parquet_run_length_expansion_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**5)
    pq.write_table(pa.table({"x": np.zeros(10**5)}), tmp_path / "r.parquet")
    with pytest.raises(TooLargeError, match="uncompressed"):
        read_table(tmp_path / "r.parquet")


def test_mat_size_is_checked_before_decompression(tmp_path):
    path = tmp_path / "r.mat"
    savemat(path, {"y": [0, 1]}, do_compression=True)
    truncated_variable = zlib.compress(struct.pack("=II", 14, 4 * 10**9 + 8))
    with path.open("ab") as file:
        file.write(struct.pack("=II", 15, len(truncated_variable)) + truncated_variable)
    with pytest.raises(TooLargeError, match="limit of 4 GB"):
        read_table(path)


@pytest.mark.parametrize("name", ["dense.npz", "dense.mat", "sparse.mat"])
def test_compressed_matrix_limit_applies_to_uncompressed_size(tmp_path, monkeypatch, name):
    path = tmp_path / name
    X = np.ones((300, 100))
    if path.suffix == ".npz":
        np.savez_compressed(path, X=X)
    else:
        savemat(path, {"X": sp.csc_array(X) if "sparse" in name else X}, do_compression=True)
    assert len(read_table(path)) == 300
    monkeypatch.setattr(limits, "MAX_BYTES", 10 * path.stat().st_size)
    with pytest.raises(TooLargeError, match="uncompressed"):
        read_table(path)


def test_allocation_failure_is_reported_as_too_large(tmp_path, monkeypatch):
    def fail_allocation(*args, **kwargs):
        raise MemoryError

    np.savez(tmp_path / "r.npz", X=np.eye(2))
    monkeypatch.setattr(np, "load", fail_allocation)
    with pytest.raises(TooLargeError, match=r"r\.npz exceeds the memory limit"):
        read_table(tmp_path / "r.npz")


@pytest.mark.parametrize("shape", [(2, 2**32), (2**32, 2)])
def test_sparse_matrix_with_huge_shape_is_rejected(tmp_path, shape):
    sp.save_npz(tmp_path / "r.npz", sp.coo_array(([1.0], ([0], [0])), shape))
    with pytest.raises(TooLargeError, match="exceeds the limit"):
        read_table(tmp_path / "r.npz")


@pytest.mark.parametrize("index", [2**24, 2**31 - 1, 2**32, 10**30])
def test_svmlight_index_above_limit_is_rejected(tmp_path, index):
    (tmp_path / "r.svm").write_text(f"1 1:1\n0 {index}:1\n")
    with pytest.raises(InputError, match=r"row 2: .*limit of 16,777,216"):
        read_table(tmp_path / "r.svm")


def build_reviews(n_rows):
    return pd.DataFrame(
        {
            "text": [f"review {index}" for index in range(n_rows)],
            "label": ["good", "bad"] * (n_rows // 2),
            "domain": "books",
            "split": "train",
        }
    )


@pytest.mark.parametrize(
    ("column", "message"),
    [("label", "limit of 1,000"), ("domain", "limit of 1,000"), ("split", "the split is")],
)
def test_oversized_name_is_rejected_in_bounded_memory(column, message):
    frame = build_reviews(2000)
    frame.loc[7, column] = "x" * 100_000
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"row 7: .*{message}") as error:
            load_dataset(frame)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 5e7
    assert len(str(error.value)) < 300


def test_long_labels_and_domains_within_limit_are_preserved():
    name = "x" * 500
    frame = build_reviews(10).replace({"good": name, "books": name})
    assert load_dataset(frame).domains[name].train.labels.tolist() == [name, "bad"] * 5


def test_long_string_labels_combine_with_numeric_labels():
    numeric = pd.DataFrame({"text": ["a", "b"], "label": [0, 1]})
    mixed = pd.DataFrame({"text": ["a", "b"], "label": ["0", "x" * 100]})
    sources, _ = read_task([numeric, mixed], numeric, ReadOptions(classes=[0, 1, "x" * 100]))
    labels = np.concatenate([source.labels for source in sources])
    assert np.unique(labels).tolist() == ["0", "1", "x" * 100]


def write_json(path, records):
    is_array = path.suffix == ".json"
    path.write_text(f"[{','.join(records)}]" if is_array else "\n".join(records))
    return path


@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
def test_json_with_new_key_in_every_row_is_rejected(tmp_path, name):
    records = [json.dumps({"text": "a", f"key{index}": 1}) for index in range(5000)]
    assert read_table(write_json(tmp_path / name, records[:50])).frame.shape == (50, 51)
    path = write_json(tmp_path / name, records)
    with pytest.raises(TooLargeError, match=r"5,001 columns .* limit of 100 cells per value"):
        read_table(path)
    with pytest.raises(TooLargeError, match="5,001 columns"):
        next(read_batches(path, schema=InputSchema.from_kind("text")))


@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_depth_is_limited(tmp_path, name, opening, closing):
    def write_nested(depth):
        value = opening * (depth - 1) + "1" + closing * (depth - 1)
        return write_json(tmp_path / name, [f'{{"text": "a", "nested": {value}}}'])

    assert len(read_table(write_nested(100))) == 1
    for depth in (101, 5000, 500_000):
        with pytest.raises(InputError, match="limit of 100 levels"):
            read_table(write_nested(depth))
