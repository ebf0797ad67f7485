"""How far the sources' labels fall from their left-out predictions, row by row."""

from dataclasses import dataclass, replace

import numpy as np

from lautum import tuning
from lautum.features.scale_trees import ScaleTrees
from lautum.features.trees import Trees, import_lightgbm, train
from lautum.outcomes import Outcome
from lautum.outcomes.residual_shape import g_and_h, shrunk_quantiles
from lautum.outcomes.residuals import LeftOut, ResidualDistribution, fit_residuals
from lautum.rows import Rows
from lautum.sources.members.boosting import FEWEST_ROWS, Work, tree_parameters
from lautum.sources.members.left_out import FOLDS
from lautum.support.arrays import Array

_POOLED_ROWS = 10  # that a site's intercept, slope and scale take from all the sites
_PATIENCE = 8


@dataclass(frozen=True)
class SourceResiduals:
    """What a target's prediction intervals start from."""

    trees: Trees | None  # see `ScaleTrees`; None if no rows are noisier than others
    shape: Array  # quantiles of the residuals over their scale, at a site with labels of its own
    size: float  # their mean absolute value
    unchanged: ResidualDistribution  # at a site with no labels, at unit dispersion


def fit_source_residuals(work: Work, rows: Rows, raw: Array) -> SourceResiduals | None:
    """Return what the left-out `raw` show; None if they are few, or the label has no residuals.

    `raw` is without the offset, and NaN for a row that was not predicted.
    """
    outcome = work.outcome
    tried = ~np.isnan(raw[:, 0])
    rows = rows.take(tried).renumbered()
    if len(rows) < FEWEST_ROWS:
        return None
    unchanged = _left_out(outcome, rows, raw[tried])
    if not unchanged.residuals.any():
        return None
    sites = rows.with_inputs(outcome.clipped(raw[tried], rows)).by_domain()
    left = _left_out(outcome, rows, np.vstack([_recalibrated(outcome, site) for site in sites]))
    if not left.residuals.any():
        return None
    if trees := _scale_trees(work, left):
        left, unchanged = (
            one._replace(log_scales=ScaleTrees(trees).log_scales(rows.inputs, one.mean))
            for one in (left, unchanged)
        )
    scaled = left.residuals / np.exp(left.log_scales)
    size = rows.mean(np.abs(scaled))
    scaled /= _site_means(np.abs(scaled), rows, size)
    usual = g_and_h(scaled, rows, 0.0)
    shape = shrunk_quantiles(scaled, rows, len(rows), usual, tuning.USUAL_SHAPE_WORTH)
    return SourceResiduals(trees, shape, size, fit_residuals(unchanged, shape))


def _left_out(outcome: Outcome, rows: Rows, raw: Array) -> LeftOut:
    """Return the predictions, clipped much as a model's are, and residuals at unit dispersion."""
    raw = outcome.clipped(raw, rows) + rows.offset[:, None]
    zeros = np.zeros(len(rows))
    residuals = outcome.residuals(rows.labels, raw, zeros + 1, zeros)
    return LeftOut(rows, outcome.prediction(raw), residuals, zeros)


def _recalibrated(outcome: Outcome, site: Rows) -> Array:
    """Return a site's raw predictions, its `inputs`, with an intercept and a slope of its own.

    Those are shrunk, so that a small site keeps its residuals.
    """
    raw = site.inputs
    offset = site.offset[:, None]
    shift = outcome.intercept(replace(site, offset=site.offset + raw[:, 0]))
    loss = outcome.loss
    gradient, curvature = loss.gradient_curvature(loss.read(site.y), raw + shift + offset)
    weight = site.weight[:, None]
    apart = raw - np.sum(weight * curvature * raw) / np.sum(weight * curvature)
    information = np.sum(weight * curvature * apart**2)
    slope = -np.sum(weight * gradient * apart) / information if information else 0.0
    share = len(site) / (len(site) + _POOLED_ROWS)
    return np.asarray(raw + share * (shift + np.clip(slope, -1, 1) * apart))


def _site_means(values: Array, rows: Rows, usual: float) -> Array:
    """Return for each row its site's weighted mean, shrunk towards `usual`."""
    sums = np.bincount(rows.domain, rows.weight * values) + _POOLED_ROWS * usual
    return np.asarray(sums / (np.bincount(rows.domain, rows.weight) + _POOLED_ROWS))[rows.domain]


def _scale_trees(work: Work, left: LeftOut) -> Trees | None:
    """Return gamma-loss trees of the absolute residuals, or None if held-out rows gain nothing."""
    rows = left.rows
    held = rows.dealt(FOLDS, np.random.RandomState(work.seed)) == 0
    if min(held.sum(), (~held).sum()) < FEWEST_ROWS:
        return None
    lightgbm = import_lightgbm()
    categories = [i for i, column in enumerate(work.columns) if column.kind == "category"]
    inputs = np.column_stack([rows.inputs, left.mean])
    inputs[:, categories] = np.where(inputs[:, categories] < 0, np.nan, inputs[:, categories])
    parameters = tree_parameters(work.outcome, *inputs.shape, extra=False, seed=work.seed) | {
        "objective": "gamma",
        "num_leaves": tuning.SCALE_LEAVES,
        "learning_rate": tuning.SCALE_RATE,
        "min_data_in_leaf": int(np.clip(len(rows) / 10, 30, 100)),
        "min_data_per_group": 40,
        "feature_fraction": 1.0,
        "feature_fraction_bynode": 1.0,
        "lambda_l2": 10.0,
        "max_bin": 31,
    }
    absolute = np.abs(left.residuals)
    every = lightgbm.Dataset(
        inputs,
        absolute / rows.mean(absolute) + 0.02,  # the gamma loss takes no zero
        weight=rows.weight,
        categorical_feature=categories,
        params=parameters,
    )
    pilot = train(
        parameters,
        every.subset(np.flatnonzero(~held).tolist()),
        tuning.SCALE_ROUNDS,
        valid_sets=[every.subset(np.flatnonzero(held).tolist())],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    if pilot.best_iteration <= 1:
        return None
    return Trees(train(parameters, every, pilot.best_iteration).model_to_string(), 1, 1.0)
