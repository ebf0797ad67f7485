"""The sources' baseline hazards: one shape for those with rows, and each summary's own."""

from collections.abc import Sequence

import numpy as np

from lautum.data.horizon import SourceBaseline
from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.site import Statistics
from lautum.sources.summary import SourceSummary
from lautum.support.arrays import Array


def with_source_baseline(outcome: Outcome, rows: Rows, encoder: Encoder) -> Outcome:
    """Return the outcome with its extra parameters, such as a baseline, fitted to the rows."""
    return outcome.fitted_to_sources(rows, encoder.features, _linear_scores)


def _linear_scores(outcome: Outcome, rows: Rows) -> Array:
    """Return each row's raw prediction, (rows, outputs), with an intercept for each source."""
    linear = fit_linear(outcome, rows.by_domain())
    return np.asarray(rows.inputs @ linear.slopes + linear.intercepts[rows.domain])


def source_baselines(summaries: Sequence[SourceSummary]) -> list[SourceBaseline]:
    """Return the baseline of each summary that has one."""
    return [
        SourceBaseline(str(one.name), one.baseline, _typical_hazard(one), one.event)
        for one in summaries
        if one.baseline
    ]


def _typical_hazard(summary: SourceSummary) -> float | None:
    if not isinstance(summary.content, Statistics):
        return None
    return float(np.exp(summary.content.moments.mean_response).sum())
