"""The user's files, as they lie in the private folder."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from lautum.app.records import Table
from lautum.app.workers import Job

MAX_UPLOAD_BYTES = 10**9
UPLOAD_LIMIT = "1 GB"
TOO_LARGE = (
    f"That is more than the limit of {UPLOAD_LIMIT} at a time. Add the files one by one, or save "
    "fewer rows or columns. A site with more can send you a summary."
)
_MOST_NAME_BYTES = 180  # which leaves room for an output's ending


@dataclass(frozen=True)
class Upload:
    """A file under the user's name for it, with the job that lists its tables."""

    name: str
    path: Path
    listing: Job

    @property
    def tables(self) -> list[Table]:
        """Return its tables, or one that says why it was not read. The listing must have ended."""
        if self.listing.value is None:
            why = self.listing.failure or "You cancelled it. Add it again if you need it."
            return [Table(self.name, problem=f"{self.name} was not read. {why}")]
        return [table for table in self.listing.value if table.file == self.name]


def safe_name(written: str) -> str:
    """Return a browser's name for a file as the name of one file in a folder."""
    last = re.split(r"[/\\]", written)[-1]
    name = "".join(one if one.isprintable() and one != ":" else "_" for one in last).strip()
    if not name.strip("."):
        return "table"
    if len(name.encode()) <= _MOST_NAME_BYTES:
        return name
    ending = PurePath(name).suffix[:8]
    return name.encode()[: _MOST_NAME_BYTES - 32].decode(errors="ignore") + ending
