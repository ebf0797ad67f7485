"""What is approximated for large sizes stays near the exact answer. Speed is in benchmarks/."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lautum import LautumWarning, TransferRegressor, summarize
from lautum.engine import curvature, left_out
from lautum.engine.design import Block, Design
from lautum.engine.losses import SOFTMAX
from lautum.engine.shared_curvature import shared_curvature
from lautum.engine.solve import Problem, solve
from lautum.fitting import fit
from lautum.sources.linear import categories as source_categories
from lautum.sources.pooling import pool

BUDGET = 30


def clusters(rows, width, classes, *, rough=False):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=rows)
    features = rng.standard_normal((classes, width))[labels] + rng.standard_normal((rows, width))
    design = Design([(Block(features), 1.5 / np.sqrt(width))], rough=rough)
    return Problem(SOFTMAX, design, labels, np.zeros((rows, classes)), rng.uniform(0.5, 1.5, rows))


def left_out_loss(head, groups, **options):
    raw = left_out.leave_out(head, groups, keep_covariance=False, **options).raw
    return SOFTMAX.value(head.problem.labels[groups.ravel()], np.vstack(raw)).mean()


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("classes", [10, 55])
def test_independent_classes_give_nearly_the_exact_left_out_loss(classes, size):
    groups = np.arange(120).reshape(-1, size)
    exact, rough = (solve(clusters(120, 4, classes, rough=rough)) for rough in (False, True))
    assert isinstance(rough.factor, curvature.ByClassFactor)
    assert left_out_loss(rough, groups) == pytest.approx(left_out_loss(exact, groups), rel=0.04)
    assert rough.log_det == pytest.approx(exact.log_det, rel=0.1)


def test_an_update_by_class_agrees_with_a_refit():
    head = solve(clusters(200, 3, 10, rough=True))
    groups = np.arange(12).reshape(-1, 3)
    updated, refitted = (left_out.leave_out(head, groups, refit_above=x) for x in (np.inf, 0))
    assert updated.raw == pytest.approx(refitted.raw, abs=0.1)
    assert updated.covariance == pytest.approx(refitted.covariance, rel=0.15)
    assert updated.energy == pytest.approx(refitted.energy, abs=0.05)


@pytest.mark.parametrize("width", [5, 200])
def test_a_shared_decomposition_is_near_each_class_inverted_alone(width):
    head = solve(clusters(150, width, 60))
    probability = SOFTMAX.mean(head.raw)
    features = head.problem.design.features
    bends = probability * (1 - probability)
    precisions = np.eye(width) + features.T * bends.T[:, None, :] @ features
    variances = ((features @ np.linalg.inv(precisions)) * features).sum(axis=2).T
    log_det, found = shared_curvature(head.problem.design, bends)
    assert log_det == pytest.approx(np.linalg.slogdet(precisions)[1].sum(), rel=0.08)
    assert np.abs(np.log(found / variances)).mean() < 0.08


def test_the_precision_by_pairs_of_classes_is_the_sum_of_the_rows_hessians():
    problem = clusters(400, 110, 3)
    head = solve(problem)
    features = problem.design.features
    hessians = head.factor.row_hessians(np.arange(400))
    precision = np.einsum("ip,ikl,iq->pkql", features, hessians, features, optimize=True)
    assert isinstance(head.factor, curvature.WeightFactor)
    assert head.log_det == pytest.approx(
        np.linalg.slogdet(np.eye(330) + precision.reshape(330, 330))[1]
    )


def test_one_of_many_large_groups_is_updated_and_not_refitted(monkeypatch):
    head = solve(clusters(1400, 90, 3))
    groups = np.arange(280).reshape(-1, 140)
    refitted = left_out_loss(head, groups, refit_above=0)
    monkeypatch.delattr(left_out, "_refit")
    assert left_out_loss(head, groups) == pytest.approx(refitted, abs=0.002)


@pytest.fixture
def categories(monkeypatch):
    """Twelve columns of ten levels, of which two matter, and a budget for three."""
    for module in (source_categories, pool):
        monkeypatch.setattr(module, "MAX_SOURCE_CATEGORIES", BUDGET)
    monkeypatch.setattr(fit, "MAX_TARGET_CATEGORIES", BUDGET)
    rng = np.random.default_rng(0)
    codes = rng.integers(10, size=(860, 12))
    effects = rng.standard_normal((2, 10))
    X = pd.DataFrame(np.array(list("abcdefghij"))[codes]).add_prefix("c")
    truth = effects[0, codes[:, 7]] + effects[1, codes[:, 11]]
    return X, truth + rng.standard_normal(860), truth


def fitted(X, y, *, summarized=False, first_stage="linear"):
    model = TransferRegressor(first_stage=first_stage)
    with pytest.warns(LautumWarning, match="120 categories in all.* keeps the 30"):
        if not summarized:
            return model.set_params(target_domain=0).fit(X, y, sample_domain=1 * (X.index >= 60))
        parts = (slice(60, 460), slice(460, None))
        sites = [
            summarize(X[part], y[part], task="regression", name=str(part), trees=True)
            for part in parts
        ]
        return model.fit(X[:60], y[:60], summaries=sites)


@pytest.mark.parametrize("summarized", [False, True])
def test_the_budget_of_levels_goes_to_the_columns_that_matter(categories, summarized):
    X, y, truth = categories
    model = fitted(X, y, summarized=summarized)
    assert np.mean((model.predict(X) - truth) ** 2) < 0.1 * truth.var()


def test_the_levels_kept_do_not_depend_on_the_order_of_the_columns(categories):
    X, y, _ = categories
    assert fitted(X, y).predict(X) == pytest.approx(fitted(X.iloc[:, ::-1], y).predict(X), abs=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_sources_too_large_for_the_memory_are_refused_before_they_are_fitted():
    script = """
import resource, numpy as np, pandas as pd, lautum
rng = np.random.default_rng(0)
codes = rng.integers(100, size=(24, 40_000))
X = pd.DataFrame({f"c{i}": pd.Categorical(column) for i, column in enumerate(codes)})
model = lautum.TransferRegressor(target_domain=0, n_jobs=1)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 700_000_000,) * 2)
model.fit(X, rng.random(len(X)), sample_domain=np.minimum(X.index // 50, 1))
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "InputError: The sources' 39,950 rows of 2,400 features need over 0.9 GB" in said
