"""The user's own first stage, run on rows of which some columns come from the background."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lautum.data.frames import as_frame
from lautum.explaining.sampling import Sampler
from lautum.explaining.share import Share, centred
from lautum.features.calendar import MICROSECONDS_A_DAY
from lautum.features.categories import is_pseudonym
from lautum.features.columns import Column, as_text, kind_of, places_in
from lautum.features.encoder import value_range
from lautum.fitting.stack import OwnOutputs
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.stages import stage_for
from lautum.stages.own import OwnStage
from lautum.support.arrays import Array


class StageRunner:
    """X as the stage takes it, after the background's rows.

    A column that cannot be written for the background, such as an identifier, is no player: every
    row keeps its own value there.
    """

    def __init__(
        self, predictor: Predictor, X: Any, background: Array, texts: Collection[str]
    ) -> None:
        """`texts` names the columns of free text, which are empty in the background.

        A number that the rest of the model leaves out is 0 there.
        """
        signature = predictor.signature
        stage = stage_for(predictor.estimator)
        assert isinstance(stage, OwnStage)
        self._stage = stage
        self._outcome = predictor.model.outcome
        frame, self._given = predictor.as_fitted(X, signature.names or (), "the model")
        names = [name for name in signature.features if name in frame]
        self._names = names
        self._size = len(background)
        self._ends = np.array(value_range(background))
        self._background = background
        background = np.vstack([background, self._ends])
        # As a `Sampler` has them: the background, X's rows, and then the two ends.
        order = np.r_[
            : self._size, len(background) + np.arange(len(frame)), self._size + np.arange(2)
        ]
        self._columns = {one.name: (i, one) for i, one in enumerate(predictor.model.columns)}
        self.players: list[str] = []
        self._cells = []
        for name, (_, values) in zip(names, as_frame(self._given)[0].items(), strict=True):
            written = None
            if name in texts:
                written = pd.Series([""] * len(background))
            elif name in self._columns:
                place, column = self._columns[name]
                written = _written(background[:, place], column, values)
            elif values.dtype.kind in "fiub":
                written = pd.Series(np.zeros(len(background)))
            if written is None:
                written = values.iloc[np.zeros(len(background), np.intp)]
            else:
                self.players.append(name)
            self._cells.append(_stacked(written, values).take(order))

    def share(self, map_: OwnOutputs, weights: Array, rows: Rows, along: Array) -> Share:
        """Return the stage's share of the rows' predictions, with a value for each player."""

        def mixed(some: Array, other: int, masks: Array) -> Array:
            outputs = map_.features(self._outputs(some, other, masks)) @ weights
            return np.asarray(outputs.reshape(len(masks), len(some), -1))

        coded = np.vstack([self._background, rows.inputs, self._ends])
        numbers = np.full((len(coded), len(self.players)), np.nan)
        for i, name in enumerate(self.players):
            if name in self._columns and self._columns[name][1].is_numeric:
                numbers[:, i] = coded[:, self._columns[name][0]]
        if len(self.players) == len(self._names):
            outputs = mixed(np.arange(self._size), 0, np.ones((1, len(self.players)), bool))[0]
            return centred(Sampler(mixed, numbers).values, outputs, along)
        # The background's rows are then not whole, so each row has a baseline of its own.
        values = numbers[self._size : -2]
        if self.players:
            values = Sampler(mixed, numbers).values(self._size + np.arange(len(rows)), along)
        whole = (map_.features(rows.staged) @ weights * along).sum(axis=1)
        return Share(whole - values.sum(axis=1), values)

    def _outputs(self, rows: Array, other: int, masks: Array) -> Array:
        """Return the stage's outputs, (steps x rows, width), for the arguments of a `Mixed`."""
        kept = dict(zip(self.players, masks.T, strict=True))
        always = np.ones(len(masks), bool)
        columns = [
            cells.take(np.where(kept.get(name, always)[:, None], rows, other).ravel())
            for name, cells in zip(self._names, self._cells, strict=True)
        ]
        return self._stage.outputs(self._like_given(columns), self._outcome)

    def _like_given(self, columns: list[Any]) -> Any:
        """Return the columns as the kind of table that the stage was given."""
        given = self._given
        if hasattr(given, "columns"):
            labels = given.columns if isinstance(given, pd.DataFrame) else self._names
            return pd.DataFrame(dict(enumerate(columns))).set_axis(labels, axis=1)
        table = np.array([np.asarray(cells) for cells in columns]).T
        return sparse.csr_array(table) if sparse.issparse(given) else table


def _stacked(written: pd.Series, values: pd.Series) -> Any:
    """Return the background's cells and then the rows', in the rows' type where it can."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        lacking = written.dropna()[~written.dropna().isin(values.cat.categories)].unique()
        values = values.cat.add_categories(lacking)
        written = written.astype(values.dtype)
    elif values.dtype.kind in "iub" and written.dtype.kind == "f" and (written % 1 == 0).all():
        written = written.astype(values.dtype)
    elif values.dtype.kind == "b":
        values = values.astype(float)
    elif values.isna().all():
        values = pd.Series(np.nan, values.index).astype(written.dtype)
    stacked = pd.concat([written, values], ignore_index=True)
    return stacked.to_numpy() if isinstance(stacked.dtype, np.dtype) else stacked.array


def _written(coded: Array, column: Column, values: pd.Series) -> pd.Series | None:
    """Return coded cells as the user would write them in `values`, or None if that is not known."""
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    known = pd.Series(values.cat.categories) if is_categorical else None
    if column.order:
        if known is None:
            return None
        by_place = dict(zip(places_in(known, column.order), known, strict=True))
        return pd.Series(coded.clip(0, len(column.order) - 1)).round().map(by_place)
    if column.kind == "category":
        return _categories(coded, column, values, known)
    if values.notna().any() and kind_of(values) != column.kind:  # as "1,200" was parsed
        return None
    if column.kind == "date":
        dates = pd.Series(pd.to_datetime(coded * MICROSECONDS_A_DAY, unit="us", utc=True))
        return dates.dt.tz_convert(getattr(values.dtype, "tz", None))
    return pd.Series(pd.to_timedelta(coded, "D") if values.dtype.kind == "m" else coded)


def _categories(
    coded: Array, column: Column, values: pd.Series, known: pd.Series | None
) -> pd.Series | None:
    """Return categories by name. The commonest stands in for those that the model does not name."""
    if not (coded >= 0).any() or any(map(is_pseudonym, column.categories)):
        return None
    commonest = np.bincount(coded[coded >= 0].astype(np.intp)).argmax()
    names = pd.Series(np.where(coded < 0, commonest, coded)).map(dict(enumerate(column.categories)))
    if known is not None:
        return names.map(dict(zip(as_text(known), known, strict=True))).fillna(names)
    is_number = values.notna().any() and kind_of(values) == "number"
    return pd.to_numeric(names, errors="coerce") if is_number else names
