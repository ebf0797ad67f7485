import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, softmax
from scipy.stats import bernoulli, norm, poisson

from lautum import gibbs
from lautum.engine.losses import LOGISTIC
from lautum.gibbs._expected import expected_losses
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

EVERY_LOSS = pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson"])


def refitted_gap(fit, X, y):
    """Refit without each row at the same alpha and gamma, which reweights the others."""
    losses = [
        fit((np.delete(X, j, axis=0), np.delete(y, j))).expected_loss((X[[j]], y[[j]]))
        for j in range(len(y))
    ]
    return np.mean(losses) - fit((X, y)).expected_loss((X, y))


@EVERY_LOSS
@pytest.mark.parametrize(
    ("features", "gamma", "variance"),
    [(3, 40, 1), (3, np.inf, 1), (10, 40, 100), (60, 40, 0.05)],
    ids=["long", "erm", "wide-prior", "wide"],
)
def test_leave_one_out_equals_refits(simulate, loss, features, gamma, variance):
    target = simulate(loss, 16, features)
    source = simulate(loss, 30, features, 1, shift=0.5)
    options = {"loss": loss, "alpha": 0.6, "gamma": gamma, "prior_variance": variance}

    def fit(rows):
        return gibbs.weighted(rows, source=source, **options)

    post = fit(target)
    close = 1e-9 if loss == "squared" else 0.02
    assert post.generalization_error() == pytest.approx(refitted_gap(fit, *target), rel=close)
    assert post.iskl() == pytest.approx(gamma * 0.6 * post.generalization_error())


@EVERY_LOSS
def test_two_stage_leave_one_out_equals_refits(simulate, loss):
    target = simulate(loss, 14, 4)
    source = simulate(loss, 60, 4, 1, shift=0.5)

    def fit(rows):
        return gibbs.two_stage(rows, source=source, loss=loss, shared=[1, 2], gamma=14)

    post = fit(target)
    close = 1e-9 if loss == "squared" else 0.02
    assert post.generalization_error() == pytest.approx(refitted_gap(fit, *target), rel=close)
    assert post.iskl() == pytest.approx(14 * post.generalization_error())


@pytest.mark.parametrize("shift", [0, 3])
@pytest.mark.parametrize(("alpha", "gamma"), [(0.25, 60), (0.7, 2), (0.5, np.inf)])
def test_mean_estimation_agrees_with_theorem_1(shift, alpha, gamma):
    rng = np.random.default_rng(0)
    m = 30
    n = 90
    gaps = [
        gibbs.weighted(
            (np.ones((m, 1)), rng.normal(0, 1, m)),
            source=(np.ones((n, 1)), rng.normal(shift, 1, n)),
            alpha=alpha,
            gamma=gamma,
            prior_mean=0.5,
        ).generalization_error()
        for _ in range(250)
    ]
    shrinkage = 1 / (1 + 1 / (2 * gamma))
    assert np.mean(gaps) == pytest.approx(2 * alpha * shrinkage / m, rel=0.05)


@pytest.mark.parametrize(("shift", "source_gamma"), [(0, np.inf), (3, 45)])
def test_mean_estimation_agrees_with_theorem_2(shift, source_gamma):
    # The target's mean is the sum of a weight from the source and one of its own.
    rng = np.random.default_rng(0)
    m = 30
    n = 45
    gamma = 3
    gaps = [
        gibbs.two_stage(
            (np.ones((m, 2)), rng.normal(0, 1, m)),
            source=(np.tile(np.eye(2), (n, 1)), rng.normal(shift, 1, 2 * n)),
            shared=[0],
            gamma=gamma,
            source_gamma=source_gamma,
            random_state=rng,
        ).generalization_error()
        for _ in range(250)
    ]
    assert np.mean(gaps) == pytest.approx(2 / (1 + 1 / (2 * gamma)) / m, rel=0.05)


