"""Where to go on reading. The model log and the group's offsets can each outlive the other."""

import logging

from streamnb.errors import Fatal
from streamnb.kafka.client import Offset, Partition
from streamnb.service.connection import Connection
from streamnb.state.ledger import Ledger
from streamnb.state.progress import Position

log = logging.getLogger(__name__)

_PREFIX = "streamnb "


def note_for(ledger: Ledger) -> str:
    """The metadata of committed offsets: which log, and which era of it, has their lessons."""
    return f"{_PREFIX}{ledger.log.topic_id} {ledger.lineage.era}"


def logs_behind_offsets(connection: Connection) -> set[str]:
    offsets = connection.client.committed(connection.topics.partitions(connection.topics.consumed))
    notes = {offset.metadata for offset in offsets.values()}
    return {note.split()[1] for note in notes if note.startswith(_PREFIX)}


def divergences(connection: Connection, read: dict[Partition, Position]) -> dict[Partition, int]:
    """For each partition that has lost records which were read, the first such offset."""
    epochs = {partition: at.epoch for partition, at in read.items() if at.epoch is not None}
    ends = connection.client.epoch_ends(epochs)
    return {partition: end for partition, end in ends.items() if end < read[partition].offset}


def resume_offsets(
    connection: Connection,
    ledger: Ledger,
    partitions: list[Partition],
    committed: dict[Partition, Offset],
    accept_loss: bool,
) -> dict[Partition, int]:
    """The ledger must have caught up with the log after `committed` was looked up."""
    starts, ends = connection.client.starts(partitions), connection.client.ends(partitions)
    logged = {p: at for p in partitions if (at := ledger.progress.positions.get(str(p)))}
    found = connection.topics.found
    read = {p: at for p, at in logged.items() if at.topic_id == found[p.topic].id}
    diverged = divergences(connection, read)
    offsets = {}
    for partition in partitions:
        start, end = starts[partition], ends[partition]
        loss: str | None
        if partition in logged and partition not in read:
            offset, loss = start, "has been deleted and made anew since it was last read"
        else:
            offset = _furthest(connection, ledger, partition, committed.get(partition), start)
            loss = None
            if partition in diverged and offset == read[partition].offset:
                loss = _after_divergence(connection, partition, diverged[partition], offset)
                offset = diverged[partition]
            loss = loss or _loss(offset, start, end)
        if loss and not accept_loss:
            raise Fatal(
                f"{partition} {loss}. To go on with what it holds now, start once with "
                "`streamnb serve --accept-lost-input`."
            )
        if loss:
            log.warning("%s %s. Going on, as --accept-lost-input asks", partition, loss)
        offsets[partition] = min(max(offset, start), end)
    return offsets


def _furthest(
    connection: Connection,
    ledger: Ledger,
    partition: Partition,
    committed: Offset | None,
    start: int,
) -> int:
    """An offset that an operator has moved forward holds. One moved back would count twice."""
    known = ledger.progress.positions.get(str(partition))
    logged = known.offset if known else 0
    if committed is None or committed.offset < logged:
        if known and (committed or known.time):  # or it is just where a new group starts
            log.info("The group's offset for %s is gone or behind; the model log has it", partition)
        return logged if known else start
    if committed.offset > logged and committed.metadata == note_for(ledger):
        raise Fatal(
            f"The group has read {partition} up to offset {committed.offset}, but "
            f"{connection.topics.log.topic!r} has its lessons only up to {logged}: it has lost "
            "records. Run `streamnb restore SNAPSHOT` with the newest snapshot that any worker has."
        )
    return committed.offset


def _after_divergence(
    connection: Connection, partition: Partition, first: int, stop: int
) -> str | None:
    """Input that was read has had its effect, so only the join's own records are a loss."""
    lost = f"has lost offsets {first} to {stop - 1} after they were read"
    lost += ", as in an unclean leader election"
    if partition.topic == connection.topics.join:
        return f"{lost}, and with them pending events and labels"
    log.warning("%s %s. What they taught stays. Reading on from offset %d", partition, lost, first)
    return None


def _loss(offset: int, start: int, end: int) -> str | None:
    if offset < start:
        return f"has lost offsets {offset} to {start - 1} before they were read"
    if offset > end:
        return f"ends at offset {end}, but has been read up to {offset}"
    return None
