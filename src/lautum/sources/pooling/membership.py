"""Refuses a summary or saved sources that were made from the target's own rows."""

from collections.abc import Sequence

import numpy as np

from lautum.data.dataset import Dataset
from lautum.features.columns import as_text
from lautum.features.recoding import recoding_of
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.learned import LearnedRows
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError
from lautum.support.names import key_of

_FALSE_REFUSALS = 1e-6  # for each summary or set of sources


def refuse_own_rows(summaries: Sequence[SourceSummary], target: Dataset) -> None:
    if len(target.rows) < FEWEST_ROWS_BEHIND:
        return
    for summary in summaries:
        if (name := _site_of_target(summary, target)) is None:
            continue
        if isinstance(summary, LearnedRows):
            raise InputError(
                f"The target's rows are mostly those of {name!r} in the saved sources, which have "
                "thus seen its labels, so the estimate would be too hopeful. Save the sources of a "
                "fit that has that site as its target."
            )
        raise InputError(
            f"The summary {name!r} is mostly of the target's own rows, so the estimate would be "
            "too hopeful. Leave it out, or have it made again without those rows."
        )


def _site_of_target(summary: SourceSummary, target: Dataset) -> str | None:
    """Return the name of the site whose sketch the target's rows match, if there is one."""
    sites = summary.sites if isinstance(summary, LearnedRows) else [summary]
    if not any(site.sketch for site in sites):
        return None
    rows = _as_coded_there(summary, target)
    for site in sites:
        if site.sketch and site.rows:
            chance = site.sketch.chance(site.rows, target.outcome, rows)
            if chance < _FALSE_REFUSALS / len(sites):
                return str(site.name)
    return None


def _as_coded_there(summary: SourceSummary, target: Dataset) -> Rows:
    rows = target.rows
    rows = rows.with_inputs(recoding_of(summary.columns, target.columns).recode(rows.inputs))
    if summary.classes is None or target.outcome.classes is None:
        return rows
    places = {key_of(name): i for i, name in enumerate(summary.classes)}
    theirs = np.array([places.get(key_of(name), -1.0) for name in as_text(target.outcome.classes)])
    return rows.with_labels(theirs[rows.labels.astype(np.intp)].astype(float))
