"""`dask.dataframe.from_pandas` turns every column of objects into text. This turns them back."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from lautum.support.errors import InputError

_TRUTHS = {"True": True, "False": False}
# How to read the text of each kind of object, by pandas' name for the kind.
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), float),
    **dict.fromkeys(("date", "datetime", "datetime64"), pd.Timestamp),
    "integer": int,
    "boolean": _TRUTHS.__getitem__,
    "timedelta": lambda text: pd.Timedelta(text.replace(", ", " +")),
}


def kinds_before_text(collection: Any) -> dict[Hashable, str]:
    """The columns of objects in the pandas tables that a Dask frame or series was made from."""
    from dask.dataframe.dask_expr.io import FromPandas

    kinds = {}
    for origin in collection.expr.find_operations(FromPandas):
        table = origin.operand("frame")._data
        for name, values in table.items() if table.ndim == 2 else [(table.name, table)]:
            if values.dtype == object and (kind := infer_dtype(values)) in _READERS:
                kinds[name] = kind
    return kinds


def restored(values: pd.Series, kinds: dict[Hashable, str]) -> pd.Series:
    if values.name not in kinds or not isinstance(values.dtype, pd.StringDtype):
        return values
    codes, texts = pd.factorize(values)
    try:
        objects = np.array([*map(_READERS[kinds[values.name]], texts), None], dtype=object)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"Column {values.name!r} held {kinds[values.name]} objects in pandas, and holds other "
            "text in Dask. If that is meant, give it another name."
        ) from error
    return pd.Series(objects[codes], index=values.index, name=values.name, dtype=object)
