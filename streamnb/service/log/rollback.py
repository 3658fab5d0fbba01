"""Making a snapshot the model of the whole group: a seed, a rollback, or a rescue."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.kafka.client import OutOfRange
from streamnb.kafka.connect import connect
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.agreement import others_run
from streamnb.service.log.records import RESET, SEED, TenantChange, fingerprint
from streamnb.service.log.replica import Replica
from streamnb.service.log.tenants import announce
from streamnb.service.positions import logs_behind_offsets
from streamnb.service.topics import prepare
from streamnb.state.ledger import Agreement, Ledger, Lineage, LogPosition
from streamnb.state.progress import Position, Progress, digest_of
from streamnb.state.snapshot import Snapshot

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRIES = 5


class Restored(NamedTuple):
    examples: int
    missing: dict[str, tuple[int, int]]
    """For each partition, the offsets that have been read but whose lessons the model lacks."""
    repeated: list[str]
    """Partitions that go on from the snapshot's offset, as Kafka knows no later one."""


def persistently(config: Config, action: Callable[[Connection], T]) -> T:
    """Running workers may trim the checkpoint, or the part of the log, that a try has in hand."""

    def attempt() -> T:
        with closing(connect(config)) as client:
            return action(Connection(client, prepare(client, config)))

    for _ in range(_RETRIES):
        try:
            return attempt()
        except (checkpoints.Overtaken, OutOfRange) as error:
            log.warning("%s Trying again", error)
    return attempt()


def restore_persistently(config: Config, snapshot: Snapshot) -> Restored:
    return persistently(config, lambda connection: restore(connection, snapshot))


def restore(connection: Connection, snapshot: Snapshot) -> Restored:
    """Reset the group to a snapshot, whether or not the model log can still be read.

    A label field that the config lacks is left out, once the group has given it up.
    """
    settings = Settings.of(connection.topics.config)
    with (
        suppress(checkpoints.Unrecoverable),
        closing(Replica(connection, checkpoints.newest(connection))) as replica,
    ):
        replica.catch_up()
        _require_no_other_settings(connection, replica)
        erased = dict(replica.ledger.lineage.erased)
        wanted = snapshot.for_label_fields(settings, replica.models.learned)
        restored = reset(connection, wanted, replica)
        _repeat_erasures(connection, snapshot, replica, erased)
        return restored
    return reset(connection, snapshot.for_label_fields(settings), None)


def _repeat_erasures(
    connection: Connection, snapshot: Snapshot, replica: Replica, known: dict[str, float]
) -> None:
    """The reset has undone any that came while it was being written."""
    replica.catch_up()
    lineage = replica.ledger.lineage
    for tenant in sorted({key.tenant for key in snapshot.parts}):
        digest = digest_of(tenant)
        if lineage.erased.get(digest) != known.get(digest) and digest in lineage.erasures:
            erasures = lineage.erasures[digest]
            announce(connection, TenantChange(tenant, time.time(), erasures=erasures))


def _require_no_other_settings(connection: Connection, replica: Replica) -> None:
    """The reset brings this config's settings, which would end workers that have others."""
    if replica.agrees:
        return
    log.info("The group last ran with other settings than this config's")
    running = others_run(connection)
    replica.catch_up()  # one with this config may have started meanwhile
    if running and not replica.agrees:
        raise Fatal(
            "The running workers have other features or learning settings than this config, so "
            "nothing was restored. To go back to this config too, stop them all first. To keep "
            "theirs, run `restore` with their config."
        )


def reset(
    connection: Connection, snapshot: Snapshot, replica: Replica | None, kind: bytes = RESET
) -> Restored:
    """The model goes back, under this config's settings. The group's place in the input stays."""
    now = replica.ledger if replica else Ledger()
    snapshot = _without_erased(snapshot, now.lineage)
    topics, old = connection.topics, snapshot.ledger
    connection.migrate(old)
    settings, replaced = Settings.of(topics.config), []
    if replica and now.agreement.number:
        settings = settings.after(replica.logged)
        replaced = [] if replica.agrees else [fingerprint(replica.settings)]
    models = snapshot.models(settings)
    lost = {old.log.topic_id, *now.lineage.replaces, *logs_behind_offsets(connection)} - {
        "",
        topics.log_id,
    }
    if old.log.topic_id == topics.log_id and old.log.offset > connection.end(topics.log):
        lost.add(old.log.topic_id)
    read = _positions(connection, now)
    positions = {
        name: position
        for name, position in old.progress.positions.items()
        if any(position.topic_id == topic.id for topic in topics.found.values())
    }
    agreement = Agreement(
        number=now.agreement.number + len(replaced) or 1,
        superseded=now.agreement.superseded + replaced,
        join_partitions=old.agreement.join_partitions | now.agreement.join_partitions,
    )
    lineage = Lineage(
        origin=snapshot.id,
        replaces=sorted(lost),
        erased=old.lineage.erased | now.lineage.erased,
        erasures=now.lineage.erasures,
    )
    ledger = Ledger(
        log=LogPosition(topics.cluster, topics.log_id),
        lineage=lineage,
        agreement=agreement,
        progress=Progress(positions | read, old.progress.joined, old.progress.restored),
        rows=old.rows,
    )
    anew = replace(Snapshot.of_all(models, ledger), settings=settings)  # with the group's keys
    if kind == SEED:  # the service's figures are of its own predictions
        anew.parts = {key: part.unjudged() for key, part in anew.parts.items()}
    checkpoints.write(connection, anew, kind)
    if replica:
        replica.written = anew
    read |= _positions(connection, now)  # running workers have gone on meanwhile
    starts = {name: position.offset for name, position in positions.items()}
    missing = {name: (starts.get(name, 0), position.offset) for name, position in read.items()}
    missing = {name: span for name, span in sorted(missing.items()) if span[0] < span[1]}
    return Restored(models.examples, missing, sorted(positions.keys() - read.keys()))


def _without_erased(snapshot: Snapshot, lineage: Lineage) -> Snapshot:
    """A rollback undoes no erasure. A snapshot from files can tell its age only by the clock."""
    since = -math.inf if snapshot.ledger.log.topic_id else snapshot.created
    erased = {digest: at for digest, at in lineage.erased.items() if at > since}
    rest = snapshot.without(erased) or snapshot
    if gone := {key.tenant for key in snapshot.parts.keys() - rest.parts.keys()}:
        log.warning(
            "Leaving out %d of the snapshot's tenants, which have been erased since. "
            "`streamnb restore --tenant` brings one back",
            len(gone),
        )
    return rest


def _positions(connection: Connection, ledger: Ledger) -> dict[str, Position]:
    """How far the group has read, by the log or by its committed offsets."""
    positions, topics = dict(ledger.progress.positions), connection.topics
    for partition, committed in connection.client.committed(
        topics.partitions(topics.consumed)
    ).items():
        known = positions.get(str(partition))
        if known is None or known.offset < committed.offset:
            positions[str(partition)] = Position(topics.found[partition.topic].id, committed.offset)
    return positions
