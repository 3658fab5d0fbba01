"""CSV and TSV: from the rows under a header to events."""

import re
from collections.abc import Callable, Iterable, Iterator

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files.layout import Layout
from streamnb.files.locales import Cells, Locale
from streamnb.files.names import column_keys, folded
from streamnb.files.numbers import is_number
from streamnb.files.records import Records
from streamnb.files.rows import Rows

Blocks = Iterable[list[str]]

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


class Table:
    def __init__(self, layout: Layout, config: Config | None) -> None:
        self._layout = layout
        self._config = config
        self._keys = column_keys(layout.header, config)
        self._unnamed = [index for index, key in enumerate(self._keys) if not key]
        self._header = [folded(name) for name in layout.header[: layout.widths.start]]

    def read(self, blocks: Blocks, head: Blocks, again: Callable[[], Blocks]) -> Iterator[Rows]:
        """`head` repeats the first lines, and `again` gives as many as can be read twice."""
        locale = Locale(
            self._config,
            self._layout.dialect.delimiter,
            sample=list(self._good_rows(head)),
            everything=lambda: self._good_rows(again()),
        )
        for rows in _without_total(self._rows(blocks)):
            for index, event in enumerate(rows.events):
                try:
                    if isinstance(event, dict):
                        locale.normalise(event)
                except BadEvent as bad:
                    rows.events[index] = bad
                except Fatal as error:
                    raise Fatal(f"line {rows.lines[index]}: {error}") from None
            yield rows

    def _good_rows(self, blocks: Blocks) -> Iterator[Cells]:
        return (e for rows in self._rows(blocks) for e in rows.events if isinstance(e, dict))

    def _rows(self, blocks: Blocks) -> Iterator[Rows]:
        layout = self._layout
        for records in Records(blocks, layout.dialect, layout.widths):
            rows = Rows([], [])
            for line, cells in records:
                if line in layout.strays:
                    cells = BadEvent(Reason.INVALID_ROW, "the row stands above the header")
                elif line < layout.first_line or self._is_filler(line, cells):
                    continue
                rows.lines.append(line)
                rows.events.append(self._event(cells) if isinstance(cells, list) else cells)
            yield rows

    def _is_filler(self, line: int, cells: list[str] | BadEvent) -> bool:
        """An empty row, or the header again. In a lone column, its name may well be a value."""
        if isinstance(cells, BadEvent):
            return False
        if not any(map(str.strip, cells)):
            return True
        header = self._header
        return (
            folded(cells[0]) in header
            and list(map(folded, cells[: len(header)])) == header
            and (len(header) > 1 or line == 1)
        )

    def _event(self, cells: list[str]) -> Cells | BadEvent:
        width = len(self._keys)
        if len(cells) not in self._layout.widths or any(map(str.strip, cells[width:])):
            message = f"expected {width} cells, found {len(cells)}"
            if len(cells) > width:
                message += (
                    f"; put quotes around a cell that holds {self._layout.dialect.delimiter!r}"
                )
            return BadEvent(Reason.INVALID_ROW, message)
        event = dict(zip(self._keys, cells, strict=False))
        if self._unnamed:
            event.pop("", None)
            for index in self._unnamed:
                if index < len(cells) and cells[index].strip():
                    event.setdefault(f"column {index + 1}", cells[index])
        return event


def _without_total(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Refuse a last row that sums up the others. One that might waits to see if it is the last."""
    held = Rows([], [])
    for batch in batches:
        rows = Rows(held.lines + batch.lines, held.events + batch.events)
        held = Rows([], [])
        if rows.lines and isinstance(last := rows.events[-1], dict) and _is_total(last):
            held = Rows([rows.lines.pop()], [rows.events.pop()])
        yield rows
    if held.lines:
        yield Rows(held.lines, [BadEvent(Reason.INVALID_ROW, "this is a row of totals, not data")])


def _is_total(event: Cells) -> bool:
    filled = [cell.strip() for cell in event.values() if cell.strip()]
    return (
        1 < len(filled) < len(event)
        and bool(_TOTAL.fullmatch(filled[0]))
        and all(map(is_number, filled[1:]))
    )
