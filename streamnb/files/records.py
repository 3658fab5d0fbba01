"""From lines to cells, so that a broken row costs that row alone."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import chardet

from streamnb.errors import BadEvent, Reason
from streamnb.files.rows import MAX_ROW, too_large
from streamnb.files.source import MARK_UNDECODABLE, UNDECODABLE

# What Windows and spreadsheets save. Leaving out the rest makes small files come out right.
_CODE_PAGES = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))]
_ENCODINGS = ["utf-8", "gb18030", "big5", *_CODE_PAGES]

Record = tuple[int, list[str] | BadEvent]  # the line on which a row starts, and its cells


class Dialect(NamedTuple):
    delimiter: str
    quoted: bool = True  # else a quote is a character like any other


def decode(blocks: Iterable[list[bytes]], is_utf8: bool) -> Iterator[list[str]]:
    """The first lines that go beyond ASCII settle the encoding, however late they come."""
    encoding = "utf-8" if is_utf8 else None
    for block in blocks:
        if not encoding and not all(map(bytes.isascii, block)):
            encoding = chardet.detect(_telling(block), include_encodings=_ENCODINGS)["encoding"]
        yield [line.decode(encoding or "utf-8", MARK_UNDECODABLE) for line in block]


def _telling(block: list[bytes]) -> bytes:
    """The top lines and a few that go beyond ASCII. Many plain ones would drown those out."""
    lines = [line[:60] for line in block[:3] if line.isascii()]
    lines += islice((line for line in block if not line.isascii()), 20)
    return b"\n".join(lines) + b"\n"


class _Starved(Exception):
    """The row goes on in lines that have not been read yet."""


class Records:
    """The rows of a table. If a row of several lines is bad, its later lines are read again."""

    def __init__(
        self, blocks: Iterable[list[str]], dialect: Dialect, widths: range | None = None
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW))
        self._blocks = iter(blocks)
        self._dialect = dialect
        self._widths = widths
        self._waiting: deque[str] = deque()
        self._taken: list[str] = []
        self._line = 1
        self._open_until = 0  # a quote left open before this line is known not to close well

    def __iter__(self) -> Iterator[list[Record]]:
        """Each list ends where reading on could block."""
        while self._waiting or self._read_block():
            records: list[Record] = []
            try:
                while self._waiting:
                    records.append(self._record(may_wait=not records))
            except _Starved:
                self._waiting.extendleft(reversed(self._taken))
            yield records

    def _read_block(self) -> bool:
        self._waiting.extend(next(self._blocks, ()))
        return bool(self._waiting)

    def _record(self, may_wait: bool) -> Record:
        start, first = self._line, self._waiting.popleft()
        self._taken = [first]
        cells = too_large() if len(first) > MAX_ROW else self._cells(may_wait)
        if isinstance(cells, BadEvent):
            self._open_until = max(self._open_until, start + len(self._taken) - 1)
            self._waiting.extendleft(reversed(self._taken[1:]))
            del self._taken[1:]
        elif UNDECODABLE in "".join(self._taken):
            message = "the row has bytes that are no text; name the encoding with --encoding"
            cells = BadEvent(Reason.INVALID_UTF8, message)
        self._line += len(self._taken)
        return start, cells

    def _cells(self, may_wait: bool) -> list[str] | BadEvent:
        first = self._taken[0]
        try:
            cells = self._parse(self._feed(may_wait) if '"' in first else [first], strict=True)
        except csv.Error:
            cells = self._parse([first + "\n"], strict=False)  # allows: "Hello" she said
            is_closed = first.count('"') % 2 == 0 and not cells[-1].endswith("\n")
            return cells if is_closed else self._unclosed()
        if len(self._taken) > 1 and self._widths and len(cells) not in self._widths:
            return self._unclosed()
        return cells

    def _parse(self, lines: Iterable[str], strict: bool) -> list[str]:
        delimiter, quoted = self._dialect
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=delimiter != "\t",
            strict=strict,
        )
        return next(reader)

    def _feed(self, may_wait: bool) -> Iterator[str]:
        size = len(self._taken[0])
        yield self._taken[0] + "\n"
        while self._line >= self._open_until:
            if not self._waiting and not may_wait:
                raise _Starved
            if not self._waiting and not self._read_block():
                return
            self._taken.append(self._waiting.popleft())
            size += len(self._taken[-1]) + 1
            if size > MAX_ROW:
                return
            yield self._taken[-1] + "\n"

    def _unclosed(self) -> BadEvent:
        message = "a quote opens on this line and is not closed"
        if sum(map(len, self._taken)) + len(self._taken) > MAX_ROW:
            return BadEvent(Reason.TOO_LARGE, f"{message} within {MAX_ROW >> 20} MiB")
        return BadEvent(Reason.INVALID_ROW, f"{message} where its cell should end")
