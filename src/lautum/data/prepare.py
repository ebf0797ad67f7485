"""Checks what `fit` was given, and turns it into a `Dataset`."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from lautum.data.dataset import Dataset
from lautum.data.frames import as_series
from lautum.data.groups import with_groups
from lautum.data.weights import relative_weights
from lautum.features.columns import (
    Column,
    RowNamer,
    as_text,
    code,
    factorise,
    infer_columns,
    optional_text,
)
from lautum.outcomes import Outcome
from lautum.rows import TARGET, Labels, Rows
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed, nearest
from lautum.support.names import by_name

_ONE_LABEL = (
    "Multi-label and multi-output problems take a model for each label. If the columns mark one "
    "class a row, give that class, and if they are a time and an event, use TransferSurvival."
)


def domains_of(
    sample_domain: Any, target_domain: Any, rows: int, name_row: RowNamer, *, alone: bool = False
) -> tuple[Array, tuple[str, ...]]:
    """Return each row's domain code and the sources' names. With `alone`, none is needed."""
    if sample_domain is None:
        if target_domain is not None and not alone:
            raise InputError(
                f"target_domain is {target_domain!r}, but the rows have no domains. Pass "
                "sample_domain to fit, or set domain_column."
            )
        return np.full(rows, TARGET), ()
    codes, names = named_domains(sample_domain, rows, name_row)
    if target_domain is None:
        raise InputError(
            f"The rows have domains, but target_domain is not set. Choose one of {listed(names)}."
        )
    (wanted,) = as_text([target_domain])
    if wanted not in names:
        raise InputError(f"No row is in the target domain {wanted!r}. {nearest(wanted, names)}")
    return split_domains(codes, names, [wanted])


def named_domains(sample_domain: Any, rows: int, name_row: RowNamer) -> tuple[Array, list[str]]:
    """Return each row's position among the domains' names."""
    codes, names = factorise(as_series(sample_domain, "sample_domain", rows))
    if (codes < 0).any():
        first = name_row(int(np.argmax(codes < 0)))
        raise InputError(
            f"{np.count_nonzero(codes < 0)} row(s) have no domain, the first being {first}. Fill "
            "in the domain, or remove those rows."
        )
    return codes, names


def split_domains(
    codes: Array, names: list[str], targets: Collection[str]
) -> tuple[Array, tuple[str, ...]]:
    sources = sorted(set(names).difference(targets))
    position = {name: i for i, name in enumerate(sources)}
    return np.array([position.get(name, TARGET) for name in names])[codes], tuple(sources)


def labels_of(y: Any, rows: int, estimator: str) -> pd.Series:
    if y is None:
        raise InputError(f"{estimator} requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=7)
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields:
        raise InputError(
            f"y is a structured array with the fields {listed(fields)}, as a survival outcome is, "
            f"and {estimator} takes one label a row. For a time to an event, use TransferSurvival."
        )
    nested = isinstance(y, list | tuple)
    shape = np.asarray(y, dtype=object).shape if nested else getattr(y, "shape", ())
    if sparse.issparse(y) and shape[1:] in ((), (1,)):
        y = y.toarray()
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(f"y should be a 1d array, but has shape {shape}. {_ONE_LABEL}")
    labels = as_series(y, "y", rows)
    if labels.dtype.kind in "OV" and not isinstance(
        labels.dtype, pd.CategoricalDtype | pd.StringDtype
    ):
        for row, label in enumerate(labels):
            if isinstance(label, list | set | dict | np.ndarray):
                raise InputError(f"The label of row {row} holds several values. {_ONE_LABEL}")
    return labels


def label_series(y: Labels, rows: int, estimator: str) -> Labels:
    """Return the labels with each column as a series of that many rows."""
    first, *others = y.columns
    return Labels(
        {first: labels_of(y.first, rows, estimator)}
        | {name: as_series(y[name], f"the {name}", rows) for name in others}
    )


def refuse_label_in(frame: pd.DataFrame, labels: pd.Series) -> None:
    name = labels.name
    if isinstance(name, str) and name in frame.columns and frame[name].equals(labels):
        raise InputError(f"X holds the label {name!r} itself. Drop that column from X.")


def offset_of(
    exposure: Any, outcome: Outcome, rows: int, name_row: RowNamer, needed: Array | None = None
) -> Array:
    """Return the exposure's offsets. `needed` marks the rows that use it; all by default."""
    if exposure is None:
        return np.zeros(rows)
    for_all = np.isscalar(exposure) and not isinstance(exposure, str)
    given = as_series(np.full(rows, exposure) if for_all else exposure, "exposure", rows)
    return outcome.offset(given, np.ones(rows, dtype=bool) if needed is None else needed, name_row)


def prepare(
    outcome: Outcome,
    frame: pd.DataFrame,
    y: Labels,
    domain: Array,
    source_names: tuple[str, ...],
    *,
    groups: Any,
    exposure: Any,
    weights: Array | None,
    target_domain: Any,
    name_row: RowNamer,
    more_classes: Array | None = None,
    widen: Callable[[tuple[Column, ...]], tuple[Column, ...]] = tuple,
) -> Dataset:
    """Return the coded rows. Summaries add `more_classes`, and categories through `widen`."""
    labelled = y.first.notna().to_numpy()
    labels, classes = outcome.read(y.first, name_row, more_classes)
    outcome = outcome.with_classes(classes)
    columns = widen(infer_columns(frame, np.flatnonzero(labelled & (domain == TARGET))))
    # Random draws go by a column's position, which must not depend on the order it came in.
    columns = tuple(columns[i] for i in by_name([column.name for column in columns]))
    coded = code(frame, columns, name_row)
    offset = offset_of(exposure, outcome, len(frame), name_row, labelled)
    rows = Rows.of(coded, outcome.coded(labels, y, name_row), offset=offset, domain=domain)
    if weights is not None:
        rows = replace(rows, weight=relative_weights(weights, domain, labelled))
    data = Dataset(
        outcome=outcome.started(rows),
        columns=columns,
        given_order={name: i for i, name in enumerate(frame.columns)},
        rows=rows,
        source_names=source_names,
        name_row=name_row,
        label=y.first.name if isinstance(y.first.name, str) else None,
        target_domain=optional_text(target_domain),
    )
    if groups is not None:
        data = with_groups(data, as_series(groups, "groups", len(frame)))
    if labelled.all():
        return data
    kinds = [(~labelled & (domain != TARGET), "source", "left out")]
    if labelled[domain == TARGET].any():  # otherwise the whole assessment is about that
        kinds.append((~labelled & (domain == TARGET), "target", "used for the columns alone"))
    for missing, whose, done in kinds:
        if count := np.count_nonzero(missing):
            rows_have = f"1 {whose} row has" if count == 1 else f"{count:,} {whose} rows have"
            data = data.warned(
                "unlabelled",
                f"{rows_have} no label and {'was' if count == 1 else 'were'} {done} (the first "
                f"is {name_row(int(missing.argmax()))}).",
            )
    return data.keeping(labelled | (domain == TARGET)).parted()
