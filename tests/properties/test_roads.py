"""The road does not matter: a file, its frame and a saved model give the same predictions."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")

ROWS = 190
FITTED = 160
ESTIMATORS = {"regression": lautum.TransferRegressor, "classification": lautum.TransferClassifier}


def written_table(seed, task):
    """Return a table of text with a column of every type, each of which bears on the label."""
    rng = np.random.default_rng(seed)
    signal = rng.uniform(size=(ROWS, 14))
    draws = iter(signal.T)

    def among(*options):
        return np.array(options)[(next(draws) * len(options)).astype(int)]

    def times(start, days):
        return pd.Timestamp(start) + pd.to_timedelta((next(draws) * days * 24).round(), "h")

    table = pd.DataFrame(
        {
            "whole": (400 * next(draws)).astype(int).astype(str),
            "decimal": [f"{value:.2f}" for value in next(draws)],
            "money": [f"${value:,.2f}" for value in 5000 * next(draws)],
            "share": [f"{value:.0%}" for value in next(draws)],
            "capped": [">90" if value > 0.6 else f"{150 * value:.0f}" for value in next(draws)],
            "day": times("2020-01-01", 900).strftime("%Y-%m-%d"),
            "born": times("1921-01-01", 20_000).strftime("%d/%m/%y"),
            "drawn": times("2024-01-08", 3).strftime("%Y-%m-%dT%H:%M-08:00"),
            "stay": (times("2020-01-01", 9) - pd.Timestamp("2020-01-01")).astype(str),
            "flag": among("False", "True"),
            "ward": among("north", "south", "?", " west"),
            "sex": among("female", "male"),
            "genotype": among("AA", "Aa", "aa"),
            "ticked": among("1", "1,3", "2", "2,4", "4"),
        }
    )
    table["site"] = np.where(np.arange(ROWS) < 40, "ours", "theirs")
    table.loc[40:FITTED, "sex"] = table["sex"].str.upper()
    for name in ("whole", "money", "day", "flag"):
        table.loc[rng.choice(ROWS, 15), name] = rng.choice(["", "NA"])
    y = (signal - 0.5).sum(axis=1) + rng.normal(0, 0.3, ROWS)
    classes = np.where(y > 0, "yes", "no")
    classes[:40] = np.char.title(classes[:40])
    return table.assign(y=y.round(2) if task == "regression" else classes)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def by_the_command(model, rows):
    table = pd.read_csv(io.StringIO(run("predict", model, rows)))
    return table["probability_Yes" if "probability_Yes" in table else "prediction"].to_numpy()


def in_python(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize(
    ("seed", "task", "stage"),
    [(0, "regression", "linear"), (1, "classification", "linear"), (2, "regression", "trees")],
)
def test_a_file_its_frames_and_their_saved_models_predict_alike(seed, task, stage, tmp_path):
    table = written_table(seed, task)
    old = tmp_path / "old.csv"
    new = tmp_path / "new.csv"
    saved = tmp_path / "model.lautum"
    table[:FITTED].to_csv(old, index=False)
    table[FITTED:].drop(columns="y").to_csv(new, index=False)
    roles = ("--label", "y", "--domain", "site", "--target-domain", "ours")
    run("fit", old, *roles, "--first-stage", stage, "--save", saved)
    expected = by_the_command(saved, new)
    assert np.corrcoef(expected, table["y"][FITTED:].rank())[0, 1] > 0.5
    from_file = lautum.load(saved)
    assert from_file.assessment_.columns["type"].value_counts().to_dict() == {
        "number": 7,
        "date": 3,
        "category": 4,
    }

    for options in ({}, {"dtype": str, "keep_default_na": False}):
        rows = pd.read_csv(old, **options)
        X = pd.read_csv(new, **options).drop(columns="site")
        model = ESTIMATORS[task](target_domain="ours", first_stage=stage)
        model.fit(rows.drop(columns=["y", "site"]), rows["y"], sample_domain=rows["site"])
        model.save(saved)
        for found in (in_python(model, X), in_python(from_file, X), by_the_command(saved, new)):
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
        np.testing.assert_array_equal(in_python(lautum.load(saved), X), in_python(model, X))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_file_and_its_frame_give_one_summary(lazy, tmp_path):
    # A summary of a file names True and False, where a frame's has them as 1 and 0.
    table = written_table(3, "regression").drop(columns=["site", "flag"])
    table.to_csv(tmp_path / "rows.csv", index=False)
    expected = lautum.summarize(tmp_path / "rows.csv", "y", task="regression")
    held = table.astype(str)
    if lazy:
        held = pytest.importorskip("dask.dataframe").from_pandas(held, npartitions=4)
    summary = lautum.summarize(held, "y", task="regression")
    assert summary.columns == expected.columns
    np.testing.assert_allclose(summary.content.moments.cross, expected.content.moments.cross)
