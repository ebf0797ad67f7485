"""A user's names and values as text that cannot steer a terminal or reorder a line."""

import re

# Controls, line separators, marks that reorder text, and the halves of a surrogate pair.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(value: object) -> str:
    r"""Return a value as one line of text, with control characters spelled out, as in `\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], str(value))
