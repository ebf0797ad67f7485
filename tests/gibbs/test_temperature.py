import numpy as np
import pytest
from scipy.special import logsumexp

from lautum import gibbs
from lautum.support.errors import InputError, LautumWarning

EVERY_LOSS = pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson"])


def test_linear_regression_equals_grid_quadrature():
    train = ([[1, 0.5], [-0.3, 1.2], [0.8, -1], [0.1, 0.4]], [1.1, -0.7, 1.9, 0])
    test = ([[0.5, 0.5], [-1, 0.2], [0.3, -0.9]], [0.2, -0.4, 0.5])
    post = gibbs.posterior(train, gamma=2, prior_variance=1.5)
    slopes = gibbs.gamma_derivatives(post, test=test)
    found = [post.log_partition, post.train_loss, post.expected_loss(test)]
    assert found == pytest.approx([-2.12330208903, 0.494231728889, 0.499478466182], abs=1e-7)
    assert [slopes.test_loss, slopes.gap] == pytest.approx([-0.02209877822, 0.1749213493], abs=1e-7)


@pytest.mark.parametrize("features", [3, 40], ids=["long", "wide"])
@pytest.mark.parametrize("alpha", [0, 0.4, 1])
@pytest.mark.parametrize("gamma", [0, 3])
def test_derivatives_of_squared_loss_equal_finite_differences(simulate, features, alpha, gamma):
    target, source, test = (simulate("squared", 9, features, seed) for seed in range(3))
    prior = {"prior_mean": 0.3, "prior_variance": np.linspace(0.01, 0.1, features)}
    post = gibbs.weighted(target, source=source, alpha=alpha, gamma=gamma, **prior)
    slopes = gibbs.gamma_derivatives(post, test=test)
    steps = 1e-3 * np.arange(5)
    near = [post.at_gamma(gamma + step) for step in steps]
    curves = [[p.log_partition, p.train_loss, p.expected_loss(test)] for p in near]
    _, first, second, *_ = np.polynomial.polynomial.polyfit(steps, curves, 4)
    assert [slopes.log_partition, slopes.train_loss, slopes.test_loss] == pytest.approx(first)
    assert slopes.log_partition_second == pytest.approx(2 * second[0], rel=1e-4)


def test_laplace_derivatives_are_near_the_exact_posteriors(simulate):
    train = simulate("logistic", 100, 1)
    test = simulate("logistic", 200, 1, 1)
    grid = np.linspace(-3, 3, 601)
    own, other = (
        np.logaddexp(0, (1 - 2 * y[:, None]) * X * grid).mean(0) for X, y in (train, test)
    )
    log_density = -100 * own - grid**2 / 2
    density = np.exp(log_density - logsumexp(log_density))
    moments = np.cov([own, other], aweights=density, bias=True)
    slopes = gibbs.gamma_derivatives(gibbs.posterior(train, loss="logistic", gamma=100), test=test)
    assert slopes.log_partition == pytest.approx(-density @ own, rel=1e-3)
    assert slopes.log_partition_second == pytest.approx(moments[0, 0], rel=0.05)
    assert slopes.train_loss == pytest.approx(-moments[0, 0], rel=0.05)
    # The approximation's mean is its mode, an error that the test loss feels at first order.
    assert slopes.test_loss == pytest.approx(-moments[0, 1], rel=0.25)


def test_derivatives_vanish_at_erm_and_need_test_rows_for_the_test_loss(simulate):
    post = gibbs.posterior(simulate("poisson", 30, 2), loss="poisson", gamma=np.inf)
    slopes = gibbs.gamma_derivatives(post)
    assert slopes.log_partition == pytest.approx(-post.train_loss)
    assert slopes.log_partition_second == slopes.train_loss == 0
    assert slopes.test_loss is slopes.gap is None
    with pytest.raises(InputError, match="gamma above 0"):
        gibbs.gamma_derivatives(post.at_gamma(0))


