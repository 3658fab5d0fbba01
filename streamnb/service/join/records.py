"""The three kinds of record in the join topic, told apart by their keys.

A value is a version byte, then a MessagePack array compressed with zstd.

    arrivals   events and labels, sent to the partition of their id
    tick       a time up to which all the input has been read
    changes    what the partition's owner made of those: the durable copy of what is pending
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec
import zstandard

from streamnb.container import VERSION, require_version
from streamnb.errors import Fatal
from streamnb.pipeline.join.pending import Change
from streamnb.pipeline.join.records import Arrival
from streamnb.service.outbox import Send
from streamnb.service.topics import Topics
from streamnb.state.format_1.join import migrate_arrival, migrate_change

T = TypeVar("T")
ARRIVALS, TICK, CHANGES = b"arrivals", b"tick", b"changes"


def room_for_entry(topics: Topics) -> int:
    return topics.room(topics.join) * 15 // 16 - 4096


def room_for_arrival(topics: Topics) -> int:
    """The most that one record may bring, beside its forecast, a label and their history."""
    return room_for_entry(topics) - 28_672 - 16 * topics.config.model.max_classes


def repartition(
    topics: Topics, arrivals: Iterable[tuple[Arrival, bytes]], partitions: int
) -> list[Send]:
    """Each arrival comes with its forecast."""
    shares: defaultdict[int, list[tuple[Arrival, bytes]]] = defaultdict(list)
    for item in arrivals:
        shares[zlib.crc32(item[0].id.encode()) % partitions].append(item)
    return [encode(topics, number, ARRIVALS, share) for number, share in shares.items()]


def encode(topics: Topics, partition: int, kind: bytes, items: Sequence[object]) -> Send:
    """As few records as hold the items."""
    groups: list[list[msgspec.Raw]] = []
    left = 0
    for item in map(msgspec.msgpack.encode, items):
        if len(item) > left:
            groups.append([])
            left = topics.piece(topics.join) * 15 // 16
        groups[-1].append(msgspec.Raw(item))
        left -= len(item)
    values = [bytes([VERSION]) + zstandard.compress(msgspec.msgpack.encode(g), 1) for g in groups]
    return Send(topics.join, values, [kind] * len(values), partition=partition)


def arrivals_in(value: bytes) -> list[tuple[Arrival, bytes]]:
    return _decode(value, list[tuple[Arrival, bytes]], migrate_arrival)


def changes_in(value: bytes) -> list[Change]:
    return _decode(value, list[Change], migrate_change)


def time_in(value: bytes) -> float:
    (time,) = _decode(value, list[float], float)
    return time


def unpacked_size(value: bytes | None) -> int:
    """Zero for a foreign record, which is reported when it is decoded."""
    try:
        return zstandard.frame_content_size(memoryview(value or b"")[1:])
    except zstandard.ZstdError:
        return 0


def _decode(value: bytes, items: type[list[T]], migrate: Callable[[Any], T]) -> list[T]:
    require_version(value[0])
    try:
        packed = zstandard.decompress(value[1:])
        if value[0] == 1:
            return list(map(migrate, msgspec.msgpack.decode(packed)))
        return msgspec.msgpack.decode(packed, type=items)
    except (msgspec.DecodeError, zstandard.ZstdError, TypeError, ValueError):
        raise Fatal(
            "The join topic holds a record that streamnb did not write. Delete the topic, which "
            "gives up the pending events, and start once with --accept-lost-input."
        ) from None
