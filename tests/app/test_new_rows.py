"""A saved model on new rows: predicting for a sheet or a typed row, and checking it."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lautum import TransferClassifier, TransferRegressor


def same_table(visitor, button, output):
    """Check that the page's command writes the workbook that the page gives; return its rows."""
    ours = pd.read_excel(io.BytesIO(visitor.download(button)), engine="openpyxl")
    visitor.run_command()
    pd.testing.assert_frame_equal(ours, pd.read_excel(output, engine="openpyxl"))
    return ours


def test_an_opened_model_predicts_and_is_checked_as_by_the_command(visitor, patients):
    table = patients("died")
    model = TransferClassifier(first_stage="linear", domain_column="hospital", target_domain="Ours")
    model.fit(table.drop(columns="died"), table["died"]).save("my model.lautum")
    new = table[:30].assign(age=table["age"][:30] + 1, seen=pd.Timestamp("2025-03-04"), id="007")
    with pd.ExcelWriter("new.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Notes", index=False)
        new.to_excel(book, sheet_name="March", index=False)

    visitor.fill({"Saved model": ["new.xlsx"]}).press("Open the model")
    assert "new.xlsx is not a file that Lautum saved" in visitor.text
    visitor.fill({"Saved model": ["my model.lautum"]}).press("Open the model")
    assert model.assessment_.advice in visitor.text

    visitor.press("Predict for a sheet").fill({"File with the new rows": ["new.xlsx"]})
    assert "has several sheets" in visitor.press("Predict").text
    assert visitor.value("Or a table") == "new.xlsx:March"
    visitor.fill({"Threshold": "20"}).press("Predict")
    assert "“Threshold” must be a probability" in visitor.text
    visitor.fill({"Threshold": "0.2"}).press("Try again")
    assert "30 rows of new.xlsx, sheet “March”, have" in visitor.text
    found = same_table(visitor, "Download the predictions", "new-predictions.xlsx")
    assert list(found.columns[: new.shape[1]]) == list(new.columns)
    expected = model.predict_proba(new[["hospital", "age", "sex"]])[:, 1]
    assert found["probability_yes"].to_numpy() == pytest.approx(expected)
    assert list(found["prediction"] == "yes") == list(expected >= 0.2)
    assert found["reason_1"][0] in visitor.text
    assert f"{expected[0]:.0%}" in visitor.page.tbody.tr.text

    assert (
        "at least one box"
        in visitor.press("Predict").press("type in one row").press("Predict").text
    )
    visitor.fill({"age": "old", "sex": "F"})
    assert "In 'age': 'old' is not a number" in visitor.press("Predict").text
    assert visitor.press("Back to the row").value("sex") == "F"
    visitor.fill({"age": "71"}).press("Predict")
    assert "age = 71 raises" in visitor.text
    Path("row.csv").write_bytes(visitor.download("row.csv"))
    same_table(visitor, "Download the prediction", "row-predictions.xlsx")

    new.rename(columns={"died": "dead"}).to_csv("later.csv", index=False)
    visitor.press("Check").fill({"File with the new rows": ["later.csv"]}).press("Check the model")
    assert "so only the shift is given" in visitor.text
    visitor.fill({"Column to predict": "dead"}).press("Check again")
    assert model.evaluate(new[["hospital", "age", "sex"]], new["died"]).advice in visitor.text
    visitor.run_command()
    assert visitor.download("Download the report") == Path("check.html").read_bytes()


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_a_typed_row_takes_identifiers_and_percentages_as_the_sheet_had_them(visitor):
    rng = np.random.default_rng(0)
    doctor = np.arange(400) % 40
    share = rng.integers(40, 61, 400)
    table = pd.DataFrame(
        {"doctor id": [f"D{i}" for i in doctor], "share": [f"{i}%" for i in share]}
    )
    y = 5 * (doctor % 2) + share + rng.normal(size=400)
    model = TransferRegressor(first_stage="linear").fit(table, y)
    model.save("model.lautum")
    visitor.fill({"Saved model": ["model.lautum"]}).press("Open the model")
    assert (
        f"A typical value is {np.median(share):.0f}%." in visitor.press("Predict for one row").text
    )
    assert "#" not in visitor.text
    visitor.fill({"doctor id": "D7", "share": "45%"}).press("Predict")
    assert f"{model.predict({'doctor id': 'D7', 'share': '45%'})[0]:.2f}" in visitor.text


def test_a_model_or_a_file_that_is_out_of_date_is_not_used_in_silence(visitor, patients):
    changed, earlier = "have changed since this model", "from an earlier model"
    patients("pressure").to_csv("all.csv", index=False)
    visitor.add("all.csv").fit().press("Columns").press("Next").choose({"My site": "Ours"})
    assert changed not in visitor.press("Model").text
    assert earlier not in visitor.text
    visitor.press("Question").choose({"Time until an event": True})
    assert changed in visitor.press("Model").text
    assert "Your model" not in visitor.press("Question").press("Fit the model").title
    assert earlier in visitor.press("Predict").text

    visitor.fill({"File with the new rows": ["all.csv"]}).press("Predict")
    assert earlier in visitor.text
    patients("pressure")[:7].to_csv("all.csv", index=False)
    visitor.add("all.csv").press("Predict").fill({"Or a table": "all.csv"}).press("Predict")
    assert "7 rows of all.csv have" in visitor.text
