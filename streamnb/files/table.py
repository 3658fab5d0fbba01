"""CSV and TSV: from the rows under a header to events."""

from collections.abc import Callable, Iterable, Iterator

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files.layout import Layout
from streamnb.files.locales import Cells, Locale
from streamnb.files.names import column_keys, folded
from streamnb.files.records import Records
from streamnb.files.rows import Rows

Blocks = Iterable[list[str]]


class Table:
    def __init__(self, layout: Layout, config: Config | None) -> None:
        self._layout = layout
        self._config = config
        self._keys = column_keys(layout.header, config)
        self._unnamed = [index for index, key in enumerate(self._keys) if not key]
        self._header = [folded(name) for name in layout.header[: layout.widths.start]]

    def read(self, blocks: Blocks, head: Blocks, again: Callable[[], Blocks]) -> Iterator[Rows]:
        """`head` repeats the first of the blocks, and `again` gives as many as can be read twice."""
        locale = Locale(
            self._config,
            self._layout.dialect.delimiter,
            sample=list(self._good_rows(head)),
            everything=lambda: self._good_rows(again()),
        )
        for rows in self._rows(blocks):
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
                if line < layout.first_line or (isinstance(cells, list) and self._is_filler(cells)):
                    continue
                rows.lines.append(line)
                rows.events.append(self._event(cells) if isinstance(cells, list) else cells)
            yield rows

    def _is_filler(self, cells: list[str]) -> bool:
        """An empty row, or the header again."""
        if not any(map(str.strip, cells)):
            return True
        header = self._header
        return folded(cells[0]) == header[0] and list(map(folded, cells[: len(header)])) == header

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
