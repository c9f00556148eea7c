import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from mda.data.columns import Columns
from mda.data.schema import InputColumn, InputSchema
from mda.errors import InputError, TooLargeError
from mda.io import limits
from mda.io.labels import normalize_labels
from mda.io.read_options import ReadOptions
from mda.io.tables import read_batches, read_table, read_task
from mda.io.writing import write_table


@pytest.fixture
def write_file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"good, really",pos\nbad,neg\nfine,pos\n',
        "text;label\r\ngood, really;pos\r\nbad;neg\r\nfine;pos",
        "text\tlabel\rgood, really\tpos\rbad\tneg\rfine\tpos\r",
        "\ufeff Review Text |LABEL\ngood, really|pos\nbad|neg\nfine|pos\n",
        '\n"text","label",\n"good, really",pos ,\n\n,,\nbad,neg\nfine,pos,\n',
        'label, text\npos, "good, really"\nneg, bad\npos, fine\n',
        "text;price, net;label\ngood, really;1,5;pos\nbad;2;neg\nfine;3;pos\n",
    ],
)
def test_csv_dialects_parse_identically(write_file, content):
    table = read_table(write_file("r.csv", content))
    assert list(table.documents) == ["good, really", "bad", "fine"]
    assert list(table.labels) == ["pos", "neg", "pos"]


def test_title_rows_are_skipped_with_warning_and_row_numbers_are_preserved(write_file):
    with pytest.warns(UserWarning, match="row 3 is the header"):
        table = read_table(write_file("r.csv", 'Reviews, May\n\ntext;label\n"two\nlines";1\n;0\n'))
    assert table.frame["text"].to_dict() == {4: "two\nlines", 6: ""}


def test_xlsx_selects_sheet_with_table(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [], ["Text", "Label"], ["good", 1], [], [42]:
        sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    with pytest.warns(UserWarning, match="only the sheet 'Data'"):
        table = read_table(tmp_path / "r.xlsx")
    assert (list(table.documents), list(table.labelled)) == (["good", "42"], [True, False])


def test_tsv_with_unpaired_quote_preserves_rows(write_file):
    texts = ['"Great', "plain", 'a 5" nail"', '"Wow"']
    path = write_file("r.tsv", "label\ttext\n" + "".join(f"1\t{text}\n" for text in texts))
    assert list(read_table(path).documents) == texts


def test_missing_markers_and_leading_zeros_are_preserved(write_file):
    table = read_table(write_file("r.csv", "id,text\n007,NA\n010,null\n0,None\n"))
    assert table.frame.to_dict("list") == {
        "id": ["007", "010", "0"],
        "text": ["NA", "null", "None"],
    }


def test_csv_frame_shares_strings_with_documents(write_file):
    table = read_table(write_file("r.csv", "text,label\ngood soup,a\nbad soup,b\n"))
    assert table.frame["text"].iloc[1] is table.documents[1]


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime(["2020-01-01", "2020-01-02"]),
        pd.to_timedelta([1, 2], "s"),
        pd.array([1, np.inf], "float64[pyarrow]"),
    ],
    ids=["dates", "durations", "infinity"],
)
def test_non_numeric_dtype_is_rejected_as_feature(column):
    with pytest.raises(InputError, match=r"the feature 'x' is .* not a finite number"):
        read_table(pd.DataFrame({"x": column}), ReadOptions(Columns(features=["x"])))


