"""A model's intervals and marks, for rows of the following period."""

import math
from dataclasses import replace

import numpy as np

from lautum.assessment.later.as_of import time_places
from lautum.assessment.later.periods import Dates
from lautum.assessment.later.record import TimeCost
from lautum.data.dataset import Dataset
from lautum.features.encoder import rounded_outwards
from lautum.fitting.model import Model
from lautum.outcomes.noise import FixedDispersion

_TIMED_ROWS = 5000


def with_later_intervals(model: Model, cost: TimeCost) -> Model:
    """Return the model with its rows' intervals widened for the following period."""
    if not isinstance(model.outcome.noise_model, FixedDispersion):
        factor = max(cost.model.expected, 1.0)
        return replace(
            model, dispersion=model.dispersion * factor, spread=model.spread * math.sqrt(factor)
        )
    if not model.spread.size:  # it has no intervals
        return model
    error = cost.raw_error * np.eye(len(model.spread), 1)
    return replace(model, spread=np.hstack([model.spread, error], dtype=model.spread.dtype))


def reaching_later(model: Model, data: Dataset, dates: Dates) -> Model:
    """Return the model that does not mark a date of the following period as extrapolated."""
    period = dates.labelled_period(data)
    rows = data.rows.sample(_TIMED_ROWS, 0)
    when = dates.of(rows)
    seen_high = model.seen_high.copy()
    for place in time_places(data, rows, when):
        values = rows.inputs[:, place]
        both = ~np.isnan(values + when)
        line = np.polynomial.Polynomial.fit(when[both], values[both], 1)  # its units may differ
        ends = line(np.array([period.start, period.end + period.following]))
        seen_high[place] = max(seen_high[place], rounded_outwards(*ends)[1])
    return replace(model, seen_high=seen_high)
