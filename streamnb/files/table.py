"""From the rows under a header to events. Cells are read a column at a time."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.files.cells import CellReader
from streamnb.files.layout import Layout
from streamnb.files.locales import Columns, Locale
from streamnb.files.names import column_keys
from streamnb.files.numbers import is_number
from streamnb.files.records import Records
from streamnb.files.rows import Rows

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


class Table:
    def __init__(self, layout: Layout, config: Config | None, floats: bool) -> None:
        self._layout, self._config, self._floats = layout, config, floats
        self._width = len(layout.header)
        self._places: dict[str, list[int]] = {}
        for index, key in enumerate(column_keys(layout.header, config)):
            self._places.setdefault(key, []).append(index)
        self._unnamed = self._places.pop("", [])
        self._header = _plainly(layout.header[: layout.widths.start])

    def read(
        self,
        batches: Iterable[Records],
        head: Iterable[Records],
        again: Callable[[], Iterable[Records]],
    ) -> Iterator[Rows]:
        """`head` repeats the first rows, and `again` gives as many as can be read twice."""
        first = [row for records in head for row in self._data(records).rows]
        locale = Locale(
            self._config,
            self._layout.dialect.delimiter,
            sample=self._single(self._transposed(first)),
            everything=lambda: (
                self._single(self._transposed(self._data(records).rows)) for records in again()
            ),
        )
        reader = CellReader(self._config, locale, self._floats)
        for records in self._without_total(map(self._data, batches)):
            yield self._events(records, reader)

    def _data(self, records: Records) -> Records:
        """Without titles and fillers. Each row has a cell for each column, empty if it is bad."""
        lines, rows, faults = records
        width, filler_starts = self._width, {"", *self._header[:1]}
        above = bisect_left(lines, self._layout.first_line)
        unusual = [
            n
            for n, row in enumerate(rows)
            if n < above or len(row) != width or row[0].strip().casefold() in filler_starts
        ]
        kept = [True] * len(rows)
        for n in unusual:
            line, row = lines[n], rows[n]
            if line in self._layout.strays:
                faults[line] = BadEvent(Reason.INVALID_ROW, "the row stands above the header")
            elif n < above or (line not in faults and self._is_filler(line, row)):
                kept[n] = False
                faults.pop(line, None)
            elif line not in faults and (fault := self._misfit(row)):
                faults[line] = fault
            rows[n] = [""] * width if line in faults else row[:width] + [""] * (width - len(row))
        return Records(list(compress(lines, kept)), list(compress(rows, kept)), faults)

    def _is_filler(self, line: int, row: list[str]) -> bool:
        """An empty row, or the header again. In a lone column, its name may well be a value."""
        if not any(map(str.strip, row)):
            return True
        header = self._header
        return (len(header) > 1 or line == 1) and _plainly(row[: len(header)]) == header

    def _misfit(self, row: list[str]) -> BadEvent | None:
        width = self._width
        if len(row) in self._layout.widths and not any(map(str.strip, row[width:])):
            return None
        message = f"expected {width} cells, found {len(row)}"
        if len(row) > width:
            message += f"; put quotes around a cell that holds {self._layout.dialect.delimiter!r}"
        return BadEvent(Reason.INVALID_ROW, message)

    def _without_total(self, batches: Iterable[Records]) -> Iterator[Records]:
        """Refuse a last row that sums up the others. One that might waits to see if it is last."""
        held = Records([], [], {})
        for batch in batches:
            records = Records(held.lines + batch.lines, held.rows + batch.rows, batch.faults)
            held = Records([], [], {})
            if records.rows and self._is_total(records.rows[-1]):
                held = Records([records.lines.pop()], [records.rows.pop()], {})
            yield records
        if held.lines:
            fault = BadEvent(Reason.INVALID_ROW, "this is a row of totals, not data")
            yield Records(held.lines, [[""] * self._width], {held.lines[0]: fault})

    def _is_total(self, row: list[str]) -> bool:
        filled = [cell.strip() for cell in row if cell.strip()]
        return (
            1 < len(filled) < self._width - len(self._unnamed)
            and bool(_TOTAL.fullmatch(filled[0]))
            and all(map(is_number, filled[1:]))
        )

    def _transposed(self, rows: list[list[str]]) -> list[Sequence[str]]:
        return list(zip(*rows, strict=True)) or [()] * self._width

    def _single(self, columns: list[Sequence[str]]) -> Columns:
        """Those that share their name with no other."""
        return {key: columns[at[0]] for key, at in self._places.items() if len(at) == 1}

    def _events(self, records: Records, reader: CellReader) -> Rows:
        columns = self._transposed(records.rows)
        values = [
            reader.read(key, columns[at[0]], records.lines, records.faults)
            if len(at) == 1
            else reader.gather([columns[index] for index in at])
            for key, at in self._places.items()
        ]
        rows = zip(*values, strict=True) if values else [()] * len(records.rows)
        events: list[Any] = list(map(dict, map(zip, repeat(list(self._places)), rows)))
        for index in self._unnamed:
            for event, cell in zip(events, columns[index], strict=True):
                if cell.strip():
                    event.setdefault(f"column {index + 1}", cell)
        for line, fault in records.faults.items():
            events[bisect_left(records.lines, line)] = fault
        return Rows(records.lines, events)


def _plainly(cells: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]
