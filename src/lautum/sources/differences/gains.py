"""What the model gained at each left-out site over its baselines, and how well it ranked there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from lautum.engine.cholesky import inverses
from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome
from lautum.outcomes.intervals import standard_error
from lautum.rows import Rows
from lautum.sources.differences.site_metrics import as_predicted
from lautum.sources.linear.moments import working
from lautum.support.arrays import Array

_FEWEST_ROWS = 10  # of a site
_FEWEST_EVENTS = 3
_ALONE_SCALES = (0.0, 0.4, 1.0, 2.5)  # of a linear model's prior, in units of the noise


@dataclass(frozen=True)
class HeldOutFigures:
    """One figure at each left-out site, on a scale where it is about normal."""

    name: str  # a baseline, for the log of the model's loss over its; or a measure of ranking
    labels: int  # that each site had of its own
    values: Array
    errors: Array  # standard errors


def log_ratio(ours: Array, theirs: Array, rows: Rows) -> tuple[float, float]:
    """Return the log of one mean loss over another on the same rows, and its standard error."""
    least = 1e-60 * max(rows.mean(ours), rows.mean(theirs), 1e-200)
    mine = rows.mean(ours) + least
    its = rows.mean(theirs) + least
    return float(np.log(mine / its)), standard_error(ours / mine - theirs / its, rows)


def arcsine(share: float, outcome: Outcome, rows: Rows) -> tuple[float, float]:
    """Return the arcsine of the root of a share of pairs, and its standard error."""
    rare = _rarer(outcome, rows)
    variance = (1 / rare + 1 / max(len(rows) - rare, rare)) / 12 * len(rows) / rows.units
    return float(np.arcsin(share**0.5)), float(variance**0.5)


def held_out_gains(
    outcome: Outcome,
    rows: Rows,
    places: Array,
    unchanged: Array,
    updated: Mapping[int, Array],
    encoder: Encoder,
) -> Iterator[HeldOutFigures]:
    """Yield the log loss ratios at each number of own labels, and the measure of ranking.

    `places` has the rows of each piece. `unchanged` are those rows' raw predictions by the other
    sites, and `updated` the same after so many labels of the piece's own.
    """
    present = places >= 0
    tried = rows.take(places[present])
    sites = [
        (own, tried.take(own).regrouped())
        for own in tried.domain == np.unique(tried.domain)[:, None]
        if own.sum() >= _FEWEST_ROWS
    ]
    sites = [(own, site) for own, site in sites if np.ptp(site.labels) and site.units > 2]
    if not sites:
        return

    def losses(raw: Array) -> Array:
        raw = as_predicted(outcome, tried, raw)
        return outcome.comparable_losses(tried, raw)[outcome.measures[0]]

    alone = _Alone(outcome, tried, present, encoder)
    as_it_is = losses(unchanged)
    for size, raw in updated.items():
        ours = losses(raw)
        each = [losses(alone.left_out(size, scale)) for scale in _ALONE_SCALES]
        best = min(each, key=lambda one: np.nansum([np.log(one[own].mean()) for own, _ in sites]))
        for name, theirs in (
            ("constant", each[0]),
            ("target_only", best),
            ("source_only", as_it_is),
        ):
            found = [log_ratio(ours[own], theirs[own], site) for own, site in sites]
            yield from _figures(name, size, found)
    for about in outcome.about_each_cause():
        yield from _ranking(about, sites, unchanged + tried.offset[:, None])


def _ranking(
    outcome: Outcome, sites: list[tuple[Array, Rows]], raw: Array
) -> Iterator[HeldOutFigures]:
    """Yield each measure of ranking. A site comes as a mask of `raw`, and its rows."""
    if not (ranks := [one for one in outcome.measures if one.is_rank]):
        return
    each = [
        (outcome.site_figures(site, raw[own]), site)
        for own, site in sites
        if _rarer(outcome, site) >= _FEWEST_EVENTS
    ]
    for measure in ranks:
        found = [arcsine(figures[measure], outcome, site) for figures, site in each]
        yield from _figures(outcome.stored_name(measure), 0, found)


def _rarer(outcome: Outcome, rows: Rows) -> int:
    """Return how many rows a ranking rests on: among competing causes, those of the predicted."""
    rare = outcome.rare_rows(rows.labels)
    events = outcome.events(rows.labels)
    return rare if events is None else min(rare, int(events.sum()))


def _figures(name: str, labels: int, found: list[tuple[float, float]]) -> Iterator[HeldOutFigures]:
    """Yield the sites' values and errors as one record, unless no site has any."""
    table = np.reshape(found, (-1, 2))
    if len(table := table[np.isfinite(table).all(axis=1)]):
        yield HeldOutFigures(name, labels, *np.ascontiguousarray(table.T))


class _Alone:
    """Linear models of a piece's own rows, by one Newton step from its site's intercept."""

    def __init__(self, outcome: Outcome, tried: Rows, present: Array, encoder: Encoder) -> None:
        sites = np.unique_inverse(tried.domain)[1]
        narrow = tried.with_inputs(tried.inputs[:, :0])
        each = [outcome.intercept(narrow.take(sites == site)) for site in range(sites.max() + 1)]
        self.start = np.array(each)[sites]
        self.present = present
        step, weight = working(outcome, tried, self.start, least=0.05)
        unit = outcome.unit(tried.labels)
        self.intercept = outcome.noise_model.free_intercept * unit
        self.root = self._in_pieces(np.sqrt(weight)[:, None])
        self.residuals = self._in_pieces(step) * self.root
        features = self._in_pieces(encoder.features(tried.inputs))
        features -= features.mean(axis=1, keepdims=True, where=present[..., None])
        gram = features @ features.transpose(0, 2, 1)
        self.gram = gram * unit**2 / max(np.einsum("pii->pi", gram)[present].mean(), 1e-100)

    def left_out(self, size: int, scale: float) -> Array:
        """Return raw predictions, (rows, outputs), by the other rows of each block of `size`."""
        pieces, rows = self.present.shape
        blocks = self.gram.reshape(pieces, rows // size, size, rows // size, size)
        prior = self.intercept**2 + scale**2 * np.einsum("pbibj->pbij", blocks)
        root = self.root.reshape(pieces, -1, size, 1)
        residuals = self.residuals.reshape(*root.shape[:3], -1)
        covariance = np.eye(size) + root * prior * root.transpose(0, 1, 3, 2)
        inverse = inverses(covariance.reshape(-1, size, size))[0].reshape(prior.shape)
        explained = residuals - inverse @ residuals / np.einsum("pbii->pbi", inverse)[..., None]
        moved = explained.reshape(pieces, rows, -1)[self.present] / self.root[self.present]
        return np.asarray(self.start + moved)

    def _in_pieces(self, values: Array) -> Array:
        """Return (rows, k) values as (pieces, rows of a piece, k), with 0 for padding."""
        laid = np.zeros((*self.present.shape, values.shape[1]))
        laid[self.present] = values
        return laid
