import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from lautum.outcomes import outcome_for
from lautum.rows import Rows
from lautum.sources.linear import ridge
from lautum.sources.linear.moments import moments
from lautum.sources.linear.ridge import fit_linear

TASKS = {
    "regression": outcome_for("regression"),
    "binary": outcome_for("classification", range(2)),
    "multiclass": outcome_for("classification", range(3)),
    "count": outcome_for("count"),
}


def draw(name, rows, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width))
    raw = X @ rng.normal(size=(width, 3)) / width**0.5
    labels = {
        "regression": 5 + raw[:, 0] + rng.normal(size=rows),
        "binary": rng.random(rows) < expit(raw[:, 0] - 1),
        "multiclass": (softmax(raw, axis=1).cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1),
        "count": rng.poisson(np.exp(1 + raw[:, 0] / 2)),
    }[name]
    return Rows.of(X, labels.astype(float))


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize(("rows", "width"), [(400, 5), (30, 60), (30_000, 8), (300, 80)])
def test_slopes_equal_scikit_learns_at_the_chosen_penalty(name, rows, width, monkeypatch):
    monkeypatch.setattr(ridge, "WIDE", 70)
    domain = draw(name, rows, width)
    quadratic = fit_linear(TASKS[name], [domain]).quadratic
    peer = {
        "regression": Ridge(),
        "count": PoissonRegressor(alpha=quadratic.penalty / rows, tol=1e-8),
    }.get(name, LogisticRegression(tol=1e-8))
    peer.fit(domain.inputs, domain.labels, sample_weight=np.full(rows, 1 / quadratic.penalty))
    close = 1e-8 if name == "regression" else 0.03 if width > 70 else 0.01
    assert pytest.approx(np.atleast_2d(peer.coef_), abs=close) == quadratic.slopes().T


def test_each_domain_keeps_its_own_intercept():
    first = draw("regression", 300, 3)
    second = draw("regression", 300, 3)
    second = Rows.of(second.inputs + 2, second.labels + 100)
    both, alone = (fit_linear(TASKS["regression"], d) for d in ([first, second], [first]))
    assert both.slopes == pytest.approx(alone.slopes, abs=0.02)
    assert np.diff(both.intercepts[:, 0]) == pytest.approx(100 - 2 * both.slopes.sum())


@pytest.mark.parametrize("name", TASKS)
def test_moments_of_chunks_add_up_to_those_of_the_whole(name):
    task = TASKS[name]
    domain = draw(name, 90, 4)
    raw = np.random.default_rng(1).normal(size=(90, task.outputs))
    whole, *chunks = (
        moments(task, domain.take(rows), raw[rows])
        for rows in (slice(None), slice(7), slice(7, None))
    )
    for field, value in vars(chunks[0] + chunks[1]).items():
        assert value == pytest.approx(getattr(whole, field))