def test_explicit_encoding_is_used(write_file):
    path = write_file("r.csv", "text\ncafé\n".encode("utf-16"))
    assert list(read_table(path, ReadOptions(encoding="utf-16")).documents) == ["café"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "r.csv",
            "text,label\nok,1\ngood, really,1\n",
            "row 3: the header has 2 cells, this row 3",
        ),
        ("r.csv", "label,text\n1,two\nlines\n", "row 3: the header has 2 cells, this row 1"),
        ("r.csv", 'text,label\nok,1\n"open,1\nnext,0\n', "row 3: invalid quoting"),
        ("r.csv", "text,label\nok,1\ntext,label\n", "row 3: the header appears again"),
        ("r.csv", "text,text\na,b\n", "row 1: 2 columns are named 'text'"),
        ("r.csv", b"text\n" + b"ok\n" * 5000 + b"caf\x81\n", "row 5002: this is not utf-8"),
        ("r.csv", "review,comment\na,b\n", "Name one with --text"),
        ("r.csv", "id,day\n5,2024-03-04\n", r"no text column.*day \(a date"),
        ("r.csv", "text,label\n", "no rows"),
        ("r.csv", "", "no rows"),
        ("r.csv", "x,y\n1,2\n3,4\n5,x\n", "row 4: the feature 'y' is 'x'"),
        ("r.csv", "x;y\n1,234;2\n", "row 2: the feature 'x' is '1,234', which is ambiguous"),
        ("r.csv", "id,x\n1,2\n2,2\nTotal,4\n", "row 4: this is a row of totals"),
        ("r.jsonl", '{"text": "a"}\n{"text":\n', "row 2: not one JSON object"),
        ("r.jsonl", '{"v": [1, 2]}\n{"v": [1]}\n', "row 2: .*length is 1, but 2"),
        ("r.svmlight", "1 0:1\n1 0:1\n1 2:x\n", "row 3: invalid index:value"),
        ("r.svmlight", "1 0:nan\n", "row 1: .*not finite"),
        ("r.svmlight", "1 2000000000:1\n", "row 1: .*exceeds the limit"),
        ("r.svmlight", "pos 0:1\n", "row 1: the label 'pos'"),
        ("r.review", "<review>\n", "row 1: '<review>' is not term:count"),
        ("r.xlsx", "text\na\n", "not a readable"),
        ("r.parquet", "text\na\n", "not a readable"),
        ("r.pdf", "text\na\n", "unknown format"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_malformed_file_error_names_file_and_row(write_file, name, content, message):
    with pytest.raises(InputError, match=rf"{name}.*{message}"):
        read_table(write_file(name, content))


def test_unknown_column_error_suggests_closest_name(write_file):
    with pytest.raises(InputError, match="Did you mean 'opinion'"):
        read_table(write_file("r.csv", "opinion\nfine\n"), ReadOptions(Columns(text="opinon")))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["positive ", "Positive", "", "Positive", None], ["Positive"] * 3),
        (["1", "1.0", "+1", "-1", "01"], ["1", "1", "1", "-1", "01"]),
        ([1, 1.0, "1", 0], [1, 1, 1, 0]),
        ([True, "true", False], [True, True, False]),
        (["None", 2], ["None", "2"]),
    ],
)
def test_normalize_labels_unifies_spelling_and_preserves_type(values, expected):
    assert repr(normalize_labels(values)[0].tolist()) == repr(expected)


def test_first_source_determines_label_spelling_and_feature_order(write_file):
    sources = [
        write_file("a.csv", "id,x,y,label\n7,1,2,Yes\n"),
        write_file("b.csv", "y;x;label\n0,5;4;yes\n"),
    ]
    (a, b), target = read_task(sources, write_file("t.jsonl", '{"Y": 6, "x": 5, "label": "YES"}'))
    assert (
        a.schema
        == target.schema
        == InputSchema.from_columns(InputColumn("numeric", name, is_nullable=True) for name in "xy")
    )
    assert [t.documents.tolist() for t in (a, b, target)] == [[[1, 2]], [[4, 0.5]], [[5, 6]]]
    assert list(b.labels) == list(target.labels) == ["Yes"]


def test_svmlight_task_files_are_padded_to_equal_width(write_file):
    (source,), target = read_task(
        [write_file("s.svm", "1 1:2\n")], write_file("t.svm", "0:1 3:4\n")
    )
    assert source.documents.toarray().tolist() == [[0, 2, 0, 0]]
    assert not target.labelled.any()
    (batch,) = read_batches(
        target.path, schema=InputSchema((InputColumn("term_counts"),), 2, is_svmlight=True)
    )
    assert batch.documents.toarray().tolist() == [[1, 0]]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_list_column_is_read_as_vector(tmp_path, suffix):
    path = tmp_path / f"r{suffix}"
    write_table(pd.DataFrame({"vector": [[0.5, 1], [2, 3]], "label": [1, np.nan]}), path)
    table = read_table(path)
    assert (table.documents.tolist(), table.labels.tolist()) == ([[0.5, 1], [2, 3]], [1])


