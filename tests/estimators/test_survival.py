"""Times to an event, beside scikit-survival and the simulated truth."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import lautum
from lautum import SourceSummary, TargetKFold, TransferClassifier, TransferSurvival
from lautum.cli import app
from lautum.engine.losses import HAZARD

TIMES = np.array([0.3, 1.0, 1.5])


def cohort(rows, seed=0):
    """Weibull times, whose cumulative hazard is t squared x exp(0.7 a - 0.5 b) / 2."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.integers(2, size=rows)})
    time = np.sqrt(2 * rng.exponential(size=rows) / hazard(X))
    end = rng.uniform(0.2, 4, rows)
    return X, pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})


def hazard(X):
    return np.exp(0.7 * X["a"] - 0.5 * X["b"]).to_numpy()


def truth(X):
    return np.exp(-np.outer(hazard(X), TIMES**2 / 2))


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1.5, "first_stage": "linear", **parameters})


def structured(y):
    return np.rec.fromarrays([y["event"], y["time"]], names="relapsed,years")


def test_the_losss_derivatives_are_its_differences():
    labels = np.repeat([0, 0.01, 0.4, 1], 3)
    raw = np.tile([-6, 0, 2.0], 4)[:, None]
    below, at, above = (HAZARD.value(labels, raw + step) for step in (-1e-3, 0, 1e-3))
    found = np.hstack(HAZARD.gradient_curvature(labels, raw)).T
    wanted = [(above - below) / 2e-3, (above - 2 * at + below) / 1e-6]
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-7)


def test_with_no_source_it_is_a_cox_model_and_its_measures_are_scikit_survivals():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    from sksurv import metrics, nonparametric

    X, y = cohort(1200)
    y["event"] &= y["time"] <= 1.5
    y = structured(y)
    model = linear().fit(X, y)
    cox = cox.fit(X, y)
    ratios = model.coefficients_["hazard_ratio"][["a", "b"]]
    np.testing.assert_allclose(ratios, np.exp(cox.coef_), rtol=0.03)
    ours, theirs = ([f(TIMES) for f in m.predict_survival_function(X[:50])] for m in (model, cox))
    np.testing.assert_allclose(ours, theirs, atol=0.025)
    np.testing.assert_allclose(ours, model.predict_survival(X[:50], TIMES))
    risks = model.predict(X)
    ranked = metrics.concordance_index_censored(y["relapsed"], y["years"], risks)[0]
    assert model.score(X, y) == pytest.approx(ranked)

    found = model.assessment_
    times = np.linspace(0, 1.5, 21)[1:]
    times = times[times > y["years"].min()]
    brier = metrics.integrated_brier_score(y, y, model.predict_survival(X, times), times)
    assert found.metrics["integrated_brier"].estimate == pytest.approx(brier, rel=0.015)
    assert found.metrics["concordance"].estimate == pytest.approx(ranked, abs=0.005)
    lowest = y[np.argsort(found.left_out["prediction"].to_numpy())[:400]]
    curve = nonparametric.kaplan_meier_estimator(lowest["relapsed"], lowest["years"])[1]
    assert found.curves["observed"][19] == pytest.approx(curve[-1])


@pytest.mark.parametrize("source", ["rows", "summary", "published", "saved"])
def test_any_source_brings_a_small_target_near_the_truth_and_is_saved(source, tmp_path):
    X, y = cohort(640)
    model = linear()
    given = {}
    site = np.where(X.index < 40, 0, 1 + X.index % 3)
    if source == "rows":
        model.set_params(target_domain=0, first_stage="auto").fit(X, y, sample_domain=site)
    else:
        if source == "summary":
            given = lautum.summarize(X[40:], y[40:], task="survival", horizon=2, trees=True)
        elif source == "saved":
            given = linear(target_domain=0).fit(X, y, sample_domain=site).sources_
        else:
            printed = dict(zip(TIMES, np.exp(-(TIMES**2) / 2), strict=True))
            given = SourceSummary.from_coefficients(
                {"a": 0.7, "b": -0.5}, task="survival", baseline_survival=printed, rows=600
            )
        given.save(tmp_path / "source")
        summaries = [lautum.load(tmp_path / "source")]
        unchanged = linear().fit(X, summaries=summaries).predict_survival(X, TIMES)
        assert np.abs(unchanged - truth(X)).mean() < (1e-9 if source == "published" else 0.03)
        model.fit(X[:40], y[:40], summaries=summaries)
    alone = linear().fit(X[:40], y[:40])
    ours, own = (np.abs(m.predict_survival(X, TIMES) - truth(X)).mean() for m in (model, alone))
    assert ours < 0.75 * own
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    assert (loaded.predict_survival(X, TIMES) == model.predict_survival(X, TIMES)).all()
    assert loaded.assessment_.to_dict() == model.assessment_.to_dict()


def test_a_risk_can_be_worked_out_from_the_coefficients_which_serve_as_a_published_model():
    X, y = cohort(100)
    model = linear().fit(X, y)
    table = model.coefficients_["estimate"]
    survival = table["baseline_survival(1.5)"] ** np.exp(table["intercept"] + X @ table[["a", "b"]])
    np.testing.assert_allclose(1 - survival, model.predict(X))
    printed = SourceSummary.from_coefficients(model.coefficients_, task="survival")
    again = linear().fit(X, summaries=[printed])
    np.testing.assert_allclose(again.predict_survival(X, TIMES), model.predict_survival(X, TIMES))


