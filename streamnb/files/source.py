"""From a file or a pipe to chunks of unpacked bytes. A chunk holds what has arrived so far."""

import codecs
import gzip
import io
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, cast

from streamnb.errors import Fatal

BLOCK = 1 << 19
OnProgress = Callable[[int], None]

_GZIP = b"\x1f\x8b"
_NOT_READ = {  # by how they start
    rb"ARROW1\0|Obj\x01|SQLite format 3\0": "binary data. Export it as Parquet or CSV",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh91AY": "compressed, but not with gzip. Unpack it",
    rb"(?i)(?:\s*+%.*+)*+\s*+@relation\s": "ARFF, which is not read. Save it as CSV",
    rb"\s*+<\?xml\s": "XML, which is not read. Save it as CSV",
    rb"(?i)\s*+<(?:!doctype|html)[^>]*+>\r?\n": "HTML, which is not read. Save it as CSV",
    rb"%PDF-|OFXHEADER:|!Type:": "a PDF, OFX or QIF file, which is not read. Export it as CSV",
}


class Source(NamedTuple):
    start: bytes  # enough to tell a format by
    chunks: Iterator[bytes]  # from the start
    path: Path | None  # of a file that holds these very bytes


@contextmanager
def open_source(path: Path, progress: OnProgress | None = None) -> Iterator[Source]:
    try:
        with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as file:
            counted = _Counted(cast(io.BufferedReader, file), progress)
            is_packed = counted.ahead.startswith(_GZIP)
            chunks = _unpacked(counted, is_file(path)) if is_packed else iter(counted.read, b"")
            start = _start(chunks)
            for pattern, what in _NOT_READ.items():
                if re.match(pattern, start.removeprefix(codecs.BOM_UTF8)):
                    raise Fatal(f"this is {what}, and read that.")
            plain = path if is_file(path) and not is_packed else None
            yield Source(start, chain([start], chunks), plain)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Fatal(f"the gzip data is damaged or cut short ({error}).") from None
    except OSError as error:
        raise Fatal(f"cannot be read: {error.strerror or error}.") from None


@contextmanager
def seekable(source: Source) -> Iterator[IO[bytes]]:
    """For a format whose index is at its end. What is piped or packed goes to a temporary file."""
    with source.path.open("rb") if source.path else tempfile.TemporaryFile() as file:
        if not source.path:
            file.writelines(source.chunks)
            file.seek(0)
        yield file


def is_file(path: Path) -> bool:
    """Whether all of the input is there already, and can be read a second time."""
    return path != Path("-") and path.is_file() and path.parts[:2] != ("/", "dev")


class _Counted(io.RawIOBase):
    """Reports progress, and lets the first bytes be looked at even on a pipe."""

    def __init__(self, file: io.BufferedReader, progress: OnProgress | None) -> None:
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
    unzipped = gzip.GzipFile(fileobj=file, mode="rb")
    read = unzipped.read if complete else unzipped.read1
    return iter(lambda: read(BLOCK), b"")
