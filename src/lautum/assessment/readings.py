"""How each column was read, beyond its type."""

from collections import defaultdict

from lautum.data.dataset import Dataset
from lautum.features.derived import Calendar, Duration, TargetEncoding
from lautum.features.terms import Factor, Term, Words


def readings(data: Dataset) -> dict[int, str]:
    """Return words such as "by its words" for each column that gives more than its own value."""
    found = defaultdict[int, list[str]](list)
    for one in data.derived:
        if isinstance(one, Calendar):
            found[one.place].append("its calendar")
        elif isinstance(one, Duration):
            found[one.place].append("the days since another date")
        elif isinstance(one, TargetEncoding):
            found[one.place] += map(_in_words, one.terms)
    for random in data.level_effects.terms if data.level_effects else ():
        found[random.term.place].append(_in_words(random.term))
    for i, column in enumerate(data.columns):
        if column.kind == "text" and i not in found:
            found[i] = ["no word that recurs and helps"]
    return {i: f"with {' and '.join(dict.fromkeys(each))}" for i, each in found.items()}


def _in_words(term: Term) -> str:
    if isinstance(term, Words):
        return "its words"
    first: Factor = term.factors[0]
    return "an effect for each level" if first.reads_cells else "its calendar"
