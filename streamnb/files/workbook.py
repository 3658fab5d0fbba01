"""Excel and OpenDocument workbooks. One sheet is read, as a table whose cells are text."""

import logging
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from itertools import count, islice
from typing import IO, Any, NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.files.layout import SAMPLE_LINES, Layout, layout_of
from streamnb.files.names import column_keys, fields_by_kind
from streamnb.files.records import Dialect, Records
from streamnb.files.rows import Rows
from streamnb.files.table import Table

log = logging.getLogger(__name__)

WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BATCH_ROWS = 4096


class _Sheet(NamedTuple):
    cells: CalamineSheet
    layout: Layout


def read_workbook(
    file: IO[bytes], config: Config | None, columns: Sequence[str] | None, floats: bool
) -> Iterator[Rows]:
    try:
        sheets = list(_tables(CalamineWorkbook.from_filelike(file), config, columns))
    except CalamineError as error:
        raise Fatal(
            f"this is no workbook that can be read ({error}). Unpack a zip archive, remove a "
            "password, or save the sheet as CSV."
        ) from None
    if not sheets:
        return
    sheet, layout = max(sheets, key=lambda each: (each.layout.named, each.cells.height))
    if others := [repr(each.cells.name) for each in sheets if each.cells is not sheet]:
        log.warning(
            f"Reading the sheet {sheet.name!r}, and not {', '.join(others)}. To read another, "
            "save it as a file of its own."
        )
    numbers = fields_by_kind(config)["number"]
    amounts = [n for n, key in enumerate(column_keys(layout.header, config)) if key in numbers]
    yield from Table(layout, config, floats).read(
        _records(sheet, amounts),
        head=islice(_records(sheet, amounts), 1),
        again=lambda: _records(sheet, amounts),
    )


def _tables(
    book: CalamineWorkbook, config: Config | None, columns: Sequence[str] | None
) -> Iterator[_Sheet]:
    """The sheets that are on view and hold anything."""
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            head = islice(_records(sheet, [], SAMPLE_LINES), 1)
            if layout := layout_of(head, Dialect(","), config.fields if config else (), columns):
                yield _Sheet(sheet, layout)


def _records(
    sheet: CalamineSheet, amounts: list[int], size: int = _BATCH_ROWS
) -> Iterator[Records]:
    """The rows that hold anything. `amounts` are the columns that are read as numbers."""
    rows = zip(count(1), sheet.iter_rows() if sheet.height else ())
    filled = ((line, row) for line, row in rows if row.count("") < len(row))
    while batch := list(islice(filled, size)):
        yield Records([line for line, _ in batch], [_cells(row, amounts) for _, row in batch], {})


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
