"""A fitted estimator's reasons, as a frame with X's own columns and index."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lautum.assessment.result import Assessment
from lautum.data.frames import as_frame, from_records
from lautum.explaining.explainer import Explainer
from lautum.predicting.predictor import Predictor
from lautum.rows import Rows
from lautum.support.errors import InputError

_BASELINE = "baseline"


def explainer_of(predictor: Predictor, assessment: Assessment) -> Explainer:
    """Return the model's explainer, or refuse a model that takes no table."""
    if predictor.signature.names is None:
        raise InputError(
            "This model takes texts or images, which have no columns to share a prediction among."
        )
    columns = assessment.columns
    is_text = (columns["type"] == "text") | columns["note"].astype(str).str.startswith("free text")
    return Explainer(predictor, set(columns.loc[is_text, "column"]))


def explanation(
    predictor: Predictor,
    assessment: Assessment,
    X: Any,
    exposure: Any,
    coded: Callable[[Any, Any], Rows],
) -> pd.DataFrame:
    """Return what an estimator's `explain` does. `coded` gives the rows of X and an exposure."""
    X = from_records(X)
    signature = predictor.signature
    explainer = explainer_of(predictor, assessment)
    if exposure is not None and not signature.has_exposure:
        raise InputError("This model was fitted without an exposure. Leave it out.")
    exposure = signature.exposure_name if exposure is None else exposure
    rows = coded(X, exposure)
    explained = explainer.explain(rows, X)
    fitted_names = predictor.as_fitted(X, signature.names or (), "the model")[0].columns
    table = pd.DataFrame(explained.values, columns=explained.columns)
    table = table.reindex(columns=fitted_names, fill_value=0.0)
    baseline = explained.baseline + rows.offset
    if isinstance(exposure, str):
        table[exposure] += rows.offset - explainer.background.reference.offset
        baseline = explained.baseline + explainer.background.reference.offset
    is_frame = isinstance(X, pd.DataFrame)
    labels = list(X.columns if is_frame else as_frame(X)[0].columns)
    return pd.DataFrame(
        np.column_stack([baseline, table.to_numpy(float)]),
        index=X.index if is_frame else None,
        columns=[_BASELINE, *_apart_from_baseline(labels)],
    )


def _apart_from_baseline(labels: list[Any]) -> list[Any]:
    """Return X's labels, with "input_" in front of one that is itself "baseline"."""
    other = _BASELINE
    while other in labels:
        other = f"input_{other}"
    return [other if label == _BASELINE else label for label in labels]
