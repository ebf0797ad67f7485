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
from lautum.support.findings import Cell, Finding
from lautum.support.limits import MAX_ARCHIVE_BYTES, MAX_LINE_CHARACTERS, MAX_PACKING_RATIO
from lautum.support.names import quote

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")
_PIECE_BYTES = 2**16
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
    """Refuse a gzip file that unpacks to more than the limit.

    It is unpacked without keeping anything, since the size that it declares may be false.
    """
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

    def __init__(self, path: Path, encoding: str | None, notes: list[Finding]) -> None:
        self.path = path
        with _unpacked(path) as (_, content):
            start = content.read(4)
        if start in (b"X\n\0\0", b"RDX2", b"RDX3"):  # here, since R packs its files with gzip
            raise InputError(f"{path} is an R data file. Save the table with write.csv.")
        self._given = _known(encoding)
        self._notes = notes
        self.encoding: str | None = None  # until some text calls for one

    @contextmanager
    def open(self) -> Iterator[None]:
        """Open the file at its start, for `read` to be called within the block."""
        self.lines_read = 0
        self.bytes_read = 0
        self._waiting = ""
        self._decoded = ""  # and not yet read
        with _unpacked(self.path) as (self._file, content):
            self._pieces = self._decode(content)
            yield

    def put_back(self, lines: str) -> None:
        """Have the next reading start with these lines, which ended the last."""
        self._waiting = lines
        self.lines_read -= lines.count("\n")

    def read(self, characters: int) -> str:
        """Return about so many characters, up to the end of a line, or "" at the file's end.

        0 reads one line.
        """
        waiting = self._waiting
        self._waiting = ""
        self.lines_read += waiting.count("\n")
        # Files that were joined end to end have a byte-order mark at each joint.
        text = self._take_lines(max(characters, len(waiting))).replace("\ufeff", "")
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

    def _take_lines(self, characters: int) -> str:
        """Return so many characters, and the rest of the last one's line."""
        searched = characters
        while (end := self._decoded.find("\n", searched, characters + MAX_LINE_CHARACTERS)) < 0:
            searched = max(len(self._decoded), characters)
            if searched > characters + MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{self._where(self._decoded, characters)} is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Is this a table, with a line a row?"
                )
            if (piece := next(self._pieces, None)) is None:
                end = searched
                break
            self._decoded += piece
        text = self._decoded[: end + 1]
        self._decoded = self._decoded[end + 1 :]
        return text

    def _decode(self, content: BinaryIO) -> Iterator[str]:
        """Yield the text in pieces, and refuse the first bytes that the encoding lacks."""
        decoder = codecs.getincrementaldecoder(self.encoding or "ascii")()
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        while piece := content.read(_PIECE_BYTES) + content.readline(MAX_LINE_CHARACTERS):
            if self.encoding is None and (self._given or not piece.isascii()):
                self.encoding = self._choose(piece)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            yield line_ends.decode(self._strictly(decoder, piece))
        yield line_ends.decode(self._strictly(decoder, b""), final=True)

    def _strictly(self, decoder: codecs.IncrementalDecoder, piece: bytes) -> str:
        """Return the decoded bytes, or refuse by its line a byte that the encoding lacks."""
        try:
            return decoder.decode(piece, final=not piece)
        except UnicodeError as error:
            text = self._decoded
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(str(self.encoding), "ignore")
                text += re.sub("\r\n?", "\n", before)
            raise InputError(
                f"{self._where(text, len(text))} is not {self.encoding} text. The file "
                "is damaged or mixes encodings: save it again as UTF-8, or give --encoding."
            ) from error

    def _choose(self, piece: bytes) -> str:
        """Return the encoding of a byte-order mark, of --encoding, or of the first accents."""
        lines = piece.splitlines(keepends=True)
        line = next((line for line in lines if not line.isascii()), b"")
        # A table's symbols are no prose, and scoring them as prose takes UTF-8 for Windows-1252.
        # So every byte must decode, but only one character is scored.
        match = from_bytes(
            line + bytes(-len(line) % 4),  # the padding completes the newline of UTF-16
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        # --encoding holds for every file of a command, so it yields to a file's own mark.
        if self._given and not (match and match.bom):
            return self._given
        if match is None:
            text = self._decoded + "\n" * lines.index(line)
            raise InputError(
                f"{self._where(text, len(text))} is not UTF-8, UTF-16 or Windows-1252 text. Unless "
                "it is damaged, save it as UTF-8, or name its encoding, as in --encoding cp1251."
            )
        if match.encoding == "cp1252":  # which almost any bytes pass for
            word = next(w for w in re.split('[\0- ,;|"]', str(match)) if not w.isascii())
            advice = ". If that is garbled, name the encoding, as in --encoding cp1251."
            self._notes.append(
                Finding("encoding", "Accents read as in ", Cell(quote(word)), advice)
            )
        return match.encoding.replace("_", "-").replace("cp", "windows-")

    def _where(self, text: str, offset: int) -> str:
        """Return the file and line, for a message, of an offset in text that is not yet counted."""
        line = self.lines_read + text.count("\n", 0, offset) + 1
        return f"{self.path}, line {line}"

    def _without_padding(self, text: str) -> str:
        """Return the text without the NULs that pad a fixed-width field. Any other means damage."""
        stray = re.search('\x00[^\x00\n\t,;|" ]|\x00{256}', text)
        if stray or _CONTROLS.search(text.replace("\x00", "")):
            raise InputError(
                f"{self._where(text, stray.start() if stray else text.index(chr(0)))} holds binary "
                "data. The file is damaged, or is not text, .xlsx or Parquet. If it is UTF-16 "
                "without a byte-order mark, give --encoding utf-16-le or utf-16-be."
            )
        return text.replace("\x00", "")


def _known(encoding: str | None) -> str | None:
    """Return the encoding's name, or refuse one that Python does not know."""
    try:
        if encoding is not None:
            "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no encoding {encoding!r}. Try utf-8, utf-16, windows-1252 or windows-1250."
        ) from error
    return encoding
