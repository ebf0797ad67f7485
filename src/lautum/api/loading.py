"""`load`: from a saved file to the object that was saved."""

from typing import Any

from lautum.api.estimators import estimator_for
from lautum.api.results import public
from lautum.storage.container import PathLike
from lautum.storage.estimators import StoredEstimator, restored_estimator
from lautum.storage.files import misfit, read_file
from lautum.storage.models import SavedModel


def load(path: PathLike) -> Any:
    """Return the model, summary or sources in a file that Lautum saved. No code in it can run.

    Raises:
        ValueError: if the file is missing, truncated, altered or of a newer format.
    """
    saved = read_file(path)
    if not isinstance(contents := saved.contents, SavedModel):
        return public(saved.kind.restore(contents))
    kind = type(estimator_for(contents.model.outcome))
    predictor = contents.predictor()
    if not contents.parameters.keys() <= kind().get_params().keys():
        raise misfit(path, "the estimator has an unknown parameter")
    given = contents.parameters.get("first_stage", predictor.estimator)
    stage = restored_estimator(given) if isinstance(given, StoredEstimator) else given
    estimator = kind(**contents.parameters | {"first_stage": stage})
    estimator._adopt(predictor, contents.assessment, contents.reading)
    return estimator
