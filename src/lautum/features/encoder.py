"""Features for a linear model: numbers held within limits and scaled, and indicators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.features.columns import Column
from lautum.support.arrays import Array

MISSING = -2.0  # stands for NaN among an indicator's codes
_SAMPLE_ROWS = 4000  # enough for a centre and a scale
LEAST_SCALE = 1 / 6  # of a column's range, so that a rare 0/1 column is not blown up
_CACHED_NUMBERS = 50_000


@dataclass(frozen=True)
class Encoder:
    """A map from coded rows to features: the scaled numbers, then the centred indicators.

    A number is clipped to `low` and `high`, and a missing one is replaced by `fill`. An indicator
    is 1 where its column has its code, less its share of the fitted rows.
    """

    numbers: Array  # positions of columns
    low: Array
    high: Array
    fill: Array
    centre: Array
    scale: Array
    indicators: Array  # positions of columns
    codes: Array
    shares: Array

    @property
    def width(self) -> int:
        """Return the number of features."""
        return len(self.numbers) + len(self.indicators)

    @property
    def origins(self) -> Array:
        """Return the position of the column that each feature comes from."""
        return np.concatenate([self.numbers, self.indicators])

    def rarer_side(self, rows: int) -> Array:
        """Return how many of so many rows each indicator marks, or leaves unmarked if fewer."""
        return np.asarray(np.rint(np.minimum(self.shares, 1 - self.shares) * rows))

    def features(self, coded: Array) -> Array:
        """Return the features of coded rows, (rows, width)."""
        features = np.empty((len(coded), self.width))
        step = max(1, _CACHED_NUMBERS // max(self.width, 1))
        for start in range(0, len(coded), step):
            self._encode(coded[start : start + step], features[start : start + step])
        return features

    def _encode(self, coded: Array, features: Array) -> None:
        """Write the features of these rows into `features`."""
        numbers = features[:, : len(self.numbers)]
        every = len(self.numbers) == coded.shape[1]
        np.maximum(coded if every else coded[:, self.numbers], self.low, out=numbers)
        np.minimum(numbers, self.high, out=numbers)
        np.copyto(numbers, self.fill, where=np.isnan(numbers))
        numbers -= self.centre
        numbers /= self.scale
        cells = coded[:, self.indicators]
        cells[np.isnan(cells)] = MISSING
        features[:, len(self.numbers) :] = (cells == self.codes) - self.shares


def fit_encoder(coded: Array, columns: Sequence[Column]) -> Encoder:
    """Return an encoder for these rows, scaled so that no one outlier sets a scale.

    It has an indicator for each category and for each column's missing values, unless that would be
    constant.
    """
    is_number = np.array([column.is_numeric for column in columns], dtype=bool)
    least, most = value_range(coded)
    numbers = np.flatnonzero(is_number & (least < most))
    # A random sample, not a stride, which a periodic table would defeat.
    chosen = np.random.RandomState(0).permutation(len(coded))[:_SAMPLE_ROWS]
    sample = coded[np.sort(chosen)].take(numbers, axis=1)
    low, high = _limits(sample, least[numbers], most[numbers])
    bottom = np.maximum(low, least[numbers])
    span = np.minimum(high, most[numbers]) - bottom
    unit = (np.clip(sample, low, high) - bottom) / span  # so that no square overflows
    is_missing = np.isnan(unit)
    unit[is_missing] = 0.0
    present = np.maximum(len(unit) - is_missing.sum(axis=0), 1)
    mean = unit.sum(axis=0) / present
    variance = np.einsum("ij,ij->j", unit, unit) / present - mean**2
    centre = bottom + mean * span
    scale = np.sqrt(np.maximum(variance, LEAST_SCALE**2)) * span
    # Where all but a few rows are equal, the exact mean and scale would give those few away.
    few = np.minimum((unit > 0).sum(axis=0), present - (unit == 1).sum(axis=0)) < 5
    step = 10.0 ** (np.floor(np.log10(scale)) - 1)
    centre = np.where(few, np.round(centre / step) * step, centre)
    scale = np.where(few, np.round(scale / step) * step, scale)

    empty = np.isnan(coded)
    missing_shares = empty.mean(axis=0) if empty.any() else np.zeros(len(columns))
    partly_missing = np.flatnonzero((missing_shares > 0) & (missing_shares < 1))
    found = [(i, MISSING, missing_shares[i]) for i in partly_missing]
    for i in np.flatnonzero(~is_number):
        codes, counts = np.unique(coded[coded[:, i] >= 0, i], return_counts=True)
        shares = counts / len(coded)
        found += [(i, code, share) for code, share in zip(codes, shares, strict=True) if share < 1]
    indicators, codes, shares = np.array(found).reshape(-1, 3).T
    return Encoder(
        numbers, low, high, centre, centre, scale, indicators.astype(np.intp), codes, shares
    )


def fewer_categories(
    encoder: Encoder, columns: Sequence[Column], most: int, importance: Array | None = None
) -> Encoder:
    """Return the encoder with indicators for only the `most` categories that matter most.

    They are ranked by their share of rows times their column's importance. Every indicator of
    missing values stays.
    """
    categories = np.flatnonzero(encoder.codes != MISSING)
    if len(categories) <= most:
        return encoder
    origins = encoder.indicators[categories]
    worth = encoder.shares[categories] * (1 if importance is None else importance[origins])
    # Ties go by name, so that the columns' order changes nothing.
    names = np.array([column.name for column in columns])[origins]
    ranking = np.lexsort((names, encoder.codes[categories], -worth))
    dropped = categories[ranking[most:]]
    return replace(
        encoder,
        indicators=np.delete(encoder.indicators, dropped),
        codes=np.delete(encoder.codes, dropped),
        shares=np.delete(encoder.shares, dropped),
    )


def only_features(encoder: Encoder, kept: Array) -> Encoder:
    """Return the encoder of the features in a mask."""
    numbers, marks = np.split(kept, [len(encoder.numbers)])
    of_marks = ("indicators", "codes", "shares")
    return Encoder(**{k: v[marks if k in of_marks else numbers] for k, v in vars(encoder).items()})


def value_range(coded: Array) -> tuple[Array, Array]:
    """Return each column's least and greatest value, or NaN for an empty column."""
    least = np.fmin.reduce(coded, axis=0, initial=np.nan)
    most = np.fmax.reduce(coded, axis=0, initial=np.nan)
    return least, most


def rounded_outwards(low: Array, high: Array) -> tuple[Array, Array]:
    """Return a range rounded to two digits of its width, so that it shows no row's value."""
    width = np.where(high > low, high - low, np.maximum(np.abs(high), 1.0))
    step = 10.0 ** (np.floor(np.log10(width)) - 1)
    return np.floor(low / step) * step, np.ceil(high / step) * step


def _limits(sample: Array, least: Array, most: Array) -> tuple[Array, Array]:
    """Return each column's lower and upper limits for clipping.

    They are the central 98% (less one value a side, at least), widened by its own width each way.
    """
    ordered = np.sort(sample, axis=0)
    present = (~np.isnan(sample)).sum(axis=0)
    trim = np.where(present >= 10, np.maximum(present // 100, 1), 0)
    every = np.arange(sample.shape[1])
    low = ordered[trim, every]
    high = ordered[np.maximum(present - 1 - trim, 0), every]
    sparse = ~(high > low)  # nearly constant: its few other values are the signal
    low = np.where(sparse, least, low)
    high = np.where(sparse, most, high)
    margin = high - low
    return rounded_outwards(low - margin, high + margin)