@EVERY_LOSS
def test_the_posterior_minimises_the_information_risk(simulate, loss):
    target = simulate(loss, 40, 3)
    source = simulate(loss, 60, 3, 1)
    prior = {"prior_mean": 0.1, "prior_variance": 0.2 + 0.3 * np.eye(3)}
    post = gibbs.weighted(target, source=source, loss=loss, alpha=0.6, gamma=100, **prior)
    least = gibbs.information_risk(post)
    own = gibbs.information_risk(post, mean=post.mode)
    assert own == pytest.approx(least, abs=1e-12 if loss == "squared" else 1e-3)
    for scale in (0.7, 1.4):
        assert gibbs.information_risk(post, mean=scale * post.mode) > own
        assert gibbs.information_risk(post, covariance=scale * post.covariance) > own


def test_information_risk_runs_from_the_priors_loss_to_the_least(simulate):
    post = gibbs.posterior(simulate("squared", 12, 3), gamma=1)
    ends = [gibbs.information_risk(post.at_gamma(gamma)) for gamma in (0, 1e-7, 1e10, np.inf)]
    assert ends[0] == pytest.approx(ends[1], rel=1e-5)
    assert ends[2] == pytest.approx(ends[3], rel=1e-5)


def test_information_risk_is_infinite_off_the_priors_support(simulate):
    target = simulate("squared", 9, 3)
    source = simulate("squared", 20, 3, 1)
    post = gibbs.two_stage(target, source=source, shared=[0], gamma=4)
    assert gibbs.information_risk(post, mean=post.mode) == pytest.approx(-post.log_partition / 4)
    assert gibbs.information_risk(post, mean=post.mode + 1) == np.inf
    assert gibbs.information_risk(post, covariance=np.eye(3)) == np.inf
    assert gibbs.information_risk(post, covariance=np.zeros((3, 3))) == np.inf


def regression(rng, rows, noise_variance):
    X = rng.normal(size=(rows, 5))
    return X, X.sum(axis=1) / 5**0.5 + noise_variance**0.5 * rng.normal(size=rows)


def test_mean_estimated_risk_follows_the_true_curve_at_low_signal_to_noise():
    rng = np.random.default_rng(0)
    gammas = [0.1, 3, 1e4]
    posts = [gibbs.posterior(regression(rng, 10, 3), gamma=1) for _ in range(400)]
    risk = np.mean([gibbs.choose_gamma(post, gammas=gammas).risk for post in posts], axis=0)
    assert risk[:2] == pytest.approx([7.99, 5.58], rel=0.08)  # true risks, on 40,000 data sets
    assert risk.argmin() == 1


def test_plenty_of_clean_rows_choose_erm():
    post = gibbs.posterior(regression(np.random.default_rng(0), 200, 0.1), gamma=1)
    choice = gibbs.choose_gamma(post)
    assert choice.gamma == choice.posterior.gamma == np.inf


@EVERY_LOSS
def test_default_search_matches_a_fine_grid_in_any_units(simulate, loss):
    X, y = simulate(loss, 10, 8)
    choice, rescaled = (
        gibbs.choose_gamma(
            gibbs.posterior((X * unit, y), loss=loss, gamma=1, prior_variance=0.1 / unit**2)
        )
        for unit in (1, 1e6)
    )
    fine = gibbs.choose_gamma(choice.posterior, gammas=np.logspace(0, 3, 16))
    assert choice.risk.min() <= 1.005 * fine.risk.min()
    assert choice.gamma == choice.gammas[choice.risk.argmin()] == pytest.approx(rescaled.gamma)
    assert choice.risk == pytest.approx(choice.train_loss + choice.generalization_error)


def test_a_choice_at_the_end_of_the_search_warns():
    X = np.tile(np.eye(2, 5), (3, 1))
    with pytest.warns(LautumWarning, match="largest that was fitted"):
        gibbs.choose_gamma(gibbs.posterior((X, X[:, 0]), gamma=1))
