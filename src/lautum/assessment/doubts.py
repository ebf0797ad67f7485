"""The warnings that a user must settle before relying on an assessment."""

import re
from collections.abc import Iterable
from dataclasses import replace

from lautum.assessment.result import Assessment
from lautum.support.findings import WITHHELD, Finding

# Kinds of finding. With the first, the model may be of no use at all; with the others, its figures
# may not hold for the rows that it will meet.
_OF_ITS_USE = ("leak", "doubt", "class codes", "masked labels", "index")
_OF_NEW_ROWS = ("drift", "unlike")


def with_doubts(assessment: Assessment, findings: Iterable[Finding]) -> Assessment:
    """Return the assessment with its `doubts`, the gravest first, and a verdict that heeds them."""
    kinds = (*_OF_ITS_USE, *_OF_NEW_ROWS)
    found = [one for one in findings if one.kind in kinds]
    found.sort(key=lambda one: kinds.index(one.kind))
    if found and found[0].kind in _OF_ITS_USE and assessment.use_verdict == "useful":
        assessment = replace(assessment, use_verdict="unclear")
    return replace(assessment, doubts=list(map(_first_sentence, found)))


def _first_sentence(finding: Finding) -> str:
    """Return it without any row's value, since the advice is saved and shown as it is."""
    text = finding.text(withhold=True).replace(WITHHELD, "a value")
    return re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)[0]
