"""What a model needs to read missing values in new rows, and to mark rows that lack too much."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lautum.data.dataset import Dataset
from lautum.data.detectors.certainty import far_limits
from lautum.features.encoder import MISSING, rounded_outwards, value_range
from lautum.fitting.model import Model
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array

_MATTERS = 0.25  # of the noise, or of the predictions' spread if that is less


def with_missing_rules(
    model: Model, target: Dataset, sources: Sources | None, importance: pd.DataFrame
) -> Model:
    """Return the model with its missing-value codes, and the cost of each column's absence."""
    codes = {column.name: target.missing_codes.get(column.name) for column in model.columns}
    is_read = np.array([found is not None for found in codes.values()], dtype=bool)
    return replace(
        model,
        missing_codes={name: found for name, found in codes.items() if found},
        code_limits=np.where(is_read, _code_limits(target, sources), np.nan),
        missing_costs=_costs(model, importance) * _never_missing(target, sources),
    )


def _code_limits(target: Dataset, sources: Sources | None) -> Array:
    """Return (2, columns): the limits beyond which a usual missing-value code is read as one."""
    coded = target.whole.rows.inputs
    low, high = value_range(coded)
    present = np.maximum((~np.isnan(coded)).sum(axis=0), 1)
    mean = np.nansum(coded / present, axis=0)
    if sources:
        low = np.fmin(low, sources.value_range[0])
        high = np.fmax(high, sources.value_range[1])
        mean[sources.encoder.numbers] = sources.encoder.centre
    is_date = np.array([column.kind == "date" for column in target.columns], dtype=bool)
    # Rounded, since the limits are saved and would give the extreme rows' values away.
    return far_limits(*rounded_outwards(low, high), mean, is_date)


def _never_missing(target: Dataset, sources: Sources | None) -> Array:
    """Return which columns had no missing value in any labelled row, the sources' included.

    Unlabelled rows do not count, since they show nothing of what a missing value means.
    """
    complete = np.asarray(~np.isnan(target.rows.inputs).any(axis=0))
    if sources:
        complete[sources.encoder.indicators[sources.encoder.codes == MISSING]] = False
    return complete


def _costs(model: Model, importance: pd.DataFrame) -> Array:
    """Return the variance that each column explains, over the least that matters."""
    if importance.empty:
        return np.ones(len(model.columns))
    by_name = importance.set_index("column")["importance"]
    spreads = by_name.reindex([one.name for one in model.columns], fill_value=0).to_numpy(float)
    least = _MATTERS * np.fmin(np.linalg.norm(spreads), _noise(model))
    return np.asarray(np.minimum(spreads / (least or 1.0), 1).round(1) ** 2)


def _noise(model: Model) -> float:
    """Return a label's noise on the scale of the raw prediction; NaN if it is not known."""
    normal_quantile = ndtri((1 + model.confidence_level) / 2)
    deviation = float(model.dispersion**0.5 * model.residual_quantile / normal_quantile)
    return model.outcome.link_scale.noise(deviation)
