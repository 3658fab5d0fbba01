"""The kinds of record in the join topic, told apart by their keys.

A value is a version byte, then a MessagePack array compressed with zstd.

    arrivals   events and labels, sent to the partition of their id
    tick       how far the group has read its input
    erase      a tenant whose events and labels are to be forgotten
    changes    what the partition's owner made of those: the durable copy of its store
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from streamnb.compiled.arrays import Ints, bounds_of
from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.container import VERSION, require_version
from streamnb.errors import Fatal
from streamnb.join.arrivals import Arrivals
from streamnb.join.payloads import Reader
from streamnb.join.records import RECORD
from streamnb.join.store import Change
from streamnb.service.outbox import Send
from streamnb.service.topics import Topics
from streamnb.state.format_2 import join as older

ARRIVALS, TICK, ERASE, CHANGES = b"arrivals", b"tick", b"erase", b"changes"


class Tick(NamedTuple):
    watermark: float
    """The time up to which the input has been read, by its timestamps."""
    progress: float = -np.inf
    """All that was delivered before this time has been read, whatever its timestamps."""


def room_for_arrival(topics: Topics) -> int:
    """The most bytes of one payload. Each target adds a record and a forecast."""
    config = topics.config
    beside = len(config.events.targets) * (1024 + 16 * config.model.max_classes)
    return _with_slack(topics.room(topics.join)) - beside


def repartition(topics: Topics, arrivals: Arrivals, partitions: int) -> list[Send]:
    names = Reader(arrivals.payloads).rows("name")
    numbers = np.fromiter(map(zlib.crc32, names), np.int64, len(names)) % partitions
    beside = np.bincount(arrivals.rows, arrivals.forecasts.sizes + RECORD.itemsize + 24, len(names))
    sizes, sends = arrivals.payloads.sizes + beside.astype(np.int64), []
    for number in np.unique(numbers[arrivals.rows]).tolist():
        rows = np.flatnonzero((numbers == number) & (beside > 0))
        pieces = [_flat(arrivals.take(rows[piece])) for piece in _pieces(topics, sizes[rows])]
        sends.append(encode(topics, number, ARRIVALS, pieces))
    return sends


def encode_changes(topics: Topics, partition: int, changes: Sequence[Change]) -> Send:
    packed = [msgspec.Raw(msgspec.msgpack.encode(change)) for change in changes]
    pieces = _pieces(topics, np.fromiter(map(len, packed), np.int64))
    return encode(topics, partition, CHANGES, [packed[piece] for piece in pieces])


def encode(topics: Topics, partition: int, kind: bytes, arrays: Sequence[Sequence[Any]]) -> Send:
    """A record for each array."""
    values = [bytes([VERSION]) + zstandard.compress(msgspec.msgpack.encode(a), 1) for a in arrays]
    return Send(topics.join, values, [kind] * len(values), partition=partition)


def arrivals_in(value: bytes, config: Config) -> Arrivals:
    with _opened(value) as (version, packed):
        if version < VERSION:
            return older.migrate_arrivals(version, packed, config)
        parts = msgspec.msgpack.decode(packed, type=list[bytearray])
        sizes, payloads, records, rows, forecast_sizes, forecasts = parts
        return Arrivals(
            _ragged(sizes, payloads),
            np.frombuffer(records, RECORD),
            np.frombuffer(rows, "<i8"),
            _ragged(forecast_sizes, forecasts),
        )


def changes_in(value: bytes, offset: int, config: Config) -> list[Change]:
    with _opened(value) as (version, packed):
        if version < VERSION:
            return older.migrate_changes(version, packed, offset, config)
        return msgspec.msgpack.decode(packed, type=list[Change])


def tick_in(value: bytes) -> Tick:
    with _opened(value) as (_, packed):
        return msgspec.msgpack.decode(packed, type=Tick)


def tenants_in(value: bytes) -> list[str]:
    with _opened(value) as (_, packed):
        return msgspec.msgpack.decode(packed, type=list[str])


def unpacked_size(value: bytes | None) -> int:
    """Zero for a foreign record, which is reported when it is decoded."""
    try:
        return zstandard.frame_content_size(memoryview(value or b"")[1:])
    except zstandard.ZstdError:
        return 0


def _with_slack(room: int) -> int:
    """Compression makes some bytes a little longer."""
    return room * 15 // 16


def _pieces(topics: Topics, sizes: Ints) -> Iterator[slice]:
    """As few runs of these items as fit into a record each."""
    bounds, room, start = bounds_of(sizes), _with_slack(topics.piece(topics.join)), 0
    while start < len(sizes):
        stop = max(int(bounds.searchsorted(bounds[start] + room, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


def _flat(arrivals: Arrivals) -> list[memoryview]:
    payloads, records, rows, forecasts = arrivals
    arrays = payloads.sizes, payloads.data, records, rows, forecasts.sizes, forecasts.data
    return [array.view(np.uint8).data for array in arrays]


def _ragged(sizes: bytearray, data: bytearray) -> Ragged:
    return Ragged(bounds_of(np.frombuffer(sizes, "<i8")), np.frombuffer(data, np.uint8))


@contextmanager
def _opened(value: bytes) -> Iterator[tuple[int, bytes]]:
    try:
        require_version(value[0])
        yield value[0], zstandard.decompress(value[1:])
    except (msgspec.DecodeError, zstandard.ZstdError, IndexError, TypeError, ValueError):
        raise Fatal(
            "The join topic holds a record that streamnb did not write. Delete the topic, which "
            "gives up the pending events, and start once with --accept-lost-input."
        ) from None
