"""Where a pretrained model's files are, and which revision of them is meant."""

import hashlib
import json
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
        """Call `kind.from_pretrained`, never with the repository's own code."""
        source = {"local_files_only": True} if self.is_folder else {"revision": self.revision}
        return kind.from_pretrained(self.name, trust_remote_code=False, **source, **options)

    def file(self, relative: str) -> Path | None:
        """A local copy of one file, or None if the model has no such file."""
        if self.is_folder:
            path = Path(self.name, relative)
            return path if path.is_file() else None

        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        try:
            return Path(hf_hub_download(self.name, relative, revision=self.revision))
        except EntryNotFoundError:
            return None

    def settings(self, relative: str) -> Any:
        """The contents of a JSON file, or an empty dict if the model has no such file."""
        path = self.file(relative)
        return {} if path is None else json.loads(path.read_text(encoding="utf-8"))


def locate(name: str, revision: str | None) -> Repository:
    """Find a model. A hub model's revision is its commit; a folder's is a digest of its files."""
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
    """The size and time are arguments so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
