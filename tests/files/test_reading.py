import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import cell_count, read_header, read_table, read_tables
from lautum.support.errors import InputError
from lautum.support.findings import texts
from lautum.support.names import find_column, fold

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def saved(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(content, selection=None, schema=None, **flags):
    return read_table(saved(content), ReadOptions(**flags), selection, schema=schema)


def values(table, name="x"):
    return [None if pd.isna(value) else value for value in table.frame[name]]


# A file, what its refusal says, the flag that settles it, and column x as it then reads.
AMBIGUITIES = [
    (
        'x,y\n5,a\n"1,234",b\n',
        "line 3, column 'x': '1,234'.*--decimal",
        {"decimal": "point"},
        [5, 1234],
    ),
    (
        "x;y\n5;a\n1,234;b\n",
        "could be 1.234 or 1234. Give --decimal comma",
        {"decimal": "comma"},
        [5, 1.234],
    ),
    (
        "x;y\n1.000;a\n",
        "line 2, column 'x'.*--decimal point for the first",
        {"decimal": "comma"},
        [1000],
    ),
    ("x;y\n1.5;a\n2,5;b\n", "line 3.*decimal comma.*--decimal", {"decimal": "point"}, [1.5, 2.5]),
    ("x,y\n12%,a\n15,b\n", "line 3.*no percent sign.*--percent", {"percent": "number"}, [12, 15]),
    (
        "x,y\n03/04/2025,a\n",
        "line 2.*3 April 2025 or 4 March.*--date-order",
        {"date_order": "mdy"},
        [datetime(2025, 3, 4)],
    ),
    (
        "x\n25/04/03\n25/04/09\n25/05/17\n",
        "line 2.*with the year",
        {"date_order": "dmy"},
        [datetime(2003, 4, 25), datetime(2009, 4, 25), datetime(2017, 5, 25)],
    ),
    (
        "x,y\n1,a\nlost,b\n3,c\n",
        "line 3, column 'x': 'lost'.*--missing lost",
        {"missing": ["LOST"]},
        [1, None, 3],
    ),
    ("x,y\n1,a\nlow,b\n3,c\n", "'low'.*--numeric x", {"numeric": ["X"]}, [1, None, 3]),
    ("x,y\n1,a\n2,b\nmore,c\n", "--categorical x", {"categorical": ["x"]}, ["1", "2", "more"]),
    (
        "x,y\n2025-01-31,a\n2025-02-30,b\n",
        "line 3.*not a date",
        {"missing": ["2025-02-30"]},
        [datetime(2025, 1, 31), None],
    ),
    ("x,y\n1,a\ninf,b\n", "line 3.*infinite.*--missing inf", {"missing": ["inf"]}, [1, None]),
    ("x,y\nkg,cm\n1,5\n2,7\n", "line 2.*--skip-line 2", {"skip_lines": ["t.csv:2"]}, [1, 2]),
    ("x,y,X\n1,2,3\n", "line 1: columns 1 and 3.*--rename-repeats", {"rename_repeats": True}, [1]),
    (
        "y,z,x\n1,2,3\n4,5\n6,7,8\n",
        "line 3 has 2 cells.*--ragged pad",
        {"ragged": "pad"},
        [3, None, 8],
    ),
    ("x,y\n1,234,2\n4,500,5\n7,8\n", "line 2 has 3 cells", {"ragged": "skip"}, [7]),
    (
        "x,y\nlow,1\nlow,2\nlow,3\n3.5,4\n4.25,5\n",
        "'low'",
        {"missing": ["low"]},
        [None] * 3 + [3.5, 4.25],
    ),
    ("Ward 3, May\nx,y\n1,2\n3,4\n", "--header-line 2", {"header_line": 2}, [1, 3]),
    ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells.*--ragged skip", {"ragged": "skip"}, [1, 6]),
    (
        "63,1,a\n67,0,b\n50,1,a\n",
        "line 1 looks like data.*--no-header",
        {"columns": ["x", "y", "z"]},
        [63, 67, 50],
    ),
    ("x,7\na,3\nb,4\n", "line 1 looks like data.*--header-line 1", {"header_line": 1}, ["a", "b"]),
    ("x,y\nЏиџи,1\n".encode("cp1251"), "line 2.*--encoding", {"encoding": "cp1251"}, ["Џиџи"]),
]


@pytest.mark.parametrize(("content", "message", "flags", "expected"), AMBIGUITIES)
def test_an_ambiguity_names_its_cell_and_the_flag_that_settles_it(
    content, message, flags, expected
):
    with pytest.raises(InputError, match=f"^t.csv, .*{message}"):
        read(content)
    assert values(read(content, **flags)) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1.234,1\n5.678,2\n", [1.234, 5.678]),
        ("x;y\n1.234;0.5\n", [1.234]),
        ("x;y\n1.234;0,5\n", [1234]),
        ("x;y\n1,234;0,5\n", [1.234]),
        ('x,y\n"1,234",0.5\n', [1234]),
        ('x,y\n"1,234",1\n"12,34,567",2\n', [1234, 1234567]),
        ("x\n1,5\n2\n3,25\n", [1.5, 2, 3.25]),
        ("x   y\n 1.5  2\n12.5  3\n", [1.5, 12.5]),
        ("x,y\n03/04/2025,25/04/2025\n", [datetime(2025, 4, 3)]),
        ("x,y\n03.04.2025,a\n", [datetime(2025, 4, 3)]),
        ("x,y\n2025-04-03T01:30+02:00,a\n", [datetime(2025, 4, 2, 23, 30)]),
        ("x,y\nMar 2024,a\n2024-04,b\n", [datetime(2024, 3, 1), datetime(2024, 4, 1)]),
        ("x,y\n1.2.10,1\n1.3.11,2\n", ["1.2.10", "1.3.11"]),
        ("x,y\n+,1\n-,2\n?,3\n", ["+", "-", None]),
        ("x,y\nNa,1\nK,2\nNA,3\n", ["Na", "K", None]),
        ("x,y\nInf,1\nSup,2\n", ["Inf", "Sup"]),
        ("x,y\nTRUE,1\nfalse,2\n", ["True", "False"]),
        ("x,y\n18-24,1\n25-34,2\n65,3\n", ["18-24", "25-34", "65"]),
        ('x,y\n5" nail,1\n7" nail,2\n', ['5" nail', '7" nail']),
        ("x,y\npartial,1\npartial,2\ntotal,9\n", ["partial", "partial", "total"]),
        ("x,600,604,608\na,3.5,1.5,2\na,3.1,1.2,2\nb,3,1,2\nb,3,1,2\n", ["a", "a", "b", "b"]),
        ("Title\nx,y\nann,red\nbob,blue\n", ["ann", "bob"]),
        ("Exported by,Ann\nDate,2024-01-01\n\nx,y\n1,2\n3,4\n", [1, 3]),
        ("x,y\n1,2\n\nx,y\n3,4\n", [1, 3]),
        ("<script>alert(1)</script>,x\n1,2\n", [2]),
        ("x,y\n $5.00 ,1\n $ -   ,2\n", [5, 0]),
        (",x\n0,1.5\n1,2.5\n", [1.5, 2.5]),
    ],
)
def test_what_the_file_itself_settles_needs_no_flag(content, expected):
    assert values(read(content)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("cell", ["½", "É", "µg/l", "±", "°C", "„groß“", "ÄÖÜ"])
def test_symbols_do_not_mislead_the_choice_of_encoding(cell, encoding):
    assert values(read(f"x;y\n{cell};154\n".encode(encoding))) == [cell]


def test_a_given_encoding_overrides_the_choice_but_not_a_mark():
    assert values(read("x,y\nŁódź,1\n".encode("cp1250"), encoding="cp1250")) == ["Łódź"]
    assert values(read("x,y\nŁódź,1\n".encode("utf-8-sig"), encoding="cp1250")) == ["Łódź"]
    with pytest.raises(InputError, match=r"line 2 is not utf-8 text.*--encoding"):
        read("x,y\nKöln,1\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("31/12/19", datetime(2019, 12, 31)),
        ("31/12/40", datetime(1940, 12, 31)),
        ("31/12/9999", datetime(9999, 12, 31)),
        ("29 Feb 1600", datetime(1600, 2, 29)),
        ("Sept 3rd 2025 12:05 am", datetime(2025, 9, 3, 0, 5)),
        ("2025/4/3 1:30:00.5 -0130", datetime(2025, 4, 3, 3, 0, 0, 500_000)),
        ("04/2025", datetime(2025, 4, 1)),
        *((cell, cell) for cell in ("Jan-25", "12:30:05", "2025/13/01", "31 Mai 2025")),
    ],
)
def test_what_is_a_date(cell, expected):
    assert values(read(f"x,y\n{cell},1\n")) == [expected]


