"""A fitted model, and the coding of new rows to match its training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from lautum.data.frames import as_frame, from_records, select_columns
from lautum.data.prepare import offset_of
from lautum.data.text_columns import in_known_spellings
from lautum.features.columns import RowNamer, by_position, code
from lautum.fitting.model import Model
from lautum.predicting.plain_cells import MOST_ROWS, PlainCells
from lautum.rows import Rows
from lautum.stages import stage_for
from lautum.stages.own import OwnStage
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding, warn_of
from lautum.support.names import all_numbers, number_in, one_spelling, paired

Reader = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Signature:
    """The columns that `fit` was given, and their roles."""

    names: tuple[str, ...] | None  # of X's columns; None for texts and images
    named: bool  # whether those names are the user's
    domain_name: str | None  # which of them held the domains
    has_exposure: bool
    exposure_name: str | None = None  # which of them held the exposure
    reads_text: bool = False  # parses text as a file's cells; False in formats 1 and 2
    label_names: tuple[str, ...] = ()  # of the label's columns; "" for one without a name
    has_weights: bool = False  # whether the target's were uneven; False in formats 1 and 2

    @property
    def features(self) -> list[str]:
        """Return the names of the columns, without those of the domain and the exposure."""
        return [
            name for name in self.names or () if name not in (self.domain_name, self.exposure_name)
        ]


@dataclass(frozen=True)
class Predictor:
    """A fitted model, with the columns that it expects and any first stage of the user's."""

    model: Model
    signature: Signature
    estimator: Any  # the user's own first stage, fitted; otherwise None
    mean_exposure: float | None = None  # among the target's rows; it is not saved
    missing_numbers: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by column

    def with_missing_marks(self, schema: Mapping[str, Mapping[str, Any]]) -> "Predictor":
        """Return the predictor that takes the numbers given to --missing for missing values."""
        if not self.signature.reads_text:
            return self
        numbers = {}
        for column in self.model.columns:
            marks = map(number_in, schema.get(column.name, {}).get("missing", ()))
            if found := [mark for mark in marks if mark is not None]:
                numbers[column.name] = found
        return replace(self, missing_numbers=numbers)

    def rows(
        self,
        X: Any,
        exposure: Any = None,
        name_row: RowNamer = by_position,
        owner: str = "the model",
        read: Reader | None = None,
    ) -> Rows:
        """Return X coded as the training rows were, with offsets and any first stage's outputs.

        `exposure` is values or a column's name. `owner` names the model in an error. `read` parses
        a frame's text columns, and is used only if the fit parsed them too.
        """
        model = self.model
        given = {}
        if self.signature.names is not None:
            frame, X = self.as_fitted(X, self.signature.names, owner)
        if self.estimator is not None:
            stage = stage_for(self.estimator)
            assert isinstance(stage, OwnStage)
            given["staged"] = stage.outputs(X, model.outcome)
        if self.signature.names is None:
            frame, _ = as_frame(given["staged"])
        if isinstance(exposure, str):
            if exposure not in frame:
                raise InputError(
                    f"X has no column {exposure!r} for the exposure. Add it, pass each row's as "
                    "exposure=, or pass exposure=1 for rates."
                )
            exposure = frame[exposure]
        read = read if self.signature.reads_text else None
        if read and isinstance(exposure, pd.Series) and exposure.dtype.kind in "OU":
            name = self.signature.exposure_name or "exposure="  # and so no feature's name
            exposure = read(exposure.to_frame(name).reset_index(drop=True))[name]
        coded, frame = self._coded(self._without_missing_numbers(frame), name_row, read)
        offset = offset_of(exposure, model.outcome, len(frame), name_row)
        names = [column.name for column in model.columns]
        return Rows.of(coded, offset=offset, **given).with_cells(frame, names, model.cell_places)

    @cached_property
    def _plain_cells(self) -> PlainCells:
        return PlainCells(self.model.columns, self.model.cell_places)

    def _without_missing_numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with NaN for each of `missing_numbers`."""
        for name, numbers in self.missing_numbers.items():
            if frame[name].dtype.kind not in "mM" and (found := frame[name].isin(numbers)).any():
                frame = frame.copy(deep=False)
                frame[name] = frame[name].astype(object).mask(found)
        return frame

    def _coded(
        self, frame: pd.DataFrame, name_row: RowNamer, read: Reader | None
    ) -> tuple[Array, pd.DataFrame]:
        """Return the codes, and a frame with the parsed cells of the columns that need them."""
        columns = self.model.columns
        if len(frame) > MOST_ROWS:
            frame = read(frame[[column.name for column in columns]]) if read else frame
            return in_known_spellings(frame, columns, code(frame, columns, name_row)), frame
        coded, others = self._plain_cells.code(frame)
        if others:
            some = [columns[i] for i in others]
            frame = frame[[column.name for column in some]]
            frame = read(frame) if read else frame
            coded[:, others] = in_known_spellings(frame, some, code(frame, some, name_row))
        return coded, frame

    def as_fitted(self, X: Any, names: Sequence[str], owner: str) -> tuple[pd.DataFrame, Any]:
        """Return the frame under the names that `fit` saw, and X as the first stage saw it."""
        signature = self.signature
        X = from_records(X)
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame and self.estimator is None and X.columns.tolist() == list(names):
            return X.reset_index(drop=True), X
        frame, named = as_frame(X)
        labels = list(X.columns) if is_frame else list(frame.columns)
        given = list(map(str, labels))
        known = paired(given, names, one_spelling) if signature.named else {}
        textual = named and any(isinstance(label, str) for label in labels)
        # Non-text column labels count as names if they match the fit's, or those are numbers too.
        numbered = named and any(number_in(name) is not None for name in names)
        all_known = is_frame and len(known) == len(given)
        if signature.named and (textual or numbered or all_known or (named and known)):
            frame.columns = [known.get(name, name) for name in given]
            needed = {column.name for column in self.model.columns}
            _check_names(list(frame.columns), names, [name for name in names if name in needed])
            return frame, self._for_stage(X, frame, labels)
        layouts = (signature.features, [n for n in names if n != signature.domain_name], names)
        layout = next((one for one in layouts if len(one) == frame.shape[1]), None)
        if layout is None:
            raise InputError(
                f"X has {frame.shape[1]} features, but {owner} is expecting "
                f"{len(names)} features as input. Give the columns that fit was given."
            )
        if named and set(given) == set(layout):  # x0, x1 and so on, for a fit without names
            layout = given
        elif named and signature.named:
            message = (
                f"X's columns, {listed(given, 3)}, were taken in order for those at fit, "
                f"{listed(layout, 3)}. Name them alike, or pass X.to_numpy()."
            )
            warn_of([Finding("unmatched columns", message)], 4)
        frame.columns = list(layout)
        if self.estimator is None:
            return frame, X
        return frame, select_columns(X, layout, signature.features)

    def _for_stage(self, X: Any, frame: pd.DataFrame, labels: list[Any]) -> Any:
        """Return X's features in the order of the fit, and named as the first stage saw them."""
        stage = self.estimator
        names = list(frame.columns)
        features = self.signature.features
        if stage is None:
            return X
        wanted: list[Any] = names
        if hasattr(stage, "n_features_in_") and not hasattr(stage, "feature_names_in_"):
            wanted = list(map(number_in, names)) if all_numbers(features) else labels
        elif not hasattr(stage, "feature_names_in_") and names == list(map(str, labels)):
            wanted = labels
        relabelled = X if wanted == labels else frame.set_axis(wanted, axis=1)
        return select_columns(relabelled, names, features)


def _check_names(given: list[str], fitted: Sequence[str], needed: Sequence[str]) -> None:
    """Refuse `given` names that lack a `needed` one, or include one that is not in `fitted`."""
    missing = set(needed) - set(given)
    unknown = set(given) - set(fitted)
    faults = []
    if missing:
        faults.append(f"it lacks {listed(name for name in needed if name in missing)}")
    if unknown:
        faults.append(f"it adds {listed(name for name in given if name in unknown)}")
    if faults:
        raise InputError(
            f"X's columns differ from those at fit: {' and '.join(faults)}. Give the same columns, "
            "in any order."
        )
