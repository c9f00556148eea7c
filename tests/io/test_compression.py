"""gzip and zstd, for every text format."""

import gzip
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mda import load_dataset
from mda.errors import InputError, TooLargeError
from mda.io import limits
from mda.io.tables import read_batches, read_table
from mda.io.writing import write_table

zstd = pytest.importorskip("compression.zstd")

CASES = Path(__file__).parents[1] / "cases"
CODECS = {".gz": gzip, ".zst": zstd}
CONTENTS = {
    ".csv": 'text,label\r\n"café\r\nfine",a\r\n007,b\r\n',
    ".tsv": 'text\tlabel\n5" café\ta\n007\tb\n',
    ".jsonl": '{"text": "café", "label": "a"}\n{"text": "007", "label": "b"}\n',
    ".json": '[{"text": "café", "label": "a"},\n{"text": "007", "label": "b"}]',
    ".svm": "1 1:2\n-1 2:1\n",
    ".review": "café:2 #label#:a\nbad:1 #label#:b\n",
}


def write_compressed(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(CODECS[path.suffix.lower()].compress(content))
    return path


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("suffix", CONTENTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_compressed_file_equals_plain_file(tmp_path, suffix, codec, encoding):
    content = CONTENTS[suffix].encode(encoding)
    (plain_path := tmp_path / f"a{suffix}").write_bytes(content)
    expected = read_table(plain_path)
    path = write_compressed(tmp_path / f"a{suffix}{codec}".upper(), content)
    for table in (read_table(path), *read_batches(path, schema=expected.schema)):
        assert_frame_equal(table.frame, expected.frame)
        assert table.schema == expected.schema


def test_gzipped_export_is_read():
    assert read_table(CASES / "reviews.jsonl.gz").documents[1] == "A dreadful book, and flimsy too."


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_output_is_compressed_reproducibly(tmp_path, suffix, codec):
    frame = pd.DataFrame({"text": ["=café", "a\r\nb"]})
    plain, first, second = (
        tmp_path / name for name in (f"a{suffix}", f"a{suffix}{codec}", f"b{suffix}{codec}")
    )
    for path in (plain, first, second):
        write_table(frame, path)
    assert CODECS[codec].decompress(first.read_bytes()) == plain.read_bytes()
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("codec", CODECS)
def test_size_limit_applies_to_uncompressed_content(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**4)
    schema = read_table(CASES / "source.csv").schema
    lines = write_compressed(tmp_path / f"a.csv{codec}", b"text\n" + b"fine\n" * 3000)
    array = write_compressed(tmp_path / f"a.json{codec}", b"[" + b" " * 20_000 + b"]")
    with pytest.raises(TooLargeError, match="uncompressed"):
        read_table(lines)
    with pytest.raises(TooLargeError, match="uncompressed"):
        next(read_batches(array, schema=schema))
    assert sum(map(len, read_batches(lines, schema=schema))) == 3000


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("damage", [slice(None, -9), slice(1, None)])
def test_corrupt_file_is_rejected(tmp_path, codec, damage):
    source = CASES / "source.csv"
    (path := tmp_path / f"a.csv{codec}").write_bytes(
        CODECS[codec].compress(source.read_bytes())[damage]
    )
    with pytest.raises(InputError, match=f"not a readable {codec} file"):
        list(read_batches(path, schema=read_table(source).schema))


@pytest.mark.parametrize("name", ["a.gz", "a.parquet.gz", "a.npz.zst"])
def test_compression_requires_a_text_format(tmp_path, name):
    with pytest.raises(InputError, match="suffix of a text format"):
        read_table(write_compressed(tmp_path / name, b""))
    with pytest.raises(InputError, match="suffix of a text format"):
        write_table(pd.DataFrame(), tmp_path / f"new-{name}")


def test_missing_zstd_module_is_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "compression", None)
    with pytest.raises(InputError, match=r"zstd requires Python 3\.14"):
        write_table(pd.DataFrame(), tmp_path / "a.csv.zst")


@pytest.mark.parametrize(
    ("names", "suffix", "dataset"),
    [
        (["books"], ".csv", "books.csv.gz"),
        (["books_train", "books_test"], ".svm", ""),
        (["books/positive", "books/unlabeled"], ".review", ""),
    ],
)
def test_domain_names_omit_both_suffixes(tmp_path, names, suffix, dataset):
    for name in names:
        write_compressed(tmp_path / f"{name}{suffix}.gz", CONTENTS[suffix].encode())
    assert list(load_dataset(tmp_path / dataset).domains) == ["books"]
