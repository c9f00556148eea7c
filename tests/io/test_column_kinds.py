"""Which columns of a table are used, as which kind, and how their cells are parsed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mda import load_dataset
from mda.data.columns import Columns
from mda.errors import InputError
from mda.io.model_input import convert_input
from mda.io.read_options import ReadOptions
from mda.io.tables import read_batches, read_table, read_task

N_ROWS = 60
LABELS = np.arange(N_ROWS) % 2


def build_frame(seed=0, **columns):
    x = np.random.default_rng(seed).normal(size=N_ROWS)
    return pd.DataFrame({"x": x, "label": LABELS, **columns})


def repeat_values(*values):
    return np.random.default_rng(1).choice(np.array(values, object), N_ROWS)


def read_schema(source, target, **columns):
    return read_task([source], target, ReadOptions(Columns(**columns)))[1].schema


def get_kinds(schema):
    return {column.name: column.kind for column in schema.columns}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (repeat_values("1.5", "2", "", "NA", "?", "-"), "numeric"),
        (repeat_values("TRUE", "false"), "numeric"),
        (repeat_values("yes", "no"), "categorical"),
        (repeat_values("1", "2", "3", "4+"), "categorical"),
        (repeat_values("1.2.3", "1.2", "2.0.1"), "categorical"),
        (repeat_values("1", "2", "1,2", "1,2,3"), "categorical"),
        (pd.Categorical(repeat_values(1, 2, 3)), "categorical"),
        (repeat_values("02134", "10001"), "categorical"),
        (repeat_values("some college but no degree", "left school before age 16"), "categorical"),
        (repeat_values("[0.5, 1]", "[2 3]", ""), "vector"),
        ([f"this is sentence number {index}" for index in range(N_ROWS)], "text"),
    ],
)
def test_column_kind_is_inferred_from_cells(values, expected):
    schema = read_schema(build_frame(0, c=values), build_frame(1, c=values))
    assert get_kinds(schema) == {"x": "numeric", "c": expected}


@pytest.mark.parametrize(
    ("source_values", "target_values", "expected"),
    [
        (np.arange(N_ROWS), np.arange(N_ROWS), "a row counter or id"),
        (np.arange(N_ROWS)[::-1] * 1000, np.arange(N_ROWS), "a row counter or id"),
        (np.arange(N_ROWS) ** 2 / 7, np.arange(N_ROWS) + 1e4, "a row counter or id"),
        (repeat_values("2024-03-04 10:00", "4 March 2024", "03/04/2024"), "", "a date or time"),
        (pd.date_range("2024", periods=N_ROWS), "", "a date or time"),
        ([f"user{index}@example.org" for index in range(N_ROWS)], "", "nearly every value differs"),
        ([f"555 123 {index:04}" for index in range(N_ROWS)], "", "nearly every value differs"),
        (np.arange(N_ROWS) + 10**8, np.arange(N_ROWS) + 10**8 + N_ROWS, "a row counter or id"),
        ([f"Tue Mar 03 10:{index:02}:00 +0000 2021" for index in range(60)], "", "a date or time"),
        ([{"a": 1}] * N_ROWS, "", "nested values"),
        (repeat_values("[1, 2]", "[3]", "[4, 5, 6]"), "", "nested values"),
        ("", 1, "empty"),
        (np.nan, 1, "empty"),
        (7, 7, "constant"),
        ("a", "a", "constant"),
        ("books", "kitchen", "names the domain"),
        (2023, repeat_values(2024, 2025), "names the domain"),
        (repeat_values("a", "b"), repeat_values("c", "d"), "no category in common with the target"),
        (repeat_values(1, 2), "", "empty in the target"),
    ],
)
def test_unusable_column_is_listed_with_reason(source_values, target_values, expected):
    schema = read_schema(build_frame(0, c=source_values), build_frame(1, c=target_values))
    assert schema.unused == {"c": expected}
    assert not schema.is_mixed


def test_column_on_one_side_is_unused_unless_named():
    source, target = build_frame(0, a=repeat_values(1, 2)), build_frame(1, b=1)
    assert read_schema(source, target).unused == {"a": "not in the target"}
    with pytest.raises(InputError, match="has no feature column 'a'"):
        read_schema(source, target, features=["x", "a"])


@pytest.mark.parametrize(
    "leak",
    [
        LABELS * 5,
        np.where(LABELS, "won", "lost"),
        np.where(LABELS, repeat_values("paid", "shipped"), repeat_values("void", "refunded")),
        np.where(LABELS, np.random.default_rng(2).normal(size=N_ROWS), np.nan),
        np.where(np.arange(N_ROWS) < 6, np.nan, LABELS),
        [f"left because of reason {index}" * label for index, label in enumerate(LABELS)],
    ],
    ids=["recoded", "renamed", "subclasses", "missing-in-one-class", "copy-with-gaps", "text"],
)
def test_leaking_column_is_unused(leak):
    with pytest.warns(UserWarning, match="'c' .* a leak, so it is not used"):
        schema = read_schema(build_frame(0, c=leak), build_frame(1, c=leak))
    assert get_kinds(schema) == {"x": "numeric"}


def test_near_copy_of_label_is_used_with_warning():
    frame = build_frame(c=np.where(LABELS ^ (np.arange(N_ROWS) == 5), "won", "lost"))
    with pytest.warns(UserWarning, match="'c' nearly determines the label"):
        assert read_schema(frame, frame).categorical == ["c"]


def test_integer_measurement_is_a_leak_only_if_label_is_cut_from_it():
    rng = np.random.default_rng(0)
    scores = rng.integers(40, size=200)
    frame = pd.DataFrame({"x": rng.normal(size=200), "c": scores, "label": scores >= 20})
    with pytest.warns(UserWarning, match="'c' determines the label"):
        assert read_schema(frame, frame).features == ["x"]
    frame["c"] += 10 * frame["label"]
    with pytest.warns(UserWarning, match="'c' separates the classes by itself"):
        assert read_schema(frame, frame).features == ["x", "c"]


@pytest.mark.filterwarnings("error")
def test_counter_of_table_sorted_by_label_gets_no_leak_warning():
    frame = build_frame(label=np.sort(LABELS), c=np.arange(N_ROWS))
    assert read_schema(frame, frame).unused == {"c": "a row counter or id"}


def test_serial_name_marks_id_only_if_integers_are_distinct():
    integers = np.random.default_rng(0).integers(10**9, size=N_ROWS)
    columns = {"Order No": integers, "price": integers, "education_num": repeat_values(9, 10, 13)}
    frame = build_frame(**columns, userid=integers)
    assert read_schema(frame, frame).unused == {"Order No": "an id", "userid": "an id"}


@pytest.mark.parametrize("values", ["", repeat_values("TRUE", "FALSE")])
def test_default_text_name_without_words_is_not_the_text(values):
    frame = build_frame(comment=values)
    schema = read_schema(frame, frame)
    assert "x" in schema.features
    assert not schema.has_text


def test_default_role_name_can_be_named_as_feature():
    frame = build_frame(domain=repeat_values("a.org", "b.org"))
    assert read_schema(frame, frame, categorical="domain").categorical == ["domain"]


def test_generated_column_does_not_stand_for_source_column():
    scores = np.random.default_rng(2).random(N_ROWS)
    source = build_frame(0, score=scores)
    output = build_frame(1, prediction=LABELS, score=scores, probability=scores)
    assert read_schema(source, output).unused == {"score": "written by an earlier run"}
    output = build_frame(1, score=scores, prediction=LABELS, new_score=scores, probability=scores)
    assert read_schema(source, output).features == ["x", "score"]


def test_determining_category_is_used_if_other_columns_separate_classes():
    a, b = np.random.default_rng(0).integers(2, size=(2, 200))
    frame = pd.DataFrame({"a": a, "b": b, "c": np.array(list("pqrs"))[2 * a + b], "label": a ^ b})
    frame["x"] = np.random.default_rng(1).integers(3, size=200)
    with pytest.warns(UserWarning, match="'c' separates the classes by itself"):
        assert read_schema(frame, frame).categorical == ["c"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, ["text"]),
        ({"text": ["title", "text"]}, ["title", "text"]),
        ({"features": ["x"]}, ["x"]),
        ({"text": "text", "features": ["x"]}, ["text", "x"]),
        ({"categorical": ["code"]}, ["text", "code"]),
        ({"features": ["*"]}, ["x", "text", "title", "code"]),
    ],
)
def test_other_columns_join_text_only_if_named(columns, expected):
    texts = repeat_values("good pan", "bad pan")
    frame = build_frame(text=texts, title=texts[::-1], code=repeat_values(1, 2, 3))
    schema = read_schema(frame, frame, **columns)
    assert list(get_kinds(schema)) == expected
    assert set(schema.unused) == {"x", "text", "title", "code"} - set(expected)


def test_categorical_option_overrides_inferred_kind():
    frame = build_frame(store_id=repeat_values(1, 2, 3))
    schema = read_schema(frame, frame, categorical="store_id")
    assert get_kinds(schema) == {"x": "numeric", "store_id": "categorical"}
    with pytest.raises(InputError, match="'label' has a role"):
        read_schema(frame, frame, categorical="label")


def test_kind_is_inferred_from_rows_after_first_batch(tmp_path):
    (tmp_path / "r.csv").write_text("x,c\n" + "1,\n" * 5001 + "2,red\n" * 9)
    assert read_table(tmp_path / "r.csv").schema.categorical == ["c"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "$1,000", "(3)", "25%"], [1234.5, 1000, -3, 0.25]),
        (["1.234,5 €", "1 630,9", "1,250", "−2"], [1234.5, 1630.9, 1.25, -2]),
        (["1,234,567", "1,234", "n/a"], [1234567, 1234, np.nan]),
        ([*map(str, range(20)), *["Don't know"] * 2], [*range(20), np.nan, np.nan]),
        ([1.125, "0,5", None], [1.125, 0.5, np.nan]),
    ],
)
def test_number_notations_are_parsed(cells, expected):
    assert_allclose(read_table(pd.DataFrame({"x": cells})).documents[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize(("other", "expected"), [("0.5", 1250), ("0,5", 1.25)])
def test_other_column_resolves_ambiguous_comma(other, expected):
    assert read_table(pd.DataFrame({"x": ["1,250"], "y": [other]})).documents[0, 0] == expected


def test_categories_ignore_case_spacing_and_numeric_type():
    frame = pd.DataFrame({"c": ["Dark Red", " dark  red", 1, "1.0", "001", None, "NA"]})
    documents = read_table(frame, ReadOptions(Columns(categorical="c"))).documents
    assert list(documents["categories"][:, 0]) == ["dark red", "dark red", "1", "1", "1", "", ""]


def test_key_that_first_occurs_in_later_batch_of_target_is_read(tmp_path):
    (path := tmp_path / "r.jsonl").write_text('{"x": 1}\n' * 5000 + '{"x": 2, "c": 3}\n')
    _, target = read_task([build_frame(c=repeat_values(1, 2, 3))], path)
    assert_array_equal(target.documents[-1], [2, 3])


def test_streamed_batch_of_missing_vectors_has_model_width(tmp_path):
    (path := tmp_path / "r.csv").write_text('v,x\n"[1, 2]",3\n,4\n')
    _, batch = read_batches(path, schema=read_table(path).schema, batch_size=1)
    assert_array_equal(batch.documents, [[np.nan, np.nan, 4]])


def test_model_without_imputation_rejects_missing_number():
    frame = pd.DataFrame({"x": [1, np.nan]})
    schema = read_table(frame).schema
    strict_schema = replace(schema, columns=[replace(schema.columns[0], is_nullable=False)])
    for rows in (frame, frame.to_numpy()):
        assert_array_equal(convert_input(rows, schema), frame)
        with pytest.raises(InputError, match=r"[Rr]ow 1"):
            convert_input(rows, strict_schema)


def test_dataset_omits_column_that_names_domain():
    frames = [
        build_frame(seed, domain=name, site=name, c=repeat_values("p", "q"))
        for seed, name in enumerate("ab")
    ]
    with pytest.warns(UserWarning, match=r"site \(names the domain\)"):
        corpus = load_dataset(pd.concat(frames))
    assert get_kinds(corpus.schema) == {"x": "numeric", "c": "categorical"}
