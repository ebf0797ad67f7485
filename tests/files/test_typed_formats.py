import zipfile
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lautum.files.options import ReadOptions, Selection
from lautum.files.paths import list_files
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream
from lautum.support.errors import InputError

FAR = [datetime(2020, 1, 2), datetime(9999, 12, 31), datetime(1600, 1, 1)]
SPANS = [timedelta(hours=12), None, timedelta(days=2)]

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def values(table, name="x"):
    return [None if pd.isna(value) else value for value in table.frame[name]]


def from_pandas(column):
    return pa.Table.from_pandas(pd.DataFrame({"x": column}))


@pytest.mark.parametrize(
    ("cells", "written", "expected"),
    [
        (pa.array([Decimal("1.250"), None, Decimal("12.125")]), {}, [1.25, None, 12.125]),
        *((pa.array(SPANS, pa.duration(unit)), {}, [0.5, None, 2]) for unit in ("s", "ms", "ns")),
        (pa.array(FAR), {}, FAR),
        (pa.array([moment.date() for moment in FAR]), {}, FAR),
        (pa.array(FAR), {"use_deprecated_int96_timestamps": True, "store_schema": False}, FAR),
        (from_pandas(pd.Categorical([10, None, 30])), {"row_group_size": 2}, ["10", None, "30"]),
        (
            from_pandas(pd.PeriodIndex(["2020-03", None], freq="M")),
            {},
            [datetime(2020, 3, 1), None],
        ),
        (pa.array([time(1, 2), None]), {}, ["01:02:00", None]),
        *(
            (pa.array(["a", "b"]), {"use_dictionary": False, "column_encoding": way}, ["a", "b"])
            for way in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")
        ),
    ],
)
def test_a_parquet_column_keeps_its_type_and_value(cells, written, expected):
    pq.write_table(cells if isinstance(cells, pa.Table) else pa.table({"x": cells}), "t", **written)
    options = ReadOptions(decimal="comma")
    assert values(read_table("t", options)) == expected
    assert [value for chunk in TableStream("t", options) for value in values(chunk)] == expected


def test_a_model_of_format_1_still_gets_durations_in_the_unit_that_it_learned():
    pq.write_table(pa.table({"x": pa.array(SPANS, pa.duration("s"))}), "t")
    schema = {"x": {"kind": "number", "durations_as_stored": True}}
    assert values(read_table("t", schema=schema)) == [43_200, None, 172_800]


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def with_formula_results(*results):
    with zipfile.ZipFile("t.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = parts["xl/worksheets/sheet1.xml"].replace(b"<v />", b"<v></v>")
    for result in results:
        sheet = sheet.replace(b"<v></v>", b"<v>%d</v>" % result, 1)
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, part in (parts | {"xl/worksheets/sheet1.xml": sheet}).items():
            archive.writestr(name, part)
    return "t.xlsx"


def test_far_dates_are_read_from_text_and_sheets():
    Path("t.csv").write_text("x,y\n2020-01-02,31/12/9999\n9999-12-31,1/1/1600\n1600-01-01,\n")
    assert values(read_table("t.csv")) == FAR
    assert values(read_table("t.csv"), "y") == [*FAR[1:], None]
    assert values(read_table(workbook([["x"], FAR[:1], FAR[1:2], ["1600-01-01"]]))) == FAR


def test_a_sheets_durations_are_days():
    rows = [["x", "y"], [timedelta(hours=6), 1], ["n/a", 2], [timedelta(hours=36), 3]]
    assert values(read_table(workbook(rows))) == [0.25, None, 1.5]


def test_merged_cells_are_filled_down_but_make_no_row():
    rows = [[], ["x", "y"], ["a", 1], [None, 2], [None, 3], ["b", 4], []]
    table = read_table(workbook(rows, ["A3:A4", "A6:A7", "B6:B7"]))
    assert values(table) == ["a", "a", None, "b"]
    assert not table.warnings


def test_a_number_merged_across_columns_is_named():
    table = read_table(workbook([["x", "y"], [1, 2], [3], [4, 5]], ["A3:B3"]))
    assert "merged across columns" in table.warnings[0].text()


def test_formulas_without_results_are_named():
    path = workbook([["x", "y"], ["=1+1", 1], ["=1-1", 2]])
    for results in ((), (0, 0)):  # as openpyxl leaves them, and as XlsxWriter does
        with pytest.raises(InputError, match=r"row 2, column 'x' holds a formula.*--drop x"):
            read_table(with_formula_results(*results))
    assert values(read_table(path, selection=Selection(drop=["x"])), "y") == [1, 2]

    workbook([["x", "y"], ["=1-1", 1], ["=1+1", 2], ["=1+2", 3]])
    table = read_table(with_formula_results(0, 2))
    assert values(table) == [0, 2, None]
    assert "row 4, column 'x' holds a formula" in table.warnings[0].text()
    assert not read_table(with_formula_results(3)).warnings


def open_document(*rows):
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return "t.ods"


def row(cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'


def cell(value, more=""):
    kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    text = f"<text:p>{value}</text:p>"
    return f"<table:table-cell office:value-type={kind} {more}>{text}</table:table-cell>"


def test_an_open_document_is_read_like_a_workbook():
    path = open_document(
        row(cell("x") + cell("y")),
        row(cell("a", 'table:number-rows-spanned="2"') + cell(1.25)),
        row("<table:covered-table-cell/>" + cell(2)),
        row('<table:table-cell table:number-columns-repeated="1024"/>', 1_000_000),
    )
    assert read_table(path).frame.to_dict("list") == {"x": ["a", "a"], "y": [1.25, 2]}


@pytest.mark.parametrize(
    "large",
    [
        row(cell(1, 'table:number-columns-repeated="30"'), 1_000_000),
        row(cell("a" * 1000), 1_000_000),
    ],
)
def test_an_open_document_is_measured_first(large):
    with pytest.raises(InputError, match="limit"):
        read_table(open_document(large))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_keeps_its_types(version):
    frame = pd.DataFrame(
        {
            "x": [1.25, np.nan],
            "day": pd.to_datetime(["2020-01-02", None]),
            "kind": pd.Categorical(["b", "a"]),
            "city": ["Köln", ""],
        }
    )
    frame.to_stata("t", write_index=False, convert_dates={"day": "td"}, version=version)
    table = read_table("t", ReadOptions(decimal="comma"))
    expected = [[1.25, None], [FAR[0], None], ["b", "a"], ["Köln", None]]
    assert [values(table, name) for name in frame] == expected
    Path("t").write_bytes(Path("t").read_bytes()[:200])
    with pytest.raises(InputError, match="Stata"):
        read_table("t")


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"$FL2@(#) SPSS", "SPSS"),
        (b"HEADER RECORD*******LIBRARY HEADER", "SAS"),
        (b"HEADER RECORD*******LIBV8   HEADER", "SAS"),
        (b"RDX3\nX\n", "R data"),
    ],
)
def test_a_format_that_is_not_read_is_named(start, name):
    Path("t").write_bytes(start + bytes(100))
    with pytest.raises(InputError, match=name):
        read_table("t")


