"""The steps of the screening, in their order, and the last checks of the target."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from lautum.data.categories import SummaryCategories, with_pseudonyms, without_rare_categories
from lautum.data.class_codes import Summarized
from lautum.data.dataset import FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT, Dataset
from lautum.data.detectors.outliers import outlying_cells
from lautum.data.groups import with_identifiers, with_repeats_grouped
from lautum.data.label_checks import checks_for
from lautum.data.optimistic_bias import check_optimistic_bias
from lautum.data.outliers import check_outlying_cells
from lautum.data.source_rows import without_constant_sources, without_copies, without_shared_groups
from lautum.data.text_columns import unshared_categories
from lautum.data.units import rescale_features
from lautum.data.unlabelled import check_unlabelled
from lautum.data.usable import unusable_columns
from lautum.features.encoder import value_range
from lautum.support.names import counted


def screen(
    data: Dataset,
    frame: pd.DataFrame,
    keep_columns: Collection[str],
    summarized: Sequence[Summarized],
    named: SummaryCategories,
) -> Dataset:
    """Return the data with the problems found either corrected or warned of.

    `keep_columns` are used whatever they look like. `named` holds, by column, the categories that
    the summaries name.
    """
    data = data.with_all_rows(lambda rows: with_identifiers(rows, frame, keep_columns, named))
    checks = checks_for(data.outcome)
    checks.refuse_groups(data.rows, data.name_row)
    data = without_shared_groups(data)
    data = without_constant_sources(checks.mended(data))
    data = checks.compared_across_sites(data, summarized)
    data = without_copies(data.with_all_rows(lambda rows: _check_columns(rows, keep_columns)))
    data = with_repeats_grouped(data.with_all_rows(unshared_categories))
    data = data.with_all_rows(lambda rows: without_rare_categories(rows, keep_columns, named))
    data = check_unlabelled(check_optimistic_bias(with_pseudonyms(data, named), keep_columns))
    return _check_target(checks.with_distribution_checked(data))


def _check_columns(data: Dataset, keep_columns: Collection[str]) -> Dataset:
    """Return the data in common units, with outliers handled and unusable columns left out."""
    data = rescale_features(data)
    low, high = value_range(data.rows.inputs)
    data, unusable = unusable_columns(data, low, high, keep_columns)
    wanted = data.is_number & np.array(
        [
            i not in unusable and one.name in data.missing_codes
            for i, one in enumerate(data.columns)
        ],
        dtype=bool,
    )
    outliers = outlying_cells(data.rows.inputs, wanted, low, high, data.domain_rows)
    return check_outlying_cells(data, outliers).without_columns(unusable)


def _check_target(data: Dataset) -> Dataset:
    """Return the data with warnings of no column, few target rows or a constant label."""
    target = data.domain_rows[0]
    if not data.columns:
        data = data.warned(
            "no column", "No column can be used, so only the labels were learned from."
        )
    if not len(target):
        return data
    labels = data.rows.labels[target]
    units = len(np.unique(data.rows.group[target]))
    has = f"The target has only {counted(units, 'row' if units == len(target) else 'group')}"
    if units < FEWEST_FOR_ESTIMATE:
        return data.warned(
            "few rows",
            f"{has}, so the model's error cannot be estimated. That takes {FEWEST_FOR_ESTIMATE}, "
            f"and a verdict takes {FEWEST_FOR_VERDICT}.",
        )
    if units < FEWEST_FOR_VERDICT:
        data = data.warned(
            "few rows",
            f"{has}, so the estimate is rough and may be too optimistic. A verdict takes "
            f"{FEWEST_FOR_VERDICT}.",
        )
    if np.ptp(labels) > 0:
        return data
    return data.warned("constant label", data.outcome.constant_label(labels[0]))
