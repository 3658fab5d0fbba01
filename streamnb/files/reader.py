"""The way in: tells the format from the first lines, and hands out the rows in batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.files.jsonl import is_json_lines, read_json_lines
from streamnb.files.layout import SAMPLE_LINES, Layout, find_layout
from streamnb.files.names import fields
from streamnb.files.records import decode, split
from streamnb.files.rows import MAX_ROW, Rows
from streamnb.files.source import is_file, open_source
from streamnb.files.table import Table

_JSON_SUFFIXES = {".jsonl", ".ndjson"}


def read_file(
    path: Path,
    config: Config | None = None,
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    size: int = 4096,
    floats: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Iterator[Rows]:
    """Yield the rows of a file, or of standard input for "-", between 1 and `size` at a time.

    Rows that have arrived on a pipe are yielded before it is read again. A bad row is a `BadEvent`
    in its place, and a fault of the whole file raises `Fatal`. `columns` names the columns of a
    table with no header. `progress` gets the number of bytes read so far, before unpacking.
    A table's cells are text, but with `floats` those of `number` features may be floats.
    """
    try:
        for lines, events in _read(path, config, columns, encoding, floats, progress):
            for start in range(0, len(lines), size):
                yield Rows(lines[start : start + size], events[start : start + size])
    except Fatal as error:
        name = "standard input" if path == Path("-") else path
        raise Fatal("\n".join(f"{name}: {line}" for line in str(error).split("\n"))) from None


def _read(
    path: Path,
    config: Config | None,
    columns: Sequence[str] | None,
    encoding: str | None,
    floats: bool,
    progress: Callable[[int], None] | None,
) -> Iterator[Rows]:
    head: list[bytes] = []
    with open_source(path, encoding, progress) as (blocks, is_utf8):
        for complete in _grow(head, blocks):
            if is_json_lines(head, complete) or (complete and _JSON_SUFFIXES & {*path.suffixes}):
                yield from read_json_lines(chain([head], blocks))
                return
            text = decode(chain([head], blocks), is_utf8)
            first = next(text)
            layout = find_layout(first, fields(config) if config else (), columns)
            if layout and (complete or (not is_file(path) and _is_evident(layout, config))):
                records = partial(split, dialect=layout.dialect, widths=layout.widths)
                yield from Table(layout, config, floats).read(
                    records(chain([first], text)),
                    head=records([first[: 10 * SAMPLE_LINES]]),
                    again=lambda: records(_again(path, encoding, first)),  # noqa: B023
                )
                return


def _again(path: Path, encoding: str | None, first: list[str]) -> Iterator[list[str]]:
    """All of a file once more, or what a pipe gave first."""
    if is_file(path):
        with open_source(path, encoding) as source:
            yield from decode(*source)
    else:
        yield first


def _grow(head: list[bytes], blocks: Iterator[list[bytes]]) -> Iterator[bool]:
    """Add one block after another to `head`, saying each time whether it is all there will be."""
    filled = size = 0
    for block in blocks:
        head += block
        filled += sum(map(bool, block))
        size += sum(map(len, block)) + len(block)
        yield filled >= SAMPLE_LINES or size > MAX_ROW
    yield True


def _is_evident(layout: Layout, config: Config | None) -> bool:
    """Whether a pipe has shown enough of its table to go ahead."""
    return layout.fitting > 0 and (layout.named > 0 if config else len(layout.header) > 1)
