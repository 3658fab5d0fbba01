"""From lines to cells, so that a broken row costs that row alone."""

import csv
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from streamnb.errors import BadEvent, Reason
from streamnb.files.rows import MAX_ROW, too_large
from streamnb.files.text import NAME_THE_ENCODING, UNDECODABLE


class Records(NamedTuple):
    lines: list[int]  # the line on which each row starts
    rows: list[list[str]]  # a bad one has no cells
    faults: dict[int, BadEvent]  # by line


class Dialect(NamedTuple):
    delimiter: str
    quoted: bool = True  # else a quote is a character like any other


def split(
    blocks: Iterable[list[str]], dialect: Dialect, widths: range | None = None
) -> Iterator[Records]:
    """The rows of a table, in batches that end where reading on could block."""
    splitter = _Splitter(dialect, widths)
    for block in blocks:
        yield splitter.feed(block)
    yield splitter.feed([], ended=True)


class _Splitter:
    """If a row of several lines is bad, its later lines are read again."""

    def __init__(self, dialect: Dialect, widths: range | None) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW))
        self._reader = partial(
            csv.reader,
            delimiter=dialect.delimiter,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=dialect.delimiter != "\t",
        )
        self._widths = widths
        self._waiting: list[str] = []  # lines with their ends, from the start of a row
        self._size = 0  # of those
        self._line = 1  # the number of the first of them
        self._open_until = 0  # a quote left open before this line is known not to close well

    def feed(self, block: list[str], ended: bool = False) -> Records:
        is_open, text = bool(self._waiting), "\n".join(block)
        self._waiting += [line + "\n" for line in block]
        self._size += len(text) + 1
        if is_open and not ended and '"' not in text and self._size <= MAX_ROW:
            return Records([], [], {})
        starts: list[int] = [0]  # of each row among the lines, and then of what is left
        rows: list[list[str]] = []
        faults: dict[int, BadEvent] = {}
        while starts[-1] < len(self._waiting):
            if not self._read_to_a_fault(starts, rows, faults, ended):
                break
        if is_open or self._size > MAX_ROW or UNDECODABLE in text:
            for row, (start, end) in enumerate(pairwise(starts)):
                if fault := _unreadable("".join(self._waiting[start:end])):
                    rows[row], faults[self._line + start] = [], fault
        done = starts.pop()
        lines = [self._line + start for start in starts]
        del self._waiting[:done]
        self._line += done
        self._size = sum(map(len, self._waiting))
        return Records(lines, rows, faults)

    def _read_to_a_fault(
        self, starts: list[int], rows: list[list[str]], faults: dict[int, BadEvent], ended: bool
    ) -> bool:
        """Add rows, up to the first bad one. False if the last goes on in lines yet to come."""
        first = starts[-1]
        alone = self._line + first < self._open_until
        span = range(first, first + 1 if alone else len(self._waiting))
        reader = self._reader(map(self._waiting.__getitem__, span), strict=True)
        lenient = None
        try:
            for cells in reader:
                end = first + reader.line_num
                if end > starts[-1] + 1 and self._widths and len(cells) not in self._widths:
                    break
                rows.append(cells)
                starts.append(end)
            else:
                return True
        except csv.Error as error:
            end = first + reader.line_num
            may_go_on = str(error) == "unexpected end of data" and not (ended or alone)
            if may_go_on and sum(map(len, self._waiting[starts[-1] :])) <= MAX_ROW:
                return False
            lenient = self._leniently(self._waiting[starts[-1]])
        if not lenient:
            faults[self._line + starts[-1]] = _unclosed(self._waiting[starts[-1] : end])
            self._open_until = max(self._open_until, self._line + end - 1)
        rows.append(lenient or [])
        starts.append(starts[-1] + 1)
        return True

    def _leniently(self, line: str) -> list[str] | None:
        """Allows: "Hello" she said."""
        cells = next(self._reader([line]))
        return cells if line.count('"') % 2 == 0 and not cells[-1].endswith("\n") else None


def _unreadable(text: str) -> BadEvent | None:
    if len(text) > MAX_ROW + 1:
        return too_large()
    if UNDECODABLE in text:
        message = f"the row has bytes that are no text; {NAME_THE_ENCODING}"
        return BadEvent(Reason.INVALID_UTF8, message)
    return None


def _unclosed(lines: list[str]) -> BadEvent:
    message = "a quote opens on this line and is not closed"
    if sum(map(len, lines)) > MAX_ROW:
        return BadEvent(Reason.TOO_LARGE, f"{message} within {MAX_ROW >> 20} MiB")
    return BadEvent(Reason.INVALID_ROW, f"{message} where its cell should end")
