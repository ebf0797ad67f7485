"""Survival's AUC, net benefit and tests of proportional hazards, beside other libraries."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import TransferSurvival
from lautum.outcomes.proportional_hazards import Spells, proportional_hazards_table, trend_statistic

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows, seed=0, *, crossing=False):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=rows), "arm": rng.choice(["new", "old"], rows)})
    shape = np.where(X["arm"] == "new", 2.0, 0.8) if crossing else 1.3
    time = (rng.exponential(size=rows) / np.exp(0.7 * X["a"])) ** (1 / shape)
    end = rng.uniform(0, 3, rows)
    return X, pd.DataFrame({"event": time <= end, "time": np.minimum(time, end)})


def spells_of(y, entry=-np.inf):
    ones = np.ones(len(y))
    return Spells(
        entry * ones, y["time"].to_numpy(), y["event"].to_numpy(), ones, np.arange(len(y))
    )


def terms_of(X):
    return 1.0 * (X[["arm"]] == "new").to_numpy(), X[["a"]].to_numpy()


@pytest.fixture(scope="module")
def model():
    return TransferSurvival(horizon=1, first_stage="linear").fit(*cohort(300, crossing=True))


def test_the_auc_and_net_benefit_are_those_from_scikit_survival(model):
    metrics = pytest.importorskip("sksurv.metrics")
    from sksurv.nonparametric import kaplan_meier_estimator

    def auc(y, risks):
        y = y.to_records(index=False)
        return metrics.cumulative_dynamic_auc(y, y, risks, [1.0])[0][0]

    def risk(y):
        times, survival = kaplan_meier_estimator(y["event"], y["time"])
        return 1 - survival[times <= 1][-1]

    left_out = model.assessment_.left_out["prediction"].to_numpy()
    wanted = auc(cohort(300, crossing=True)[1], left_out)
    assert model.assessment_.metrics["auc"].estimate == pytest.approx(wanted, abs=0.01)
    X, y = cohort(3000, 1, crossing=True)
    risks = model.predict(X)
    found = model.evaluate(X, y)
    assert found.metrics["auc"].estimate == pytest.approx(auc(y, risks), abs=3e-4)
    for row in found.thresholds.query("threshold in (0.3, 0.5, 0.7)").itertuples():
        odds = row.threshold / (1 - row.threshold)
        assert row.net_benefit_all == pytest.approx(risk(y) - (1 - risk(y)) * odds)
        flagged = risks >= row.threshold
        benefit = flagged.mean() * (risk(y[flagged]) - (1 - risk(y[flagged])) * odds)
        assert row.net_benefit == pytest.approx(benefit, abs=0.015)  # Vickers's estimator


def test_crossing_hazards_are_named_in_a_loaded_model_and_its_evaluation(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = lautum.load(tmp_path / "model")
    for found in (loaded.assessment_, loaded.evaluate(*cohort(300, 1, crossing=True))):
        assert "the effect of 'arm' changes over time" in " ".join(str(found).split())
        tests = found.to_dict()["proportional_hazards"]
        assert [one["column"] for one in tests if one["adjusted_p_value"] < 0.05] == ["arm"]
        page = found.to_html()
        assert all(part in page for part in ('id="hazards"', 'id="decisions"', "AUC at horizon"))
    assert "No sign that hazards" in str(loaded.evaluate(*cohort(300, 1)))
    assert "were not checked" in str(loaded.evaluate(*cohort(12, 1)))


def test_the_statistic_is_near_that_of_lifelines():
    """Its figures are from `proportional_hazard_test(..., "rank")`, which averages the variance."""
    for crossing, wanted in ((False, (0.78, 0.739)), (True, (106.736, 0.25))):
        X, y = cohort(600, crossing=crossing)
        arm, a = terms_of(X)
        found = trend_statistic(spells_of(y), arm, a), trend_statistic(spells_of(y), a, arm)
        np.testing.assert_allclose(np.sqrt(found), np.sqrt(wanted), atol=0.3)  # as z scores


def test_with_ties_and_late_entry_it_is_the_score_test_of_statsmodels():
    regression = pytest.importorskip("statsmodels.duration.hazard_regression")
    X, y = cohort(150, crossing=True)
    y["time"] = np.ceil(y["time"] * 5)
    entry = np.floor(np.random.default_rng(1).random(150) ** 3 * y["time"].to_numpy())
    arm, a = terms_of(X)
    spells = spells_of(y, entry)
    # A row for each subject at each time of an event, so that a term can change with time.
    row, step = np.nonzero((entry[:, None] < spells.times) & (spells.times <= spells.exit[:, None]))
    event = spells.event[row] & (spells.exit[row] == spells.times[step])
    ranks = y["time"][y["event"]].rank().groupby(y["time"]).mean().to_numpy()
    x = np.column_stack([a[row], arm[row], arm[row, 0] * ranks[step]])
    null, whole = (
        regression.PHReg(np.ones(len(x)), x[:, :width], event, strata=step, ties="efron")
        for width in (2, 3)
    )
    at = np.append(null.fit().params, 0)
    wanted = whole.score(at) @ np.linalg.solve(-whole.hessian(at), whole.score(at))
    assert trend_statistic(spells, arm, a) == pytest.approx(wanted, rel=2e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_the_check_holds_its_level_also_with_copies_of_each_subject(copies):
    alarms = []
    group = np.repeat(np.arange(80), copies)
    for seed in range(200):
        X, y = (one.iloc[group] for one in cohort(80, seed))
        arm, a = terms_of(X)
        spells = Spells(**vars(spells_of(y)) | {"group": group})
        tests = proportional_hazards_table(spells, a[:, 0], {"arm": arm})
        alarms.append(tests["adjusted_p_value"].min() < 0.05)
    assert 0.02 <= np.mean(alarms) <= 0.08
