"""Parquet, a batch at a time. Its values have types, so its rows become JSON."""

import os
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.files.names import column_keys, fields_by_kind
from streamnb.files.parquet_values import values_of
from streamnb.files.rows import MAX_ROW, Rows, too_large
from streamnb.files.source import BLOCK, OnProgress

_MOST_ROWS = 4096
# Each value of this encoding reuses the start of the last, so nothing tells their size in advance.
_PREFIXED, _MOST_PREFIXED_ROWS = "DELTA_BYTE_ARRAY", 128
_VALUE_BYTES = 8  # what a value takes once unpacked, besides any text
# Far above MAX_ROW, since a row's size is judged by the longest values of its row group.
_MOST_UNPACKED = 256 << 20
_encode = msgspec.json.Encoder(decimal_format="number").encode


def read_parquet(
    file: IO[bytes], config: Config | None, all_columns: bool, progress: OnProgress | None
) -> Iterator[Rows]:
    size, done = file.seek(0, os.SEEK_END), 0
    texts = fields_by_kind(config)["text"] | set(config.events.targets if config else ())
    try:
        table = _Table(file)
        keys = _keys(table.names, config)
        used = [name for name in keys if all_columns or not config or _is_used(keys[name], config)]
        for batch in table.batches(used):
            names = [keys[name] for name in batch.schema.names]
            columns = map(partial(values_of, texts=texts), batch.columns, names)
            rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
            yield Rows(list(range(done + 1, done + len(rows) + 1)), list(map(_as_json, rows)))
            done += len(batch)
            if progress:
                progress(size * done // table.metadata.num_rows)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        complaint = str(error).partition("\n")[0].rstrip(".")
        raise Fatal(f"the Parquet data cannot be read from row {done + 1} ({complaint}).") from None


class _Table:
    """Hands out fewer rows at a time where they are large, however small they are on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        open_file = partial(pq.ParquetFile, file, buffer_size=BLOCK, pre_buffer=False)
        # In nanoseconds, Spark's and Hive's times would wrap around: 9999-12-31 to 1816.
        self._file = open_file(coerce_int96_timestamp_unit="us")
        self.metadata = self._file.metadata
        self.names: list[str] = self._file.schema_arrow.names
        self._leaves: list[list[str]] = self._file.reader.column_paths
        self._packed = open_file(
            metadata=self.metadata,
            read_dictionary=range(len(self._leaves)),
            arrow_extensions_enabled=False,
        )

    def batches(self, names: list[str]) -> Iterator[Any]:
        wanted = set(names)
        leaves = [leaf for leaf, path in enumerate(self._leaves) if path[0] in wanted]
        for group in range(self.metadata.num_row_groups):
            row_size = sum(self._unpacked_size(group, leaf) for leaf in leaves)
            chunks = map(self.metadata.row_group(group).column, leaves)
            is_prefixed = any(_PREFIXED in chunk.encodings for chunk in chunks)
            most = _MOST_PREFIXED_ROWS if is_prefixed else _MOST_ROWS
            rows = min(most, 1 + MAX_ROW // (row_size + 1))
            yield from self._file.reader.iter_batches(rows, [group], leaves, use_threads=False)

    def _unpacked_size(self, group: int, leaf: int) -> int:
        """The bytes that a row may have in this column. A repeated value is stored only once."""
        rows = self.metadata.row_group(group)
        chunk = rows.column(leaf)
        has_dictionary = chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        value_size = self._longest_in_dictionary(group, leaf) if has_dictionary else 0
        value_size += self.metadata.schema.column(leaf).length + _VALUE_BYTES
        size = chunk.total_uncompressed_size + chunk.num_values * value_size
        size //= max(rows.num_rows, 1)
        if size > _MOST_UNPACKED:
            raise Fatal(
                f"a row of the column {self._leaves[leaf][0]!r} could unpack to more than "
                f"{_MOST_UNPACKED >> 20} MiB. Save the file without that column."
            )
        return int(size)

    def _longest_in_dictionary(self, group: int, leaf: int) -> int:
        """Read in its packed form, the first row brings the whole dictionary with it."""
        first = next(self._packed.reader.iter_batches(1, [group], [leaf], use_threads=False), None)
        if first is None:
            return 0
        array = first.column(0)
        while pa.types.is_nested(array.type):
            array = array.field(0) if pa.types.is_struct(array.type) else array.values
        if not pa.types.is_dictionary(array.type):  # decimals, which are short
            return 0
        return int(pc.max(pc.binary_length(array.dictionary)).as_py() or 0)


def _as_json(row: dict[str, Any]) -> bytes | BadEvent:
    try:
        line = _encode(row)
    except TypeError as error:
        return BadEvent(Reason.WRONG_TYPE, f"the row cannot be written as JSON: {error}")
    except UnicodeEncodeError:
        return BadEvent(Reason.INVALID_UTF8, "the row has text that is not UTF-8")
    return line if len(line) <= MAX_ROW else too_large()


def _keys(names: list[str], config: Config | None) -> dict[str, str]:
    """By column. They match as in any table, but a field may also lie within a column."""
    heads = tuple(f"{name}." for name in names)
    wanted = config.fields if config else []
    inner = [field for field in wanted if field.startswith(heads) and field not in names]
    return dict(zip(names, column_keys([*names, *inner], config), strict=False))


def _is_used(key: str, config: Config) -> bool:
    return any(field == key or field.startswith(f"{key}.") for field in config.fields)
