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
    each = (
        name(one.place) if one.reads_cells else f"the {one.reading} in {name(one.place)}"
        for one in term.factors
    )
    return f"{term.width:,} {'hashed ' * bool(term.cell_places)}levels of {' by '.join(each)}"
