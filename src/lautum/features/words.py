"""The words and word pairs of texts, as hashes."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

# In scripts without spaces a character stands for a word: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_EMOJI = r"\u2600-\u27bf\U0001f300-\U0001faff"
# Not the opposite of \w, which would cut an Indic word at each vowel sign.
_BETWEEN = r"\s!-/:-@\[-`{-~\u00a1-\u00bf\u060c\u061b\u061f\u0964\u0965\u2000-\u206f\u3000-\u303f"
_WORD = re.compile(f"[{_UNSPACED}{_EMOJI}]|[^{_BETWEEN}{_UNSPACED}{_EMOJI}\ufe0f]+")
_HASHES = 2**31 - 1  # so many that two words hardly ever share one


def words_in(text: str) -> list[str]:
    """Return a text's words, in lower case and without punctuation."""
    encodable = text.encode(errors="replace").decode()
    return _WORD.findall(unicodedata.normalize("NFKC", encodable).casefold())


def hashed_words(texts: Sequence[str]) -> sparse.csr_array:
    """Return (texts, hashes), with 1 for each word and each pair of neighbouring words."""
    vectorizer = HashingVectorizer(
        analyzer=_words_and_pairs, n_features=_HASHES, alternate_sign=False, norm=None, binary=True
    )
    return sparse.csr_array(vectorizer.transform(texts))


def _words_and_pairs(text: str) -> list[str]:
    words = words_in(text)
    return [*words, *map(" ".join, pairwise(words))]
