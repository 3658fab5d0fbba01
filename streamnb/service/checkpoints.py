"""Snapshots kept in Kafka, which bound the model log and serve a worker with an empty disk."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from streamnb.errors import Fatal, Transient
from streamnb.service.link import Link
from streamnb.service.log_records import CHECKPOINT, RESET, decode_pointer, encode_pointer
from streamnb.state.container import Damaged
from streamnb.state.ledger import Pointer
from streamnb.state.snapshot import Snapshot

log = logging.getLogger(__name__)


class Unrecoverable(Fatal):
    def __init__(self, link: Link, problem: str) -> None:
        super().__init__(
            f"The model in {link.topics.log.topic!r} cannot be rebuilt: {problem}. Bring it back "
            "from a worker's newest snapshot with `streamnb restore SNAPSHOT`."
        )


def require_not_overtaken(link: Link, offset: int) -> None:
    """Chunks that have gone are no damage if the log, too, has since been trimmed past here."""
    if link.start(link.topics.log) > offset:
        raise Transient("Newer checkpoints have replaced the one that was being read.")


def write(link: Link, snapshot: Snapshot, kind: bytes = CHECKPOINT) -> int:
    """Write the chunks, outside any transaction, then the pointer. Returns the pointer's offset."""
    topic, key = link.topics.checkpoints.topic, snapshot.id.encode()
    chunks, size, checksum = _chunks(snapshot, link.topics.piece(topic)), 0, 0
    offsets: list[int] = []
    while some := list(islice(chunks, 16)):
        link.pulse()
        offsets += link.client.append(topic, some, [key] * len(some), partition=0)
        for chunk in some:
            size, checksum = size + len(chunk), zlib.adler32(chunk, checksum)
    if link.start(link.topics.checkpoints) > offsets[0]:
        raise Transient("Newer checkpoints have replaced the one that was being written.")
    ledger = snapshot.ledger
    pointer = Pointer(
        snapshot.id, offsets[0], offsets[-1], size, checksum, ledger.offset, ledger.era
    )
    return link.client.append(link.topics.log.topic, [encode_pointer(pointer)], [kind], 0)[0]


def _chunks(snapshot: Snapshot, size: int) -> Iterator[bytes]:
    rest = b""
    for piece in snapshot.encode():
        rest += piece
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if rest:
        yield rest


def load(link: Link, pointer: Pointer) -> Snapshot:
    """The snapshot, placed where the pointer says. Raises `Damaged`."""
    partition, key = link.topics.checkpoints, pointer.snapshot.encode()
    if not link.start(partition) <= pointer.first <= pointer.last < link.end(partition):
        raise Damaged(f"its chunks are no longer in {partition.topic!r}")
    records = link.read(partition, pointer.first, pointer.last + 1)
    data = b"".join(value for _, of, value in records if of == key)
    if (len(data), zlib.adler32(data, 0)) != (pointer.size, pointer.checksum):
        raise Damaged("its chunks do not match their checksum")
    snapshot = Snapshot.decode(data)
    if pointer.covers == pointer.era:  # a reset
        ledger = snapshot.ledger
        ledger.offset, ledger.era, ledger.checkpoint = pointer.covers + 1, pointer.era, pointer
    return snapshot


def newest(link: Link) -> Snapshot | None:
    """The newest checkpoint that can be loaded; None if the log is whole without one."""
    start, pointers = link.start(link.topics.log), list[Pointer]()
    for offset, key, value in link.read(link.topics.log, start, link.end(link.topics.log)):
        if key in (CHECKPOINT, RESET):
            with suppress(Damaged):  # reported if a replica has to read past it
                pointers.append(decode_pointer(key, offset, value))
    era = max((pointer.era for pointer in pointers), default=-1)
    for pointer in reversed(pointers):
        if pointer.era == era and pointer.covers >= start:
            try:
                return load(link, pointer)
            except Damaged as error:
                require_not_overtaken(link, start)
                log.warning("Passing over the checkpoint at offset %d: %s", pointer.covers, error)
    if start > 0 or era >= 0:
        raise Unrecoverable(link, f"the log starts at offset {start}, and has no usable checkpoint")
    return None


def trim(link: Link, older: Pointer) -> None:
    """Delete what an older checkpoint covers. That one stays, in case the newest is damaged."""
    link.client.delete_before(link.topics.log, older.covers)
    if older.last < link.end(link.topics.checkpoints):
        link.client.delete_before(link.topics.checkpoints, older.first)
