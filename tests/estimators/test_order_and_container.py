"""Named columns give the same predictions in any order, from any container, however numbered."""

import datetime
import decimal
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from lautum import LautumWarning, TransferClassifier, TransferRegressor, load, summarize
from lautum.cli import app
from lautum.sources.summaries import survey

ROWS = 230
SITES = np.repeat(["mine", "theirs"], [30, ROWS - 30])
MINE = SITES == "mine"
TASKS = ["regression", "count", "binary", "classes"]


def table(task="regression", seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x10": rng.normal(size=ROWS).round(3),
            "Ward": rng.choice(["north", "east", "south"], ROWS),
            "x2": rng.integers(0, 9, ROWS),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"),
            "dose": np.where(rng.random(ROWS) < 0.1, np.nan, rng.gamma(2, size=ROWS).round(2)),
        }
    )
    signal = np.sin(2 * X["x10"]) + (X["Ward"] == "east") * X["x2"] / 4 + rng.normal(0, 0.3, ROWS)
    y = {
        "regression": signal.round(3),
        "count": rng.poisson(np.exp(signal)),
        "binary": np.where(signal > 0.3, "yes", "no"),
        "classes": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])],
    }[task]
    return X, np.asarray(y)


def estimator(task="regression", **parameters):
    if task in ("binary", "classes"):
        return TransferClassifier(**parameters)
    return TransferRegressor(loss="poisson" if task == "count" else "squared", **parameters)


def fit(X, y, task="regression", **parameters):
    return estimator(task, target_domain="mine", **parameters).fit(X, y, sample_domain=SITES)


def summary_task(task):
    return "classification" if task in ("binary", "classes") else task


def predicted(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def shuffled(X, seed):
    return X.sample(frac=1, axis=1, random_state=seed)


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def written(frame, path):
    write = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    write[path.suffix](path, index=False)
    return path


def from_command(model, path):
    output = pd.read_csv(io.StringIO(run("predict", model, path).stdout))
    shares = output.filter(regex=r"^probability_[a-z]+$")
    return shares if shares.shape[1] else output["prediction"]


@pytest.mark.parametrize(("seed", "task"), list(enumerate(TASKS)))
def test_rows_in_any_order_and_container_give_one_model(seed, task, tmp_path):
    X, y = table(task, seed)
    model = fit(X, y, task)
    expected = predicted(model, X)
    other = fit(pl.from_pandas(shuffled(X, seed)), y, task)
    assert_same(predicted(other, shuffled(X, 9)), expected)
    if task != "classes":
        assert_same(other.predict_interval(X), model.predict_interval(X))
    flags = f"--label y --domain site --target-domain mine --task {summary_task(task)}".split()
    for i, form in enumerate(["csv", "parquet", "xlsx"]):
        path = written(shuffled(X.assign(y=y, site=SITES), seed + i), tmp_path / f"rows.{form}")
        run("fit", path, *flags, "--save", tmp_path / "model")
        assert_same(from_command(tmp_path / "model", path), expected)


@pytest.mark.parametrize(("seed", "task"), list(enumerate(TASKS)))
def test_summaries_with_trees_in_any_order_and_container_give_one_model(
    seed, task, tmp_path, monkeypatch
):
    dd = pytest.importorskip("dask.dataframe")
    if task == "count":  # as for a large source, whose trees see only a sample
        monkeypatch.setattr(survey, "SAMPLE_ROWS", 120)
        monkeypatch.setattr(survey, "_ROWS_OF_A_STRATUM", 10)
    X, y = table(task, seed)
    source = X.assign(y=y)[~MINE]

    def borrowing(held, target):
        summarize(held, "y", task=summary_task(task), trees=True).save(tmp_path / "summary")
        summary = load(tmp_path / "summary")
        assert summary.content.boosted
        return predicted(estimator(task).fit(target[MINE], y[MINE], summaries=[summary]), X)

    expected = borrowing(source, X)
    for i, hold in enumerate(
        [
            pl.from_pandas,
            lambda frame: dd.from_pandas(frame, npartitions=3),
            lambda frame: written(frame, tmp_path / "source.csv"),
            lambda frame: written(frame, tmp_path / "source.parquet"),
        ]
    ):
        assert_same(borrowing(hold(shuffled(source, seed + i)), shuffled(X, i)), expected)


def test_a_summarys_trees_split_on_the_columns_that_matter():
    X, _ = table()
    y = (X["x10"].abs() > 0.7) * 5.0
    (_, alone) = summarize(X, y, task="regression", trees=True).content.boosted.trees
    assert X.columns[alone.gains().argmax()] == "x10"


def test_dask_and_arrow_hold_what_pandas_holds():
    dd = pytest.importorskip("dask.dataframe")
    X, y = table()
    objects = pd.DataFrame(
        {
            "day": [datetime.date(9999, 12, 31), *X["day"].dt.date[1:]],
            "dose": [decimal.Decimal(str(dose)) for dose in X["dose"]],
            "stay": [datetime.timedelta(hours=int(7 * x) - 30) for x in X["x2"]],
            "flag": X["x10"] > 0,
            "code": "00" + X["x2"].astype(str),
        },
        dtype=object,
    )
    objects = objects.mask((X["dose"].isna()).to_numpy()[:, None].repeat(5, 1), None).assign(y=y)
    expected = summarize(objects, "y", task="regression")
    assert [one.kind for one in expected.columns] == ["date", *["number"] * 3, "category"]
    arrow = pa.table(objects).to_pandas(types_mapper=pd.ArrowDtype)
    for held in (arrow, dd.from_pandas(objects, 3), dd.from_pandas(arrow, 3)):
        summary = summarize(held, "y", task="regression")
        assert str(summary) == str(expected)
        assert_same(summary.content.moments.cross, expected.content.moments.cross)


def test_the_user_sees_the_columns_in_their_own_order(tmp_path):
    X, y = table()
    X = X.drop(columns="Ward")
    model = fit(X, y, first_stage="linear")
    model.save(tmp_path / "model")
    assert list(model.feature_names_in_) == list(model.assessment_.columns["column"]) == list(X)
    assert list(model.coefficients_.index) == ["intercept", *X, "dose=(missing)"]
    slopes = fit(X.iloc[:, ::-1], y, first_stage="linear").coefficients_["estimate"]
    assert_same(slopes[model.coefficients_.index], model.coefficients_["estimate"])
    for text in (
        run("inspect", tmp_path / "model").stdout,
        str(summarize(X, y, task="regression")),
    ):
        assert sorted(X, key=lambda name: text.index(f"  {name!r}: ")) == list(X)
    own = fit(X[["x2", "x10"]].assign(a=y**2), y, first_stage=Ridge())
    assert list(own.first_stage_.feature_names_in_) == ["x2", "x10", "a"]


def test_an_array_keeps_its_order_past_ten_columns():
    X = np.random.default_rng(0).normal(size=(ROWS, 12))
    model = fit(X, X[:, 10], first_stage="linear")
    assert [one.name for one in model._predictor.model.columns] == [f"x{i}" for i in range(12)]


def spectra():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=[1100, 900, 1104, 1106])
    return X, X.to_numpy() @ [2, 1, 0, -1] + rng.normal(0, 0.3, ROWS)


