"""What `lautum predict` writes: a row for each row, and a workbook whose cells have types."""

import io
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = [
    pytest.mark.filterwarnings("ignore::lautum.LautumWarning"),
    pytest.mark.usefixtures("in_scratch_folder"),
]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The file of a classifier of 0 and 1, from the column x."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=40)})
    labels = (X["x"] + rng.normal(size=40) > 0).astype(int)
    path = tmp_path_factory.mktemp("model") / "model.lautum"
    lautum.TransferClassifier(first_stage="linear").fit(X, labels).save(path)
    return path


def sheet(model, data, *keep):
    flags = [word for name in keep for word in ("--keep", name)]
    result = run("predict", model, data, *flags, "--output", "out.xlsx")
    assert result.exit_code == 0, result.stderr
    names, *rows = openpyxl.load_workbook("out.xlsx").active.values
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def test_rows_that_are_not_data_hold_their_place(model, tmp_path):
    lines = [
        "id,x",
        "units,mg",
        "a,1",
        "b,-2",
        "Total,-1",
        "id,x",
        "c,1,2",
        "d,3",
        "e,1",
        "Total,4",
    ]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    result = run("predict", model, "new.csv", "--keep", "id", "--skip-line", 2, "--ragged", "skip")
    table = pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
    assert table["id"].tolist() == ["units", "a", "b", "Total", "id", "", "d", "e", "Total"]
    assert table["prediction"].tolist() == ["", "1", "0", "", "", "", "1", "1", ""]
    assert set(table["extrapolated"]) <= {"", "true", "false"}
    expected = lautum.load(model).predict_proba(pd.DataFrame({"x": [1, -2, 3, 1]}))[:, 1]
    assert [float(p) for p in table["probability_1"] if p] == pytest.approx(expected)
    assert "Left 5 rows without a prediction" in result.stderr


def test_a_file_without_data_holds_its_place_in_a_folder(model, tmp_path):
    for site, rows in (("a", "x,y\n"), ("b", "1,2\n"), ("c", "x,y\n")):
        (tmp_path / f"new/site={site}").mkdir(parents=True)
        (tmp_path / f"new/site={site}/part.csv").write_text("x,y\n" + rows)
    assert sheet(model, "new")["prediction"] == [None, 1, None]
    assert sheet(model, "new", "site")["site"] == ["a", "b", "c"]
    assert "no row to predict" in run("predict", model, "new/site=a").stderr


@pytest.mark.parametrize("form", ["csv", "semicolons", "parquet", "xlsx", "dta"])
def test_a_workbook_keeps_the_types_of_numbers_and_dates(model, form):
    columns = {
        "cost": [1.5, None, 1200.25],
        "visits": [1, 2, 3],
        "code": ["007", "123", "5"],
        "card": ["1234567890123456789", "1", "2"],
        "seen": [datetime(2024, 3, 4), datetime(2024, 3, 25, 7, 30), None],
        "note": ["<r>salt & pepper</r>", "NA", "1,3"],
    }
    frame = pd.DataFrame(columns | {"x": [-2.0, 2.0, 2.0]})
    if form == "semicolons":
        frame.to_csv("new", index=False, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    elif form == "dta":
        frame.to_stata("new", write_index=False)
    elif form == "xlsx":
        with Path("new").open("wb") as file:
            frame.to_excel(file, index=False, engine="openpyxl")
    else:
        getattr(frame, f"to_{form}")("new", index=False)
    written = sheet(model, "new", *columns)
    assert {name: written[name] for name in columns} == columns
    assert written["prediction"] == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("35%", 0.35), ("$1,200", 1200), ("03/04/2025", "03/04/2025"), ("1,3", "1,3")],
)
def test_kept_text_becomes_a_value_only_beyond_doubt(model, tmp_path, text, expected):
    (tmp_path / "new.csv").write_text(f'x,cell\n1.5,"{text}"\n')
    assert sheet(model, "new.csv", "cell")["cell"] == [expected]


def test_a_workbook_that_cannot_be_written_gives_one_message(model, tmp_path):
    pytest.importorskip("resource")
    (tmp_path / "new.csv").write_text("x\n1\n")
    program = (
        "import resource, lautum.cli, lautum.cli.predict.work\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "lautum.cli.main()"
    )
    command = [sys.executable, "-B", "-c", program, "predict", model, "new.csv"]
    result = subprocess.run([*command, "--output", "out.xlsx"], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.endswith("Error: File too large.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


def test_a_partitioned_folder_is_fitted_summarized_and_predicted_as_its_one_file():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=120), "site": np.repeat(list("abcd"), 30)})
    rows["y"] = rows["x"] + (rows["site"] == "b") + rng.normal(size=120)
    rows[90:].to_csv("mine.csv", index=False)
    rows[:90].to_parquet("one.parquet")
    rows[:90].to_parquet("folder", partition_cols=["site"])
    outputs = []
    for source in ("one.parquet", "folder"):
        flags = ["--label", "y", "--domain", "site", "--first-stage", "linear"]
        run("fit", "mine.csv", "--source", source, *flags, "--save", f"{source}.lautum")
        assert len(lautum.load(f"{source}.lautum").assessment_.sources) == 3
        written = run("predict", f"{source}.lautum", source, "--keep", "site").stdout
        outputs.append(pd.read_csv(io.StringIO(written)))
        summary = lautum.summarize(source, "y", task="regression")
        assert [column.name for column in summary.columns] == ["x", "site"]
    pd.testing.assert_frame_equal(*outputs)
