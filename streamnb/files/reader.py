"""The way in: tells the format from the start of a file, and hands out the rows in batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.files import text
from streamnb.files.json_array import read_json_array
from streamnb.files.jsonl import Json, json_kind, read_json_lines
from streamnb.files.layout import SAMPLE_LINES, Layout, find_layout
from streamnb.files.records import split
from streamnb.files.rows import MAX_ROW, Rows
from streamnb.files.source import OnProgress, Source, is_file, open_source, seekable
from streamnb.files.table import Table
from streamnb.files.workbook import WORKBOOKS, read_workbook
from streamnb.pipeline.engine import gc_paused

_PARQUET = b"PAR1\x15"
_JSON_SUFFIXES = {".jsonl", ".ndjson"}


def read_file(
    path: Path,
    config: Config | None = None,
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    size: int = 4096,
    floats: bool = False,
    all_columns: bool = False,
    progress: OnProgress | None = None,
) -> Iterator[Rows]:
    """Yield the rows of a file, or of standard input for "-", between 1 and `size` at a time.

    Rows that have arrived on a pipe are yielded before it is read again. A bad row is a `BadEvent`
    in its place, and a fault of the whole file raises `Fatal`. `columns` names the columns of a
    table with no header. `progress` gets the number of bytes read so far, before unpacking.
    A table's cells are text, but with `floats` those of `number` features may be floats.
    Columns that the config does not name may be left out, unless `all_columns` is set.
    """
    try:
        batches = _read(path, config, columns, encoding, floats, all_columns, progress)
        for lines, events in iter(gc_paused()(batches.__next__), None):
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
    all_columns: bool,
    progress: OnProgress | None,
) -> Iterator[Rows]:
    with open_source(path, progress) as source:
        if source.start.startswith(_PARQUET):
            yield from _read_parquet(source, config, all_columns, progress)
        elif source.start.startswith(WORKBOOKS):
            with seekable(source) as file:
                yield from read_workbook(file, config, columns, floats)
        else:
            chunks = text.as_utf8(source, encoding)
            yield from _read_text(path, chunks, config, columns, encoding, floats)


def _read_parquet(
    source: Source, config: Config | None, all_columns: bool, progress: OnProgress | None
) -> Iterator[Rows]:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise Fatal(
            'reading Parquet needs pyarrow. In your clone, run: pip install ".[parquet]"'
        ) from None
    from streamnb.files.parquet import read_parquet

    with seekable(source) as file:
        yield from read_parquet(file, config, all_columns, progress if source.path else None)


def _read_text(
    path: Path,
    chunks: Iterator[bytes],
    config: Config | None,
    columns: Sequence[str] | None,
    encoding: str | None,
    floats: bool,
) -> Iterator[Rows]:
    seen: list[bytes] = []
    decode = text.TableText(encoding).decode
    for head, complete in _heads(text.lines(_noting(chunks, seen))):
        everything = chain(seen, chunks)
        kind = json_kind(head, complete)
        if kind is Json.ARRAY:
            return read_json_array(everything)
        if kind is Json.LINES or (complete and _JSON_SUFFIXES & {*path.suffixes}):
            return read_json_lines(text.lines(everything))
        first = decode(head)
        layout = find_layout(first, config.fields if config else (), columns)
        if layout and (complete or (not is_file(path) and _is_evident(layout, config))):
            break
    if not layout:
        return iter(())
    records = partial(split, dialect=layout.dialect, widths=layout.widths)
    return Table(layout, config, floats).read(
        records(map(decode, text.lines(everything))),
        head=records([first[: 10 * SAMPLE_LINES]]),
        again=lambda: records(map(decode, _again(path, encoding)) if is_file(path) else [first]),
    )


def _again(path: Path, encoding: str | None) -> Iterator[list[bytes]]:
    with open_source(path) as source:
        yield from text.lines(text.as_utf8(source, encoding))


def _noting(chunks: Iterator[bytes], seen: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        seen.append(chunk)
        yield chunk


def _heads(blocks: Iterator[list[bytes]]) -> Iterator[tuple[list[bytes], bool]]:
    """The first lines, more each time, and whether they are all that the format may be told by."""
    head: list[bytes] = []
    filled = size = 0
    for block in blocks:
        head += block
        filled += sum(map(bool, block))
        size += sum(map(len, block)) + len(block)
        yield head, filled >= SAMPLE_LINES or size > MAX_ROW
    yield head, True


def _is_evident(layout: Layout, config: Config | None) -> bool:
    """Whether a pipe has shown enough of its table to go ahead."""
    return layout.fitting > 0 and (layout.named > 0 if config else len(layout.header) > 1)
