"""Making a snapshot the model of the whole group: a seed, a rollback, or a rescue."""

from contextlib import closing, suppress
from typing import NamedTuple

from streamnb.model.settings import Settings
from streamnb.service import checkpoints
from streamnb.service.link import Link
from streamnb.service.log_records import RESET
from streamnb.service.positions import logs_behind_offsets
from streamnb.service.replica import Replica
from streamnb.state.ledger import Ledger, Position
from streamnb.state.snapshot import Snapshot


class Restored(NamedTuple):
    examples: int
    missing: dict[str, tuple[int, int]]
    """For each partition, the offsets that have been read but whose lessons the model lacks."""
    repeated: list[str]
    """Partitions that go on from the snapshot's offset, as Kafka knows no later one."""


def restore(link: Link, snapshot: Snapshot) -> Restored:
    """Reset the group to a snapshot, whether or not the model log can still be read."""
    with (
        suppress(checkpoints.Unrecoverable),
        closing(Replica(link, checkpoints.newest(link))) as replica,
    ):
        replica.catch_up()
        return reset(link, snapshot, replica)
    return reset(link, snapshot, None)


def reset(link: Link, snapshot: Snapshot, replica: Replica | None, kind: bytes = RESET) -> Restored:
    """The model goes back. The group's settings and its place in the input do not."""
    topics, old = link.topics, snapshot.ledger
    now = replica.ledger if replica else Ledger()
    settings = (
        replica.model.settings if replica and now.settings_number else Settings.of(topics.config)
    )
    model = snapshot.model(settings)
    lost = {old.log, *now.replaces, *logs_behind_offsets(link)} - {"", topics.log_id}
    if old.log == topics.log_id and old.offset > link.end(topics.log):
        lost.add(old.log)
    read = _positions(link, now)
    positions = {
        name: position
        for name, position in old.positions.items()
        if any(position.topic_id == topic.id for topic in topics.found.values())
    }
    ledger = Ledger(
        cluster=topics.cluster,
        log=topics.log_id,
        origin=snapshot.id,
        replaces=sorted(lost),
        settings_number=now.settings_number or 1,
        superseded=now.superseded,
        positions=positions | read,
        join_partitions=old.join_partitions | now.join_partitions,
        joined=old.joined,
        named=set(model.bayes.classes.keys),
    )
    checkpoints.write(link, Snapshot.of(model, ledger), kind)
    read |= _positions(link, now)  # running workers have gone on meanwhile
    starts = {name: position.offset for name, position in positions.items()}
    missing = {name: (starts.get(name, 0), position.offset) for name, position in read.items()}
    missing = {name: span for name, span in sorted(missing.items()) if span[0] < span[1]}
    return Restored(model.bayes.examples, missing, sorted(positions.keys() - read.keys()))


def _positions(link: Link, ledger: Ledger) -> dict[str, Position]:
    """How far the group has read, by the log or by its committed offsets."""
    positions, topics = dict(ledger.positions), link.topics
    for partition, committed in link.client.committed(topics.partitions(topics.consumed)).items():
        known = positions.get(str(partition))
        if known is None or known.offset < committed.offset:
            positions[str(partition)] = Position(topics.found[partition.topic].id, committed.offset)
    return positions
