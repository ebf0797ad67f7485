"""From a file's bytes to blocks of whole lines: gzip, encodings and line ends."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from lautum.files.source import too_large
from lautum.support.errors import InputError
from lautum.support.limits import MAX_ARCHIVE_BYTES, MAX_LINE_CHARACTERS, MAX_PACKING_RATIO

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")
# Almost any bytes pass as Windows-1252, so two signs of a misreading are refused. Western words
# have accents here and there, where other scripts have nothing else; and UTF-8 shows as `Ã¼`.
_OTHER_SCRIPT = re.compile(rb"[\x81\x8d\x8f\x90\x9d]|(?!(.)\1{3})[^\x00-\x7f\xa0]{4}")
_UTF_8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|[\xc4\xc5][\x80-\xbf][a-z]|\xe2[\x80\x82]|\xef\xbb")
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
                advice = ". If it really is a table, unpack it first."
                raise too_large(path, MAX_ARCHIVE_BYTES, advice)


class TextFile:
    """Reads text with every line end as a newline, and keeps count of the lines."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with _unpacked(path) as (_, content):
            start = content.read(4)
        if start in (b"X\n\0\0", b"RDX2", b"RDX3"):  # here, since R packs its files with gzip
            raise InputError(f"{path} is an R data file. Save the table with write.csv.")
        given = _known(encoding)
        # --encoding holds for every file of a command, so it yields to a file's own mark.
        if start.startswith(codecs.BOM_UTF8):
            given = "utf-8"
        elif start.startswith(_WIDE_MARKS) or (not given and b"\0" in start[:2]):
            given = _choose(start)
        self.encoding = given  # if None, the first lines that go beyond ASCII will choose
        self._opened_as = given or "utf-8"

    @contextmanager
    def open(self) -> Iterator[None]:
        self.lines_read = self.bytes_read = 0
        self._waiting = ""
        with (
            _unpacked(self.path) as (self._file, content),
            io.TextIOWrapper(content, self._opened_as, errors="surrogateescape") as self._text,
        ):
            yield

    def put_back(self, lines: str) -> None:
        """Have the next reading start with these lines, which ended the last."""
        self._waiting = lines
        self.lines_read -= lines.count("\n")

    def read(self, characters: int) -> str:
        """About so many characters, up to the end of a line; 0 reads one line. "" at the end."""
        waiting, self._waiting = self._waiting, ""
        self.lines_read += waiting.count("\n")
        try:
            text = self._text.read(max(characters, len(waiting)))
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
            text = self._decoded(text).replace("\ufeff", "")
        if "\x00" in text:
            text = self._without_padding(text)
        if text.endswith("\x1a"):  # the end-of-file mark of DOS
            text = text[:-1]
        if text and not text.endswith("\n"):
            text += "\n"
        self.lines_read += text.count("\n")
        self.bytes_read = self._file.tell()
        self.ended = not text
        return waiting + text

    def _where(self, text: str, offset: int) -> str:
        line = self.lines_read + text.count("\n", 0, offset) + 1
        return f"{self.path}, line {line}"

    def _without_padding(self, text: str) -> str:
        """Drop the NULs that pad a fixed-width field. Any other means damage."""
        stray = re.search('\x00[^\x00\n\t,;|" ]|\x00{256}', text)
        if stray or _CONTROLS.search(text.replace("\x00", "")):
            raise InputError(
                f"{self._where(text, stray.start() if stray else text.index(chr(0)))} holds binary "
                "data. The file is damaged, needs --encoding, or is not text, .xlsx or Parquet."
            )
        return text.replace("\x00", "")

    def _decoded(self, text: str) -> str:
        """Check text that was read with its undecodable bytes escaped."""
        odd, encoding = _UNDECODED.search(text), self._opened_as
        if self.encoding != self._opened_as:
            raw = text.encode("utf-8", "surrogateescape")
            self.encoding = self.encoding or _choose(raw)
            if self.encoding != "utf-8" and not _UTF_8.search(raw):
                return self._as_western(raw)
            if self.encoding != "utf-8" and not odd:  # UTF-8, below lines that were not
                odd, encoding = re.search("[^\x00-\x7f]", text), "windows-1252"
        if odd:
            raise InputError(
                f"{self._where(text, odd.start())} is not {encoding} text. The file "
                "is damaged or mixes encodings: save it again as UTF-8, or give --encoding."
            )
        return text

    def _as_western(self, raw: bytes) -> str:
        text = raw.decode("windows-1252", "replace")
        if odd := _OTHER_SCRIPT.search(raw):
            raise InputError(
                f"{self._where(text, odd.start())} is neither UTF-8 nor Windows-1252 text. Unless "
                "it is damaged, save it as UTF-8, or name its encoding, as in --encoding cp1251."
            )
        return text


def _choose(data: bytes) -> str | None:
    """The encoding of some whole characters."""
    zeros = "".join("x" if byte else "0" for byte in data[:4])
    # The library tries UTF-16 only after a mark, unless it is asked for one order of bytes.
    unmarked = {"0x0x": ["utf_16_be"], "x0x0": ["utf_16_le"]}.get(zeros)
    # A table's symbols are no prose, and scoring them as prose takes UTF-8 for Windows-1252.
    # So every byte must decode, but only one character is scored.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=unmarked or _ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else match.encoding.replace("_", "-").replace("cp", "windows-")


def _known(encoding: str | None) -> str | None:
    try:
        if encoding is not None:
            "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no encoding {encoding!r}. Try utf-8, utf-16, windows-1252 or windows-1250."
        ) from error
    return encoding
