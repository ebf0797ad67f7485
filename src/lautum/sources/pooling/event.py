"""Which of two classes is the event, where the sources were saved with one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lautum.features.columns import as_text
from lautum.outcomes import Outcome
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError
from lautum.support.names import key_of


def event_of(outcome: Outcome, pos_label: Any, summaries: Sequence[SourceSummary]) -> Any:
    """Return `pos_label` if it is given, and otherwise the event that the summaries name."""
    if pos_label is not None or outcome.positive_class is None:
        return pos_label
    named = {key_of(one.event): one for one in summaries if one.event and one.content}
    if len(named) > 1:
        one, other, *_ = named.values()
        raise InputError(
            f"The event is {one.event!r} in source {one.name!r}, and {other.event!r} in "
            f"{other.name!r}. Say which it is here with pos_label (--positive)."
        )
    return next((one.event for one in named.values()), None)


def with_event(summary: SourceSummary, outcome: Outcome) -> SourceSummary:
    """Return the summary with the outcome's event, if that was named and is one of its classes."""
    if outcome.positive_class is None or outcome.event < 0:
        return replace(summary, event=outcome.event_value)
    key = key_of(as_text([outcome.positive_class])[0])
    event = next((name for name in summary.classes or () if key_of(name) == key), None)
    return replace(summary, event=event)
