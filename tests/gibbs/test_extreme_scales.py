import numpy as np
import pytest

from lautum import gibbs
from lautum.gibbs import _setting
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

pytestmark = pytest.mark.filterwarnings("error", "ignore:This posterior is far from Gaussian")

EVERY_LOSS = pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson"])
SHAPES = pytest.mark.parametrize(("rows", "features"), [(40, 3), (9, 14)], ids=["long", "wide"])


def figures(post):
    trace = post.generalization_error(method="asymptotic")
    return [post.train_loss, post.generalization_error(), trace]


@EVERY_LOSS
@pytest.mark.parametrize(
    ("rows", "features", "gamma"), [(40, 3, 40), (9, 14, 9), (40, 3, np.inf)], ids=str
)
def test_a_change_of_units_changes_nothing(simulate, loss, rows, features, gamma):
    X, y = simulate(loss, rows, features)
    unit = np.logspace(-12, 12, features)
    prior = 0.05 + 0.1 * np.eye(features)
    plain = gibbs.posterior((X, y), loss=loss, gamma=gamma, prior_variance=prior)
    scaled = gibbs.posterior(
        (X * unit, y), loss=loss, gamma=gamma, prior_variance=prior / np.outer(unit, unit)
    )
    assert scaled.mode.T * unit == pytest.approx(plain.mode.T, abs=1e-7)
    assert scaled.log_partition == pytest.approx(plain.log_partition)
    assert figures(scaled) == pytest.approx(figures(plain), rel=1e-5)


@EVERY_LOSS
@SHAPES
@pytest.mark.parametrize("unit", [1e5, 1e12])
def test_one_huge_column_is_a_weight_without_a_prior(simulate, loss, rows, features, unit):
    X, y = simulate(loss, rows, features)
    large, huge = (
        gibbs.posterior(
            (X * np.r_[u, [1] * (features - 1)], y), loss=loss, gamma=rows, prior_variance=0.1
        )
        for u in (3e2, unit)
    )
    assert huge.mode[1:] == pytest.approx(large.mode[1:], abs=1e-3)
    assert huge.covariance[-1, -1] == pytest.approx(large.covariance[-1, -1], rel=1e-3)
    assert figures(huge) == pytest.approx(figures(large), rel=5e-3)
    # Each weight that the data decides costs the log of its prior's width.
    cost = (2 if loss == "softmax" else 1) * np.log(unit / 3e2)
    assert huge.log_partition == pytest.approx(large.log_partition - cost, abs=1e-3)


@EVERY_LOSS
@pytest.mark.parametrize("gamma", [1e12, 1e100])
def test_a_huge_gamma_is_erm(simulate, loss, gamma):
    post = gibbs.posterior(simulate(loss, 40, 3), loss=loss, gamma=gamma)
    erm = post.at_gamma(np.inf)
    assert post.mode == pytest.approx(erm.mode, abs=1e-6)
    assert figures(post) == pytest.approx(figures(erm), rel=1e-4)


@pytest.mark.parametrize("gamma", [1e7, 1e11, 1e16])
def test_a_huge_gamma_on_wide_data_is_the_least_norm_fit(simulate, gamma):
    X, y = simulate("squared", 9, 14)
    post = gibbs.posterior((X, y), gamma=gamma, prior_variance=1)
    inverse = np.linalg.inv(X @ X.T)
    left_out = ((inverse @ y / inverse.diagonal()) ** 2 + 1 / inverse.diagonal()).mean()
    assert post.mode == pytest.approx(np.linalg.pinv(X) @ y, abs=1e-5)
    assert post.generalization_error() == pytest.approx(left_out, rel=1e-4)


@pytest.mark.parametrize("gamma", [1e4, 1e8, 1e12])
def test_cold_softmax_on_separable_classes_equals_logistic(simulate, gamma):
    data = simulate("logistic", 9, 14)
    two = gibbs.posterior(data, loss="softmax", gamma=gamma)
    one = gibbs.posterior(data, loss="logistic", gamma=gamma, prior_variance=2)
    assert two.mode[:, 1] - two.mode[:, 0] == pytest.approx(one.mode, abs=1e-5)
    assert two.generalization_error() == pytest.approx(one.generalization_error(), rel=0.01)


@EVERY_LOSS
@SHAPES
def test_extreme_weights_approach_their_limits(simulate, loss, rows, features):
    target = simulate(loss, rows, features)
    source = simulate(loss, 4, features, 1)
    options = {"source": source, "loss": loss, "prior_variance": 0.1}
    for near, limit in [((1e-12, 9), (0, 9)), ((1 - 1e-12, 9), (1, 9)), ((0.5, 1e-12), (0.5, 0))]:
        one, other = (gibbs.weighted(target, alpha=a, gamma=g, **options) for a, g in (near, limit))
        assert one.mode == pytest.approx(other.mode, abs=1e-7)
        assert one.log_partition == pytest.approx(other.log_partition, abs=1e-7)
        assert figures(one) == pytest.approx(figures(other), abs=1e-6)


def test_erm_keeps_its_digits_on_a_polynomial_in_years():
    year = np.arange(2000.0, 2025)
    post = gibbs.posterior((np.vander(year, 3), 3 + (year - 2010) ** 2), gamma=np.inf)
    assert post.mode == pytest.approx([1, -4020, 2010**2 + 3], rel=1e-8)


def test_large_counts_converge():
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(30), rng.normal(size=30)]
    y = rng.poisson(np.exp(X @ [18, 1]))
    for gamma in (30, np.inf):
        post = gibbs.posterior((X, y), loss="poisson", gamma=gamma)
        assert post.mode == pytest.approx([18, 1], abs=1e-4)
        assert 0 < post.generalization_error() < 0.3


def test_a_rate_too_wide_for_floating_point_gives_infinity_and_not_nan():
    post = gibbs.posterior((1e3 * np.eye(3), [0, 0, 4]), loss="poisson", gamma=3)
    assert post.train_loss == post.generalization_error() == np.inf


def test_scales_beyond_floating_point_say_so(simulate, monkeypatch):
    X, y = simulate("softmax", 9, 14)
    with pytest.raises(InputError, match="too large for floating point"):
        gibbs.posterior((X * 1e160, y), gamma=1)
    with pytest.raises(ConvergenceError, match="smaller prior variance"):
        gibbs.posterior((X, y), loss="softmax", gamma=1e30)
    monkeypatch.setattr(_setting, "_MOST_STIFF_WEIGHTS", 10)
    with pytest.warns(LautumWarning, match="Rounding may spoil"):
        gibbs.posterior((X * np.r_[1e6, [1] * 13], y), gamma=90)
