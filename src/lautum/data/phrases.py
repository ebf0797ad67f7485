"""Wording that the warnings of the screening share."""

from collections.abc import Collection

import numpy as np

from lautum.data.dataset import Dataset
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import counted

_MOST_OF_A_KIND = 3  # warnings


def named_sources(data: Dataset, which: Collection[int]) -> str:
    """Return words such as "sources 'a' and 'b'", for those domain codes."""
    return f"source{'s' * (len(which) > 1)} {listed(data.source_names[i] for i in which)}"


def counted_source_rows(data: Dataset, rows: Array) -> str:
    """Return words such as "3 rows of source 'a'"."""
    return (
        f"{counted(len(rows), 'row')} of {named_sources(data, np.unique(data.rows.domain[rows]))}"
    )


def with_first_few(data: Dataset, found: list[Finding]) -> Dataset:
    """Return the data with the first few of these warnings, and a count of the rest."""
    if (rest := len(found) - _MOST_OF_A_KIND) <= 1:
        return data.with_warnings(found)
    data = data.with_warnings(found[:_MOST_OF_A_KIND])
    return data.warned(found[0].kind, f"{rest:,} more cases like the last were handled alike.")
