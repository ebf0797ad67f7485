"""The sources' model as it is, for a target that has no labels or is not to change it."""

import math

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.encoder import rounded_outwards
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.fitting.ranges import bounds_of
from lautum.fitting.row_spread import with_source_residuals
from lautum.fitting.seen import seen_range
from lautum.fitting.stack import Stack
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Outcome
from lautum.rows import Rows
from lautum.sources.pooling.pool import Sources
from lautum.tuning import LABEL_MARGIN

Range = tuple[float, float]


def unchanged_model(data: Dataset, stage: FirstStage, noise: Noise, error: float | None) -> Model:
    """Return the first stage's best model, which no target label has changed.

    `error` is the standard error of a raw prediction at the target, or None if it is not known.
    """
    rows = data.whole.rows
    maps = stage.source_maps()
    weights = stage.starts(Stack(maps, rows.take(slice(1)), data.outcome.outputs))[-1].weights
    limits, bounds = unchanged_limits(data.outcome, stage.sources)
    seen_low, seen_high = seen_range(data, stage.sources, tuple(maps.values()))
    model = Model(
        outcome=data.outcome,
        columns=data.columns,
        maps=tuple(maps.values()),
        weights=weights,
        spread=(error or 0.0) * np.eye(len(weights), int(error is not None)),
        raw_limits=limits,
        seen_low=seen_low,
        seen_high=seen_high,
        missing_shares=np.isnan(rows.inputs).sum(axis=0) / max(len(rows), 1),
        confidence_level=noise.confidence_level,
        dispersion=noise.dispersion,
        residual_quantile=noise.quantile,
        bounds=bounds,
    )
    return model if len(data.rows) else with_source_residuals(model, stage)


def unchanged_limits(outcome: Outcome, sources: Sources | None) -> tuple[Range, Range]:
    """Return the raw limits and the bounds that the sources' labels set; infinite if none."""
    limits = (-math.inf, math.inf)
    bounds = bounds_of(outcome, np.empty(0), sources)
    if sources and sources.labels_seen:
        ends = np.array(sources.label_range)
        if np.isfinite(ends).all():
            margin = LABEL_MARGIN * np.ptp(ends)
            rows = Rows.of(np.empty((2, 0)), ends)
            wide = rounded_outwards(ends[:1] - margin, ends[1:] + margin)
            low, high = outcome.raw_limits(*wide, rows)
            limits = float(low[0]), float(high[0])
    return limits, bounds
