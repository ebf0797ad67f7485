"""`lautum predict` gives what the estimator gives, a row for each row."""

import csv
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.cli import app
from lautum.files import streaming

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def predicted(*arguments):
    result = run("predict", *arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def refused(*arguments):
    result = run("predict", *arguments)
    assert result.exit_code == 2
    return result.stderr


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A regressor fitted in Python, and its rows as a file."""
    rng = np.random.default_rng(0)
    folder = tmp_path_factory.mktemp("predict")
    X = pd.DataFrame(
        {
            "Dose mg": rng.normal(size=60).round(3),
            "ward": rng.choice(["North", "South", "NA"], 60),
            "day": pd.Timestamp("2024-01-13") + pd.to_timedelta(rng.integers(0, 15, 60), "D"),
        }
    )
    y = X["Dose mg"] + (X["ward"] == "NA") + 0.1 * X["day"].dt.day + rng.normal(0, 0.3, 60)
    model = TransferRegressor(first_stage="linear").fit(X, y)
    model.save(folder / "model.lautum")
    X.to_csv(folder / "new.csv", index=False)
    return SimpleNamespace(
        X=X, y=y, model=model, file=folder / "model.lautum", data=folder / "new.csv"
    )


@pytest.fixture
def files(tmp_path):
    """Write a model and a table, and return the command's two arguments."""

    def write(model, table):
        model.save(tmp_path / "model.lautum")
        table.to_csv(tmp_path / "new.csv", index=False)
        return tmp_path / "model.lautum", tmp_path / "new.csv"

    return write


def test_a_regressor_gives_intervals_and_flags(clinic, files):
    X = clinic.X.copy()
    X.loc[3, "Dose mg"] = 50
    X.loc[4, "ward"] = "West"
    X.loc[5, "Dose mg"] = np.nan
    arguments = files(clinic.model, X)
    table = predicted(*arguments)
    assert list(table) == ["prediction", "low", "high", "extrapolated"]
    np.testing.assert_allclose(table["prediction"], clinic.model.predict(X), rtol=1e-12)
    np.testing.assert_allclose(table[["low", "high"]], clinic.model.predict_interval(X), rtol=1e-12)
    assert list(np.flatnonzero(table["extrapolated"])) == [3, 4, 5]
    assert "new.csv, line 5" in run("predict", *arguments).stderr


@pytest.mark.parametrize("classes", [["ill", "well"], [1, 2, 10]])
def test_a_classifier_gives_probabilities(clinic, files, classes):
    model = TransferClassifier(first_stage="linear")
    model.fit(clinic.X, pd.qcut(clinic.y, len(classes), labels=classes))
    table = predicted(*files(model, clinic.X))
    chances = [f"probability_{name}" for name in classes]
    ends = ["probability_well_low", "probability_well_high"] if len(classes) == 2 else []
    assert list(table) == ["prediction", *chances, *ends, "extrapolated"]
    assert list(table["prediction"]) == list(model.predict(clinic.X))
    np.testing.assert_allclose(table[chances], model.predict_proba(clinic.X), rtol=1e-9)
    if ends:
        np.testing.assert_allclose(table[ends], model.predict_interval(clinic.X), rtol=1e-9)


def test_any_level_and_quantiles_are_the_estimators(clinic, tmp_path):
    flags = ["--level", 0.5, "--quantile", 0.975, "--quantile", 0.1]
    table = predicted(clinic.file, clinic.data, *flags)
    assert list(table)[1:] == ["low", "high", "quantile_0.975", "quantile_0.1", "extrapolated"]
    expected = clinic.model.predict_quantiles(clinic.X, [0.25, 0.75, 0.975, 0.1])
    np.testing.assert_allclose(table.iloc[:, 1:5], expected, rtol=1e-9)
    result = run("predict", clinic.file, clinic.data, *flags, "--output", tmp_path / "out.csv")
    assert "with 50% intervals" in result.stderr


def test_a_level_or_quantile_that_cannot_be_given_is_refused(clinic, files):
    for flag in ("--level", "--quantile"):
        assert f"{flag} must lie between 0 and 1" in refused(clinic.file, clinic.data, flag, 90)
    model = TransferClassifier(first_stage="linear")
    arguments = files(
        model.fit(clinic.X, clinic.X["ward"].sample(frac=1, random_state=0).values), clinic.X
    )
    assert "quantities or counts" in refused(*arguments, "--quantile", 0.5)
    assert "two classes" in refused(*arguments, "--level", 0.5)
    few = TransferRegressor(first_stage="linear").fit(clinic.X[:6], clinic.y[:6])
    assert "at least 9 target rows" in refused(*files(few, clinic.X), "--quantile", 0.5)


def test_a_file_saved_another_way_gives_the_same_predictions(clinic, tmp_path):
    X = clinic.X.assign(ward=clinic.X["ward"].replace("North", " NORTH"), unused="x")
    X = X.rename(columns={"Dose mg": "dose_MG"}).iloc[:, ::-1]
    X.to_csv(tmp_path / "a.csv", sep=";", decimal=",", date_format="%d/%m/%Y", encoding="utf-16")
    X.to_parquet(tmp_path / "a.parquet")
    X.to_excel(tmp_path / "a.xlsx", index=False)
    for name in ("a.csv", "a.parquet", "a.xlsx"):
        pd.testing.assert_frame_equal(
            predicted(clinic.file, tmp_path / name), predicted(clinic.file, clinic.data)
        )


def test_rows_are_read_by_the_types_that_fit_settled(clinic, tmp_path):
    codes = clinic.X["ward"].map({"North": "007", "South": "7", "NA": "none"})
    table = pd.DataFrame({"code": codes, "share": [f"{x:.1f}%" for x in clinic.X["Dose mg"]]})
    table.assign(y=clinic.y).to_csv(tmp_path / "fit.csv", index=False)
    flags = "--label y --categorical code --percent number --first-stage linear"
    run("fit", tmp_path / "fit.csv", *flags.split(), "--save", tmp_path / "model")
    (tmp_path / "new.csv").write_text("code,share\n007,1.5%\n7,1.5%\n")
    X = pd.DataFrame({"code": ["007", "7"], "share": 1.5})
    expected = lautum.load(tmp_path / "model").predict(X)
    assert expected[0] != expected[1]
    np.testing.assert_allclose(
        predicted(tmp_path / "model", tmp_path / "new.csv")["prediction"], expected
    )


def test_categories_that_python_told_apart_stay_apart(clinic, files):
    wards = clinic.X["ward"]
    X = pd.DataFrame(
        {
            "gene": wards.map({"North": "a", "South": "A", "NA": "b"}),
            "version": np.where(clinic.y > 2, "1.0", "1"),
            "flag": clinic.X["Dose mg"] > 0,
        }
    )
    model = TransferRegressor(first_stage="linear").fit(X, clinic.y)
    np.testing.assert_allclose(predicted(*files(model, X))["prediction"], model.predict(X))


def test_a_column_that_pandas_named_is_found(clinic, files):
    X = clinic.X[["Dose mg"]].set_axis(["Unnamed: 0"], axis=1).assign(ward=clinic.X["ward"])
    model = TransferClassifier(first_stage="linear").fit(X, clinic.y > 2)
    written = run("predict", *files(model, X.rename(columns={"Unnamed: 0": ""}))).stdout
    classes = [row["prediction"] for row in csv.DictReader(io.StringIO(written))]
    assert classes == list(map(str, model.predict(X)))


def test_chunks_keep_every_row_in_order(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 256)
    X = pd.concat([clinic.X] * 10, ignore_index=True).assign(
        id=lambda X: X.index.map("{:04}".format)
    )
    X.loc[300] = None
    X.to_csv(tmp_path / "new.csv", index=False)
    out = tmp_path / "out.csv"
    result = run("predict", clinic.file, tmp_path / "new.csv", "--keep", "ID", "--output", out)
    assert (result.stdout, "Wrote 600 predictions" in result.stderr) == ("", True)
    table = pd.read_csv(out, dtype={"id": str})
    assert list(table["id"].fillna("")) == list(X["id"].fillna(""))
    np.testing.assert_allclose(table["prediction"], clinic.model.predict(X.drop(columns="id")))

    earlier = out.read_bytes()
    X.astype(object).assign(**{"Dose mg": [*X["Dose mg"][:-1], "lots"]}).to_csv(
        tmp_path / "new.csv"
    )
    assert "line 601" in refused(clinic.file, tmp_path / "new.csv", "--output", out)
    assert (out.read_bytes(), len(list(tmp_path.iterdir()))) == (earlier, 2)


def test_no_text_becomes_a_formula(clinic, files):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\N{FULLWIDTH EQUALS SIGN}1", '=HYPERLINK("a","b")']
    plain = ["-5", "+1.5e3", "-", "a=b", 'say "x";=1', "two\nlines"]
    model = TransferClassifier(first_stage="linear")
    model.fit(clinic.X, np.where(clinic.y > 2, "=cmd", "@me"))
    X = clinic.X[:12].assign(**{"=id": risky + plain, "prediction": "old"})
    result = run("predict", *files(model, X), "--keep", "=id", "--keep", "prediction")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["'=id"] for row in rows] == [f"'{text}" for text in risky] + plain
    assert {row["prediction"] for row in rows} <= {"'=cmd", "'@me"}
    assert {row["input_prediction"] for row in rows} == {"old"}


