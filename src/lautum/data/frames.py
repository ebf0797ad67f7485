"""Arrays, lists, and pandas or polars frames, as one kind of frame."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from lautum.support.errors import InputError, listed, nearest


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """A frame with text names and rows numbered from 0, and whether the names are the user's."""
    if sparse.issparse(X):
        raise TypeError("X is sparse, and Lautum needs dense data. Pass X.toarray().")
    if isinstance(X, str | os.PathLike):
        raise InputError("X must be a table, not a path. Read it first, as with pandas.read_csv.")
    if type(X).__name__ == "LazyFrame":
        raise InputError("X is a lazy frame. Pass X.collect().")
    if type(X).__module__.startswith(("polars", "pyarrow")) and hasattr(X, "columns"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        named = any(isinstance(name, str) for name in X.columns)
        frame = X.reset_index(drop=True)
    else:
        named, matrix = False, _as_matrix(X)
        frame = pd.DataFrame(matrix, copy=False)
        if matrix.dtype.kind == "U":  # NumPy turns numbers into text when they are stacked with it
            frame = frame.apply(_numbers_if_all_are)
    frame.columns = [str(name) if named else f"x{i}" for i, name in enumerate(frame.columns)]
    if frame.columns.has_duplicates:
        repeated = listed(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"X has more than one column named {repeated}. Rename or drop one.")
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    return frame, named


def is_table(X: Any) -> bool:
    """False for texts and images: a flat sequence, or an array of more than two dimensions."""
    if hasattr(X, "shape"):
        return len(X.shape) == 2
    if not isinstance(X, list | tuple) or not len(X):
        return True
    row = X[0]
    if isinstance(row, list | tuple):  # lists of words differ in length
        return all(len(other) == len(row) for other in X) and np.ndim(row) == 1
    return getattr(row, "ndim", None) == 1


def fingerprints(X: Any) -> pd.DataFrame:
    """Texts or images as numbers that are equal only where they are, so that copies are found."""
    texts = (item if isinstance(item, str) else joblib.hash(item) for item in X)
    digests = b"".join(blake2b(text.encode(errors="replace")).digest()[:16] for text in texts)
    return as_frame(np.frombuffer(digests, "<u4").reshape(-1, 4) / 2**32)[0]


def column_named(frame: pd.DataFrame, wanted: str | int, parameter: str) -> str:
    """A column by its name or position."""
    if str(wanted) in frame.columns:
        return str(wanted)
    if isinstance(wanted, int | np.integer) and -frame.shape[1] <= wanted < frame.shape[1]:
        return str(frame.columns[wanted])
    raise InputError(f"{parameter}: X has no column {wanted!r}. {nearest(wanted, frame.columns)}")


def select_columns(X: Any, names: Sequence[str], wanted: Sequence[str]) -> Any:
    """The user's own kind of table, whose columns are `names`, with those wanted, in that order."""
    position = {name: i for i, name in enumerate(names)}
    kept = [position[name] for name in wanted if name in position]
    if kept == list(range(len(names))):
        return X
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, kept]
    return X[:, kept] if hasattr(X, "shape") else [[row[i] for i in kept] for row in X]


def as_series(values: Any, name: str, rows: int) -> pd.Series:
    """One value a row, whatever container held them."""
    if isinstance(values, str):
        raise InputError(
            f"{name} takes one value a row, not a column's name. Pass {name}=table[{values!r}]."
        )
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | pd.Categorical):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(
                f"{name} should be a 1d array, one value a row, but has shape {values.shape}."
            )
    if len(values) != rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {rows} rows and {name} has "
            f"{len(values)}. Give one value for each row."
        )
    return pd.Series(values).reset_index(drop=True).infer_objects()


def _numbers_if_all_are(texts: pd.Series) -> pd.Series:
    texts = texts.mask(texts.isin(["nan", "None", ""]))
    numbers = pd.to_numeric(texts, errors="coerce")
    return numbers if numbers.count() == texts.count() else texts


def _as_matrix(X: Any) -> Any:
    matrix = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if matrix.ndim == 1 and len(matrix) and isinstance(matrix[0], list | tuple | np.ndarray):
        raise InputError("X's rows differ in length. Give each the same columns; None is a gap.")
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a 2D table for X, got {matrix.ndim}D data. Reshape your data with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row. For texts or "
            "images, pass a transformer as first_stage."
        )
    return matrix
