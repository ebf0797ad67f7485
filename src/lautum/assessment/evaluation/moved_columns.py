"""How far new rows lie from those that a model was fitted to, column by column.

A column has moved if its standardized difference is large, and a test of its mean, its spread or
its shares rules out chance, with Bonferroni's correction for all the columns.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from lautum.assessment.evaluation.reference import Reference
from lautum.features.columns import OTHER, Column
from lautum.features.encoder import MISSING
from lautum.fitting.model import Model
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array
from lautum.support.names import roughly

_COLUMNS = {"column": str, "shift": float, "moved": bool, "detail": str, "factor": float}
_NOTABLE = 0.3
_BY_CHANCE = 0.02
_MOST_CELLS = 2_000_000
_NARROWER = 20  # a stored scale may be far above a skewed column's standard deviation
_LEAST_FACTOR = 1.6  # a mile over a kilometre


class _Difference(NamedTuple):
    square: float  # standardized, less what chance would give
    chance: float  # its p-value
    detail: str
    factor: float = math.nan  # by which the values seem to have been multiplied


def moved_columns(model: Model, reference: Reference | None, rows: Rows) -> pd.DataFrame:
    """Return each column's shift: those that moved, the others, then those not compared."""
    rows = rows.sample(max(_MOST_CELLS // max(len(model.columns), 1), 200), 0)
    units = len(np.unique(rows.group))
    records = []
    for i, column in enumerate(model.columns):
        if reference is None or min(units, reference.units) < FEWEST_ROWS_BEHIND:
            why = "too few rows" if reference else "the model holds nothing of its values"
            records.append((column.name, math.nan, False, f"not compared: {why}", math.nan))
            continue
        values = rows.inputs[:, i]
        found = [_of_shares(column, i, values, units, reference, model.missing_shares[i])]
        why = _why_not_compared(column, i, reference)
        if column.kind == "number" and not why:
            found += _of_numbers(column, i, values, units, reference)
        size = math.sqrt(max(sum(one.square for one in found), 0))
        sure = [one for one in found if one.chance * len(found) * len(model.columns) < _BY_CHANCE]
        moved = bool(sure) and size >= _NOTABLE
        if why and not moved:
            records.append((column.name, math.nan, False, f"not compared: {why}", math.nan))
        else:
            main = max(sure or found[1:2] or found)
            records.append((column.name, size, moved, main.detail, main.factor))
    table = pd.DataFrame(records, columns=list(_COLUMNS)).astype(_COLUMNS)
    return table.sort_values(["moved", "shift"], ascending=False, kind="stable", ignore_index=True)


def _why_not_compared(column: Column, i: int, reference: Reference) -> str:
    """Return why only the column's share of missing values can be compared, or ""."""
    encoder = reference.encoder
    if column.kind == "text":
        return "text"
    if column.kind == "date":
        return "a date, which moves with time"
    if i in encoder.numbers or i in encoder.indicators[encoder.codes != MISSING]:
        return ""
    if not reference.target_rows:
        return "the model holds nothing of its values"
    return "constant at the fit" if column.is_numeric else "constant or all rare at the fit"


def _of_shares(
    column: Column, i: int, values: Array, units: int, reference: Reference, missing_share: float
) -> _Difference:
    """Return the difference in the shares of categories and missing values, by Fisher's test."""
    encoder = reference.encoder
    marks = encoder.indicators == i
    shares = dict(zip(encoder.codes[marks], encoder.shares[marks], strict=True))
    shares = {MISSING: float(reference.target_rows > 0 and missing_share == 1)} | shares
    shares[OTHER] = max(1 - sum(shares.values()), 0)
    cells = np.where(np.isnan(values), MISSING, OTHER)
    if column.kind == "category":
        cells = np.where(np.isin(values, list(shares)), values, cells)
    own = np.array([np.mean(cells == code) for code in shares])
    theirs = np.array(list(shares.values()))
    seen = own + theirs > 1e-9
    if seen.sum() < 2:
        return _Difference(0.0, 1.0, "no difference")
    parts = np.divide(2 * (own - theirs) ** 2, own + theirs, np.zeros(len(own)), where=seen)
    square = float(parts.sum()) - (seen.sum() - 1) * (1 / units + 1 / reference.units)

    before = round(reference.units)
    count = np.rint(own * units)
    law = (units + before, count + np.rint(theirs * before), units)
    chances = 2 * np.minimum(stats.hypergeom.cdf(count, *law), stats.hypergeom.sf(count - 1, *law))
    most = int(np.argmax(parts + 1e-9 * (own - theirs))) if len(shares) > 2 else 0
    names = {MISSING: "empty", OTHER: "other categories"}
    code = list(shares)[most]
    what = names.get(code) or repr(column.categories[int(code)])
    said = f"{what} {own[most]:.0%} against {theirs[most]:.0%}"
    return _Difference(square, float(chances.min()) * (seen.sum() - 1), said)


def _of_numbers(
    column: Column, i: int, values: Array, units: float, reference: Reference
) -> list[_Difference]:
    """Return the differences in a number's mean and in its spread; none with too few values."""
    encoder = reference.encoder
    k = int(np.argmax(encoder.numbers == i))
    centre = float(encoder.centre[k])
    scale = float(encoder.scale[k])
    units *= float(np.mean(~np.isnan(values)))
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_ROWS_BEHIND:
        return []
    missing = encoder.shares[(encoder.indicators == i) & (encoder.codes == MISSING)].sum()
    before = max(reference.units * (1 - missing), 2)
    noise = 1 / units + 1 / before
    freedom = max(min(units, before) - 1, 1)

    # The tests hold the values within the fit's limits, as its own statistics did.
    held = (values.clip(encoder.low[k], encoder.high[k]) - centre) / scale
    width = float(held.std(ddof=1))
    of_mean = 2 * stats.t.sf(abs(held.mean()) / max(width, 1) / math.sqrt(noise), freedom)
    of_spread = 1.0
    if width > 1:
        kurtosis = max(float(np.mean((held - held.mean()) ** 4) / held.var() ** 2), 3)
        of_spread = 2 * stats.t.sf(math.log(width) / math.sqrt((kurtosis - 1) * noise / 4), freedom)
    elif 0 < _NARROWER * width < 1 and len(np.unique(values)) >= 2 * FEWEST_ROWS_BEHIND:
        of_spread = 0.0

    # The sizes do not, unless a few stray cells would decide them.
    if np.mean((values < encoder.low[k]) | (values > encoder.high[k])) > 0.1:
        held = (values.clip(*np.quantile(values, [0.02, 0.98])) - centre) / scale
        width = float(held.std(ddof=1))
    apart = float(held.mean())
    variance = (width**2 + 1) / 2
    factor = math.nan if column.order else _factor(centre / scale, centre / scale + apart, width)
    # Three digits would not tell the year 2021 from 2024.
    digits = max(3, 2 + int(math.log10(max(abs(centre) / scale, 1))))
    means = f"mean {roughly(centre + scale * apart, digits)} against {roughly(centre, digits)}"
    spreads = f"standard deviation {roughly(scale * width, 3)} against {roughly(scale, 3)}"
    wider = (width - 1) ** 2 / variance - noise / 2 if width > 1 or not of_spread else 0.0
    return [
        _Difference(apart**2 / variance - noise, float(of_mean), means, factor),
        _Difference(wider, float(of_spread), spreads, factor),
    ]


def _factor(before: float, mean: float, spread: float) -> float:
    """Return the factor by which the size and the spread have both grown, or NaN if there is none.

    The mean `before`, and the new `mean` and `spread`, are in units of the earlier spread.
    """
    factor = math.hypot(mean, spread) / math.hypot(before, 1)
    if not spread or 1 / _LEAST_FACTOR < factor < _LEAST_FACTOR:
        return math.nan
    alike = abs(math.log(spread / factor)) < min(abs(math.log(factor)) / 2, 1)
    return factor if alike else math.nan
