"""Format-specific behaviour of the xlsx and Parquet readers, and path expansion."""

from decimal import Decimal
from uuid import UUID
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from mda import load_dataset
from mda.data.columns import to_python_values
from mda.data.schema import InputSchema
from mda.errors import InputError, TooLargeError
from mda.io import limits
from mda.io.tables import read_batches, read_table

HEADER = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ("text", "label"))
TEXT_CELL = '<c t="inlineStr"><is><t>fine</t></is></c>'


def write_sheet_xml(path, rows):
    """Write a workbook with the columns text and label. `rows` holds the cell XML of each row."""
    Workbook().save(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    body = "".join(f"<row>{row}</row>" for row in [HEADER, *rows])
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><sheetData>{body}</sheetData></worksheet>'
    parts["xl/worksheets/sheet1.xml"] = sheet
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("result", ["", "<v/>", "<v>0</v>"])
def test_uncalculated_formulas_are_rejected_by_coordinate(tmp_path, result):
    path = write_sheet_xml(tmp_path / "r.xlsx", [f"{TEXT_CELL}<c><f>1+1</f>{result}</c>"] * 2)
    with pytest.raises(
        InputError, match=r"sheet 'Sheet': formulas have no saved value in B2, B3\."
    ):
        read_table(path)


def test_calculated_formulas_are_read_as_saved_values(tmp_path):
    formulas = [
        "<c><f>1-1</f><v>0</v></c>",
        '<c t="str"><f>""</f><v></v></c>',
        "<c><f>1+1</f><v>2</v></c>",
    ]
    table = read_table(write_sheet_xml(tmp_path / "r.xlsx", [TEXT_CELL + f for f in formulas]))
    assert table.labels.tolist() == [0, 2]
    assert table.labelled.tolist() == [True, False, True]


def test_formatted_empty_cells_and_rows_are_ignored(tmp_path):
    row = f'{TEXT_CELL}<c><v>1</v></c><c r="XFC2" s="0"></c><c r="XFD2" s="0"/>'
    rows = [row] * 2000 + ['<c s="0"/>' * 100] * 2000
    assert read_table(write_sheet_xml(tmp_path / "r.xlsx", rows)).frame.shape == (2000, 2)


def test_empty_cell_without_coordinate_keeps_its_column(tmp_path):
    path = write_sheet_xml(tmp_path / "r.xlsx", [TEXT_CELL, '<c s="0"/><c><v>1</v></c>'])
    assert read_table(path).frame.to_dict("list") == {"text": ["fine", None], "label": [None, 1]}


def test_header_cell_in_last_column_is_rejected(tmp_path):
    book = Workbook()
    for _ in range(1000):
        book.active.append(["fine"])
    book.active["A1"] = "text"
    book.active["XFD1"] = "note"
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(TooLargeError, match="16,384 columns"):
        read_table(tmp_path / "r.xlsx")


def test_shared_string_expansion_is_rejected(tmp_path, monkeypatch):
    path = write_sheet_xml(tmp_path / "r.xlsx", ['<c t="s"><v>0</v></c>'] * 100)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{namespace}"><si><t>{"a" * 10**4}</t></si></sst>'
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    override = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{content_type}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", override)
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    assert len(read_table(path)) == 100
    monkeypatch.setattr(limits, "MAX_BYTES", 10**5)
    with pytest.raises(TooLargeError, match="uncompressed"):
        read_table(path)


@pytest.mark.parametrize(
    "string_type", [pa.string_view(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]
)
def test_arrow_string_types_are_read_as_text(tmp_path, string_type):
    columns = {"text": ["good", None, "bad"], "label": ["a", "b", None]}
    arrow_table = pa.table({name: pa.array(v, string_type) for name, v in columns.items()})
    pq.write_table(arrow_table, tmp_path / "r.parquet")
    for source in (tmp_path / "r.parquet", arrow_table.to_pandas(types_mapper=pd.ArrowDtype)):
        table = read_table(source)
        assert table.documents.tolist() == ["good", "", "bad"]
        assert table.labels.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        (b"\xff", pa.binary_view()),
        (["a"], pa.list_(pa.string_view())),
        ([1], pa.list_view(pa.int32())),
        (["a"], pa.large_list(pa.string_view())),
        ({"a": "b"}, pa.struct({"a": pa.string_view()})),
        ([("a", "b")], pa.map_(pa.string(), pa.string_view())),
        (Decimal("1.5"), pa.decimal32(4, 1)),
        (1.5, pa.float16()),
        (UUID(int=1), pa.uuid()),
        ("{}", pa.json_()),
        (None, pa.null()),
    ],
    ids=str,
)
def test_other_arrow_types_are_preserved(tmp_path, value, arrow_type):
    columns = {"text": ["good", "bad"], "extra": pa.array([value, None], arrow_type)}
    pq.write_table(pa.table(columns), tmp_path / "r.parquet")
    assert to_python_values(read_table(tmp_path / "r.parquet").frame["extra"]) == [value, None]


def test_duplicate_parquet_columns_are_rejected(tmp_path):
    pq.write_table(pa.table([["a"], ["b"]], names=["text", "text"]), tmp_path / "r.parquet")
    with pytest.raises(InputError, match="2 columns are named 'text'"):
        read_table(tmp_path / "r.parquet")


@pytest.mark.parametrize("path", ["~/r.csv", "~draft.csv"])
def test_tilde_expands_only_to_a_home_directory(tmp_path, monkeypatch, path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / path.removeprefix("~/")).write_text("text,label\na,x\nb,y\n")
    assert len(read_table(path)) == 2
    assert len(next(read_batches(path, schema=InputSchema.from_kind("text")))) == 2
    (domain,) = load_dataset(path).domains.values()
    assert len(domain.labelled) == 2
