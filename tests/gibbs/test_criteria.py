import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import multivariate_normal

from lautum import gibbs
from lautum.support.errors import InputError


def gaussian_divergence(mean, covariance, other_mean, other):
    ratio = np.linalg.solve(other, covariance)
    shift = mean - other_mean
    spread = np.trace(ratio) - len(mean) - np.linalg.slogdet(ratio)[1]
    return (spread + shift @ np.linalg.solve(other, shift)) / 2


def test_random_features_equal_grid_quadrature():
    features = gibbs.random_features([[1, 0.5], [-0.3, 1.2]], [[0.9, -0.6, 0.4], [0.2, 1.1, 0.8]])
    found = gibbs.information_criteria(
        (features, [0.8, -0.5]), prior_variance=0.7, noise_variance=0.3
    )
    assert [found.bic_plus, found.bic_minus] == pytest.approx([1.2289428001] * 2, abs=1e-7)
    assert found.train_loss == pytest.approx(0.776961531605, abs=1e-7)
    assert found.kl_posterior_prior == pytest.approx(0.903962536997, abs=1e-7)
    assert found.kl_prior_posterior == pytest.approx(2.34011866188, abs=1e-7)


@pytest.mark.parametrize("features", [3, 50], ids=["long", "wide"])
def test_gibbs_criteria_equal_dense_gaussian_algebra(simulate, features):
    X, y = data = simulate("squared", 12, features)
    found = gibbs.information_criteria(data, prior_mean=0.2, prior_variance=0.5, noise_variance=2)
    prior = np.full(features, 0.2), 0.5 * np.eye(features)
    fitted = found.posterior.mode, found.posterior.covariance
    evidence = multivariate_normal(X @ prior[0], 0.5 * X @ X.T + 2 * np.eye(12)).logpdf(y)
    assert [found.bic_plus, found.bic_minus] == pytest.approx([-evidence / 12] * 2)
    assert found.kl_posterior_prior == pytest.approx(gaussian_divergence(*fitted, *prior))
    assert found.kl_prior_posterior == pytest.approx(gaussian_divergence(*prior, *fitted))


@pytest.mark.parametrize("rows", [20, 3], ids=["long", "wide"])
@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson"])
def test_divergence_of_the_laplace_posterior_equals_dense_algebra(simulate, loss, rows):
    found = gibbs.information_criteria(simulate(loss, rows, 9), loss=loss, prior_variance=0.1)
    mode = found.posterior.mode.ravel()
    covariance = found.posterior.covariance
    expected = gaussian_divergence(mode, covariance, 0, 0.1 * np.eye(len(mode)))
    assert found.kl_posterior_prior == pytest.approx(expected)
    assert found.bic_plus == pytest.approx(found.bic_minus, rel=0.03)


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson"])
def test_classical_criteria_equal_statsmodels(simulate, loss):
    X, y = data = simulate(loss, 60, 3)
    if loss == "squared":
        peer = sm.OLS(y, X).fit()
        found = gibbs.information_criteria(data, noise_variance=peer.ssr / 60)
    else:
        model = {"logistic": sm.Logit, "softmax": sm.MNLogit, "poisson": sm.Poisson}[loss]
        peer = model(y, X).fit(disp=0)
        found = gibbs.information_criteria(data, loss=loss)
    assert found.parameters == peer.params.size
    assert 120 * found.aic == pytest.approx(-2 * peer.llf + 2 * peer.params.size)
    assert 120 * found.bic == pytest.approx(-2 * peer.llf + np.log(60) * peer.params.size)


def test_classical_criteria_without_a_unique_fit(simulate):
    X, y = simulate("squared", 10, 3)
    once, twice, wide = (
        gibbs.information_criteria((columns, y), noise_variance=1)
        for columns in (X, np.c_[X, X], simulate("squared", 10, 25)[0])
    )
    assert twice.aic == pytest.approx(once.aic + 3 / 10)
    assert wide.aic == pytest.approx(np.log(2 * np.pi) / 2 + 25 / 10)
    separable = gibbs.information_criteria((X, X[:, 0] > 0), loss="logistic")
    assert np.isnan([separable.aic, separable.bic]).all()
    assert np.isfinite([separable.aic_plus, separable.bic_plus]).all()


def test_gibbs_criteria_approach_the_classical_ones(simulate):
    found = gibbs.information_criteria(simulate("squared", 20_000, 3), noise_variance=1)
    assert found.posterior.iskl() == pytest.approx(3, rel=0.05)
    assert 20_000 * (found.aic_plus - found.aic) == pytest.approx(3 / 2, abs=0.15)
    assert 20_000 * abs(found.bic_plus - found.bic) < 3


@pytest.mark.parametrize("features", [3, 60], ids=["long", "wide"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_default_noise_variance_maximises_the_evidence(simulate, features, unit):
    X, y = simulate("squared", 50, features)
    options = {"data": (X, unit * y), "prior_variance": unit**2 / features}
    found = gibbs.information_criteria(**options)
    assert 0.3 < found.noise_variance / unit**2 < 3
    for factor in (0.01, 0.98, 1.02, 100):
        other = gibbs.information_criteria(**options, noise_variance=factor * found.noise_variance)
        assert other.log_evidence < found.log_evidence


def teacher_rows(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 50))
    return X, X.sum(axis=1) / 50**0.5 + 0.1**0.5 * rng.normal(size=rows)


def test_bic_plus_prefers_the_overparameterised_model_and_bic_does_not():
    train = teacher_rows(200, 1)
    X, y = teacher_rows(500, 2)
    options = {"widths": [10, 80, 200, 1000], "noise_variance": 0.1}
    wide, narrow = (gibbs.choose_width(train, criterion=c, **options) for c in ("bic_plus", "bic"))
    assert (wide.width, narrow.width) == (1000, 80)
    assert np.mean((wide.predict(X) - y) ** 2) < 0.5 * np.mean((narrow.predict(X) - y) ** 2)
    assert np.array_equal(wide.projection[:, :80], narrow.projection)


def test_a_prior_that_does_not_shrink_with_the_width_prefers_a_middle_one():
    model = gibbs.choose_width(teacher_rows(200, 1), prior_variance=0.5, noise_variance=0.1)
    assert 80 <= model.width <= 160


def test_scores_are_the_criterion_of_each_width(simulate):
    X, y = data = simulate("softmax", 40, 3)
    model = gibbs.choose_width(
        data,
        widths=[8, 2],
        loss="softmax",
        criterion="aic_plus",
        prior_variance=lambda width: 2 / width,
        activation=np.tanh,
    )
    features = np.tanh(X @ model.projection / 3**0.5)
    alone = gibbs.information_criteria(
        (features, y), loss="softmax", prior_variance=2 / model.width
    )
    assert list(model.widths) == [2, 8]
    assert model.scores.min() == pytest.approx(alone.aic_plus)
    assert model.predict(X) == pytest.approx(alone.posterior.predict(features))


def test_a_criterion_that_is_never_defined_says_so(simulate):
    X, _ = simulate("squared", 30, 2)
    with pytest.raises(InputError, match="aic is not finite at any"):
        gibbs.choose_width((X, np.ones(30)), loss="logistic", criterion="aic", widths=[4])
