import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lautum import theory
from lautum.theory import Cumulant, SubExponential, SubGamma, SubGaussian

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
sizes = st.floats(-3, 3).map(lambda power: 10**power)


def tails_and_cumulants(v, b):
    return [
        (SubGaussian(v), Cumulant(lambda x: v * x**2 / 2)),
        (SubExponential(v, scale=b), Cumulant(lambda x: v * x**2 / 2, limit=1 / b)),
        (SubGamma(v, scale=b), Cumulant(lambda x: v * x**2 / (2 * (1 - b * x)), limit=1 / b)),
    ]


@quick
@given(sizes, sizes, sizes)
def test_closed_forms_equal_lemma_2_minimised_numerically(variance, scale, y):
    for tail, cumulant in tails_and_cumulants(variance, scale):
        expected = theory.inverse_legendre_dual(cumulant, y)
        assert theory.inverse_legendre_dual(tail, y) == pytest.approx(expected, rel=1e-9)


@quick
@given(sizes, sizes, st.floats(0.01, 0.99), st.floats(0, 3))
def test_table_2_is_the_fixed_point_of_theorem_8(variance, scale, share, ratio):
    m = 20
    alpha = 0.4
    g = share * m / scale
    learner = {"gamma": g * (1 + ratio) / alpha, "alpha": alpha, "lautum_ratio": ratio, "m": m}
    for tail, cumulant in tails_and_cumulants(variance, scale):
        bound = theory.gibbs_bound(tail, **learner)
        assert theory.information_bound(tail, mutual=g * bound, m=m) == pytest.approx(bound)
        assert theory.gibbs_bound(cumulant, **learner) == pytest.approx(bound, rel=1e-8)


def test_lemma_2_for_a_poisson_cumulant():
    x = theory.inverse_legendre_dual(Cumulant(lambda t: math.exp(t) - 1 - t), 0.7)
    assert (1 + x) * math.log1p(x) - x == pytest.approx(0.7)  # the Legendre dual


@quick
@given(st.integers(0, 2**32 - 1), st.floats(0.01, 1), st.floats(0.05, 50))
def test_no_tails_bound_is_below_the_true_error(seed, alpha, gamma):
    """Each tail's constants are fitted to the exact cumulant function of a heavy-tailed loss."""
    rng = np.random.default_rng(seed)
    loss = rng.exponential(size=(4, 3)) ** 2
    target = rng.dirichlet([1, 1, 1])
    m = 5
    source = theory.IIDRows(rng.dirichlet([1, 1, 1]), rows=2)
    law = theory.FiniteLaw(theory.IIDRows(target, rows=m), source=source)
    truth = theory.finite_weighted(loss, law, alpha=alpha, gamma=gamma)
    log_chances = np.log(np.outer(truth.marginal, target)).ravel()
    centred = (loss - truth.population_risk).ravel()

    def psi(x):
        return max(np.logaddexp.reduce(log_chances + sign * x * centred) for sign in (-1, 1))

    scale = rng.uniform(0.1, 0.95) * m / (gamma * alpha)
    variance = 1.001 * max(2 * psi(x) / x**2 for x in np.linspace(0.01, 1, 100) / scale)
    tails = [SubExponential(variance, scale=scale), SubGamma(variance, scale=scale), Cumulant(psi)]
    for tail in tails:
        bounds = [
            theory.information_bound(tail, mutual=truth.mutual, m=m),
            theory.gibbs_bound(tail, gamma=gamma, alpha=alpha, m=m),
            theory.gibbs_bound(tail, gamma=gamma, alpha=alpha, m=m, mutual=truth.mutual),
        ]
        assert min(bounds) >= truth.generalization_error - 1e-12


def test_the_sub_exponential_threshold_has_the_scale_squared():
    law = theory.FiniteLaw(theory.IIDRows([0.05] * 20, rows=1))
    truth = theory.finite_weighted(100 * (1 - np.eye(20)), law, gamma=0.05)
    tail = SubExponential(650, scale=100)
    printed = theory.information_bound(SubGaussian(650), mutual=truth.mutual, m=1)
    corrected = theory.information_bound(tail, mutual=truth.mutual, m=1)
    assert printed < truth.generalization_error < corrected
    with pytest.raises(ValueError, match="no bound at m=1"):
        theory.gibbs_bound(tail, gamma=0.05, m=1, mutual=truth.mutual)


def test_a_small_known_information_gives_a_bound_where_there_was_none():
    tail = SubExponential(2, scale=3)
    assert theory.gibbs_bound(tail, gamma=4, m=10, mutual=1) == pytest.approx(1.6)
    with pytest.raises(ValueError, match="more than 12 target rows"):
        theory.gibbs_bound(tail, gamma=4, m=10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.gibbs_bound(SubGamma(1, scale=2), gamma=5, m=10), "more than 10 target"),
        (lambda: theory.gibbs_bound(Cumulant(abs, limit=1), gamma=9, m=3), "more than 9 target"),
        (lambda: theory.gibbs_bound(SubGaussian(1), gamma=math.inf, m=5), "ERM"),
        (lambda: theory.gibbs_bound(SubGaussian(1), gamma=1, m=5, lautum_ratio=-1), "lautum_ratio"),
        (lambda: theory.information_bound(SubGaussian(1), mutual=-1, m=5), "mutual must be"),
        (lambda: theory.information_bound(0.25, mutual=1, m=5), "tail must be"),
        (lambda: theory.inverse_legendre_dual(Cumulant(lambda x: x * x / (1 - x)), 1), "`limit`"),
        (lambda: theory.inverse_legendre_dual(Cumulant(lambda x: -math.log(1 - x)), 1), "`limit`"),
        (lambda: theory.inverse_legendre_dual(Cumulant(lambda x: math.nan), 1), "not finite"),
        (lambda: SubGaussian(-1), "variance must be"),
    ],
)
def test_outside_its_conditions_a_bound_says_so(call, message):
    with pytest.raises(ValueError, match=message):
        call()
