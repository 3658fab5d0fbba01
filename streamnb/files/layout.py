"""Finding a table in the first lines of a file: its separator, its header and its first row."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from statistics import mode
from typing import NamedTuple

from streamnb.files.names import squashed
from streamnb.files.numbers import is_number
from streamnb.files.records import Dialect, Records, split

SAMPLE_LINES = 200
_MOST_TITLES = 5  # above a narrow table, where "Exported,Monday" is as wide as a row
_SEPARATOR_LINE = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')

_Sample = list[tuple[int, list[str]]]


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str]
    first_line: int  # rows start here
    strays: frozenset[int]  # lines above the header that look like rows, not like titles
    widths: range  # how many cells a row may have
    named: int  # how many of the wanted fields the header has
    fitting: int  # how many of the sample's rows have a right number of cells


def find_layout(
    lines: list[str], wanted: Iterable[str], columns: Sequence[str] | None
) -> Layout | None:
    """The reading that names most of the wanted fields, and then fits most rows. None if empty."""
    lines = lines[:SAMPLE_LINES] or [""]
    delimiters = "\t;,|"
    if stated := _SEPARATOR_LINE.fullmatch(lines[0]):
        delimiters, lines = stated[1], ["", *lines[1:]]
    layouts = {}
    for delimiter in reversed(delimiters):  # of two that do as well, the earlier one stays
        dialect = Dialect(delimiter, quoted=delimiter != "\t" or _uses_quotes(lines))
        records = list(split([lines], dialect))
        if layout := layout_of(records, dialect, wanted, columns):
            layout = layout._replace(first_line=max(layout.first_line, 2)) if stated else layout
            splits = not layout.fitting and len(_sample(records)[-1][1]) > 1
            layouts[layout.named, len(layout.header) > 1, layout.fitting, splits] = layout
    return layouts[max(layouts)] if layouts else None


def _uses_quotes(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file. Most programs write quotes as they come."""
    rest, quoted_cells = _QUOTED_CELL.subn("", "\n".join(lines))
    return quoted_cells >= sum('"' in line for line in rest.split("\n"))


def _sample(batches: Iterable[Records]) -> _Sample:
    return [
        (line, cells)
        for records in batches
        for line, cells in zip(records.lines, records.rows, strict=True)
        if _filled(cells)
    ]


def layout_of(
    batches: Iterable[Records],
    dialect: Dialect,
    wanted: Iterable[str],
    columns: Sequence[str] | None,
) -> Layout | None:
    """The header and the first row among these first rows. None if they are empty."""
    sample, names = _sample(batches), set(map(squashed, wanted))
    if not sample:
        return None
    if columns:
        header, strays = list(columns), []
        first_line = _after_titles(sample) if len(header) > 1 else 1
    else:
        line, header = max(sample, key=lambda row: (_named(row[1], names), len(row[1]) > 1))
        if not _named(header, names):
            line, header = _likeliest_header(sample)
        first_line = line + 1
        strays = [n for n, cells in sample if n < line and _filled(cells) >= _used(header)]
        if _used(header) <= 2 and len(strays) <= _MOST_TITLES:
            strays = []
    rows = [cells for line, cells in sample if line >= first_line]
    # Some programs end every row with a separator, but not the header.
    usual = mode(len(cells) if _used(cells) <= len(header) else 0 for cells in rows or [header])
    widths = range(_used(header), max(len(header), usual) + 1)
    fitting = sum(len(cells) in widths for cells in rows)
    named = _named(header, names)
    return Layout(dialect, header, first_line, frozenset(strays), widths, named, fitting)


def _after_titles(sample: _Sample) -> int:
    """With no header in the file, only a few lone cells at its very top are taken for titles."""
    titles = [line for line, _ in takewhile(lambda row: len(row[1]) == 1, sample)]
    return titles[-1] + 1 if 0 < len(titles) < min(len(sample), _MOST_TITLES + 1) else 1


def _likeliest_header(sample: _Sample) -> tuple[int, list[str]]:
    """The first row as full as the data. If that one holds numbers, the row of words above it."""
    usual = mode(_filled(cells) for _, cells in reversed(sample))
    if usual == 1 and mode(len(cells) for _, cells in reversed(sample)) > 1:
        usual = 2
    above = None
    for line, cells in sample:
        words = not any(map(is_number, cells))
        unnamed_index = not cells[0].strip()
        if _filled(cells) + unnamed_index >= usual:
            return above if above and not words else (line, cells)
        if words and _filled(cells) > 1:
            above = line, cells
    return sample[0]


def _named(cells: list[str], names: set[str]) -> int:
    return len(names.intersection(map(squashed, cells))) if names else 0


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _used(cells: list[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return max((n for n, cell in enumerate(cells, 1) if cell.strip()), default=0)