@pytest.mark.parametrize("delimiter", [",", " ", "§"])
def test_quotes_and_ragged_rows_under_any_separator(delimiter):
    content = 'x|y\n "a|b"|1\n"c\n""d"""\n\n"|"|3|""\ne|4\nf|5\n'.replace("|", delimiter)
    table = read(content, Selection(text=["x"]), delimiter=delimiter, ragged="pad")
    assert values(table) == [f"a{delimiter}b", 'c\n"d"', delimiter.strip() or None, "e", "f"]
    assert table.lines.tolist() == [2, 3, 6, 7, 8]


def test_a_missing_value_code_is_found_however_it_is_written():
    assert values(read("x,y\n-99.0,a\n-99,b\n1.5,c\n", missing=["-99"])) == [None, None, 1.5]


def test_a_usual_missing_mark_can_be_declared_real():
    assert values(read("x,y\nNA,1\nEU,NA\n", not_missing=["NA"])) == ["NA", "EU"]


def test_dates_in_both_orders_are_refused():
    with pytest.raises(InputError, match=r"line 3.*month first"):
        read("x,y\n25/04/2025,a\n04/25/2025,b\n", date_order="dmy")


def test_rows_know_their_lines():
    table = read('Title\n\nx,y\n1,a\n\n2,"b\nc"\n,\n3,d\n')
    assert table.lines.tolist() == [4, 6, 9]
    assert table.where(2) == "t.csv, line 9"