def test_counts_take_an_exposure(clinic, files, tmp_path):
    rng = np.random.default_rng(1)
    X = clinic.X[["Dose mg"]]
    years = rng.uniform(1, 9, 60).round(2)
    y = rng.poisson(years * np.exp(X["Dose mg"] / 2))
    model = TransferRegressor(loss="poisson", first_stage="linear").fit(X, y, exposure=years)
    path, data = files(model, X.assign(years=years, y=y))
    assert "--exposure" in refused(path, data)
    for flag, exposure in (("Years", years), ("1", 1)):
        table = predicted(path, data, "--exposure", flag)
        np.testing.assert_allclose(table["prediction"], model.predict(X, exposure=exposure))

    run(
        "fit",
        data,
        "--label",
        "y",
        "--exposure",
        "years",
        "--first-stage",
        "linear",
        "--save",
        path,
    )
    np.testing.assert_allclose(
        predicted(path, data)["prediction"], model.predict(X, exposure=years)
    )
    assert "line 2 has 0" in refused(*files(model, X.assign(years=0)), "--exposure", "years")
    assert "without an exposure" in refused(clinic.file, clinic.data, "--exposure", "day")


@pytest.mark.parametrize("first_stage", ["linear", Ridge()], ids=str)
def test_a_model_fitted_on_an_array_takes_columns_in_order(clinic, files, first_stage):
    X = np.column_stack([clinic.X["Dose mg"], np.ones(60), clinic.X["day"].dt.day])
    model = TransferRegressor(target_domain=0, first_stage=first_stage)
    model.fit(X, clinic.y, sample_domain=np.arange(60) % 2)
    table = pd.DataFrame(X, columns=["c", "b", "a"]).assign(id=range(60))
    arguments = files(model, table)
    assert "3 columns without names" in refused(*arguments)
    np.testing.assert_allclose(
        predicted(*arguments, "--keep", "id")["prediction"], model.predict(X)
    )
    if first_stage != "linear":
        table.loc[2, "a"] = np.nan
        assert "line 4" in refused(*files(model, table), "--keep", "id")


