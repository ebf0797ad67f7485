"""A summary that was made under another family of its task, such as gamma for a Tweedie fit."""

from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.outcomes import outcome_for
from lautum.sources.learned import LearnedRows
from lautum.sources.linear.moments import Moments, Quadratic
from lautum.sources.site import Statistics
from lautum.sources.summary import SourceSummary


def in_our_family(summary: SourceSummary, target: Dataset) -> SourceSummary:
    """Return the summary with its loss on the scale of the target's.

    Both families model the same mean, so its predictions stand. What its left-out sites showed is
    in terms of the other deviance, and is dropped.
    """
    ours = target.outcome
    content = summary.content
    if summary.family == ours.family or not isinstance(content, Statistics):
        return summary
    theirs = outcome_for(summary.task, summary.classes, family=summary.family)
    exposure = np.exp(target.rows.offset).mean() if len(target.rows) else 1.0
    typical = np.array([content.label_spread[0] * exposure])
    factor = (theirs.unit(typical) / ours.unit(typical)) ** 2
    content = replace(
        content, moments=_times(content.moments, factor), penalty=content.penalty * factor
    )
    summary = replace(summary, family=ours.family, content=content)
    if not isinstance(summary, LearnedRows):
        return summary
    sites = tuple(
        replace(one, penalty=one.penalty * factor, dispersion=one.dispersion * factor)
        for one in summary.sites
    )
    models = replace(summary.source_models, cross_validation=None, residuals=None)
    return replace(summary, sites=sites, source_models=models)


def _times(loss: Moments | Quadratic, factor: float) -> Moments | Quadratic:
    """Return the quadratic loss multiplied by a factor, which leaves its minimum in place."""
    names = ("weight", "squares", "gram", "cross", "curvatures", "pulls", "penalty", "dispersion")
    return replace(loss, **{key: factor * one for key, one in vars(loss).items() if key in names})
