import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge

from lautum import gibbs
from lautum.engine.losses import LOSSES
from lautum.support.errors import ConvergenceError

EVERY_LOSS = pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson"])
SHAPES = pytest.mark.parametrize("features", [4, 70], ids=["long", "wide"])


def scikit_learn_fit(loss, X, y, share, gamma, variance):
    """Minimises sum(share * loss) + |w|^2 / (2 gamma variance)."""
    strength = gamma * variance
    exact = {"fit_intercept": False, "solver": "newton-cholesky", "tol": 1e-12}
    if loss == "squared" and gamma == np.inf:
        model = LinearRegression(fit_intercept=False)
    elif loss == "squared":
        model = Ridge(alpha=1 / (2 * strength), fit_intercept=False, solver="svd")
    elif loss == "poisson":
        model = PoissonRegressor(alpha=1 / strength, **exact)
    else:
        model = LogisticRegression(**{**exact, "solver": "newton-cg"})
        share = min(strength, 1e14) * share  # heavier rows are a weaker penalty
    return model.fit(X, y, sample_weight=share)


def stacked(target, source, alpha):
    m = len(target[1])
    n = len(source[1])
    share = np.r_[np.full(m, alpha / m), np.full(n, (1 - alpha) / n)]
    return np.vstack([target[0], source[0]]), np.r_[target[1], source[1]], share


def random_covariance(size, seed=0):
    root = np.random.default_rng(seed).normal(size=(size, size + 2))
    return root @ root.T / size


@EVERY_LOSS
@pytest.mark.parametrize(("features", "gamma"), [(4, 30.0), (70, 30.0), (3, np.inf)])
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_mode_and_predictions_equal_scikit_learns(simulate, loss, features, gamma, alpha):
    target = simulate(loss, 28, features)
    source = simulate(loss, 40, features, 1, shift=0.5)
    post = gibbs.weighted(
        target, source=source, loss=loss, alpha=alpha, gamma=gamma, prior_variance=0.7
    )
    peer = scikit_learn_fit(loss, *stacked(target, source, alpha), gamma, 0.7)
    weights = peer.coef_.T.squeeze()
    if loss == "softmax":  # With no prior, the peer may add any constant to every class.
        weights = weights - weights.mean(axis=1, keepdims=True)
    assert post.mode == pytest.approx(weights, abs=1e-6)
    X = simulate(loss, 5, features, 2)[0]
    expected = peer.predict_proba(X) if loss in ("logistic", "softmax") else peer.predict(X)
    expected = expected[:, 1] if loss == "logistic" else expected
    assert post.predict(X) == pytest.approx(expected, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    m=st.integers(1, 9),
    features=st.integers(1, 20),
    alpha=st.floats(0.01, 0.99),
    gamma=st.floats(0.01, 1000),
    full=st.booleans(),
)
def test_squared_loss_equals_bayesian_linear_regression(simulate, m, features, alpha, gamma, full):
    target = simulate("squared", m, features)
    source = simulate("squared", 6, features, 1)
    mean = np.linspace(-1, 2, features)
    prior = random_covariance(features)
    prior = prior if full else np.diag(prior.diagonal())
    post = gibbs.weighted(
        target,
        source=source,
        alpha=alpha,
        gamma=gamma,
        prior_mean=mean,
        prior_variance=prior if full else prior.diagonal(),
    )
    X, y, share = stacked(target, source, alpha)
    noise = 1 / (2 * gamma * share)
    covariance = np.linalg.inv(np.linalg.inv(prior) + X.T / noise @ X)
    mode = mean + covariance @ (X.T / noise) @ (y - X @ mean)
    evidence = multivariate_normal(X @ mean, X @ prior @ X.T + np.diag(noise)).logpdf(y)
    assert post.mode == pytest.approx(mode, abs=1e-8)
    assert post.covariance == pytest.approx(covariance, abs=1e-8)
    assert post.log_partition == pytest.approx(evidence + np.log(2 * np.pi * noise).sum() / 2)
    X, y = target
    train_loss = np.mean((y - X @ mode) ** 2 + np.einsum("ij,jk,ik->i", X, covariance, X))
    assert [post.train_loss, post.expected_loss(target)] == pytest.approx([train_loss] * 2)


