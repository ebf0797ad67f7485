from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from lautum.features.columns import unnamed_numbers
from lautum.fitting.averaging import Average
from lautum.fitting.candidates import Target, fit_candidate
from lautum.fitting.first_stage import feature_maps
from lautum.fitting.settings import Settings
from lautum.sources.expansion import fit_sources
from lautum.fitting.stack import Stack
from lautum.fitting.strategies import Strategies
from lautum.outcomes.outcome import Rows, Task

TASKS = [Task("regression"), Task("classification", 2), Task("classification", 3), Task("count")]
M = 24


def rows_of(task, count, rng):
    X = rng.normal(size=(count, 4))
    raw = X[:, 0] - X[:, 1] + rng.normal(size=count)
    if task.classes:
        raw = np.digitize(raw, [0] if task.classes == 2 else [-1, 1])
    elif task.name == "count":
        raw = rng.poisson(np.exp(1 + raw / 3))
    return Rows(X, raw.astype(float), np.zeros(count), np.empty((count, 0)))


def set_up(task, group_size=1):
    rng, columns, settings = np.random.default_rng(0), unnamed_numbers(4), Settings()
    options = {"trees": True, "transformed": False, "seed": 0, "threads": 1}
    sources = fit_sources(
        task, rows_of(task, 200, rng), np.zeros(200, int), ["s"], columns, **options
    )
    rows = rows_of(task, M, rng)
    stack = Stack(
        feature_maps(rows, columns, sources, settings), rows.coded, rows.staged, task.outputs
    )
    groups = np.arange(M) // group_size
    target = Target(task, stack.features, rows.labels, rows.log_exposure, groups, np.ones(M))
    return target, Strategies(stack, target, sources, settings).candidates()


def averaged(target, candidates):
    return Average(target, [fit_candidate(target, candidate) for candidate in candidates])


def without(target, candidates, left):
    """The same priors, on the other rows alone."""
    kept = np.setdiff1d(np.arange(M), left)

    def cut(part):
        return replace(part, block=type(part.block)(part.block.features[kept]))

    rest = Target(
        target.task,
        *(values[kept] for values in (target.features, target.labels, target.log_exposure)),
        np.arange(len(kept)),
        np.ones(len(kept)),
    )
    cut_down = [replace(c, parts=tuple((cut(p), s) for p, s in c.parts)) for c in candidates]
    return averaged(rest, cut_down)


@pytest.mark.parametrize("task", TASKS, ids=str)
@pytest.mark.parametrize("group_size", [1, 3])
def test_left_out_predictions_equal_refitting_and_reweighing_every_candidate(task, group_size):
    target, candidates = set_up(task, group_size)
    average = averaged(target, candidates)
    for group in (0, 5):
        left = np.flatnonzero(target.groups == group)
        refitted = target.features[left] @ without(target, candidates, left).weights
        close = 0.01 if task.name == "regression" else 0.06
        assert average.left_out[left] == pytest.approx(refitted, abs=close)


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_a_rows_own_label_leaves_its_shares_all_but_unchanged(task):
    target, candidates = set_up(task)
    labels = target.labels.copy()
    labels[0] = (labels[0] + 1) % task.classes if task.classes else labels[0] + 6
    before, after = (
        averaged(target, candidates),
        averaged(replace(target, labels=labels), candidates),
    )
    moved = np.abs(after.row_shares - before.row_shares).sum(axis=0) / 2
    assert moved[0] < (0.03 if task.classes else 0.01)  # the update is one Newton step
    pulled = np.abs(after.raw - before.raw)[0].max()
    assert np.abs(after.left_out - before.left_out)[0].max() < 0.1 * pulled


def test_evidence_equals_the_gaussian_marginal_integrated_over_the_noise():
    target, candidates = set_up(Task("regression"))
    log_noise, gaps = np.linspace(-4, 4, 161), []
    for candidate in [c for c in candidates if not c.own_intercept][::3]:
        features = np.hstack([part.block.features * scale for part, scale in candidate.parts])
        mean, shape = (target.features @ candidate.mean)[:, 0], np.eye(M) + features @ features.T
        density = [
            multivariate_normal(mean, np.exp(s) * shape).pdf(target.labels) for s in log_noise
        ]
        gaps.append(np.log(np.sum(density)) - fit_candidate(target, candidate).log_evidence)
    assert len(gaps) > 3
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_weights_reproduce_the_fit_and_a_grids_size_does_not_set_its_share(task):
    target, candidates = set_up(task)
    average = averaged(target, candidates)
    assert target.features @ average.weights == pytest.approx(average.raw, abs=1e-6)
    assert average.shares.sum() == pytest.approx(1)
    twice = [one for one in average.fitted if one.candidate.strategy == "weighted"]
    assert Average(target, average.fitted + twice).weights == pytest.approx(average.weights)
