"""What an estimator's pickle holds. It discloses no more about the rows than a saved file."""

from dataclasses import replace
from typing import Any

from lautum.storage.disclosure import refuse_tiny_model
from lautum.storage.models import without_categories
from lautum.storage.parts import with_bare_trees


def pickled_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes as a loaded one has them.

    The assessment is left as it is, since its own pickle withholds the rows.
    """
    if "_predictor" not in state:
        return state
    refuse_tiny_model(state["assessment_"], "pickle")
    predictor = state["_predictor"]
    return state | {
        "_predictor": replace(predictor, model=with_bare_trees(predictor.model)),
        "_reading": without_categories(state["_reading"]),
        # Two fits' sources that differ by a small site would show that site's rows.
        "sources_": None,
    }
