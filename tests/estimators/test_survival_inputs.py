"""Event codes, events at time 0, leaks and late entry, in fits and in summaries."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum import LautumWarning, SourceSummary, TransferSurvival
from lautum.api.from_files import capacity
from lautum.cli import app
from lautum.sources.summaries import parts, survey

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(60, 8, rows).round(1), "marker": rng.normal(size=rows)})
    time = rng.exponential(1500 / np.exp(0.8 * X["marker"]))
    end = rng.uniform(300, 3000, rows)
    return X, pd.DataFrame({"time": np.ceil(np.minimum(time, end)), "event": 1 * (time <= end)})


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1000, "first_stage": "linear", **parameters})


def summarized(X, y, **options):
    return lautum.summarize(X, y, task="survival", **{"horizon": 1000, **options})


def coded(y, name, censored, event):
    return y[["time"]].assign(**{name: np.where(y["event"], event, censored)})


def run(arguments, code=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


ROADS = [lambda X, y, **given: linear(**given).fit(X, y), summarized]


@pytest.mark.parametrize(
    ("name", "censored", "event", "positive"),
    [
        ("event", "Censored", "Died", None),
        ("censored", "Alive", "Dead", None),
        ("event", "0:LIVING", "1:DECEASED", None),
        ("event", "0:DiseaseFree", "1:Recurred/Progressed", None),
        ("event", "stayed", "left", "Left"),
        ("status", 1, 2, 2),
        ("CNSR", 1, 0, 0),
        ("is_censored", True, False, False),
    ],
)
def test_any_coding_gives_the_model_of_zeros_and_ones(name, censored, event, positive, tmp_path):
    X, y = cohort()
    labels = coded(y, name, censored, event)
    plain = linear().fit(X, y)
    linear(pos_label=positive).fit(X, labels).save(tmp_path / "model")
    model = lautum.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(X), plain.predict(X))
    assert model.set_params(pos_label=censored).score(X, labels) == plain.score(X, y)
    assert (f"{event!r} as the event" in str(model.assessment_.inputs)) == (positive is None)
    ours = summarized(X, labels, pos_label=positive)
    theirs = summarized(X, y)
    np.testing.assert_allclose(ours.content.moments.cross, theirs.content.moments.cross)


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize(
    ("name", "values", "positive", "words"),
    [
        ("CNSR", [0, 1], None, "'CNSR' is named for censoring.*--positive"),
        ("PFS_censored", ["no", "yes"], None, "named for censoring"),
        ("alive", [0, 1], None, "named for censoring"),
        ("event", [1, 2], None, "row 1 is 2.*--positive"),
        ("event", ["Alive", "Dead"], "Daed", "'Daed', but 'event' holds"),
        ("event", [0, 1, 3], None, "competing risks"),
        ("event", [1, 2, 3], 1, "competing risks"),
        ("event", ["censored", "death", "relapse"], None, "competing risks"),
        ("event", ["censored", "death", "transplant"], "death", "competing risks"),
    ],
)
def test_a_coding_that_could_mislead_is_refused(road, name, values, positive, words):
    X, y = cohort(60)
    with pytest.raises(ValueError, match=words):
        road(X, y[["time"]].assign(**{name: np.resize(values, 60)}), pos_label=positive)


def test_several_reasons_for_censoring_and_scikit_survivals_field_names_are_read():
    X, y = cohort()
    wanted = linear().fit(X, y).predict(X)
    for labels, positive in (
        (coded(y, "CNSR", 1 + X.index % 2, 0), 0),
        (coded(y, "event", np.resize(["Alive", "Lost to follow-up"], 200), "Dead"), None),
        (np.rec.fromarrays([y["event"] == 1, y["time"]], names="cens,time"), None),
    ):
        np.testing.assert_allclose(linear(pos_label=positive).fit(X, labels).predict(X), wanted)


def test_a_third_value_is_refused_though_no_chunk_and_no_sample_has_all_three(monkeypatch):
    monkeypatch.setattr(parts, "_CHUNK_CELLS", 1)
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 200)
    X, y = cohort(2049)
    y.loc[2048, "event"] = 2
    with pytest.raises(ValueError, match="competing risks"):
        summarized(X, y, pos_label=1)


def test_every_command_takes_the_events_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = cohort()
    table = X.join(coded(y, "CNSR", 1, 0))
    table.to_csv("all.csv", index=False)
    table.assign(site=X.index % 2).to_csv("sites.csv", index=False)
    X[:20].to_csv("new.csv", index=False)
    flags = "--time time --event CNSR --horizon 1000"
    fitting = "--first-stage linear --json"
    found = []
    for command in (
        f"fit all.csv {flags} {fitting}",
        f"sites sites.csv --domain site {flags} {fitting}",
        f"summarize all.csv {flags} --output all.lautum",
    ):
        assert "censoring" in run(command, 2).stderr
        found.append(run(f"{command} --positive 0").stdout)
    events = (y["event"] * (y["time"] <= 1000)).sum()
    assert json.loads(found[0])["events"] == events
    assert sum(one["events"] for one in json.loads(found[1])["assessments"].values()) == events
    ours = lautum.load("all.lautum")
    theirs = summarized(X, y)
    np.testing.assert_allclose(ours.content.moments.cross, theirs.content.moments.cross)


@pytest.mark.parametrize("coarse", [False, True])
def test_events_at_time_zero_count_from_then(coarse, tmp_path):
    X, y = cohort(900)
    if coarse:
        y["time"] = 250 * np.ceil(y["time"] / 250)
    y.loc[X.index % 5 == 0, ["time", "event"]] = [0, 1]
    own = X.index < 100
    model = linear(target_domain=True).fit(X, y, sample_domain=own)
    model.sources_.save(tmp_path / "sources")
    model.save(tmp_path / "model")
    printed = SourceSummary.from_coefficients(model.coefficients_, task="survival")
    lent = [lautum.load(tmp_path / "sources"), summarized(X, y, horizon=800), printed]
    for one in (
        lautum.load(tmp_path / "model"),
        linear().fit(X[own], y[own]),
        *(linear().fit(X, summaries=[source]) for source in lent),
    ):
        assert 1 - one.predict_survival(X, [0]).mean() == pytest.approx(0.2, abs=0.04)
    first = model.assessment_.curves.groupby("risk_group").first().mean()
    assert first["predicted"] == pytest.approx(first["observed"], abs=0.04)


@pytest.mark.parametrize("at_target", [False, True])
def test_events_at_time_zero_may_belong_to_one_site(at_target):
    X, y = cohort(900)
    own = X.index < 150
    y.loc[(X.index % 5 == 0) & (own == at_target), ["time", "event"]] = [0, 1]
    model = linear(target_domain=True).fit(X, y, sample_domain=own)
    assert 1 - model.predict_survival(X, [0]).mean() == pytest.approx(0.2 * at_target, abs=0.04)


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y["event"].map({0: "Alive", 1: "Dead"}),
        lambda y: y["event"] * (y["time"] <= 300),
        lambda y: (y["time"] / 30.4).round(),
        lambda y: y["time"].where(y["event"] == 1),
        lambda y: y["time"].where(y["event"] == 0),
        lambda y: y["time"] * np.random.default_rng(0).random(len(y)),
    ],
)
def test_a_leak_is_named_though_most_events_come_after_the_horizon(leak, warning):
    X, y = cohort(400)
    X["later"] = leak(y)
    model = linear(horizon=300, target_domain=True).fit(X, y, sample_domain=X.index < 80)
    warning(model, "'later'", "afterwards")
    with pytest.warns(LautumWarning, match="'later'.*afterwards"):
        summarized(X, y, horizon=300)


def test_a_date_of_enrolment_that_settles_the_censoring_time_is_no_leak():
    X, y = cohort(400)
    X["enrolled"] = np.random.default_rng(1).uniform(0, 2000, 400)
    end = 2100 - X["enrolled"]
    time = np.random.default_rng(2).exponential(5000, 400)
    y = pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})
    assert not linear().fit(X, y).assessment_.warnings


def episodes():
    X, y = cohort()
    rows = X.join(y).loc[X.index.repeat(np.ceil(y["time"] / 200))].reset_index(names="subject")
    rows["start"] = 200 * rows.groupby("subject").cumcount()
    rows["event"] *= rows["start"] + 200 >= rows["time"]
    rows["time"] = np.minimum(rows["time"], rows["start"] + 200)
    rows["dose"] = np.random.default_rng(0).normal(size=len(rows))
    return rows.assign(v1=rows["start"]), rows[["time", "event"]]


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("columns", ["dose start", "dose v1", "dose subject", "age marker"])
def test_episodes_are_refused(road, columns):
    rows, y = episodes()
    with pytest.raises(ValueError, match=r"--entry.*--group"):
        road(rows[columns.split()], y)


def test_episodes_are_refused_by_their_groups_and_recurrent_events_are_not():
    rows, y = episodes()
    with pytest.raises(ValueError, match="share a group"):
        linear().fit(rows[["dose"]], y, groups=rows["subject"])
    X, y = cohort()
    X["start"] = y["time"].groupby(X.index // 4).cumsum() - y["time"]
    assert linear().fit(X, y, groups=X.index // 4).assessment_.target_rows == 200


@pytest.mark.parametrize("road", ROADS)
def test_an_entry_time_is_refused_and_an_age_at_entry_is_not(road):
    X, y = cohort()
    X = X.rename(columns={"age": "age_at_entry"})
    assert road(X, y)
    by_age = y.assign(time=X["age_at_entry"] + y["time"] / 365)
    with pytest.raises(ValueError, match=r"'age_at_entry' looks like the time of entry"):
        road(X, by_age, horizon=70)
    for name in ("start", "came_in"):
        with pytest.raises(ValueError, match=f"'{name}'"):
            road(X, y.assign(**{name: y["time"] / 2}))


def test_a_new_site_with_short_follow_up_is_not_taken_for_one_in_other_units():
    X, y = cohort(900)
    cut = (X.index < 200) & (y["time"] > 200)
    y = y.assign(time=y["time"].mask(cut, 200), event=y["event"] * ~cut)
    model = linear(horizon=200, target_domain=True).fit(X, y, sample_domain=X.index < 200)
    assert not model.assessment_.warnings


@pytest.mark.parametrize(("ours", "theirs"), [(1, 30), (30, 1), (1, 1)])
def test_other_units_are_doubted_in_a_summary_too(ours, theirs):
    X, y = cohort(900)
    own = X.index < 200
    y["time"] /= np.where(own, ours, theirs)
    if ours == theirs:  # a new site, whose follow-up is merely short
        y.loc[own & (y["time"] > 200), ["time", "event"]] = [200, 0]
    summary = summarized(X[~own], y[~own], horizon=1000 / theirs)
    model = linear(horizon=200 / ours).fit(X[own], y[own], summaries=[summary])
    assert ("other units" in str(model.assessment_.warnings)) == (ours != theirs)


def test_a_source_whose_event_was_zero_is_not_silently_reversed(tmp_path):
    X, y = cohort()
    labels = coded(y, "status", 1, 0)
    first = linear(pos_label=0, target_domain=True).fit(X, labels, sample_domain=X.index < 40)
    for source in (first.sources_, summarized(X, labels, pos_label=0)):
        source.save(tmp_path / "source")
        with pytest.raises(ValueError, match=r"the event was '0'.*--positive"):
            linear().fit(X[:40], labels[:40], summaries=[lautum.load(tmp_path / "source")])


def test_an_entry_time_that_only_a_source_file_has_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = cohort()
    X.join(y)[:40].to_csv("ours.csv", index=False)
    X.join(y).assign(entry=y["time"] // 2)[40:].to_csv("theirs.csv", index=False)
    assert "'entry'" in run("fit ours.csv --source theirs.csv --time time --event event", 2).stderr


def test_a_counted_source_is_read_with_the_events_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(capacity, "surely_fit", lambda cells, size: False)
    X, y = cohort(1000)
    X[:50].to_csv("new.csv", index=False)
    X.join(coded(y, "CNSR", 1, 0)).to_csv("theirs.csv", index=False)
    flags = "--time time --event CNSR --positive 0 --horizon 1000 --first-stage linear"
    run(f"fit new.csv --source theirs.csv {flags} --save model")
    wanted = linear().fit(X[:50], summaries=[summarized(X, y)]).predict(X)
    np.testing.assert_allclose(lautum.load("model").predict(X), wanted, atol=1e-3)