@pytest.mark.parametrize("rest", ["2,b\n3,c\n", '2,b\n3,"c"\n', ""])
def test_a_stray_quote_does_not_swallow_rows(rest):
    with pytest.raises(InputError, match="line 3: a quote"):
        read('x,y\n0,z\n1,"a\n' + rest)


def test_notes_say_what_was_read():
    table = read("Title\n;x;y;z\n0;1,5 €;Ann;31.01.2025\n1;2 €;ann;\n".encode("cp1252"))
    assert texts(table.notes) == [
        "Read t.csv (semicolon-separated, windows-1252): 2 rows and 3 columns.",
        "Accents read as in '€'. If that is garbled, name the encoding, as in --encoding cp1251.",
        "Passed over 1 line above the table, from 'Title'.",
        "Left out column 1, an index without a name.",
        "Numbers (decimal commas, in €): 'x'.",
        "Categories: 'y'.",
        "Dates (day first): 'z'.",
    ]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("x,y  z\n1,2\nX,y  z\n3,4\n", "left out 1 row repeating the header (line 3)"),
        ("x,y\na,2\nb,4\nTotal,6\n", "left out 1 row of totals (line 4)"),
        ("x,y\n$1,2\n€3,4\n", "mixes currencies ($, €)"),
        (
            "x\n" + "".join(f"{n}kg\n" for n in range(30)),
            "'0kg' was read as one of many categories",
        ),
        ("x,y\n01234,2\n", "If it is a code, give --categorical x"),
        ("x,y\nyes,2\nyes.,4\n", "'yes' and 'yes.' were read as two categories"),
    ],
)
def test_nothing_doubtful_happens_in_silence(content, warning):
    [given] = read(content).warnings
    assert warning in given.text()


def test_an_unused_column_cannot_stop_the_reading():
    content = 'x,when,n,n,cost\n1,03/04/2025,1,2,"1,234"\n'
    for selection in (Selection(only=["X"]), Selection(drop=["when", "n", "n_2", "Cost"])):
        assert read(content, selection).frame.to_dict("list") == {"x": [1]}


def test_text_and_kept_columns_stay_as_written():
    selection = Selection(keep=["ID", "x"], drop=["id"], text=["note"], categories=["y"])
    table = read("id,x,note,y\n007,1.50,NA,1.0\nNA,2,Two  Words,NA\n,3,,01\n", selection)
    assert table.kept.fillna("").to_dict("list") == {
        "id": ["007", "NA", ""],
        "x": ["1.50", "2", "3"],
    }
    assert values(table, "note") == ["NA", "Two  Words", None]
    assert values(table, "y") == ["1", None, "01"]
    assert values(table) == [1.5, 2, 3]


