"""The flags for the event, weights, subgroups and workbooks."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from lautum import TransferClassifier
from lautum.cli import app

FIT = "fit book.xlsx --sheet Mine --source-sheet Theirs --label y --first-stage linear"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=120).round(2), "sex": ["F", "M"] * 60})
    table["w"] = rng.integers(1, 4, 120)
    table["y"] = np.where(table["x"] + rng.normal(size=120) > 0.5, "=Died", "Survived")
    monkeypatch.chdir(tmp_path)
    write(table)
    return table


def write(table):
    with pd.ExcelWriter(
        "book.xlsx", "xlsxwriter", engine_kwargs={"options": {"strings_to_formulas": False}}
    ) as book:
        table[40:].to_excel(book, sheet_name="Theirs", index=False)
        table[:40].to_excel(book, sheet_name="Mine", index=False)


def run(arguments, code=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.mark.parametrize("columns", [["x", "sex"], ["x"]])
def test_two_sheets_with_every_flag_give_what_python_does(table, columns):
    flags = "--positive =Died --threshold 0.2 --weight w --subgroup sex --json"
    found = json.loads(run(f"{FIT} {flags}" + " --drop sex" * ("sex" not in columns)).stdout)
    model = TransferClassifier(
        target_domain="Mine", first_stage="linear", pos_label="=Died", threshold=0.2
    )
    beside = {"sample_weight": table["w"], "subgroups": table["sex"]}
    model.fit(table[columns], table["y"], sample_domain=["Mine"] * 40 + ["Theirs"] * 80, **beside)
    assert found | {"inputs": []} == model.assessment_.to_dict()


def test_a_sheet_of_another_workbook_is_a_source(table):
    with pd.ExcelWriter("other.xlsx") as book:
        table[:3].to_excel(book, sheet_name="Notes", index=False)
        table[40:].replace("=Died", "Died").to_excel(book, sheet_name="Rows", index=False)
    table[:40].replace("=Died", "Died").to_excel("mine.xlsx", sheet_name="Ward", index=False)
    table[40:].replace("=Died", "Died").to_csv("other.csv", index=False)
    fit = "fit mine.xlsx --sheet Ward --label y --first-stage linear --json"
    found = json.loads(run(f"{fit} --source-sheet other.xlsx:Rows").stdout)
    expected = json.loads(run(f"{fit} --source other.csv").stdout)
    assert found | {"inputs": []} == expected | {"inputs": []}


def test_predictions_in_a_workbook_follow_the_threshold_and_stay_text():
    run(f"{FIT} --drop w --positive =Died --threshold 0.2 --save model")
    for flag, threshold in (("", 0.2), ("--threshold 0.6", 0.6)):
        result = run(f"predict model book.xlsx --sheet Mine --keep y --output out.xlsx {flag}")
        assert "The event is '=Died'" in result.stderr
        found = pd.read_excel("out.xlsx", engine="openpyxl")
        assert list(found["prediction"] == "=Died") == list(found["probability_=Died"] >= threshold)
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n", "b"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (f"{FIT} --positive Dead", "'=Died', 'Survived'"),
        (f"{FIT} --threshold 20", "--threshold must be"),
        (f"{FIT} --weight x", "book.xlsx, sheet 'Mine', row 3"),
        (f"{FIT} --source-sheet mine", "twice"),
        (f"{FIT} --source-sheet ./book.xlsx:theirs", "twice"),
        ("fit book.xlsx --label y --source-sheet Theirs", "by --sheet"),
        ("fit book.xlsx --label y --source book.xlsx", "--source-sheet"),
        ("fit book.xlsx --label x --positive 1", "for two classes"),
        ("rank book.xlsx --label y --text sex", "--model sentence-transformers/"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    assert words in " ".join(run(arguments, 2).stderr.split())
