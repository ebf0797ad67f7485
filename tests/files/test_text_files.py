"""Comment lines above a header, and the decoding of long files."""

import gzip
from pathlib import Path

import pytest

from lautum.files.options import ReadOptions
from lautum.files.reading import read_table
from lautum.support.errors import InputError
from lautum.support.findings import texts

NUMBERS = "".join(f"{30 + row},{row % 3}.5\n" for row in range(12))
WORDS = "a,x\nb,y\na,y\n" * 4

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def read(content, **flags):
    Path("t").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table("t", ReadOptions(**flags))


@pytest.mark.parametrize(
    ("above", "header", "body"),
    [
        ("#Age,Burden\n#Years,Per megabase\n#NUMBER,NUMBER\n#1,1\n", "age,tmb", NUMBERS),
        ("#Age in years,Burden\n", "age,tmb", NUMBERS),
        ('"#Age","Burden"\n', "age,tmb", NUMBERS),
        ("# one; two; three, four, five\n" * 150, "age,tmb", NUMBERS),
        ("#Ward,Kind\n#STRING,STRING\n", "ward,kind", WORDS),
        ("##format=1,2\n##by me,today\n", "#pos,depth", NUMBERS),
        ("", "# of rooms,price", NUMBERS),
        ("", "#,price", "#N/A,1\n#2,3\n" + NUMBERS[14:]),
        ("", "#ward,kind", WORDS),
        ("", "#tag,kind", "#a,x\nb,y\n#c,y\n" * 4),
    ],
    ids=range(10),
)
def test_comments_are_passed_over_but_not_a_header_that_starts_with_a_hash(above, header, body):
    table = read(f"{above}{header}\n{body}", categorical=["#"] * header.startswith("#,"))
    assert list(table.frame) == header.split(",")
    assert table.lines.tolist() == [above.count("\n") + 2 + row for row in range(12)]
    assert any("Passed over" in note for note in texts(table.notes)) == bool(above)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_accent_far_down_a_gzipped_file_is_read(encoding, end):
    lines = ["x,y", *["abcdefgh,1"] * 15_000, "Köln €,2"]
    table = read(gzip.compress(end.join(lines).encode(encoding)))
    assert table.frame["x"].iloc[-1] == "Köln €"
    assert table.lines[-1] == len(lines)


def test_damage_is_named_by_its_line():
    with pytest.raises(InputError, match="line 30003 is not utf-8 text"):
        read(("x,y\r\nKöln,1\r\n" + "abcdefgh,1\r\n" * 30_000).encode() + b"K\xc3,2\r\n")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_needs_its_name(encoding):
    content = "x,y\nKöln,1\n".encode(encoding)
    with pytest.raises(InputError, match=f"--encoding .*{encoding}"):
        read(content)
    assert read(content, encoding=encoding).frame["x"].tolist() == ["Köln"]


def test_a_note_shows_how_another_script_was_misread():
    notes = texts(read("x,y\nЖизнь,1\n".encode("cp1251")).notes)
    assert any("'Æèçíü'" in note and "--encoding" in note for note in notes)
