"""One table, saved in every form that people use, is read as the same frame."""

import csv
import gzip
import io
import unicodedata
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream

NAMES = ["site", "age", "income", "share", "seen", "city name", "drug"]
ROWS = [
    ["NA", 63, 1234.5, 0.25, datetime(2025, 3, 14), "Zürich", "None"],
    ["NA", 67, 25000.0, 0.5, datetime(2025, 4, 3), "São Paulo", "aspirin"],
    ["EU", 41, -310.75, 0.125, datetime(2025, 1, 2), 'Köln, "Nord"; Ost', "aspirin"],
    ["EU", 58, 1200000.0, None, datetime(2024, 12, 31), "Zürich", None],
    ["EU", 55, None, 0.071, None, "Zürich", "None"],
    ["NA", 70, 980.1, 1.0, datetime(1999, 11, 20), "São Paulo", "aspirin"],
]
EXPECTED = pd.DataFrame([[np.nan if c is None else c for c in row] for row in ROWS], columns=NAMES)
EXPECTED["seen"] = EXPECTED["seen"].astype("datetime64[us]")
SELECTION = Selection(domains=["site"])


def cells(number=repr, date="%Y-%m-%d", mark="", **by_column):
    def written(name, value):
        if value is None:
            return mark
        if name in by_column:
            return by_column[name](value)
        if isinstance(value, datetime):
            return value.strftime(date)
        return number(value) if isinstance(value, float) else str(value)

    return [[*NAMES]] + [[written(*pair) for pair in zip(NAMES, row, strict=True)] for row in ROWS]


def text(rows=None, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows or cells())
    return out.getvalue()


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate({ord(","): thousands, ord("."): decimal})


def inserted(position, *rows):
    table = cells()
    return table[:position] + list(rows) + table[position:]


def respelled(row, column, cell):
    table = cells()
    table[row][column] = cell
    return table


def indexed(name):
    return [[name, *NAMES]] + [[str(i), *row] for i, row in enumerate(cells()[1:])]


FORMS = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "decimal commas": text(cells(grouped("", ",")), delimiter=";"),
    "quoted decimal commas": text(cells(grouped("", ","))),
    "thousands commas": text(cells(grouped(",", "."))),
    "thousands points": text(cells(grouped(".", ",")), delimiter=";"),
    "thousands spaces": text(cells(grouped("\u202f", ",")), delimiter=";"),
    "thousands apostrophes": text(cells(grouped("'", ".")), delimiter=";"),
    "exponents": text(cells(lambda value: f"{value:E}")),
    "percent": text(cells(share=lambda value: f"{100 * value:.1f}%")),
    "percent, comma": text(
        cells(share=lambda v: f"{100 * v:.1f} %".replace(".", ",")), delimiter=";"
    ),
    "dollars": text(cells(income=lambda value: f"${value:,.2f}")),
    "euros": text(cells(income=lambda value: grouped(".", ",")(value) + " €"), delimiter=";"),
    "accounting": text(cells(income=lambda v: f"(£{-v:,.2f})" if v < 0 else f"£{v:,.2f}")),
    "typographic minus": text(cells(lambda value: repr(value).replace("-", "\u2212"))),
    "whole numbers with a point": text(cells(age=lambda value: f"{value}.0")),
    "utf-8 with a mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "windows-1252": text(cells(income=lambda value: f"€{value}")).encode("cp1252"),
    "separate accents": unicodedata.normalize("NFD", text()),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 3),
    "no last line end": text().rstrip("\n"),
    "quoted line break": text(respelled(2, 5, "São\r\nPaulo")),
    "line break in the header": text(respelled(0, 5, "city\nname")),
    "gzip": gzip.compress(text().encode()),
    "title": "Patients, by site\n\n" + text(),
    "padded title": text(inserted(0, ["Patients 2025"] + [""] * 6, [""] * 7)),
    "export details": text(inserted(0, ["Exported", "2025-01-02"], ["Rows", "6"], [])),
    "group names": text(inserted(0, ["who", "who", "money", "money", "visit", "visit", "visit"])),
    "empty rows": text(inserted(3, [], [""] * 7, [" "])) + ",,,,,,\n\n\n",
    "empty columns": text([["", *row[:3], "", *row[3:], ""] for row in cells()]),
    "separator after each row": text(cells()[:1] + [[*row, ""] for row in cells()[1:]]),
    "stray spaces": text([[f" {cell} " for cell in row] for row in cells()]),
    "space before a quote": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "pandas index": text(indexed("")),
    "pandas index, saved twice": text(indexed("Unnamed: 0")),
    "R row names": text([NAMES, *indexed("")[1:]]),
    "header again": text(inserted(4, NAMES)),
    "totals": text(inserted(7, ["Total", "354", "", "", "", "", ""])),
    "category in spaces": text(respelled(3, 6, " aspirin ")),
    "category in wide letters": text(respelled(3, 0, "\uff25\uff35")),
    "domain in small letters": text(respelled(2, 0, "na")),
    **{
        f"mark {mark}": text(cells(mark=mark))
        for mark in ("NA", "n/a", "?", "-", "#N/A", "NaN", " ")
    },
    **{
        f"date {form}": text(cells(date=form))
        for form in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y"),
            *("%B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%A, %d %B %Y"),
        )
    },
}


def assert_read_as_expected(path, options=None):
    assert_frame_equal(read_table(path, options, SELECTION).frame, EXPECTED, check_exact=True)
    chunks = [chunk.frame for chunk in TableStream(path, options, SELECTION, chunk_rows=3)]
    streamed = pd.concat(chunks, ignore_index=True)
    assert_frame_equal(streamed, EXPECTED.astype({"age": float}), check_exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_delimited_text(form, tmp_path):
    content = FORMS[form]
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_read_as_expected(path)


def test_names_are_given_for_a_file_without_a_header(tmp_path):
    path = tmp_path / "table.data"
    for rows in (cells()[1:], cells()):
        path.write_text(text(rows), encoding="utf-8")
        assert_read_as_expected(path, ReadOptions(columns=NAMES))


SHEETS = {
    "typed": [NAMES, *ROWS],
    "as text": cells(grouped(".", ","), "%d.%m.%Y"),
    "missing as n/a": [NAMES] + [["n/a" if cell is None else cell for cell in row] for row in ROWS],
    "offset, with a title": [[], [None, "Patients"], []] + [[None, *row] for row in [NAMES, *ROWS]],
    "with totals": [NAMES, *ROWS[:3], [], *ROWS[3:], ["Total", 354]],
}


@pytest.mark.parametrize("form", SHEETS)
def test_workbook(form, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the next sheet"])
    sheet = book.create_sheet("Patient data")
    for row in SHEETS[form]:
        sheet.append(row)
    book.save(path := tmp_path / "table.xlsx")
    for name in (None, "patient DATA", "2"):
        assert_read_as_expected(path, ReadOptions(sheet=name))


@pytest.mark.parametrize(
    "frame",
    [
        EXPECTED,
        EXPECTED.set_axis([5, 3, 9, 1, 0, 7]),
        EXPECTED.astype({"drug": "category", "age": "Int8", "seen": "datetime64[ns]"}),
        EXPECTED.assign(seen=EXPECTED["seen"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        pd.DataFrame(cells(mark="NA")[1:], columns=NAMES),
    ],
    ids=["plain", "index", "other types", "time zone", "as text"],
)
def test_parquet(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "table.parquet", row_group_size=4)
    assert_read_as_expected(path)
