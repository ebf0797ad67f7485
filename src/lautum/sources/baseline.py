"""The one baseline shape of sources that are fitted side by side, each at a level of its own."""

import numpy as np

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome
from lautum.outcomes.shape import fit_shape
from lautum.rows import Rows
from lautum.sources.ridge import fit_linear

_MOST_ROWS = 10_000
_ROUNDS = 2


def with_source_baseline(outcome: Outcome, rows: Rows, encoder: Encoder) -> Outcome:
    """The shape and the linear model are fitted in turn."""
    if (even := outcome.baseline) is None:
        return outcome
    most = max(_MOST_ROWS, 300 * len(rows) // max(outcome.rare_rows(rows.labels), 1))
    rows = rows.sample(most, 0).renumbered()
    rows, scores = rows.with_inputs(encoder.features(rows.inputs)), np.zeros(len(rows))
    for remaining in reversed(range(_ROUNDS + 1)):
        outcome = outcome.on(fit_shape(even, rows, scores, rows.weight, tuning.OWN_WALKS[-1:])[0])
        if remaining:
            linear = fit_linear(outcome, outcome.placed(rows).by_domain())
            scores = (rows.inputs @ linear.slopes + linear.intercepts[rows.domain])[:, 0]
    return outcome
