"""Run as a script, this loads the workbook on standard input within a limit on memory.

A file of a few kilobytes can unpack to any size, by repeating a long text or by having a cell in
the far corner of its sheet. The library then aborts its process, so another one has to try first.
"""

import subprocess
import sys
from contextlib import suppress
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

MOST_MEMORY = 1 << 30  # about ten million cells


def fits_in_memory(file: IO[bytes]) -> bool:
    command = [sys.executable, "-P", __file__]  # -P, or files/numbers.py would hide Python's
    probe = subprocess.run(command, stdin=file, stderr=subprocess.DEVNULL, check=False)
    return probe.returncode == 0


def visible_sheets(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _load() -> object:
    with suppress(ImportError, ValueError):  # the system has no such limits, or a stricter one
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    return [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible_sheets(book)]


if __name__ == "__main__":
    with suppress(CalamineError):  # the caller meets it too, and reports it
        _load()
