"""Checks what `fit` was given, and turns it into a `Dataset`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from lautum.data.frames import as_series
from lautum.features.columns import (
    Column,
    RowNamer,
    as_text,
    code,
    factorise,
    infer_columns,
    kind_of,
)
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed, nearest
from lautum.support.limits import MAX_CLASSES
from lautum.transfer.dataset import TARGET, Dataset
from lautum.transfer.tasks import Rows, Task, TaskName


def domains_of(
    sample_domain: Any, target_domain: Any, rows: int, name_row: RowNamer, *, alone: bool = False
) -> tuple[Array, tuple[str, ...]]:
    """Each row's domain code, and the sources' names. `alone` lets a named target have none."""
    if sample_domain is None:
        if target_domain is not None and not alone:
            raise InputError(
                f"target_domain is {target_domain!r}, but the rows have no domains. Pass "
                "sample_domain to fit, or set domain_column."
            )
        return np.full(rows, TARGET), ()
    codes, names = factorise(as_series(sample_domain, "sample_domain", rows))
    if target_domain is None:
        raise InputError(
            f"The rows have domains, but target_domain is not set. Choose one of {listed(names)}."
        )
    if (codes < 0).any():
        first = name_row(int(np.argmax(codes < 0)))
        raise InputError(
            f"{np.count_nonzero(codes < 0)} row(s) have no domain, the first being {first}. Fill "
            "in the domain, or remove those rows."
        )
    (wanted,) = as_text([target_domain])
    if wanted not in names:
        raise InputError(f"No row is in the target domain {wanted!r}. {nearest(wanted, names)}")
    sources = sorted(set(names) - {wanted})
    position = {wanted: TARGET, **{name: i for i, name in enumerate(sources)}}
    return np.array([position[name] for name in names])[codes], tuple(sources)


def labels_of(y: Any, rows: int, estimator: str) -> pd.Series:
    if y is None:
        raise InputError(f"{estimator} requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return as_series(y, "y", rows)


def refuse_label_in(frame: pd.DataFrame, labels: pd.Series) -> None:
    name = labels.name
    if isinstance(name, str) and name in frame.columns and frame[name].equals(labels):
        raise InputError(f"X holds the label {name!r} itself. Drop that column from X.")


def log_exposure_of(
    exposure: Any, task: TaskName, rows: int, name_row: RowNamer, needed: Array | None = None
) -> Array:
    """`needed` marks the rows whose exposure will be used; all of them by default."""
    if exposure is None:
        return np.zeros(rows)
    if task != "count":
        raise InputError(
            "An exposure is for counts only. Use loss='poisson' (--task count), or leave it out."
        )
    for_all = np.isscalar(exposure) and not isinstance(exposure, str)
    given = as_series(np.full(rows, exposure) if for_all else exposure, "exposure", rows)
    values = _numbers(given)
    if needed is not None:
        values = np.where(needed, values, 1.0)
    bad = np.flatnonzero(~(np.isfinite(values) & (values > 0)))
    if len(bad):
        raise InputError(
            f"The exposure must be a positive number, but {name_row(int(bad[0]))} has "
            f"{_shown(given.iloc[bad[0]])}. Correct it, or remove the row."
        )
    return np.log(values)


def prepare(
    task: TaskName,
    frame: pd.DataFrame,
    y: pd.Series,
    domain: Array,
    source_names: tuple[str, ...],
    *,
    groups: Any,
    exposure: Any,
    target_domain: Any,
    name_row: RowNamer,
    more_classes: Array | None = None,
    widen: Callable[[tuple[Column, ...]], tuple[Column, ...]] = tuple,
) -> Dataset:
    """Sources that came without rows add `more_classes`, and categories through `widen`."""
    labelled = y.notna().to_numpy()
    if not (labelled & (domain == TARGET)).any():
        where = "" if target_domain is None else f" {str(target_domain)!r}"
        raise InputError(f"The target{where} has no labelled row (0 samples). Label at least one.")
    if task == "classification":
        labels, classes = _class_labels(y, labelled, more_classes, name_row)
    else:
        labels, classes = number_labels(y, labelled, task, name_row), None
    columns = widen(infer_columns(frame, np.flatnonzero(labelled & (domain == TARGET))))
    rows = Rows(
        coded=code(frame, columns, name_row),
        labels=labels,
        log_exposure=log_exposure_of(exposure, task, len(frame), name_row, labelled),
        staged=np.empty((len(frame), 0)),
    )
    data = Dataset(
        task=Task(task, 0 if classes is None else len(classes)),
        columns=columns,
        rows=rows,
        domain=domain,
        source_names=source_names,
        groups=None if groups is None else group_codes(as_series(groups, "groups", len(frame))),
        positions=np.arange(len(frame)),
        name_row=name_row,
        classes=classes,
        label=y.name if isinstance(y.name, str) else None,
        target_domain=None if target_domain is None else as_text([target_domain])[0],
    )
    if labelled.all():
        return data
    lost, in_target = np.flatnonzero(~labelled), np.count_nonzero(~labelled & (domain == TARGET))
    rows_have = "1 row has" if len(lost) == 1 else f"{len(lost):,} rows have"
    return data.keeping(labelled).warned(
        f"{rows_have} no label and {'was' if len(lost) == 1 else 'were'} left out "
        f"({in_target:,} in the target; the first is {name_row(int(lost[0]))})."
    )


def group_codes(groups: pd.Series) -> Array:
    """A row with no group stands alone."""
    codes, names = factorise(groups)
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)


def _numbers(values: pd.Series) -> Array:
    if kind_of(values) != "number":
        values = pd.to_numeric(values.astype(object), errors="coerce")
    return np.asarray(values.mask(values.isna()).to_numpy(dtype=np.float64, na_value=np.nan))


def _shown(value: Any) -> str:
    return "nothing" if pd.isna(value) else repr(value) if isinstance(value, str) else str(value)


def number_labels(y: pd.Series, labelled: Array, task: TaskName, name_row: RowNamer) -> Array:
    labels = _numbers(y)
    faults = [
        (np.isnan(labels), "is not a number", "Correct it, or treat the labels as classes"),
        (np.isinf(labels), "is infinite", "Correct it, or leave it empty"),
        ((labels < 0) & (task == "count"), "is a negative count", "Correct it, or use regression"),
    ]
    for found, what, advice in faults:
        if (found & labelled).any():
            row = int(np.argmax(found & labelled))
            raise InputError(
                f"The label of {name_row(row)}, {_shown(y.iloc[row])}, {what}. {advice}."
            )
    return labels


def class_values(known: pd.Series, name_row: RowNamer) -> Array:
    """Labels with no gap, indexed by row, in their plainest type."""
    if isinstance(known.dtype, pd.CategoricalDtype):
        known = known.astype(object)
    values = pd.Series(known.to_numpy()).infer_objects().to_numpy()
    if values.dtype.kind in "fc":
        odd = np.flatnonzero(~np.isfinite(values) | (values != np.round(values)))
        if len(odd):
            raise InputError(
                f"Unknown label type: continuous. The label of {name_row(int(known.index[odd[0]]))}"
                f" is {values[odd[0]]}, which is no class. Use regression, or give classes as "
                "whole numbers or text."
            )
    return np.asarray(values)


def _class_labels(
    y: pd.Series, labelled: Array, more: Array | None, name_row: RowNamer
) -> tuple[Array, Array]:
    values = class_values(y[labelled], name_row)
    try:
        codes, seen = pd.factorize(values)
        classes = np.unique(seen if more is None else np.concatenate([seen, more]))
    except TypeError as error:
        raise InputError("The labels mix text and numbers. Write them all the same way.") from error
    if len(classes) < 2:
        raise InputError(
            f"Every label is {_shown(classes[0])}, and a classifier needs more than one class. "
            "Add rows of another class, or a source that has them."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The label has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. If it is a "
            "quantity, use regression; otherwise merge the rare classes."
        )
    labels = np.full(len(y), np.nan)
    labels[labelled] = np.searchsorted(classes, seen)[codes]
    return labels, classes
