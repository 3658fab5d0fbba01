"""Snapshots kept in Kafka, which bound the model log and serve a worker with an empty disk."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from streamnb.container import Damaged, Pieces
from streamnb.errors import Fatal, Transient
from streamnb.service.connection import Connection
from streamnb.service.log.records import CHECKPOINT, RESET, decode_pointer, encode_pointer
from streamnb.state.ledger import Pointer
from streamnb.state.snapshot import Snapshot

log = logging.getLogger(__name__)

_WRITTEN_AT_ONCE = 2 << 20


class Unrecoverable(Fatal):
    def __init__(self, connection: Connection, problem: str) -> None:
        super().__init__(
            f"The model in {connection.topics.log.topic!r} cannot be rebuilt: {problem}. "
            "Bring it back from a worker's newest snapshot with `streamnb restore SNAPSHOT`."
        )


class Overtaken(Transient):
    def __init__(self, doing: str) -> None:
        super().__init__(f"Newer checkpoints have replaced the one that was being {doing}.")


def require_not_overtaken(connection: Connection, offset: int) -> None:
    """Chunks that have gone are no damage if the log, too, has since been trimmed past here."""
    if connection.start(connection.topics.log) > offset:
        raise Overtaken("read")


def write(connection: Connection, snapshot: Snapshot, kind: bytes = CHECKPOINT) -> int:
    """Write the chunks, outside any transaction, then the pointer. Returns the pointer's offset."""
    record = encode_pointer(write_chunks(connection, snapshot))
    return connection.client.append(connection.topics.log.topic, [record], [kind], 0)[0]


def write_chunks(connection: Connection, snapshot: Snapshot) -> Pointer:
    topic, key = connection.topics.checkpoints.topic, snapshot.id.encode()
    chunks, size, checksum = _chunks(snapshot, connection.topics.piece(topic)), 0, 0
    offsets: list[int] = []
    limit = connection.topics.limits[topic]
    while some := list(islice(chunks, _WRITTEN_AT_ONCE // connection.topics.piece(topic))):
        connection.pulse()
        keys = [key] * len(some)
        offsets += connection.client.append(topic, some, keys, partition=0, record_limit=limit)
        for chunk in some:
            size, checksum = size + len(chunk), zlib.adler32(chunk, checksum)
    if connection.start(connection.topics.checkpoints) > offsets[0]:
        raise Overtaken("written")
    ledger = snapshot.ledger
    return Pointer(
        snapshot.id, offsets[0], offsets[-1], size, checksum, ledger.log.offset, ledger.lineage.era
    )


def _chunks(snapshot: Snapshot, size: int) -> Iterator[bytes]:
    rest = b""
    for piece in snapshot.encode():
        rest += piece
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if rest:
        yield rest


def load(connection: Connection, pointer: Pointer) -> Snapshot:
    """The snapshot, placed where the pointer says. Raises `Damaged`."""
    partition, key = connection.topics.checkpoints, pointer.snapshot.encode()
    if not connection.start(partition) <= pointer.first <= pointer.last < connection.end(partition):
        raise Damaged(f"its chunks are no longer in {partition.topic!r}")
    records = connection.read(partition, pointer.first, pointer.last + 1)
    chunks = (value for _, of, value in records if of == key)
    return placed(Snapshot.decode(Pieces(_checked(chunks, pointer))), pointer)


def _checked(chunks: Iterator[bytes], pointer: Pointer) -> Iterator[bytes]:
    size = checksum = 0
    for chunk in chunks:
        size, checksum = size + len(chunk), zlib.adler32(chunk, checksum)
        yield chunk
    if (size, checksum) != (pointer.size, pointer.checksum):
        raise Damaged("its chunks do not match their checksum")


def placed(snapshot: Snapshot, pointer: Pointer) -> Snapshot:
    if pointer.covers == pointer.era:  # a reset
        ledger = snapshot.ledger
        ledger.log.offset, ledger.lineage.era, ledger.checkpoints.newest = (
            pointer.covers + 1,
            pointer.era,
            pointer,
        )
    return snapshot


def newest(connection: Connection) -> Snapshot | None:
    """The newest checkpoint that can be loaded; None if the log is whole without one."""
    start, pointers = connection.start(connection.topics.log), list[Pointer]()
    for offset, key, value in connection.read(
        connection.topics.log, start, connection.end(connection.topics.log)
    ):
        if key in (CHECKPOINT, RESET):
            with suppress(Damaged):  # reported if a replica has to read past it
                pointers.append(decode_pointer(key, offset, value))
    era = max((pointer.era for pointer in pointers), default=-1)
    for pointer in reversed(pointers):
        if pointer.era == era and pointer.covers >= start:
            try:
                return load(connection, pointer)
            except Damaged as error:
                require_not_overtaken(connection, start)
                log.warning("Passing over the checkpoint at offset %d: %s", pointer.covers, error)
    if start > 0 or era >= 0:
        raise Unrecoverable(
            connection, f"the log starts at offset {start}, and has no usable checkpoint"
        )
    return None


def trim(connection: Connection, older: Pointer) -> None:
    """Delete what an older checkpoint covers. That one stays, in case the newest is damaged."""
    connection.client.delete_before(connection.topics.log, older.covers)
    if older.last < connection.end(connection.topics.checkpoints):
        connection.client.delete_before(connection.topics.checkpoints, older.first)
