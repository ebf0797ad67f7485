"""`fit(date=)` and `--date`: figures and intervals for the period after the labelled one."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from typer.testing import CliRunner

from lautum import (
    LautumWarning,
    TransferClassifier,
    TransferRegressor,
    TransferSurvival,
    fit_sites,
    load,
)
from lautum.assessment.later.as_of import Known, _unknown_effects
from lautum.cli import app
from lautum.features.derived import TargetEncoding
from lautum.features.terms import Dummies, Factor
from lautum.rows import Rows
from lautum.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
DAYS = 360
MSE = "squared_error"


def drawn(seed, shift=lambda day: 0, *, sources=900, rows=80, source_days=DAYS):
    """Return the labelled rows and the target's later ones. `shift` is added to each label."""
    rng = np.random.default_rng(seed)
    spans = [(0, source_days, sources), (0, DAYS, rows), (DAYS, 1.5 * DAYS, 1500)]
    day = np.concatenate([rng.integers(*span) for span in spans])
    table = pd.DataFrame(rng.normal(size=(len(day), 2)), columns=["a", "b"])
    table["site"] = [*rng.choice(list("pqr"), sources), *["mine"] * (rows + 1500)]
    table["when"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D")
    table["y"] = table["a"] + table["b"] + shift(day) + rng.normal(size=len(day))
    return table[:-1500], table[-1500:]


def trend(day):
    return 3 * day / DAYS


def fit(known, columns=("a", "b"), kind=TransferRegressor, first_stage="linear", **given):
    model = kind(target_domain="mine", first_stage=first_stage, n_jobs=1)
    given = {"date": known["when"], "y": known["y"], "sample_domain": known["site"]} | given
    return model.fit(known[list(columns)], **given)


def holds(model, later):
    found = model.assessment_.metrics[MSE]
    loss = np.mean((model.predict(later[model.feature_names_in_]) - later["y"]) ** 2)
    return found.low <= loss <= found.high


@pytest.fixture(scope="module")
def drifting():
    known, later = drawn(0, trend)
    return known, later, fit(known)


@pytest.mark.parametrize("sources", [900, 0])
def test_the_cost_of_a_trend_is_near_its_closed_form(sources):
    # About the labelled period's mean, a trend of 3 has a mean square of 9 / 12 there, and of
    # 9 (0.75**2 + 1 / 48) in the next half period.
    truth = np.log((1 + 9 * (0.75**2 + 1 / 48)) / (1 + 9 / 12))
    draws = [drawn(seed, trend, sources=sources) for seed in range(10 if sources else 50)]
    models = [fit(known) for known, _ in draws]
    costs = [model.assessment_.time_cost for model in models]
    # The target's few rows alone are shrunk further towards no drift.
    tolerance = 0.25 if sources else 0.5
    assert np.mean([cost.model.mean for cost in costs]) == pytest.approx(truth, rel=tolerance)
    held = [holds(model, later) for model, (_, later) in zip(models, draws, strict=True)]
    assert np.mean(held) >= 0.8
    guessed = np.log((3 + 9 * (0.75**2 + 1 / 48)) / (3 + 9 / 12))  # a and b add 2 to its loss
    assert np.mean([cost.constant.mean for cost in costs]) == pytest.approx(guessed, rel=tolerance)


def test_a_large_cost_dilutes_the_labelled_periods_error(drifting):
    found = drifting[2].assessment_
    dated, same = (
        np.log(one[MSE].high / one[MSE].low) for one in (found.metrics, found.same_period_metrics)
    )
    of_cost = 2 * 1.645 * found.time_cost.model.deviation
    assert of_cost < dated < np.hypot(of_cost, 0.8 * same)


def test_with_no_drift_the_figures_stay_near_the_undated_ones():
    for seed in range(4):
        found = fit(drawn(seed)[0]).assessment_
        dated = found.metrics[MSE]
        assert dated.estimate == pytest.approx(found.same_period_metrics[MSE].estimate, rel=0.25)
        assert dated.high / dated.low < 3.5


def test_chance_alone_is_no_drift_of_a_rare_event():
    for seed in range(4):
        known, _ = drawn(seed)
        event = np.random.default_rng(seed + 99).random(len(known)) < expit(known["a"] - 3.5)
        model = fit(known, kind=TransferClassifier, y=event)
        assert abs(model.assessment_.time_cost.model.mean) < 0.25


def test_a_date_changes_no_prediction_and_widens_every_interval(drifting):
    known, later, model = drifting
    plain = fit(known, date=None)
    X = later[["a", "b"]]
    assert plain.assessment_.time_cost is None
    assert model.assessment_.same_period_metrics == plain.assessment_.metrics
    assert model.assessment_.left_out_metrics == plain.assessment_.left_out_metrics
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    assert later["y"].between(*plain.predict_interval(X).T).mean() < 0.6
    assert later["y"].between(*model.predict_interval(X).T).mean() > 0.8
    found = model.assessment_.metrics
    assert found["root_mean_squared_error"].high ** 2 == pytest.approx(found[MSE].high)
    assert found["bias"].low < np.mean(model.predict(X) - later["y"])
    assert found["r_squared"].low < model.score(X, later["y"]) < found["r_squared"].high


@pytest.mark.parametrize(("source_days", "low", "high"), [(DAYS, 0.7, 3), (1.5 * DAYS, -0.3, 0.5)])
def test_the_days_effects_are_lost_unless_the_sources_run_on(source_days, low, high):
    shocks = 2 * np.random.default_rng(0).normal(size=2 * DAYS)
    known, later = drawn(0, lambda day: shocks[day // 7], sources=2500, source_days=source_days)
    model = fit(known, ("a", "b", "when"), first_stage="trees", date="when")
    assert low < model.assessment_.time_cost.model.mean < high
    assert holds(model, later)
    mine = known[known["site"] == "mine"]
    again = TransferRegressor(first_stage="trees", n_jobs=1)
    again.fit(mine[["a", "b", "when"]], mine["y"], summaries=[model.sources_], date="when")
    assert again.assessment_.time_cost.backtests == ["target"]
    assert low < again.assessment_.time_cost.model.mean < high


@pytest.mark.parametrize("period", ["week", "calendar month", "year", "day"])
def test_a_backtest_meets_a_new_period_as_a_prediction_would(period):
    rows = Rows.of(np.arange(1200.0)[:, None])
    last = 500
    factor = Factor(0, period)
    keys = np.unique(factor.values(rows)).astype(int)
    effects = np.random.default_rng(0).normal(size=(len(keys), 1))
    seen = keys <= factor.values(rows)[last]
    effects -= effects[np.searchsorted(keys, factor.values(rows)[: last + 1])].mean()
    whole, then = (
        TargetEncoding(0, "period", (Dummies((factor,), keys[own]),), (effects[own],))
        for own in (slice(None), seen)
    )
    lost = _unknown_effects(whole, rows, rows.take(slice(last + 1)), Known(0, 0, last))
    np.testing.assert_allclose(whole.values(rows) - lost, then.values(rows), atol=1e-12)


def test_drift_is_a_doubt_until_a_date_is_given(drifting):
    known, later, _ = drifting
    columns = ["a", "b", "when"]
    plain = fit(known, columns, date=None)
    dated = fit(known, columns, date="when")
    assert plain.assessment_.advice.startswith("The label drifts")
    assert "date=" in plain.assessment_.doubts[0]
    assert not dated.assessment_.doubts and not dated.assessment_.warnings
    assert "the next 6 months" in dated.assessment_.advice
    assert plain.extrapolated(later[columns]).mean() > 0.9
    assert dated.extrapolated(later[columns]).mean() < 0.1
    assert dated.extrapolated(later[columns].assign(when=pd.Timestamp("2023-01-01"))).all()


def test_the_cost_is_shown_and_saved(drifting, tmp_path):
    _, later, model = drifting
    found = model.assessment_
    assert "Time adds" in str(found) and "What time costs" in found.to_html()
    assert json.loads(json.dumps(found.to_dict()))["time_cost"]["model"]["mean"] > 0
    model.save(tmp_path / "model.lautum")
    X = later[["a", "b"]]
    for copy in (load(tmp_path / "model.lautum"), pickle.loads(pickle.dumps(model))):
        assert copy.assessment_.to_dict() == found.to_dict()
        np.testing.assert_allclose(copy.predict_interval(X), model.predict_interval(X))


def test_every_outcome_takes_a_date(drifting):
    known, later, _ = drifting
    rng = np.random.default_rng(0)
    event = rng.random(len(known)) < expit(2 * (known["y"] - 1.5))
    times = rng.exponential(np.exp(-known["y"]))
    follow_up = pd.DataFrame({"time": times.clip(max=1), "event": times < 1})
    models = [
        fit(known, kind=TransferClassifier, y=event),
        fit(known, kind=TransferClassifier, y=np.digitize(known["y"], [0.5, 2.5])),
        fit(known, kind=TransferSurvival, y=follow_up),
        fit(
            known,
            kind=lambda **given: TransferRegressor(loss="poisson", **given),
            y=rng.poisson(np.exp(known["y"] / 2)),
        ),
    ]
    for found in (model.assessment_ for model in models):
        assert found.time_cost.backtests == ["target", "sources"]
        for name, later_figure in found.metrics.items():
            assert later_figure.low <= later_figure.estimate <= later_figure.high
            same = found.same_period_metrics[name]
            assert later_figure.high - later_figure.low > same.high - same.low
    binary = models[0]
    happened = rng.random(len(later)) < expit(2 * (later["y"] - 1.5))
    loss = log_loss(happened, binary.predict_proba(later[["a", "b"]]))
    assert binary.assessment_.same_period_metrics["log_loss"].high < loss
    assert loss < binary.assessment_.metrics["log_loss"].high
    plain = fit(known, kind=TransferClassifier, y=event, date=None)
    widths = [np.diff(one.predict_interval(later[["a", "b"]])) for one in (binary, plain)]
    assert (widths[0] > widths[1]).all()
    binary.threshold = 0.3
    found = binary.assessment_
    assert found.metrics["error_rate"].estimate > found.left_out_metrics["error_rate"].estimate


def test_dates_may_be_texts_or_numbers_and_rows_may_be_in_any_order(drifting):
    known, _, model = drifting
    cost = model.assessment_.time_cost
    assert fit(known, date=known["when"].dt.strftime("%Y-%m-%d")).assessment_.time_cost == cost
    assert fit(known[::-1]).assessment_.time_cost == cost
    years = fit(known, date=2010 + (known["when"].dt.month - 1) // 2).assessment_.time_cost
    assert (years.period, years.in_days) == (3, False)
    assert years.model.mean == pytest.approx(cost.model.mean, rel=0.3)


def test_groups_weights_and_missing_dates(drifting):
    known, later, _ = drifting
    days = known["when"].dt.day_of_year.astype(float)
    days[::10] = np.nan
    days[len(days) - 1] = 99_999_999
    weights = np.arange(len(known)) % 4
    with pytest.warns(LautumWarning, match="missing, or far from all the others, for 50 labelled"):
        model = fit(known, date=days, groups=known.index // 2, sample_weight=weights)
    assert model.assessment_.time_cost.period == pytest.approx(DAYS / 2, rel=0.15)
    assert holds(model, later)


def test_a_target_with_one_date_or_no_label_goes_by_the_sources(drifting):
    known, *_ = drifting
    mine = known["site"] == "mine"
    for given in ({"date": known["when"].dt.quarter.mask(mine, 4)}, {"y": known["y"].mask(mine)}):
        found = fit(known, **given).assessment_
        assert found.time_cost.backtests == ["sources"]
        assert "time" in str(found).lower()


def test_dates_that_show_nothing_are_said_to():
    known, _ = drawn(0, sources=0, rows=20)
    assert "too few distinct dates" in str(fit(known, date=[1] * 19 + [2]).assessment_)
    for date, message in [
        ([2020] * 20, "the same date"),
        ([None] * 20, "No labelled target row has a date"),
        (["spring", "autumn"] * 10, "row 0 has 'spring'"),
        ([1, 2], "inconsistent numbers"),
        ("day", "X has no column 'day'"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(known, date=date)


@pytest.mark.parametrize("columns", [("a", "b", "when"), ("a", "b")])
def test_the_command_gives_what_python_does(drifting, tmp_path, monkeypatch, columns):
    known, *_ = drifting
    monkeypatch.chdir(tmp_path)
    known.to_csv("all.csv", index=False)
    command = "fit all.csv --label y --domain site --target-domain mine --first-stage linear --json"
    command += " --date when" + " --drop when" * ("when" not in columns)
    found = json.loads(CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout)
    expected = fit(known, columns).assessment_.to_dict()
    assert found["time_cost"]["model"] == pytest.approx(expected["time_cost"]["model"])
    assert found["columns"] == expected["columns"]


def test_every_site_gets_the_figures_of_its_own_dated_fit(tmp_path, monkeypatch):
    known, _ = drawn(0, trend, sources=300)
    monkeypatch.chdir(tmp_path)
    known.to_csv("all.csv", index=False)
    estimator = TransferRegressor(first_stage="linear", n_jobs=1)
    given = {"X": known[["a", "b"]], "y": known["y"], "sample_domain": known["site"]}
    plain = fit_sites(estimator, **given)
    dated = fit_sites(estimator, **given, date=known["when"])
    assert dated.models["mine"].assessment_.metrics == fit(known).assessment_.metrics
    assert (dated.table["updated"] > 1.2 * plain.table["updated"]).all()
    assert dated.new_site[MSE].estimate > 1.5 * plain.new_site[MSE].estimate
    assert dated.heterogeneity == plain.heterogeneity
    assert "next 6 months" in " ".join(str(dated).split())
    command = "sites all.csv --label y --domain site --first-stage linear --date when --drop when"
    found = CliRunner().invoke(app, [*command.split(), "--json"], catch_exceptions=False)
    errors = [site["updated"] for site in json.loads(found.stdout)["table"]]
    assert errors == pytest.approx(list(dated.table["updated"]))


def test_past_ten_sites_a_date_is_still_backtested_on_the_others():
    known, _ = drawn(0, trend, sources=250)
    site = np.arange(len(known)) % 11
    estimator = TransferRegressor(first_stage="linear", n_jobs=1)
    y = known["y"].mask(site == 0)
    fits = fit_sites(estimator, known[["a", "when"]], y, sample_domain=site, date="when")
    assert all("sources" in one.assessment_.time_cost.backtests for one in fits.models.values())
    assert not any("drifts" in warning for warning in fits.warnings)


def test_a_date_in_digits_or_in_an_ordered_categorical_is_that_date(drifting):
    known, later, _ = drifting
    when = known["when"] + pd.Timedelta(days=200)  # across a new year
    months = when.dt.to_period("M").dt.to_timestamp()
    years = 2000 + when.dt.quarter**2
    digits = when.dt.strftime("%Y%m%d").astype(int)
    for written, meant in (
        (digits, when),
        (digits.mask(known.index % 4 == 0, 0), when.mask(known.index % 4 == 0)),
        (when.dt.strftime("%Y%m"), months),
        (pd.Categorical(months, ordered=True), months),
        (pd.Categorical(years, ordered=True), years),
        (when - when.min(), when),
    ):
        ours, theirs = (fit(known, date=one).assessment_.time_cost for one in (written, meant))
        assert (ours.period, ours.in_days) == (theirs.period, theirs.in_days)
        assert ours.model.mean == pytest.approx(theirs.model.mean)
    for counted in (202100 + when.dt.month, 20200100 + when.dt.day_of_year):
        assert not fit(known, date=counted).assessment_.time_cost.in_days
    model = fit(known.assign(when=digits), ("a", "b", "when"), date="when")
    assert model.extrapolated(later[["a", "b"]].assign(when=20221101)).mean() < 0.1


@pytest.mark.parametrize("code", [pd.Timestamp("1900-01-01"), pd.Timestamp("1970-01-01"), -999])
def test_a_common_code_for_an_unknown_date_is_no_date(drifting, code):
    known, *_ = drifting
    when = known["when"].dt.day_of_year if code == -999 else known["when"]
    unknown = known.index % 5 == 0
    with pytest.warns(LautumWarning, match="for 196 labelled rows"):
        found = fit(known, date=when.mask(unknown, code)).assessment_.time_cost
    assert found == fit(known, date=when.mask(unknown)).assessment_.time_cost


def test_a_bad_date_is_refused_under_its_columns_name(drifting):
    known, *_ = drifting
    with pytest.raises(InputError, match="row 8, column 'when': 'soon'"):
        fit(known, date=known["when"].astype(str).mask(known.index == 8, "soon"))
