"""A search of a saved model's weights and draws does not find the rows that it was fitted on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import lautum
from lautum.cli import app
from lautum.features.columns import code
from lautum.features.local import LocalBasis, LocalFeatures

ROWS = 30


def clinic(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 85, rows),
            "bp": rng.normal(130, 15, rows).round(),
            "bmi": rng.normal(27, 4, rows).round(),
            "sex": rng.choice(["f", "m"], rows),
            "town": rng.choice(["Graz", "Lyon", "Porto"], rows),
        }
    )
    signal = (X["age"] - 58) / 15 + np.sin(X["bp"] / 8) + (X["sex"] == "m") / 2
    return X, signal, rng.random(rows) < expit(signal)


@pytest.fixture(scope="module", params=["two classes", "quantity"])
def saved(request, tmp_path_factory):
    """The model as its file gives it, the target's coded rows, and as many that it never saw."""
    X, signal, ill = clinic(ROWS + 600, 0)
    classes = request.param == "two classes"
    model = lautum.TransferClassifier() if classes else lautum.TransferRegressor()
    y = ill if classes else signal + np.random.default_rng(1).normal(0, 0.5, len(X))
    site = np.where(np.arange(len(X)) < ROWS, "mine", np.resize(["a", "b"], len(X)))
    path = tmp_path_factory.mktemp("recovery") / "model"
    model.set_params(target_domain="mine").fit(X, y, sample_domain=site).save(path)
    model = lautum.load(path)._predictor.model
    return model, code(X[:ROWS], model.columns), code(clinic(20 * ROWS, 2)[0], model.columns)


def search(features, weights, grids, steps):
    """Greedy matching: the rows whose features best add up to the weights."""
    rng = np.random.default_rng(0)

    def climb(row, residual):
        for _ in range(2):
            for j, grid in enumerate(grids):
                tried = np.tile(row, (len(grid), 1))
                tried[:, j] = grid
                row = tried[np.abs(features(tried) @ residual).argmax()]
        return row

    pool = np.column_stack([rng.choice(grid, 2000) for grid in grids])
    of_pool = features(pool)
    rows = pool[:0]
    residual = weights
    for _ in range(steps):
        starts = [*pool[np.argsort(-np.abs(of_pool @ residual))[:2]], *rng.permutation(rows)[:2]]
        rows = np.unique(np.vstack([rows, *(climb(row, residual) for row in starts)]), axis=0)
        sizes = np.linalg.lstsq(features(rows).T, weights)[0]
        rows = rows[np.argsort(-np.abs(sizes))[: ROWS + 15]]
        residual = weights - features(rows).T @ np.linalg.lstsq(features(rows).T, weights)[0]
    return rows[:ROWS]


def grids_of(model):
    ranges = zip(model.columns, model.seen_low, model.seen_high, strict=True)
    return [
        np.arange(len(c.categories)) if c.categories else np.arange(np.floor(low), high + 1)
        for c, low, high in ranges
    ]


def share_found(rows, found, model, slack):
    slack = np.array([0 if column.categories else slack for column in model.columns])
    return (np.abs(rows[:, None] - found) <= slack).all(axis=2).any(axis=1).mean()


def test_the_search_does_find_the_rows_behind_random_features(saved):
    """Those of format 1. This shows that the search has power."""
    model, rows, _ = saved
    encoder = model.maps[0]
    rng = np.random.default_rng(0)
    old = LocalFeatures(encoder, 0.6 * rng.standard_cauchy((encoder.width, 1024)))
    weights = old.features(rows[:10]).T @ rng.choice([-1, 1], 10)
    assert share_found(rows[:10], search(old.features, weights, grids_of(model), 8), model, 0) > 0.5


def test_the_weights_do_not_give_the_rows_away(saved):
    model, rows, unseen = saved
    ends = np.cumsum([1, *(map_.width for map_ in model.maps)])
    bases = [i for i, map_ in enumerate(model.maps) if isinstance(map_, LocalBasis)]
    assert len(bases) == 3
    found = [
        search(model.maps[i].features, model.weights[ends[i] : ends[i + 1], 0], grids_of(model), 40)
        for i in bases
    ]
    # A local correction bends towards its rows, so the search ends near a few more of them than
    # of other rows: 4% against 1% over many fits, and on one of them exactly once in 540.
    for slack, margin in ((0, 1 / ROWS), (2, 2 / ROWS)):
        own, others = (
            np.mean([share_found(each, one, model, slack) for one in found])
            for each in (rows, unseen)
        )
        assert own < others + margin


def test_the_draws_do_not_show_which_rows_were_fitted(saved):
    """A posterior is narrowest at its own rows."""
    model, rows, unseen = saved
    both = lautum.rows.Rows.of(np.vstack([rows, unseen]))
    widths = np.ptp(model.predict(both, interval=True).interval, axis=1)
    assert roc_auc_score(np.arange(len(both)) < ROWS, -widths) < 0.65


def test_a_model_that_has_the_leak_warns_its_owner():
    folder = Path(__file__).parent / "format_1"
    with pytest.warns(lautum.LautumWarning, match="can recover its target rows"):
        lautum.load(folder / "trees.lautum")
    assert (
        "can recover" in CliRunner().invoke(app, ["inspect", str(folder / "trees.lautum")]).stdout
    )
    shown = CliRunner().invoke(app, ["inspect", str(folder / "two_classes.lautum")]).stdout
    assert "can recover" not in shown
