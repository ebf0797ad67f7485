"""What is said or kept of one competing cause is not taken from another, and shows no row."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import LautumWarning, TransferSurvival

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows, seed=0):
    """Only cause 2 depends on the columns."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    latent = rng.exponential(2 / np.exp(np.outer(X["a"], [0, 1.5])))
    time, end = latent.min(axis=1), rng.uniform(0.5, 3, rows)
    event = (latent.argmin(axis=1) + 1) * (time <= end)
    return X, pd.DataFrame({"time": np.minimum(time, end), "event": event})


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1, "first_stage": "linear", **parameters})


def test_saved_sources_forecast_the_ranking_of_the_cause_that_is_asked_for():
    X, y = cohort(450)
    site = np.arange(450) % 3
    y.loc[site == 0, "event"] = np.where(np.arange(150) < 10, np.nan, y["event"][site == 0])
    site = np.where(y["event"].isna(), 9, site)
    first = linear(target_domain=9).fit(X, y, sample_domain=site)
    asked = linear(target_domain=9, pos_label=2).fit(X, y, sample_domain=site)
    saved = linear(pos_label=2).fit(X[:10], summaries=[first.sources_])
    for name in ("concordance", "auc"):
        figures = [one.assessment_.metrics[name].estimate for one in (first, asked, saved)]
        assert figures[0] < 0.7 < 0.75 < figures[1]
        assert figures[2] == pytest.approx(figures[1])


def with_one_early_event(y, rows):
    """Return y with cause 2 by the horizon in just one of those rows, and that row."""
    first, *others = np.flatnonzero(rows & (y["event"] == 2) & (y["time"] < 1))
    y.loc[others, "time"] += 1
    return y, first


def test_a_summary_does_not_tell_of_a_cause_with_one_event_by_its_horizon():
    X, y = cohort(200)
    y, _ = with_one_early_event(y, np.ones(200, dtype=bool))
    with pytest.warns(LautumWarning, match="Counted '2' as censoring"):
        summary = lautum.summarize(X, y, task="survival", horizon=1, pos_label=2)
    assert summary.classes == ("1",)
    assert summary.content.moments.cross.shape == (2, 1)
    assert list(linear().fit(*cohort(40, 1), summaries=[summary]).causes_) == [1, 2]


def test_a_summary_whose_causes_are_all_rare_holds_nothing():
    X, y = cohort(60)
    y["event"] = np.append([1, 1, 2, 2, 3, 3], np.zeros(54, dtype=int))
    y.loc[:5, "time"] = 0.5
    assert lautum.summarize(X, y, task="survival", horizon=1).content is None


def test_a_saved_site_with_one_event_of_a_cause_has_no_slopes_of_its_own():
    X, y = cohort(340)
    site = np.repeat(["target", "one", "other", "third"], [40, 100, 100, 100])
    y, _ = with_one_early_event(y, site == "one")
    (saved,) = linear(target_domain="target").fit(X, y, sample_domain=site).sources_.parts
    slopes = {one.name: one.slopes for one in saved.sites}
    np.testing.assert_allclose(slopes["one"], saved.content.moments.slopes())
    assert not np.allclose(slopes["other"], slopes["one"])


def test_the_count_of_one_cause_does_not_give_away_a_withheld_one():
    X, y = cohort(160)
    site = np.repeat(["target", "source"], [60, 100])
    event = [*np.repeat([0, 1, 2], [42, 15, 3]), *np.repeat([0, 1, 2], [68, 30, 2])]
    y = pd.DataFrame({"time": np.where(event, y["time"] % 1, 2), "event": event})
    assessment = linear(target_domain="target").fit(X, y, sample_domain=site).assessment_
    assert list(assessment.counts["events"]) == [15, 30]
    table = assessment.characteristics
    assert table[table["column"] == "event by the time 1"]["rows"].isna().all()


def test_a_later_rows_interval_does_not_depend_on_how_the_causes_are_numbered():
    X, y = cohort(120)
    y["event"] = y["event"].mask((y["event"] == 1) & (np.arange(120) % 4 > 0), 0)
    date = np.random.default_rng(0).uniform(0, 900, 120)
    swapped = y.assign(event=y["event"].map({0: 0, 1: 2, 2: 1}))
    one = linear(pos_label=2).fit(X, y, date=date)
    other = linear(pos_label=1).fit(X, swapped, date=date)
    assert one.assessment_.time_cost.raw_error == pytest.approx(
        other.assessment_.time_cost.raw_error, rel=0.01
    )
    # They still rest on different random draws.
    assert np.abs(one.predict_interval(X) - other.predict_interval(X)).mean() < 0.02


def test_a_short_follow_up_is_calibrated_against_the_incidence_by_then():
    X, y = cohort(200)
    model = linear(horizon=2.5, pos_label=2).fit(X, y)
    X, y = cohort(200, 1)
    y = pd.DataFrame({"time": y["time"].clip(upper=0.5), "event": y["event"] * (y["time"] < 0.5)})
    bins = model.evaluate(X, y).calibration
    by_then = model.predict_incidence(X, [0.5])[:, 1, 0]
    assert bins["predicted"].mean() == pytest.approx(by_then.mean())


def test_the_sites_results_name_their_cause():
    fits = lautum.fit_sites(linear(pos_label=2), *cohort(60), sample_domain=np.arange(60) % 2)
    assert fits.to_dict()["cause"] == 2


def test_a_cause_is_not_recommended_on_the_strength_of_another():
    X, y = cohort(400)
    y["event"] = y["event"].mask(np.arange(400) % 20 == 0, 3)
    known, unknown = (linear(pos_label=cause).fit(X, y).assessment_.advice for cause in (2, 3))
    assert "Use it" in known
    assert "for the causes together" in unknown
    assert "before you rely on the risk of '3'" in unknown
