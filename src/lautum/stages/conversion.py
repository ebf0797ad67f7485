"""What the conversions of LightGBM's and XGBoost's models share."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from lautum.data.frames import as_frame
from lautum.features.columns import Column
from lautum.stages.boosted_model import BoostedModel, Link


class Unsupported(Exception):
    """A booster that plain trees cannot stand for. The message is a clause."""


def link_of(objective: str, objectives: dict[Link, str]) -> Link:
    """Return an objective's link, from a table of each link's objectives."""
    for link, names in objectives.items():
        if objective in names.split():
            return link
    raise Unsupported(f"its objective is {objective!r}")


def input_for_library(X: Any, converted: BoostedModel) -> Any:
    """Return X for the booster's own `predict`, changed as little as its library allows."""
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "fiub"):
        return X
    frame, _ = as_frame(X)
    if converted.by_name:
        frame = frame[[column.name for column in converted.columns]]
    pairs = zip(frame.dtypes, converted.columns, strict=True)
    if all(_is_as_trained(dtype, column) for dtype, column in pairs):
        return frame
    return converted.coded(X)


def _is_as_trained(dtype: Any, column: Column) -> bool:
    """Return whether the library would read a column of this type as it did in training."""
    if column.kind == "category":
        if not isinstance(dtype, pd.CategoricalDtype):
            return False
        # XGBoost misreads names in pandas that are not ASCII.
        return tuple(dtype.categories) == column.categories and "".join(column.categories).isascii()
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"
