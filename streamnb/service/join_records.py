"""The three kinds of record in the join topic, told apart by their keys.

A value is a version byte, then a MessagePack array compressed with zstd.

    arrivals   events and labels, sent to the partition of their id
    tick       a time up to which all the input has been read
    changes    what the partition's owner made of those: the durable copy of what is pending
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec
import zstandard

from streamnb.errors import Fatal
from streamnb.labels.records import Arrival
from streamnb.service.outbox import Send
from streamnb.service.topics import Topics
from streamnb.state.container import VERSION, require_version

T = TypeVar("T")
ARRIVALS, TICK, CHANGES = b"arrivals", b"tick", b"changes"


def room(topics: Topics) -> int:
    """The most that one id may hold, beside its scores, its labels and their history."""
    return topics.room(topics.join) * 15 // 16 - 32_768 - 16 * topics.config.model.max_classes


def repartition(topics: Topics, arrivals: Iterable[Arrival], partitions: int) -> list[Send]:
    shares: defaultdict[int, list[Arrival]] = defaultdict(list)
    for arrival in arrivals:
        shares[zlib.crc32(arrival.id.encode()) % partitions].append(arrival)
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


def decode(value: bytes, items: type[list[T]]) -> list[T]:
    require_version(value[0])
    try:
        return msgspec.msgpack.decode(zstandard.decompress(value[1:]), type=items)
    except (msgspec.DecodeError, zstandard.ZstdError):
        raise Fatal(
            "The join topic holds a record that streamnb did not write. Delete the topic, which "
            "gives up the pending events, and start once with --accept-lost-input."
        ) from None
