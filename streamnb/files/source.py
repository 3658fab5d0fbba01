"""From a file or a pipe to blocks of lines. A block holds what has arrived so far."""

import codecs
import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from streamnb.errors import Fatal
from streamnb.files.rows import MAX_ROW

BLOCK = 1 << 19
UNDECODABLE = "\udcff"  # stands for bytes that are no text, so that only their row is refused
MARK_UNDECODABLE = "streamnb.mark"
codecs.register_error(MARK_UNDECODABLE, lambda e: (UNDECODABLE, cast(UnicodeDecodeError, e).end))

_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a spreadsheet or zip archive. Save the sheet as CSV",
    (b"PAR1\x15", b"ARROW1\0", b"Obj\x01", b"SQLite format 3\0"): "binary data. Export it as CSV",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"): "compressed, but not with gzip. Unpack it",
}


class Source(NamedTuple):
    blocks: Iterator[list[bytes]]  # lines without their ends, none of the blocks empty
    is_utf8: bool  # else they are in an encoding that the file does not state


@contextmanager
def open_source(
    path: Path, encoding: str | None, progress: Callable[[int], None] | None = None
) -> Iterator[Source]:
    try:
        with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as file:
            chunks = _unpacked(_Counted(cast(io.BufferedReader, file), progress), is_file(path))
            start = _start(chunks)
            for magic, what in _NOT_TEXT.items():
                if start.startswith(magic):
                    raise Fatal(f"this is {what}, and read that.")
            stated = encoding or json.detect_encoding(start)
            blocks = _lines(_as_utf8(chain([start], chunks), stated))
            yield Source(blocks, is_utf8=bool(encoding) or stated != "utf-8")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Fatal(f"the gzip data is damaged or cut short ({error}).") from None
    except OSError as error:
        raise Fatal(f"cannot be read: {error.strerror or error}.") from None


def is_file(path: Path) -> bool:
    """Whether all of the input is there already, and can be read a second time."""
    return path != Path("-") and path.is_file() and path.parts[:2] != ("/", "dev")


class _Counted(io.RawIOBase):
    """Reports progress, and lets the first bytes be looked at even on a pipe."""

    def __init__(self, file: io.BufferedReader, progress: Callable[[int], None] | None) -> None:
        self._file = file
        self._progress = progress
        self._count = 0
        self.ahead = _start(iter(lambda: file.read1(BLOCK), b""))
        self._ended = not self.ahead  # a terminal signals its end only once

    def read(self, size: int = BLOCK) -> bytes:
        data, self.ahead = self.ahead[:size], self.ahead[size:]
        if not data and not self._ended:
            data = self._file.read1(size)
            self._ended = not data
        self._count += len(data)
        if self._progress:
            self._progress(self._count)
        return data


def _start(chunks: Iterator[bytes]) -> bytes:
    """Enough bytes to tell a format or a byte-order mark by."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= 8 or b"\n" in start:
            break
    return start


def _unpacked(file: _Counted, complete: bool) -> Iterator[bytes]:
    if not file.ahead.startswith(b"\x1f\x8b"):
        return iter(file.read, b"")
    unzipped = gzip.GzipFile(fileobj=file, mode="rb")
    read = unzipped.read if complete else unzipped.read1
    return iter(lambda: read(BLOCK), b"")


def _as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        "".encode(encoding)
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            yield from chunks
        else:
            for text in codecs.iterdecode(chunks, encoding, MARK_UNDECODABLE):
                yield text.encode(errors="surrogatepass")
    except LookupError:
        raise Fatal(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError as error:
        raise Fatal(f"this is not {encoding} text ({error}).") from None


def _lines(chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Split at LF, CRLF and CR. A line past the limit is cut, but stays longer than `MAX_ROW`."""
    partial, after_cr = bytearray(), False
    for chunk in chunks:
        lines = (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines()
        after_cr = chunk.endswith(b"\r")
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines:
            lines[0] = (bytes(partial) + lines[0]).removeprefix(codecs.BOM_UTF8)
            partial.clear()
            if codecs.BOM_UTF8 in chunk:  # files joined with `cat` have one each
                lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
            yield lines
        if len(partial) <= MAX_ROW + len(codecs.BOM_UTF8):
            partial += rest
    if partial:
        yield [bytes(partial).removeprefix(codecs.BOM_UTF8)]