def test_rows_of_empty_cells_are_kept_on_request_and_blank_lines_never():
    content = "x,y\n1,2\n,\n\n3,4\n,\n\n"
    assert read(content).lines.tolist() == [2, 5]
    assert read(content, Selection(keep_empty_rows=True)).lines.tolist() == [2, 3, 5, 6]


def test_a_blank_line_is_an_empty_cell_in_a_table_of_one_column():
    table = read("x\n1\n\n3\n\n", Selection(keep_empty_rows=True))
    assert values(table) == [1, None, 3]


def test_files_read_together_agree():
    target = saved("Blood Pressure,Sex,n,k,when,note\n120,Male,1,1,,\n130,female,2,2,,\n", "a.csv")
    source = saved(
        "NOTE;sex ;blood_pressure;n;k;extra;when\nx; Male;125,5;TRUE;3;1;2025-01-31\n"
        "y;female ;;FALSE;4;2;\n",
        "b.csv",
    )
    a, b = read_tables([target, source])
    assert list(b.frame) == [*a.frame, "extra"]
    assert b.frame.dtypes[:-1].equals(a.frame.dtypes)
    assert values(b, "Sex") == values(a, "Sex") == ["Male", "female"]
    assert values(b, "Blood Pressure") == [125.5, None]
    assert values(b, "n") == [1, 0]
    assert a.frame["k"].dtype == np.int64
    assert (
        a.schema["when"]
        == b.schema["when"]
        == {"kind": "date", "years": [2025, 2025], "zone": "local"}
    )


def test_files_that_code_a_column_differently_are_refused_in_either_order():
    files = [saved("x,y\nmale,1\nfemale,2\n", "a.csv"), saved("x,y\n1.0,1\n0.0,2\n", "b.csv")]
    for order in (files, files[::-1]):
        with pytest.raises(InputError, match=f"{order[1]}, line 2, column 'x'.*--categorical x"):
            read_tables(order)
    assert values(read_tables(files, ReadOptions(categorical=["x"]))[1]) == ["1", "0"]


def test_percent_signs_in_one_file_only_are_not_passed_over():
    files = [saved("x,y\n12%,1\n", "a.csv"), saved("x,y\n12,1\n", "b.csv")]
    with pytest.raises(InputError, match=r"b\.csv, line 2.*--percent"):
        read_tables(files)
    assert "--percent number" in read_tables(files[::-1])[1].warnings[0].text()
    assert [values(t) for t in read_tables(files, ReadOptions(percent="number"))] == [[12], [12]]


def test_a_schema_types_a_later_file_of_another_dialect():
    trained = read("x,Code,when\n1.5,A1,25/04/2025\n-99,7,\n2,B2,\n", missing=["-99"])
    schema = json.loads(json.dumps(trained.schema))
    later = read("WHEN;code;x\n03/04/2025;7;2,5\n;7;-99\n", schema=schema)
    assert list(later.frame) == ["x", "Code", "when"]
    assert (values(later), values(later, "Code")) == ([2.5, None], ["7", "7"])
    assert later.frame["when"][0] == datetime(2025, 4, 3)
    assert "--date-order dmy" in later.warnings[0].text()
    assert read("when,x\n04/25/2025,1\n", schema=schema).frame["when"][0] == datetime(2025, 4, 25)
    with pytest.raises(InputError, match="line 2, column 'x': 'high' is not a number"):
        read("x,code\nhigh,7\n", schema=schema)
    assert schema == trained.schema


def test_a_schema_can_give_the_spellings_of_a_model():
    schema = {"x": {"kind": "category", "levels": ["New York"]}}
    assert values(read("x,y\nNEW  YORK,1\nRome,2\n", schema=schema)) == ["New York", "Rome"]


def test_an_earlier_decimal_mark_holds_only_under_the_same_separator():
    schema = read("x;y\n1,5;1\n").schema
    assert values(read("x;y\n1.234;1\n", schema=schema)) == [1234]
    assert values(read("x,y\n1.234,1\n", schema=schema)) == [1.234]


