"""Files' names without their folders, which may name a person or a study."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path


def folder_remover(paths: Iterable[Path]) -> Callable[[str], str]:
    """Return a function that shortens each of these paths, wherever a text has it, to its name."""
    names = {str(path): path.name for path in paths if path.name and path.name != str(path)}
    if not names:
        return str
    longest_first = sorted(names, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})")
    return lambda text: pattern.sub(lambda found: names[found[0]], text)
