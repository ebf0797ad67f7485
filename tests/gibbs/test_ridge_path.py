import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

from lautum.engine.ridge_path import ridge_path

VARIANCES = np.array([0.01, 0.7, 30.0])
SHAPES = pytest.mark.parametrize("width", [3, 12, 40])


def solved(width, rows=12):
    rng = np.random.default_rng(width)
    X = rng.normal(size=(rows, width))
    Y = rng.normal(size=(rows, 2))
    X = X - X.mean(axis=0)
    Y = Y - Y.mean(axis=0)
    return X, Y, ridge_path(X, Y, VARIANCES, free_outputs=2)


def refitted_residuals(X, Y, variance, out):
    kept = np.delete(np.arange(len(X)), out)
    return Y[out] - Ridge(alpha=1 / variance).fit(X[kept], Y[kept]).predict(X[out])


def log_evidence(X, Y, variance):
    """The density of the contrasts, maximised over the noise: a constant from its integral."""
    contrasts = null_space(np.ones((1, len(X)))).T
    covariance = contrasts @ (np.eye(len(X)) + variance * X @ X.T) @ contrasts.T
    Z = contrasts @ Y
    noise = np.mean(Z * np.linalg.solve(covariance, Z))
    return multivariate_normal(cov=noise * covariance).logpdf(Z.T).sum()


@SHAPES
def test_modes_and_left_out_rows_and_pairs_match_refits(width):
    X, Y, path = solved(width)
    for at, variance in enumerate(VARIANCES):
        mode = variance * X.T @ path.residuals[at]
        np.testing.assert_allclose(mode, Ridge(alpha=1 / variance).fit(X, Y).coef_.T, atol=1e-8)
        singly = [refitted_residuals(X, Y, variance, [row])[0] for row in range(len(X))]
        np.testing.assert_allclose(path.left_out_residuals[at], singly, atol=1e-7)
        one, other = path.pair_residuals(at, np.array([0, 1]), np.array([5, 6, 7]), 1)
        pair = refitted_residuals(X, Y, variance, [1, 7])[:, 1]
        np.testing.assert_allclose([one[1, 2], other[1, 2]], pair, atol=1e-7)


@SHAPES
def test_evidences_match_the_gaussian_density_up_to_a_constant(width):
    X, Y, path = solved(width)
    whole = [log_evidence(X, Y, variance) for variance in VARIANCES]
    without = [
        [log_evidence(np.delete(X, row, 0), np.delete(Y, row, 0), v) for row in range(len(X))]
        for v in VARIANCES
    ]
    assert np.ptp(path.log_evidence - whole) < 1e-7
    assert np.ptp(path.left_out_log_evidence - without, axis=0).max() < 1e-7


def test_the_evidence_has_one_constant_for_every_width():
    gaps = []
    for width in (3, 256):
        X, Y, path = solved(width)
        gaps.append(path.log_evidence[1] - log_evidence(X, Y, VARIANCES[1]))
    assert gaps[0] == pytest.approx(gaps[1])
