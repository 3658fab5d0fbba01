"""From an Arrow array to values that JSON can hold. No value depends on its neighbours."""

from collections.abc import Container
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_LARGEST_COUNT = 2**63 - 1  # infinity to a database, though in nanoseconds it is the year 2262
_TEXTS = pa.string(), pa.large_string(), pa.string_view()
_BYTES = pa.binary(), pa.large_binary(), pa.binary_view()


def values_of(array: Any, path: str, texts: Container[str]) -> list[Any]:
    """`path` is the array's field, and `texts` are the fields whose bytes have to be text."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return values_of(array.dictionary_decode(), path, texts)
    if pa.types.is_struct(kind):
        return _objects(array, path, texts)
    if pa.types.is_map(kind):
        return _maps(array, path, texts)
    if pa.types.is_nested(kind):
        return _lists(array, values_of(array.flatten(), path, texts))
    if kind in _TEXTS or kind in _BYTES:
        return _strings(array, is_text=kind in _TEXTS or path in texts)
    if pa.types.is_temporal(kind):
        return _times(array)
    return list(array.to_pylist())


def _objects(array: Any, path: str, texts: Container[str]) -> list[Any]:
    names = [field.name for field in array.type]
    members = zip(names, array.flatten(), strict=True)
    columns = [values_of(member, f"{path}.{name}", texts) for name, member in members]
    rows = zip(array.is_valid().to_pylist(), *columns, strict=True)
    return [dict(zip(names, row, strict=True)) if is_valid else None for is_valid, *row in rows]


def _maps(array: Any, path: str, texts: Container[str]) -> list[Any]:
    lists = array.cast(pa.list_(array.values.type))
    keys, items = (values_of(part, path, texts) for part in lists.flatten().flatten())
    maps = _lists(lists, list(zip(keys, items, strict=True)))
    if pa.types.is_nested(array.type.key_type):  # no object has such keys, so they stay pairs
        return maps
    return [None if pairs is None else dict(pairs) for pairs in maps]


def _lists(array: Any, items: list[Any]) -> list[Any]:
    remaining = iter(items)
    lengths = pc.list_value_length(array).to_pylist()
    return [None if length is None else list(islice(remaining, length)) for length in lengths]


def _strings(array: Any, is_text: bool) -> list[Any]:
    """Hive and Impala store text as plain bytes."""
    try:
        return list(array.cast(pa.large_string()).to_pylist())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        cells = array.cast(pa.large_binary()).to_pylist()
        return [None if cell is None else _decoded(cell, is_text) for cell in cells]


def _decoded(cell: bytes, is_text: bool) -> str | bytes:
    """JSON's encoder refuses the surrogates of damaged text, and writes bytes in Base64."""
    try:
        return cell.decode(errors="surrogateescape" if is_text else "strict")
    except UnicodeDecodeError:
        return cell


def _times(array: Any) -> list[Any]:
    """To the microsecond, which is as fine as Python's go."""
    kind = array.type
    if pa.types.is_time(kind):
        return list(array.cast(pa.time64("us"), safe=False).to_pylist())
    if pa.types.is_date(kind):
        days = array.cast(pa.date32(), safe=False).cast(pa.int32()).to_pylist()
        return [_moment(date(1970, 1, 1), count, 86_400 * 10**9) for count in days]
    counts, unit = array.cast(pa.int64()).to_pylist(), _NANOSECONDS[kind.unit]
    if pa.types.is_duration(kind):
        return [count and count * unit / 10**9 for count in counts]
    epoch = datetime(1970, 1, 1, tzinfo=UTC if kind.tz else None)
    return [_moment(epoch, count, unit) for count in counts]


def _moment(epoch: date, count: int | None, nanoseconds: int) -> date | str | None:
    """Databases write infinity as the largest count, or as a time outside the years 1 to 9999."""
    if count is None:
        return None
    if abs(count) < _LARGEST_COUNT:
        with suppress(OverflowError):
            return epoch + timedelta(microseconds=count * nanoseconds // 1000)
    return "infinity" if count > 0 else "-infinity"
