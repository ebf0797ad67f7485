import numpy as np
import pytest
from scipy import signal, stats

from lautum.gibbs.sampling.importance import error_of_mean, pareto_shape
from lautum.gibbs.sampling.mixing import effective_sample_size, r_hat


def autoregression(correlation, shape):
    noise = np.random.default_rng(0).standard_normal(shape)
    return signal.lfilter([1.0], [1.0, -correlation], noise, axis=1)


@pytest.mark.parametrize("correlation", [-0.3, 0.0, 0.5, 0.9])
def test_effective_sample_size_matches_an_autoregressions(correlation):
    found = effective_sample_size(autoregression(correlation, (4, 2501, 10))).mean()
    assert found == pytest.approx(10_000 * (1 - correlation) / (1 + correlation), rel=0.08)


def test_effective_sample_size_ignores_a_monotone_transform():
    draws = autoregression(0.5, (2, 500, 1))
    assert effective_sample_size(np.exp(9 * draws)) == effective_sample_size(draws)


def test_the_error_of_a_mean_is_its_spread_over_repeats():
    repeats = autoregression(0.8, (300, 1000))
    errors = [error_of_mean(draws[None]) for draws in repeats[:30]]
    assert np.mean(errors) == pytest.approx(repeats.mean(axis=1).std(), rel=0.12)


def test_r_hat_sees_a_shift_a_change_of_scale_and_a_trend():
    draws = autoregression(0.0, (2, 2000, 4))
    draws[0, :, 1] += 1
    draws[0, :, 2] *= 4
    draws[:, :, 3] += np.linspace(0, 3, 2000)
    found = r_hat(draws)
    assert found[0] < 1.005
    assert (found[1:] > 1.1).all()


@pytest.mark.parametrize("shape", [-0.2, 0.3, 0.9])
def test_the_pareto_shape_is_recovered(shape):
    samples = stats.genpareto(shape).rvs((20, 10_000), random_state=0)
    assert np.mean([pareto_shape(row) for row in samples]) == pytest.approx(shape, abs=0.07)
