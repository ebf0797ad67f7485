"""The learners that take no Langevin steps, and the choice of their settings."""

import math

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import nn

from lautum import deep
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

pytestmark = pytest.mark.filterwarnings("error")

CROSS_ENTROPY = nn.CrossEntropyLoss(reduction="none")
QUICK_MODE = {"sampler": "mode", "mode_steps": 120, "step": 0.2}


def squared(outputs, y):
    return (outputs[:, 0] - y) ** 2


def regression(rows, shift, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, X @ (np.array([1.0, -1.0, 0.5]) + shift) + 0.7 * rng.standard_normal(rows)


TARGET = regression(30, 0.0, 0)
SOURCE = regression(100, 0.5, 1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def linear():
    return nn.Linear(3, 1, bias=False)


def body_and_head(outputs, *after):
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, outputs), *after).double()


@torch.no_grad()
def features_of(network, X):
    return np.c_[network[:2](torch.tensor(X)), np.ones(len(X))]


def head_of(posterior):
    """Of shape (draws, outputs, features + 1)."""
    return torch.cat([posterior.draws["2.weight"], posterior.draws["2.bias"][..., None]], 2).numpy()


def weighted_ridge(target, source, alpha, penalty):
    shares = [(alpha / len(target[1]), *target), ((1 - alpha) / len(source[1]), *source)]
    gram = sum(share * X.T @ X for share, X, _ in shares) + penalty * np.eye(3)
    return np.linalg.solve(gram, sum(share * X.T @ y for share, X, y in shares))


@pytest.mark.parametrize(("gamma", "sampler"), [(5, "mode"), (math.inf, "sgld")])
def test_the_weighted_mode_is_ridge_regression_and_erm_has_no_prior(gamma, sampler):
    options = {"loss": squared, "alpha": 0.4, "prior_variance": 0.5, "folds": None}
    options |= {**QUICK_MODE, "sampler": sampler}
    found = deep.weighted(linear(), TARGET, source=SOURCE, gamma=gamma, **options)
    expected = weighted_ridge(TARGET, SOURCE, 0.4, penalty=1 / (2 * gamma * 0.5))
    np.testing.assert_allclose(found.predict(np.eye(3))[:, 0], expected, atol=0.005)
    assert found.iskl() == math.inf
    with pytest.warns(LautumWarning, match="needs refits"):
        assert math.isnan(found.generalization_error())


def test_a_modes_gap_is_that_of_refits_at_the_same_alpha():
    X, y = target = regression(4, 0.0, 3)
    options = {"source": SOURCE, "loss": squared, "alpha": 0.4, "gamma": math.inf}
    found = deep.weighted(linear(), target, **options, **QUICK_MODE)
    refits = [weighted_ridge((X[rest], y[rest]), SOURCE, 0.4, 0) for rest in ~np.eye(4, dtype=bool)]
    risk = np.mean(((X * refits).sum(axis=1) - y) ** 2)
    assert found.folds == 4
    assert found.train_loss + found.generalization_error() == pytest.approx(risk, rel=0.01)


def test_the_two_stage_mode_freezes_the_sources_mode():
    options = {"source": SOURCE, "loss": squared, "shared": "bias", "folds": None, **QUICK_MODE}
    found = deep.two_stage(nn.Linear(3, 1), TARGET, gamma=math.inf, source_gamma=2, **options)
    X = np.c_[SOURCE[0], np.ones(100)]
    bias = np.linalg.solve(X.T @ X / 100 + np.eye(4) / 4, X.T @ SOURCE[1] / 100)[3]
    expected = [*np.linalg.lstsq(TARGET[0], TARGET[1] - bias)[0], bias]
    weights = nn.utils.parameters_to_vector(found.module().parameters()).detach()
    np.testing.assert_allclose(weights, expected, atol=0.005)


def test_a_search_that_stops_short_or_diverges_says_so():
    options = {"gamma": math.inf, "folds": None, "mode_steps": 20}
    with pytest.warns(LautumWarning, match="stopped short of the mode"):
        deep.weighted(linear(), (TARGET[0], 100 * TARGET[1]), loss=squared, **options)
    with pytest.raises(ConvergenceError, match="give a step below"):
        deep.weighted(linear(), TARGET, loss=lambda *a: squared(*a).exp(), step=50, **options)


def test_the_exact_head_is_bayesian_linear_regression_on_the_bodys_features():
    def loss(outputs, y):  # the engine's, scaled and shifted
        return squared(outputs, y) / 2 + 1

    network = body_and_head(1)
    X, y = TARGET
    options = {"gamma": 30, "prior_variance": 0.5, "prior_mean": "start", "draws": 2000}
    found = deep.two_stage(network, TARGET, loss=loss, shared="0", sampler="exact", **options)
    features = features_of(network, X)
    start = np.r_[network[2].weight.data[0], network[2].bias.data]

    def solve(rows):
        part = features[rows]
        labels = y[rows]
        scale = 30 / rows.sum()
        covariance = np.linalg.inv(scale * part.T @ part + 2 * np.eye(5))
        return covariance @ (scale * part.T @ labels + 2 * start), covariance

    def expected_loss(row, mean, covariance):
        x = features[row]
        return ((x @ mean - y[row]) ** 2 + x @ covariance @ x) / 2 + 1

    mean, covariance = solve(np.full(30, True))
    white = np.linalg.solve(np.linalg.cholesky(covariance), (head_of(found)[:, 0] - mean).T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(white), np.eye(5), atol=0.1)
    train = np.mean([expected_loss(row, mean, covariance) for row in range(30)])
    risk = np.mean([expected_loss(row, *solve(np.arange(30) != row)) for row in range(30)])
    assert found.train_loss == pytest.approx(train)
    assert found.iskl() == pytest.approx(30 * (risk - train))


