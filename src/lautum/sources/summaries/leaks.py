"""The leaks that a source found in its own rows, carried to the fits that borrow from it."""

from collections.abc import Collection, Sequence

from lautum.data.dataset import Dataset
from lautum.sources.summary import SourceSummary
from lautum.support.errors import listed
from lautum.support.findings import Finding


def carried_leaks(
    summaries: Sequence[SourceSummary], data: Dataset, kept: Collection[str]
) -> list[Finding]:
    """Return a warning of the summaries' leaking columns that the fit uses, but those `kept`."""
    used = {column.name for column in data.columns}.difference(kept)
    leaks = {one.name: used & {one.columns[i].name for i in one.leaks} for one in summaries}
    if not (names := sorted(set().union(*leaks.values()))):
        return []
    said = (
        f"{'Each of the columns' if len(names) > 1 else 'Column'} {listed(names)} all but gave "
        f"the label away in {listed(str(source) for source in leaks if leaks[source])}. If it is "
        "made from the label, or known only afterwards, the estimate is far too optimistic: leave "
        "it out of X (--drop). Otherwise name it in keep_columns (--use)."
    )
    return [Finding("leak", said)]
