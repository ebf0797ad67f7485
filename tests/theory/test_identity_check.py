import math
from functools import partial

import numpy as np
import pytest

from lautum import gibbs, theory
from lautum.support.errors import InputError


def skewed_rows(count, shift=0.0):
    """Mean estimation, as regression on a column of ones. The variance is 1."""
    return lambda rng: (np.ones((count, 1)), shift + rng.exponential(size=count))


def curved_rows(count, shift=0.0):
    def draw(rng):
        X = rng.normal(size=(count, 3))
        return X, X[:, 0] ** 2 + shift * X[:, 1] + rng.normal(size=count)

    return draw


def standard_errors_apart(check):
    error = math.hypot(check.from_risks_error, check.from_information_error)
    return abs(check.from_risks - check.from_information) / error


def test_each_side_finds_mean_estimations_closed_form():
    learner = partial(gibbs.weighted, alpha=0.6, gamma=3, prior_variance=2)
    check = theory.check_identity(learner, target=skewed_rows(5), source=skewed_rows(9, shift=1))
    shrinkage = 2 * 3 * 2 / (1 + 2 * 3 * 2)
    gap = 2 * 0.6 * shrinkage / 5
    assert abs(check.from_risks - gap) < 3 * check.from_risks_error < 0.35 * gap
    assert abs(check.from_information - gap) < 3 * check.from_information_error < 0.35 * gap
    assert check.iskl == pytest.approx(3 * 0.6 * check.from_information)
    assert check.from_risks != pytest.approx(check.from_information, rel=1e-3)


def test_theorem_2_holds_for_a_wrong_model():
    learner = partial(gibbs.two_stage, shared=[1], gamma=4)
    laws = {"target": curved_rows(12), "source": curved_rows(30, shift=1)}
    check = theory.check_identity(learner, repeats=150, **laws)
    assert standard_errors_apart(check) < 3 < check.from_risks / check.from_risks_error


def test_a_prior_that_looks_at_the_rows_breaks_the_identity():
    def peeking(rows):
        return gibbs.posterior(rows, gamma=1, prior_variance=0.1, prior_mean=rows[1].mean())

    check = theory.check_identity(peeking, target=skewed_rows(5), repeats=100)
    assert standard_errors_apart(check) > 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": 3}, "learner must be a function"),
        ({"learner": lambda rows: rows}, "must return the result of gibbs"),
        ({"learner": partial(gibbs.posterior, gamma=math.inf)}, "finite gamma"),
        ({"learner": lambda rows: gibbs.posterior(rows, gamma=rows[1][0])}, "fixed settings"),
        ({"target": (np.ones((2, 1)), [0, 1])}, "average over data sets"),
        ({"repeats": 1}, "repeats"),
    ],
)
def test_bad_input_is_named(change, message):
    options = {"learner": partial(gibbs.posterior, gamma=2), "target": skewed_rows(5)}
    with pytest.raises(InputError, match=message):
        theory.check_identity(**options | change)
