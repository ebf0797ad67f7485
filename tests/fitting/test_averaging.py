from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from lautum import TransferClassifier, TransferRegressor
from lautum.api import training
from lautum.fitting.averaging import Average
from lautum.fitting.candidates import Target, fit_candidate
from lautum.fitting.fit import TargetFit

TASKS = ["regression", "two classes", "three classes", "count"]
CLASSES = {"two classes": 2, "three classes": 3}
M = 24


def rows_of(task, count, rng):
    X = rng.normal(size=(count, 4))
    raw = X[:, 0] - X[:, 1] + rng.normal(size=count)
    if task in CLASSES:
        raw = np.digitize(raw, [0] if CLASSES[task] == 2 else [-1, 1])
    elif task == "count":
        raw = rng.poisson(np.exp(1 + raw / 3))
    return X, raw


def set_up(task, group_size=1):
    """The target and the candidates of a fit, with every row counting fully."""
    rng = np.random.default_rng(0)
    fits = []
    X, y = map(np.concatenate, zip(rows_of(task, 200, rng), rows_of(task, M, rng), strict=True))
    model = TransferRegressor(loss="poisson" if task == "count" else "squared")
    model = TransferClassifier() if task in CLASSES else model
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "TargetFit", lambda *a: fits.append(TargetFit(*a)) or fits[0])
        patch.setattr(training, "in_canonical_order", lambda data: data)  # rows go by position here
        model.set_params(target_domain=1).fit(X, y, sample_domain=np.repeat([0, 1], [200, M]))
    rows = replace(fits[0].target.rows, group=np.arange(M) // group_size)
    return replace(fits[0].target, rows=rows), fits[0].strategies.candidates()


def averaged(target, candidates):
    return Average(target, [fit_candidate(target, candidate) for candidate in candidates])


def without(target, candidates, left):
    """The same priors, on the other rows alone."""
    kept = np.setdiff1d(np.arange(M), left)

    def cut(part):
        return replace(part, block=type(part.block)(part.block.features[kept]))

    rows = replace(target.rows.take(kept), group=np.arange(len(kept)))
    rest = Target(target.outcome, rows, np.ones(len(kept)))
    cut_down = [replace(c, parts=tuple((cut(p), s) for p, s in c.parts)) for c in candidates]
    return averaged(rest, cut_down)


@pytest.mark.parametrize("task", TASKS, ids=str)
@pytest.mark.parametrize("group_size", [1, 3])
def test_left_out_predictions_equal_refitting_and_reweighing_every_candidate(task, group_size):
    target, candidates = set_up(task, group_size)
    average = averaged(target, candidates)
    for group in (0, 5):
        left = np.flatnonzero(target.rows.group == group)
        refitted = target.rows.inputs[left] @ without(target, candidates, left).weights
        close = 0.01 if task == "regression" else 0.06
        assert average.left_out[left] == pytest.approx(refitted, abs=close)


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_a_rows_own_label_leaves_its_shares_all_but_unchanged(task):
    target, candidates = set_up(task)
    labels = target.rows.labels.copy()
    labels[0] = (labels[0] + 1) % CLASSES[task] if task in CLASSES else labels[0] + 6
    before = averaged(target, candidates)
    after = averaged(replace(target, rows=target.rows.with_labels(labels)), candidates)
    moved = np.abs(after.row_shares - before.row_shares).sum(axis=0) / 2
    assert moved[0] < (0.03 if task in CLASSES else 0.01)  # the update is one Newton step
    pulled = np.abs(after.raw - before.raw)[0].max()
    assert np.abs(after.left_out - before.left_out)[0].max() < 0.1 * pulled


def test_evidence_equals_the_gaussian_marginal_integrated_over_the_noise():
    target, candidates = set_up("regression")
    log_noise = np.linspace(-4, 4, 161)
    gaps = []
    for candidate in [c for c in candidates if not c.own_intercept][::3]:
        features = np.hstack([part.block.features * scale for part, scale in candidate.parts])
        mean = (target.rows.inputs @ candidate.mean)[:, 0]
        shape = np.eye(M) + features @ features.T
        density = [
            multivariate_normal(mean, np.exp(s) * shape).pdf(target.rows.labels) for s in log_noise
        ]
        gaps.append(np.log(np.sum(density)) - fit_candidate(target, candidate).log_evidence)
    assert len(gaps) > 3
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_weights_reproduce_the_fit_and_a_grids_size_does_not_set_its_share(task):
    target, candidates = set_up(task)
    average = averaged(target, candidates)
    assert target.rows.inputs @ average.weights == pytest.approx(average.raw, abs=1e-6)
    assert average.shares.sum() == pytest.approx(1)
    twice = [one for one in average.fitted if one.candidate.strategy == "weighted"]
    assert Average(target, average.fitted + twice).weights == pytest.approx(average.weights)
