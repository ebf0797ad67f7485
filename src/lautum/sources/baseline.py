"""The sources' baseline hazards: one shape for those with rows, and each summary's own."""

from collections.abc import Sequence

import numpy as np

from lautum import tuning
from lautum.data.horizon import Lent
from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome
from lautum.outcomes.later_hazard import with_later_hazard
from lautum.outcomes.shape import fit_shape
from lautum.rows import Rows
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.site import Statistics
from lautum.sources.summary import SourceSummary

_MOST_ROWS = 10_000
_ROUNDS = 2


def with_source_baseline(outcome: Outcome, rows: Rows, encoder: Encoder) -> Outcome:
    """Return the outcome on the rows' baseline, which is fitted in turn with a linear model."""
    if (even := outcome.baseline) is None:
        return outcome
    most = max(_MOST_ROWS, 300 * len(rows) // max(outcome.rare_rows(rows.labels), 1))
    rows = rows.sample(most, 0).renumbered()
    rows = rows.with_inputs(encoder.features(rows.inputs))
    scores = np.zeros(len(rows))
    for remaining in reversed(range(_ROUNDS + 1)):
        baseline, _ = fit_shape(even, rows, scores, rows.weight, tuning.OWN_WALKS[-1:])
        if remaining:
            linear = fit_linear(outcome.on(baseline), baseline.placed(rows).by_domain())
            scores = (rows.inputs @ linear.slopes + linear.intercepts[rows.domain])[:, 0]
    return outcome.on(with_later_hazard(baseline, rows, scores))


def lent_baselines(summaries: Sequence[SourceSummary]) -> list[Lent]:
    """Return the baseline of each summary that has one."""
    return [
        Lent(str(one.name), one.baseline, _typical_hazard(one)) for one in summaries if one.baseline
    ]


def _typical_hazard(summary: SourceSummary) -> float | None:
    if not isinstance(summary.content, Statistics):
        return None
    return float(np.exp(summary.content.moments.mean_response[0]))
