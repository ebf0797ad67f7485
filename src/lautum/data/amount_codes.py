"""Missing-value codes, such as 9999, among follow-up times, exposures and weights.

A row cannot be used without these, so a code that is beyond doubt is refused.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lautum.data.detectors.certainty import judge
from lautum.data.detectors.codes import as_written, codes_among
from lautum.data.frames import as_series
from lautum.features.columns import RowNamer, as_numbers
from lautum.rows import Labels
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Cell, Finding

_LEAST_CODE = 10  # a 9 is too often real
_LEAST_REFUSED = 999
_REMEDY = "Give the true value, or remove those rows. If it is real, add 0.1 to it."


def check_amount_codes(y: Labels, exposure: Any, weights: Any, name_row: RowNamer) -> list[Finding]:
    """Return a finding for each possible code in the labelled rows, or refuse a certain one."""
    labelled = y.first.notna().to_numpy()
    _, *later_columns = y.columns.items()
    found: list[Finding] = []
    for what, given in (*later_columns, ("exposure", exposure), ("weight", weights)):
        if given is not None and not np.isscalar(given):
            values = as_numbers(as_series(given, what, len(labelled)))
            found += amount_codes(what, np.where(labelled, values, np.nan), name_row, at_fit=True)
    return found


def amount_codes(
    what: str, values: Array, name_row: RowNamer, *, at_fit: bool = False
) -> Iterator[Finding]:
    """Yield a finding for each code among the values, which `what` names. Only a fit refuses."""
    codes = [code for code in codes_among(values) if code >= _LEAST_CODE]
    for code, verdict in judge(values, codes, False).items():
        if verdict == "value" and code < _LEAST_REFUSED:
            continue
        first = name_row(int(np.argmax(values == code)))
        where = Finding("", f"The {what} is ", Cell(as_written(code, False)), f" in {first}, which")
        if at_fit and verdict == "missing" and code >= _LEAST_REFUSED:
            raise InputError(f"{where.text()} is a code for a missing value. {_REMEDY}")
        kind = "top code" if verdict == "top code" else "doubt"
        said = f" may be a code for a missing value. It was used as a value. {_REMEDY}"
        yield Finding(kind, where, said)
