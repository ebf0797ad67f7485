"""Where the columns are noise, left-out rows are predicted no better than new rows."""

import numpy as np
import pandas as pd
import pytest

from lautum import TransferClassifier, TransferRegressor

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
TARGET = 30
SOURCE = 120
NEW = 600
COLUMNS = {
    "number": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "whole": lambda rng, n: rng.integers(0, 40, n),
    "sparse": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
    "truth": lambda rng, n: rng.random(n) < 0.3,
    "date": lambda rng, n: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
    "duration": lambda rng, n: pd.to_timedelta(rng.integers(0, 900, n), "h"),
    "few": lambda rng, n: rng.choice(list("abcd"), n),
    "many": lambda rng, n: rng.choice([f"kind {i}" for i in range(30)], n),
    "ordered": lambda rng, n: pd.Categorical(rng.choice(list("abcdef"), n), ordered=True),
    "remark": lambda rng, n: [f"remark {value}" for value in rng.integers(10**9, size=n)],
}


def noise(seed, rows):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: make(rng, rows) for name, make in COLUMNS.items()}), rng


def assert_not_optimistic(left_out, fresh):
    """The mean shortfall is within two and a half standard errors of none."""
    excess = np.array(fresh) - left_out
    assert excess.mean() < 2.5 * excess.std(ddof=1) / np.sqrt(len(excess))


@pytest.mark.parametrize(("first_stage", "draws"), [("linear", 24), ("auto", 8)])
def test_a_quantity_among_noise_of_every_type(first_stage, draws):
    left_out = []
    fresh = []
    for seed in range(draws):
        X, rng = noise(seed, TARGET + SOURCE + NEW)
        y = rng.normal(size=len(X))
        model = TransferRegressor(target_domain=0, first_stage=first_stage)
        model.fit(X[:-NEW], y[:-NEW], sample_domain=np.repeat([0, 1], [TARGET, SOURCE]))
        # Less the labels' own luck, which both figures would share with a constant 0.
        estimate = model.assessment_.left_out_metrics["squared_error"].estimate
        left_out.append(estimate - np.mean(y[:TARGET] ** 2))
        fresh.append(np.mean(model.predict(X[-NEW:]) ** 2))
    assert_not_optimistic(left_out, fresh)


def test_classes_among_noise_of_every_type():
    left_out = []
    fresh = []
    for seed in range(12):
        X, rng = noise(seed, TARGET + NEW)
        y = rng.integers(2, size=len(X))
        model = TransferClassifier().fit(X[:TARGET], y[:TARGET])
        left_out.append(model.assessment_.left_out_metrics["log_loss"].estimate)
        fresh.append(-np.log(model.predict_proba(X[TARGET:])).mean())
    assert_not_optimistic(left_out, fresh)


@pytest.mark.parametrize(("levels", "target", "source"), [(300, 40, 2000), (10, 45, 0)])
def test_a_left_out_row_does_not_keep_a_level_that_it_alone_secures(levels, target, source):
    """Past a hundred levels some are dropped, and so is any that under five rows have."""
    left_out = []
    fresh = []
    for seed in range(8 if source else 30):
        rng = np.random.default_rng(seed)
        which = rng.integers(levels, size=target + source + NEW)
        y = 3.0 * rng.choice([-1, 1], levels)[which] + rng.normal(0, 0.5, len(which))
        X = pd.DataFrame({"product": [f"P{i}" for i in which]})
        model = TransferRegressor(target_domain=0, first_stage="linear")
        model.fit(X[:-NEW], y[:-NEW], sample_domain=np.repeat([0, 1], [target, source]))
        left_out.append(model.assessment_.left_out_metrics["squared_error"].estimate)
        fresh.append(np.mean((model.predict(X[-NEW:]) - y[-NEW:]) ** 2))
    assert np.mean(left_out) > 0.9 * np.mean(fresh)
