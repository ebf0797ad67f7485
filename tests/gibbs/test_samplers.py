import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from lautum import gibbs
from lautum.support.errors import ConvergenceError, InputError, LautumWarning

pytestmark = pytest.mark.filterwarnings("error")
short_run = pytest.mark.usefixtures("unmixed_chains_allowed")
both = pytest.mark.parametrize("sampler", [gibbs.mala, gibbs.sgld])


def standard_normal(w):
    return w @ w / 2, w


def normal(mean, whitening):
    def value_and_gradient(w):
        z = whitening @ (w - mean)
        return z @ z / 2, z @ whitening

    return value_and_gradient


def log_gamma(shape, scale):
    return lambda w: (
        np.sum(np.exp(w / scale) - shape * w / scale),
        (np.exp(w / scale) - shape) / scale,
    )


def assert_standard_normal(z, tolerance):
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=tolerance)
    np.testing.assert_allclose(np.cov(z.T), np.eye(z.shape[1]), atol=1.3 * tolerance)


@pytest.mark.parametrize(("sampler", "law"), [(gibbs.mala, "gibbs"), (gibbs.sgld, "unadjusted")])
def test_a_fixed_step_gives_the_oracles_stationary_law(sampler, law):
    cases = json.loads((Path(__file__).parents[1] / "oracles.json").read_text())
    case = next(case for case in cases if case["id"] == "langevin")
    rows, gamma, step = (case["inputs"][key] for key in ("rows", "gamma", "step"))
    mean = np.mean(rows)
    ridge = 1 / (gamma * case["inputs"]["var_0"])

    def energy(w):
        return (w - mean) ** 2 + ridge * w**2 / 2, 2 * (w - mean) + ridge * w

    chain = sampler(energy, [0.0], gamma=gamma, step=step, draws=20_000, warmup=100)
    assert chain.draws.mean() == pytest.approx(case["expected"][f"{law}_mean"], abs=0.02)
    assert chain.draws.var() == pytest.approx(case["expected"][f"{law}_variance"], rel=0.05)
    excess = case["expected"][f"{law}_variance"] / case["expected"]["gibbs_variance"] - 1
    assert chain.excess_variance == pytest.approx(excess, abs=0.07)


@both
@short_run
def test_chains_are_stacked_seeded_and_distinct(sampler):
    def run(seed):
        return sampler(standard_normal, [0, 0], draws=30, chains=3, warmup=50, random_state=seed)

    chain = run(0)
    assert chain.by_chain.shape == (3, 30, 2)
    assert chain.effective_sample_size.shape == chain.r_hat.shape == (2,)
    np.testing.assert_array_equal(chain.draws, np.concatenate(chain.by_chain))
    np.testing.assert_array_equal(chain.draws, run(0).draws)
    assert not np.allclose(chain.draws, run(1).draws)
    assert not np.allclose(chain.by_chain[0], chain.by_chain[1])


@both
@short_run
@pytest.mark.parametrize("warmup", [0, 1, 7, 60])
def test_any_length_of_warm_up_runs(sampler, warmup):
    assert np.isfinite(sampler(standard_normal, [1.0], draws=20, warmup=warmup).draws).all()


@short_run
def test_thinning_keeps_every_third_step():
    every = gibbs.mala(standard_normal, [0.0], draws=60, warmup=5, step=0.5)
    third = gibbs.mala(standard_normal, [0.0], draws=20, warmup=5, step=0.5, thin=3)
    np.testing.assert_array_equal(third.draws, every.draws[2::3])


@pytest.mark.parametrize(("sampler", "tolerance"), [(gibbs.mala, 0.12), (gibbs.sgld, 0.3)])
@pytest.mark.parametrize("rotate", [False, True])
def test_scales_a_million_apart_are_undone_from_a_distant_start(sampler, tolerance, rotate):
    rotation = stats.ortho_group.rvs(6, random_state=0) if rotate else np.eye(6)
    whitening = np.logspace(-3, 3, 6)[:, None] * rotation
    chain = sampler(normal(20.0, whitening), np.zeros(6))
    assert_standard_normal((chain.draws - 20) @ whitening.T, tolerance)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.floats(-6, 8), st.lists(st.floats(-3, 3), min_size=2, max_size=4))
def test_mala_does_not_depend_on_gamma_or_the_units(log_gamma, log_scales):
    gamma = 10**log_gamma
    whitening = np.diag(10.0 ** np.array(log_scales))
    chain = gibbs.mala(normal(0.0, whitening), np.zeros(len(whitening)), gamma=gamma, draws=1500)
    assert_standard_normal(np.sqrt(gamma) * chain.draws @ whitening, 0.2)
    assert 0.45 < chain.acceptance_rate < 0.75


@short_run
def test_many_weights_have_their_scales_learnt():
    scales = np.logspace(-2, 2, 250)
    chain = gibbs.mala(
        lambda w: (np.sum((w / scales) ** 2) / 2, w / scales**2), 0 * scales, draws=1000
    )
    np.testing.assert_allclose(chain.draws.std(axis=0), scales, rtol=0.3)


def test_mala_is_exact_on_a_skewed_and_badly_scaled_density():
    shape = np.array([0.5, 1.0, 5.0])
    scale = np.array([1e-3, 1.0, 1e3])
    chain = gibbs.mala(log_gamma(shape, scale), np.zeros(3), draws=6000, chains=2)
    for draws, k in zip((chain.draws / scale).T, shape, strict=True):
        assert stats.kstest(draws, stats.loggamma(k).cdf).statistic < 0.03