@pytest.mark.filterwarnings("ignore:This posterior is far from Gaussian")
@pytest.mark.parametrize(
    ("rows", "variance", "ratio"), [(10, 1, 0.92), (40, 1, 0.95), (10, 100, 0.73), (40, 100, 0.87)]
)
def test_laplace_estimate_over_the_exact_posteriors_is_as_documented(rows, variance, ratio):
    rng = np.random.default_rng(0)
    gaps = []
    unit_grid = np.stack(np.meshgrid(*2 * [np.linspace(-12, 12, 37)])).reshape(2, -1)
    for _ in range(100):
        X = rng.normal(size=(rows, 2))
        y = rng.random(rows) < expit(X @ [1.5, -1])
        post = gibbs.posterior((X, y), loss="logistic", gamma=rows, prior_variance=variance)
        grid = post.mode[:, None] + np.linalg.cholesky(post.covariance) @ unit_grid
        losses = np.logaddexp(0, (1 - 2 * y[:, None]) * (X @ grid))
        total = losses.sum(axis=0)
        log_prior = -(grid**2).sum(axis=0) / (2 * variance)
        without = softmax(log_prior - (total - losses) * rows / (rows - 1), axis=1)
        exact = ((without - softmax(log_prior - total)) * losses).sum(axis=1).mean()
        gaps.append([post.generalization_error(), exact])
    laplace, exact = np.mean(gaps, axis=0)
    assert laplace / exact == pytest.approx(ratio, abs=0.01)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_laplace_log_partition_is_near_the_integral(simulate, loss):
    X, y = data = simulate(loss, 40, 1)
    grid = np.linspace(-4, 4, 401)
    law = bernoulli(expit(X * grid)) if loss == "logistic" else poisson(np.exp(X * grid))
    volume = np.trapezoid(law.pmf(y[:, None]).prod(axis=0) * norm.pdf(grid), grid)
    found = gibbs.posterior(data, loss=loss, gamma=40).log_partition
    assert found == pytest.approx(np.log(volume), abs=0.03)


def test_a_posterior_far_from_gaussian_warns(simulate):
    X, _ = simulate("logistic", 20, 2)
    separable = gibbs.posterior((X, X[:, 0] > 0), loss="logistic", gamma=20, prior_variance=1e4)
    with pytest.warns(LautumWarning, match="far from Gaussian"):
        separable.generalization_error()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_asymptotic_estimate_is_the_trace_with_centred_gradients(simulate, loss):
    X, y = simulate(loss, 50, 3)
    source = simulate(loss, 70, 3, 1, shift=2)
    post = gibbs.weighted((X, y), source=source, loss=loss, alpha=0.3, gamma=np.inf)

    def hessian(rows):
        p = post.predict(rows)
        return rows.T * (2 if loss == "squared" else p * (1 - p)) @ rows / len(rows)

    gradients = (2 if loss == "squared" else 1) * (post.predict(X) - y)[:, None] * X
    weighted_hessian = 0.3 * hessian(X) + 0.7 * hessian(source[0])
    trace = np.trace(np.linalg.solve(weighted_hessian, np.cov(gradients.T, bias=True)))
    assert post.generalization_error(method="asymptotic") == pytest.approx(0.3 * trace / 50)


@pytest.mark.parametrize(("loss", "weights"), [("logistic", 3), ("softmax", 6), ("poisson", 3)])
def test_both_estimates_tend_to_parameters_over_rows(simulate, loss, weights):
    post = gibbs.posterior(simulate(loss, 4000, 3), loss=loss, gamma=np.inf)
    for method in ("leave_one_out", "asymptotic"):
        assert 4000 * post.generalization_error(method=method) == pytest.approx(weights, rel=0.06)


@pytest.mark.parametrize("gamma", [5, np.inf])
def test_a_learner_that_ignores_the_target_has_no_gap(simulate, gamma):
    source = simulate("squared", 20, 2, 1)
    post = gibbs.weighted(simulate("squared", 1, 2), source=source, alpha=0, gamma=gamma)
    assert post.generalization_error() == post.iskl() == 0


def test_an_estimate_that_does_not_exist_says_why(simulate):
    with pytest.raises(InputError, match="at least two target rows"):
        gibbs.posterior(simulate("squared", 1, 2), gamma=1).generalization_error()
    with pytest.raises(ConvergenceError, match=r"left out.*singular"):
        gibbs.posterior(simulate("squared", 3, 3), gamma=np.inf).generalization_error()
    one_overlap = np.c_[[-2, -1, 1, 2, 3]], [0, 0, 1, 1, 0]
    with pytest.raises(ConvergenceError, match=r"left out.*separable"):
        gibbs.posterior(one_overlap, loss="logistic", gamma=np.inf).generalization_error()


@pytest.mark.parametrize("deviation", [1e-3, 0.99, 1.01, 7, 300])
@pytest.mark.parametrize("mean", [-9, 0.3, 40])
def test_expected_logistic_loss_equals_adaptive_quadrature(mean, deviation):
    kink = np.clip((np.array([-30, 0, 30]) - mean) / deviation, -11, 11)
    expected, _ = quad(
        lambda z: np.logaddexp(0, mean + deviation * z) * np.exp(-z * z / 2), -12, 12, points=kink
    )
    raw = np.array([[mean]])
    covariance = np.array([[[deviation**2]]])
    assert expected_losses(LOGISTIC, np.zeros(1), raw, covariance) == pytest.approx(
        expected / np.sqrt(2 * np.pi)
    )
