"""A warning or a note shows a cell to its owner, and withholds it for a saved file."""

from pathlib import Path

import pytest

from lautum.files.options import ReadOptions
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream
from lautum.support.findings import WITHHELD

NUMBER = {"kind": "number"}
# A file, how it is read, and what must not be saved of it.
QUOTATIONS = {
    "title": ("Ward of Dr Quill\n\nx,y\n1,2\n3,4\n", {}, "Quill"),
    "spellings": ("x,y\nQuill,1\nQuill,2\nQui\u00adll,3\n", {}, "quill"),
    "twin": ("x,y\nQuill,1\nQuill.,2\n", {}, "Quill"),
    "code": ("x,y\n07731,1\n", {}, "7731"),
    "many columns": ("a,b,c,d,e\n07731,07731,07731,07731,07731\n", {}, "7731"),
    "unread": ("x\n" + "".join(f"{7731 + n}kg\n" for n in range(30)), {}, "7731"),
    "words": ("x,y\n1,2\nQuill,3\n", {"options": ReadOptions(numeric=["x"])}, "Quill"),
    "currencies": ("x,y\n$1,2\n₪3,4\n", {}, "₪"),
    "percent": ("x,y\n77.31%,1\n", {"schema": {"x": NUMBER}}, "77.31"),
    "decimal by flag": ("x;y\n7,731;0.5\n", {"options": ReadOptions(decimal="comma")}, "731"),
    "earlier decimal": (
        "x;y\n7.731;1\n",
        {"schema": {"x": NUMBER | {"decimal": "comma", "delimiter": ";"}}},
        "731",
    ),
    "earlier order": (
        "x,y\n03/04/1977,1\n",
        {"schema": {"x": {"kind": "date", "date_order": "dmy"}}},
        "1977",
    ),
}


def read_stream(path, **how):
    stream = TableStream(path, **how)
    list(stream)
    return stream


@pytest.mark.parametrize("read", [read_table, read_stream])
@pytest.mark.parametrize("case", QUOTATIONS)
def test_a_withheld_text_leaks_no_cell(case, read, tmp_path, monkeypatch):
    content, how, secret = QUOTATIONS[case]
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(content, encoding="utf-8")
    table = read("t.csv", **how)
    findings = table.notes + table.warnings
    shown = " ".join(finding.text() for finding in findings)
    saved = " ".join(finding.text(withhold=True) for finding in findings)
    assert secret.lower() in shown.lower()
    assert secret.lower() not in saved.lower()
    assert WITHHELD in saved
