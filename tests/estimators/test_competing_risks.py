"""Competing causes, beside scikit-survival and the simulated truth, on every road."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum import TransferSurvival
from lautum.cli import app
from lautum.engine.design import Design
from lautum.engine.left_out import leave_out
from lautum.engine.losses import CAUSE_HAZARDS, HAZARD
from lautum.engine.solve import Problem, solve
from lautum.report import plot_survival
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
TIMES = np.array([0.2, 0.6, 1.0])
SLOPES = np.array([[0.8, 0.0], [-0.4, 0.6], [0.0, 0.0]])
NAMES = {0: "waiting", 1: "graft", 2: "death", 3: "withdrawn"}


def rates(X):
    return np.array([0.7, 0.5, 0.2]) * np.exp(X.to_numpy() @ SLOPES.T)


def cohort(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    latent = rng.exponential(1 / rates(X))
    time, end = latent.min(axis=1), rng.uniform(0.2, 3, rows)
    event = (latent.argmin(axis=1) + 1) * (time <= end)
    return X, pd.DataFrame({"time": np.minimum(time, end), "event": event})


def truth(X):
    total = rates(X).sum(axis=1, keepdims=True)
    return (rates(X) / total)[:, :, None] * -np.expm1(-total * TIMES)[:, None]


def miss(model):
    X, _ = cohort(500, 9)
    return np.abs(model.predict_incidence(X, TIMES) - truth(X)).mean()


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1, "first_stage": "linear", **parameters})


@pytest.fixture(scope="module")
def pooled():
    X, y = cohort(1240)
    site = np.where(np.arange(len(X)) < 40, 0, 1 + np.arange(len(X)) % 3)
    return TransferSurvival(horizon=1, target_domain=0).fit(X, y, sample_domain=site)


@pytest.mark.parametrize("width", [3, 40])
def test_the_engine_solves_and_leaves_out_each_cause_as_if_it_were_alone(width):
    rng = np.random.default_rng(0)
    design = Design.of(rng.normal(size=(30, width)) / 3)
    cause, share, offsets = rng.integers(3, size=30), rng.random(30), rng.normal(size=(30, 2))
    labels = np.column_stack([cause, share, offsets])
    both = solve(Problem(CAUSE_HAZARDS, design, labels, np.zeros((30, 2)), np.ones(30)))
    each = [
        solve(Problem(HAZARD, design, share * (cause == k + 1), offsets[:, [k]], np.ones(30)))
        for k in range(2)
    ]
    pairs = np.arange(30).reshape(-1, 2)
    wanted = np.concatenate([leave_out(one, pairs).raw for one in each], axis=2)
    np.testing.assert_allclose(leave_out(both, pairs).raw + offsets[pairs], wanted, atol=1e-6)
    assert both.log_det == pytest.approx(sum(one.log_det for one in each))
    assert both.energy == pytest.approx(sum(one.energy for one in each))


def test_with_no_source_it_is_a_cox_model_for_each_cause():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    X, y = cohort(1000)
    table = linear().fit(X, y).coefficients_
    for cause in (1, 2):
        ended = (y["event"] == cause) & (y["time"] <= 1)
        cox.fit(X, np.rec.fromarrays([ended, y["time"].clip(upper=1)]))
        own = table[table["cause"] == cause].loc[["a", "b"], "hazard_ratio"]
        np.testing.assert_allclose(own, np.exp(cox.coef_), rtol=0.04)


@pytest.mark.parametrize("step", [None, 0.2])
def test_without_columns_it_is_aalen_and_johansens_curve(step):
    nonparametric = pytest.importorskip("sksurv.nonparametric")
    X, y = cohort(1000)
    if step:
        y["time"] = (np.ceil(y["time"] / step) * step).round(9)
    model = linear().fit(0 * X[["a"]], y)
    times, curves = nonparametric.cumulative_incidence_competing_risks(y["event"], y["time"])
    wanted = curves[1:, np.searchsorted(times, TIMES, "right") - 1]
    np.testing.assert_allclose(model.predict_incidence(X[["a"]][:1], TIMES)[0], wanted, atol=0.015)
    ratio = model.evaluate(X[["a"]], y).metrics["observed_over_expected"].estimate
    assert ratio * model.predict(X[["a"]][:1]) == pytest.approx(wanted[0, -1])


def test_incidences_are_near_the_truth_and_add_up_with_survival(pooled):
    X, _ = cohort(50, 1)
    times = np.linspace(0, 1, 30)
    incidence = pooled.predict_incidence(5 * X, times)
    assert miss(pooled) < 0.035
    assert (np.diff(incidence) >= -1e-12).all() and not incidence[:, :, 0].any()
    np.testing.assert_allclose(incidence.sum(axis=1) + pooled.predict_survival(5 * X, times), 1)
    np.testing.assert_allclose(pooled.predict(5 * X), incidence[:, 0, -1])
    low, high = pooled.predict_interval(X).T
    assert ((low <= truth(X)[:, 0, -1]) & (truth(X)[:, 0, -1] <= high)).mean() > 0.8


def test_a_loaded_model_predicts_and_is_evaluated_alike(pooled, tmp_path):
    pooled.save(tmp_path / "model.lautum")
    loaded = lautum.load(tmp_path / "model.lautum")
    X, y = cohort(600, 2)
    assert loaded.causes_.tolist() == [1, 2, 3]
    assert np.array_equal(loaded.predict_incidence(X, TIMES), pooled.predict_incidence(X, TIMES))
    found = loaded.evaluate(X, y)
    assert found.verdict != "worse"
    assert found.metrics["observed_over_expected"].estimate == pytest.approx(1, abs=0.25)
    assert loaded.score(X, y) == pytest.approx(found.metrics["concordance"].estimate, abs=0.03)
    swapped = y.assign(event=y["event"].map({0: 0, 1: 2, 2: 1, 3: 3}))
    assert loaded.evaluate(X, swapped).verdict == "worse"
    with pytest.raises(InputError, match="row 0 is 7, and the model's causes"):
        loaded.evaluate(X, y.assign(event=[7, *y["event"][1:]]))
    assert "Aalen" in plot_survival(loaded.assessment_).get_xlabel()


def test_words_give_the_numbers_model_and_pos_label_picks_the_cause():
    X, y = cohort(120)
    worded = linear(censored="waiting", pos_label="graft")
    worded.fit(X, y.assign(event=y["event"].map(NAMES)))
    assert worded.causes_.tolist() == ["death", "graft", "withdrawn"]
    assert worded.assessment_.cause == "graft"
    np.testing.assert_allclose(worded.predict(X), linear().fit(X, y).predict(X), atol=1e-3)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("rare", [False, True])
def test_a_source_teaches_without_its_rows_even_a_cause_that_the_target_lacks(
    saved, rare, tmp_path
):
    X, y = cohort(900, 3)
    if rare:  # two withdrawals, whose columns a summary must not show
        y.loc[y.index[y["event"] == 3][2:], "event"] = 0
    source = lautum.summarize(X, y, task="survival", horizon=0.8, trees=True, saved_sources=saved)
    source.save(tmp_path / "source.lautum")
    X, y = cohort(25, 4)
    y.loc[y["event"] == 2, "event"] = 0
    model = TransferSurvival(horizon=1).fit(
        X, y, summaries=[lautum.load(tmp_path / "source.lautum")]
    )
    assert (source.parts[0] if saved else source).classes == ("1", "2", "3")[: 2 if rare else 3]
    assert model.causes_.tolist() == [1, 2, 3]
    X, _ = cohort(400, 5)
    found = model.predict_incidence(X, TIMES)
    assert min(np.corrcoef(found[:, k, -1], truth(X)[:, k, -1])[0, 1] for k in (0, 1)) > 0.85


def test_a_target_with_no_event_or_no_label_takes_the_sources_causes(pooled):
    X, y = cohort(12, 6)
    for labels in (y.assign(event=0, time=0.05), None):
        assert miss(TransferSurvival(horizon=1).fit(X, labels, summaries=[pooled.sources_])) < 0.07


@pytest.mark.parametrize(
    ("codes", "parameters", "message"),
    [
        ({0: 1, 1: 2, 2: 2, 3: 2}, {}, "--censored"),
        ({0: 0, 1: 1, 2: 1, 3: 9}, {}, "may be competing risks.*--censored"),
        (NAMES, {}, "may be competing risks.*--censored"),
        (NAMES, {"censored": "wating"}, "is 'wating', but 'event' holds"),
        (NAMES, {"censored": "waiting", "pos_label": "waiting"}, "the causes are"),
    ],
)
def test_codes_that_are_ambiguous_are_refused(codes, parameters, message):
    X, y = cohort(60)
    with pytest.raises(InputError, match=message):
        linear(**parameters).fit(X, y.assign(event=y["event"].map(codes)))


def test_one_and_two_are_rs_codes_or_two_causes_as_censored_says():
    X, y = cohort(80)
    y["event"] = 1 + (y["event"] > 0)
    as_in_r = linear(censored=1).fit(X, y)
    assert as_in_r.causes_ is None
    assert np.array_equal(as_in_r.predict(X), linear(pos_label=2).fit(X, y).predict(X))
    assert linear(censored=0).fit(X, y).causes_.tolist() == [1, 2]
    site = np.arange(len(X)) % 2
    with pytest.raises(InputError, match="may write 1 for censoring"):
        linear(target_domain=0).fit(X, y.assign(event=y["event"] - site), sample_domain=site)


def test_a_stray_code_is_named_by_its_row():
    X, y = cohort(60)
    y["event"] = y["event"].clip(upper=1).mask(y.index == 7, 2)
    assert "only 1 row (the first is row 7)" in " ".join(linear().fit(X, y).assessment_.warnings)


def test_a_summary_of_one_event_is_not_taken_for_a_cause():
    X, y = cohort(100)
    summary = lautum.summarize(X, y.assign(event=y["event"] > 0), task="survival", horizon=1)
    with pytest.raises(InputError, match="has one kind of event, and the target has the causes"):
        linear().fit(*cohort(40, 1), summaries=[summary])


def test_the_command_summarizes_fits_predicts_and_evaluates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("ours", 41), ("theirs", 500), ("new", 200)):
        X, y = cohort(rows, rows)
        X.assign(days=y["time"], left=y["event"].map(NAMES)).to_csv(f"{name}.csv", index=False)

    def run(line):
        done = CliRunner().invoke(app, line.split())
        assert done.exit_code == 0, done.output
        return done.stdout

    flags = "--time days --event left --censored waiting --horizon 1"
    run(f"summarize theirs.csv {flags} --output theirs.lautum")
    said = run(f"fit ours.csv --source theirs.lautum {flags} --positive graft --save m.lautum")
    assert "cause 'graft'" in " ".join(said.split())
    table = pd.read_csv(io.StringIO(run("predict m.lautum new.csv --at 0.6")))
    assert table["prediction"].equals(table["incidence_graft"])
    assert table["risk_at_0.6"].equals(table["incidence_graft_at_0.6"])
    assert np.abs(table["incidence_death_at_0.6"] - truth(X)[:, 1, 1]).mean() < 0.06
    assert json.loads(run("evaluate m.lautum new.csv --json"))["verdict"] != "worse"


def test_a_lone_source_gives_the_default_model_an_estimate():
    X, y = cohort(200)
    model = TransferSurvival(horizon=1, target_domain=True)
    model.fit(X, y, sample_domain=np.arange(len(X)) < 40)
    assert all(one.low <= one.estimate <= one.high for one in model.assessment_.metrics.values())


def test_a_sources_own_labels_do_not_spoil_its_left_out_predictions(pooled):
    shown = pooled.sources_.parts[0].source_models.cross_validation
    updated = shown.losses_at(64)["integrated_brier"].means
    np.testing.assert_allclose(updated, shown.unchanged.figures["integrated_brier"], rtol=0.05)
