"""Any table survives a round trip, and any damage ends in a table or an InputError."""

import contextlib
import csv
import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from lautum.files.cells.numbers import read_number
from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream
from lautum.support.errors import InputError

CELLS = {
    "number": st.floats(allow_nan=False, allow_infinity=False)
    | st.integers(-9999, 9999).map(float),
    "date": st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    "category": st.sampled_from(["None", "süß", "a, b", "c;d", 'say "e"', "=f", "g|h"]),
    "text": st.text('ab1,;"\t\n é', min_size=1, max_size=6).map(str.strip).filter(bool),
}


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table"


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 8))
    columns = {"key": [row + 0.5 for row in range(rows)]}
    for position, kind in enumerate(
        draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    ):
        rest = st.lists(st.none() | CELLS[kind], min_size=rows - 1, max_size=rows - 1)
        columns[f"{kind} {position}"] = draw(st.permutations([draw(CELLS[kind]), *draw(rest)]))
    return columns


def assert_round_trip(columns, path):
    selection = Selection(text=[name for name in columns if name.startswith("text")])
    frame = read_table(path, selection=selection).frame
    read = {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}
    assert read == columns


@seeded(100)
@given(
    tables(),
    st.sampled_from(",;\t"),
    st.sampled_from([",.", ".,", " ,"]) | st.none(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_delimited_round_trip(path, columns, delimiter, marks, encoding, line_end, quoting):
    def written(cell):
        if isinstance(cell, float) and marks:
            return f"{cell:,}".translate(str.maketrans(",.", marks))
        return cell

    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
        writer.writerow(columns)
        writer.writerows(map(written, row) for row in zip(*columns.values(), strict=True))
    assert_round_trip(columns, path)


@seeded(30)
@given(tables())
def test_parquet_round_trip(path, columns):
    pd.DataFrame(columns).to_parquet(path)
    assert_round_trip(columns, path)


@seeded(200)
@given(st.text("0123456789.,-+e ", max_size=8))
def test_a_number_is_what_python_reads_wherever_python_reads_one(cell):
    with contextlib.suppress(ValueError):
        expected = float(cell)
        if np.isfinite(expected) and expected:
            assert read_number(cell).value == expected


FRAME = pd.DataFrame({"x": np.arange(40) + 0.25, "c": ["red", "blue, dark"] * 20, "n": range(40)})


def saved_by(save):
    save(content := io.BytesIO(), index=False)
    return content.getvalue()


FILES = {
    "csv": saved_by(FRAME.to_csv),
    "utf-16": FRAME.to_csv(index=False).encode("utf-16"),
    "gzip": gzip.compress(saved_by(FRAME.to_csv), mtime=0),
    "xlsx": saved_by(FRAME.to_excel),
    "parquet": saved_by(FRAME.to_parquet),
}
CHANGES = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 2), st.binary(max_size=2)), max_size=3)


def changed(content, changes):
    for place, removed, added in changes:
        at = int(place * len(content))
        content = content[:at] + added + content[at + removed :]
    return content


@pytest.mark.parametrize("form", ["gzip", "xlsx", "parquet"])
@seeded(20)
@given(share=st.floats(0, 0.999))
def test_a_cut_file_is_refused(path, form, share):
    path.write_bytes(FILES[form][: int(share * len(FILES[form]))])
    with pytest.raises(InputError, match="table"):
        read_table(path)


@pytest.mark.parametrize("form", FILES)
@seeded(60)
@given(changes=CHANGES)
def test_an_altered_file_never_crashes_and_a_checksum_never_lets_one_by(path, form, changes):
    path.write_bytes(changed(FILES[form], changes))
    with contextlib.suppress(InputError):
        frame = read_table(path).frame
        if form in ("gzip", "xlsx"):
            assert_frame_equal(frame, FRAME)


@seeded(60)
@given(st.sampled_from(["worksheets/sheet1.xml", "workbook.xml", "sharedStrings.xml"]), CHANGES)
def test_a_workbook_with_broken_xml_never_crashes(path, part, changes):
    with zipfile.ZipFile(io.BytesIO(FILES["xlsx"])) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, changed(old.read(name), changes if name == f"xl/{part}" else []))
    with contextlib.suppress(InputError):
        assert len(read_table(path).frame) > 0


PIECES = [
    *',,,;;\t"\n\n\n\r .-%',
    *["1", "1,234", "0.5", "x", "y", "NA", "Total", "03/04/2025", "é", "inf", "\x00", "sep="],
]
FLAGS = [{}, {"no_header": True}, {"ragged": "pad"}, {"header_line": 2}, {"columns": ["x", "y"]}]


@seeded(200)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(FLAGS))
def test_any_text_is_refused_or_read_alike_whole_and_streamed(path, pieces, flags):
    path.write_bytes("".join(pieces).encode())
    try:
        table = read_table(path, ReadOptions(**flags))
    except InputError:
        return
    [chunk] = TableStream(path, ReadOptions(**flags))
    assert_frame_equal(chunk.frame, table.frame, check_dtype=False)
    assert chunk.lines.tolist() == table.lines.tolist()
