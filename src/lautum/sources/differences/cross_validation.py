"""Leave-sites-out cross-validation, which shows how sites differ and what loss to expect."""

from dataclasses import dataclass

import numpy as np

from lautum.features.encoder import Encoder
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.differences.gains import HeldOutFigures, held_out_gains
from lautum.sources.differences.random_effects import PIECE_ROWS, Pieces, RandomEffectsPrior
from lautum.sources.differences.site_metrics import (
    HeldOutLosses,
    SourceOnlyMetrics,
    held_out_losses,
    source_only_metrics,
)
from lautum.support.arrays import Array

_MOST_PIECES = 64
_SIZES = (8, 16, 32, 64)


@dataclass(frozen=True)
class SiteCrossValidation:
    """What predicting each source from the others showed."""

    random_effects: RandomEffectsPrior | None  # None with one source
    losses: tuple[HeldOutLosses, ...]  # by measure, for a site with a few labels of its own
    unchanged: SourceOnlyMetrics | None  # for a site with no labels; None with too few sites
    figures: tuple[HeldOutFigures, ...] = ()  # gains over the baselines, and the ranking

    def losses_at(self, labels: int) -> dict[str, HeldOutLosses]:
        """Return the losses by measure, at the number of own labels that is nearest in ratio."""
        nearest = _nearest({one.labels for one in self.losses}, labels)
        return {one.measure: one for one in self.losses if one.labels == nearest}

    def figures_at(self, labels: int) -> dict[str, HeldOutFigures]:
        """Return the figures by name, likewise. Those that take no own label are always there."""
        nearest = _nearest({one.labels for one in self.figures} - {0}, labels)
        return {one.name: one for one in self.figures if one.labels in (0, nearest)}


def _nearest(sizes: set[int], labels: int) -> int:
    return min(sorted(sizes), key=lambda size: abs(np.log(size / labels)), default=0)


def cross_validate(
    outcome: Outcome,
    rows: Rows,
    raw: Array,
    encoder: Encoder,
    relevance: Array,
    rng: np.random.RandomState,
) -> SiteCrossValidation | None:
    """Return what the left-out predictions `raw` show, or None if too few rows have one."""
    places = _pieces(np.where(np.isnan(raw[:, 0]), -1, rows.domain), rng)
    if not len(places):
        return None
    used = places[places >= 0]
    tried = rows.take(used)
    if not rows.domain.any():
        losses = tuple(held_out_losses(outcome, tried, raw[used], 1))
        updated = dict.fromkeys(_SIZES, raw[used])
        figures = tuple(held_out_gains(outcome, rows, places, raw[used], updated, encoder))
        return SiteCrossValidation(None, losses, None, figures) if losses else None
    pieces = Pieces(outcome, rows, raw, places, encoder, relevance)
    random_effects = pieces.most_probable()
    updated = {size: pieces.left_out(size) for size in _SIZES}
    each = (held_out_losses(outcome, tried, own, size) for size, own in updated.items())
    return SiteCrossValidation(
        random_effects,
        tuple(one for found in each for one in found),
        source_only_metrics(outcome, rows, raw),
        tuple(held_out_gains(outcome, rows, places, raw[used], updated, encoder)),
    )


def _pieces(domain: Array, rng: np.random.RandomState) -> Array:
    """Return subsamples of one site each, as row positions, (pieces, PIECE_ROWS), padded with -1.

    Sites take turns to give one. Rows whose `domain` is -1 are not used.
    """
    found = []
    for site in np.unique(domain[domain >= 0]):
        own = rng.permutation(np.flatnonzero(domain == site))
        for turn, start in enumerate(range(0, len(own) - FEWEST_ROWS_BEHIND + 1, PIECE_ROWS)):
            piece = own[start : start + PIECE_ROWS]
            padded = np.pad(piece, (0, PIECE_ROWS - len(piece)), constant_values=-1)
            found.append((turn, -len(piece), site, padded))
    found.sort(key=lambda one: one[:3])
    return np.array([one[3] for one in found[:_MOST_PIECES]], dtype=np.intp).reshape(-1, PIECE_ROWS)
