"""Excel and OpenDocument workbooks. One sheet is read, as a table whose cells are text."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from functools import cache, partial
from itertools import islice
from typing import IO, Any, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.files.layout import SAMPLE_LINES, Layout, layout_of
from streamnb.files.names import column_keys, fields_by_kind
from streamnb.files.opendocument import Range, merged_cells
from streamnb.files.records import Dialect, Records
from streamnb.files.rows import MAX_ROW, Rows, too_large
from streamnb.files.table import Table
from streamnb.files.workbook_probe import MOST_MEMORY, fits_in_memory, visible_sheets

log = logging.getLogger(__name__)

WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BATCH_ROWS = 4096


class _Sheet(NamedTuple):
    cells: CalamineSheet
    merged: list[Range]
    layout: Layout


def read_workbook(
    file: IO[bytes], config: Config | None, columns: Sequence[str] | None, floats: bool
) -> Iterator[Rows]:
    if not fits_in_memory(file):
        raise Fatal(
            f"the workbook cannot be unpacked in {MOST_MEMORY >> 30} GiB of memory. Save the sheet "
            "as CSV, or delete any cells that lie far outside its table."
        )
    file.seek(0)
    try:
        sheets = list(_tables(file, config, columns))
    except CalamineError as error:
        raise Fatal(
            f"this is no workbook that can be read ({error}). Unpack a zip archive, remove a "
            "password, or save the sheet as CSV."
        ) from None
    if not sheets:
        return
    sheet, merged, layout = max(sheets, key=lambda each: (each.layout.named, each.cells.height))
    if others := [repr(each.cells.name) for each in sheets if each.cells is not sheet]:
        log.warning(
            f"Reading the sheet {sheet.name!r}, and not {', '.join(others)}. To read another, "
            "save it as a file of its own."
        )
    numbers = fields_by_kind(config)["number"]
    amounts = [n for n, key in enumerate(column_keys(layout.header, config)) if key in numbers]
    records = partial(_records, sheet, merged, amounts)
    table = Table(layout, config, floats)
    yield from table.read(records(), head=islice(records(), 1), again=records)


def _tables(
    file: IO[bytes], config: Config | None, columns: Sequence[str] | None
) -> Iterator[_Sheet]:
    """The sheets that are on view and hold anything."""
    book = CalamineWorkbook.from_filelike(file)
    opendocument_merges = cache(partial(merged_cells, file))
    for name in visible_sheets(book):
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            merged = opendocument_merges()[name]
        head = islice(_records(sheet, merged, [], SAMPLE_LINES), 1)
        if layout := layout_of(head, Dialect(","), config.fields if config else (), columns):
            yield _Sheet(sheet, merged, layout)


def _records(
    sheet: CalamineSheet, merged: list[Range], amounts: list[int], most_rows: int = _BATCH_ROWS
) -> Iterator[Records]:
    """`amounts` are the columns that are read as numbers."""
    batch, batch_size = Records([], [], {}), 0
    for number, row in _filled_rows(sheet, merged):
        cells = _cells(row, amounts)
        size = sum(map(len, cells))
        if size > MAX_ROW:
            cells, batch.faults[number + 1] = [], too_large()
        batch.lines.append(number + 1)
        batch.rows.append(cells)
        batch_size += size
        if len(batch.rows) == most_rows or batch_size > MAX_ROW:
            yield batch
            batch, batch_size = Records([], [], {}), 0
    yield batch


def _filled_rows(sheet: CalamineSheet, merged: list[Range]) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold anything. A merged cell's value is in each of them that it spans."""
    if sheet.start is None:
        return
    starting = defaultdict[int, list[tuple[int, int]]](list)
    for (top, left), (bottom, _) in merged:
        if 0 <= (column := left - sheet.start[1]) < sheet.width:
            starting[top].append((column, bottom))
    spanning: dict[int, tuple[int, Any]] = {}  # by column: a merged cell's last row, and its value
    for number, row in enumerate(sheet.iter_rows()):
        for column, bottom in starting.get(number, ()):
            spanning[column] = bottom, row[column]
        if row.count("") < len(row):
            for column, (bottom, value) in spanning.items():
                if number <= bottom:
                    row[column] = value
            yield number, row


def _cells(row: list[Any], amounts: list[int]) -> list[str]:
    cells = list(map(_text, row))
    for column in amounts:
        # Typed as text, 1.234 could be a thousand. A number cell is beyond that doubt.
        is_number = column < len(row) and isinstance(row[column], float)
        if is_number and cells[column][-4:-3] == "." and cells[column][-3:].isdigit():
            cells[column] += "0"
    return cells


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return _text(value.total_seconds())
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, date | time) else str(value)
