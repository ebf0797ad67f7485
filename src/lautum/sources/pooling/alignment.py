"""One encoder for all the sites, and each site's moments in its features.

Every common feature is an affine function of a site's own, so the moments follow exactly. A
feature that a site lacks is constant there. One that the target lacks is left out of the moments,
which is the refit without it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lautum.features.encoder import LEAST_SCALE, MISSING, Encoder
from lautum.outcomes.outcome import Conversion
from lautum.sources.linear.moments import Moments
from lautum.sources.site import Site
from lautum.support.arrays import Array

Feature = tuple[int, float | None]  # a column, and a code of it or None for its number
Form = dict[int, float]  # a linear form: coefficients by the position of a site's feature
_ONE = -1  # the constant, among those features


@dataclass(frozen=True)
class _Number:
    """A site's number in the target's units."""

    form: Form
    low: float
    high: float
    fill: float
    centre: float
    scale: float
    floor: float  # the least scale that its range allows


class Terms:
    """The fit's numbers and indicators, unscaled, as linear forms in one site's features."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.numbers: dict[int, _Number] = {}
        self.indicators: dict[Feature, Form] = {}
        encoder = site.statistics.encoder
        recoding = site.recoding
        own_numbers = {int(j): k for k, j in enumerate(encoder.numbers)}
        indicator_forms: defaultdict[int, dict[float, Form]] = defaultdict(dict)
        for k, (j, code) in enumerate(zip(encoder.indicators, encoder.codes, strict=True)):
            indicator_forms[j][code] = {len(own_numbers) + k: 1.0, _ONE: encoder.shares[k]}
        for j in np.flatnonzero(recoding.positions >= 0).tolist():
            i = int(recoding.positions[j])
            table = recoding.tables[j]
            missing = indicator_forms[j].get(MISSING, {})
            if missing:
                self.indicators[i, MISSING] = missing
            if site.columns[j].kind == "category":
                assert table is not None
                self._add_categories(i, table, indicator_forms[j], site.statistics.constants[j])
            elif number := self._number(j, own_numbers.get(j)):
                if table is None:
                    self.numbers[i] = number
                else:
                    self._add_numbered_categories(i, table, number, missing)

    def _number(self, j: int, k: int | None) -> _Number | None:
        """Return the site's column j, its k-th number, in the target's units; None if empty."""
        statistics = self.site.statistics
        factor = self.site.recoding.factors[j]
        if k is None:
            only = statistics.constants[j]
            return None if np.isnan(only) else _Number({_ONE: only}, only, only, only, only, 0, 0)
        encoder = statistics.encoder
        least, most = statistics.value_range
        low, high, fill, centre, scale = (
            each[k] / factor
            for each in (encoder.low, encoder.high, encoder.fill, encoder.centre, encoder.scale)
        )
        floor = np.fmin(scale, LEAST_SCALE * (most[j] - least[j]) / factor)
        return _Number({k: scale, _ONE: centre}, low, high, fill, centre, scale, floor)

    def _add_categories(self, i: int, table: Array, forms: dict[float, Form], only: float) -> None:
        """Add a form for each category of the target's column i that the site has."""
        for code, theirs in enumerate(table[:-1]):
            if form := forms.get(theirs, {_ONE: 1.0} if theirs == only else {}):
                # The target may spell one category in several ways.
                self.indicators[i, code] = _sum((form, 1 / np.count_nonzero(table == theirs)))

    def _add_numbered_categories(
        self, i: int, table: Array, number: _Number, missing: Form
    ) -> None:
        """Add each indicator's regression on the site's number, so that the effects are linear."""
        codes = np.flatnonzero(np.isfinite(table))
        middle = table[codes].mean()
        squares = float(((table[codes] - middle) ** 2).sum())
        centred = _sum((number.form, 1.0), ({_ONE: middle}, -1.0), (missing, middle - number.fill))
        present = _sum(({_ONE: 1.0}, 1.0), (missing, -1.0))
        for code in codes.tolist():
            slope = (table[code] - middle) / squares if squares else 0.0
            self.indicators[i, code] = _sum((present, 1 / len(codes)), (centred, slope))

    def mapped(self, own: Moments, common: Encoder) -> Moments:
        """Return the site's `own` moments in the common features and the target's outputs."""
        forms = list(self._forms(common))
        cells = [(f, k, w) for f, form in enumerate(forms) for k, w in form.items() if k != _ONE]
        features, theirs, weights = np.array(cells).reshape(-1, 3).T
        matrix = sparse.csr_array(
            (weights, (features.astype(np.intp), theirs.astype(np.intp))),
            shape=(len(forms), len(own.centre)),
        )
        own = _converted(own, self.site.conversion)
        centre = matrix @ own.centre + np.array([form.get(_ONE, 0.0) for form in forms])
        gram = matrix @ (matrix @ own.gram).T
        return Moments(
            own.rows, own.weight, centre, own.mean_response, gram, matrix @ own.cross, own.squares
        )

    def _forms(self, common: Encoder) -> Iterator[Form]:
        """Yield each common feature as a linear form in the site's features."""
        for i, fill, centre, scale in zip(
            common.numbers.tolist(), common.fill, common.centre, common.scale, strict=True
        ):
            number = self.numbers.get(i)
            missing = self.indicators.get((i, MISSING), {})
            refilled = [(number.form, 1.0), (missing, fill - number.fill)] if number else []
            yield _sum(
                (_sum(*refilled, ({_ONE: 1.0}, (0 if number else fill) - centre)), 1 / scale)
            )
        for i, code, share in zip(common.indicators, common.codes, common.shares, strict=True):
            yield _sum((self.indicators.get((i, code), {}), 1.0), ({_ONE: 1.0}, -share))


