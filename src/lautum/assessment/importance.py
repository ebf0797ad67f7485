"""How far each column moves the prediction, and the curves of those that move it most.

A column's cells are shuffled among the target's rows. Half the mean square of the change in the
raw prediction is that column's share of its variance, interactions included (Sobol's total index).
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.assessment.result import PROFILES
from lautum.data.dataset import Dataset
from lautum.features.derived import with_derived
from lautum.features.encoder import Encoder, rounded_outwards
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.fitting.stack import Stack, by_map, features_of
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

_SHUFFLED_ROWS = 800  # for all the columns together
_MOST_SHUFFLED = 32  # columns; the rest count for their linear terms alone
_MOST_PROFILES = 4
_POINTS = 6
_PROFILE_ROWS = 10


class _Probe:
    """The model and the sources' model, on rows in which one column was changed."""

    def __init__(self, model: Model, data: Dataset, stage: FirstStage) -> None:
        self.model = model
        self.data = data
        self.stage = stage
        self.parts = [(model.maps, model.weights)]
        maps = stage.source_maps()
        if maps and (
            starts := stage.starts(
                Stack(maps, data.whole.rows.take(slice(1)), len(model.weights.T))
            )
        ):
            self.parts.append((tuple(maps.values()), starts[-1].weights))

    def widened(self, rows: Rows) -> Rows:
        """Return rows of the user's columns with the derived ones."""
        return with_derived(rows, self.data.derived)

    def raws(self, rows: Rows) -> Array:
        """Return raw predictions, (models, rows, outputs). A shared map is computed once."""
        rows = self.widened(rows)
        features: dict[int, Array] = {}
        found = np.zeros((len(self.parts), len(rows), self.model.outcome.outputs))
        for raw, (maps, weights) in zip(found, self.parts, strict=True):
            raw += weights[0]
            for map_, own in by_map(maps, weights):
                if own.any():
                    if id(map_) not in features:
                        features[id(map_)] = features_of(map_, rows)
                    raw += features[id(map_)] @ own
        return found

    def with_cells(self, rows: Rows, column: int, donors: Rows) -> Rows:
        """Return the rows with the donors' values in one column."""
        inputs = rows.inputs.copy()
        inputs[:, column] = donors.inputs[:, column]
        staged = self.stage.restaged(rows, self.data.place_in_x(self.data.columns[column]), donors)
        cells = rows.cells.copy()
        if str(column) in (cells.dtype.names or ()):
            cells[str(column)] = donors.cells_of(column)
        return replace(rows, inputs=inputs, staged=staged, cells=cells)

    def linear_spreads(self, rows: Rows) -> Array:
        """Return (2, columns): the deviations of the linear terms, and of their update."""
        count = rows.inputs.shape[1]
        owners = _owners(self.data)
        rows = self.widened(rows)
        terms = np.zeros((2, count, len(rows), self.model.outcome.outputs))
        for own, (maps, weights) in zip(terms, self.parts, strict=False):
            for map_, slopes in by_map(maps, weights):
                if isinstance(map_, Encoder):
                    values = map_.features(rows.inputs).T[..., None] * slopes[:, None]
                    np.add.at(own, owners[map_.origins], values)
        terms[1] = terms[0] - terms[1] if len(self.parts) > 1 else 0.0
        return np.asarray(np.sqrt(terms.var(axis=2).sum(axis=2)))