def test_what_weakens_the_predictions_is_said(clinic, files):
    said = run("predict", *files(clinic.model, clinic.X.assign(ward=None))).stderr
    assert "empty in 'ward'" in said
    few = TransferRegressor(first_stage="linear").fit(clinic.X[:6], clinic.y[:6])
    result = run("predict", *files(few, clinic.X))
    assert result.stdout.startswith("prediction,extrapolated\n")
    assert "needs at least 9 target rows" in result.stderr


def test_mistakes_are_named(clinic, files, tmp_path):
    path, data = files(clinic.model, clinic.X.rename(columns={"ward": "unit"}))
    assert "lacks 'ward', which the model needs. Its other columns are 'unit'" in refused(
        path, data
    )
    assert "Did you mean 'ward'" in refused(path, clinic.data, "--keep", "wart")
    assert "Give the model first" in refused(data, path)
    assert "not a file that Lautum saved" in refused(data, data)
    assert "xlsx or Parquet" in refused(path, clinic.data, "--output", tmp_path / "out.json")


def test_neither_input_is_overwritten(clinic, files):
    inputs = files(clinic.model, clinic.X)
    before = [path.read_bytes() for path in inputs]
    for path in inputs:
        assert "would overwrite the input" in refused(*inputs, "--output", path)
    assert [path.read_bytes() for path in inputs] == before


