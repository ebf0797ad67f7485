"""Late entry and start-stop rows, beside statsmodels, scikit-survival and the simulated truth."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum import TransferSurvival
from lautum.cli import app
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows, seed=0, latest=1.0, origin=0.0):
    """Those who last until their entry. The cumulative hazard is t squared x exp(0.7 a)."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=4 * rows)
    time = np.sqrt(rng.exponential(np.exp(-0.7 * a)))
    entry = rng.uniform(0, latest, len(a))
    end = entry + rng.uniform(0.1, 2, len(a))
    table = pd.DataFrame(
        {"a": a, "entry": entry, "time": np.minimum(time, end), "event": time <= end}
    )
    table = table[time > entry][:rows].reset_index(drop=True)
    table[["entry", "time"]] += origin
    return table[["a"]], table.drop(columns="a")


def spells(subjects, seed=0):
    """Spells of a quarter, in each of which a marker takes a step. The hazard is exp(marker)."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(0, 0.5, (subjects, 6)).cumsum(axis=1)
    wait = rng.exponential(np.exp(-marker))
    ended = wait < 0.25
    start = np.broadcast_to(np.arange(6) / 4, wait.shape)
    who = np.broadcast_to(np.arange(subjects)[:, None], wait.shape)
    every = {"marker": marker, "entry": start, "time": start + wait.clip(max=0.25), "event": ended}
    lived = ended.cumsum(axis=1) - ended == 0
    table = pd.DataFrame({name: values[lived] for name, values in every.items()})
    return table[["marker"]], table.drop(columns="marker"), who[lived]


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1, "first_stage": "linear", **parameters})


def miss(model, origin=0.0):
    X = pd.DataFrame({"a": [-1.0, 0, 1]})
    times = np.array([0.5, 1])
    truth = np.exp(-np.outer(np.exp(0.7 * X["a"]), times**2))
    return np.abs(model.predict_survival(X, origin + times) - truth).max()


def cox_slope(X, y):
    duration = pytest.importorskip("statsmodels.duration.hazard_regression")
    y = y[y["entry"] < 1]
    status = y["event"] & (y["time"] <= 1)
    model = duration.PHReg(y["time"].clip(upper=1), X.loc[y.index], status, entry=y["entry"])
    return model.fit().params[0]


def test_it_is_the_left_truncated_cox_model_and_knows_its_error_from_time_0():
    X, y = cohort(1000)
    model = linear().fit(X, y)
    assert model.coefficients_.loc["a", "estimate"] == pytest.approx(cox_slope(X, y), abs=0.02)
    assert miss(model) < 0.05 < 0.12 < miss(linear().fit(X, y.drop(columns="entry")))
    rng = np.random.default_rng(1)
    a = rng.normal(size=20_000)
    times = np.arange(1, 21) / 20
    alive = np.sqrt(rng.exponential(np.exp(-0.7 * a)))[:, None] > times
    briers = ((model.predict_survival(pd.DataFrame({"a": a}), times) - alive) ** 2).mean(axis=0)
    found = model.assessment_.metrics
    wanted = (briers[1:] + briers[:-1]).mean() / 2
    assert found["integrated_brier"].estimate == pytest.approx(wanted, rel=0.1)
    assert found["observed_over_expected"].estimate == pytest.approx(1, abs=0.05)


def test_without_columns_it_is_the_left_truncated_kaplan_meier_curve():
    nonparametric = pytest.importorskip("sksurv.nonparametric")
    X, y = cohort(800)
    times, curve = nonparametric.kaplan_meier_estimator(y["event"], y["time"], y["entry"])
    wanted = curve[np.searchsorted(times, [0.5, 1], "right") - 1]
    model = linear().fit(0 * X, y)
    np.testing.assert_allclose(model.predict_survival(X[:1], [0.5, 1])[0], wanted, atol=0.02)


def test_entries_of_0_change_nothing():
    X, y = cohort(60, latest=0)
    without = linear().fit(X, y.drop(columns="entry"))
    np.testing.assert_allclose(linear().fit(X, y).predict(X), without.predict(X))


@pytest.mark.parametrize("origin", [60, 1990])
def test_no_hazard_is_made_up_for_the_time_before_anyone_entered(origin, tmp_path):
    X, y = cohort(700, origin=origin)
    lautum.summarize(X, y, task="survival", horizon=origin + 1).save(tmp_path / "source.lautum")
    sources = [lautum.load(tmp_path / "source.lautum")]
    assert miss(linear(horizon=origin + 1).fit(X[:5] + 0.1, summaries=sources), origin) < 0.06
    model = linear(horizon=origin + 1).fit(*cohort(300, 1, origin=origin), summaries=sources)
    assert miss(model, origin) < 0.08
    assert (model.predict_survival(X[:2], [origin - 1]) == 1).all()
    assert any(f"before the time {origin}" in said for said in model.assessment_.warnings)
    assert 0.05 < model.assessment_.metrics["integrated_brier"].estimate < 0.25


def test_spells_give_the_hazard_ratio_of_the_current_value():
    X, y, who = spells(500)
    model = linear().fit(X, y, groups=who)
    assert model.coefficients_.loc["marker", "estimate"] == pytest.approx(cox_slope(X, y), abs=0.04)
    assert model.predict(pd.DataFrame({"marker": [0.0]})) == pytest.approx(1 - np.exp(-1), abs=0.05)
    assert model.assessment_.groups == 500


def test_a_subject_is_judged_by_what_was_known_at_its_start():
    X, y, who = spells(300)
    model = linear().fit(X, y, groups=who)
    X, y, who = spells(400, 1)
    whole = model.evaluate(X.groupby(who).first(), y.groupby(who).last().assign(entry=0))
    split = model.evaluate(X, y, groups=who)
    for name in ("integrated_brier", "concordance"):
        assert split.metrics[name].estimate == pytest.approx(whole.metrics[name].estimate, rel=0.01)


def test_a_right_model_of_spells_is_evaluated_as_calibrated():
    X, y, who = spells(300)
    model = linear().fit(X, y, groups=who)
    X, y, who = spells(1500, 1)
    bins = model.evaluate(X, y, groups=who).calibration
    np.testing.assert_allclose(bins["observed"], bins["predicted"], atol=0.15)


@pytest.mark.parametrize("saved_sources", [False, True])
def test_the_owner_of_spells_is_told_that_five_rows_may_be_one_subject(saved_sources):
    X, y, _ = spells(30)
    with pytest.warns(lautum.LautumWarning, match="only one subject has, in five spells"):
        lautum.summarize(X, y, task="survival", horizon=1, saved_sources=saved_sources)


def test_the_characteristics_give_each_subjects_event_and_follow_up_once():
    X, y, who = spells(100)
    model = linear().fit(X, y, groups=who)
    last = y.groupby(who).last()
    table = model.assessment_.characteristics.set_index(["column", "level"])
    share = (last["event"] & (last["time"] <= 1)).mean()
    assert table.loc[("event by the time 1", "yes"), "share"] == pytest.approx(share)
    median = table.loc[("(time followed)", ""), "median"]
    assert median == pytest.approx(last["time"].median(), abs=0.05)


def test_spells_of_nobody_named_withhold_the_advice():
    X, y, _ = spells(60)
    assert "spells" in " ".join(linear().fit(X, y).assessment_.doubts)
    assert not linear().fit(*cohort(200)).assessment_.doubts


@pytest.mark.parametrize(
    ("column", "row", "value", "message"),
    [
        ("entry", 1, 5.0, "entry of row 1 is 5, after its time, 2"),
        ("entry", 1, -1.0, "row 1 has -1"),
        ("entry", 1, np.nan, "row 1 has none"),
        ("entry", 1, 0.5, "spells in row 0 and row 1 are of one group, and overlap"),
        ("event", 0, 1, "spell in row 1 comes after its subject's event, in row 0"),
    ],
)
def test_an_impossible_spell_is_refused_by_its_row(column, row, value, message):
    y = pd.DataFrame({"entry": [0.0, 1, 0, 0], "time": [1, 2, 3, 1], "event": [0, 1, 1, 0]})
    y.loc[row, column] = value
    with pytest.raises(InputError, match=message):
        linear().fit(pd.DataFrame({"a": [1, 2, 3, 5]}), y, groups=[0, 0, 1, 2])


def test_the_command_takes_an_entry_and_needs_none_to_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("ours", 200), ("theirs", 600), ("new", 300)):
        X, y = cohort(rows, rows)
        X.join(y).rename(columns={"entry": "start"}).to_csv(f"{name}.csv", index=False)
    X.to_csv("bare.csv", index=False)

    def run(line):
        return CliRunner().invoke(app, line.split())

    flags = "--time time --event event --horizon 1"
    assert "--entry" in run(f"fit ours.csv --source theirs.csv {flags}").output
    flags += " --entry start"
    assert run(f"summarize theirs.csv {flags} --output theirs.lautum").exit_code == 0
    assert run(f"fit ours.csv --source theirs.lautum {flags} --save m.lautum").exit_code == 0
    assert miss(lautum.load("m.lautum")) < 0.12
    assert run("predict m.lautum bare.csv").exit_code == 0
    found = json.loads(run("evaluate m.lautum new.csv --json").stdout)["metrics"]
    assert found["observed_over_expected"]["estimate"] == pytest.approx(1, abs=0.2)
