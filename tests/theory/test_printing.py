import numpy as np
import pytest

from lautum import theory

LOSS = np.array([[0, 1, 0.5], [1, 0, 0.8]])
LAW = theory.FiniteLaw(theory.IIDRows([0.2, 0.5, 0.3], rows=3))
ROWS = np.random.default_rng(0).normal(size=(40, 9))


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: theory.finite_weighted(LOSS, LAW, alpha=1, gamma=4), "iskl"),
        (lambda: theory.finite_weighted(LOSS, LAW, alpha=1, gamma=np.inf), "mutual"),
        (lambda: theory.finite_posterior(LOSS, [0, 1], gamma=2), "log_partition"),
        (lambda: theory.finite_criteria([[0.7, 0.3], [0.2, 0.8]], [1, 0, 1]), "bic_plus"),
        (
            lambda: theory.quadratic_erm(LOSS.T, LAW, hessian=np.eye(2), alpha=1),
            "mean_squared_distance",
        ),
        (
            lambda: theory.asymptotic_weighted((ROWS[:, 1:], ROWS[:, 0]), loss="squared"),
            "excess_risk",
        ),
        (
            lambda: theory.MeanEstimation(target_mean=[1], target_variance=1, m=5).weighted(
                alpha=1, gamma=3
            ),
            "generalization_error",
        ),
    ],
)
def test_a_result_prints_as_a_short_table_of_its_own_values(make, name):
    result = make()
    lines = str(result).splitlines()
    assert len(lines) < 16 and max(map(len, lines)) <= 100
    (shown,) = (line.split()[1] for line in lines if line.startswith(f"{name} "))
    assert float(shown) == pytest.approx(getattr(result, name), rel=1e-3)
