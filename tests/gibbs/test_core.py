import numpy as np
import pytest
from scipy.linalg import block_diag

from lautum.engine import curvature as _curvature
from lautum.engine import solve as _core
from lautum.engine.design import Block, Design
from lautum.engine.left_out import leave_out
from lautum.engine.losses import LOSSES
from lautum.engine.solve import Problem, solve

SHAPES = pytest.mark.parametrize(("rows", "width"), [(36, 4), (12, 30)], ids=["long", "wide"])
EVERY_LOSS = pytest.mark.parametrize("name", LOSSES)


def make(name, rows, width, seed=0):
    rng = np.random.default_rng(seed)
    outputs = 3 if name == "softmax" else 1
    labels = {
        "squared": rng.normal(size=rows),
        "logistic": rng.integers(2, size=rows),
        "poisson": rng.poisson(3, size=rows),
        "softmax": rng.integers(3, size=rows),
    }[name]
    parts = [
        (Block(rng.normal(size=(rows, width - 1))), rng.uniform(0.5, 1, width - 1) / width**0.5),
        (Block(np.ones((rows, 1))), 0.7),
    ]
    offset = 0.3 * rng.normal(size=(rows, outputs))
    return Problem(LOSSES[name], Design(parts), labels, offset, rng.uniform(0.5, 1.5, rows))


def dense_precision(head):
    problem = head.problem
    rows, outputs = head.raw.shape
    hessians = problem.derivatives(head.raw)[1].matrices(np.arange(rows))
    features = np.kron(problem.design.features, np.eye(outputs))
    return np.eye(features.shape[1]) + features.T @ block_diag(*hessians) @ features


@EVERY_LOSS
def test_derivatives_equal_finite_differences(name):
    problem = make(name, 7, 3)
    raw = problem.offset
    _, outputs = problem.offset.shape
    gradient, hessians = problem.derivatives(raw)
    for k, step in enumerate(1e-6 * np.eye(outputs)):
        up, down = (problem.loss.value(problem.labels, raw + s) for s in (step, -step))
        assert problem.weight * (up - down) / 2e-6 == pytest.approx(gradient[:, k], abs=1e-6)
        up, down = (problem.derivatives(raw + s)[0] for s in (step, -step))
        expected = hessians.matrices(np.arange(7))[:, k]
        assert (up - down) / 2e-6 == pytest.approx(expected, abs=1e-6)


@EVERY_LOSS
@SHAPES
def test_mode_is_stationary_and_factor_equals_dense_algebra(name, rows, width):
    problem = make(name, rows, width)
    head = solve(problem)
    gradient = problem.design.features.T @ problem.derivatives(head.raw)[0] + head.mode
    assert np.abs(gradient).max() < 1e-6
    precision = dense_precision(head)
    assert head.log_det == pytest.approx(np.linalg.slogdet(precision)[1], abs=1e-4)
    inverse = head.factor.solve(np.eye(len(precision)).reshape(width, -1, len(precision)))
    assert inverse.reshape(precision.shape) == pytest.approx(np.linalg.inv(precision), abs=1e-4)
    draws = head.deviations(20_000, np.random.default_rng(0)).reshape(len(precision), -1)
    assert np.cov(draws) == pytest.approx(np.linalg.inv(precision), abs=0.05)


@EVERY_LOSS
@SHAPES
@pytest.mark.parametrize("size", [1, 3])
def test_leaving_out_equals_refitting(name, rows, width, size):
    problem = make(name, rows, width)
    head = solve(problem)
    groups = np.random.default_rng(1).permutation(rows).reshape(-1, size)
    updated = leave_out(head, groups)
    refitted = leave_out(head, groups, refit_above=0)
    close = 1e-9 if name == "squared" else 0.15
    for i, group in enumerate(groups):
        rest = solve(problem.take(np.setdiff1d(np.arange(rows), group)))
        raw = problem.offset[group] + problem.design.features[group] @ rest.mode
        assert refitted.raw[i] == pytest.approx(raw, abs=1e-4)
        assert updated.raw[i] == pytest.approx(raw, abs=close)
        assert updated.energy[i] == pytest.approx(rest.energy, abs=3 * close)
        assert updated.log_det[i] == pytest.approx(rest.log_det, abs=6 * close)
    assert updated.covariance == pytest.approx(refitted.covariance, abs=close)
    assert updated.widening == pytest.approx(refitted.widening, abs=3 * close)


@EVERY_LOSS
def test_a_weight_of_two_equals_a_repeated_row(name):
    problem = make(name, 10, 3)
    repeated = problem.take(np.r_[0:10, 0])
    problem.weight[0] *= 2
    assert solve(problem).mode == pytest.approx(solve(repeated).mode, abs=1e-6)


@SHAPES
def test_large_softmax_keeps_the_mode_and_nearly_the_left_out_loss(rows, width, monkeypatch):
    problem = make("softmax", rows, width)
    groups = np.arange(rows)[:, None]
    exact = solve(problem)
    monkeypatch.setattr(_core, "_CHEAP_SOFTMAX_FACTOR", 0)
    monkeypatch.setattr(_curvature, "_MOST_OPERATIONS", 0)
    large = solve(problem)
    assert isinstance(large.factor, _curvature.ByClassFactor)
    assert large.mode == pytest.approx(exact.mode, abs=1e-5)
    losses = [
        problem.loss.value(problem.labels, leave_out(head, groups).raw[:, 0]).mean()
        for head in (exact, large)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.02)
