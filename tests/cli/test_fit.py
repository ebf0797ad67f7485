import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.api.from_files.sources import domain_names
from lautum.api.from_files.task import as_labels, settle_task
from lautum.cli import app

ONE_FILE = "all.csv --label y --domain site --target-domain mine --first-stage linear"
SEVERAL = "mine.csv --label y --source east.csv --source west.csv --first-stage linear"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "site": np.repeat(["mine", "east", "west"], [24, 50, 50]),
            "x": rng.normal(size=124).round(2),
            "kind": rng.choice(["a", "b"], 124),
            "years": rng.uniform(1, 9, 124).round(1),
        }
    )
    table["y"] = (table["x"] + (table["kind"] == "b") + rng.normal(size=124) / 2).round(2)
    monkeypatch.chdir(tmp_path)
    write(table)
    return table


def write(table):
    table.to_csv("all.csv", index=False)
    for site, rows in table.groupby("site"):
        rows.drop(columns="site").to_csv(f"{site}.csv", index=False)


def fit(arguments, code=0):
    result = CliRunner().invoke(app, ["fit", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def assessed(arguments):
    found = json.loads(fit(f"{arguments} --json").stdout)
    del found["inputs"]
    return found


def in_python(table, kind=lautum.TransferRegressor, given=None, **parameters):
    model = kind(target_domain="mine", **{"first_stage": "linear", **parameters})
    features = table.drop(columns=["site", "y", *(given or {}).values()])
    extra = {name: table[column] for name, column in (given or {}).items()}
    found = model.fit(features, table["y"], sample_domain=table["site"], **extra)
    return {name: value for name, value in found.assessment_.to_dict().items() if name != "inputs"}


def test_both_forms_and_their_mixture_give_what_python_gives(table):
    table[table["site"] != "mine"].to_csv("others.csv", index=False)
    mixed = "mine.csv --label Y --source others.csv --domain SITE --first-stage linear"
    assert assessed(ONE_FILE) == assessed(SEVERAL) == assessed(mixed) == in_python(table)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("--first-stage auto --level 0.8", {"first_stage": "auto", "level": 0.8}),
        ("--strategy weighted --strategy two_stage", {"strategies": ["weighted", "two_stage"]}),
        ("--source-weight 0.25", {"source_weight": 0.25}),
    ],
)
def test_a_flag_does_what_its_parameter_does(table, flags, parameters):
    assert assessed(f"{ONE_FILE} {flags}") == in_python(table, **parameters)


def test_a_group_column_gives_the_groups_and_is_no_feature(table):
    table["patient"] = np.arange(124) // 2
    write(table)
    assert assessed(f"{SEVERAL} --group patient") == in_python(table, given={"groups": "patient"})


def test_an_exposure_makes_it_a_count_and_is_no_feature(table):
    table["y"] = np.random.default_rng(1).poisson(table["years"] * np.exp(table["x"] / 2))
    write(table)
    wanted = in_python(table, loss="poisson", given={"exposure": "years"})
    assert assessed(f"{SEVERAL} --exposure years") == wanted
    table.loc[30, "years"] = 0
    write(table)
    assert "east.csv, line 8" in fit(f"{SEVERAL} --exposure years", code=2).stderr


def test_numbered_classes_are_the_same_whether_inferred_or_declared(table):
    table["y"] = np.where(table["y"] > 0.5, 10, 2)
    write(table)
    wanted = in_python(table, lautum.TransferClassifier)
    assert wanted["classes"] == [2, 10]
    assert assessed(ONE_FILE) == assessed(f"{ONE_FILE} --task classification") == wanted


def test_columns_can_be_dropped_retyped_and_kept(table):
    write(table.assign(code=np.arange(124) % 3, number=np.arange(124)))
    found = assessed(f"{ONE_FILE} --drop x --categorical code --use Number")["columns"]
    assert {one["column"]: one["type"] for one in found if one["used"]} == {
        "kind": "category",
        "years": "number",
        "code": "category",
        "number": "number",
    }


def test_the_screen_is_the_assessment_and_what_was_read_goes_beside_it():
    result = fit(f"{ONE_FILE} --save model.lautum")
    assessment = lautum.load("model.lautum").assessment_
    assert result.stdout == f"{assessment}\n"
    for words in ("124 rows", "Categories: 'site', 'kind'", "Task: regression", "--task"):
        assert words in result.stderr
        assert words in " ".join(assessment.inputs)


@pytest.mark.parametrize("flag", ["", "--json"])
def test_a_warning_is_printed_once_and_names_the_file_and_line(table, flag):
    table.loc[[26, 80], "y"] = np.nan
    write(table)
    result = fit(f"{SEVERAL} {flag}")
    printed = " ".join((result.stderr if flag else result.output).split())
    assert printed.count("2 source rows have no label") == 1
    assert "east.csv, line 4" in printed


def test_columns_that_the_files_do_not_share_are_named(table):
    east = table[table["site"] == "east"]
    east.assign(extra=1.5).drop(columns=["site", "years"]).to_csv("east.csv", index=False)
    found = assessed(SEVERAL)
    assert [one["column"] for one in found["columns"]] == ["x", "kind", "years"]
    assert "Left out 'extra', which mine.csv does not have." in found["warnings"]
    assert "east.csv lacks 'years', read there as missing." in found["warnings"]


