"""A summary or saved sources know their own rows, time zones, codes and leaks, as their rows do."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
ZONE = "America/Los_Angeles"


def regressor(**options):
    return lautum.TransferRegressor(first_stage="linear", **options)


def rows(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    return X.assign(y=X["a"] + rng.normal(size=count))


def lent(table, road, folder):
    X = table.drop(columns="y")
    if road == "saved sources":
        sites = np.where(np.arange(len(X)) < 20, "old", "theirs")
        source = regressor(target_domain="old").fit(X, table["y"], sample_domain=sites).sources_
    elif road == "file":
        table.to_csv(folder / "source.csv", index=False)
        source = lautum.summarize(folder / "source.csv", "y", task="regression")
    elif road == "dask":
        lazy = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=2)
        source = lautum.summarize(lazy, "y", task="regression")
    else:
        source = lautum.summarize(X, table["y"], task="regression")
    source.save(folder / "source.lautum")
    return lautum.load(folder / "source.lautum")


def fitted(table, source, **options):
    return regressor(**options).fit(table.drop(columns="y"), table["y"], summaries=[source])


@pytest.mark.parametrize("road", ["summary", "saved sources"])
def test_a_member_is_refused_when_halved_rounded_or_merged(road, tmp_path):
    member = rows(520, 0)
    source = lent(member, road, tmp_path)
    for target in (member[270:], member.round(2), pd.concat([member, rows(500, 1)])):
        with pytest.raises(ValueError, match=r"target's own rows.*without_sketches"):
            fitted(target, source)
    assert not fitted(rows(250, 2), source).assessment_.doubts
    source.without_sketches().save(tmp_path / "bare.lautum")
    assert not fitted(member[270:], lautum.load(tmp_path / "bare.lautum")).assessment_.doubts


def test_a_smaller_overlap_withholds_the_advice(tmp_path):
    member = rows(520, 0)
    assessment = fitted(member[:100], lent(member, "summary", tmp_path)).assessment_
    assert assessment.advice.startswith("A sketch suggests")
    assert assessment.use_verdict != "useful"


def timed(zone):
    rng = np.random.default_rng(0)
    hours = rng.integers(100, size=120)
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"))
    return pd.DataFrame({"drawn": times.dt.tz_localize(zone), "y": hours + rng.normal(size=120)})


@pytest.mark.parametrize("road", ["summary", "file", "dask", "saved sources"])
@pytest.mark.parametrize(("theirs", "ours"), [(ZONE, None), (None, ZONE)])
def test_a_local_time_has_one_prediction_with_or_without_its_zone(road, theirs, ours, tmp_path):
    target = timed(ours)
    source = lent(timed(theirs), road, tmp_path)
    model = regressor().fit(target[["drawn"]], None, summaries=[source])
    for table in (target, timed(theirs)):
        assert np.abs(model.predict(table[["drawn"]]) - table["y"]).mean() < 1.5


def test_the_command_reads_times_in_a_summarys_zone(tmp_path):
    lent(timed(ZONE), "summary", tmp_path)
    timed(None)[["drawn"]].to_csv(tmp_path / "own.csv", index=False)
    own, source, model = (str(tmp_path / name) for name in ("own.csv", "source.lautum", "m.lautum"))
    CliRunner().invoke(app, ["fit", own, "--label", "y", "--source", source, "--save", model])
    predicted = CliRunner().invoke(app, ["predict", model, own]).stdout.splitlines()[1:]
    values = [float(line.split(",")[0]) for line in predicted]
    assert np.abs(values - timed(None)["y"]).mean() < 1.5


def test_local_times_are_refused_beside_summaries_of_two_zones(tmp_path):
    sources = [lent(timed(zone), "summary", tmp_path) for zone in (ZONE, "Asia/Tokyo")]
    with pytest.raises(ValueError, match="'drawn' have no zone"):
        regressor().fit(timed(None)[["drawn"]], None, summaries=sources)


def test_a_summarys_code_007_is_the_targets_7(tmp_path):
    table = rows(200, 0).assign(unit=["007", "012"] * 100)
    table["y"] += np.tile([5, -5], 100)
    target = table.drop(columns="y").assign(unit=[7, 12] * 100)
    model = regressor().fit(target, None, summaries=[lent(table, "summary", tmp_path)])
    assert np.mean((model.predict(target) - table["y"]) ** 2) < 1.5


@pytest.mark.parametrize("road", ["summary", "file", "saved sources"])
def test_a_sources_leak_opens_the_advice_of_a_fit_that_uses_the_column(road, tmp_path):
    table = rows(200, 0)
    source = lent(table.assign(b=2 * table["y"] + table["b"] / 100), road, tmp_path)
    target = rows(30, 1)
    assert "leaks of the label: 'b'" in str(source)
    assert fitted(target, source).assessment_.advice.startswith("Column 'b' all but gave")
    assert not fitted(target, source, keep_columns="b").assessment_.doubts
    assert not fitted(target.drop(columns="b"), source).assessment_.doubts
