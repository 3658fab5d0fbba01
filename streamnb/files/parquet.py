"""Parquet, a batch at a time. Its values have types, so its rows become JSON."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import msgspec

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files.names import column_keys
from streamnb.files.rows import MAX_ROW, Rows, too_large
from streamnb.files.source import BLOCK, Progress

PARQUET = b"PAR1\x15"
_MOST_ROWS = 4096
_encode = msgspec.json.Encoder(decimal_format="number").encode


def read_parquet(
    file: IO[bytes], config: Config | None, progress: Progress | None
) -> Iterator[Rows]:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise Fatal(
            'reading Parquet needs pyarrow. In your clone, run: pip install ".[parquet]"'
        ) from None
    size, done = file.seek(0, os.SEEK_END), 0
    try:
        # In nanoseconds, Spark's and Hive's times would wrap around: 9999-12-31 to 1816.
        table = pq.ParquetFile(
            file, buffer_size=BLOCK, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        keys = _keys(table.schema_arrow.names, config)
        schema = pa.schema(map(_readable, table.schema_arrow))
        for batch in table.iter_batches(_batch_rows(table.metadata), use_threads=False):
            columns = map(_values, batch.cast(schema, safe=False).columns)
            rows = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
            yield Rows(list(range(done + 1, done + len(rows) + 1)), list(map(_as_json, rows)))
            done += len(batch)
            if progress:
                progress(size * done // table.metadata.num_rows)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        complaint = str(error).partition("\n")[0].rstrip(".")
        raise Fatal(f"the Parquet data cannot be read from row {done + 1} ({complaint}).") from None


def _as_json(row: dict[str, Any]) -> bytes | BadEvent:
    try:
        line = _encode(row)
    except TypeError as error:
        return BadEvent(Reason.WRONG_TYPE, f"the row cannot be written as JSON: {error}")
    return line if len(line) <= MAX_ROW else too_large()


def _keys(names: list[str], config: Config | None) -> list[str]:
    """As in any table, but a field may also lie within a column."""
    heads = tuple(f"{name}." for name in names)
    wanted = config.fields if config else []
    inner = [field for field in wanted if field.startswith(heads) and field not in names]
    return column_keys([*names, *inner], config)[: len(names)]


def _batch_rows(metadata: Any) -> int:
    """Fewer where rows are large."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_size = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
    return int(min(_MOST_ROWS, 1 + MAX_ROW // (row_size + 1)))


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_duration(column.type):
        return [count and count / 1e6 for count in column.cast(pa.int64()).to_pylist()]
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return list(map(_moment, column))
    return list(_as_text(column).to_pylist(maps_as_pydicts="lossy"))


def _moment(cell: Any) -> Any:
    """Databases write infinity as a time outside the years 1 to 9999."""
    try:
        return cell.as_py()
    except OverflowError:
        return "infinity" if cell.value > 0 else "-infinity"


def _as_text(column: Any) -> Any:
    """Hive and Impala store text as plain bytes. Other bytes end up in base64."""
    import pyarrow as pa

    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.large_string())
    return column


def _readable(field: Any) -> Any:
    """The field with its times in microseconds, which is as fine as Python's go."""
    import pyarrow as pa

    kind = field.type
    if pa.types.is_timestamp(kind):
        kind = pa.timestamp("us", kind.tz and "UTC")
    elif pa.types.is_duration(kind):
        kind = pa.duration("us")
    elif pa.types.is_time64(kind):
        kind = pa.time64("us")
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_readable, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(kind.key_field, _readable(kind.item_field))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = pa.large_list(_readable(kind.value_field))
    return field.with_type(kind)
