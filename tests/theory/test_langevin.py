import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

from lautum import theory

HESSIAN = np.array([[3.0, 1], [1, 0.8]])


def test_the_covariance_is_the_fixed_point_of_a_step():
    gamma = 4
    step = 0.3
    expected = solve_discrete_lyapunov(np.eye(2) - step * HESSIAN, 2 * step / gamma * np.eye(2))
    found = theory.sgld_covariance(np.linalg.inv(gamma * HESSIAN), gamma=gamma, step=step)
    assert found == pytest.approx(expected)


def test_a_diverging_step_is_refused():
    with pytest.raises(ValueError, match=r"diverges at step 0\.6"):
        theory.sgld_covariance(np.linalg.inv(HESSIAN), gamma=1, step=0.6)
