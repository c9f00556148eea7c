"""Files as ticket systems, survey tools and spreadsheets in other locales export them."""

import json

import pandas as pd
import pytest

from mda.data.columns import Columns
from mda.errors import InputError
from mda.io.limits import MAX_LINE_CHARACTERS
from mda.io.read_options import ReadOptions
from mda.io.tables import read_table, read_task

QUESTION = "Overall, and in a few words, what did you like?"
TICKETS = [{"text": "It broke.", "label": "bug"}, {"text": "Add a mode.", "label": "idea"}]


@pytest.fixture
def write_file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


def test_repeated_column_names_are_numbered(write_file):
    path = write_file("a.csv", "Summary,Comment,Type,Comment\nIt broke,first,bug,second\n")
    with pytest.warns(UserWarning, match="repeated column names"):
        table = read_table(path, ReadOptions(Columns(text="Summary", label="Type")))
    assert list(table.frame) == ["Summary", "Comment_1", "Type", "Comment_2"]
    assert table.frame.iloc[0].tolist() == ["It broke", "first", "bug", "second"]


@pytest.mark.filterwarnings("ignore:.*repeated column names")
def test_repeated_name_selects_no_column(write_file):
    path = write_file("a.csv", "Comment,Comment\nfirst,second\n")
    with pytest.raises(InputError, match="Unknown column 'Comment'"):
        read_table(path, ReadOptions(Columns(text="Comment")))


def test_single_column_may_have_unquoted_commas(write_file):
    path = write_file("a.csv", 'text\nGut, aber teuer\n"Schlecht; nie wieder"\nJa, ja, ja\n')
    expected = ["Gut, aber teuer", "Schlecht; nie wieder", "Ja, ja, ja"]
    assert read_table(path).documents.tolist() == expected


def test_unnamed_second_column_is_not_read_as_text(write_file):
    with pytest.raises(InputError, match="the header has 1 cells, this row 2"):
        read_table(write_file("a.csv", "text\nA fine pan,pos\nIt broke,neg\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", f"{QUESTION}\tlabel\n The price\t1\n"),
        ("a.tsv", f"{QUESTION}\n The price\n"),
        ("a.csv", f"{QUESTION}\n The price\n"),
        ("a.csv", f"{QUESTION};label\n The price;1\n"),
        ("a.csv", f'"{QUESTION}",label\n The price,1\n'),
    ],
)
def test_commas_in_column_name_are_not_delimiters(write_file, name, content):
    table = read_table(write_file(name, content), ReadOptions(Columns(text=QUESTION)))
    assert table.documents.tolist() == [" The price"]


