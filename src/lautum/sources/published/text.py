"""The table of coefficients in the console output of R, Stata, statsmodels or lifelines."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from lautum.sources.published.columns import RATIO_ROLES, role_of
from lautum.support.errors import InputError

_MOST_WORDS = 3  # in a heading, as "coef lower 95%"
_FIGURE = re.compile(r"<?-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|NA|NaN|nan|-?inf|\.", re.IGNORECASE)
_END = re.compile(r"\s*([-=]{3,}\s*)?")
_STATA_RULE = re.compile(r"\s*-+\+-+\s*")
_STATA_BAR = re.compile(r" \|(?= |$)")


def table_in_text(text: str) -> pd.DataFrame | None:
    """Return the first table of coefficients that is aligned by spaces, or None if none is."""
    lines = text.splitlines()
    for number, line in enumerate(lines):
        if headings := _headings(line):
            rows = list(_rows(lines[number + 1 :], len(headings)))
            return pd.DataFrame(rows, columns=["term", *headings])
    return None


def _headings(line: str) -> list[str]:
    """Return the headings over the figures, if the line is the head of such a table."""
    if re.search(r"[,;:\t]", line):
        return []
    words = _STATA_BAR.split(line)[-1].split()
    headings = []
    while words:
        joined = (" ".join(words[:count]) for count in range(_MOST_WORDS, 0, -1))
        known = (one for one in joined if role_of(one) not in ("unknown", "interval"))
        headings.append(next(known, words[0]))
        words = words[len(headings[-1].split()) :]
    roles = [role_of(heading) for heading in headings]
    if (
        not {"estimate", *RATIO_ROLES}.intersection(roles)
        or roles.count("unknown") > len(roles) / 3
    ):
        return []
    return headings[1:] if roles[0] == "term" else headings


def _rows(lines: Sequence[str], width: int) -> Iterator[list[str]]:
    """Yield each row under the headings as its term and `width` figures, until the table ends."""
    started = False
    factor = ""  # Stata names a factor on a line of its own, above its categories
    for line in lines:
        if _END.fullmatch(line) and started:
            return
        if _END.fullmatch(line) or _STATA_RULE.fullmatch(line) or role_of(line) == "term":
            continue
        started = True
        label, *after_bar = _STATA_BAR.split(line, maxsplit=1)
        if not after_bar:
            words = _words(re.sub(r"\s(\*+|\.)\s*$", "", line))  # without R's significance stars
            yield _checked(line, " ".join(words[:-width]), words[-width:], width)
        elif not (figures := _words(after_bar[0])):
            factor = label.strip()
        elif not label.strip().startswith("/"):  # an ancillary parameter is no term
            term = f"{factor}={label.strip()}" if factor and label.endswith(" ") else label.strip()
            if figures[1:] in (["(base)"], ["(omitted)"], ["(empty)"]):
                figures = [figures[0], *["."] * (width - 1)]
            yield _checked(line, term, figures, width)


def _words(text: str) -> list[str]:
    """Return the text split at spaces, keeping a figure such as "< 0.001" as one word."""
    return text.replace("< ", " <").split()


def _checked(line: str, term: str, figures: list[str], width: int) -> list[str]:
    """Return [term, *figures]. Refuse a line that is not a term with `width` figures."""
    one_too_many = re.search(r"\s-?\d*\.\d+$", term)
    if (
        not term
        or one_too_many
        or len(figures) != width
        or not all(map(_FIGURE.fullmatch, figures))
    ):
        raise InputError(
            f"The line {line.strip()!r} is not a term with {width} figures, one for each heading. "
            "Correct or remove it, or give the table as CSV."
        )
    return [term, *figures]