def test_standard_input_is_named():
    with pytest.raises(InputError, match=r"standard input.*Save it to a file"):
        read_table("-")


def test_the_scratch_folders_of_spark_are_passed_over():
    for name in ("part", "_temporary/0/part", "_year=1/part"):
        Path("t", name).parent.mkdir(parents=True, exist_ok=True)
        Path("t", name).touch()
    assert list_files("t") == [Path("t/_year=1/part"), Path("t/part")]
    Path("t/_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        list_files("t")


def typed_cell(attributes, shown):
    return f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>"


def column_of(*cells):
    rows = (row(each + cell(1)) for each in cells)
    return row(cell("x") + cell("y")), *rows


def with_percentages(form, shown):
    """Return a file whose column x shows these cells."""
    signed = [text.endswith("%") for text in shown]
    stored = [float(Decimal(text.rstrip("%")) / (100 if "%" in text else 1)) for text in shown]
    if form == "csv":
        Path("t.csv").write_text("x,y\n" + "".join(f"{text},1\n" for text in shown))
        return "t.csv"
    if form == "ods":
        kinds = ["percentage" if sign else "float" for sign in signed]
        attributes = map('office:value-type="{}" office:value="{}"'.format, kinds, stored)
        return open_document(*column_of(*map(typed_cell, attributes, shown)))
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    for line, (value, sign) in enumerate(zip(stored, signed, strict=True), 2):
        book.active.append([value, 1])
        book.active.cell(line, 1).number_format = form if sign else '0" in %"'
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("form", ["csv", "ods", "0%", "0.000%;[Red]-0.000%"])
def test_a_workbooks_percentages_are_read_as_in_its_csv(form):
    path = with_percentages(form, ["7%", "12.345%"])
    assert values(read_table(path)) == [0.07, 0.12345]
    path = with_percentages(form, ["7%", "12.345%", "35"])
    with pytest.raises(InputError, match=r"'35' has no percent sign.*--percent"):
        read_table(path)
    assert values(read_table(path, ReadOptions(percent="number"))) == [7, 12.345, 35]


def test_an_open_documents_errors_are_missing_values_and_its_zeros_are_not():
    zero = 'table:formula="of:=A1" office:value-type="float" office:value="0"'
    cells = [typed_cell(zero, shown) for shown in ("#DIV/0!", "#N/A", "Err:502", "0", "###")]
    cells.append(typed_cell(f'{zero} calcext:value-type="error"', ""))
    comment = "<office:annotation><text:p>#check</text:p></office:annotation><text:p>"
    cells.append(typed_cell(zero, "0").replace("<text:p>", comment))
    assert values(read_table(open_document(*column_of(*cells)))) == [None] * 3 + [0, 0, None, 0]


def test_an_open_documents_durations_are_days_and_its_times_of_day_are_not():
    def times(*spans):
        attributes = map('office:value-type="time" office:time-value="{}"'.format, spans)
        return column_of(*(typed_cell(each, "") for each in attributes))

    path = open_document(*times("PT36H00M00S", "PT06H00M00S", "-PT12H", "P2DT0.0S"))
    assert values(read_table(path)) == [1.5, 0.25, -0.5, 2]
    clock = (
        '<number:time-style style:name="N1"/>'
        '<style:style style:name="ce1" style:data-style-name="N1"/>'
        '<table:table-column table:default-cell-style-name="ce1"/>'
    )
    assert values(read_table(open_document(clock, *times("PT06H00M00S")))) == ["06:00:00"]
    assert values(read_table(open_document(clock, *times("PT06H00M00S", "PT36H")))) == [0.25, 1.5]
