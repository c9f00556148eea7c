"""Labels in lists, multi-label input, the label -1, and class names in Parquet metadata."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mda import load_dataset
from mda.errors import InputError
from mda.io.read_options import ReadOptions
from mda.io.tables import read_batches, read_table, read_task
from mda.io.writing import write_table

CASES = Path(__file__).parents[1] / "cases"
TARGET = pd.DataFrame({"text": ["fine"]})


def build_frame(labels, **columns):
    texts = [f"text {index}" for index in range(len(labels))]
    return pd.DataFrame({"text": texts, "label": labels, **columns})


def read_source_labels(source, **options):
    return read_task([source], TARGET, ReadOptions(**options))[0][0].labels.tolist()


def write_class_label(path, codes, names):
    feature = {"names": names, "_type": "ClassLabel"}
    if isinstance(codes[0], list):
        feature = {"feature": feature, "_type": "List"}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    table = pa.Table.from_pandas(build_frame(codes))
    pq.write_table(table.replace_schema_metadata(metadata), path)
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("name", "classes"), [("list", ["negative", "positive"]), ("one-hot", [0, 1])]
)
def test_list_labels_are_unwrapped_in_every_format(tmp_path, suffix, name, classes):
    frame = pd.read_json(CASES / f"{name}-labels.jsonl", lines=True)
    write_table(frame, path := tmp_path / f"a{suffix}")
    (table,), _ = read_task([path], TARGET)
    assert table.labels[:3].tolist() == [classes[0], classes[0], classes[1]]
    assert set(table.labels.tolist()) == set(classes)
    assert table.labelled.tolist() == frame.label.map(bool).tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["['a']", "[]", "b", '["b", "b"]'], ["a", "b", "b"]),
        (["[1. 0. 0.]", "[0. 0. 1.]", "[0. 0. 0.]"], [0, 2]),
        ([np.array([True, False]), np.array([False, True])], [0, 1]),
        ([[0], [1], [None]], [0, 1]),
    ],
)
def test_printed_lists_and_arrays_are_unwrapped(labels, expected):
    assert read_source_labels(build_frame(labels)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        [["a"], ["a", "b"], ["b"]],
        [[1, 0, 0], [1, 0, 1]],
        [[0, 1], [0, 2], [1, 2]],
        ["['a']", "['a', 'b']"],
        ["[27]", "[2 27]"],
        ["a", "b", "a, b"],
        ["2", "27", "2,27"],
        ["a|b", "b|a", "c"],
        ["a", "b", "a;urgent", "b;urgent"],
        ["clear water", "water clear", "haze"],
    ],
)
def test_multilabel_input_is_rejected(labels):
    with pytest.raises(InputError, match="multi-label input is not supported"):
        read_source_labels(build_frame(labels))


def test_multilabel_error_names_the_row_and_the_workaround():
    path = CASES / "multilabel.csv"
    pattern = r"multilabel.csv, row \d+: .*multi-label.*one tag at a time.*'delivery'.*--label"
    with pytest.raises(InputError, match=pattern):
        load_dataset(path)
    with pytest.raises(InputError, match=pattern):
        read_task([CASES / "source.csv"], path)
    schema = read_table(TARGET).schema
    assert sum(map(len, read_batches(path, schema=schema))) == 120


def test_declared_combinations_are_classes():
    labels = ["en|de", "de|en"]
    assert read_source_labels(build_frame(labels), classes=labels) == labels


@pytest.mark.parametrize(
    "labels",
    [
        ["Yes", "No", "Yes, often", "No, never", "No, often"],
        ["Arts, Culture", "Money, Tax", "Sport"],
        ["Science", "Fiction", "Science Fiction"],
        ["sport", "sport|golf", "sport|tennis", "music|jazz", "music|other", "sport|other"],
        ["FOOD#QUALITY", "FOOD#PRICES", "DRINKS#QUALITY"],
        ["C", "C#", "F#"],
        ["1", "1,5", "2", "2,5", "5"],
        ["[0,10]", "(10,Inf]"],
        ["[0, 1]", "[2, 5]"],
        ["[urgent]", "[18-25]"],
        [-1, 1],
        [-1, 0],
        [-1, 0, 1],
        ["-1", "0", "+1"],
        [-2, -1, 0, 1, 2],
    ],
)
def test_ordinary_labels_are_accepted(labels):
    assert read_source_labels(build_frame(labels)) == labels


def test_minus_one_beside_class_codes_is_ambiguous():
    path = CASES / "minus-one-labels.csv"
    with pytest.raises(InputError, match=r"row 2: .*--unlabelled -1.*--classes=-1,0,1,2"):
        read_source_labels(path)
    assert set(read_source_labels(path, unlabelled=-1)) == {"0", "1", "2"}
    assert set(read_source_labels(path, classes="-1,0,1,2")) == {"-1", "0", "1", "2"}


def test_split_with_only_minus_one_is_ambiguous():
    frame = build_frame([0, 1, -1, -1], split=["train", "train", "test", "test"])
    with pytest.raises(InputError, match=r"the split 'test' is -1.*--unlabelled -1"):
        load_dataset(frame)


def test_class_names_align_files_whose_codes_differ():
    paths = [CASES / f"classlabel-{name}.parquet" for name in "ab"]
    (first, second), target = read_task(paths, paths[1])
    assert first.labels[:3].tolist() == ["negative", "negative", "positive"]
    assert second.labels[:2].tolist() == ["negative", "positive"]
    assert target.frame.label.tolist() == second.labels.tolist()


def test_class_label_minus_one_is_unlabelled(tmp_path):
    for codes in ([1, -1, 0], [[1], [], [0]]):
        table = read_table(write_class_label(tmp_path / "a.parquet", codes, ["bad", "good"]))
        assert table.labels.tolist() == ["good", "bad"]
        assert table.labelled.tolist() == [True, False, True]
        assert table.frame.label.tolist() == codes


def test_codes_match_between_files_with_and_without_names(tmp_path):
    named = write_class_label(tmp_path / "a.parquet", [0, 1], ["bad", "good"])
    unnamed = build_frame([1, 0])
    with pytest.warns(UserWarning, match="has no class names"):
        assert read_task([named], unnamed)[1].labels.tolist() == ["good", "bad"]
    assert read_task([unnamed], named)[1].labels.tolist() == [0, 1]
    assert read_source_labels(named, classes=[0, 1]) == [0, 1]

    reversed_names = write_class_label(tmp_path / "b.parquet", [0, 1], ["good", "bad"])
    with pytest.raises(InputError, match="Spell them alike"):
        read_task([unnamed, named, reversed_names], TARGET)


def test_numeric_class_names_are_not_taken_for_codes(tmp_path):
    named = write_class_label(tmp_path / "a.parquet", [0, 1, 2], ["1", "2", "3"])
    assert read_task([named], build_frame([1, 2, 3]))[1].labels.tolist() == ["1", "2", "3"]
