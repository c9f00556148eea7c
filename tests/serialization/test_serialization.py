"""The model file: stored names, validation on load, and the terms that it may hold."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mda
from mda.errors import InputError, TooLargeError
from mda.linalg import Map
from mda.serialization.migrations import migrate_node
from mda.serialization.schema import SCHEMA, Field, StoredClass

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL_PATH = FIXTURES / "models-5" / "dann-msda.npz"
MIXED_MODEL_PATH = FIXTURES / "models-6" / "mixed.npz"
CASES = Path(__file__).parents[1] / "cases"


def read_archive(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write_archive(path, header, arrays, save=np.savez):
    save(path, **arrays, header=np.frombuffer(json.dumps(header).encode(), np.uint8))


def iterate_fields(value):
    """Yield (node, name) for each field of each node."""
    if isinstance(value, dict):
        yield from ((value, name) for name in value)
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from iterate_fields(child)


@pytest.mark.parametrize("name", SCHEMA)
def test_schema_lists_every_persistent_attribute(name):
    stored = SCHEMA[name]
    expected = {field.name for field in fields(stored.python_class) if field.repr}
    assert {field.attribute for field in stored.fields.values()} >= expected


def test_renamed_class_and_field_load_from_unchanged_file(monkeypatch):
    @dataclass(eq=False)
    class Sequential(Map):
        steps: list

        def __call__(self, X):
            for step in self.steps:
                X = step(X)
            return X

    texts = ["w1 w2 w3", "w4 w5"]
    expected = mda.load_model(MODEL_PATH).decision_function(texts)
    monkeypatch.setitem(SCHEMA, "Chain", StoredClass(Sequential, maps=Field("steps", list[Map])))
    model = mda.load_model(MODEL_PATH)
    assert isinstance(model.network.stages[0].step, Sequential)
    assert_allclose(model.decision_function(texts), expected)


def test_embedding_without_version_has_first_encoding_version():
    assert migrate_node({"type": "Embedding"}, 4)["version"] == 1
    assert migrate_node({"type": "Embedding", "version": 2}, 4)["version"] == 2


@pytest.mark.parametrize(
    ("kind", "width", "features", "expected"),
    [
        ("columns", 2, ["x", "y"], [("numeric", "x"), ("numeric", "y")]),
        ("columns", 8, ["v"], [("vector", "v")]),
        ("columns", 8, [], [("vector", "")]),
        ("svmlight", 8, [], [("term_counts", "")]),
    ],
)
def test_layout_migrates_to_typed_columns(kind, width, features, expected):
    layout = {"type": "Layout", "kind": kind, "width": width, "features": features, "text": ""}
    schema = migrate_node(layout, 4)
    assert [(column["kind"], column["name"]) for column in schema["columns"]] == expected
    assert (schema["width"], schema["is_svmlight"]) == (width, kind == "svmlight")


def test_saved_fixture_has_identical_header(tmp_path):
    mda.save_model(mda.load_model(MIXED_MODEL_PATH), tmp_path / "model")
    assert read_archive(tmp_path / "model")[0] == read_archive(MIXED_MODEL_PATH)[0]


def test_mixed_fixture_reproduces_scores_and_has_drift_statistics():
    expected = json.loads(MIXED_MODEL_PATH.with_name("expected.json").read_text())
    model, rows = mda.load_model(MIXED_MODEL_PATH), pd.DataFrame(expected["rows"])
    assert_allclose(model.decision_function(rows), expected["scores"], atol=1e-4)
    assert_allclose(model.predict_proba(rows)[:, 1], expected["probabilities"], atol=1e-4)
    assert model.target_statistics is not None


@pytest.mark.parametrize("value", [None, "x", -7, [], {"array": "0"}])
def test_model_with_modified_field_is_rejected_or_usable(tmp_path, value):
    header, arrays = read_archive(MODEL_PATH)
    path, rejected_count = tmp_path / "model.npz", 0
    for node, name in list(iterate_fields(header)):
        original, node[name] = node[name], value
        write_archive(path, header, arrays)
        node[name] = original
        try:
            model = mda.load_model(path)
        except InputError:
            rejected_count += 1
        else:
            assert set(model.predict(["w1 w2", ""])) <= {"bad", "good"}
    assert rejected_count > 20


@pytest.mark.parametrize("value", [None, -7, [], {"array": "0"}])
def test_mixed_model_with_modified_field_is_rejected_or_usable(tmp_path, value):
    header, arrays = read_archive(MIXED_MODEL_PATH)
    rows = pd.DataFrame(json.loads(MIXED_MODEL_PATH.with_name("expected.json").read_text())["rows"])
    parts = [header["model"]["schema"], header["model"]["features"]]
    for node, name in list(iterate_fields(parts)):
        original, node[name] = node[name], value
        write_archive(tmp_path / "model.npz", header, arrays)
        node[name] = original
        with suppress(InputError):
            assert set(mda.load_model(tmp_path / "model.npz").predict(rows)) <= {"neg", "pos"}


@pytest.mark.parametrize(
    "modify", [lambda a: a[:-1], lambda a: a[None, None], lambda a: a.astype(str)]
)
def test_array_of_wrong_shape_or_type_is_rejected(tmp_path, modify):
    header, arrays = read_archive(MODEL_PATH)
    for name, array in arrays.items():
        write_archive(tmp_path / "model.npz", header, arrays | {name: modify(array)})
        with pytest.raises(InputError, match=r"damaged: \w+\.\w+ has an in"):
            mda.load_model(tmp_path / "model.npz")


def test_compressed_model_loads_unless_it_expands_past_limit(tmp_path):
    header, arrays = read_archive(MODEL_PATH)
    write_archive(tmp_path / "model.npz", header, arrays, np.savez_compressed)
    assert mda.load_model(tmp_path / "model.npz").classes == ["bad", "good"]
    arrays["0"] = np.zeros(2 * 10**6)
    write_archive(tmp_path / "model.npz", header, arrays, np.savez_compressed)
    with pytest.raises(TooLargeError, match="20 times its size"):
        mda.load_model(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("method", "compact"),
    [("msda-st", False), ("hhtl", False), ("hhtl", True), ("bigram-svm", True)],
)
def test_model_stores_no_term_of_single_document(tmp_path, method, compact):
    source, target = (pd.read_csv(CASES / f"short-{side}.csv") for side in ("source", "target"))
    source.loc[0, "text"] += " card 4111222233334444, yes 4111222233334444 zebulon"
    target.loc[0, "text"] += " quillfeather"
    target.loc[1, "text"] = source.text[0].upper() + "!"
    target.loc[2:3, "text"] += " crisp"
    source = pd.concat([source, source[:1]])
    result = mda.adapt(source, target, method=method, compact=compact)
    mda.save_model(result, tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b'"crisp"' in content
    for term in (b"4111222233334444", b"zebulon", b"quillfeather"):
        assert term not in content
    if not compact:
        predictions = mda.load_model(tmp_path / "model").predict(target.text)
        assert_array_equal(predictions, result.table.prediction)


@pytest.mark.parametrize("method", ["msda-st", "hhtl"])
def test_repeated_texts_are_labelled_but_not_stored(tmp_path, method):
    texts = ["a superb product", "a dreadful product"] * 20
    table = pd.DataFrame({"text": texts, "label": ["pos", "neg"] * 20})
    with pytest.warns(UserWarning, match="will not reproduce"):
        result = mda.adapt(table, table, method=method, save=tmp_path / "model")
    assert result.target_accuracy == 1
    assert b"superb" not in (tmp_path / "model").read_bytes()
