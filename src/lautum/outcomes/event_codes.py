"""Which values of an event column are the event, and which are censoring."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, factorise, shown
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import fold, key_of, words_of

_FLAG = "pos_label (--positive)"
_YES = "yes"
_NO = "no"
_CENSORED = "censored"
# Any other meaning is a kind of event, and two kinds in one column compete.
_MEANINGS = {
    _YES: r"yes|y",
    _NO: r"no|n",
    _CENSORED: r"(right ?)?censor(ed|ing)?|alive|living|survived|lost( to follow ?up)?|ltfu"
    r"|(no|not|non) ?(event|dead|relapsed?|recurrence|progress(ion|ed)|fail(ure|ed)|churn(ed)?)"
    r"|(event|disease|relapse|recurrence|progression) ?free",
    "event": r"event|uncensored",
    "death": r"dead|death|died|deceased",
    "relapse": r"relapsed?|recurr(ed|ence)( progressed)?|progress(ed|ion)",
    "failure": r"fail(ed|ure)?",
    "churn": r"churn(ed)?",
}
_NUMBERED = re.compile(r"(\d+) ?[:=.)-] ?(\D.*)")  # as "1:DECEASED" is
# Searched for in the words of a column's name.
_CENSORING_NAME = re.compile(
    r"cnsr|(?<!li)(?<!un)(cens[ou]r|cens\b)"
    r"|(?<!not )\b(is|still)?(alive|living|surviv(ed|or|es|ing))\b|\bltfu?\b|\blos[st] ?to"
    r"|^((is|has|still) ?)?(active|retained|lost|ongoing)( (flag|ind\w*|status|yn|at .*))?$"
    r"|free\b(?! surv\w* (event|status)| event$)"
    r"|\b(no|not|non|never|without) ?(event|dea[dt]|die|relaps|recur|progress|fail|churn)"
)


def read_events(
    y: pd.Series, positive: str | None, seen: Sequence[str], name_row: RowNamer
) -> Array:
    """Return 1 for an event, 0 for censoring and NaN for a missing value.

    `positive` is the event's value if the user named it, and `seen` has the values of the
    column's other parts.
    """
    places, texts = factorise(y)
    values = list({key_of(text): text for text in (*texts, *seen)}.values())
    name = y.name if isinstance(y.name, str) else "the event"
    if positive is not None:
        _check_named(name, values, positive)
        events = [key_of(text) == key_of(positive) for text in texts]
        return np.asarray(np.array([*events, np.nan])[places])
    meanings = [_meaning(text) for text in texts]
    if _CENSORING_NAME.search(words_of(name)) and {_YES, _NO}.intersection(meanings):
        raise InputError(
            f"Column {name!r} is named for censoring, so its 1 may mark the subjects who had no "
            f"event. Name the event's value with {_FLAG}: 0 if 1 means censored, as in CDISC's "
            "CNSR, or 1 if it means the event."
        )
    unknown = ""
    if None in meanings:
        row = int(np.argmax(places == meanings.index(None)))
        unknown = f"The event of {name_row(row)} is {shown(y.iloc[row])}. "
    kinds = {_meaning(value) for value in values}.difference([_YES, _NO, _CENSORED])
    if (unknown and len(values) > 2) or len(kinds - {None}) > 1:
        raise InputError(unknown + _competing(name, values))
    if unknown:
        raise InputError(f"{unknown}Name the value that means the event with {_FLAG}.")
    events = [meaning not in (_NO, _CENSORED) for meaning in meanings]
    return np.asarray(np.array([*events, np.nan])[places])


def words_read(y: pd.Series) -> list[Finding]:
    """Return a note of how the words in an event column were read, if it has any."""
    meanings = {text: _meaning(text) for text in sorted(factorise(y)[1])}
    if set(meanings.values()) <= {_YES, _NO}:
        return []
    read = (
        f"{text!r} as {'censoring' if meaning in (_NO, _CENSORED) else 'the event'}"
        for text, meaning in meanings.items()
    )
    return [Finding("event", f"Read {', and '.join(read)}.")]


def refuse_reversed_source(y: pd.Series, source: str, event_value: str | None) -> None:
    """Raise if the value that was a source's event would be read here as censoring."""
    if event_value is None or _meaning(event_value) not in (_NO, _CENSORED):
        return
    if key_of(event_value) in map(key_of, factorise(y)[1]):
        raise InputError(
            f"In source {source!r} the event was {event_value!r}, which would be read here as "
            f"censoring. Name your own rows' event with {_FLAG}."
        )


def _meaning(text: str) -> str | None:
    number = None
    if numbered := _NUMBERED.fullmatch(fold(text)):
        number = numbered[1]
        text = numbered[2]
    words = " ".join(re.split(r"[\W_]+", fold(text))).strip()
    found = (meaning for meaning, pattern in _MEANINGS.items() if re.fullmatch(pattern, words))
    return next(found, {0.0: _NO, 1.0: _YES}.get(key_of(number or text)))  # type: ignore[arg-type]


def _check_named(name: str, values: Sequence[str], positive: str) -> None:
    """Refuse to take as censoring what may be another cause."""
    others = [value for value in values if key_of(value) != key_of(positive)]
    if len(others) < 2 or all(_meaning(value) in (_NO, _CENSORED) for value in others):
        return
    if len(others) == len(values):
        raise InputError(
            f"{_FLAG} is {positive!r}, but {name!r} holds {listed(sorted(values))}. Give the one "
            "that means the event."
        )
    numbers_its_reasons = "cnsr" in fold(name) and key_of(positive) == 0  # for censoring, in CDISC
    if not numbers_its_reasons:
        raise InputError(_competing(name, values))


def _competing(name: str, values: Sequence[str]) -> str:
    return (
        f"Column {name!r} holds {listed(sorted(values))}, which may be competing risks. Those are "
        "not modelled, and treating a competing event as censoring makes the risks too high. To "
        "predict the first event of any kind, give all the kinds one value. If there is only one "
        "kind, write it one way at every site, and censoring another."
    )
