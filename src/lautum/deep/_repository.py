"""Where a pretrained model's files are, and which revision of them is meant."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from lautum.support.errors import InputError

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


@dataclass(frozen=True)
class Repository:
    """A local folder or a Hugging Face model, fixed at one revision."""

    name: str
    revision: str
    is_folder: bool

    def load(self, kind: Any, **options: Any) -> Any:
        """Return the result of `kind.from_pretrained`, never run with the repository's own code."""
        source = {"local_files_only": True} if self.is_folder else {"revision": self.revision}
        return kind.from_pretrained(self.name, trust_remote_code=False, **source, **options)

    def file(self, *names: str, certain: bool = True) -> Path | None:
        """Return a local copy of the first of these files that the model has, or None.

        Offline, a file that is not cached may exist all the same. That is refused if `certain`.
        """
        if self.is_folder:
            return next(filter(Path.is_file, (Path(self.name, name) for name in names)), None)

        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        unknown = []
        for name in names:
            try:
                return Path(hf_hub_download(self.name, name, revision=self.revision))
            except LocalEntryNotFoundError as error:
                # The client takes a mirror's plain 404 for a failed connection.
                answer = getattr(error.__cause__, "response", None)
                if getattr(answer, "status_code", None) == 404:
                    self._note_absent(name)
                elif try_to_load_from_cache(self.name, name, revision=self.revision) is None:
                    unknown.append(name)
            except EntryNotFoundError:
                self._note_absent(name)
        if unknown and certain:
            raise InputError(
                f"Cannot load the model {self.name!r}: Hugging Face cannot be reached, and its "
                f"cache does not show whether the model has a {unknown[0]}, which would change "
                "the embeddings. Use the model once while online, or give a folder that holds all "
                "its files."
            )
        return None

    def settings(self, name: str, *, certain: bool = True) -> Any:
        """Return the contents of a JSON file, or an empty dict if the model has no such file."""
        path = self.file(name, certain=certain)
        return {} if path is None else json.loads(path.read_text(encoding="utf-8"))

    def _note_absent(self, name: str) -> None:
        """Record in Hugging Face's cache that the model lacks this file.

        The client does so for the hub, but not for a mirror whose answer names no commit.
        """
        from huggingface_hub.constants import HF_HUB_CACHE

        model = "--".join(["models", *self.name.split("/")])
        note = Path(HF_HUB_CACHE, model, ".no_exist", self.revision, name)
        with suppress(OSError):  # a read-only cache costs only a refusal when offline
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def locate(name: str, revision: str | None) -> Repository:
    """Return the model's repository, fixed at one revision.

    A hub model's revision is its commit, and a folder's is a digest of its files.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _locate_folder(folder.resolve(), revision)
    if folder.is_absolute() or name.startswith(".") or name.count("/") > 1 or folder.exists():
        raise InputError(
            f"Cannot load the model {name!r}: there is no such folder. Give a folder written by "
            "save_pretrained, or the name of a model on Hugging Face."
        )

    from huggingface_hub import hf_hub_download

    try:
        config = hf_hub_download(name, "config.json", revision=revision)
    except Exception as error:  # the client raises its own errors, and those of its HTTP library
        at = f" at revision {revision!r}" if revision else ""
        raise InputError(
            f"Cannot load the model {name!r}{at}: it is not a folder, and Hugging Face did not "
            f"serve it ({type(error).__name__}). Check the name and the connection; a gated model "
            "needs HF_TOKEN."
        ) from error
    return Repository(name, Path(config).parent.name, is_folder=False)


def _locate_folder(folder: Path, revision: str | None) -> Repository:
    """Return a folder's repository, or refuse it if its digest is not the `revision` given."""
    if not (folder / "config.json").is_file():
        raise InputError(
            f"Cannot load the model {str(folder)!r}: the folder has no config.json. Give a folder "
            "written by save_pretrained."
        )
    digest = hashlib.sha256()
    # Sentence-transformers keeps its pooling in numbered subfolders.
    for path in sorted([*folder.glob("*"), *folder.glob("[0-9]*_*/*")]):
        if path.suffix in _MODEL_FILES and path.is_file():
            status = path.stat()
            digest.update(path.relative_to(folder).as_posix().encode())
            digest.update(_file_digest(path, status.st_size, status.st_ctime_ns))
    found = digest.hexdigest()[:40]
    if revision not in (None, found):
        raise InputError(
            f"The files of the model {str(folder)!r} have changed: revision {revision} was wanted, "
            f"and the folder holds {found}. Restore the folder, or fit again."
        )
    return Repository(str(folder), found, is_folder=True)


@lru_cache(maxsize=256)
def _file_digest(path: Path, size: int, changed: int) -> bytes:
    """Return a file's SHA-256. The size and time are arguments so that a change is noticed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
