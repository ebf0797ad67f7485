"""What the hashed levels and words in a saved file disclose."""

from collections.abc import Iterator, Sequence

from lautum.features.columns import Column
from lautum.features.derived import Derived, TargetEncoding
from lautum.features.terms import ABSENT, Term, Words


def encodings_disclosed(derived: Sequence[Derived], columns: Sequence[Column]) -> Iterator[str]:
    """Yield a sentence for each term whose effects were learned from the sources."""
    encodings = [one for one in derived if isinstance(one, TargetEncoding)]
    for term in (term for one in encodings for term in one.terms):
        yield f"The sources' effects of {term_in_words(term, columns)}."
    if encodings:
        yield "Someone who can guess a word or a level can hash it, and look up its effect."


def term_in_words(term: Term, columns: Sequence[Column]) -> str:
    """Return words such as "2,000 hashed levels of 'student'"."""

    def name(place: int) -> str:
        return "a column that is not used" if place == ABSENT else repr(columns[place].name)

    if isinstance(term, Words):
        return f"{term.width:,} hashed words and word pairs of {name(term.place)}"
    periods = " and ".join(one.reading for one in term.factors if not one.reads_cells)
    levels = [name(one.place) for one in term.factors if one.reads_cells]
    count = f"{term.width:,} " if term.width else ""
    if not periods:
        return f"{count}hashed levels of {levels[0]}"
    by = "".join(f", by hashed levels of {one}" for one in levels)
    return f"{count}periods of {name(term.place)} ({periods}){by}"
