"""Event columns whose values may not be the competing causes that they were read as."""

from collections.abc import Iterator, Sequence

import numpy as np

from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.data.horizon import SourceBaseline
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import counted

_FEW = 3
_AMONG = 20  # rows for each of those few


def check_causes(data: Dataset, baselines: Sequence[SourceBaseline]) -> None:
    """Raise if only one side has competing causes, or a site may count from 1 for censoring."""
    causes = data.outcome.class_names
    for source in baselines:
        if bool(causes) != bool(source.baseline.causes):
            theirs, ours = (
                f"the causes {listed(names)}" if names else "one kind of event"
                for names in (source.baseline.causes, causes)
            )
            raise InputError(
                f"Source {source.name!r} has {theirs}, and the target has {ours}. Code the events "
                "alike on both sides, and name the value for none with censored (--censored)."
            )
    if not causes or data.outcome.censored_value is not None:
        return
    names = (data.target_domain or "the target", *data.source_names)
    each = zip(names, data.domain_rows, strict=True)
    seen = {
        name: np.unique(data.rows.labels[own])
        for name, own in each
        if len(own) >= FEWEST_FOR_VERDICT
    }
    from_one = [name for name, values in seen.items() if values[0] > 0]
    from_zero = [name for name, values in seen.items() if values[-1] < len(causes)]
    if from_one and set(from_zero) - set(from_one):
        other = next(name for name in from_zero if name not in from_one)
        raise InputError(
            f"The event is never 0 at {from_one[0]!r}, and never {causes[-1]} at {other!r}, so one "
            "may write 1 for censoring, as R does. Code them alike; or if these are competing "
            "causes, pass censored=0 (--censored 0)."
        )


def rare_causes(data: Dataset) -> Iterator[Finding]:
    """Yield a warning of each cause that so few rows have that it may be a slip."""
    for number, cause in enumerate(data.outcome.class_names or (), 1):
        own = np.flatnonzero(data.rows.y["cause"] == number)
        if 0 < len(own) < _FEW and len(data.rows) > _AMONG * len(own):
            yield Finding(
                "rare cause",
                f"The cause {cause!r} has only {counted(len(own), 'row')} (the first is "
                f"{data.name(own[0])}), so its risk is a guess. If it is a slip, correct it.",
            )
