import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lautum import theory

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
seeds = st.integers(0, 2**32 - 1)

TARGET = {"target_mean": [1, -1, 0.5], "target_variance": 1.5, "m": 6}
SOURCE = {"source_mean": [1.5, 0, 0.5], "source_variance": 0.5, "n": 12}
PRIOR = {"prior_mean": [0, 0.5, 0], "prior_variance": 2}
PROBLEM = theory.MeanEstimation(**TARGET, **SOURCE, **PRIOR)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(3, 3)) * rng.exponential()
    variances = rng.exponential(size=3) + 0.01
    return theory.MeanEstimation(
        target_mean=means[0],
        source_mean=means[1],
        prior_mean=means[2],
        target_variance=5 * variances[0],
        source_variance=5 * variances[1],
        prior_variance=variances[2],
        m=rng.integers(1, 9),
        n=rng.integers(1, 30),
    )


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        ("weighted", {"alpha": 0.6, "gamma": 2}),
        ("two_stage", {"shared": [1], "gamma": 2, "source_gamma": 0.7}),
    ],
)
def test_closed_forms_match_draws_from_the_posterior_on_skewed_rows(learner, options):
    rng = np.random.default_rng(0)
    repeats = 40_000

    def rows(mean, variance, count):  # each repeat is a further block of independent coordinates
        return np.tile(mean, repeats) + variance**0.5 * (
            rng.exponential(size=(count, 3 * repeats)) - 1
        )

    target = rows(*TARGET.values())
    source = rows(*SOURCE.values())
    tiled = {"shared": np.arange(1, 3 * repeats, 3)} if "shared" in options else {}
    posterior = getattr(theory, f"mean_{learner}_posterior")(
        target,
        source=source,
        prior_mean=np.tile(PRIOR["prior_mean"], repeats),
        prior_variance=2,
        **options | tiled,
    )
    draws = rng.normal(posterior.mean, np.sqrt(posterior.variance))
    errors = draws.reshape(repeats, 3) - TARGET["target_mean"]
    exact = getattr(PROBLEM, learner)(**options)
    assert errors.mean(axis=0) == pytest.approx(exact.bias, abs=0.015)
    assert errors.var(axis=0).sum() == pytest.approx(exact.variance, rel=0.02)
    assert 3 * ((target - draws) ** 2).mean() == pytest.approx(exact.empirical_risk, rel=0.01)


def test_the_papers_settings_give_its_equations():
    m = 6
    n = 12
    d = 3
    noise = 0.8
    gamma = (m + n) / (2 * noise)
    pooled = PROBLEM.weighted(alpha=m / (m + n), gamma=gamma)
    assert pooled.iskl == pytest.approx(m * d * 2 * 1.5 / (((m + n) * 2 + noise) * noise))  # 22
    one_row = 2 * 2 * 1.5 / (2 + 1 / (2 * gamma))
    assert pooled.generalization_error == pytest.approx(d * one_row / (m + n))  # 23
    two_stage = PROBLEM.two_stage(shared=[0], gamma=gamma)
    assert two_stage.generalization_error == pytest.approx(2 * one_row / m)  # 24
    assert PROBLEM.weighted(gamma=gamma).generalization_error == pytest.approx(
        d * one_row / m
    )  # 25


def test_the_source_moves_the_risk_and_not_the_generalization_error():
    far = theory.MeanEstimation(**TARGET, **PRIOR, source_mean=9, source_variance=7, n=2)
    near, far = (problem.weighted(alpha=0.4, gamma=3) for problem in (PROBLEM, far))
    assert far.generalization_error == near.generalization_error
    assert far.excess_risk > 10 * near.excess_risk


@quick
@given(seeds, st.floats(0.01, 1), st.floats(0.01, 1000))
def test_theorems_1_and_2_and_the_individual_sample_bound(seed, alpha, gamma):
    problem = random_problem(seed)
    for result, scale in [
        (problem.weighted(alpha=alpha, gamma=gamma), gamma * alpha),
        (problem.two_stage(shared=[2], gamma=gamma), gamma),
    ]:
        assert result.generalization_error == pytest.approx(result.iskl / scale, rel=1e-12)
        assert result.mutual <= result.lautum
        assert result.generalization_error <= result.individual_sample_bound()


def test_the_individual_sample_bound_falls_as_the_root_of_m():
    small, large = (
        theory.MeanEstimation(**TARGET | {"m": m}).weighted(gamma=m) for m in (10_000, 1_000_000)
    )
    assert small.generalization_error / large.generalization_error == pytest.approx(100, rel=1e-3)
    ratio = small.individual_sample_bound() / large.individual_sample_bound()
    assert ratio == pytest.approx(10, rel=1e-3)


