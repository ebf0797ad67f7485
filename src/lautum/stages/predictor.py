"""A user's own predictor, whose outputs the heads recalibrate and correct."""

from typing import Any

import numpy as np

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.fitting.first_stage import Start
from lautum.fitting.stack import FeatureMap, OwnOutputs, Stack
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.stages.own import OwnStage, can, wants_labels
from lautum.support.arrays import Array
from lautum.support.errors import InputError


class OwnPredictor(OwnStage):
    @classmethod
    def serves(cls, given: Any) -> bool:
        return can(given, "predict") and (not can(given, "transform") or wants_labels(given))

    def needs_labels(self) -> bool:
        return True

    def unchecked_outputs(self, X: Any, outcome: Outcome) -> Array:
        raw = outcome.raw_of(self.estimator, X)
        if raw.size != len(raw) * outcome.outputs:
            raise InputError(
                f"The first stage {type(self.estimator).__name__} predicts {raw[0].size} labels "
                "a row. Give one that was fitted to this label alone."
            )
        return raw

    def has_model(self) -> bool:
        return True

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        return super().maps(own, rows) | {"staged": OwnOutputs(rows.staged.shape[1])}

    def starts(self, stack: Stack) -> list[Start]:
        return [Start(stack.weights(staged=np.eye(stack.outputs)), tuning.FINE_TUNE_OTHER, None)]
