"""`lautum evaluate`, and its report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

FIT = "fit old.csv --first-stage linear --save m.lautum"
ODD = "<b>dose"


@pytest.fixture(autouse=True)
def new(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    dose = rng.normal(size=200).round(3)
    table = pd.DataFrame({ODD: dose, "days": rng.exponential(np.exp(-dose)).round(3) + 0.01})
    table["state"] = rng.choice(["gone", "here"], 200, p=[0.7, 0.3])
    table["cost"] = (dose + rng.normal(size=200)).round(2)
    table["visits"] = rng.poisson(table["days"] * 2)
    monkeypatch.chdir(tmp_path)
    table[:80].to_csv("all.csv", index=False)
    rows = table[80:].assign(person=np.arange(120) // 2, share=1 + np.arange(120) % 3)
    rows.to_csv("new.csv", index=False)
    return rows


def run(arguments, code=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def fit(flags, *columns):
    pd.read_csv("all.csv")[[ODD, *columns]].to_csv("old.csv", index=False)
    run(f"{FIT} {flags}")
    return lautum.load("m.lautum")


def evaluate(flags=""):
    return json.loads(run(f"evaluate m.lautum new.csv --json {flags}").stdout)


def test_the_command_gives_what_python_does(new):
    model = fit("--label cost", "cost")
    wanted = model.evaluate(
        new[[ODD]], new["cost"], groups=new["person"], sample_weight=new["share"]
    )
    found = evaluate("--group person --weight share --report r.html")
    assert found["advice"] == wanted.advice
    for name, figure in wanted.metrics.items():
        assert found["metrics"][name] == pytest.approx(vars(figure))
    page = Path("r.html").read_text()
    assert "Verdict: " in page
    assert "&lt;b&gt;dose" in page
    assert "<b>" not in page
    assert "https:" not in page


def test_a_time_and_an_event_are_found_by_their_saved_names(new):
    model = fit("--time days --event state --positive gone", "days", "state")
    y = pd.DataFrame({"time": new["days"], "event": new["state"]})
    wanted = model.evaluate(new[[ODD]], y).to_dict()
    assert evaluate()["metrics"] == wanted["metrics"]
    assert wanted["events"] == ((new["state"] == "gone") & (new["days"] <= model.horizon_)).sum()
    new.rename(columns={"days": "t"}).to_csv("new.csv", index=False)
    assert "--time" in run("evaluate m.lautum new.csv", 2).output
    assert evaluate("--time t")["metrics"] == wanted["metrics"]
    assert "Leave out --label" in run("evaluate m.lautum new.csv --label cost", 2).output


def test_the_exposure_is_found_and_is_not_needed_without_labels(new):
    model = fit("--label visits --exposure days", "visits", "days")
    wanted = model.evaluate(new[[ODD]], new["visits"], exposure=new["days"])
    assert evaluate()["metrics"] == wanted.to_dict()["metrics"]
    new[[ODD]].to_csv("new.csv", index=False)
    found = evaluate("--report r.html")
    assert (found["verdict"], found["labelled_rows"], len(found["shift"])) == ("unclear", 0, 1)
    assert "no column 'visits'" in found["warnings"][0]


def test_classes_are_matched_whatever_their_case_and_may_be_missing(new):
    model = fit("--label state", "state")
    wanted = model.evaluate(new[[ODD]][10:], new["state"][10:]).to_dict()
    labels = new["state"].str.upper().mask(new.index < 90)
    new.assign(answer=labels).to_csv("new.csv", index=False)
    assert evaluate("--label answer")["metrics"] == wanted["metrics"]


def test_other_sites_rows_are_left_out_by_the_column_of_the_fit(new):
    sited = new[[ODD, "cost"]].assign(site=np.resize(["p", "q", "r"], len(new)))
    sited[:60].to_csv("old.csv", index=False)
    sited[60:].to_csv("new.csv", index=False)
    run(f"{FIT} --label cost --domain site --target-domain p")
    assert evaluate()["rows"] == 20
    lautum.load("m.lautum").save("m.lautum")
    assert "Left out 40 rows" in evaluate()["warnings"][0]
    sited[60:].drop(columns="site").to_csv("new.csv", index=False)
    assert evaluate()["rows"] == 60


def test_mistakes_get_one_message(new):
    fit("--label cost", "cost")
    assert "Give the model first" in run("evaluate new.csv m.lautum", 2).output
    assert "'cost'" in run("evaluate m.lautum new.csv --label cots", 2).output
    assert "predicts from" in run(f"evaluate m.lautum new.csv --label {ODD}", 2).output
    assert "overwrite" in run("evaluate m.lautum new.csv --report new.csv", 2).output
    assert "--exposure" in run("evaluate m.lautum new.csv --exposure days", 2).output
    new.assign(cost=new["cost"].astype(str).mask(new.index == 85, "dear")).to_csv(
        "new.csv", index=False
    )
    assert "line 7" in run("evaluate m.lautum new.csv", 2).output


def test_a_surplus_column_is_not_met_with_a_flag_that_the_command_lacks(new):
    model = lautum.TransferRegressor(first_stage="linear")
    model.fit(new[[ODD]].to_numpy(), new["cost"]).save("m.lautum")
    said = " ".join(run("evaluate m.lautum new.csv", 2).output.split())
    assert "remove any other" in said
    assert "--keep" not in said
    assert "--keep" in run("predict m.lautum new.csv", 2).output


def test_the_fits_marks_for_a_missing_value_hold_for_the_label(new):
    model = fit("--label cost --missing 7 --missing pending", "cost")
    wanted = model.evaluate(new[[ODD]][20:], new["cost"][20:]).to_dict()
    marked = new["cost"].astype(str).mask(new.index < 100, "7").mask(new.index < 90, "pending")
    new.assign(cost=marked).to_csv("new.csv", index=False)
    assert evaluate()["metrics"] == wanted["metrics"]


def test_a_grade_outside_the_order_is_refused_by_its_line(new):
    fit("--label state --order gone,here", "state")
    new.assign(state=new["state"].mask(new.index == 85, "lost")).to_csv("new.csv", index=False)
    said = " ".join(run("evaluate m.lautum new.csv", 2).output.split())
    assert "line 7 is 'lost'" in said and "'gone' < 'here'" in said
    assert evaluate("--missing lost")["labelled_rows"] == 119


def test_a_label_in_percent_is_read_as_the_fit_read_it(new):
    for name in ("all.csv", "new.csv"):
        rows = pd.read_csv(name)
        rows.assign(cost=(50 + rows["cost"]).map("{:.2f}%".format)).to_csv(name, index=False)
    model = fit("--label cost --percent number", "cost")
    errors = model.predict(new[[ODD]]) - (50 + new["cost"])
    assert evaluate()["metrics"]["mean_absolute_error"]["estimate"] == pytest.approx(
        errors.abs().mean()
    )


def test_weights_that_the_fit_had_are_asked_for(new):
    new.to_csv("all.csv", index=False)
    new.assign(cost=new["cost"] + 0.1).sample(frac=1, random_state=0).to_csv("new.csv", index=False)
    fit("--label cost --weight share", "cost", "share")
    assert "had weights" in str(evaluate()["warnings"])
    assert "had weights" not in str(evaluate("--weight share")["warnings"])
    fit("--label cost", "cost")
    assert "had weights" not in str(evaluate()["warnings"])
