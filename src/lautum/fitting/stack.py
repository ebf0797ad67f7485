"""Feature maps side by side: what every candidate, and the final model, is linear in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lautum.engine.design import Block
from lautum.features.column_map import ColumnMap
from lautum.features.encoder import Encoder
from lautum.features.level_effects import LevelEffects
from lautum.fitting.candidates import Part
from lautum.rows import Rows
from lautum.support.arrays import Array


@dataclass(frozen=True)
class OwnOutputs:
    """The outputs of the user's own first stage: as they are, or scaled by an encoder."""

    width: int
    encoder: Encoder | None = None

    def features(self, staged: Array) -> Array:
        return staged if self.encoder is None else self.encoder.features(staged)


FeatureMap = ColumnMap | OwnOutputs | LevelEffects


def features_of(map_: FeatureMap, rows: Rows) -> Array:
    """Return one map's features, (rows, its width), from the part of the rows that it reads."""
    if isinstance(map_, LevelEffects):
        return map_.features(rows)
    return map_.features(rows.staged if isinstance(map_, OwnOutputs) else rows.inputs)


def stacked(maps: tuple[FeatureMap, ...], rows: Rows) -> Array:
    """Return (rows, stacked features): the constant 1, then each map's features."""
    return np.hstack([np.ones((len(rows), 1)), *(features_of(map_, rows) for map_ in maps)])


def by_map(maps: tuple[FeatureMap, ...], weights: Array) -> list[tuple[FeatureMap, Array]]:
    """Return each map with its own rows of the weights."""
    ends = np.cumsum([1, *(map_.width for map_ in maps)])
    return list(zip(maps, np.split(weights, ends)[1:], strict=False))


class Stack:
    """The target's stacked features, and priors written in terms of them."""

    def __init__(self, maps: dict[str, FeatureMap], rows: Rows, outputs: int) -> None:
        self.maps = maps
        self.outputs = outputs
        self.features = stacked(tuple(maps.values()), rows)
        ends = np.cumsum([1, *(map_.width for map_ in maps.values())])
        self.places = dict(zip(maps, map(slice, ends[:-1], ends[1:]), strict=True))

    def of(self, name: str) -> Array:
        """Return one map's features, (rows, its width)."""
        return self.features[:, self.places[name]]

    def weights(self, intercept: Array | float = 0.0, **by_map: Array) -> Array:
        """Return weights, (stacked features, outputs), that are zero but for the maps named."""
        weights = np.zeros((self.features.shape[1], self.outputs))
        weights[0] = intercept
        for name, values in by_map.items():
            weights[self.places[name]] = values
        return weights

    @cached_property
    def intercept(self) -> Part:
        """Return the part of a prior that moves the intercept alone."""
        return self.along(np.eye(self.features.shape[1], 1), centred=False)

    def along(self, directions: Array, *, centred: bool = True) -> Part:
        """Return the part of a prior that moves along `directions`, (stacked features, count).

        If `centred`, a move leaves the target's mean raw prediction as it is.
        """
        if centred:
            directions = directions.copy()
            directions[0] = 0
            values = self.features @ directions
            directions[0] = -values.mean(axis=0)
            # A constant stage leaves only rounding error, which a prior would scale up to signal.
            directions[:, np.ptp(values, axis=0) <= 1e-9 * np.abs(values).max(axis=0)] = 0
        return Part(Block(self.features @ directions), lambda steps: directions @ steps)

    def within(
        self,
        name: str,
        centre: Array | None = None,
        forward: Callable[[Array], Array] = lambda features: features,
        back: Callable[[Array], Array] = lambda steps: steps,
    ) -> Part:
        """Return the part of a prior that moves one map's weights, but no prediction at `centre`.

        `forward` multiplies features by a matrix on the right, and `back` multiplies steps by the
        same matrix on the left. The centre is the target's mean unless given.
        """
        place = self.places[name]
        width = self.features.shape[1]
        origin = self.of(name).mean(axis=0) if centre is None else centre

        def lift(steps: Array) -> Array:
            """Return the change in all the stacked weights that these steps make."""
            weights = np.zeros((width, steps.shape[1]))
            weights[place] = back(steps)
            weights[0] = -origin @ weights[place]
            return weights

        return Part(Block(forward(self.of(name) - origin)), lift)
