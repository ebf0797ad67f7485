"""Columns of free text, as against categories with long names and people's names."""

from collections.abc import Sequence

import numpy as np

from lautum.data.detectors.identifiers import is_named_for_people
from lautum.data.detectors.sampling import some
from lautum.features.categories import MOST_CATEGORIES
from lautum.features.words import words_in

_FEWEST_TEXTS = 10
_LOOKED_AT = 300
_FIRST_CHARACTERS = 200
_PHRASE = 3  # words
_PHRASES = 0.2  # of the distinct values
_LONGEST_NAME = 4  # words


def is_free_text(name: str, distinct: Sequence[str], rows: int) -> bool:
    """Return whether the `distinct` values of so many rows are varied, and often phrases."""
    varied = len(distinct) > MOST_CATEGORIES or _FEWEST_TEXTS <= len(distinct) > rows / 2
    if not varied:
        return False
    ordered = sorted(text[:_FIRST_CHARACTERS] for text in distinct)
    texts = [ordered[i] for i in some(np.arange(len(ordered)), _LOOKED_AT)]
    if is_named_for_people(name):  # as the subject of an email is, too
        return bool(np.median([len(text.split()) for text in texts]) > _LONGEST_NAME)
    return bool(np.mean(list(map(_is_phrase, texts))) >= _PHRASES)


def _is_phrase(text: str) -> bool:
    """Return whether it has several words. A code such as AB-12-X has no space between them."""
    spaced = len(text.split()) >= _PHRASE or not text.isascii()
    return spaced and sum(not word.isdecimal() for word in words_in(text)) >= _PHRASE
