"""A model with all that is needed to code new rows as those of its fit were."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lautum.data.frames import as_frame, select_columns
from lautum.data.prepare import offset_of
from lautum.data.text_columns import in_known_spellings
from lautum.features.columns import RowNamer, by_position, code
from lautum.fitting.model import Model
from lautum.rows import Rows
from lautum.stages import stage_for
from lautum.stages.own import OwnStage
from lautum.support.errors import InputError, listed


@dataclass(frozen=True, kw_only=True)
class Signature:
    """What `fit` was given."""

    names: tuple[str, ...] | None  # of X's columns; None for texts and images
    named: bool  # whether those names are the user's
    domain_name: str | None  # which of them held the domains
    has_exposure: bool

    @property
    def features(self) -> list[str]:
        return [name for name in self.names or () if name != self.domain_name]


@dataclass(frozen=True)
class Predictor:
    model: Model
    signature: Signature
    estimator: Any  # the user's own first stage, fitted; otherwise None

    def rows(
        self,
        X: Any,
        exposure: Any = None,
        name_row: RowNamer = by_position,
        owner: str = "the model",
    ) -> Rows:
        model, given = self.model, {}
        if self.signature.names is not None:
            frame, X = self._as_fitted(X, self.signature.names, owner)
        if self.estimator is not None:
            stage = stage_for(self.estimator)
            assert isinstance(stage, OwnStage)
            given["staged"] = stage.outputs(X, model.outcome)
        if self.signature.names is None:
            frame, _ = as_frame(given["staged"])
        offset = offset_of(exposure, model.outcome, len(frame), name_row)
        coded = in_known_spellings(frame, model.columns, code(frame, model.columns, name_row))
        return Rows.of(coded, offset=offset, **given)

    def _as_fitted(self, X: Any, names: Sequence[str], owner: str) -> tuple[pd.DataFrame, Any]:
        """The frame under the names that `fit` saw, and X as the first stage saw it."""
        (frame, named), others = as_frame(X), self.signature.features
        if named and self.signature.named:
            _check_names(list(frame.columns), names, [c.name for c in self.model.columns])
        else:
            if frame.shape[1] not in (len(names), len(others)):
                raise InputError(
                    f"X has {frame.shape[1]} features, but {owner} is expecting "
                    f"{len(names)} features as input. Give the columns that fit was given."
                )
            frame.columns = others if frame.shape[1] == len(others) else list(names)
        if self.estimator is not None:
            X = select_columns(X, list(frame.columns), others)
        return frame, X


def _check_names(given: list[str], fitted: Sequence[str], needed: Sequence[str]) -> None:
    missing, unknown = set(needed) - set(given), set(given) - set(fitted)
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
