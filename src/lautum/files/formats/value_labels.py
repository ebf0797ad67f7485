"""Numbers that a file stores with value labels, such as 1 for "Died", as the text of cells."""

import re
from collections.abc import Mapping, Sequence

from lautum.files.cells.categories import cell_text
from lautum.files.cells.numbers import read_number
from lautum.files.missing_values import MissingMarks
from lautum.files.source import number_text
from lautum.support.names import fold

Labels = Mapping[float, str]

_NO_ANSWER = re.compile(
    r"(?i)\b(missing|unknown|refus(ed|al)|do(n.?t| not) know|no (answer|response)|inapplicable"
    r"|not (known|applicable|asked|stated|recorded|available))\b"
)
_CENSORED = re.compile(r"cens.*|alive|living|surviv.*|no|no event")
_EVENT = re.compile(r"dead|died|death|deceased|event|fail(ed|ure)|yes")
_USUAL_CODE = re.compile(r"-\d+|9+[6-9]")


def cell_texts(codes: Sequence[float], labels: Labels) -> dict[float, str]:
    """Return each code's label, or its digits if it has none."""
    return {code: labels.get(code, number_text(code)) for code in codes}


def number_texts(
    codes: Sequence[float], labels: Labels, missing: Sequence[str]
) -> dict[float, str]:
    """Return each code's digits. One that stands for a missing value keeps its label."""
    texts = cell_texts(codes, labels)
    if all(map(read_number, texts.values())):
        return texts  # pandas stores the categories 10 and 20 as the codes 0 and 1
    marks = MissingMarks({"kind": "number", "missing": list(missing)})
    outlying = _outlying_codes(codes, labels)
    return {
        code: text
        if code in outlying or marks.among_values(text) or _NO_ANSWER.search(text)
        else number_text(code)
        for code, text in texts.items()
    }


def labels_tell_event(labels: Labels, positive: str | None) -> bool:
    """Return whether an event column is read by its labels, and not by its stored numbers.

    It is if --positive names a label, or if the labels deny that 0 alone means censoring.
    """
    words = {code: fold(label) for code, label in labels.items()}
    if positive is not None:
        return fold(positive) in words.values()
    return any((_CENSORED if code else _EVENT).fullmatch(word) for code, word in words.items())


def _outlying_codes(codes: Sequence[float], labels: Labels) -> set[float]:
    """Return the labelled codes such as -9 and 999 that lie apart from the other values."""
    usual = {code for code in labels if _USUAL_CODE.fullmatch(cell_text(code))}
    others = {*codes, *labels} - usual
    if not others:
        return set()
    low = min(others)
    high = max(others)
    while low - 1 in usual:
        low -= 1
    while high + 1 in usual:
        high += 1
    return {code for code in usual if not low <= code <= high}
