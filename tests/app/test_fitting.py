"""From files to a model: the page gives what its command gives, for every task and source."""

import io
from pathlib import Path

import pandas as pd
import pytest

import lautum

SITE = "--domain hospital --target-domain Ours"


def same_model(visitor):
    """Check that the command which the page shows saves the same model; return its assessment."""
    assert visitor.title == "Your model", visitor.text
    Path("page.lautum").write_bytes(visitor.download("Download the model"))
    visitor.run_command()
    assert Path("page.lautum").read_bytes() == Path("model.lautum").read_bytes()
    return lautum.load("page.lautum").assessment_


@pytest.fixture
def quick(monkeypatch):
    """Spare the command its plots, which the first test compares."""
    monkeypatch.setattr(lautum.Assessment, "to_html", lambda *_: "")


def test_one_file_with_a_site_column_is_guessed_and_gives_the_commands_files(visitor, patients):
    patients("died").to_csv("-all $sites'.csv", index=False)
    visitor.add("-all $sites'.csv").press("Next").press("Next")
    guessed = map(visitor.value, ("Column to predict", "Site column", "My site"))
    assert list(guessed) == ["died", "hospital", "Ours"]
    assessment = same_model(visitor.fit({"Event of interest": "no"}))
    assert assessment.advice in visitor.text
    assert (assessment.target_rows, assessment.positive_class) == (40, "no")
    assert visitor.download("Download the coefficients") == Path("coefficients.csv").read_bytes()
    ours = visitor.download("Download the report").decode()
    assert "--task" not in ours
    tables = [page[page.index("<table") :] for page in (ours, Path("report.html").read_text())]
    assert len({page[: page.index("</table>")] for page in tables}) == 1


@pytest.mark.parametrize(
    ("columns", "choices", "flags", "task"),
    [
        (["severity"], {"Ordered grades": True}, "--order 'mild, moderate, severe'", "ordinal"),
        (["exposure", "visits"], {}, "--label visits --exposure exposure", "count"),
        (["cost"], {"An amount": True}, "--task amount --label cost", "amount"),
        (["entry", "time", "event"], {}, "--event event --time time --entry entry", "survival"),
        (
            ["time", "status"],
            {"Value that means no event": "in care"},
            "--event status --time time --censored 'in care'",
            "survival",
        ),
    ],
)
def test_each_task_is_fitted_as_by_the_command(
    visitor, patients, quick, columns, choices, flags, task
):
    patients(*columns).to_csv("all.csv", index=False)
    visitor.add("all.csv").fit(choices)
    assert flags in visitor.command
    assert SITE in visitor.command
    assert same_model(visitor).task == task
    typed = {"age": "80", "sex": "F"} | ({"exposure": "2"} if "exposure" in columns else {})
    assert "A typical value is " in visitor.press("Predict for one row").text
    visitor.fill(typed).press("Predict")
    assert "age = 80 " in visitor.text
    assert ("Risk of moved" in visitor.text) == ("status" in columns)


def test_sheets_files_and_a_summary_are_borrowed_from_together(visitor, patients, quick):
    table = patients("pressure").drop(columns="hospital")
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Term": ["age"], "Meaning": ["years"]}).to_excel(book, sheet_name="About")
        table[30:70].to_excel(book, sheet_name="North", index=False)
        table[:30].to_excel(book, sheet_name="Ward 7", index=False)
        pd.DataFrame().to_excel(book, sheet_name="Sheet3")
    table[70:110].to_excel("south.xlsx", index=False)
    lautum.summarize(table[110:], "pressure", task="regression").save("east.lautum")
    visitor.add("book.xlsx", "south.xlsx", "east.lautum")
    assert "Sheet3" not in visitor.text
    assessment = same_model(visitor.fit())
    assert assessment.target_domain == "Ward 7"
    assert sorted(assessment.sources["source"]) == ["North", "east", "south"]


@pytest.mark.parametrize("whole", [False, True])
def test_a_summary_shows_what_it_discloses_and_is_the_commands(visitor, patients, whole):
    patients("died").to_csv("all.csv", index=False)
    visitor.add("all.csv").press("Summary").choose({"Send all that a fit learns": whole})
    visitor.press("Make the summary")
    assert visitor.title == "Read this before you send it"
    assert "'sex': 'F' " in visitor.text
    assert ("--domain hospital" in visitor.command) == whole
    visitor.run_command()
    assert visitor.download("Download the summary") == Path("all-summary.lautum").read_bytes()


def test_a_summary_of_few_rows_must_be_accepted(visitor, patients):
    patients("pressure")[:15].to_csv("few.csv", index=False)
    visitor.add("few.csv").press("Summary").press("Make the summary")
    assert "tells much about each" in visitor.text
    assert "of 15 rows" in visitor.press("Accept a summary of few rows").text


def test_a_model_too_small_to_save_keeps_its_report_and_its_sources(visitor, patients):
    patients("pressure")[37:].to_csv("all.csv", index=False)
    visitor.add("all.csv").fit({"Also keep what the other sites taught": True})
    assert "Cannot save a model of 3 target rows" in visitor.text
    assert "--save " not in visitor.command
    Path("kept.lautum").write_bytes(visitor.download("Download what the other sites taught"))
    assert isinstance(lautum.load("kept.lautum"), lautum.LearnedSources)
    assert visitor.press("Predict").title == "There is no model yet"


def test_a_guess_that_the_user_has_not_seen_is_not_fitted(visitor, patients):
    patients("pressure").to_csv("all.csv", index=False)
    visitor.add("all.csv").press("Question").fill({"Site column": "sex"}).press("Fit the model")
    assert "Lautum guessed “My site”" in visitor.text
    assert visitor.value("My site") in ("F", "M")


def test_the_demo_is_filled_in_and_gives_way_to_the_users_files(visitor, patients):
    assert visitor.press("Try the demo").value("My site") == "Gentoo"
    birds = pd.read_csv(io.BytesIO(visitor.press("Files").download("penguins.csv")))
    assert (birds["species"] == "Gentoo").sum() == 15
    patients("pressure").to_csv("all.csv", index=False)
    assert "penguins" not in visitor.add("all.csv").text
    assert visitor.press("Question").value("My site") == "Ours"