@pytest.mark.parametrize("labels", [[0, 1], ["neg", "pos"]])
def test_label_copy_column_is_rejected_if_named(tmp_path, labels):
    path = tmp_path / "r.csv"
    write_table(pd.DataFrame({"x1": range(20), "liked": [0, 1] * 10, "label": labels * 10}), path)
    with pytest.raises(InputError, match="'liked' is a copy of the label, and would leak"):
        read_task([path], path, ReadOptions(Columns(features=["x1", "liked"])))
    assert read_task([path], path, ReadOptions(Columns(features=["x*"])))[1].schema.features == [
        "x1"
    ]


def test_jsonl_batches_include_late_keys(write_file):
    rows = [{"text": "a"}, {"text": "b"}, {"text": "c", "note": 1}]
    path = write_file("r.jsonl", "\n".join(map(json.dumps, rows)))
    batches = list(read_batches(path, schema=InputSchema.from_kind("text"), batch_size=2))
    assert [(len(b), list(b.frame)) for b in batches] == [(n, ["text", "note"]) for n in (2, 1)]


def test_size_limit_applies_to_read_table_but_not_read_batches(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 5)
    path = write_file("r.csv", "text\nfine\n")
    with pytest.raises(TooLargeError, match="mda predict"):
        read_table(path)
    assert len(next(read_batches(path, schema=InputSchema.from_kind("text")))) == 1


def test_with_columns_prefixes_conflicting_names(write_file):
    frame = read_table(write_file("r.csv", "text,prediction\na,old\n")).with_columns(
        prediction=["new"]
    )
    assert frame.to_dict("list") == {
        "text": ["a"],
        "prediction": ["old"],
        "new_prediction": ["new"],
    }


def write_workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("r.csv", 'text\ngreat pan\n""\n\nawful lid\n', ["great pan", "", "awful lid"]),
        ("r.csv", 'id,text\n1,"style, content, class"\n2,b\n', ["style, content, class", "b"]),
        ("r.csv", "id,body,kind\n0,a,web\n1,review,class\n2,c,web\n", ["a", "review", "c"]),
        ("r.txt", "text\nfine\nstyle, content, class\n", ["fine", "style, content, class"]),
        ("r.txt", 'text\n"Great" pan\nbroke at 12"\n', ['"Great" pan', 'broke at 12"']),
        ("r.txt", 'text\r\n"two\nlines"\r\nb\r\n', ["two\nlines", "b"]),
        ("r.csv", '"id",text\n1,"two\nlines, yes"\n', ["two\nlines, yes"]),
        ("r.csv", 'text\n"two\nlines"\n"b, c"\n', ["two\nlines", "b, c"]),
        ("r.csv", "text,stars\nAverage,3\nTotal junk,1\n", ["Average", "Total junk"]),
        ("r.csv", "id,text\n0,a\n1,b\n2,c\n3,\n", ["a", "b", "c", ""]),
        ("r.csv", "text,price\n,NA\nb,2\nc,3\n", ["", "b", "c"]),
        ("r.csv", "sep=;\ntext\ngood, really\n", ["good, really"]),
        ("r.json", '\n[{"text": "a"},\n {"id": 1, "text": "b"}]', ["a", "b"]),
    ],
)
def test_data_rows_are_not_mistaken_for_header_or_summary(write_file, name, content, texts):
    assert list(read_table(write_file(name, content)).documents) == texts


