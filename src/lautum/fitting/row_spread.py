"""Each row's own spread: the sources' residuals, calibrated on the target's left-out rows."""

import math
from dataclasses import replace

import numpy as np

from lautum.features.scale_trees import ScaleTrees
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.outcomes.residuals import LeftOut, fit_residuals
from lautum.rows import Rows
from lautum.sources.site import Site
from lautum.sources.source_residuals import SourceResiduals
from lautum.support.arrays import Array


def lending_site(stage: FirstStage) -> Site | None:
    """Return the sources that came as rows, if this first stage uses what was learned from them."""
    return stage.sources.of_rows if stage.learns and stage.sources else None


def with_residuals(
    model: Model, rows: Rows, raw: Array, variance: Array, site: Site | None
) -> Model:
    """Return the model with the distribution of its residuals, and any trees for their scale.

    `rows` are the target's, coded. `raw` and `variance` are of their left-out predictions.
    """
    outcome = model.outcome
    ones = np.ones(len(rows))
    mean = outcome.prediction(raw)
    residuals = outcome.residuals(rows.labels, raw, model.dispersion * ones, variance)
    trees = _scale_trees(site)
    log_scales = trees.log_scales(rows.inputs, mean) if trees else 0 * ones
    left = LeftOut(rows, mean, residuals, log_scales)
    if not (site and (theirs := _residuals(site))):
        return replace(model, residuals=fit_residuals(left))
    unscaled = rows.mean(np.abs(outcome.residuals(rows.labels, raw, ones, 0 * ones)))
    size = None  # labels in other units show the shape alone
    if site.label_factor == 1 and unscaled:
        size = theirs.size * rows.mean(np.abs(residuals)) / unscaled
    return replace(model, residuals=fit_residuals(left, theirs.shape, size), scale_trees=trees)


def with_source_residuals(model: Model, site: Site | None) -> Model:
    """Return a model of no target labels with the left-out sources' residuals, if it has any."""
    theirs = _residuals(site)
    if not theirs or math.isnan(model.residual_quantile):
        return model
    return replace(model, residuals=theirs.unchanged, scale_trees=_scale_trees(site))


def _residuals(site: Site | None) -> SourceResiduals | None:
    return site.source_models.residuals if site and site.source_models else None


def _scale_trees(site: Site | None) -> ScaleTrees | None:
    """Return the site's trees, if it has any, for this fit's columns and units."""
    if not (site and (theirs := _residuals(site)) and theirs.trees):
        return None
    return ScaleTrees(theirs.trees, None if site.is_ours else site.recoding, site.label_factor)
