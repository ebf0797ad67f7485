import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from lautum.files import streaming
from lautum.files.formats import delimited
from lautum.files.options import Selection
from lautum.files.streaming import TableStream
from lautum.support.errors import InputError


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 256)
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 256)


def sample(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.normal(size=rows), "k": np.arange(rows) % 7.0, "c": rng.choice(["a", "b"], rows)}
    )


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_chunks_add_up_to_the_file_on_every_loop(name, tmp_path, small_blocks):
    frame = sample(2000)
    path = tmp_path / name
    frame.to_parquet(path) if "parquet" in name else frame.to_csv(path, index=False)
    stream = TableStream(path, chunk_rows=300)
    for _ in range(2):
        chunks = list(stream)
        assert max(len(chunk.frame) for chunk in chunks) == 300
        assert_frame_equal(pd.concat([c.frame for c in chunks], ignore_index=True), frame)
        assert chunks[-1].lines[-1] == 2000 + ("csv" in name)
        assert sum(chunk.size for chunk in chunks) == pytest.approx(stream.total_size)
        assert stream.rows == 2000


def test_lines_stay_right_when_quoted_breaks_cross_the_blocks(tmp_path, small_blocks):
    breaks = np.random.default_rng(0).choice([0, 0, 0, 0, 1, 30], 3000)
    breaks[1000:2000] = 0
    notes = ["a" + "\nb, c" * count for count in breaks]
    pd.DataFrame({"i": range(3000), "note": notes}).to_csv(path := tmp_path / "t.csv", index=False)
    chunks = list(TableStream(path, selection=Selection(text=["note"])))
    assert [note for chunk in chunks for note in chunk.frame["note"]] == notes
    expected = 2 + np.arange(3000) + np.cumsum(breaks) - breaks
    assert np.concatenate([chunk.lines for chunk in chunks]).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("start", "late", "message"),
    [
        ("1.5", "high", "'high' is not a number"),
        ("1.5", "2,5", "has a decimal comma"),
        ("2025-01-31", "17", "'17' is not a date"),
        ("31/01/2025", "01/31/2025", "has the month first"),
        ("1", "1;2", "has 3 cells"),
    ],
)
def test_a_late_cell_that_contradicts_the_start_is_named(
    start, late, message, tmp_path, small_blocks
):
    (path := tmp_path / "t.csv").write_text("x;y\n" + f"{start};a\n" * 3000 + f"{late};a\n")
    stream = TableStream(path)
    with pytest.raises(InputError, match=f"line 3002.*{message}"):
        list(stream)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_late_accent_decides_the_encoding(encoding, tmp_path, small_blocks):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "a,1\n" * 3000 + "Köln,2\n", encoding)
    assert list(TableStream(path))[-1].frame["x"].iloc[-1] == "Köln"


def test_a_late_change_of_encoding_is_refused(tmp_path, small_blocks):
    start = "x,y\nKöln,1\n" + "a,1\n" * 3000
    (path := tmp_path / "t.csv").write_bytes(start.encode() + "Köln,2\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 3003.*--encoding"):
        list(TableStream(path))


def test_a_total_is_left_out_at_the_end_of_a_stream(tmp_path, small_blocks):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "1,2\n" * 1024 + "Total,2048\n")
    stream = TableStream(path)
    assert sum(len(chunk.frame) for chunk in stream) == 1024
    assert "1 row of totals (line 1026)" in stream.warnings[0].text()


def test_a_kept_row_with_nothing_to_predict_from_is_named(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n,$\n1,2\n")
    stream = TableStream(path, selection=Selection(only=["x"], keep_empty_rows=True))
    assert sum(len(chunk.frame) for chunk in stream) == 2
    assert "1 row with no value in any column that is used (line 2)" in stream.warnings[0].text()


def test_a_schema_and_kept_columns_serve_prediction(tmp_path):
    (path := tmp_path / "t.csv").write_text("ID;junk;X;c\n007;03/04/2025;1,5;1\n;;;\n008;;2;2\n")
    schema = {"x": {"kind": "number"}, "c": {"kind": "category"}}
    selection = Selection(only=list(schema), keep=["id"], keep_empty_rows=True)
    [chunk] = TableStream(path, selection=selection, schema=schema)
    assert_frame_equal(chunk.frame, pd.DataFrame({"x": [1.5, np.nan, 2], "c": ["1", np.nan, "2"]}))
    assert chunk.kept["ID"].fillna("").tolist() == ["007", "", "008"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.csv").write_text("x,Group\n1,Red\n")
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "b.csv.gz").write_bytes(gzip.compress(b"group;X;z\nRED;2,5;0\n"))
    pd.DataFrame({"x": [3], "group": ["red"]}).to_parquet(tmp_path / "z.parquet")
    for marker in ("_SUCCESS", ".DS_Store"):
        (tmp_path / marker).touch()
    return tmp_path


def test_a_folder_is_one_table(folder):
    stream = TableStream(folder)
    joined = pd.concat([chunk.frame for chunk in stream])
    assert joined.to_dict("list") == {"x": [1, 2.5, 3], "Group": ["Red", "RED", "red"]}
    [warning] = stream.warnings
    assert "b.csv.gz: left out 'z'" in warning.text()


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.parquet", b"cut"), ("m.csv", b""), ("m.csv", b"x,other\n1,2\n"), ("m.txt", b"Read me\n")],
)
def test_a_bad_file_in_a_folder_is_named(folder, name, content):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(TableStream(folder))


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2**14)
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 2000)

    def peak(rows):
        path = tmp_path / "t.csv"
        path.write_text("id,x\n" + "".join(f"p{row},{row}.5\n" for row in range(rows)))
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        try:
            chunks = TableStream(path, selection=Selection(drop=["id"], keep=["id"]))
            arrow = max(pa.total_allocated_bytes() - before for _ in chunks)
            return arrow + tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100_000) < 1.3 * peak(10_000)