@pytest.mark.parametrize("title", ["Reviews\n", "Class;2024\n\n"])
def test_title_containing_column_name_is_skipped(write_file, title):
    with pytest.warns(UserWarning, match="is the header"):
        table = read_table(write_file("r.csv", f"{title}id;text;label\n1;a;x\n2;b;y\n"))
    assert list(table.documents) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.txt", 'text\n"great”\nawful\nat 12"\nlove\n', "row 2: a quote .* closes in row 4"),
        ("r.csv", 'id,text\n1,ok\n2,"great\n3,at 12"\n', "row 3: a quote .* closes in row 4"),
        ("r.csv", "id,text,price\n1,a,2\n2,b,3\nTotal,,5\n", "row 4: this is a row of totals"),
        ("r.csv", "text,label\na,1\nb,1\nTotal:,2\n", "row 4: this is a row of totals"),
        ("r.csv", "id,text,price\n1,a,2\nAverage,,2\n", "row 3: this is a row of totals"),
        ("r.csv", "id,text,label\n1,a,x\nTotal,,1 row\n", "row 3: this is a row of totals"),
        ("r.csv", "text\na\nb\nTotal: 2 reviews\n", "row 4: this is a row of totals"),
        ("r.csv", "id,text\nSubtotal,\n1,a\n2,b\n3,c\n", "row 2: this is a row of"),
        ("r.csv", "text,price\na,1\nb,2\nc,3\nd,4.5\n,10.5\n", "row 6: .* sum of the rows"),
        ("r.csv", "x,y\n1,2\n3,4\n5,6\n7,8\n16,20\n", "row 6: .* sum of the rows"),
        ("r.csv", "id,text,price\n,,$\n1,a,2\n", r"row 2: this is a row of units \('\$' under"),
        ("r.csv", "id,text,price\nint,string,USD\n1,a,2\n", "row 2: this is a row of units"),
        ("r.csv", "a;b\n0,5;1\n0.25;2\n", "row 3: the feature 'a' is '0.25', which is ambiguous"),
        ("r.csv", "a;b\n0,5;1.268\n", "row 2: the feature 'b' is '1.268', which is ambiguous"),
        ("r.json", '[{"text": "a"},\n{"text": }]', "row 2: not one JSON array"),
        ("r.svm", "1 2:1 1:1\n1 2:1 2:3\n", "row 2: invalid index:value"),
    ],
)
def test_ambiguous_content_is_rejected(write_file, name, content, message):
    with pytest.raises(InputError, match=rf"{name}.*{message}"):
        read_table(write_file(name, content))


def test_svmlight_accepts_unsorted_indices(write_file):
    table = read_table(write_file("r.svm", "1 qid:3 10:5 2:1 # note\n-1 0:2\n"))
    assert table.documents[:, [0, 2, 10]].toarray().tolist() == [[0, 1, 5], [2, 0, 0]]


@pytest.mark.filterwarnings("ignore:.*is read as Windows-1252")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ascii_row_count", [0, 15_000])
def test_common_encodings_are_detected(write_file, encoding, ascii_row_count):
    texts = ["plain " * 12] * ascii_row_count + ["très déçu", "it’s a “fine” pan for 5 €"]
    path = write_file("r.csv", "\n".join(["text", *texts]).encode(encoding))
    assert list(read_table(path).documents) == texts


@pytest.mark.parametrize("text", ["£5", "😀😀😀 !!!! ###", "好" * 400_000], ids=len)
def test_valid_utf8_takes_precedence_over_cp1252(write_file, text):
    assert list(read_table(write_file("r.csv", f"text\n{text}\n")).documents) == [text]


