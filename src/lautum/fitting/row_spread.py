"""Each row's own spread: the sources' residuals, calibrated on the target's left-out rows."""

import math
from dataclasses import replace

import numpy as np

from lautum.features.scale_trees import ScaleTrees
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.outcomes.residuals import LeftOut, fit_residuals
from lautum.rows import Rows
from lautum.sources.source_residuals import SourceResiduals
from lautum.support.arrays import Array


def with_residuals(
    model: Model, rows: Rows, raw: Array, variance: Array, stage: FirstStage | None
) -> Model:
    """Return the model with the distribution of its residuals, and any trees for their scale.

    `rows` are the target's, coded. `raw` and `variance` are of their left-out predictions.
    `stage` is None for a model that is to owe nothing to the sources.
    """
    outcome = model.outcome
    zeros = np.zeros(len(rows))
    mean = outcome.prediction(raw)
    residuals = outcome.residuals(rows.labels, raw, zeros + model.dispersion, variance)
    theirs, trees, label_factor = _lent(stage)
    left = LeftOut(rows, mean, residuals, trees.log_scales(rows.inputs, mean) if trees else zeros)
    size = None
    if theirs and label_factor == 1 and residuals.any():  # other units show the shape alone
        unscaled = outcome.residuals(rows.labels, raw, zeros + 1, zeros)
        size = theirs.size * rows.mean(np.abs(residuals)) / rows.mean(np.abs(unscaled))
    found = fit_residuals(left, theirs.shape if theirs else None, size)
    sources = stage.sources if stage else None
    if sources and sources.labels_seen and sources.label_range[0] < 0:
        found = replace(found, least=-math.inf)
    return replace(model, residuals=found, scale_trees=trees)


def with_source_residuals(model: Model, stage: FirstStage) -> Model:
    """Return a model of no target labels with the left-out sources' residuals, if it has any."""
    theirs, trees, _ = _lent(stage)
    if not theirs or math.isnan(model.residual_quantile):
        return model
    return replace(model, residuals=theirs.unchanged, scale_trees=trees)


def _lent(stage: FirstStage | None) -> tuple[SourceResiduals | None, ScaleTrees | None, float]:
    """Return the sources' residuals, their trees for this fit, and their labels' unit over ours.

    Only a first stage that learns from the sources' rows takes them.
    """
    site = stage.sources.of_rows if stage and stage.learns and stage.sources else None
    if not (site and site.source_models and (theirs := site.source_models.residuals)):
        return None, None, 1.0
    recoding = None if site.is_ours else site.recoding
    trees = ScaleTrees(theirs.trees, recoding, site.label_factor) if theirs.trees else None
    return theirs, trees, site.label_factor
