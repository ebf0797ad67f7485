"""Each source as a `Site`: its own statistics, and how its columns and classes map to the fit's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.data.detectors.scales import MISMATCH, SKEWED_MISMATCH, summary_factors
from lautum.features.columns import OTHER, Column, as_text
from lautum.features.encoder import Encoder
from lautum.support.arrays import Array
from lautum.transfer.dataset import Dataset
from lautum.transfer.moments import Moments
from lautum.transfer.recoding import Recoding
from lautum.transfer.summaries.summary import SourceSummary, Statistics, key_of


@dataclass(frozen=True)
class Outputs:
    """From a site's raw predictions to the fit's: theirs @ mixing + offset."""

    mixing: Array
    offset: Array
    curvature: float = 1.0  # the fit's, for each unit of the site's
    classes: Array | None = None  # the positions of the site's, where it lacks some

    def moments(self, own: Moments) -> Moments:
        stretch = self.curvature * float((self.mixing[0] ** 2).sum())
        return Moments(
            own.rows,
            own.weight * self.curvature,
            own.centre,
            own.level @ self.mixing + self.offset,
            own.gram if self.curvature == 1 else own.gram * self.curvature,
            own.cross @ self.mixing * self.curvature,
            own.squares * stretch,
        )


@dataclass(frozen=True)
class Site:
    name: str
    columns: tuple[Column, ...]
    statistics: Statistics
    recoding: Recoding
    outputs: Outputs
    label_factor: float = 1.0  # what its labels are divided by
    printed: bool = False  # its mode is a published model, which must not be shrunk


def recoding_of(theirs: Sequence[Column], ours: Sequence[Column]) -> Recoding:
    """A column of another kind than ours is not shared, unless our categories are its numbers."""
    place = {column.name: i for i, column in enumerate(ours)}
    positions, tables = np.full(len(theirs), -1), []
    for j, column in enumerate(theirs):
        table, own = None, ours[place[column.name]] if column.name in place else None
        if own and own.kind == "category":
            keys = [key_of(level) for level in own.levels]
            if column.kind == "category":
                codes = {key_of(level): float(i) for i, level in enumerate(column.levels)}
                table = np.array([*(codes.get(key, OTHER) for key in keys), OTHER])
            elif column.kind == "number":
                values = [key if isinstance(key, float) else np.nan for key in keys]
                table = np.array([*values, np.nan]) if np.isfinite(values).any() else None
        if own and (table is not None or own.kind == column.kind):
            positions[j] = place[column.name]
        tables.append(table)
    return Recoding(positions, np.ones(len(theirs)), tuple(tables), np.full(len(theirs), np.nan))


def outputs_of(summary: SourceSummary, data: Dataset, rows: int) -> Outputs:
    if summary.classes is None or data.classes is None:
        return Outputs(np.ones((1, 1)), np.zeros(1))
    ours, count = [key_of(text) for text in as_text(data.classes)], len(data.classes)
    places = np.array([ours.index(key_of(text)) for text in summary.classes])
    if count == 2:
        return Outputs(np.array([[float(places[1] - places[0])]]), np.zeros(1))
    mixing = np.eye(count)[places]
    # A class that the site never saw is given half a row.
    offset = np.where(mixing.any(axis=0), 0.0, -np.log(2 * rows / len(places)))
    offset -= offset.mean()
    some = places if len(places) < count else None
    if len(places) == 2:  # a log odds is shared between its classes, at twice the curvature
        return Outputs((mixing[1:] - mixing[:1]) / 2, offset, 2.0, some)
    return Outputs(mixing, offset, 1.0, some)


def site_of(summary: SourceSummary, statistics: Statistics, target: Dataset, own: Encoder) -> Site:
    """A summary of rows, with any gross change of units undone. `own` is the target's encoder."""
    recoding, encoder = recoding_of(summary.columns, target.columns), statistics.encoder
    defaults = statistics.constants.copy()
    defaults[encoder.numbers] = encoder.fill
    factors = _feature_factors(encoder, recoding, target, own)
    outputs = outputs_of(summary, target, statistics.moments.rows)
    factor = _label_factor(statistics, target)
    if target.task.name == "regression":
        outputs = replace(outputs, mixing=outputs.mixing / factor)
    elif target.task.name == "count":
        outputs = replace(outputs, offset=outputs.offset - np.log(factor), curvature=1 / factor)
    recoding = replace(recoding, factors=factors, defaults=defaults)
    return Site(str(summary.name), summary.columns, statistics, recoding, outputs, factor)


def _feature_factors(encoder: Encoder, recoding: Recoding, target: Dataset, own: Encoder) -> Array:
    factors, places = np.ones(len(recoding.positions)), recoding.positions[encoder.numbers]
    theirs = np.flatnonzero(np.isin(places, own.numbers[target.is_number[own.numbers]]))
    ours = np.searchsorted(own.numbers, places[theirs])
    rows = (np.nan_to_num(target.rows.coded[:, places[theirs]]) != 0).sum(axis=0)
    centre, scale = encoder.centre[theirs], encoder.scale[theirs]
    # An amount that is mostly zero may honestly be tiny at one site.
    sparse = (centre > scale / 10) & (centre < scale) & (scale < own.scale[ours])
    factors[encoder.numbers[theirs]] = summary_factors(
        np.array([centre, scale]),
        np.array([own.centre, own.scale])[:, ours],
        np.where((rows >= 5) & ~sparse, SKEWED_MISMATCH, np.inf),
    )
    return factors


def _label_factor(statistics: Statistics, target: Dataset) -> float:
    rates = target.rows.labels / np.exp(target.rows.log_exposure)
    rates = rates[~np.isin(target.positions, target.wild_labels)]
    if not target.task.has_dispersion or len(rates) < 3:
        return 1.0
    theirs, ours = np.array([statistics.label_spread, (rates.mean(), rates.std())])[:, :, None]
    return float(summary_factors(theirs, ours, MISMATCH * (5 if len(rates) < 10 else 1))[0])
