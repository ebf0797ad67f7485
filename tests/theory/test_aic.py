import numpy as np
import pytest

from lautum import theory
from lautum.support.errors import ConvergenceError, LautumWarning

WEIGHTS = np.array([0.2, 1, -1, 0.5, 0.5, -0.5])
SLOPES = range(1, 6)


def sample(rng, rows, shift=0.0, loss="squared"):
    X = np.c_[np.ones(rows), rng.normal(size=(rows, 5))]
    raw = X @ (WEIGHTS + shift)
    return X, raw + rng.normal(size=rows) if loss == "squared" else rng.logistic(raw) > 0


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_the_penalties_are_the_traces_of_the_asymptotics(loss):
    rng = np.random.default_rng(0)
    target = sample(rng, 120, loss=loss)
    source = sample(rng, 360, 0.3, loss)
    choice = theory.transfer_aic(target, source=source, shared=SLOPES, loss=loss)
    expected = {
        "target_only": theory.asymptotic_weighted(target, loss=loss),
        "weighted": theory.asymptotic_weighted(target, source=source, alpha=0.25, loss=loss),
        "two_stage": theory.asymptotic_two_stage(target, source=source, shared=SLOPES, loss=loss),
    }
    assert {one.strategy for one in choice.candidates} == set(expected)
    for one in choice.candidates:
        assert one.generalization_error == pytest.approx(
            expected[one.strategy].generalization_error
        )
        assert one.posterior.mode == pytest.approx(expected[one.strategy].limit)
        assert one.train_loss == pytest.approx(one.posterior.expected_loss(target))
        assert choice.best.risk <= one.risk
    assert str(choice).splitlines()[1].startswith(choice.best.strategy)


@pytest.mark.parametrize("method", ["asymptotic", "leave_one_out"])
@pytest.mark.parametrize(
    ("shift", "right"), [(0, "weighted"), (2 * np.eye(6)[0], "two_stage"), (1, "target_only")]
)
def test_it_usually_chooses_the_learner_that_suits_the_shift(shift, right, method):
    rng = np.random.default_rng(1)
    chosen = [
        theory.transfer_aic(
            sample(rng, 100), source=sample(rng, 1000, shift), shared=SLOPES, method=method
        ).best.strategy
        for _ in range(40)
    ]
    assert chosen.count(right) > 20


def test_few_rows_get_a_warning_and_a_learner_without_a_solution_is_left_out():
    rng = np.random.default_rng(2)
    with pytest.warns(LautumWarning) as caught:
        choice = theory.transfer_aic(
            sample(rng, 4), source=sample(rng, 50), shared=SLOPES, alphas=[0.1, 0.5]
        )
    assert sorted(one.alpha for one in choice.candidates) == [0.1, 0.5, 1]
    first, second = (str(warning.message) for warning in caught)
    assert "target_only learner is left out" in first
    assert "4 target rows for 6 columns" in second


def test_it_fails_if_no_learner_has_a_solution():
    rng = np.random.default_rng(3)
    with pytest.raises(ConvergenceError, match="No learner could be fitted"):
        theory.transfer_aic(sample(rng, 2), source=sample(rng, 2), shared=SLOPES)
