"""`lautum predict --keep-all`: the user's table comes back whole, with the predictions last."""

import csv
import io
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from typer.testing import CliRunner

import lautum
from lautum.api.from_files.predictions import TablePredictions, Wanted
from lautum.cli import app
from lautum.files.options import ReadOptions
from lautum.storage import models
from lautum.storage.files import read_file

pytestmark = [
    pytest.mark.filterwarnings("ignore::lautum.LautumWarning"),
    pytest.mark.usefixtures("in_scratch_folder"),
]
ADDED = ["prediction", "low", "high", "extrapolated"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose mg": rng.normal(size=40)})
    path = tmp_path_factory.mktemp("model") / "model.lautum"
    fitted = lautum.TransferRegressor(first_stage="linear")
    fitted.fit(X, X["dose mg"] + rng.normal(size=40)).save(path)
    return path


def run(model, *arguments, code=0):
    result = CliRunner().invoke(
        app, ["predict", str(model), *map(str, arguments), "--keep-all"], catch_exceptions=False
    )
    assert result.exit_code == code, result.stderr
    return result


def expected(model, doses):
    return pytest.approx(lautum.load(model).predict(pd.DataFrame({"dose mg": doses})))


def test_a_text_file_comes_back_as_written(model):
    rows = [
        ["Ward 3, March"],
        [],
        ["ID", " Dose  MG", "", "note", "note", "Low", "change"],
        ["007", "1.50", "x", " padded ", "NA", "1", "-1,200.50"],
        ["008", "-2", "", "two\nlines", "", "0", "-5%"],
        ["Total", "-0.5", "", "", "", "1", ""],
        ["009", "1", "", "a", "b", "0", "c", "d"],
        ["Source: the ward"],
    ]
    with Path("new.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    result = run(model, "new.csv", "--ragged", "skip")
    out = list(csv.reader(io.StringIO(result.stdout)))
    assert out[:2] == rows[:2]
    assert [row[:7] for row in out[2:6]] == rows[2:6]
    assert out[2][7:] == ["prediction", "lautum_low", "high", "extrapolated"]
    assert out[6] == ["009", "1", "", "a", "b", "0", "c,d", "", "", "", ""]
    assert out[7] == ["Source: the ward"] + [""] * 10
    assert [float(row[7]) for row in out[3:5]] == expected(model, [1.5, -2])
    assert out[5][7:] == [""] * 4
    assert "'lautum_low'" in result.stderr


@pytest.fixture
def sheet():
    rows = [
        ["Ward 3", None, None, None, None, None, None],
        [None] * 7,
        ["id", "Dose\nmg", "seen", 2024, "ok", "mixed", "share"],
        ["007", 1.5, datetime(2024, 3, 4), 3, True, "=1+1", 0.35],
        [None] * 7,
        ["12", -2, datetime(2024, 3, 25, 7, 30), 4, False, 5, None],
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["F4"].data_type = "s"
    book.active["G4"].number_format = "0%"
    book.save("new.xlsx")
    return rows


def test_a_sheet_keeps_each_cell_in_its_place_and_type(model, sheet):
    run(model, "new.xlsx", "--output", "out.xlsx")
    written = openpyxl.load_workbook("out.xlsx").active
    out = list(map(list, written.values))
    assert [row[:7] for row in out] == sheet
    assert out[2][7:] == ADDED
    assert out[3][4] is True
    assert (written["F4"].data_type, written["G4"].number_format) == ("s", "0%")
    assert [out[3][7], out[5][7]] == expected(model, [1.5, -2])


def test_a_blank_row_gets_no_prediction_but_a_row_with_any_cell_does(model, sheet):
    Path("new.csv").write_text("id,dose mg\na,1\n,\nb,\n")
    for name in ("new.xlsx", "new.csv"):
        out = list(csv.reader(io.StringIO(run(model, name).stdout)))
        assert [bool(row[-4]) for row in out[-3:]] == [True, False, True]


def test_a_cell_with_an_error_is_missing_to_the_model_and_comes_back_as_it_showed(model):
    with xlsxwriter.Workbook("new.xlsx") as book:
        page = book.add_worksheet()
        for row, cells in enumerate([["id", "dose mg", "ratio"], ["a", 1], ["b", None, 2]]):
            page.write_row(row, 0, cells)
        page.write_formula("C2", "=1/0", None, "#DIV/0!")
        page.write_formula("B3", "=NA()", None, "#N/A")
    run(model, "new.xlsx", "--output", "out.xlsx")
    out = list(openpyxl.load_workbook("out.xlsx").active.values)[1:]
    assert [row[:3] for row in out] == [("a", 1, "#DIV/0!"), ("b", "#N/A", 2)]
    assert [row[3] for row in out] == expected(model, [1, np.nan])


def test_a_sheet_goes_into_the_other_formats(model, sheet):
    out = list(csv.reader(io.StringIO(run(model, "new.xlsx").stdout)))
    assert out[3][:7] == ["007", "1.5", "2024-03-04", "3", "True", "'=1+1", "35%"]
    assert "Left out the title" in run(model, "new.xlsx", "--output", "out.parquet").stderr
    first = pq.read_table("out.parquet").to_pylist()[0]
    assert list(first.values())[:7] == sheet[3]


def test_parquet_keeps_its_schema_and_values(model):
    frame = pd.DataFrame(
        {
            "dose mg": np.float32([0.1, 2, -1]),
            "small": pd.array([1, None, 3], "Int8"),
            "big": [2**62, 1, 2],
            "grade": pd.Categorical(["b", "a", None], ["b", "a", "c"], ordered=True),
            "seen": pd.date_range("2024-03-04", periods=3, tz="Europe/Paris"),
            "day": [date(2024, 1, 1)] * 3,
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "price": [Decimal("1.10")] * 3,
            "tags": [["a"], [], ["b", "c"]],
            "text": [" 007", "", None],
            "nothing": None,
        },
        index=[5, 9, 7],
    )
    frame.to_parquet("new.parquet", row_group_size=2)
    run(model, "new.parquet", "--output", "out.parquet")
    before = pq.read_table("new.parquet")
    assert pq.read_table("out.parquet").select(before.column_names).equals(before)
    out = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(out.drop(columns=ADDED), pd.read_parquet("new.parquet"))
    assert out["prediction"].tolist() == expected(model, frame["dose mg"])

    run(model, "new.parquet", "--output", "out.xlsx")
    row = list(openpyxl.load_workbook("out.xlsx").active.values)[1]
    assert row[:5] == (0.1, 1, str(2**62), "b", datetime(2024, 3, 4))
    assert run(model, "new.parquet").stdout.splitlines()[1].startswith(f"0.1,1,{2**62},b,")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_folder_of_many_chunks_lines_up_by_name(model, ending):
    Path("new").mkdir()
    doses = np.arange(40_000) / 40_000
    frame = pd.DataFrame({"id": [f"{i:06}" for i in range(40_000)], "dose mg": doses})
    frame[:35_000].to_csv("new/a.csv", index=False)
    frame[35_000:].iloc[:, ::-1].to_csv("new/b.csv", index=False)
    run(model, "new", "--output", f"out.{ending}")
    out = (
        pd.read_csv("out.csv", dtype={"id": str})
        if ending == "csv"
        else pd.read_parquet("out.parquet")
    )
    assert out["id"].tolist() == frame["id"].tolist()
    assert out["prediction"][::999].tolist() == expected(model, doses[::999])

    frame[:2].assign(more=1).to_csv("new/c.csv", index=False)
    assert "has 'more'" in run(model, "new", code=2).stderr


def test_one_kept_column_has_its_type_in_parquet(model):
    pq.write_table(pa.table({"dose mg": [1.0], "id": pa.array([7], pa.int16())}), "new.parquet")
    flags = ["new.parquet", "--keep", "id", "--output", "out.parquet"]
    CliRunner().invoke(app, ["predict", str(model), *flags], catch_exceptions=False)
    out = pq.read_table("out.parquet")
    assert out.column_names == [*ADDED, "id"]
    assert out["id"].type == pa.int16()


def test_the_library_writes_what_the_command_does(model, sheet):
    saved = read_file(model, models.KIND).contents
    predictions = TablePredictions(saved, Path("new.xlsx"), ReadOptions(), Wanted(keep_all=True))
    written = predictions.write(Path("out.csv"))
    assert Path("out.csv").read_text() == run(model, "new.xlsx").stdout
    assert written.first_rows["id"].tolist()[::2] == ["007", "12"]
    assert list(written.added) == ADDED