def test_the_individual_sample_bound_of_the_sample_mean():
    """One row holds d log(m / (m - 1)) / 2 nats, and the loss is a central chi-square."""
    d = 3
    variance = 1.5
    m = 6
    expected = variance * d * math.sqrt(2 * (m + 1) ** 2 / m**2 * math.log(m / (m - 1)))
    assert PROBLEM.weighted(gamma=math.inf).individual_sample_bound() == pytest.approx(expected)


@quick
@given(seeds, st.floats(0, 1), st.floats(0.01, 100))
def test_best_alpha_and_gammas_beat_a_grid(seed, alpha, gamma):
    problem = random_problem(seed)
    gammas = [0, *np.geomspace(1e-3, 1e3, 25), math.inf]

    def risk(**options):
        learner = problem.two_stage if "shared" in options else problem.weighted
        return learner(**options).excess_risk

    least = risk(alpha=problem.best_alpha(gamma=gamma), gamma=gamma) - 1e-12
    assert all(least <= risk(alpha=a, gamma=gamma) for a in np.linspace(0, 1, 21))
    least = risk(alpha=alpha, gamma=problem.best_gamma(alpha=alpha)) - 1e-12
    assert all(least <= risk(alpha=alpha, gamma=g) for g in gammas)
    best = {"shared": [0], **problem.best_two_stage_gammas(shared=[0])}
    least = risk(**best) - 1e-12
    for stage in ("gamma", "source_gamma"):
        assert all(least <= risk(**best | {stage: g}) for g in gammas)


def test_the_limits_of_gamma():
    erm = PROBLEM.weighted(gamma=math.inf)
    prior = PROBLEM.weighted(gamma=0)
    assert (erm.excess_risk, erm.generalization_error) == pytest.approx((0.75, 1.5))
    assert erm.iskl == erm.lautum == math.inf
    assert (prior.variance, prior.generalization_error, prior.iskl) == (6, 0, 0)


@pytest.mark.parametrize("gamma", [0.2, 5, 60])
def test_informations_for_discrete_rows_match_a_finite_problem_on_a_grid(gamma):
    values = np.array([-1, 0, 2.5])
    chances = np.array([0.3, 0.5, 0.2])
    mean = chances @ values
    result = theory.MeanEstimation(
        target_mean=mean,
        target_variance=chances @ (values - mean) ** 2,
        m=3,
        target_shape=(10 * values + 1, chances),
    ).weighted(gamma=gamma)
    grid = np.linspace(-9, 9, 1201)
    prior = stats.norm.pdf(grid)
    law = theory.FiniteLaw(theory.IIDRows(chances, rows=3))
    loss = (grid[:, None] - values) ** 2
    finite = theory.finite_weighted(loss, law, prior=prior / prior.sum(), gamma=gamma)
    for name in ("mutual", "lautum", "generalization_error", "population_risk"):
        assert getattr(result, name) == pytest.approx(getattr(finite, name), abs=1e-9), name
    with pytest.raises(ValueError, match="needs Gaussian target rows"):
        result.individual_sample_bound()


def test_erm_on_discrete_rows_passes_the_entropy_of_their_mean():
    problem = theory.MeanEstimation(**TARGET, target_shape=([0, 1], [0.3, 0.7]))
    result = problem.weighted(gamma=math.inf)
    assert result.mutual == pytest.approx(3 * stats.binom(6, 0.7).entropy())
    assert result.lautum == math.inf


def test_lemma_1_matches_the_divergences_of_the_joint_gaussian():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(2, 3))
    Q = np.cov(rng.normal(size=(3, 9)))
    R = [[1, 0.3], [0.3, 0.5]]
    joint = np.block([[Q, Q @ A.T], [A @ Q, A @ Q @ A.T + R]])
    product = joint.copy()
    product[:3, 3:] = product[3:, :3] = 0

    def divergence(p, q):
        ratio = np.linalg.solve(q, p)
        return (np.trace(ratio) - 5 - np.linalg.slogdet(ratio)[1]) / 2

    result = theory.gaussian_channel(A, input_covariance=Q, noise_covariance=R)
    assert result.mutual == pytest.approx(divergence(joint, product))
    assert result.lautum == pytest.approx(divergence(product, joint))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.MeanEstimation(**TARGET).weighted(alpha=0.5, gamma=1), "needs a source"),
        (lambda: theory.MeanEstimation(**TARGET, source_mean=0), "source_variance must be"),
        (lambda: theory.MeanEstimation(**TARGET, n=5), "needs source_mean"),
        (lambda: theory.MeanEstimation(**TARGET, prior_mean=[0, 0]), "prior_mean has shape"),
        (lambda: theory.MeanEstimation(**TARGET, prior_variance=0), "prior_variance must be"),
        (lambda: PROBLEM.two_stage(shared=[3], gamma=1), "positions from 0 to 2"),
        (lambda: PROBLEM.two_stage(shared=2, gamma=1), "shared must be a list"),
        (lambda: theory.mean_weighted_posterior([1, 2], gamma=1), r"\(rows, coordinates\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