def test_the_warning_names_the_column_that_lies_outside(tmp_path):
    X = pd.DataFrame({"dose": np.sin(np.arange(30)), "ward": ["North", "South"] * 15})
    TransferRegressor(first_stage="linear").fit(X, np.cos(np.arange(30))).save(tmp_path / "m")
    (tmp_path / "new.csv").write_text("dose,ward\n0,North\n0,East\n")
    assert "line 3, in 'ward')" in run("predict", tmp_path / "m", tmp_path / "new.csv").stderr
    wrong = run("fit", tmp_path / "m", "--label", "y")
    assert wrong.exit_code == 2
    assert "not a table" in wrong.stderr


def test_whole_classes_stored_as_floats_are_written_as_whole_numbers(tmp_path):
    X = pd.DataFrame({"dose": np.sin(np.arange(30))})
    TransferClassifier(first_stage="linear").fit(X, np.arange(30) % 2.0).save(tmp_path / "m")
    X.to_csv(tmp_path / "new.csv", index=False)
    assert "probability_1_low" in predicted(tmp_path / "m", tmp_path / "new.csv")


@pytest.mark.parametrize("words", [("fit", "--save"), ("summarize", "--output")])
def test_a_model_or_summary_never_takes_the_name_of_a_table(tmp_path, words):
    for name in ("rows.csv", "other.csv"):
        (tmp_path / name).write_text("x,y\n1,2\n")
    result = run(words[0], tmp_path / "rows.csv", "--label", "y", words[1], tmp_path / "other.csv")
    assert result.exit_code == 2
    assert "other.lautum" in result.stderr
    assert (tmp_path / "other.csv").read_text() == "x,y\n1,2\n"


def test_the_command_warns_of_unknown_categories_as_python_does(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 10)
    new = clinic.X.assign(ward="Elsewhere")
    new.to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(lautum.LautumWarning, match="has a category that fit saw in 'ward'"):
        clinic.model.predict(new)
    said = run("predict", clinic.file, tmp_path / "new.csv").stderr
    assert said.count("has a category that fit saw in 'ward'") == 1


def test_a_number_given_to_missing_is_missing_in_python_too(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pressure": rng.integers(60, 120, 60) * (np.arange(60) % 6 > 0)})
    rows.assign(y=rows["pressure"] + rng.normal(size=60)).to_csv(tmp_path / "rows.csv", index=False)
    flags = ("--label", "y", "--missing", 0, "--first-stage", "linear")
    run("fit", tmp_path / "rows.csv", *flags, "--save", tmp_path / "model")
    expected = predicted(tmp_path / "model", tmp_path / "rows.csv")["prediction"]
    model = lautum.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(rows), expected)
    np.testing.assert_allclose(model.predict({"pressure": 0}), expected[:1])
