"""Which categories get an indicator, when a source has more than a linear model can afford."""

from collections.abc import Sequence

import numpy as np

from lautum.features.columns import Column
from lautum.features.encoder import MISSING, Encoder, fewer_categories
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.limits import MAX_SOURCE_CATEGORIES, MAX_TARGET_CATEGORIES


def informative_categories(
    outcome: Outcome, rows: Rows, columns: Sequence[Column], encoder: Encoder
) -> Encoder:
    """Return the encoder with the common categories of the columns that best predict the label.

    Columns are judged whole. Categories picked for their own residuals would be the luckiest, and
    the ridge would then take their noise for signal.
    """
    is_category = encoder.codes != MISSING
    if is_category.sum() <= MAX_SOURCE_CATEGORIES:
        return encoder
    means = np.array([outcome.intercept(d) for d in rows.by_domain()])
    raw = means[rows.domain] + rows.offset[:, None]
    residuals = outcome.loss.gradient_curvature(outcome.loss.read(rows.y), raw)[0]
    residuals /= np.sqrt((residuals**2).sum(axis=1).mean()) or 1.0
    signal = np.zeros(len(columns))
    for i in np.unique(encoder.indicators[is_category]):
        _, category, counts = np.unique(rows.inputs[:, i], return_inverse=True, return_counts=True)
        sums = np.array([np.bincount(category, one) for one in residuals.T])
        degrees = len(counts) - 1
        by_chance = degrees + 2 * np.sqrt(2 * degrees / outcome.free_outputs)
        signal[i] = max((sums**2 / counts).sum() - by_chance, 0)
    return fewer_categories(encoder, columns, MAX_SOURCE_CATEGORIES, 1 + signal)


def too_many_categories(columns: Sequence[Column], *, of_sources: bool) -> list[Finding]:
    """Return a warning if there are more categories than the linear model keeps."""
    total = sum(len(column.categories) for column in columns)
    if total <= (MAX_SOURCE_CATEGORIES if of_sources else MAX_TARGET_CATEGORIES):
        return []
    largest = sorted(
        (-len(column.categories), column.name) for column in columns if column.categories
    )
    kept = (
        f"the sources' linear model keeps the {MAX_SOURCE_CATEGORIES:,} that tell most "
        "about the label"
        if of_sources
        else f"the model keeps the {MAX_TARGET_CATEGORIES:,} commonest"
    )
    said = (
        f"The columns {listed((name for _, name in largest), most=3)} have {total:,} categories "
        f"in all, and {kept}. The others get no coefficient of their own there. To choose "
        "for yourself, merge categories, or leave columns out of X (--drop)."
    )
    return [Finding("many levels", said)]
