"""Ordered categories and time zones, which plain text at prediction does not carry."""

import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from lautum import LautumWarning, TransferRegressor, load, summarize
from lautum.cli import app

RNG = np.random.default_rng(0)
NAMES = [f"{age}-{age + 4}" for age in range(5, 65, 5)]
PLACES = RNG.integers(0, len(NAMES), 240)
BANDS = pd.DataFrame({"band": pd.Categorical.from_codes(PLACES, NAMES, ordered=True)})
BANDS["a"] = RNG.normal(size=240)
NUMBERED = BANDS.assign(band=PLACES)
PLAIN = BANDS.astype({"band": str})
Y = (PLACES + BANDS["a"] + RNG.normal(size=240)).rename("y")


def fit(X, y=Y, **more):
    return TransferRegressor(first_stage="linear").fit(X[:30], y[:30], **more)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def from_csv(model, X, folder):
    model.save(folder / "model")
    X.to_csv(folder / "new.csv", index=False)
    return pd.read_csv(io.StringIO(run("predict", folder / "model", folder / "new.csv"))).prediction


def test_ordered_categories_are_their_positions_however_they_come(tmp_path):
    expected = fit(NUMBERED).predict(NUMBERED)
    model = fit(BANDS)
    backwards = BANDS.assign(band=BANDS["band"].cat.reorder_categories(NAMES[::-1]))
    for X in (BANDS, PLAIN, backwards):
        np.testing.assert_allclose(model.predict(X), expected)
    np.testing.assert_allclose(from_csv(model, PLAIN, tmp_path), expected, atol=1e-4)
    np.testing.assert_allclose(load(tmp_path / "model").predict(PLAIN), expected)
    enum = pl.from_pandas(PLAIN).cast({"band": pl.Enum(NAMES)})
    np.testing.assert_allclose(fit(enum).predict(enum), expected)
    with pytest.warns(LautumWarning, match="'65-69', which is not among its ordered"):
        model.predict(PLAIN[:1].assign(band="65-69"))


def test_a_saved_model_names_no_ordered_category(tmp_path):
    fit(BANDS).save(tmp_path / "model")
    held = (tmp_path / "model").read_bytes()
    if zipfile.is_zipfile(tmp_path / "model"):
        with zipfile.ZipFile(tmp_path / "model") as file:
            held = b"".join(map(file.read, file.namelist()))
    assert b'"band"' in held
    assert not any(f'"{name}"'.encode() in held for name in NAMES)


def test_a_parquet_file_lends_its_order_to_a_csv_file(tmp_path):
    PLAIN.assign(y=Y)[:30].to_csv(tmp_path / "ours.csv", index=False)
    BANDS.assign(y=Y)[30:].to_parquet(tmp_path / "theirs.parquet", index=False)
    files = (tmp_path / "ours.csv", "--source", tmp_path / "theirs.parquet")
    run("fit", *files, "--label", "y", "--first-stage", "linear", "--save", tmp_path / "fitted")
    expected = TransferRegressor(first_stage="linear", target_domain=True)
    expected.fit(NUMBERED, Y, sample_domain=np.arange(240) < 30)
    found = from_csv(load(tmp_path / "fitted"), PLAIN, tmp_path)
    np.testing.assert_allclose(found, expected.predict(NUMBERED), atol=1e-4)


@pytest.mark.parametrize("kind", ["frame", "parquet", "sources"])
def test_a_source_without_rows_lends_its_order(kind, tmp_path):
    def lent(X):
        rows = X.assign(y=Y)[30:]
        if kind == "sources":
            model = TransferRegressor(first_stage="linear", target_domain="other")
            domains = ["other"] * 20 + ["theirs"] * 190
            made = model.fit(X[30:], Y[30:], sample_domain=domains).sources_
        else:
            rows.to_parquet(tmp_path / "rows.parquet", index=False)
            held = rows if kind == "frame" else tmp_path / "rows.parquet"
            made = summarize(held, "y", task="regression")
        made.save(tmp_path / "lent")
        return [load(tmp_path / "lent")]

    expected = fit(NUMBERED, summaries=lent(NUMBERED)).predict(NUMBERED)
    fewer = BANDS.assign(band=BANDS["band"].cat.set_categories([*NAMES[::-1], "65-69"]))
    summaries = lent(BANDS)
    for X in (BANDS, PLAIN, fewer):
        np.testing.assert_allclose(fit(X, summaries=summaries).predict(PLAIN), expected)


def test_a_summary_without_the_order_lends_its_categories():
    summaries = [summarize(PLAIN[30:], Y[30:], task="regression")]
    expected = fit(PLAIN, summaries=summaries).predict(PLAIN)
    np.testing.assert_allclose(fit(BANDS, summaries=summaries).predict(PLAIN), expected)


def test_a_summary_in_another_order_lends_nothing_of_that_column(warning):
    other = BANDS.assign(band=BANDS["band"].cat.rename_categories(lambda name: f"age {name}"))
    summary = summarize(other[30:], Y[30:], task="regression")
    warning(fit(BANDS, summaries=[summary]), "'band'", "ordered categories")


HOURS = RNG.uniform(0, 40, 240).round(1)
LOCAL = pd.DataFrame({"drawn": pd.Timestamp("2024-07-08") + pd.to_timedelta(HOURS, "h")})
ZONED = LOCAL.assign(drawn=LOCAL["drawn"].dt.tz_localize("America/Los_Angeles"))


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
@pytest.mark.parametrize("fitted", [LOCAL, ZONED, ZONED.astype(str), ZONED.astype(object)])
def test_the_same_local_time_gives_the_same_prediction(fitted, tmp_path):
    model = fit(fitted, HOURS + np.random.default_rng(1).normal(0, 0.1, 240))
    for X in (LOCAL, ZONED):
        np.testing.assert_allclose(from_csv(model, X, tmp_path), HOURS, atol=1)
        for held in (X, X.astype(str), X.astype(object)):
            np.testing.assert_allclose(load(tmp_path / "model").predict(held), HOURS, atol=1)


@pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
def test_the_same_instant_in_another_zone_gives_the_same_prediction():
    model = fit(ZONED, HOURS)
    in_tokyo = ZONED.assign(drawn=ZONED["drawn"].dt.tz_convert("Asia/Tokyo"))
    np.testing.assert_array_equal(model.predict(in_tokyo), model.predict(ZONED))
