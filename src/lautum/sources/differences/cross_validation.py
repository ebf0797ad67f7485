"""Leave-sites-out cross-validation, which shows how sites differ and what loss to expect."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lautum.features.encoder import Encoder
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.differences.random_effects import PIECE_ROWS, Pieces, RandomEffectsPrior
from lautum.sources.differences.site_metrics import (
    HeldOutLosses,
    SourceOnlyMetrics,
    held_out_losses,
    source_only_metrics,
)
from lautum.sources.linear.ridge import fit_linear
from lautum.sources.members.boosting import FEWEST_ROWS, Boosted, Work, boost
from lautum.sources.members.member import BaseModels
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FOLDS = 4
_MOST_PIECES = 64
_SIZES = (8, 16, 32, 64)

# From training rows and test rows to the test rows' raw predictions.
Refit = Callable[[Rows, Rows], Array]


@dataclass(frozen=True)
class SiteCrossValidation:
    """What predicting each source from the others showed."""

    random_effects: RandomEffectsPrior | None  # None with one source
    losses: tuple[HeldOutLosses, ...]  # by measure, for a site with a few labels of its own
    unchanged: SourceOnlyMetrics | None  # for a site with no labels; None with too few sites

    def losses_at(self, labels: int) -> dict[str, HeldOutLosses]:
        """Return the losses by measure, at the number of own labels that is nearest in ratio."""
        sizes = {one.labels for one in self.losses}
        nearest = min(sizes, key=lambda size: abs(np.log(size / labels)), default=0)
        return {one.measure: one for one in self.losses if one.labels == nearest}


def cross_validate(
    work: Work, rows: Rows, encoder: Encoder, like: Boosted
) -> SiteCrossValidation | None:
    """Return the results of leaving sites out, or None with too few rows to predict.

    `like` is the trees fitted to all the rows, whose numbers of rounds the refits reuse.
    """
    outcome = work.outcome
    rng = np.random.RandomState(work.seed)
    raw = left_out(work, rows, refitting(work, encoder, like), rng)
    places = _pieces(np.where(np.isnan(raw[:, 0]), -1, rows.domain), rng)
    if not len(places):
        return None
    used = places[places >= 0]
    if not rows.domain.any():
        losses = tuple(held_out_losses(outcome, rows.take(used), raw[used], 1))
        return SiteCrossValidation(None, losses, None) if losses else None
    pieces = Pieces(outcome, rows, raw, places, encoder, like.relevance)
    random_effects = pieces.most_probable()
    tried = rows.take(used)
    each = (held_out_losses(outcome, tried, pieces.left_out(size), size) for size in _SIZES)
    losses = tuple(one for found in each for one in found)
    return SiteCrossValidation(random_effects, losses, source_only_metrics(outcome, rows, raw))


def left_out(work: Work, rows: Rows, refit: Refit, rng: np.random.RandomState) -> Array:
    """Return each row's raw prediction by other sites, (rows, outputs); NaN where there is none.

    With only one site, it is by that site's other rows.
    """
    sizes = np.bincount(rows.domain)
    fold = np.argsort(np.argsort(-sizes, kind="stable"))[rows.domain] % _FOLDS
    if len(sizes) == 1:
        fold = rows.dealt(_FOLDS, rng)
    raw = np.full((len(rows), work.outcome.outputs), np.nan)

    def predict(left: int) -> None:
        tested = fold == left
        others = rows.take(~np.isin(rows.group, rows.group[tested])).renumbered()
        if len(others):
            raw[tested] = refit(others, rows.take(tested))

    in_parallel(predict, np.unique(fold).tolist(), work.threads)
    return raw


def refitting(work: Work, encoder: Encoder, like: Boosted | None) -> Refit:
    """Return a function that fits to training rows and gives the test rows' raw predictions.

    It fits the linear model and, if `like` is given, trees with as many rounds as those.
    """

    def refit(others: Rows, tested: Rows) -> Array:
        if like and len(others) < FEWEST_ROWS:
            return np.full((len(tested), 1), np.nan)
        domains = others.with_inputs(encoder.features(others.inputs)).by_domain()
        linear = fit_linear(work.outcome, domains)
        trees = boost(work._replace(threads=1), others, encoder, linear, like) if like else None
        return TreesMember().predictor(BaseModels.of_fit(encoder, linear, trees)).raw(tested.inputs)

    return refit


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
