"""A site with no labels, unlabelled rows, the sources' model unchanged, and saved sources."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lautum
from lautum import SourceSummary, TransferClassifier, TransferRegressor, fit_sites

QUICK = {"target_domain": 0, "first_stage": "linear"}


def registry(sites=5, rows=60, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(sites), rows)
    X = pd.DataFrame(rng.normal(size=(len(site), 3)), columns=["a", "b", "c"])
    y = X["a"] - X["b"] + rng.normal(0, 0.4, sites)[site] + rng.normal(size=len(site))
    return X, y, site


def test_with_no_labels_the_model_is_the_sources_whatever_the_targets_labels():
    X, y, site = registry()
    new = TransferRegressor(**QUICK).fit(X, y.where(site != 0), sample_domain=site)
    unchanged = TransferRegressor(strategies=["source_only"], **QUICK)
    unchanged.fit(X, y + 3 * (site == 0), sample_domain=site)
    np.testing.assert_allclose(new.predict(X), unchanged.predict(X))
    assert (new.assessment_.target_rows, new.assessment_.unlabelled_rows) == (0, 60)
    assert "This is a forecast" in str(new.assessment_)
    with pytest.raises(ValueError, match="No row is in the target domain"):
        clone(new).set_params(target_domain=9).fit(X, y, sample_domain=site)


def test_the_forecast_holds_a_new_sites_loss():
    held = []
    for seed in range(40):
        X, y, site = registry(seed=seed)
        model = TransferRegressor(**QUICK).fit(X, y.where(site != 0), sample_domain=site)
        forecast = model.assessment_.metrics["squared_error"]
        loss = np.mean((model.predict(X[site == 0]) - y[site == 0]) ** 2)
        held.append(forecast.low <= loss <= forecast.high)
    assert 0.8 <= np.mean(held) < 1


def test_two_sources_give_no_forecast():
    X, y, site = registry(sites=3)
    model = TransferClassifier(**QUICK).fit(X, (y > 0).where(site != 0), sample_domain=site)
    assert np.isnan(model.assessment_.metrics["log_loss"].estimate)
    assert "no forecast" in str(model.assessment_)


def test_unlabelled_rows_show_the_shift_and_an_unfair_sample(warning):
    X, y, site = registry(rows=200)
    X.loc[site == 0, "c"] += 1.5
    chosen = (site != 0) | (X["a"] > 1)
    model = TransferRegressor(**QUICK).fit(X, y.where(chosen), sample_domain=site)
    shift = model.assessment_.shift.set_index("column")["shift"]
    assert shift.index[0] == "c" and shift["c"] == pytest.approx(1.5, abs=0.2)
    assert shift["a"] < 0.2
    warning(model, "unlike its unlabelled", "'a'")
    fair = clone(model).fit(X, y.where(np.arange(len(y)) >= 170), sample_domain=site)
    assert not any("unlike" in text for text in fair.assessment_.warnings)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_saved_sources_serve_as_their_rows_do(classes, tmp_path):
    X, y, site = registry(sites=4, rows=70)
    y = pd.qcut(y, classes, labels=False) if classes else y
    model = (TransferClassifier if classes else TransferRegressor)(target_domain=0)
    model.fit(X, y, sample_domain=site).sources_.save(tmp_path / "sources")
    own = site == 0
    later = clone(model).fit(X[own], y[own], summaries=[lautum.load(tmp_path / "sources")])
    ours, theirs = (one.assessment_ for one in (later, model))
    first = next(iter(ours.metrics))
    assert ours.metrics[first].estimate == pytest.approx(theirs.metrics[first].estimate, rel=0.05)
    assert list(ours.sources["source"]) == ["1", "2", "3"]


def test_saved_sources_hold_nothing_of_the_target(tmp_path):
    X, y, site = registry(sites=3, rows=110)
    files = []
    for rows in (slice(0, None), slice(70, None)):
        model = TransferRegressor(target_domain=0).fit(X[rows], y[rows], sample_domain=site[rows])
        model.sources_.save(tmp_path / "sources")
        files.append((tmp_path / "sources").read_bytes())
    assert files[0] == files[1]


def test_a_refit_without_the_sources_warns_and_a_model_is_no_source(warning):
    X, y, site = registry()
    model = TransferRegressor(**QUICK).fit(X, y, sample_domain=site)
    with pytest.raises(ValueError, match="sources_"):
        clone(model).fit(X[:30], y[:30], summaries=[model])
    warning(model.set_params(target_domain=None).fit(X[:30], y[:30]), "forgotten", "sources_")


def test_a_model_of_ones_own_is_compared_with_the_updated_one():
    X, y, _ = registry()
    own = FrozenEstimator(LinearRegression().fit(X[60:], y[60:] + 2))
    found = TransferRegressor(first_stage=own).fit(X[:25], y[:25]).assessment_
    loss = np.mean((own.predict(X[:25]) - y[:25]) ** 2)
    assert found.baselines["source_only"]["squared_error"].estimate == pytest.approx(loss)
    assert found.update_verdict == "update"
    assert "your LinearRegression" in str(found) and "nothing to borrow" not in str(found)


def test_the_domain_column_passes_through_a_pipeline():
    X, y, site = registry()
    scaling = make_column_transformer((StandardScaler(), ["a"]), remainder="passthrough")
    pipeline = make_pipeline(scaling, TransferRegressor(domain_column="site", **QUICK))
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(X.assign(site=site), y)
    pipeline.set_output(transform="pandas").fit(X.assign(site=site), y)
    assert pipeline[-1].assessment_.target_rows == 60


def test_a_few_sites_are_a_loop_of_fits():
    X, y, site = registry(sites=4)
    site[-2:] = 10
    fits = fit_sites(TransferRegressor(first_stage="linear"), X, y, sample_domain=site)
    assert list(fits.table["site"]) == [0, 1, 2, 3, 10]
    assert fits.table["note"].iloc[-1] == "too few rows for an estimate"
    alone = TransferRegressor(**QUICK).fit(X, y, sample_domain=site)
    np.testing.assert_allclose(fits.predict(X, sample_domain=site)[:60], alone.predict(X[:60]))
    assert fits.new_site["squared_error"].low < 1.3 < fits.new_site["squared_error"].high
    assert "forest" in fits.to_html() and len(fits.to_dict()["table"]) == 5


def test_among_many_sites_no_row_is_scored_by_what_saw_its_label():
    X, y, site = registry(sites=12, rows=15)
    changed = y.mask(y.index == 20, y + 2)
    one, other = (
        fit_sites(TransferRegressor(first_stage="linear"), X, labels, sample_domain=site)
        .models[1]
        .assessment_.left_out["prediction"]
        for labels in (y, changed)
    )
    # The wide prior of a site's own level is centred on its labels' mean.
    assert abs(one[20] - other[20]) < 0.001 < 0.02 < abs(one[21] - other[21])


@pytest.mark.parametrize("stage", ["linear", "trees"])
@pytest.mark.parametrize("task", ["two classes", "three classes", "count"])
def test_small_sites_without_events_do_not_drag_the_risk_down(task, stage):
    X, _, site = registry(41, 30)
    rng = np.random.default_rng(1)
    chance = 0.03 * np.exp(X["a"] / 2)
    events = rng.random(len(X)) < chance
    y = 2.0 * events if task != "count" else 1.0 * events
    if task == "three classes":
        y = y.where(events, rng.integers(2, size=len(X)))
    model = TransferRegressor(loss="poisson") if task == "count" else TransferClassifier()
    model.set_params(target_domain=0, first_stage=stage).fit(
        X, y.where(site > 0), sample_domain=site
    )
    risks = model.predict(X) if task == "count" else model.predict_proba(X)[:, -1]
    assert risks.mean() == pytest.approx(events[site > 0].mean(), rel=0.15)
    if task == "two classes":
        forecast = model.assessment_.metrics["log_loss"].estimate
        expected = -np.mean(chance * np.log(risks) + (1 - chance) * np.log1p(-risks))
        assert forecast == pytest.approx(expected, rel=0.2)


def test_a_fit_from_saved_sources_says_when_their_figures_do_not_hold(warning):
    X, y, site = registry()
    saved = [TransferRegressor(**QUICK).fit(X, y.where(site > 0), sample_domain=site).sources_]
    model = TransferRegressor(first_stage="linear")
    own = X[site == 0]
    assert not [
        said for said in model.fit(own, summaries=saved).assessment_.warnings if "above" in said
    ]
    warning(model.fit(own.drop(columns="a"), summaries=saved), "'a'", "above the forecast")
    warning(model.fit(own.assign(a=np.nan), summaries=saved), "'a'", "above the forecast")
    warning(model.fit(own.assign(a=own["a"] + 9), summaries=saved), "outside", "above the forecast")
    warning(model.fit(own.assign(a=own["a"] * 100), summaries=saved), "'a'", "multiplied by 100")
    with pytest.raises(ValueError, match="seen its labels"):
        model.fit(X[site == 1], y[site == 1], summaries=saved)


def test_one_sites_units_leave_the_others_of_its_fold_alone():
    X, y, site = registry(12)
    model = TransferRegressor(first_stage="linear")
    odd = X.assign(b=X["b"].where(site != 11, 100 * X["b"]))
    before, after = (fit_sites(model, one, y, sample_domain=site).table for one in (X, odd))
    np.testing.assert_allclose(after["source_only"], before["source_only"], rtol=0.1)


def test_categories_that_no_label_shows_are_not_called_free_text(warning):
    X = registry()[0].assign(ward=["north", "south", "east"] * 100)
    printed = SourceSummary.from_coefficients({"intercept": 0, "a": 1}, task="regression", rows=99)
    model = TransferRegressor().fit(X, summaries=[printed])
    warning(model, "'ward'", "No source names")