def test_mala_is_exact_at_a_long_fixed_step_on_a_skewed_density():
    # A wrong proposal ratio can go unseen on a symmetric density, or at a short step.
    chain = gibbs.mala(log_gamma(2.0, 1.0), [0.0], step=0.6, draws=15_000, warmup=50)
    assert stats.kstest(chain.draws[:, 0], stats.loggamma(2).cdf).statistic < 0.02


def test_sgld_is_close_on_a_skewed_density():
    chain = gibbs.sgld(log_gamma(3.0, 100.0), [0.0], draws=15_000)
    assert chain.draws.mean() / 100 == pytest.approx(special.digamma(3), abs=0.07)
    assert stats.skew(chain.draws[:, 0]) == pytest.approx(stats.loggamma(3).stats("s"), abs=0.3)


@pytest.mark.parametrize("outside", [np.inf, np.nan])
def test_mala_keeps_to_a_bounded_support(outside):
    chain = gibbs.mala(lambda w: (w[0] if w[0] > 0 else outside, [1.0]), [1.0], draws=10_000)
    assert chain.draws.min() > 0
    assert stats.kstest(chain.draws[:, 0], stats.expon.cdf).statistic < 0.05


def test_a_gradient_written_into_one_buffer_is_not_misread():
    buffer = np.empty(2)
    reused = gibbs.mala(lambda w: (w @ w / 2, np.multiply(w, 1, out=buffer)), [0, 0], draws=900)
    np.testing.assert_array_equal(
        reused.draws, gibbs.mala(standard_normal, [0, 0], draws=900).draws
    )


class TestMinibatches:
    rows = np.random.default_rng(0).normal(3.0, 1.0, 200)

    def energy(self, w, batch):
        assert len(set(batch)) == 50
        return np.mean((w - self.rows[batch]) ** 2) / 2, w - self.rows[batch].mean()

    def run(self, **options):
        return gibbs.sgld(self.energy, [0.0], gamma=200, rows=200, batch_size=50, **options)

    def test_the_adapted_step_allows_for_their_noise(self):
        chain = self.run(draws=3000, thin=5)
        assert chain.draws.mean() == pytest.approx(self.rows.mean(), abs=0.02)
        assert chain.draws.var() * 200 == pytest.approx(1.05, abs=0.25)

    def test_a_long_step_is_as_wide_as_theory_says_and_warns(self):
        with pytest.warns(LautumWarning, match="too wide"):
            chain = self.run(step=0.4, draws=5000, warmup=50)
        noise = self.rows.var(ddof=1) / 50 * (1 - 50 / 200)
        widening = (1 + 0.4 * 200 * noise / 2) / (1 - 0.4 / 2)
        assert chain.draws.var() * 200 == pytest.approx(widening, rel=0.08)
        assert chain.excess_variance == pytest.approx(widening - 1, rel=0.5)


def test_a_falling_schedule_removes_the_bias_of_its_first_steps():
    asked = []

    def schedule(taken):
        asked.append(taken)
        return 1.5 / (1 + taken) ** 0.3

    chain = gibbs.sgld(standard_normal, np.zeros(20), step=schedule, warmup=500, draws=4000)
    assert asked == list(range(4500))
    assert chain.draws.var() == pytest.approx(1.08, abs=0.05)  # 4 at the first step


@pytest.mark.parametrize("step", [2.02, 3.0, 1e200])
def test_sgld_beyond_its_stable_step_stops_with_advice(step):
    with pytest.raises(ConvergenceError, match="ten times smaller"):
        gibbs.sgld(standard_normal, [1.0], step=step)


@both
def test_a_log_density_given_as_the_value_stops_with_advice(sampler):
    with pytest.raises(ConvergenceError, match="prior"):
        sampler(lambda w: (-w @ w / 2, -w), [1.0, 1.0])


def test_a_stuck_chain_stops_with_advice():
    with pytest.raises(ConvergenceError, match="never moved"):
        gibbs.mala(standard_normal, np.ones(5), step=1e4, draws=50, warmup=0)


def test_chains_in_different_modes_are_reported():
    def two_wells(w):
        return 30 * (w @ w - 1) ** 2, 120 * (w @ w - 1) * w

    with pytest.warns(LautumWarning, match="not mixed"):
        chain = gibbs.mala(two_wells, [[-1], [1]], chains=2, draws=500, warmup=50, step=0.003)
    assert chain.r_hat[0] > 1.5


@both
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": np.inf}, "gamma must be a finite"),
        ({"gamma": 0}, "gamma"),
        ({"draws": 2.5}, "draws"),
        ({"chains": 0}, "chains"),
        ({"step": -1}, "step"),
        ({"start": np.zeros((3, 2))}, r"shape \(3, 2\)"),
        ({"start": [np.nan]}, "start must be finite"),
        ({"value_and_gradient": lambda w: 1.0}, "a pair"),
        ({"value_and_gradient": lambda w: (1.0, [1.0])}, r"gradient of shape \(2,\)"),
        ({"value_and_gradient": lambda w: (np.inf, w)}, "not finite at the start"),
    ],
)
def test_bad_input_is_named(sampler, change, message):
    with pytest.raises(InputError, match=message):
        sampler(**{"value_and_gradient": standard_normal, "start": [0.0, 0.0], **change})


def test_a_batch_size_needs_the_number_of_rows():
    with pytest.raises(InputError, match="both rows"):
        gibbs.sgld(standard_normal, [0.0], batch_size=10)