@EVERY_LOSS
@pytest.mark.parametrize("rows", [30, 3], ids=["long", "wide"])
@pytest.mark.parametrize("gamma", [0, 8])
def test_draws_have_the_stated_mean_covariance_and_loss(simulate, loss, rows, gamma):
    X, y = data = simulate(loss, rows, 4)
    prior = {"prior_mean": 0.2, "prior_variance": random_covariance(4) / 6}
    post = gibbs.posterior(data, loss=loss, gamma=gamma, **prior)
    draws = post.sample(30_000, random_state=1)
    assert draws.shape == (30_000, *post.mode.shape)
    assert draws.mean(axis=0) == pytest.approx(post.mode, abs=0.015)
    assert np.cov(draws.reshape(30_000, -1).T) == pytest.approx(post.covariance, abs=0.01)
    raw = (X @ draws.reshape(30_000, 4, -1)).reshape(30_000 * rows, -1)
    simulated = LOSSES[loss].value(np.tile(y, 30_000), raw).mean()
    assert [post.train_loss, post.expected_loss(data)] == pytest.approx([simulated] * 2, rel=0.015)
    assert np.array_equal(post.sample(2, random_state=3), post.sample(2, random_state=3))


@EVERY_LOSS
@SHAPES
def test_gamma_zero_is_the_prior(simulate, loss, features):
    post = gibbs.posterior(
        simulate(loss, 9, features), loss=loss, gamma=0, prior_mean=0.5, prior_variance=2
    )
    assert np.all(post.mode == 0.5)
    assert post.covariance == pytest.approx(2 * np.eye(post.mode.size))
    assert post.log_partition == post.generalization_error() == post.iskl() == 0


@EVERY_LOSS
def test_erm_is_the_limit_of_large_gamma(simulate, loss):
    erm = gibbs.posterior(simulate(loss, 80, 3), loss=loss, gamma=np.inf, prior_mean=0.3)
    cold = erm.at_gamma(1e7)
    assert erm.mode == pytest.approx(cold.mode, abs=1e-5)
    for method in ("leave_one_out", "asymptotic"):
        gap = erm.generalization_error(method=method)
        assert gap == pytest.approx(cold.generalization_error(method=method), rel=1e-4)
    assert (erm.iskl(), erm.log_partition) == (np.inf, -np.inf)
    assert not erm.covariance.any()
    assert np.array_equal(erm.sample(2)[1], erm.mode)


def test_softmax_on_two_classes_is_logistic_with_twice_the_prior_variance(simulate):
    data = simulate("logistic", 25, 3)
    two = gibbs.posterior(data, loss="softmax", gamma=25, prior_variance=1)
    one = gibbs.posterior(data, loss="logistic", gamma=25, prior_variance=2)
    assert two.mode[:, 1] - two.mode[:, 0] == pytest.approx(one.mode, abs=1e-7)
    assert two.log_partition == pytest.approx(one.log_partition)
    assert two.generalization_error() == pytest.approx(one.generalization_error(), rel=0.01)


def test_the_prior_mean_can_add_a_class_that_the_rows_lack(simulate):
    X, _ = data = simulate("softmax", 12, 2)
    post = gibbs.posterior(data, loss="softmax", gamma=12, prior_mean=np.zeros((2, 5)))
    assert post.predict(X).shape == (12, 5)
    assert np.isfinite(post.expected_loss((X, np.full(12, 4))))


@pytest.mark.parametrize("gamma", [20, np.inf])
def test_two_stage_freezes_the_sources_fit_and_refits_the_rest(simulate, gamma):
    X, y = simulate("squared", 15, 4)
    source = simulate("squared", 50, 4, 1, shift=1)
    post = gibbs.two_stage((X, y), source=source, shared=[0, 2], gamma=gamma, prior_variance=0.5)
    frozen = np.linalg.lstsq(*source)[0][[0, 2]]
    rest = (X[:, [1, 3]], y - X[:, [0, 2]] @ frozen)
    peer = scikit_learn_fit("squared", *rest, np.full(15, 1 / 15), gamma, 0.5)
    assert post.mode[[0, 2, 1, 3]] == pytest.approx(np.r_[frozen, peer.coef_])
    assert not post.covariance[[0, 2]].any()
    assert np.all(post.sample(5)[:, [0, 2]] == post.mode[[0, 2]])
    alone = gibbs.posterior(rest, gamma=gamma, prior_variance=0.5)
    assert post.generalization_error() == pytest.approx(alone.generalization_error())
    assert post.log_partition == pytest.approx(alone.log_partition)