SPELLINGS = [int, float, str, lambda n: str(float(n)), "{:.2f}".format]


@pytest.mark.parametrize(("at_fit", "stage"), [(int, "linear"), (float, Ridge()), (str, Ridge())])
def test_columns_named_by_numbers_are_matched_however_written(at_fit, stage, tmp_path):
    X, y = spectra()
    worded = X.add_prefix("nm")
    expected = fit(worded, y, first_stage=stage).predict(worded)
    model = fit(X.rename(columns=at_fit), y, first_stage=stage)
    model.save(tmp_path / "model")
    for spell in SPELLINGS:
        new = X.iloc[:, ::-1].rename(columns=spell)
        assert_same(model.predict(new), expected)
        path = written(new.assign(id="a"), tmp_path / "new.csv")
        assert_same(from_command(tmp_path / "model", path), expected)
    for bare in (X, pd.DataFrame(X.to_numpy())):
        assert_same(
            from_command(tmp_path / "model", written(bare, tmp_path / "bare.csv")), expected
        )
    with pytest.raises(ValueError, match=r"lacks '1100.*adds '400'"):
        model.predict(X.set_axis([400, 402, 404, 406], axis=1))


def test_the_commands_model_and_summaries_match_numbers_too(tmp_path):
    X, y = spectra()
    path = written(X.rename(columns=float).assign(y=y, site=SITES), tmp_path / "rows.csv")
    flags = ["--label=y", "--domain=site", "--target-domain=mine", "--first-stage=linear"]
    run("fit", path, *flags, "--save", tmp_path / "model")
    expected = fit(X, y, first_stage="linear").predict(X)
    assert_same(load(tmp_path / "model").predict(X.iloc[:, ::-1]), expected)

    def borrowing(source, target):
        summary = summarize(source[~MINE], y[~MINE], task="regression")
        model = estimator(first_stage="linear").fit(target[MINE], y[MINE], summaries=[summary])
        return model.predict(target)

    array = X.to_numpy()
    expected = borrowing(array, array)
    for source, target in ((X.iloc[:, ::-1].rename(columns=float), X), (array, X), (X, array)):
        assert_same(borrowing(source, target), expected)


def test_default_labels_and_models_without_names_go_by_position():
    X, y = spectra()
    plain = pd.DataFrame(X.to_numpy())
    model = fit(plain, y, first_stage="linear")
    expected = model.predict(plain)
    assert_same(model.predict(X), expected)
    assert_same(model.predict(plain.set_axis([3, 2, 1, 0], axis=1)), expected)
    assert_same(fit(X, y, first_stage="linear").predict(plain), expected)
    assert_same(fit(plain[[2, 0, 3, 1]], y, first_stage="linear").predict(plain), expected)
    with pytest.warns(LautumWarning, match="taken in order"):
        assert_same(fit(X.add_prefix("nm"), y, first_stage="linear").predict(X), expected)