def test_cp1251_without_encoding_option_is_rejected(write_file):
    path = write_file("r.csv", "text\nОчень хорошая сковорода, всем советую\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"row 2: .* --encoding r\.csv=NAME"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["shift_jis", {"t.csv": "shift_jis"}])
def test_encoding_option_does_not_affect_utf8_files(write_file, encoding):
    source = write_file("s.csv", "text,label\ndéçu,raté\n")
    target = write_file("t.csv", "text\nこれは素晴らしいフライパンです。\n".encode("shift_jis"))
    with pytest.raises(InputError, match=r"row 2: .* --encoding t\.csv=NAME"):
        read_task([source], target)
    (first,), second = read_task([source], target, ReadOptions(encoding=encoding))
    assert (first.labels[0], second.documents[0][:3]) == ("raté", "これは")


def test_ambiguous_sheet_requires_sheet_option(tmp_path):
    path = write_workbook(
        tmp_path / "r.xlsx", May=[["text"], ["a"]], June=[["text", "label"], ["b", 1]]
    )
    with pytest.raises(InputError, match=r"\['May', 'June'\].* --sheet"):
        read_table(path)
    with pytest.raises(InputError, match="Unknown sheet 'July'"):
        read_table(path, ReadOptions(sheet="July"))
    assert list(read_table(path, ReadOptions(sheet="May")).documents) == ["a"]
    assert list(read_table(path, ReadOptions(sheet={path: "June", "*": "May"})).documents) == ["b"]


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (7, "00000", "00007"),
        (5551234, "000\\-0000", "555-1234"),
        (7, '"ID-"000', "ID-007"),
        (0.255, "0%", "26%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-3, "0.0_);\\(0.0\\)", "(3.0)"),
        (1234.5, "0.00E+00", "1234.5"),
        (datetime(2024, 3, 4), "yyyy-mm-dd", "2024-03-04"),
        (datetime(2024, 3, 4), "yyyy-mm-dd hh:mm", "2024-03-04 00:00:00"),
    ],
)
def test_xlsx_number_format_survives_round_trip(tmp_path, value, code, expected):
    book = load_workbook(write_workbook(tmp_path / "r.xlsx", Data=[["text", "cell"], ["a", value]]))
    book.active["B2"].number_format = code
    book.save(tmp_path / "r.xlsx")
    write_table(read_table(tmp_path / "r.xlsx").frame, tmp_path / "out.xlsx")
    write_table(read_table(tmp_path / "out.xlsx").frame, tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").frame["cell"].tolist() == [expected]


def test_number_format_does_not_round_features_or_typed_output(tmp_path):
    book = load_workbook(write_workbook(tmp_path / "r.xlsx", Data=[["x", "label"], [0.125, 1]]))
    book.active["A2"].number_format = book.active["B2"].number_format = "0%"
    book.save(tmp_path / "r.xlsx")
    table = read_table(tmp_path / "r.xlsx")
    assert (table.documents.tolist(), table.labels.tolist()) == ([[0.125]], [1])
    for name in ("out.jsonl", "out.parquet"):
        write_table(table.frame, tmp_path / name)
        assert read_table(tmp_path / name).frame.to_dict("list") == {"x": [0.125], "label": [1]}


def test_options_round_trip_to_command_line():
    options = ReadOptions(
        Columns(label="y", features=["a", "b*"]), {"*": "gbk", "t.csv": "big5"}, "May", 0, [-1, 1]
    )
    assert options.to_cli_options() == [
        *[("label", "y"), ("features", "a,b*"), ("encoding", "gbk"), ("encoding", "t.csv=big5")],
        *[("sheet", "May"), ("unlabelled", "0"), ("classes", "-1,1")],
    ]


def test_cli_options_reach_reader_and_writer(run, write_file, tmp_path):
    rows = [["@ann good pan", "pos"], ["bad pan", "neg"]] * 10
    write_workbook(
        tmp_path / "s.xlsx", A=[["text"], ["a"]], B=[["text", "label"], *rows, ["pan", "NA"]]
    )
    write_file("t.csv", "text\n@ann good pan 鍋\nbad pan\n".encode("shift_jis"))
    command = ["adapt", "s.xlsx", "t.csv", "--out", "o.csv", "--method", "source-only"]
    command += ["--sheet", "s.xlsx=B", "--encoding", "t.csv=shift_jis", "--unlabelled", "NA"]
    for extra_options, prefix in ([], "'"), (["--verbatim"], ""):
        status, output = run(*command, *extra_options)
        assert (status, "apostrophe" in output) == (0, bool(prefix))
        written = read_table(tmp_path / "o.csv").frame
        assert written["text"].iloc[0] == f"{prefix}@ann good pan 鍋"
        assert list(written["prediction"]) == ["pos", "neg"]
