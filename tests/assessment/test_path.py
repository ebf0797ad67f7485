"""The path's bias and variance, beside those of many refits."""

import numpy as np
import pytest

from lautum import TransferRegressor


def test_bias_and_variance_are_those_of_repeated_samples():
    rng = np.random.default_rng(0)
    own = np.arange(240) < 40
    slopes = np.ones(4)
    shift = 0.25
    paths = []
    weights = []
    for _ in range(50):
        X = rng.normal(size=(240, 4))
        y = X @ slopes + shift * ~own * X.sum(axis=1) + rng.normal(size=240)
        model = TransferRegressor(target_domain=True, first_stage="linear", strategies="two_stage")
        path = model.fit(X, y, sample_domain=own).assessment_.path
        paths.append(path[["squared_bias", "variance"]].to_numpy())
        design = np.column_stack([X, np.ones(240)])
        roots = [np.sqrt(np.where(own, 1, weight)) for weight in path["source_weight"]]
        weights.append([np.linalg.lstsq(design * r[:, None], y * r)[0] for r in roots])
    bias = ((np.mean(weights, axis=0) - [*slopes, 0]) ** 2).sum(axis=1)
    variance = np.var(weights, axis=0).sum(axis=1)
    error = np.std(paths, axis=0).T / 50**0.5  # of this small simulation
    apart = np.abs(np.mean(paths, axis=0).T - [bias, variance])
    assert np.all(apart < 0.15 * (bias[-1] + variance[-1]) + error)


def test_a_shifted_level_costs_only_the_papers_learner():
    rng = np.random.default_rng(0)
    own = np.arange(400) < 100
    X = rng.normal(size=(400, 2))
    y = X[:, 0] + 3 * own + rng.choice([-1, 1], 400)
    model = TransferRegressor(target_domain=True, first_stage="linear").fit(X, y, sample_domain=own)
    pooled, alone = (model.assessment_.path.iloc[end] for end in (0, -1))
    assert pooled["risk"] > 5 and pooled["risk_own_intercept"] == pytest.approx(1, abs=0.3)
    assert alone["gamma"] == pytest.approx(100 / 2, rel=0.3)
    assert alone["iskl"] == pytest.approx(3, rel=0.4)  # the number of weights, as in the AIC
