"""Past a limit, the refusal comes before the memory is spent."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from lautum.files import chunks
from lautum.files.formats import decoding
from lautum.files.options import Selection
from lautum.files.reading import read_header, read_table
from lautum.files.streaming import TableStream
from lautum.support import limits
from lautum.support.errors import InputError

# Reads each file with little more memory than the libraries take once they are loaded.
CAPPED = """
import re, resource, sys
from lautum.support.errors import InputError
from lautum.files.reading import read_table

read_table(sys.argv[1])
used = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 400 * 2**20,) * 2)
for path in sys.argv[2:]:
    try:
        print(read_table(path).frame.shape)
    except InputError as error:
        print(error)
"""


def write_gzip(path, start, piece, count):
    path.write_bytes(gzip.compress(start) + gzip.compress(piece) * count)


def write_workbook(path, cells):
    book = openpyxl.Workbook()
    for place, value in {"A1": "x", "B1": "y", **cells}.items():
        book.active[place] = value
    book.save(path)


def rewrite(path, edit):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in edit(parts).items():
            archive.writestr(name, content)


def many_columns(path):
    path.write_text("\n".join([",".join(["x"] * (limits.MAX_COLUMNS + 1))] * 2))


def a_million_columns(path):
    path.write_text("ab," * 10**6)


def long_field(path):
    path.write_text("x,y\n" + "1,a\n" * 200 + "2," + "b" * (limits.MAX_FIELD_CHARACTERS + 1))


def endless_quote(path):
    path.write_text('x,y\n1,"a\n' + "2,b\n" * limits.MAX_FIELD_CHARACTERS)


def endless_line(path):
    write_gzip(path, b"x,y\n1,", b"a" * 2**22, 100)


def gzip_bomb(path):
    write_gzip(path, b"x,y\n", b"1,2\n" * 2**20, 4 * limits.MAX_ARCHIVE_BYTES // 2**22)


def far_cell(path):
    write_workbook(path, {"XFD1048576": 1})


def large_workbook(path):
    write_workbook(path, {})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "")
        archive.infolist()[-1].file_size = limits.MAX_WORKBOOK_BYTES


def text_shared_by_many_cells(path):
    write_workbook(path, {})
    rows = "".join(f'<row><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 5000))
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 900_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    rewrite(path, lambda old: old | parts)


def text_shared_by_many_rows(path):
    column = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["a" * 900_000])
    pyarrow.parquet.write_table(pa.table({"x": column}), path, store_schema=False)


REFUSALS = {
    many_columns: "50,001 columns, and the limit is 50,000",
    a_million_columns: "columns, and the limit is 50,000",
    long_field: "line 202: a cell is longer than the limit of 1,000,000",
    endless_quote: "line 2: a cell is longer than the limit",
    endless_line: "line 2 is longer than the limit of 16,000,000",
    gzip_bomb: "unpacks to more than the limit of 1,024 MiB",
    far_cell: "limit is 20,000,000 cells",
    large_workbook: "unpacks to more than the limit of 512 MiB",
    text_shared_by_many_cells: "unpacks to more than the limit of 512 MiB",
    text_shared_by_many_rows: "unpacks to more than the limit of 1,024 MiB",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_limit_is_refused_under_a_cap_on_memory(tmp_path):
    (tmp_path / "small.csv").write_text("x,y\n1,a\n")
    for write in REFUSALS:
        write(tmp_path / write.__name__)
    names = [write.__name__ for write in REFUSALS]
    command = [sys.executable, "-c", CAPPED, "small.csv", *names]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for line, (write, message) in zip(result.stdout.splitlines(), REFUSALS.items(), strict=True):
        assert line.startswith(write.__name__)
        assert message in line


def test_a_stream_may_pass_the_limits_of_a_whole_table(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ARCHIVE_BYTES", 10_000)
    monkeypatch.setattr(chunks, "MAX_CELLS", 1000)
    content = "x,y\n" + "".join(f"{row},{row**2}\n" for row in range(3000))
    (tmp_path / "t.csv").write_text(content)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(content.encode()))
    for name, message in (("t.csv", "cells, the limit"), ("t.csv.gz", "unpacks to more")):
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / name)
        assert sum(len(chunk.frame) for chunk in TableStream(tmp_path / name)) == 3000


def test_a_table_may_be_nearly_as_wide_as_the_limit(tmp_path):
    names = [f"x{column}" for column in range(40_000)]
    (path := tmp_path / "t.csv").write_text(",".join(names) + "\n" + ",".join(["1"] * len(names)))
    assert read_header(path) == names


def test_real_use_is_within_the_limits(tmp_path):
    names = ["note", *(f"x{column}" for column in range(5000))]
    rows = [names, ["a" * 200_000, *["0.5"] * 5000], ["b", *["1"] * 5000]]
    (path := tmp_path / "t.csv").write_text("\n".join(map(",".join, rows)))
    frame = read_table(path, selection=Selection(text=["note"])).frame
    assert frame.shape == (2, 5001)
    assert len(frame["note"][0]) == 200_000
