"""Codes with leading zeros, missing-value codes beside the label, and names of censoring."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum.api.frame_cells import read_frame
from lautum.files.reading import read_tables
from lautum.outcomes.event_codes import read_events

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


@pytest.mark.parametrize(
    ("name", "values", "width", "kind"),
    [
        ("unit", [100, 200, 310, 450, 7, 12], 3, "category"),
        ("ward", range(1, 31), 3, "category"),
        ("zip_code", range(2100, 2300), 5, "category"),
        ("systolic", range(140, 90, -1), 3, "number"),
        ("income", range(900, 20900, 100), 6, "number"),
        ("start", range(0, 2400, 100), 4, "number"),
        ("month", range(1, 13), 3, "number"),
        ("m", range(1, 13), 2, "number"),
    ],
)
def test_padded_digits_are_of_one_kind_in_a_frame_and_its_files(
    name, values, width, kind, tmp_path
):
    frame = pd.DataFrame({name: [f"{value:0{width}}" for value in np.resize(values, 200)], "y": 1})
    paths = [tmp_path / "small.csv", tmp_path / "large.csv"]
    frame[:4].to_csv(paths[0], index=False)
    frame[4:].to_csv(paths[1], index=False)
    assert read_frame(frame).schema[name]["kind"] == kind
    for files in (paths, paths[1:]):
        assert {table.schema[name]["kind"] for table in read_tables(files)} == {kind}


@pytest.mark.parametrize("dtype", [int, float, str])
def test_a_model_that_knows_007_takes_7_for_it(dtype):
    X = pd.DataFrame({"unit": ["007", "012", "100"] * 20})
    y = np.tile([5, -5, 0], 20) + np.random.default_rng(0).normal(size=60)
    model = lautum.TransferRegressor(first_stage="linear").fit(X, y)
    assert model.predict(X.astype(int).astype(dtype)) == pytest.approx(model.predict(X))


@pytest.mark.parametrize("what", ["time", "exposure", "weight"])
def test_9999_beside_the_label_is_refused_and_99_is_a_doubt(what):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=80)})
    amounts = rng.uniform(1, 5, 80)
    y = rng.integers(2, size=80)
    task = "count"
    model = lautum.TransferRegressor(loss="poisson", first_stage="linear")
    given = {"exposure" if what == "exposure" else "sample_weight": amounts}
    if what == "time":
        task = "survival"
        model = lautum.TransferSurvival(first_stage="linear")
        y = pd.DataFrame({"time": amounts, "event": y}, copy=False)
        given = {}
    amounts[3:9] = 9999
    with pytest.raises(ValueError, match=f"The {what} is 9999 in row 3"):
        model.fit(X, y, **given)
    with pytest.raises(ValueError, match=f"The {what} is 9999 in row 3"):
        lautum.summarize(X, y, task=task, **given)
    amounts[3:9] = 99
    assert model.fit(X, y, **given).assessment_.advice.startswith(f"The {what} is")


def test_9999_among_new_exposures_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=40)})
    exposure = rng.uniform(1, 5, 40)
    model = lautum.TransferRegressor(loss="poisson", first_stage="linear")
    model.fit(X, rng.poisson(exposure), exposure=exposure)
    with pytest.warns(lautum.LautumWarning, match="exposure is 9999 in row 0"):
        model.predict(X, exposure=np.r_[9999, exposure[1:]])


def events(name, values=(1, 0), positive=None):
    return read_events(pd.Series(values, name=name), positive, None, (), str).tolist()


@pytest.mark.parametrize(
    "name",
    [
        *("event_free", "no_event", "alive_flag", "alive_at_end", "lost_to_followup", "LTFU"),
        *("isAlive", "RelapseFree", "survived_5y", "not dead", "dead_or_alive", "isCensored"),
    ],
)
def test_a_column_named_for_having_no_event_needs_the_events_value(name):
    with pytest.raises(ValueError, match="--positive"):
        events(name)
    assert events(name, positive="0") == [0, 1]
    assert events(name, ["Dead", "Alive"]) == [1, 0]


@pytest.mark.parametrize(
    "name",
    ["died", "status", "event", "survival_status", "relapse_free_survival_event", "LicenseLapsed"],
)
def test_a_column_named_for_the_event_needs_no_flag(name):
    assert events(name) == [1, 0]
