"""What a model saw of the columns, so that it can mark the new rows that lie beyond."""

from dataclasses import replace

import numpy as np

from lautum import tuning
from lautum.data.dataset import Dataset
from lautum.features.derived import TargetEncoding
from lautum.features.encoder import Encoder, value_range
from lautum.features.novelty import MOST_COMPONENTS, Novelty, numbers_only
from lautum.fitting.stack import FeatureMap
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array

_FEWEST_ROWS = 10
_ROWS_OF_A_COMPONENT = 5  # so that the components do not span the target's rows
_FOLDS = 5


def seen_range(
    target: Dataset, sources: Sources | None, maps: tuple[FeatureMap, ...]
) -> tuple[Array, Array]:
    """Return each column's low and high end, beyond which a row is marked; NaN for categories.

    They lie a little beyond the training values, and never beyond a limit at which a number is
    held.
    """
    columns = target.columns
    rows = len(target.rows)
    own = value_range(target.rows.inputs)
    least, most = own
    if sources:
        least = np.fmin(least, sources.value_range[0])
        most = np.fmax(most, sources.value_range[1])
        rows += sources.labels_seen
    margin = (most - least) * max(
        tuning.FEATURE_MARGIN / max(rows, 1) ** 0.5, tuning.LEAST_FEATURE_MARGIN
    )
    for one in target.derived:
        if isinstance(one, TargetEncoding) and columns[one.place].kind == "date":
            margin[one.place] = 0  # the effects of its days and weeks end with them
    # An amount that was never near zero, or never below it, is new there however wide its range.
    low = np.where(least >= 0, np.maximum(least - margin, least / 2), least - margin)
    drifting = [column.name in target.drifting for column in columns]
    low, high = _rounded(*np.where(drifting, own, (low, most + margin)))
    held_low, held_high = np.full((2, len(columns)), np.nan)
    for encoder in (map_ for map_ in maps if isinstance(map_, Encoder)):
        held_low[encoder.numbers] = np.fmin(held_low[encoder.numbers], encoder.low)
        held_high[encoder.numbers] = np.fmax(held_high[encoder.numbers], encoder.high)
    numeric = np.array([column.is_numeric for column in columns], dtype=bool)
    low = np.fmax(low, held_low)
    high = np.fmin(high, held_high)
    return np.where(numeric, low, np.nan), np.where(numeric, high, np.nan)


def fit_novelties(coded: Array, own: Encoder, sources: Sources | None) -> tuple[Novelty, ...]:
    """Return detectors of multivariate outliers, by principal components.

    One has the sources' components, and one the target's own if it has rows enough for a few.
    """
    found = []
    own = numbers_only(own)
    if len(coded) < _FEWEST_ROWS:
        return ()
    if sources and sources.labels_seen > len(coded) and len(sources.pooled.curvatures):
        encoder = numbers_only(sources.encoder)
        pooled = sources.pooled
        root = pooled.directions[: encoder.width] * np.sqrt(pooled.curvatures / pooled.weight)
        if encoder.width > 1:
            one = Novelty.of(encoder, encoder.features(coded).mean(axis=0), root, MOST_COMPONENTS)
            found.append(_limited(one, one.distances(coded)))
    count = min(len(coded) // _ROWS_OF_A_COMPONENT, MOST_COMPONENTS)
    # Among few numbers, the sources' components already say all.
    if own.width > (MOST_COMPONENTS if found else 1):

        def of_rows(rows: Array) -> Novelty:
            """Return a detector with these rows' principal components."""
            features = own.features(rows)
            centre = features.mean(axis=0)
            return Novelty.of(own, centre, (features - centre).T / np.sqrt(len(rows)), count)

        fold = np.arange(len(coded)) % _FOLDS
        apart = [of_rows(coded[fold != i]).distances(coded[fold == i]) for i in range(_FOLDS)]
        found.append(_limited(of_rows(coded), np.concatenate(apart)))
    return tuple(found)


def _limited(novelty: Novelty, distances: Array) -> Novelty:
    """Return the detector with its limit set by the `distances` of held-out target rows."""
    far = max(np.quantile(distances, tuning.NOVELTY_QUANTILE), novelty.encoder.width + 2)
    return replace(novelty, limit=float(f"{tuning.NOVELTY_FACTOR * far:.2g}"))


def _rounded(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the ends rounded outwards by 1 to 2.5% of the width, to hide a row's exact value."""
    most = np.where(high > low, high - low, np.maximum(np.abs(high), 1.0)) / 40
    step = np.max([n * 10.0 ** np.floor(np.log10(most / n)) for n in (1, 2, 5)], axis=0)
    return np.floor(low / step) * step, np.ceil(high / step) * step