def test_a_miss_offers_the_nearest_real_names():
    saved("x,quality\n1,2\n", "wine.csv")
    saved("x,y\n1,2\n", "beer.csv")
    with pytest.raises(InputError, match=r"no file wines\.csv\. Did you mean 'wine\.csv'"):
        read_table("wines.csv")
    with pytest.raises(
        InputError, match=r"no column 'qualty' in wine\.csv\. Did you mean 'quality'"
    ):
        read_table("wine.csv", selection=Selection(drop=["qualty"]))
    with pytest.raises(InputError, match=r"no column 'quality' in beer\.csv"):
        read_tables(["wine.csv", "beer.csv"], selection=Selection(required=["quality"]))
    lenient = Selection(drop=["quality"], allow_absent=True)
    assert read_table("beer.csv", selection=lenient).column(" Y") == "y"


def test_names_are_found_tolerantly_but_never_by_a_toss():
    assert fold(" Zu\u0308rich\u00a0 NORD") == fold("zürich nord")
    assert find_column("fixed_acidity", ["Fixed Acidity", "pH"]) == "Fixed Acidity"
    assert find_column("T", ["t", "T"]) == "T"
    assert find_column("2", read_header(saved("5,6\n"), ReadOptions(no_header=True))) == "column_2"
    with pytest.raises(InputError):
        find_column("ab", ["a b", "a_b"])


def test_a_header_takes_the_spellings_of_known_names():
    assert read_header(saved("Blood Pressure,y\n1,2\n"), known=["blood_pressure"]) == [
        "blood_pressure",
        "y",
    ]


def test_cells_are_counted_in_parquet_and_estimated_in_text():
    pd.DataFrame({"x": range(7), "y": 1}).to_parquet("t.parquet")
    assert cell_count("t.parquet") == 14
    assert cell_count(saved("1.25,2.75\n" * 100)) == 200


def test_a_workbook_of_several_tables_says_which_was_read():
    book = openpyxl.Workbook()
    for sheet, x in ((book.active, 1.234), (book.create_sheet("Later"), 2)):
        for row in (["x", "y"], [x, "0,5"], ["n/a", "1,5"]):
            sheet.append(row)
    book.save("t.xlsx")
    table = read_table("t.xlsx")
    assert values(table) == [1.234, None]
    assert texts(table.warnings) == ["t.xlsx: read the sheet 'Sheet'. Give --sheet for 'Later'."]
    assert table.where(0) == "t.xlsx, row 2"
    with pytest.raises(InputError, match="Did you mean 'Later'"):
        read_table("t.xlsx", ReadOptions(sheet="Latter"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "has a header but no rows"),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", "holds HTML"),
        ('[{"x": 1, "y": 2}]', "JSON"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), r"\.xls"),
        (bytes(range(256)) * 4, "damaged|binary"),
        ("x,y\nZürich,1\nKöln,2\n".encode() + b"K\xf6ln,3\n", "line 4.*mixes encodings"),
    ],
)
def test_what_is_no_table_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_parquet_column_of_lists_is_named_and_can_be_dropped():
    pd.DataFrame({"x": [1], "tags": [[1, 2]]}).to_parquet("t.parquet")
    with pytest.raises(InputError, match=r"column 'tags' holds list.*--drop"):
        read_table("t.parquet")
    assert values(read_table("t.parquet", selection=Selection(drop=["tags"]))) == [1]


def test_the_flags_reach_a_command_as_one_object_without_numerical_imports():
    script = """
import sys, typer
from lautum.cli.shared.reading import with_reading_options
from lautum.files.options import ReadOptions

@with_reading_options
def command(path: str, *, reading: ReadOptions):
    assert path == "t.csv"
    assert reading == ReadOptions(
        columns=("a", "b,c"), decimal="comma", missing=("-99", "?"), rename_repeats=True
    ), reading
    assert not {"numpy", "pandas", "pyarrow"} & set(sys.modules)
    print("reached")

typer.run(command)
"""
    flags = ["--columns", 'a,"b,c"', "--decimal", "comma", "--missing", "-99", "--missing", "?"]
    command = [sys.executable, "-c", script, "t.csv", *flags, "--rename-repeats"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "reached\n", result.stderr
