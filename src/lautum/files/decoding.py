"""From a file's bytes to blocks of whole lines: gzip, encodings and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from lautum.support.errors import InputError
from lautum.support.limits import MAX_ARCHIVE_BYTES, MAX_LINE_CHARACTERS, MAX_PACKING_RATIO

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's mark, which begins it
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")
# Western words have accents here and there; other scripts misread as Western have nothing else.
_NOT_WESTERN = re.compile("[\x80-\x9f]|(?!(.)\\1{3})[^\x00-\x7f\xa0]{4}")
_GZIP_BEST_RATIO = 1032


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[BinaryIO, Any]]:
    """Yield the file on disk, and its content."""
    with path.open("rb") as file:
        try:
            yield file, gzip.GzipFile(fileobj=file) if is_gzip(path) else file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{path} is a damaged or incomplete gzip file ({error}). Get a new copy."
            ) from error


def check_unpacked_size(path: Path, *, streamed: bool) -> None:
    """Unpack without keeping anything, since the size that an archive declares may be false."""
    if not is_gzip(path) or path.stat().st_size * _GZIP_BEST_RATIO <= MAX_ARCHIVE_BYTES:
        return
    size = 0
    with _unpacked(path) as (file, content):
        while piece := content.read(2**22):
            size += len(piece)
            loosely_packed = streamed and size < MAX_PACKING_RATIO * file.tell()
            if loosely_packed and file.tell() > 2**20:  # enough to outweigh what is read ahead
                return
            if size > MAX_ARCHIVE_BYTES and not loosely_packed:
                raise InputError(
                    f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES / 2**20:,.0f} "
                    "MiB. If it really is a table, unpack it first."
                )


class TextFile:
    """Reads text with every line end as a newline, and keeps count of the lines."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.packed = is_gzip(path)
        with _unpacked(path) as (_, content):
            start = content.read(4096)
        # None until the first byte beyond ASCII decides between UTF-8 and Windows-1252.
        self.encoding = _declared_encoding(start) or _known(encoding)
        self._guessing = self.encoding is None
        self.lines_read = 0
        self.bytes_read = 0

    @contextmanager
    def open(self) -> Iterator[None]:
        self.lines_read = self.bytes_read = 0
        with _unpacked(self.path) as (self._file, content):
            encoding = "utf-8" if self._guessing else self.encoding
            with io.TextIOWrapper(content, encoding, errors="surrogateescape") as self._text:
                yield

    def read(self, characters: int) -> str:
        """About so many characters, up to the end of a line; 0 reads one line. "" at the end."""
        try:
            text = self._text.read(characters)
            rest = self._text.readline(MAX_LINE_CHARACTERS + 1)
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is cut short, or is not {self.encoding} text ({error}). "
                "Get a new copy, or name its encoding with --encoding."
            ) from error
        if len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{self._where(text, len(text))} is longer than the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters. Is this a table, with a line for each row?"
            )
        text += rest
        if not text.isascii():
            # Files that were joined end to end have a mark at each joint.
            text = self._settle_encoding(text).replace("\ufeff", "")
        if "\x00" in text:
            text = self._without_padding(text)
        if text.endswith("\x1a"):  # the end-of-file mark of DOS
            text = text[:-1]
        if text and not text.endswith("\n"):
            text += "\n"
        self.lines_read += text.count("\n")
        self.bytes_read = self._file.tell()
        return text

    def _where(self, text: str, offset: int) -> str:
        line = self.lines_read + text.count("\n", 0, offset) + 1
        return f"{self.path}, line {line}"

    def _without_padding(self, text: str) -> str:
        """Drop the NULs that pad a fixed-width field. Any other means damage."""
        stray = re.search('\x00[^\x00\n\t,;|" ]|\x00{256}', text)
        if stray or _CONTROLS.search(text.replace("\x00", "")):
            raise InputError(
                f"{self._where(text, stray.start() if stray else text.index(chr(0)))} holds binary "
                "data. The file is damaged, or is not delimited text, .xlsx or Parquet."
            )
        return text.replace("\x00", "")

    def _settle_encoding(self, text: str) -> str:
        undecoded = _UNDECODED.search(text)
        if self.encoding is None:
            mostly_utf8 = not undecoded or (
                2 * len(_DECODED.findall(text)) >= len(_UNDECODED.findall(text))
            )
            self.encoding = "utf-8" if mostly_utf8 else "windows-1252"
        if self._guessing and self.encoding == "windows-1252":
            return self._as_western(text.encode("utf-8", "surrogateescape"))
        if undecoded:
            raise InputError(
                f"{self._where(text, undecoded.start())} is not {self.encoding} text. The file "
                "is damaged or mixes encodings: save it again as UTF-8, or give --encoding."
            )
        return text

    def _as_western(self, raw: bytes) -> str:
        text = raw.decode("windows-1252", "replace").replace("\ufffd", "\x81")
        if (odd := _NOT_WESTERN.search(text)) is None:
            return text
        from charset_normalizer import from_bytes

        guess = from_bytes(raw[: 2**16]).best()
        if guess is None or _CONTROLS.search(text):
            advice = "It is damaged, or is not delimited text, .xlsx or Parquet."
        else:
            advice = f"Save it as UTF-8, or name its encoding: perhaps --encoding {guess.encoding}."
        raise InputError(
            f"{self._where(text, odd.start())} is neither UTF-8 nor Windows-1252 text. {advice}"
        )


def _known(encoding: str | None) -> str | None:
    try:
        if encoding is not None:
            "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no encoding {encoding!r}. Try utf-8, utf-16, windows-1252 or windows-1250."
        ) from error
    return encoding


def _declared_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # UTF-16 without a mark: the high byte of a digit or a separator is zero.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
