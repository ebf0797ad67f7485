"""The sum of the shares of a model's feature maps."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lautum.data.missing_codes import without_codes
from lautum.explaining.background import Background
from lautum.explaining.forest import Forest, forests_of
from lautum.explaining.local import local_values
from lautum.explaining.networks import network_values
from lautum.explaining.own_stage import StageRunner
from lautum.explaining.players import Players
from lautum.explaining.sampling import Sampler
from lautum.explaining.share import Game, Share, centred, in_parts
from lautum.explaining.trees import tree_share
from lautum.features.column_map import ColumnMap
from lautum.features.derived import with_derived
from lautum.features.encoder import Encoder
from lautum.features.level_effects import LevelEffects
from lautum.features.local import LocalBasis
from lautum.features.networks import Networks
from lautum.features.recoding import Recoded, RecodedTrees
from lautum.features.trees import SiteTrees, Trees
from lautum.fitting.stack import OwnOutputs
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.threads import single_threaded_algebra

_ROWS_AT_ONCE = 2048


class Explained(NamedTuple):
    """Raw predictions before any limit or offset, as a baseline and a value for each column."""

    baseline: Array  # (rows,)
    values: Array  # (rows, columns)
    columns: list[str]  # the model's, and any others that the user's first stage reads
    weights: Array  # (rows, outputs): the sum of the outputs that is explained


class Explainer:
    """Explains any rows of one model."""

    def __init__(self, predictor: Predictor, texts: Collection[str] = ()) -> None:
        """`texts` names X's columns of free text."""
        self._predictor = predictor
        self._texts = texts
        self._model = model = predictor.model
        self._players = Players(model)
        self.background = Background(model)
        ends = np.cumsum([1, *(map_.width for map_ in model.maps)])
        each = zip(model.maps, np.split(model.weights, ends)[1:], strict=False)
        self._parts = [(map_, weights) for map_, weights in each if weights.any()]
        self._forests: dict[int, list[Forest]] = {}

    def explain(self, rows: Rows, X: Any) -> Explained:
        """Return the reasons for coded rows. Only a first stage of the user's own reads X."""
        model = self._model
        raw = model.predict(rows).raw if model.outcome.outputs > 1 else np.zeros((len(rows), 1))
        along = model.outcome.explained(raw)
        rows = rows.with_inputs(without_codes(rows.inputs, model.codes_in(rows.inputs)))
        baseline = along @ model.weights[0]
        values = np.zeros((len(rows), len(model.columns)))
        names = [column.name for column in model.columns]
        with single_threaded_algebra():
            for part in in_parts(len(rows), 1, _ROWS_AT_ONCE):
                some = with_derived(rows.take(part), model.derived)
                for share in self._shares(some, along[part]):
                    baseline[part] += share.baseline
                    values[part] += share.values @ self._players.credit
        for map_, weights in self._parts:
            if isinstance(map_, OwnOutputs) and len(rows):
                stage = StageRunner(self._predictor, X, self.background.rows, self._texts)
                share = stage.share(map_, weights, rows, along)
                more = [name for name in stage.players if name not in names]
                names += more
                values = np.pad(values, ((0, 0), (0, len(more))))
                values[:, pd.Index(names).get_indexer(stage.players)] += share.values
                baseline += share.baseline
        return Explained(baseline, values, names, along)

    def _shares(self, rows: Rows, along: Array) -> Iterator[Share]:
        """Yield the share of each map but a first stage of the user's own."""
        players = self._players
        background = self.background
        for map_, weights in self._parts:
            if isinstance(map_, LevelEffects):
                yield self._of_levels(map_, weights, rows, along)
            elif isinstance(map_, Encoder):
                game = Game(rows.inputs, background.values, players.owners, players.count)
                yield _linear(map_, game, background.shares, weights, along)
            elif not isinstance(map_, OwnOutputs):
                game = Game(rows.inputs, background.rows, players.owners, players.count)
                yield self._of_map(map_, game, weights, along)

    def _of_map(self, map_: ColumnMap, game: Game, weights: Array, along: Array) -> Share:
        """Return the share of a map of the coded columns."""
        match map_:
            case Recoded():
                return self._of_map(map_.map, game.recoded(map_.recoding), weights, along)
            case RecodedTrees():
                theirs = game.recoded(map_.recoding)
                return self._of_map(map_.trees, theirs, map_.mixing @ weights, along)
            case Trees():
                return tree_share(self._forests_of(map_), game, weights, along)
            case SiteTrees():
                return tree_share(self._forests_of(map_.trees), game, weights, along, map_.sites)
            case Encoder():
                even = np.full(game.background.shape, 1 / len(game.background))
                return _linear(map_, game, even, weights, along)
        coded = np.vstack([game.background, game.rows])

        def values_of(rows: Array, along: Array) -> Array:
            some = replace(game, rows=coded[rows])
            if isinstance(map_, Networks):
                return network_values(map_, some, along @ weights.T)
            if isinstance(map_, LocalBasis):
                return local_values(map_, some, weights, along)
            return Sampler.of_map(map_, game, weights).values(rows, along)

        return centred(values_of, map_.features(game.background) @ weights, along)

    def _forests_of(self, trees: Trees) -> list[Forest]:
        if id(trees) not in self._forests:
            self._forests[id(trees)] = forests_of(trees)
        return self._forests[id(trees)]

    def _of_levels(self, effects: LevelEffects, weights: Array, rows: Rows, along: Array) -> Share:
        """Return the share of the target's own effects, each of which is of one player."""
        means = self.background.reference.level_means
        values = np.zeros((len(rows), self._players.count))
        start = 0
        for one in effects.terms:
            own = slice(start, start + one.term.width)
            raw = one.deviation * (one.term.matrix(rows) @ weights[own]) - means[own] @ weights[own]
            values[:, self._players.of_term(one.term)] += (raw * along).sum(axis=1)
            start = own.stop
        return Share(along @ (means @ weights), values)


def _linear(encoder: Encoder, game: Game, shares: Array, weights: Array, along: Array) -> Share:
    """Return the exact share of linear terms. `shares` weights each cell of the background."""
    means = (encoder.features(game.background) * shares[:, encoder.origins]).sum(axis=0)
    terms = (encoder.features(game.rows) - means) * (along @ weights.T)
    return Share(along @ (means @ weights), game.by_player(terms, encoder.origins))
