"""Which values of an event column are events or competing causes, and which are censoring."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, as_text, factorise, shown
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import fold, key_of, words_of

_FLAG = "pos_label (--positive)"
_CENSORED_FLAG = "censored (--censored)"
_MOST_CAUSES = 20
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


def is_censoring(text: str, censored: str | None) -> bool:
    """Return whether a value is the one that the user calls censoring, or else reads as such."""
    if censored is None:
        return _meaning(text) in (_NO, _CENSORED)
    return key_of(text) == key_of(censored) or _meaning(text) == _CENSORED


def causes_in(y: pd.Series, censored: str | None, others: Sequence[str]) -> Array | None:
    """Return the competing causes in order, or None unless there plainly are several.

    They are the values but `censored`; if that is not given, the column must hold 0 and 1 to k.
    `others` are values from elsewhere, such as a summary's causes.
    """
    values = {key_of(text): text for text in (*others, *factorise(y)[1])}
    causes = {key: text for key, text in values.items() if not is_censoring(text, censored)}
    if censored is None:
        numbered = set(values) == set(range(len(values))) and not _is_named_for_censoring(y)
        has_no_event = all(is_censoring(text, None) for text in factorise(y)[1])
        if not (numbered or has_no_event):
            return None
    meanings = set(map(_meaning, causes.values()))
    if len(causes) < 2 or (len(meanings) == 1 and None not in meanings):
        return None
    if len(causes) > _MOST_CAUSES:
        raise InputError(
            f"Column {_name(y)!r} has {len(causes):,} causes, and the limit is {_MOST_CAUSES}. "
            "Merge the rare ones."
        )
    if all(isinstance(key, float) and key.is_integer() for key in causes):
        return np.array(sorted(causes), dtype=np.int64)
    return np.array(sorted(causes.values()), dtype=object)


def read_causes(y: pd.Series, causes: Array) -> Array:
    """Return each row's cause, numbered from 1; 0 for any other value, and NaN for none."""
    places, texts = factorise(y)
    number = {key_of(cause): i for i, cause in enumerate(as_text(causes), 1)}
    return np.asarray(np.array([*(number.get(key_of(text), 0) for text in texts), np.nan])[places])


def refuse_unseen_censoring(y: pd.Series, censored: str | None) -> None:
    """Raise if the value named as censoring is absent where it may be misspelt."""
    values = factorise(y)[1]
    if censored is None or key_of(censored) in map(key_of, values):
        return
    if values and not (key_of(censored) == 0 or _meaning(censored) == _CENSORED):
        raise InputError(
            f"{_CENSORED_FLAG} is {censored!r}, but {_name(y)!r} holds {listed(sorted(values))}. "
            "Give the one that means no event, or 0 if every row has one."
        )


def read_events(
    y: pd.Series,
    positive: str | None,
    censored: str | None,
    seen: Sequence[str],
    name_row: RowNamer,
) -> Array:
    """Return 1 for an event, 0 for censoring and NaN for a missing value.

    `positive` and `censored` are the values that the user named, if any, and `seen` has the
    values of the column's other parts.
    """
    places, texts = factorise(y)
    values = list({key_of(text): text for text in (*texts, *seen)}.values())
    name = _name(y)
    if censored is not None:
        if positive is not None and is_censoring(positive, censored):
            raise InputError(f"{_FLAG} is {positive!r}, which is censoring. Name the event.")
        if causes_in(y, censored, seen) is not None:
            raise InputError(
                f"Column {name!r} holds {listed(sorted(values))}, where earlier rows had one kind "
                "of event. Give it one value, or fit rows that have every cause."
            )
        events = [not is_censoring(text, censored) for text in texts]
        return np.asarray(np.array([*events, np.nan])[places])
    if positive is not None:
        _check_named(name, values, positive)
        events = [key_of(text) == key_of(positive) for text in texts]
        return np.asarray(np.array([*events, np.nan])[places])
    meanings = [_meaning(text) for text in texts]
    if _is_named_for_censoring(y) and {_YES, _NO}.intersection(meanings):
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
        raise InputError(
            f"{unknown}Name the value that means the event with {_FLAG}, or the one that means "
            f"none with {_CENSORED_FLAG}. If both are causes and nobody was censored, give that 0."
        )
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


def _name(y: pd.Series) -> str:
    return y.name if isinstance(y.name, str) else "the event"


def _is_named_for_censoring(y: pd.Series) -> bool:
    return bool(_CENSORING_NAME.search(words_of(_name(y))))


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
        f"Column {name!r} holds {listed(sorted(values))}, which may be competing risks. If so, "
        f"name the value that means no event with {_CENSORED_FLAG}, or 0 if every row has one. If "
        "there is only one kind of event, write it one way at every site, and censoring another."
    )