def test_a_file_alone_is_fitted_without_borrowing():
    assert "\nVerdict: nothing to borrow" in fit("mine.csv --label y").stdout


def test_the_written_coefficients_give_the_saved_models_predictions(table):
    write(table.rename(columns={"x": "=x"}))
    fit(f"{SEVERAL} --coefficients terms.csv --save model.lautum --report page.html")
    terms = pd.read_csv("terms.csv", index_col="term")["estimate"]
    new = pd.DataFrame({"=x": [0.3], "kind": ["b"], "years": [4.0]})
    by_hand = terms["intercept"] + 0.3 * terms["'=x"] + terms["kind=b"] + 4 * terms["years"]
    assert lautum.load("model.lautum").predict(new) == pytest.approx([by_hand])
    assert "Read west.csv" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("al.csv --label y", "Did you mean 'all.csv'"),
        ("mine.csv --label y --source eats.csv", "Did you mean 'east.csv'"),
        ("all.csv --label yeers", "Did you mean 'years'"),
        ("all.csv --label y --domain sight --target-domain mine", "Did you mean 'site'"),
        ("all.csv --label y --domain site --target-domain mien", "Did you mean 'mine'"),
        ("all.csv --label y --domain site", "--target-domain. Choose from 'mine', 'east', 'west'"),
        ("all.csv --label y --target-domain mine", "needs --domain"),
        ("mine.csv --label y --source mine.csv", "the target's own file"),
        ("mine.csv --label y --source all.csv --domain site", "line 2 is in the target domain"),
        ("mine.csv --label y --source east.csv --source east.csv", "twice"),
        ("mine.csv --label y --drop x --drop kind --drop years", "no column left"),
        ("mine.csv --label kind --task regression", "mine.csv, line 2"),
        (f"{ONE_FILE} --drop Y", "both --label and --drop"),
        (f"{ONE_FILE} --use kin", "Did you mean 'kind'"),
        (f"{ONE_FILE} --strategy weigted", "Did you mean 'weighted'"),
        (f"{ONE_FILE} --source-weight lots", "--source-weight must be"),
        (f"{ONE_FILE} --source-weight 1 --strategy two_stage", "only one of the two"),
        (f"{ONE_FILE} --level 90", "--level must lie between 0 and 1"),
        (f"{ONE_FILE} --exposure years --task regression", "--task count"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message):
    result = fit(arguments, code=2)
    assert message in result.stderr.splitlines()[-1]
    assert result.stderr.count("Error:") == 1
    assert not result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save mine.csv", "would overwrite the input"),
        ("--coefficients ./west.csv", "would overwrite the input"),
        ("--report nowhere/page.html", "there is no folder"),
        ("--report out --save out", "both name"),
        ("--report page.pdf", "--report page.html"),
        ("--coefficients terms.csv --first-stage auto", "--first-stage linear"),
    ],
)
def test_a_bad_output_is_refused_before_anything_is_read(flags, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    several = SEVERAL.replace("--first-stage linear", "") if "--first-stage" in flags else SEVERAL
    (line,) = fit(f"{several} {flags}", code=2).output.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["no", "yes", None], "classification"),
        ([0, 1, np.nan], "classification"),
        ([3, 4, 5, 6, 7, 8] * 5, "classification"),
        ([3, 4, 5, 6, 7, 8], "regression"),
        (list(range(11)) * 5, "regression"),
        ([0.5, 1.5] * 5, "regression"),
    ],
)
def test_the_task_is_inferred_and_the_override_named(labels, task):
    found, why = settle_task(pd.Series(labels, name="y"), None, exposed=False)
    assert found == task
    assert why.text().startswith(f"Task: {task}, since 'y'")
    assert "--task" in why.text()


def test_codes_that_are_not_plain_integers_stay_text():
    assert as_labels(pd.Series(["01", "1", "2"]), "classification").tolist() == ["01", "1", "2"]
    assert as_labels(pd.Series([0.5, 1.0]), "classification").tolist() == ["0.5", "1"]


def test_files_with_one_name_are_told_apart():
    paths = map(Path, ["a/data.csv", "b/data.csv.gz", "processed.va.data"])
    assert domain_names(list(paths)) == ["data (1)", "data (2)", "processed.va"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_true_and_false_give_the_predictions_that_a_frame_does(table, form):
    table["kind"] = table["kind"] == "b"
    getattr(table, f"to_{form}")("rows", index=False)
    for line in (ONE_FILE.replace("all.csv", "fit rows --save m"), "predict m rows --output p.csv"):
        assert CliRunner().invoke(app, line.split()).exit_code == 0
    X = table.drop(columns=["site", "y"])
    model = lautum.TransferRegressor(first_stage="linear", target_domain="mine")
    model.fit(X, table["y"], sample_domain=table["site"])
    np.testing.assert_allclose(pd.read_csv("p.csv").iloc[:, 0], model.predict(X), atol=1e-6)
