"""Each source plays the target in turn, which shows how sites differ and how well they fare."""

from dataclasses import dataclass

import numpy as np

from lautum.features.encoder import Encoder
from lautum.rows import Rows
from lautum.sources.boosting import FEWEST_ROWS, Boosted, Work, boost
from lautum.sources.departures import PIECE_ROWS, Departures, Pieces
from lautum.sources.ridge import fit_linear
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FOLDS = 4
_FEWEST_IN_PIECE = 5
_MOST_PIECES = 64
_SIZES = (8, 16, 32, 64)


@dataclass(frozen=True)
class Rehearsal:
    departures: Departures | None  # None with one source, which shows nothing of other sites
    rows: Rows  # some of the sources', without their inputs
    left_out: dict[int, Array]  # their raw predictions, had their site so many labels of its own

    def left_out_at(self, labels: int) -> Array:
        return self.left_out[min(self.left_out, key=lambda size: abs(np.log(size / labels)))]


def rehearse(work: Work, rows: Rows, encoder: Encoder, like: Boosted) -> Rehearsal | None:
    """`like` is the tree stage of all the sources. None if they are too small to leave any out."""
    outcome = work.outcome
    rng, sizes = np.random.RandomState(work.seed), np.bincount(rows.domain)
    fold = np.argsort(np.argsort(-sizes, kind="stable"))[rows.domain] % _FOLDS
    if len(sizes) == 1:
        fold = rows.dealt(_FOLDS, rng)
    raw = np.full((len(rows), outcome.outputs), np.nan)

    def predict(left: int) -> None:
        others, coded = rows.take(fold != left).renumbered(), rows.inputs[fold == left]
        if len(others) < FEWEST_ROWS:
            return
        linear = fit_linear(
            outcome, others.with_inputs(encoder.features(others.inputs)).by_domain()
        )
        stage = boost(work._replace(threads=1), others, encoder, linear, like)
        assert stage
        on_linear = encoder.features(coded) @ linear.slopes + linear.intercepts.mean(axis=0)
        trees = sum(one.features(coded) for one in stage.trees)
        raw[fold == left] = stage.linear_share * on_linear + stage.intercept + trees

    in_parallel(predict, np.unique(fold).tolist(), work.threads)
    places = _pieces(np.where(np.isnan(raw[:, 0]), -1, rows.domain), rng)
    if not len(places):
        return None
    used = places[places >= 0]
    bare = rows.take(used).with_inputs(np.empty((len(used), 0)))
    if len(sizes) == 1:
        return Rehearsal(None, bare, {1: raw[used] + bare.offset[:, None]})
    pieces = Pieces(outcome, rows, raw, places, encoder, like.relevance)
    departures = pieces.likeliest()
    return Rehearsal(departures, bare, {size: pieces.left_out(size) for size in _SIZES})


def _pieces(domain: Array, rng: np.random.RandomState) -> Array:
    """(pieces, rows): places of rows of one site each, padded with -1. Sites take turns."""
    found = []
    for site in np.unique(domain[domain >= 0]):
        own = rng.permutation(np.flatnonzero(domain == site))
        for turn, start in enumerate(range(0, len(own) - _FEWEST_IN_PIECE + 1, PIECE_ROWS)):
            piece = own[start : start + PIECE_ROWS]
            padded = np.pad(piece, (0, PIECE_ROWS - len(piece)), constant_values=-1)
            found.append((turn, -len(piece), site, padded))
    found.sort(key=lambda one: one[:3])
    return np.array([one[3] for one in found[:_MOST_PIECES]], dtype=np.intp).reshape(-1, PIECE_ROWS)