@EVERY_LOSS
def test_two_stage_runs_from_sharing_nothing_to_sharing_all(simulate, loss):
    target = simulate(loss, 15, 3)
    source = simulate(loss, 60, 3, 1)
    nothing, some, everything = (
        gibbs.two_stage(target, source=source, loss=loss, shared=shared, gamma=9)
        for shared in ([], [False, True, False], range(3))
    )
    erm = gibbs.posterior(source, loss=loss, gamma=np.inf)
    assert nothing.mode == pytest.approx(gibbs.posterior(target, loss=loss, gamma=9).mode)
    assert some.mode[1] == pytest.approx(erm.mode[1])
    assert everything.mode == pytest.approx(erm.mode)
    assert everything.log_partition == pytest.approx(-9 * erm.expected_loss(target))
    assert some.iskl() > everything.iskl() == 0


def test_source_gamma_freezes_a_gibbs_draw(simulate):
    target = simulate("squared", 8, 6)
    source = simulate("squared", 4, 6, 1)
    first = gibbs.posterior(source, gamma=3)
    for seed in (0, 1):
        post = gibbs.two_stage(
            target, source=source, shared=[0, 1], gamma=5, source_gamma=3, random_state=seed
        )
        assert post.mode[:2] == pytest.approx(first.sample(random_state=seed)[0, :2])
    with pytest.raises(ConvergenceError, match=r"source_gamma.*singular"):
        gibbs.two_stage(target, source=source, shared=[0, 1], gamma=5)


def test_two_stage_conditions_a_full_prior_on_the_frozen_weights(simulate):
    target = simulate("squared", 8, 4)
    source = simulate("squared", 30, 4, 1)
    prior = random_covariance(4)
    post = gibbs.two_stage(
        target, source=source, shared=[0, 1], gamma=0, prior_variance=prior, prior_mean=1
    )
    gain = prior[2:, :2] @ np.linalg.inv(prior[:2, :2])
    assert post.mode[2:] == pytest.approx(1 + gain @ (post.mode[:2] - 1))
    assert post.covariance[2:, 2:] == pytest.approx(prior[2:, 2:] - gain @ prior[:2, 2:])


@pytest.mark.parametrize("gamma", [5, np.inf])
def test_a_singular_prior_ties_the_weights(simulate, gamma):
    X, y = simulate("squared", 20, 3)
    prior = {"prior_mean": [0, 0, 2], "prior_variance": [[1, 1, 0], [1, 1, 0], [0, 0, 0]]}
    tied = gibbs.posterior((X, y), gamma=gamma, **prior)
    summed = gibbs.posterior((X[:, :1] + X[:, 1:2], y - 2 * X[:, 2]), gamma=gamma)
    assert tied.mode == pytest.approx([*summed.mode, *summed.mode, 2])


def test_later_edits_of_the_data_change_nothing(simulate):
    X, y = simulate("squared", 10, 2)
    post, expected = (gibbs.posterior((X, y), gamma=4) for _ in range(2))
    gap = expected.generalization_error()
    X[:] = 0
    y[:] = 0
    post.mode[:] = 0
    assert post.generalization_error() == gap
    assert np.array_equal(post.mode, expected.mode)


LINE = np.c_[np.ones(8), np.arange(8.0) - 3.5]


@pytest.mark.parametrize(
    ("loss", "X", "y"),
    [
        ("squared", np.eye(3, 5), [1, 2, 3]),
        ("squared", np.c_[LINE, LINE @ [0.1, 0.7]], range(8)),
        ("squared", np.c_[LINE, np.zeros(8)], range(8)),
        ("logistic", LINE, [0, 0, 0, 0, 1, 1, 1, 1]),
        ("logistic", np.c_[np.ones(8), np.arange(8) < 2], [1, 1, 0, 1, 0, 1, 0, 1]),
        ("logistic", LINE, [1] * 8),
        ("softmax", LINE, [0, 1, 0, 1, 0, 1, 2, 2]),
        ("softmax", LINE, [0, 2, 0, 2, 0, 2, 0, 2]),
        ("poisson", LINE, [0] * 8),
        ("poisson", np.c_[np.ones(8), np.arange(8) < 2], [0, 0, 3, 1, 2, 1, 0, 1]),
    ],
)
def test_erm_without_one_finite_solution_says_so(loss, X, y):
    with pytest.raises(ConvergenceError, match="Use a finite gamma"):
        gibbs.posterior((X, y), loss=loss, gamma=np.inf)
    assert np.isfinite(gibbs.posterior((X, y), loss=loss, gamma=8).generalization_error())
