"""Which of a fit's columns and categories can be used."""

from collections.abc import Collection

import numpy as np

from lautum.data.dataset import ROW_NUMBER, Dataset
from lautum.data.detectors import columns as checks
from lautum.data.detectors.row_numbers import row_numbers
from lautum.support.arrays import Array


def unusable_columns(
    data: Dataset, low: Array, high: Array, keep_columns: Collection[str]
) -> tuple[Dataset, dict[int, str]]:
    """Return the data with warnings, and the reason for each unusable column, by position.

    `low` and `high` are the columns' extremes. No column is removed yet.
    """
    coded = data.rows.inputs
    target = data.domain_rows[0]
    kept = {i for i, column in enumerate(data.columns) if column.name in keep_columns}
    reasons: dict[int, str] = {}

    def mark(found: Collection[int], reason: str) -> list[int]:
        """Record the reason for the columns not yet marked or kept, and return their positions."""
        new = [int(i) for i in found if i not in reasons and i not in kept]
        reasons.update(dict.fromkeys(new, reason))
        return new

    mark(np.flatnonzero(np.isnan(low)), "empty")
    if len(target) >= checks.FEWEST_ROWS:
        mark(checks.empty_columns(coded, target), "empty in the target")
    encoded = {*data.many_levels, *data.encoded_elsewhere}  # which need no codes to be of use
    kept |= {i for i, column in enumerate(data.columns) if column.name in encoded}
    texts = (i for i, column in enumerate(data.columns) if column.kind == "category")
    free = [i for i in texts if checks.hardly_repeats(coded[:, i], target)]
    if len(coded) >= checks.FEWEST_ROWS > np.count_nonzero(~np.isnan(data.rows.labels)):
        if unknown := mark(free, "no source names its categories, and too few labels show them"):
            data = data.warned(
                "unknown levels",
                f"No source names the categories of {data.name_columns(unknown)}, and too few "
                "labelled rows share one, so nothing was learned of them.",
            )
    elif free := mark(free, "free text: its values hardly repeat"):
        data = data.warned(
            "free text",
            f"Left out {data.name_columns(free)}, whose text hardly ever repeats: a category "
            "needs several rows. The default first stage reads it by its words, if it is free "
            "text or is named in text_columns (--text).",
        )
    mark(checks.constant_columns(coded, low, high), "constant")
    if len(reasons) < len(data.columns) - 1:  # a lone column is surely meant to be used
        names = [column.name for column in data.columns]
        found = row_numbers(coded, names, data.is_number, data.rows.labels, data.domain_rows)
        if numbering := mark(found, ROW_NUMBER):
            data = data.warned(
                "row number",
                f"Left out {data.name_columns(numbering)}, whose distinct whole numbers identify "
                "the rows. To use such a column, name it in keep_columns (--use).",
            )
    return data, dict(sorted(reasons.items()))
