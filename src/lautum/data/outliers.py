"""Labels and cells that lie far from all the others."""

from dataclasses import replace

import numpy as np

from lautum.data import missing_codes
from lautum.data.dataset import Dataset
from lautum.data.detectors.outliers import outlying_labels
from lautum.data.detectors.tails import TOP, tail_share
from lautum.data.phrases import counted_source_rows, named_sources, with_first_few
from lautum.rows import TARGET
from lautum.support.arrays import Array
from lautum.support.findings import Cell, Finding
from lautum.support.names import counted

_LONG_TAIL = 0.5  # of the variance


def check_outlying_labels(data: Dataset) -> Dataset:
    """Return the data without source rows whose label is an outlier. Target rows are kept."""
    labels = data.rows.labels
    offset = data.rows.offset
    least = data.outcome.ordinary_distance
    own, *others = (
        rows[outlying_labels(labels[rows], offset[rows], least)] for rows in data.domain_rows
    )
    if len(own):
        outliers = np.union1d(data.outlier_positions, data.rows.position[own])
        data = replace(data, outlier_positions=outliers, labels_in_doubt=True).warned(
            "doubt",
            f"The target's label in {data.name(own[0])}, ",
            Cell(f"{labels[own[0]]:g}"),
            f", is far from all the others{_and_more(len(own), 'label')}. It was kept and "
            "dominates the estimated error, so there is no verdict. If it is a mistake, correct "
            "it. If it is a missing-value code, ",
            missing_codes.how_to_empty([labels[own[0]]]),
            ".",
        )
    if not sum(map(len, others)):
        return data
    outliers = np.sort(np.concatenate(others))
    return data.without_rows(outliers).warned(
        "outlying label",
        f"Left out {counted_source_rows(data, outliers)} for a label far from all the others "
        f"(the first is {data.name(outliers[0])}, with ",
        Cell(f"{labels[outliers[0]]:g}"),
        "). If it is a missing-value code, ",
        missing_codes.how_to_empty([labels[outliers[0]]]),
        ".",
    )


def check_tail(data: Dataset) -> Dataset:
    """Return the data, with a warning if a few labels hold most of the variance."""
    if len(data.outlier_positions):
        return data
    share = tail_share(data.rows.labels, data.domain_rows)
    if share < _LONG_TAIL:
        return data
    return data.warned(
        "long tail",
        f"The label has a long tail: {TOP:.0%} of the rows hold {share:.0%} of its variance. A few "
        "rows seldom show such a tail, so the squared error may be far above its interval. Go by "
        "the absolute error, or fit the label's logarithm. If it is never negative, fit it as an "
        "amount (loss='gamma' or 'tweedie', --task amount).",
    )


def check_outlying_cells(data: Dataset, outliers: dict[int, Array]) -> Dataset:
    """Return the data with warnings of outliers, given as row positions by column position.

    A column's outliers become missing values if none of them is in the target.
    """
    coded = data.rows.inputs
    findings = []
    by_rows: dict[tuple[int, ...], list[int]] = {}
    for column, found in outliers.items():
        by_rows.setdefault(tuple(found), []).append(column)
    for rows, columns in by_rows.items():
        own = [row for row in rows if data.rows.domain[row] == TARGET]
        first = (own or rows)[0]
        where = "the target" if own else named_sources(data, [data.rows.domain[first]])
        done = "It was kept. If it is a mistake or marks a missing value, "
        value = coded[first, columns[0]]
        if not own:  # new target rows may have the same code, so the model must see it as they will
            coded = coded.copy() if coded is data.rows.inputs else coded
            coded[np.ix_(rows, columns)] = np.nan
            done = "It was read as missing. To say so yourself, "
        more = _and_more(len(rows) * len(columns), "cell")
        findings.append(
            Finding(
                "outlying cell",
                f"In {data.name_columns(columns)}, the value ",
                Cell(f"{value:g}"),
                f" ({data.name(first)}, {where}) is far from the others{more}. {done}",
                missing_codes.how_to_empty([value]),
                ".",
            )
        )
    return with_first_few(replace(data, rows=data.rows.with_inputs(coded)), findings)


def _and_more(count: int, noun: str) -> str:
    """Return words such as ", like 2 more cells" for a `count` of 3, and "" for 1."""
    return f", like {counted(count - 1, f'more {noun}')}" if count > 1 else ""
