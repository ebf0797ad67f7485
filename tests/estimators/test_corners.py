"""Rare events, low counts, bounded labels, groups and unusual rows, against a known truth."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lautum
from lautum import TransferClassifier, TransferRegressor

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
CORNERS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "corners.py"))


def fit(model, X, y, target_rows, **given):
    site = np.arange(len(y)) < target_rows
    return model.set_params(target_domain=True).fit(X, y, sample_domain=site, **given)


@pytest.mark.parametrize(
    ("case", "rows"),
    [
        ("count 0.4, Poisson", 80),
        ("count 0.4, overdispersed", 80),
        ("count 0.1, Poisson", 80),
        ("count 3, overdispersed", 20),
        ("event 10%", 80),
        ("event 15%, until the first", 300),
        ("cost, 80% zeros", 80),
    ],
)
def test_predictions_average_near_the_truth_and_keep_up_with_the_linear_model(case, rows):
    found = CORNERS["figures"](case, rows, 4)
    assert 0.8 < found["level"] < 1.2
    assert found["over linear"] < 1.05


@pytest.mark.parametrize("kind", ["risk", "count", "quantity"])
def test_groups_whose_size_depends_on_the_label_leave_the_level_alone(kind):
    law = CORNERS["CASES"]["event 15%, until the first"][1]
    X, _, y, groups = CORNERS["draw"](np.random.default_rng(0), law, 900, "years")
    model = TransferRegressor(loss="poisson" if kind == "count" else "squared")
    model = (TransferClassifier() if kind == "risk" else model).set_params(first_stage="linear")
    model.fit(X, y, groups=groups)
    predicted = model.predict_proba(X)[:, 1] if kind == "risk" else model.predict(X).clip(0)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.03)


@pytest.mark.parametrize("stage", ["auto", "linear"])
def test_a_risks_interval_covers_it_and_is_of_use(stage):
    covered = []
    widths = []
    for seed, shift in enumerate([0, 0, 0.7, -0.7]):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2600, 6))
        target = (np.arange(2600) < 100) | (np.arange(2600) >= 2100)
        risk = expit(X @ np.linspace(-0.8, 0.8, 6) + shift * target)
        y = rng.random(2600) < risk
        model = fit(TransferClassifier(first_stage=stage), X[:2100], y[:2100], 100)
        low, high = model.predict_interval(X[2100:]).T
        covered.append(np.mean((low < risk[2100:]) & (risk[2100:] < high)))
        widths.append(np.median(high - low))
    assert np.mean(covered) > 0.85
    assert np.mean(widths) < 0.35


@pytest.mark.parametrize("summarized", [False, True])
@pytest.mark.parametrize(
    ("label", "bounds"),
    [
        (lambda s: np.exp(4 + s) * (s > 1), (0, np.inf)),
        (lambda s: -np.exp(s), (-np.inf, 0)),
        (lambda s: expit(3 * s), (0, 1)),
        (lambda s: 100 * expit(3 * s), (0, 100)),
        (lambda s: np.clip(np.round(3 + 1.5 * s), 1, 5), (1, 5)),
    ],
)
def test_a_bound_that_all_labels_respect_is_respected(label, bounds, summarized, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 2))
    y = label(X[:, 0] + rng.normal(0, 0.5, 1400))
    model = TransferRegressor(first_stage="linear")
    if summarized:
        summary = lautum.summarize(X[40:400], y[40:400], task="regression")
        model.fit(X[:40], y[:40], summaries=[summary])
    else:
        fit(model, X[:400], y[:400], 40)
    model.save(tmp_path / "model")
    model = lautum.load(tmp_path / "model")
    ends = model.predict_interval(X[400:])
    for values in (model.predict(X[400:]), ends):
        assert bounds[0] <= values.min() and values.max() <= bounds[1]
    assert np.mean((ends[:, 0] <= y[400:]) & (y[400:] <= ends[:, 1])) > 0.8
    assert model.extrapolated(X[400:]).mean() < 0.05


def test_labels_of_both_signs_have_no_bound():
    X = np.random.default_rng(0).normal(size=(300, 1))
    model = fit(TransferRegressor(first_stage="linear"), X, X[:, 0] + 1.5, 30)
    assert model.predict([[-2.2]]) == pytest.approx(-0.7, abs=0.01)


@pytest.mark.parametrize("source_rows", [0, 300])
def test_a_foreign_band_in_a_spectrum_is_marked(source_rows):
    rng = np.random.default_rng(0)
    at = np.arange(120)
    peaks = np.exp(-(((at - np.array([[20], [55], [90]])) / 15) ** 2))
    amounts = rng.uniform(1, 3, (source_rows + 260, 3))
    X = amounts @ peaks + rng.normal(0, 0.005, (len(amounts), 120))
    model = fit(TransferRegressor(first_stage="linear"), X[:-200], amounts[:-200, 0], 60)
    assert model.extrapolated(X[-200:]).mean() < 0.1
    assert model.extrapolated(X[-200:] + 0.1 * (np.abs(at - 58) < 3)).all()


def test_an_age_far_below_those_seen_and_an_impossible_pair_are_marked():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 10, 2000)
    X = pd.DataFrame({"age": rng.uniform(19, 110, 2000), "height": height})
    X["span"] = height + rng.normal(0, 2, 2000)
    model = fit(TransferClassifier(first_stage="linear"), X, rng.random(2000) < 0.3, 80)
    new = pd.DataFrame([[50, 180, 181], [3, 180, 181], [50, 185, 160]], columns=X.columns)
    assert model.extrapolated(new).tolist() == [False, True, True]
    assert model.extrapolated(X).mean() < 0.02


def test_rows_after_the_dates_of_a_drifting_label_are_marked():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 200, 60))
    X = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")})
    X["dose"] = rng.normal(size=60)
    model = TransferRegressor().fit(X, day / 40 + X["dose"] + rng.normal(0, 0.3, 60))
    assert any("drift" in warning for warning in model.assessment_.warnings)
    later = X.assign(date=X["date"].max() + pd.Timedelta(days=7))
    assert model.extrapolated(later).all() and not model.extrapolated(X).any()


def test_a_code_for_a_gap_in_new_rows_is_named():
    X = pd.DataFrame({"age": np.random.default_rng(0).uniform(20, 80, 60)})
    model = TransferRegressor(first_stage="linear").fit(X, X["age"] + np.arange(60) % 7 * 5)
    with pytest.warns(lautum.LautumWarning, match="'age' holds -99"):
        model.predict(pd.DataFrame({"age": [40, -99, 50]}))
