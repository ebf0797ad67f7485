"""The event, thresholds, the constant guess, advice, importance and subgroups."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import lautum
from lautum import TransferClassifier, TransferRegressor

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
QUICK = {"target_domain": True, "first_stage": "linear"}


def table(rows=80, seed=0, sources=300):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows + sources, 5)), columns=list("abcde"))
    return X, 1.5 * X["a"] - X["b"], np.arange(len(X)) < rows, rng


def deaths(subgroups=None, level=0.0, **parameters):
    X, signal, own, rng = table(120)
    y = pd.Series(np.where(rng.random(len(X)) < expit(signal + level), "Died", "Survived"))
    model = TransferClassifier(**QUICK, **parameters)
    return model.fit(X, y, sample_domain=own, subgroups=subgroups), X, y


def test_every_figure_is_about_the_event_as_if_it_were_coded_1():
    named, X, y = deaths(pos_label="Died")
    coded = TransferClassifier(**QUICK).fit(X, y == "Died", sample_domain=X.index < 120)
    ours = named.assessment_
    theirs = coded.assessment_
    assert (ours.positive_class, ours.events) == ("Died", (y[:120] == "Died").sum())
    assert "is 'Died' (the event)" in str(ours) and "log-odds of Died" in ours.to_html()
    for name in ("observed_over_expected", "calibration_intercept", "log_loss"):
        assert vars(ours.metrics[name]) == pytest.approx(vars(theirs.metrics[name]), abs=1e-3)
    for name in ("thresholds", "calibration", "coefficients"):
        one, other = (getattr(each, name).select_dtypes(float) for each in (ours, theirs))
        np.testing.assert_allclose(one, other, atol=2e-3)
    np.testing.assert_allclose(named.predict_interval(X), coded.predict_interval(X), atol=0.06)
    np.testing.assert_allclose(named.predict_proba(X), coded.predict_proba(X)[:, ::-1], atol=1e-4)
    with pytest.raises(ValueError, match="'Died', 'Survived'"):
        deaths(pos_label="Dead")


def test_thresholds_are_scikit_learns_on_the_left_out_predictions():
    model, X, _ = deaths(pos_label="Died", threshold=0.33)
    left_out = model.assessment_.left_out
    events = left_out["label"] == "Died"
    risks = left_out["probability_Died"]
    assert 0.33 in list(model.assessment_.thresholds["threshold"])
    for row in model.assessment_.thresholds.itertuples():
        flagged = risks >= row.threshold
        odds = row.threshold / (1 - row.threshold)
        ppv, recall, *_ = metrics.precision_recall_fscore_support(
            events, flagged, average=None, zero_division=np.nan
        )
        found = [row.npv, row.ppv, row.specificity, row.sensitivity]
        np.testing.assert_allclose(found, [*ppv, *recall])
        benefit = (flagged & events).mean() - (flagged & ~events).mean() * odds
        assert row.net_benefit == pytest.approx(benefit)
    assert list(model.predict(X) == "Died") == list(model.predict_proba(X)[:, 0] >= 0.33)


def test_the_constant_is_the_left_out_mean_or_the_commonest_class():
    X, signal, own, _ = table(30)
    found = TransferRegressor(**QUICK).fit(X, signal, sample_domain=own).assessment_
    guessed = cross_val_predict(DummyRegressor(), X[own], signal[own], cv=LeaveOneOut())
    loss = metrics.mean_squared_error(signal[own], guessed)
    assert found.baselines["constant"]["squared_error"].estimate == pytest.approx(loss)
    even = TransferClassifier(**QUICK).fit(X, X.index % 2, sample_domain=own).assessment_
    assert even.baselines["constant"]["error_rate"].estimate == 0.5


def test_noise_is_seldom_called_useful_and_a_signal_mostly_is():
    found = {0: [], 1: []}
    for seed, strength in [(seed, 0) for seed in range(42)] + [(seed, 1) for seed in range(6)]:
        X, signal, own, rng = table(40, seed, 100)
        y = strength * signal + rng.normal(size=len(X))
        kind, y = (TransferClassifier, y > 0.5) if seed % 2 else (TransferRegressor, y)
        advice = kind(**QUICK).fit(X, y, sample_domain=own).assessment_.advice
        found[strength].append(advice.startswith("This model is of use"))
    assert np.mean(found[0]) < 0.05 and np.mean(found[1]) >= 0.9


def test_a_rare_event_is_not_judged_by_the_error_rate():
    text = str(deaths(pos_label="Died", level=-3.5)[0].assessment_)
    assert "Error rate" not in text and text.index("AUC") < text.index("Log loss")


@pytest.mark.parametrize("stage", ["linear", "trees", "own"])
def test_importance_finds_the_true_columns_and_the_slope_that_differs(stage):
    changed = []
    for seed in range(3):
        X, signal, own, rng = table(seed=seed)
        y = signal + 0.8 * own * X["d"] + rng.normal(size=len(X))
        given = FrozenEstimator(LinearRegression().fit(X[~own], y[~own]))
        model = TransferRegressor(
            target_domain=True, first_stage=given if stage == "own" else stage
        )
        found = model.fit(X, y, sample_domain=own).assessment_.importance.set_index("column")
        assert set(found.index[:3]) == {"a", "b", "d"}
        assert found["importance"]["a"] == pytest.approx(1.5, abs=0.4)
        changed.append(found["change"].idxmax())
    assert changed == ["d"] * 3


def test_subgroups_are_measured_alone_and_small_ones_are_pooled_in_a_file(tmp_path):
    names = np.array(["rare one"] * 3 + ["rare two"] * 3 + ["F", "M"] * 207)
    model, _, _ = deaths(subgroups=names)
    left_out = model.assessment_.left_out
    found = model.assessment_.subgroups
    women = left_out[names[:120] == "F"]
    loss = metrics.log_loss(women["label"], women["probability_Survived"])
    assert found.set_index("subgroup")["log_loss"]["F"] == pytest.approx(loss)
    assert list(found["rows"]) == [57, 57, 3, 3]
    model.save(tmp_path / "model")
    assert b"rare one" not in (tmp_path / "model").read_bytes()
    saved = lautum.load(tmp_path / "model").assessment_.subgroups
    assert list(saved["rows"]) == [57, 57, 6]
    pd.testing.assert_frame_equal(saved[:2], found[:2])


def test_a_good_models_luck_hardly_moves_the_guess():
    birds = pd.read_csv(files("lautum.cli") / "data/penguins.csv").drop(columns=["island", "year"])
    model = TransferClassifier(target_domain="Chinstrap", domain_column="species", random_state=2)
    found = model.fit(birds.drop(columns="sex"), birds["sex"]).assessment_
    ours, local = (one["error_rate"].estimate for one in (found.metrics, found.left_out_metrics))
    assert ours > 1.1 * local and (found.events, found.target_rows) == (34, 68)
    assert found.baselines["constant"]["error_rate"].estimate == pytest.approx(0.5, abs=0.02)