def common_encoder(every: Sequence[Terms]) -> Encoder:
    """Return nearly the encoder that `fit_encoder` would give on the sites' rows together."""
    numbers = defaultdict(list)
    shares = defaultdict[Feature, float](float)
    # A published model has no scale of its own, so any site's rows come before it.
    sizes = [
        1e-9 if terms.site.published else terms.site.statistics.moments.rows for terms in every
    ]
    varying: set[Feature] = set()
    for terms, size in zip(every, sizes, strict=True):
        for i, one in terms.numbers.items():
            numbers[i].append((size, one.low, one.high, one.fill, one.centre, one.scale, one.floor))
        for feature, form in terms.indicators.items():
            shares[feature] += size / sum(sizes) * form.get(_ONE, 0.0)
            varying |= {feature} if len(form) > 1 else set()
    pooled = {i: _pooled_number(*np.array(numbers[i]).T) for i in sorted(numbers)}
    pooled = {i: one for i, one in pooled.items() if one[0] < one[1]}
    indicators = sorted(f for f in shares if f in varying or 1e-6 < shares[f] < 1 - 1e-6)
    low, high, fill, centre, scale = np.array(list(pooled.values())).reshape(-1, 5).T.copy()
    return Encoder(
        np.array(list(pooled), dtype=np.intp),
        low,
        high,
        fill,
        centre,
        scale,
        np.array([i for i, _ in indicators], dtype=np.intp),
        np.array([code for _, code in indicators], dtype=float),
        np.array([shares[feature] for feature in indicators]),
    )


def _converted(own: Moments, to: Conversion) -> Moments:
    """Return the moments on the scale of the target's raw predictions."""
    return Moments(
        own.rows,
        own.weight * to.curvature,
        own.centre,
        own.mean_response @ to.mixing + to.offset,
        own.gram if to.curvature == 1 else own.gram * to.curvature,
        own.cross @ to.mixing * to.curvature,
        own.squares * to.curvature * float((to.mixing[0] ** 2).sum()),
    )


def _pooled_number(
    size: Array, low: Array, high: Array, fill: Array, centre: Array, scale: Array, floor: Array
) -> tuple[float, ...]:
    """Return a number's (low, high, fill, centre, scale) over sites of these sizes."""
    share = size / size.sum()
    middle = float(share @ centre)
    unit = max(scale.max(), np.ptp(centre)) or 1.0  # keeps the squares in range
    spread = unit * float(np.sqrt(share @ ((scale / unit) ** 2 + ((centre - middle) / unit) ** 2)))
    least = max(floor[share >= share.max() / 10].max(), 1e-2 * scale.max())
    return low.min(), high.max(), float(share @ fill), middle, max(spread, least)


def _sum(*terms: tuple[Form, float]) -> Form:
    """Return the sum of the forms, each times its factor."""
    total: Form = {}
    for form, times in terms:
        for feature, weight in form.items():
            total[feature] = total.get(feature, 0.0) + weight * times
    return total