def test_whole_years_give_curves_that_step_there():
    X, y = cohort(600)
    y["time"] = np.where(y["event"], np.ceil(2 * y["time"]), np.floor(2 * y["time"]))
    found = linear(horizon=3).fit(X, y).predict_survival(X, [2, 2.9, 3])
    assert (found[:, 0] == found[:, 1]).all()
    assert np.abs(found[:, 1:] - truth(X)[:, 1:]).mean() < 0.04


def test_it_works_with_pipelines_folds_weights_groups_and_every_site():
    X, y = cohort(150)
    site = X.index % 3
    model = make_pipeline(StandardScaler(), linear(target_domain=0))
    given = {"sample_domain": site, "sample_weight": 1 + X["b"], "groups": X.index // 6 * 3 + site}
    given = {f"transfersurvival__{name}": values for name, values in given.items()}
    folds = TargetKFold(2, target_domain=0)
    assert (
        cross_val_score(model, X, structured(y), cv=folds, groups=site, params=given).mean() > 0.55
    )
    fits = lautum.fit_sites(linear(horizon=None), X, y, sample_domain=site)
    assert len({one.horizon_ for one in fits.models.values()}) == 1
    assert fits.new_site["integrated_brier"].low < fits.table["updated"].mean() < 0.25
    assert fits.predict_survival(X, [0.5, 1], sample_domain=site).shape == (150, 2)


def test_a_scikit_survival_model_is_a_first_stage():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    X, y = cohort(640)
    model = linear(first_stage=cox, target_domain=True).fit(X, y, sample_domain=X.index < 40)
    alone = linear().fit(X[:40], y[:40])
    ours, own = (np.abs(m.predict_survival(X, TIMES) - truth(X)).mean() for m in (model, alone))
    assert ours < 0.85 * own


def test_follow_up_that_falls_short_is_warned_of(warning):
    X, y = cohort(240)
    own = X.index < 40

    def fitted(labels, **parameters):
        return linear(target_domain=True, **parameters).fit(X, labels, sample_domain=own)

    model = fitted(y.assign(event=y["event"] & ~own))
    warning(model, "no event")
    assert np.isnan(model.assessment_.metrics["integrated_brier"].estimate)
    cut = own & (y["time"] > 0.8)
    model = fitted(y.assign(time=y["time"].mask(cut, 0.8), event=y["event"] & ~cut))
    warning(model, "ends at about 0.8")
    assert "up to the time 0.8 only" in str(model.assessment_)
    warning(fitted(y.assign(time=y["time"].where(own, 12 * y["time"]))), "other units")
    model = fitted(y, horizon=None)
    warning(model, "No horizon", f"{model.horizon_:g}")
    assert 0.1 <= (y["time"][own] >= model.horizon_).mean() < 0.2


@pytest.mark.parametrize(
    ("label", "time"),
    [("event", "days"), ("event", "time_to_event"), ("status", "rtime"), ("churn", "tenure")],
)
def test_a_follow_up_time_among_the_features_of_two_classes_is_named(label, time, warning):
    X, y = cohort(60)
    model = TransferClassifier(first_stage="linear")
    model.fit(X.assign(**{time: y["time"]}), y["event"].rename(label))
    warning(model, repr(time), "TransferSurvival")


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("time", -1, "time.*row 7 has -1"), ("time", np.nan, "row 7"), ("event", 9, "row 7 is 9")],
)
def test_a_bad_time_or_code_is_refused_by_its_row(column, value, words):
    X, y = cohort(30)
    y = y.astype(float)
    y.loc[7, column] = value
    with pytest.raises(ValueError, match=words):
        linear().fit(X, y)


def test_the_command_summarizes_fits_reports_and_predicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = cohort(240)
    table = pd.concat([X, y], axis=1).round(3)
    for name, rows in (
        ("mine", table[:40]),
        ("theirs", table[40:]),
        ("new", table[:9][["a", "b"]]),
    ):
        rows.to_csv(f"{name}.csv", index=False)

    def run(arguments, code=0):
        result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    flags = "--time time --event event --horizon 1.5"
    run(f"summarize theirs.csv {flags} --output theirs.lautum")
    assert "baseline hazard" in run("inspect theirs.lautum").stdout
    flags += " --source theirs.lautum --first-stage linear --json"
    assert json.loads(run(f"fit new.csv {flags}").stdout)["target_rows"] == 0
    found = json.loads(run(f"fit mine.csv {flags} --save model --report page.html").stdout)
    assert found["events"] == (table["event"] & (table["time"] <= 1.5))[:40].sum()
    assert "Kaplan-Meier" in (tmp_path / "page.html").read_text()
    run("predict model new.csv --at 1 --output risks.csv")
    wanted = lautum.load("model").predict_survival(table[:9][["a", "b"]], [1.5, 1])
    np.testing.assert_allclose(pd.read_csv("risks.csv")[["prediction", "risk_at_1"]], 1 - wanted)
    assert "up to the horizon, 1.5" in run("predict model new.csv --at 2", 2).stderr
    assert "--time and --event" in run("fit mine.csv --event event", 2).stderr
