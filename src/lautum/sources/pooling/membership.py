"""Refuses or doubts a summary or saved sources that were made from the target's own rows."""

from collections.abc import Sequence

from lautum.data.dataset import Dataset
from lautum.features.recoding import recoding_of
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.learned import LearnedRows
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError
from lautum.support.findings import Finding

# The chances for a whole fit, however many sources it has.
_FALSE_REFUSALS = 1e-5
_FALSE_DOUBTS = 1e-3
_WAY_OUT = "If no row can be shared, give lautum.load(FILE).without_sketches(), or save that."


def check_own_rows(summaries: Sequence[SourceSummary], target: Dataset) -> list[Finding]:
    """Return a doubt for each source that may hold the target's rows, or refuse one that does."""
    if len(target.rows) < FEWEST_ROWS_BEHIND:
        return []
    doubts = []
    for summary in summaries:
        chance, name = _likeliest_site(summary, target)
        if isinstance(summary, LearnedRows):
            source = f"{name!r} of the saved sources. They have then seen its labels"
            remedy = "Save the sources of a fit that has that site as its target."
        else:
            source = f"the summary {name!r}"
            remedy = "Leave it out, or have it made again without those rows."
        said = (
            f"many of the target's own rows are in {source}, which would make the estimate far "
            f"too optimistic. {remedy} {_WAY_OUT}"
        )
        if chance < _FALSE_REFUSALS / len(summaries):
            raise InputError(f"A sketch shows that {said}")
        if chance < _FALSE_DOUBTS / len(summaries):
            doubts.append(Finding("doubt", f"A sketch suggests that {said}"))
    return doubts


def _likeliest_site(summary: SourceSummary, target: Dataset) -> tuple[float, str]:
    """Return the least p-value of its sites' sketches, by Bonferroni, and that site's name."""
    sites = summary.sites if isinstance(summary, LearnedRows) else [summary]
    if not any(site.sketch for site in sites):
        return 1.0, ""
    rows = _as_coded_there(summary, target)
    return min(
        (len(sites) * site.sketch.chance(site.rows, target.outcome, rows), str(site.name))
        for site in sites
        if site.sketch and site.rows
    )


def _as_coded_there(summary: SourceSummary, target: Dataset) -> Rows:
    rows = target.rows
    rows = rows.with_inputs(recoding_of(summary.columns, target.columns).recode(rows.inputs))
    if summary.classes is None or target.outcome.classes is None:
        return rows
    return target.outcome.as_coded_among(summary.classes, rows)
