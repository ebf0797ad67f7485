"""A published table of coefficients as a summary."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import Column
from lautum.features.encoder import MISSING
from lautum.outcomes import outcome_for
from lautum.sources.published.table import BASELINE_TERM, PublishedTable, numbers_of
from lautum.sources.published.terms import in_our_notation
from lautum.sources.summary import Coefficients, SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import Key, NameIndex, fold, key_of, one_spelling, paired, squeeze

_INTERCEPTS = {"intercept", "(intercept)", "const", "constant", "(constant)", "_cons"}
_BEFORE_CATEGORY = re.compile(r"(?<![<>!=])=(?!=)")  # the sign in age>=65 is part of a name


def published_summary(
    coefficients: Any,
    task: str,
    standard_errors: Any,
    rows: int | None,
    label: str | None,
    classes: Sequence[Any] | None,
    baseline_survival: Any,
    name: str | None,
) -> SourceSummary:
    """Return a published model as a summary. The arguments are those of `from_coefficients`."""
    names = outcome_for(task).published_classes(classes)
    if rows is not None and (not isinstance(rows, Integral) or int(rows) < 2):
        raise InputError(f"rows is the study's size, a whole number from 2 up, not {rows!r}.")
    published = PublishedTable(coefficients, outcome_for(task, names).ratio)
    table = published.figures(errors_given=standard_errors is not None)
    times = table.index.str.extract(BASELINE_TERM, expand=False)
    survival = dict(zip(times.dropna(), table["estimate"][times.notna()], strict=True))
    baseline, log_hazard = outcome_for(task).published_baseline(
        survival | dict(baseline_survival or {})
    )
    table = table[times.isna()].copy()
    if standard_errors is not None:
        table["error"] = _errors_by_term(standard_errors, table.index)
    _check_figures(table)
    is_intercept = table.index.map(fold).isin(_INTERCEPTS)
    if is_intercept.sum() > 1 or is_intercept.all():
        raise InputError("The table needs one intercept at most, and at least one other term.")
    terms = table[~is_intercept]
    intercept = float(table["estimate"][is_intercept].max())
    intercept = outcome_for(task).published_intercept(intercept, log_hazard)
    columns, positions, codes = _columns_of(list(terms.index))
    return SourceSummary(
        name=None if name is None else str(name),
        task=task,
        label=None if label is None else str(label),
        classes=names,
        rows=None if rows is None else int(rows),
        notes=(*published.notes, *_without_errors(terms, rows)),
        columns=columns,
        named=True,
        has_exposure=None,
        baseline=baseline,
        event=names[1] if names and classes is not None else None,
        content=Coefficients(
            intercept,
            positions,
            codes,
            *(terms[figure].to_numpy(dtype=float) for figure in ("estimate", "error", "fill")),
        ),
    )


def _without_errors(terms: pd.DataFrame, rows: int | None) -> list[str]:
    """Return a note that names the nonzero coefficients without a standard error, if needed."""
    lacking = terms.index[terms["error"].isna() & (terms["estimate"] != 0)]
    if lacking.empty or (rows is None and len(lacking) == len(terms)):  # a fit warns of the latter
        return []
    size = "the size that the other errors imply" if rows is None else f"its {rows:,} rows"
    return [
        f"The table has no standard error for {listed(lacking)}, so their precision is guessed "
        f"from {size}, as if the columns were uncorrelated. Intervals for those coefficients may "
        "be too narrow."
    ]


def with_target_terms(summary: SourceSummary, frame: pd.DataFrame) -> SourceSummary:
    """Return the summary with a published table's terms read against the target's columns.

    `sex=male` is a column's name where the target has such a column and no `sex`, and R's
    `sexmale` is a category where it has `sex`.
    """
    if not isinstance(table := summary.content, Coefficients):
        return summary
    columns = NameIndex(frame.columns)
    names = [column.name for column in summary.columns]
    terms = []
    whole = set()
    for i, code in zip(table.columns, table.codes, strict=True):
        name = names[i]
        categories = summary.columns[i].categories
        suffix = ""
        if not np.isnan(code):
            suffix = "=(missing)" if code == MISSING else f"={categories[int(code)]}"
        term = in_our_notation(name + suffix, frame, names)
        terms.append(term)
        is_whole = not suffix or (columns.get(term) and not columns.get(name))
        if is_whole and term == name + suffix:
            whole.add(term)
    own, positions, codes = _columns_of(terms, whole)
    return replace(summary, columns=own, content=replace(table, columns=positions, codes=codes))


def _errors_by_term(given: Any, terms: pd.Index) -> Array:
    """Return the given standard errors in the order of `terms`, with NaN for a term with none."""
    if not isinstance(given, Mapping | pd.Series):
        raise InputError("Give the standard errors as a dict or a series, by their terms.")
    errors = pd.Series(given, dtype=object).rename(lambda term: str(term).strip())
    errors = errors.rename(paired(list(errors.index), list(terms), one_spelling))
    if len(unknown := errors.index.difference(terms)):
        raise InputError(f"There is a standard error but no coefficient for {listed(unknown)}.")
    return numbers_of(errors.reindex(terms), list(terms))


def _check_figures(table: pd.DataFrame) -> None:
    """Refuse impossible estimates and errors, and set each error of 0 to NaN in place."""
    estimates = table["estimate"]
    errors = table["error"]
    # A reference category is published as 0, with an error of 0.
    bad_errors = np.isinf(errors) | (errors < 0) | ((errors == 0) & (estimates != 0))
    for bad, what in (
        (~np.isfinite(estimates), "a finite coefficient (0 for a reference), or a positive ratio"),
        (bad_errors, "a positive standard error, or none"),
    ):
        if bad.any():
            raise InputError(f"Term {table.index[bad][0]!r} needs {what}.")
    table["error"] = errors.where(errors > 0)


def _columns_of(
    terms: list[str], whole: Collection[str] = ()
) -> tuple[tuple[Column, ...], Array, Array]:
    """Return the columns that the terms name, and each term's column position and code.

    A code is a category's position, MISSING, or NaN for a slope. A term in `whole` is a column's
    name, even if it holds "=".
    """
    names: dict[str, str] = {}
    categories: dict[str, list[str]] = {}
    seen: dict[tuple[str, Key | None], float] = {}
    for term in terms:
        parts = [term] if term in whole else _BEFORE_CATEGORY.split(term, maxsplit=1)
        name, *category = (part.strip() for part in parts)
        if not all([name, *category]):
            raise InputError(
                f"Cannot read the term {term!r}. A term is a column's name, or column=level."
            )
        name = names.setdefault(squeeze(one_spelling(name)), name)
        own = categories.setdefault(name, [])
        key = key_of(*category) if category else None
        if (name, key) in seen:
            raise InputError(f"The term {term!r} is given twice. Keep one.")
        if key is None:
            seen[name, key] = np.nan
        elif key == "(missing)":
            seen[name, key] = MISSING
        else:
            seen[name, key] = len(own)
            own += category
    if both := [name for name, key in seen if key is None and categories[name]]:
        raise InputError(f"Column {both[0]!r} has both a slope and levels. Give one or the other.")
    columns = tuple(
        Column(name, "category" if own else "number", tuple(own))
        for name, own in categories.items()
    )
    position = {name: i for i, name in enumerate(categories)}
    return (
        columns,
        np.array([position[name] for name, _ in seen]),
        np.array([*seen.values()], float),
    )
