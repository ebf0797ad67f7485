"""Sources whose labels or features are in other units than the target's."""

from dataclasses import replace

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.detectors.scales import feature_factors, label_factor
from lautum.data.phrases import named_sources, with_first_few
from lautum.support.arrays import Array
from lautum.support.findings import Finding


def rescale_labels(data: Dataset) -> Dataset:
    """Return the data with each source's labels in the target's units, and warnings of that."""
    ordinary = ~np.isin(data.rows.position, data.outlier_positions)
    rates = data.rows.rates
    target, *sources = (rates[rows[ordinary[rows]]] for rows in _rows_for_units(data))
    whose = "the target's"
    if not len(target) and len(known := list(filter(len, sources))) > 2:
        target = sorted(known, key=lambda labels: np.abs(labels).mean())[len(known) // 2]
        whose = "most others"
    factors = np.array([*(label_factor(theirs, target) for theirs in sources), 1.0])
    if (factors == 1).all():
        return data
    messages = [
        f"The labels of {named_sources(data, np.flatnonzero(factors == factor))} are on another "
        f"scale than {whose}, and were {undone(factor)}. Check their units."
        for factor in np.unique(factors[factors != 1])
    ]
    rows = data.rows.with_labels(data.rows.labels / factors[data.rows.domain])
    return with_first_few(replace(data, rows=rows), [Finding("units", one) for one in messages])


def rescale_features(data: Dataset) -> Dataset:
    """Return the data with each source's numbers in the target's units, and warnings of that."""
    target, *sources = _rows_for_units(data)
    whose = "the target's" if len(target) else "the largest source's"
    if not sources:
        return data
    target = target if len(target) else max(sources, key=len)
    factors = np.where(data.is_number, feature_factors(data.rows.inputs, target, sources), 1.0)
    if (factors == 1).all():
        return data
    coded = data.rows.inputs.copy()  # it may be the user's own array
    messages = []
    for rows, divisors in zip(sources, factors, strict=True):
        coded[rows] /= divisors
    for factor in np.unique(factors[factors != 1]):
        which, columns = map(np.unique, np.nonzero(factors == factor))
        messages.append(
            f"In {named_sources(data, which)}, the values of {data.name_columns(columns)} are on "
            f"another scale than {whose}, and were {undone(factor)}. Check their units."
        )
    data = replace(data, rows=data.rows.with_inputs(coded))
    return with_first_few(data, [Finding("units", one) for one in messages])


def undone(factor: float) -> str:
    """Return in words how values that were `factor` times too large were corrected."""
    return f"divided by {factor:,g}" if factor > 1 else f"multiplied by {1 / factor:,.4g}"


def _rows_for_units(data: Dataset) -> list[Array]:
    """Return each domain's row positions; none for a target of several sites, whose units vary."""
    target, *sources = data.domain_rows
    return [target[:0] if data.many_targets else target, *sources]
