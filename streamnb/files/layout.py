"""Finding a table in the first lines of a file: its separator, its header and its first row."""

import re
from collections.abc import Iterable, Sequence
from statistics import mode
from typing import NamedTuple

from streamnb.files.names import squashed
from streamnb.files.numbers import is_number
from streamnb.files.records import Dialect, Records

SAMPLE_LINES = 200
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')

_Sample = list[tuple[int, list[str]]]


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str]
    first_line: int  # rows start here
    widths: range  # how many cells a row may have
    named: int  # how many of the wanted fields the header has
    fitting: int  # how many of the sample's rows have a right number of cells


def find_layout(
    lines: list[str], wanted: Iterable[str], columns: Sequence[str] | None
) -> Layout | None:
    """The reading that names most of the wanted fields, and then fits most rows. None if empty."""
    lines = lines[:SAMPLE_LINES]
    delimiters = "\t;,|"
    if lines and (stated := re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', lines[0], re.IGNORECASE)):
        delimiters, lines = stated[1], ["", *lines[1:]]
    names = set(map(squashed, wanted))
    layouts = []
    for delimiter in delimiters:
        dialect = Dialect(delimiter, quoted=delimiter != "\t" or _uses_quotes(lines))
        if sample := _sample(lines, dialect):
            layouts.append(_layout(sample, dialect, names, columns))
    return max(layouts, key=lambda x: (x.named, len(x.header) > 1, x.fitting), default=None)


def _uses_quotes(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file. Most programs write quotes as they come."""
    rest, quoted_cells = _QUOTED_CELL.subn("", "\n".join(lines))
    return quoted_cells >= sum('"' in line for line in rest.split("\n"))


def _sample(lines: list[str], dialect: Dialect) -> _Sample:
    return [
        (line, cells)
        for records in Records([lines], dialect)
        for line, cells in records
        if isinstance(cells, list) and _filled(cells)
    ]


def _layout(
    sample: _Sample, dialect: Dialect, names: set[str], columns: Sequence[str] | None
) -> Layout:
    if columns:
        header = list(columns)
        titles = (n for n, cells in sample if _filled(cells) == 1 and len(cells) != len(header))
        first_line = _after_titles(sample, set(titles), header)
    else:
        line, header = max(sample, key=lambda row: (_named(row[1], names), len(row[1]) > 1))
        if not _named(header, names):
            line, header = _likeliest_header(sample)
        first_line = line + 1
    rows = [cells for line, cells in sample if line >= first_line]
    # Some programs end every row with a separator, but not the header.
    usual = mode(len(cells) if _used(cells) <= len(header) else 0 for cells in rows or [header])
    widths = range(_used(header), max(len(header), usual) + 1)
    fitting = sum(len(cells) in widths for cells in rows)
    return Layout(dialect, header, first_line, widths, _named(header, names), fitting)


def _after_titles(sample: _Sample, titles: set[int], header: list[str]) -> int:
    """With no header in the file, only lone cells at its very top are taken for titles."""
    last = 0
    for line, cells in sample:
        if line not in titles and not (_filled(cells) == 1 and len(header) > 2):
            return last + 1
        last = line
    return 1


def _likeliest_header(sample: _Sample) -> tuple[int, list[str]]:
    """The first row as full as the data. If that one holds numbers, the row of words above it."""
    usual = mode(_filled(cells) for _, cells in reversed(sample))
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
