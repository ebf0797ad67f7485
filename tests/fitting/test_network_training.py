"""The small networks' training, and the inverses that the random-effects prior needs."""

import numpy as np
import pytest

from lautum.engine.cholesky import inverses
from lautum.sources.members.network_training import Budget, _activations, _Adam, train_network

BUDGET = Budget(units=32, epochs=60, patience=3)


def test_the_gradient_is_that_of_the_weighted_squared_error():
    rng = np.random.default_rng(0)
    adam = _Adam((3, 5, 5, 2), rng)
    X, y, shares = (rng.random((20, width), np.float32) for width in (3, 2, 1))
    adam._backpropagate(X, y, shares)

    def loss():
        return (shares * (_activations(adam.layers, X.astype(float))[-1] - y) ** 2).sum() / 2

    for i in range(len(adam.point)):
        before = loss()
        adam.point[i] += 1e-4
        assert (loss() - before) / 1e-4 == pytest.approx(adam.gradient[i], abs=0.02, rel=0.01)
        adam.point[i] -= 1e-4


@pytest.mark.parametrize("rows", [300, 3000])
def test_it_learns_the_weighted_mean_and_finds_nothing_in_noise(rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 3)).astype(np.float32)
    truth = X[:, :1] * X[:, 1:2]
    ignored = np.arange(rows) % 2 == 0
    y = np.where(ignored[:, None], 5, truth).astype(np.float32)
    layers, explained = train_network(X, y, np.float32(2) * ~ignored, BUDGET, rng)
    assert explained > 0.85
    assert np.mean((_activations(layers, X)[-1] - truth) ** 2) < 0.15
    noise = rng.normal(size=(rows, 1)).astype(np.float32)
    assert train_network(X, noise, np.ones(rows, np.float32), BUDGET, rng).explained < 0.1


@pytest.mark.parametrize("size", [4, 64])
def test_inverses_are_numpys(size):
    roots = np.random.default_rng(size).normal(size=(5, size, size))
    matrices = np.eye(size) + roots @ roots.transpose(0, 2, 1)
    found, log_dets = inverses(matrices)
    np.testing.assert_allclose(found, np.linalg.inv(matrices), atol=1e-10)
    np.testing.assert_allclose(log_dets, np.linalg.slogdet(matrices)[1])
