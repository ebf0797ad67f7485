import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lautum import theory

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)
seeds = st.integers(0, 2**32 - 1)


def random_posterior(seed, gamma):
    rng = np.random.default_rng(seed)
    rows = rng.integers(4, size=rng.integers(1, 9))
    prior = rng.dirichlet(np.ones(5))
    return theory.finite_posterior(rng.random((5, 4)), rows, gamma=gamma, prior=prior)


@quick
@given(seeds, st.floats(0.01, 5000))
def test_lemma_3(seed, gamma):
    law = np.random.default_rng(seed + 1).dirichlet(np.ones(4))
    sides = random_posterior(seed, gamma).population_divergence(law)
    assert sides.gap_difference == pytest.approx(sides.dskl / gamma, abs=1e-10)


@quick
@given(seeds, st.floats(0.01, 5000))
def test_the_posterior_minimises_the_information_risk(seed, gamma):
    posterior = random_posterior(seed, gamma)
    least = posterior.information_risk()
    assert least == pytest.approx(-posterior.log_partition / gamma, abs=1e-10)
    assert posterior.information_risk(0.9 * posterior.probabilities + 0.02) > least


@quick
@given(seeds, st.floats(0.01, 30))
def test_derivatives_in_gamma_match_finite_differences(seed, gamma):
    test = [0, 2, 2]
    step = 1e-5
    below, at, above = (random_posterior(seed, gamma + shift) for shift in (-step, 0, step))

    def slope(quantity):
        return pytest.approx((quantity(above) - quantity(below)) / (2 * step), abs=1e-8)

    first, second = at.log_partition_derivatives()
    assert first == slope(lambda p: p.log_partition)
    assert second == slope(lambda p: p.log_partition_derivatives()[0])
    assert at.loss_derivative(test) == slope(lambda p: p.expected_loss(test))
    assert at.gap_derivative(test) == slope(lambda p: p.expected_loss(test) - p.expected_loss())


def test_both_bics_are_the_evidence_and_aic_plus_is_unbiased():
    rng = np.random.default_rng(0)
    likelihood = rng.dirichlet([3, 3], size=3)
    prior = np.array([0.5, 0.3, 0.2])
    truth = [0.3, 0.7]
    rows = theory.IIDRows(truth, rows=6)
    mean_aic = 0
    for data, log_chance in zip(rows.sets, rows.log_probabilities, strict=True):
        criteria = theory.finite_criteria(likelihood, data, prior=prior, true_distribution=truth)
        per_row = -np.log(prior @ likelihood[:, data].prod(axis=1)) / 6
        assert [criteria.bic_plus, criteria.bic_minus] == pytest.approx([per_row] * 2)
        mean_aic += np.exp(log_chance) * criteria.aic_plus
    law = theory.FiniteLaw(rows)
    exact = theory.finite_weighted(-np.log(likelihood), law, prior=prior, gamma=6)
    assert mean_aic == pytest.approx(exact.population_risk)


def test_aic_plus_needs_the_true_distribution():
    assert theory.finite_criteria([[0.5, 0.5], [0.1, 0.9]], [0, 1]).aic_plus is None


@pytest.mark.parametrize(
    ("rows", "message"), [([], "empty"), ([0, -1], "holds -1"), ([0.5], "whole numbers")]
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        theory.finite_posterior(np.eye(2), rows, gamma=1)


def test_a_likelihood_of_zero_is_refused():
    with pytest.raises(ValueError, match=r"likelihood\[0, 1\] must be above 0"):
        theory.finite_criteria([[1, 0], [0.5, 0.5]], [0])
