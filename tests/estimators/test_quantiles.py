"""Each row's own interval and quantiles, against distributions that are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

import lautum
from lautum import TransferClassifier, TransferRegressor, TransferSurvival
from lautum.outcomes.residual_shape import shrunk_quantiles
from lautum.outcomes.residuals import LeftOut, fit_residuals
from lautum.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
STORAGE = Path(__file__).parents[1] / "storage"


def table(rng, rows):
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 2)), columns=["a", "b"])
    return X.assign(kind=rng.choice(["calm", "wild"], rows))


def law(X, noise=1.0):
    """Skewed noise, which is four times as large for one kind of row."""
    scale = noise * np.where(X["kind"] == "wild", 2.0, 0.5)
    return stats.gamma(3, loc=3 * X["a"].to_numpy() - 3 * scale, scale=scale)


def chance_inside(distribution, ends):
    return distribution.cdf(ends[:, 1]) - distribution.cdf(ends[:, 0])


@pytest.fixture(scope="module")
def new():
    return table(np.random.default_rng(1), 500)


@pytest.fixture(scope="module")
def borrowed():
    rng = np.random.default_rng(0)
    X = table(rng, 1240)
    domain = np.repeat(["ours", "p", "q", "r"], [40, 400, 400, 400])
    model = TransferRegressor(target_domain="ours", n_jobs=1)
    return model.fit(X, law(X).rvs(random_state=rng), sample_domain=domain)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_quiet_and_noisy_rows_are_both_covered_at_any_level(borrowed, new, level):
    inside = pd.Series(chance_inside(law(new), borrowed.predict_interval(new, level=level)))
    slack = 0.3 * np.sqrt(level * (1 - level))
    np.testing.assert_allclose(inside.groupby(new["kind"]).mean(), level, atol=slack)


def test_quantiles_are_lopsided_in_the_order_given_and_agree_with_intervals(borrowed, new):
    high, low, median = borrowed.predict_quantiles(new, [0.95, 0.05, 0.5]).T
    np.testing.assert_allclose(np.column_stack([low, high]), borrowed.predict_interval(new))
    truth = stats.gamma(3).ppf([0.05, 0.5, 0.95])
    lopsided = np.mean((high - median) / (median - low))
    assert lopsided == pytest.approx((truth[2] - truth[1]) / (truth[1] - truth[0]), rel=0.2)
    many = borrowed.predict_quantiles(new, [1e-12, *np.linspace(0.001, 0.999, 200), 1 - 1e-12])
    assert np.isfinite(many).all() and (np.diff(many) >= 0).all()
    assert borrowed.predict_quantiles(new[:0], 0.5).shape == (0, 1)


def test_a_loaded_model_gives_the_same_quantiles(borrowed, new, tmp_path):
    borrowed.save(tmp_path / "model")
    each = (
        one.predict_quantiles(new, [0.1, 0.7])
        for one in (borrowed, lautum.load(tmp_path / "model"))
    )
    np.testing.assert_array_equal(*each)


def test_the_saved_shape_does_not_show_one_rows_residual():
    """Moving two residuals towards each other, within their bin of five, changes nothing."""
    residuals = np.sort(np.random.default_rng(0).normal(size=20))
    moved = residuals.copy()
    moved[-2:] = moved[-2:].mean()
    rows = Rows.of(np.empty((20, 0)))
    prior = np.linspace(-5, 5, 41)
    shapes = (shrunk_quantiles(one, rows, 20, prior, 0) for one in (residuals, moved))
    np.testing.assert_allclose(*shapes, atol=1e-12)


def test_saved_sources_serve_other_columns_and_units(borrowed, new, tmp_path):
    borrowed.sources_.save(tmp_path / "sources")
    rng = np.random.default_rng(2)

    def other(X):
        return X[["kind", "a"]].assign(kind=X["kind"].str.upper(), more=rng.random(len(X)))

    X = table(rng, 40)
    model = TransferRegressor(n_jobs=1)
    y = 1000 * law(X).rvs(random_state=rng)
    model.fit(other(X), y, summaries=[lautum.load(tmp_path / "sources")]).save(tmp_path / "model")
    ends = lautum.load(tmp_path / "model").predict_interval(other(new)) / 1000
    widths = pd.Series(np.ptp(ends, axis=1)).groupby(new["kind"]).mean()
    assert widths["wild"] > 2.5 * widths["calm"]
    assert chance_inside(law(new), ends).mean() > 0.8


@pytest.mark.parametrize("noise", [0.2, 5.0])
def test_a_target_far_quieter_or_noisier_than_its_sources_is_covered(borrowed, new, noise):
    rng = np.random.default_rng(3)
    inside = []
    for _ in range(16):
        X = table(rng, 30)
        y = law(X, noise).rvs(random_state=rng)
        model = TransferRegressor(strategies=["two_stage"], n_jobs=1)
        model.fit(X, y, summaries=[borrowed.sources_])
        inside.append(chance_inside(law(new, noise), model.predict_interval(new)).mean())
    assert 0.84 < np.mean(inside) < 0.96


def test_with_no_labels_the_sources_give_each_row_its_spread(borrowed, new):
    model = TransferRegressor().fit(new, np.full(len(new), np.nan), summaries=[borrowed.sources_])
    inside = pd.Series(chance_inside(law(new), model.predict_interval(new, level=0.8)))
    np.testing.assert_allclose(inside.groupby(new["kind"]).mean(), 0.8, atol=0.06)


@pytest.mark.parametrize("options", [{"strategies": ["target_only"]}, {"first_stage": "linear"}])
def test_a_model_that_is_not_to_use_the_sources_trees_has_none(borrowed, new, options):
    model = TransferRegressor(**options)
    model.fit(new[:30], law(new[:30]).rvs(random_state=0), summaries=[borrowed.sources_])
    assert model._predictor.model.scale_trees is None


def test_costs_with_no_sources_are_lopsided_and_wider_where_dearer():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, (1300, 1))
    costs = stats.lognorm(0.6, scale=x[:, 0])
    model = TransferRegressor(first_stage="linear").fit(x[:300], costs.rvs(random_state=rng)[:300])
    ends = model.predict_interval(x)
    by_size = pd.Series(chance_inside(costs, ends)).groupby(pd.qcut(x[:, 0], 3, labels=False))
    np.testing.assert_allclose(by_size.mean(), 0.9, atol=0.05)
    below, above = np.abs(ends - model.predict(x)[:, None]).T
    assert (above > 1.3 * below).all()
    assert model.predict_quantiles(x, 1e-6).min() >= 0


def test_a_dozen_labels_that_are_never_negative_give_no_negative_quantile():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12, 1))
    model = TransferRegressor(first_stage="linear").fit(x, rng.lognormal(size=12))
    assert model.predict_interval(x, level=0.999).min() == 0


def test_quantiles_of_counts_are_near_poissons_at_any_exposure():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1))
    exposure = rng.uniform(5, 100, 400)
    counts = stats.poisson(exposure * np.exp(x[:, 0] / 3))
    model = TransferRegressor(loss="poisson", first_stage="linear")
    model.fit(x, counts.rvs(random_state=rng), exposure=exposure)
    wanted = np.array([0.05, 0.5, 0.95])
    found = model.predict_quantiles(x, wanted, exposure=exposure)
    assert np.mean(np.abs(found - counts.ppf(wanted[:, None]).T) / counts.std()[:, None]) < 0.15


def test_weights_say_whose_residuals_count():
    rng = np.random.default_rng(0)
    quiet = np.arange(2000) < 1000
    residuals = rng.normal(0, np.where(quiet, 1, 10))
    rows = Rows.of(np.empty((2000, 0)), residuals, weight=np.where(quiet, 1.999, 0.001))
    zeros = np.zeros(2000)
    found = fit_residuals(LeftOut(rows, zeros, residuals, zeros))
    scores = np.array([-1.5, 0, 1.5])
    np.testing.assert_allclose(found.at(scores, zeros[:1], 0.0)[0], scores, atol=0.15)


def test_the_dispersion_widens_an_interval_as_its_root(borrowed, new):
    model = borrowed._predictor.model
    model = replace(model, spread=0 * model.spread)
    wider = replace(model, dispersion=4 * model.dispersion)
    ends = [one.predict(borrowed._rows(new), interval=True).interval for one in (model, wider)]
    np.testing.assert_allclose(np.ptp(ends[1], axis=1), 2 * np.ptp(ends[0], axis=1))


def test_a_probabilitys_interval_is_normal_in_log_odds_at_any_level(new):
    events = np.random.default_rng(0).random(len(new)) < 0.4 + 0.3 * new["a"]
    model = TransferClassifier(first_stage="linear").fit(new, events)
    usual, half = (np.ptp(logit(model.predict_interval(new, level=p)), axis=1) for p in (None, 0.5))
    np.testing.assert_allclose(half / usual, stats.norm.ppf(0.75) / stats.norm.ppf(0.95))


def test_a_risks_interval_takes_a_level(new):
    times = np.random.default_rng(0).exponential(np.exp(new["a"][:80]))
    y = pd.DataFrame({"time": times.clip(max=2), "event": times < 2})
    model = TransferSurvival(first_stage="linear").fit(new[:80], y)
    usual, half = (np.ptp(model.predict_interval(new, level=p), axis=1) for p in (None, 0.5))
    assert (half < usual).all()


@pytest.mark.parametrize("folder", ["format_1", "format_2"])
def test_an_older_model_takes_its_residuals_for_normal(folder):
    model = lautum.load(STORAGE / folder / "trees.lautum")
    columns = model._predictor.model.columns
    X = pd.DataFrame({one.name: [one.categories[0] if one.categories else 1.0] for one in columns})
    low, high = model.predict_interval(X)[0]
    normal = stats.norm((low + high) / 2, (high - low) / 2 / stats.norm.ppf(0.95))
    np.testing.assert_allclose(model.predict_interval(X, level=0.6)[0], normal.interval(0.6))
    np.testing.assert_allclose(model.predict_quantiles(X, [0.3])[0], normal.ppf(0.3))


@pytest.mark.parametrize("bad", [0, 1, 90, np.nan, "high", True, [0.5, 0.9]])
def test_what_is_no_probability_is_refused(borrowed, new, bad):
    with pytest.raises(ValueError, match="level must lie between 0 and 1"):
        borrowed.predict_interval(new, level=bad)
    with pytest.raises(ValueError, match="quantiles must lie between 0 and 1"):
        borrowed.predict_quantiles(new, [0.5, bad])


@pytest.mark.parametrize("frailty", [0.0, 0.4])
def test_a_counts_interval_holds_at_thirty_times_the_fits_exposure(frailty, tmp_path):
    rng = np.random.default_rng(0)

    def counts(rows, times):
        X = rng.normal(size=(rows, 2))
        exposure = times * rng.uniform(0.5, 2, rows)
        rate = 3 * np.exp(0.4 * X[:, 0] + frailty * rng.normal(size=rows))
        return X, rng.poisson(rate * exposure), exposure

    held = []
    for _ in range(6):
        X, y, exposure = counts(80, 1)
        model = TransferRegressor(loss="poisson", first_stage="linear").fit(X, y, exposure=exposure)
        model.save(tmp_path / "model")
        X, y, exposure = counts(1000, 30)
        low, high = lautum.load(tmp_path / "model").predict_interval(X, exposure=exposure).T
        held.append(np.mean((low <= y) & (y <= high)))
    assert 0.87 < np.mean(held) < 0.999