def explained(model: Model, data: Dataset, stage: FirstStage) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `importance` and `profiles`; empty if they cannot be made."""
    rows = data.whole.underived.rows
    count = rows.inputs.shape[1]
    if len(rows) < FEWEST_ROWS_BEHIND or not count or not stage.can_restage:
        return pd.DataFrame(columns=["column", "importance", "change"]), pd.DataFrame(
            columns=PROFILES
        )
    rng = np.random.RandomState(0)
    probe = _Probe(model, data, stage)
    some = _drawn(rows, int(np.clip(2e6 // (count * model.outcome.outputs), 10, 200)), rng)
    figures = probe.linear_spreads(some)
    if not stage.is_linear:
        relevance = stage.relevance()
        guide = figures[0] / (figures[0].mean() or 1.0)
        if relevance is not None:
            guide += np.bincount(_owners(data), relevance)
        chosen = np.argsort(-guide, kind="stable")[:_MOST_SHUFFLED]
        some = _drawn(rows, min(_SHUFFLED_ROWS // len(chosen), 200), rng)
        donors = some.take(rng.permutation(len(some)))
        each = [probe.with_cells(some, i, donors) for i in chosen]
        raws = probe.raws(sum(each, some)).reshape(len(probe.parts), len(each) + 1, len(some), -1)
        moves = raws[:, 1:] - raws[:, :1]
        moves = np.array([moves[0], moves[0] - moves[-1]])
        figures[:, chosen] = np.sqrt((moves**2).sum(axis=3).mean(axis=2) / 2)
    order = np.argsort(-figures[0], kind="stable")
    names = [data.columns[i].name for i in order]
    table = pd.DataFrame(
        {"column": names, "importance": figures[0, order], "change": figures[1, order]}
    )
    leading = order[figures[0, order] > 0][:_MOST_PROFILES]
    # Evenly from the lowest prediction to the highest, so that a few rows stand for them all.
    some = _drawn(rows, 8 * _PROFILE_ROWS, rng)
    some = some.take(np.argsort(probe.raws(some)[0, :, 0], kind="stable")[4::8])
    profiles = [record for i in leading for record in _profile(probe, rows, some, i)]
    return table, pd.DataFrame(profiles, columns=PROFILES)


def _owners(data: Dataset) -> Array:
    """Return for each column the place of the user's column that it is, or is derived from."""
    owners = np.arange(len(data.columns), dtype=np.intp)
    for place, maker in data.derived_by.items():
        owners[place] = max(maker.place, 0)
    return owners


def _drawn(rows: Rows, count: int, rng: np.random.RandomState) -> Rows:
    """Return a systematic sample of `count` rows, in proportion to their weights."""
    order = rng.permutation(len(rows))
    shares = np.cumsum(rows.weight[order]) / rows.weight.sum()
    return rows.take(order[np.searchsorted(shares, (np.arange(count) + 0.5) / count)])


def _profile(probe: _Probe, rows: Rows, some: Rows, i: int) -> list[tuple[object, ...]]:
    """Return column i's partial dependence over `some` rows, as records of `PROFILES`."""
    column = probe.data.columns[i]
    outcome = probe.model.outcome
    cells = rows.inputs[:, i]
    values = _grid(
        cells[cells >= 0 if column.categories else ~np.isnan(cells)], bool(column.categories)
    )
    if len(values) < 2 or not (column.categories or column.is_numeric):
        return []
    # A stage of the user's needs the cell as the user wrote it, so the nearest row lends its own.
    nearest = np.nanargmin(np.abs(cells - values[:, None]), axis=1)
    repeated = some.take(np.tile(np.arange(len(some)), len(values)))
    changed = probe.with_cells(repeated, i, rows.take(np.repeat(nearest, len(some))))
    changed.inputs[:, i] = np.repeat(values, len(some))
    raws = probe.raws(changed).clip(*probe.model.bounds).clip(*probe.model.raw_limits)
    means = np.array([outcome.prediction(raw) for raw in raws])
    means = means.reshape(len(raws), len(values), len(some), -1).mean(axis=2)
    shown = int(np.ptp(means[0], axis=0).argmax())
    shown = shown if outcome.positive_class is None else outcome.event
    of = outcome.class_name(shown)
    sources = means[1, :, shown] if len(means) > 1 else np.full(len(values), np.nan)
    places = [(np.nan, column.categories[int(v)]) if column.categories else (v, "") for v in values]
    each = zip(places, means[0, :, shown], sources, strict=True)
    return [(column.name, *place, of, ours, theirs) for place, ours, theirs in each]


def _grid(cells: Array, is_category: bool) -> Array:
    """Return the commonest categories, or round numbers that give no row's value away."""
    values, counts = np.unique_counts(cells)
    if is_category:
        return np.sort(values[np.argsort(-counts, kind="stable")[:_POINTS]])
    if len(values) < 2 or (len(values) <= _POINTS and counts.min() > 1):
        return values
    low, high = rounded_outwards(*np.quantile(cells, [[0.05], [0.95]]))
    return np.unique(np.linspace(low[0], high[0], _POINTS))
