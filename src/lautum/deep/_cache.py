"""Embeddings on disk, found by a digest of the input. The inputs themselves are not kept."""

import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from lautum.support.arrays import Array
from lautum.support.errors import LautumWarning

Key = tuple[bytes, int]  # an input's digest, and a layer

_CREATE = """CREATE TABLE IF NOT EXISTS embeddings
    (digest BLOB, layer INTEGER, vector BLOB, PRIMARY KEY (digest, layer))"""
_SELECT = "SELECT vector FROM embeddings WHERE digest = ? AND layer = ?"
_INSERT = "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)"


def default_folder() -> Path:
    """Return the cache's folder: $LAUTUM_CACHE, or `lautum` in the user's cache folder."""
    if chosen := os.environ.get("LAUTUM_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lautum"


class EmbeddingCache:
    """One SQLite file, which processes may share. A cache that fails warns and is passed over."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def read(self, keys: Iterable[Key]) -> dict[Key, Array]:
        """Return the embedding of each of these keys that the cache has."""
        found = {}

        def select(database: sqlite3.Connection) -> None:
            for key in keys:
                if row := database.execute(_SELECT, key).fetchone():
                    found[key] = np.frombuffer(row[0], dtype="<f4")

        self._transact(select)
        return found

    def write(self, vectors: dict[Key, Array]) -> None:
        rows = [(*key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        self._transact(lambda database: database.executemany(_INSERT, rows))

    def _transact(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Run `work` in one transaction. If that fails, warn and stop using the cache."""
        if self.path is None:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute(_CREATE)
                work(database)
        except (OSError, sqlite3.Error) as error:
            warnings.warn(
                f"Going on without the cache of embeddings {self.path} ({error}). Delete it, or "
                "set LAUTUM_CACHE to a folder that can be written.",
                LautumWarning,
                stacklevel=2,
            )
            self.path = None