def test_the_exact_head_at_erm_is_logistic_regression():
    def loss(outputs, y):
        return nn.functional.binary_cross_entropy(outputs[:, 0], y, reduction="none")

    network = body_and_head(1, nn.Sigmoid())
    X = SOURCE[0]
    y = 1.0 * (np.random.default_rng(0).random(100) < expit(X[:, 0]))
    found = deep.two_stage(network, (X, y), loss=loss, shared="0", gamma=math.inf, sampler="exact")
    features = features_of(network, X)[:, :-1]
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    peer.fit(features, y, sample_weight=np.full(len(y), 1e12))  # which all but removes its penalty
    np.testing.assert_allclose(
        found.predict(X)[:, 0], peer.predict_proba(features)[:, 1], atol=1e-5
    )


def test_the_exact_softmax_head_centres_on_the_mode_and_keeps_an_absent_class():
    network = body_and_head(3)
    rows = (TARGET[0], (TARGET[1] > 0).astype(int))
    options = {"loss": CROSS_ENTROPY, "shared": "0", "gamma": 30, "prior_variance": 0.3}
    exact = deep.two_stage(network, rows, sampler="exact", draws=400, **options)
    mode = deep.two_stage(network, rows, folds=None, **QUICK_MODE, **options)
    np.testing.assert_allclose(head_of(exact).mean(axis=0), head_of(mode)[0], atol=0.1)
    outputs = features_of(network, rows[0]) @ head_of(exact).mean(axis=0).T
    np.testing.assert_allclose(exact.predict(rows[0]), outputs, atol=1e-8)
    assert exact.expected_loss(rows) == pytest.approx(exact.train_loss, rel=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shared": "0.bias"}, "all but the last torch.nn.Linear"),
        ({"shared": "2"}, "needs the loss"),
        ({"loss": lambda outputs, y: (outputs[:, 0] - y).abs()}, "needs the loss"),
        ({"sampler": "exakt"}, "Did you mean 'exact'"),
        ({"sampler": "mode", "mode_steps": 0}, "mode_steps"),
    ],
)
def test_what_cannot_be_solved_is_named(change, message):
    options = {"loss": squared, "shared": "0", "gamma": 30, "sampler": "exact"}
    with pytest.raises(InputError, match=message):
        deep.two_stage(body_and_head(1), TARGET, **options | change)


@pytest.mark.parametrize(("shift", "alpha"), [(0.0, 0.05), (1.0, 1.0)])
def test_the_choice_borrows_from_a_like_source_and_not_from_an_unlike_one(shift, alpha):
    options = {"source": regression(100, shift, 1), "loss": squared, "gamma": 100, "folds": 2}
    options |= {**QUICK_MODE, "mode_steps": 60}
    choice = deep.choose_settings(
        deep.weighted, linear(), regression(10, 0.0, 4), grid={"alpha": [0.05, 1.0]}, **options
    )
    assert choice.settings == {"alpha": alpha}
    posterior = choice.posterior
    best = choice.table.iloc[0]
    assert best["alpha"] == posterior.alpha == alpha
    assert best["risk"] == posterior.train_loss + posterior.generalization_error()


def test_the_choice_passes_over_a_fit_that_fails():
    few_rows = TARGET[0][:3], TARGET[1][:3]  # too few for ERM
    options = {"loss": squared, "shared": "0", "sampler": "exact"}
    with pytest.warns(LautumWarning, match="Left out .'gamma': inf"):
        choice = deep.choose_settings(
            deep.two_stage, body_and_head(1), few_rows, grid={"gamma": [math.inf, 3]}, **options
        )
    assert list(choice.table["gamma"]) == [3]
    with pytest.raises(ConvergenceError):
        deep.choose_settings(
            deep.two_stage, body_and_head(1), few_rows, grid={"gamma": [math.inf]}, **options
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {}}, "grid must give"),
        ({"grid": {"prior_variance": 0.1}}, "must be a list"),
        ({"grid": {"gamma": [1, 2]}}, "both fixed and in the grid"),
        ({"folds": None}, "needs the generalization error"),
        ({"sampler": "exact"}, "for two_stage's linear head"),
    ],
)
def test_a_bad_choice_is_named(change, message):
    options = {"loss": squared, "gamma": 5, "sampler": "mode", "mode_steps": 2}
    options |= {"grid": {"prior_variance": [1]}, **change}
    with pytest.raises(InputError, match=message):
        deep.choose_settings(deep.weighted, linear(), TARGET, **options)
