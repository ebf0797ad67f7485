"""Rows, their saved sources and their summary agree on the risk at any horizon."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import SourceSummary, TransferSurvival

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows, power, seed, *, whole=False):
    """Return Weibull times, whose cumulative hazard is (t / 6) ** power * exp(0.6 a)."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    time = 6 * (rng.exponential(size=rows) / np.exp(0.6 * X["a"])) ** (1 / power)
    end = rng.uniform(2, 16, rows)
    if whole:
        time = np.ceil(time)
        end = np.floor(end)
    return X, pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})


def linear(horizon, **parameters):
    return TransferSurvival(horizon=horizon, first_stage="linear", **parameters)


@pytest.mark.parametrize(("power", "whole"), [(0.5, False), (2, False), (2, True)])
@pytest.mark.parametrize("labelled", [0, 30])
def test_rows_and_their_saved_sources_agree_on_a_later_horizon(power, whole, labelled, tmp_path):
    X, y = cohort(2030, power, seed=labelled, whole=whole)
    own = X.index < 30
    y = y.astype(float).mask(pd.Series(own & (X.index >= labelled)), axis=0)
    times = np.array([2, 5, 8])
    truth = np.exp(-np.outer(np.exp(0.6 * X["a"]), (times / 6) ** power)).mean(axis=0)
    of_rows = linear(8, target_domain=True).fit(X, y, sample_domain=own).predict_survival(X, times)
    for source in (
        linear(3, target_domain=True).fit(X, y, sample_domain=own).sources_,
        lautum.summarize(X[~own], y[~own], task="survival", horizon=3),
    ):
        source.save(tmp_path / "source")
        model = linear(8).fit(X[own], y[own], summaries=[lautum.load(tmp_path / "source")])
        found = model.predict_survival(X, times).mean(axis=0)
        np.testing.assert_allclose(found, of_rows.mean(axis=0), atol=0.025)
        np.testing.assert_allclose(found, truth, atol=0.08 if labelled else 0.03)


def test_an_earlier_horizon_between_two_steps_has_the_risk_of_the_first():
    X, y = cohort(1500, 2, seed=0, whole=True)
    summary = lautum.summarize(X, y, task="survival", horizon=8)
    risk = linear(4.9).fit(X, summaries=[summary]).predict(X)
    truth = 1 - np.exp(-np.exp(0.6 * X["a"]) * (4 / 6) ** 2)
    assert risk.mean() == pytest.approx(truth.mean(), abs=0.025)


@pytest.mark.parametrize("rows", [25, 60, 400])
def test_each_later_figure_rests_on_five_events_and_no_time_is_a_subjects_own(rows):
    X, y = cohort(rows, 1, seed=rows)
    baseline = lautum.summarize(X, y, task="survival", horizon=3).baseline
    events = np.histogram(y["time"][y["event"]], [3, *baseline.later_ends])[0]
    assert len(events) == 1 or events.min() >= 5
    assert (y["time"] >= baseline.followed).sum() >= 5
    assert not y["time"].isin(baseline.later_ends).any()


def test_a_horizon_that_nothing_reaches_is_refused():
    X, y = cohort(200, 1, seed=0)
    with pytest.raises(ValueError, match="all follow-up ends by about"):
        linear(365).fit(X, y)
    summary = lautum.summarize(X, y, task="survival", horizon=3)
    cut = replace(summary.baseline, followed=None, later_ends=(), later_cumulative=())
    with pytest.raises(ValueError, match=r"Make it again.*at most 3"):
        linear(8).fit(X, y, summaries=[replace(summary, baseline=cut)])
    printed = SourceSummary.from_coefficients(
        {"a": 0.6}, task="survival", baseline_survival={3: 0.6}
    )
    with pytest.raises(ValueError, match="baseline survival at a later time"):
        linear(8).fit(X, summaries=[printed])
    assert "carried on" in str(linear(8).fit(X, y, summaries=[printed]).assessment_.warnings)