@pytest.mark.parametrize("first_name", ["", "review"])
def test_tab_in_csv_header_is_a_delimiter(write_file, first_name):
    path = write_file("a.csv", f"{first_name}\ttext\n0\tA fine pan\n1\tIt broke\n")
    assert read_table(path).documents.tolist() == ["A fine pan", "It broke"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("metadata", [{"errors": []}, {"message": "ok"}, {"split": "train"}])
def test_json_array_is_read_from_its_wrapper(write_file, indent, metadata):
    content = json.dumps({"tickets": TICKETS, "count": 2, **metadata}, indent=indent)
    with pytest.warns(UserWarning, match="only the array 'tickets'"):
        table = read_table(write_file("a.json", content))
    assert table.frame.to_dict("records") == TICKETS


@pytest.mark.filterwarnings("ignore:.*only the array")
def test_minified_json_wrapper_has_no_line_limit(write_file):
    content = json.dumps({"padding": "x" * MAX_LINE_CHARACTERS, "tickets": TICKETS})
    assert len(read_table(write_file("a.json", content))) == 2


@pytest.mark.parametrize("indent", [None, 2])
def test_json_in_pandas_default_layout_is_read_in_row_order(write_file, indent):
    content = pd.DataFrame(TICKETS, index=[10, 2]).to_json(indent=indent)
    assert read_table(write_file("a.json", content)).frame.to_dict("records") == TICKETS


@pytest.mark.parametrize("row_count", [1, 2])
def test_json_row_with_nested_array_is_not_a_wrapper(write_file, row_count):
    line = json.dumps({"text": "The parent.", "replies": TICKETS}) + "\n"
    table = read_table(write_file("a.json", line * row_count))
    assert table.documents.tolist() == ["The parent."] * row_count


def test_category_named_average_is_not_a_summary_row(write_file):
    content = "condition,size,label\nAverage,80,0\nGood,95,1\nPoor,60,0\nAverage,85,1\n"
    assert len(read_table(write_file("a.csv", content))) == 4


def test_nonresponse_in_first_row_is_not_a_unit(write_file):
    content = "age,label\nPrefer not to say,yes\n31,no\n45,yes\n28,no\n"
    assert len(read_table(write_file("a.csv", content))) == 4


def test_any_currency_sign_is_parsed():
    frame = pd.DataFrame({"price": ["₹1,234.50", "₩20", "3.5 ₽"]})
    assert read_table(frame).documents.ravel().tolist() == [1234.5, 20, 3.5]


@pytest.mark.parametrize(
    ("name", "values", "expected_kinds"),
    [
        ("visit", [20240131, 20231205] * 20, ["numeric"]),
        ("created_at", [1709550000, 1709551234.5] * 20, ["numeric"]),
        ("Order Date", ["45355", "45001"] * 20, ["numeric"]),
        ("visit", [None, 20231205] * 20, ["numeric"]),
        ("signup", [1704067200000, 1709551234000] * 20, ["numeric"]),
        ("unixReviewTime", [1709550000, 1209551234] * 20, ["numeric"]),
        ("lifetime_bytes", [1709550000, 1209551234] * 20, ["numeric", "numeric"]),
        ("miles_to_date", [45355, 45001] * 20, ["numeric", "numeric"]),
        ("salary", [45355, 45001] * 20, ["numeric", "numeric"]),
        ("revenue", [1709550000, 1209551234] * 20, ["numeric", "numeric"]),
        ("fax", [f"+33 6 12 34 {index}" for index in range(40)], ["numeric", "categorical"]),
        ("body", ["sedan", "estate"] * 20, ["numeric", "categorical"]),
        ("comment", ["The probe was cleaned today", *[""] * 39], ["numeric", "text"]),
        ("comment", ["Too slow", "Great", "Poor value", *[""] * 37], ["numeric", "text"]),
        ("comment", ["A fine pan", "It broke"] * 20, ["text"]),
    ],
)
def test_default_columns_depend_on_content(name, values, expected_kinds):
    schema = read_table(pd.DataFrame({"x": [0.5, 1.5] * 20, name: values})).schema
    assert [column.kind for column in schema.columns] == expected_kinds


def test_mostly_blank_text_is_used_without_other_columns():
    frame = pd.DataFrame({"id": [1, 2, 3], "review": ["Fine", "", ""], "label": [1, 0, 1]})
    assert read_table(frame).schema.is_text


def test_source_feature_is_not_read_as_target_label():
    source = pd.DataFrame({"class": [1, 2, 1, 2], "age": [3, 9, 8, 4], "label": [0, 0, 1, 1]})
    _, target = read_task([source], source.drop(columns="label"))
    assert not target.labelled.any()


@pytest.mark.parametrize(
    ("target_name", "expected_names"), [("NOTE", ["x", "note"]), ("other", ["x"])]
)
def test_text_beside_numbers_may_be_recased_or_absent(target_name, expected_names):
    notes = [f"this is note number {index}" for index in range(4)]
    source = pd.DataFrame({"x": [0.5, 2, 1, 3], "note": notes, "label": [0, 0, 1, 1]})
    _, target = read_task([source], source.rename(columns={"note": target_name}))
    assert [column.name for column in target.schema.columns] == expected_names


def test_category_above_numeric_categories_is_not_a_unit(write_file):
    path = write_file("a.csv", "rooms,label\n4+,yes\n2,no\n3,yes\n")
    assert len(read_table(path, ReadOptions(Columns(categorical=["rooms"])))) == 3


def test_comma_in_label_is_decimal_unless_it_separates_thousands():
    labels = ["4.5", "4,5", "1", "1,0", "1,000"]
    table = read_table(pd.DataFrame({"text": "Fine.", "label": labels}))
    assert table.labels.tolist() == ["4.5", "4.5", "1", "1", "1,000"]


def test_column_zero_can_be_the_label():
    frame = pd.DataFrame([["ham", "See you"], ["spam", "Free entry"]])
    table = read_table(frame, ReadOptions(Columns(text=1, label=0)))
    assert table.labels.tolist() == ["ham", "spam"]
