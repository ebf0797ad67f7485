"""The kinds of first stage, a file each. `fitting.first_stage` says what one must do."""

from typing import Any

from lautum.fitting.first_stage import FirstStage
from lautum.stages.ensemble import Ensemble
from lautum.stages.linear import Linear
from lautum.stages.predictor import OwnPredictor
from lautum.stages.transformer import OwnTransformer
from lautum.stages.trees import Boosting
from lautum.support.errors import InputError

KINDS: list[type[FirstStage]] = [Ensemble, Boosting, Linear, OwnPredictor, OwnTransformer]


def stage_for(given: Any) -> FirstStage:
    """Return a new stage of the first kind that serves the user's `first_stage`."""
    for kind in KINDS:
        if kind.serves(given):
            return kind(given)
    names = ", ".join(repr(kind.name) for kind in KINDS if kind.name)
    raise InputError(
        f"first_stage must be {names}, or a scikit-learn predictor or transformer, not {given!r}."
    )
