"""The one restart path: a snapshot or a checkpoint, then the rest of the model log."""

import logging
from contextlib import closing
from pathlib import Path

from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.service.connection import Connection
from streamnb.service.log import checkpoints
from streamnb.service.log.agreement import agree, learned_fields
from streamnb.service.log.records import SEED, mark_of
from streamnb.service.log.replica import Replica
from streamnb.service.log.rollback import reset
from streamnb.service.positions import logs_behind_offsets
from streamnb.state.format_1.topic_ids import earlier_ids_of_the_log
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store

log = logging.getLogger(__name__)

_AHEAD = "is ahead of {!r}, which has lost its newest records"


def recover(connection: Connection, store: Store) -> Replica:
    """A replica that has caught up with the log, under this worker's settings."""
    path, snapshot = store.newest() or (store.folder, None)
    replica, continued, mismatch = _load(connection, snapshot)
    source = str(path) if continued else "Kafka"
    if snapshot and _seeds(connection, snapshot, replica):
        reset(connection, snapshot, replica, SEED)
        replica.catch_up()
        source = f"{path}, which seeds the service"
    _refuse_foreign(connection, replica, path, snapshot, mismatch)
    agree(connection, replica)
    if examples := replica.models.examples:
        log.info("Restored a model of %s examples from %s", f"{examples:,}", source)
    elif snapshot is None and store.paths():
        log.warning("No snapshot in %s is whole, and the model log is empty", path)
    else:
        log.info("Starting with an empty model")
    return replica


def rehearse(connection: Connection, store: Store) -> None:
    """Raise the `Fatal` that `recover` would for state that does not fit. It writes nothing."""
    path, snapshot = store.newest() or (store.folder, None)
    replica, _, mismatch = _load(connection, snapshot)
    with closing(replica):
        if not (snapshot and _seeds(connection, snapshot, replica)):
            _refuse_foreign(connection, replica, path, snapshot, mismatch)
        Settings.of(connection.topics.config).check_follows(replica.logged, learned_fields(replica))


def _load(connection: Connection, snapshot: Snapshot | None) -> tuple[Replica, bool, str | None]:
    """The group's model, whether it came by way of the snapshot, and why that does not fit."""
    mismatch = _mismatch(connection, snapshot) if snapshot else None
    if snapshot and not mismatch and (replica := _continued(connection, snapshot)):
        if not replica.ledger.log.ahead:
            return replica, True, None
        replica.close()  # it has lessons that were committed, and never came
        mismatch = _AHEAD.format(connection.topics.log.topic)
    replica = Replica(connection, checkpoints.newest(connection))
    replica.catch_up()
    return replica, False, mismatch


def _orphaned(connection: Connection, replica: Replica) -> bool:
    """Whether the group's offsets belong to a log that is lost."""
    known = {connection.topics.log_id, *replica.ledger.lineage.replaces}
    known |= earlier_ids_of_the_log(replica.ledger)
    return bool(logs_behind_offsets(connection) - known)


def _seeds(connection: Connection, snapshot: Snapshot, replica: Replica) -> bool:
    return not (
        snapshot.ledger.log.topic_id
        or replica.ledger.agreement.number
        or _orphaned(connection, replica)
    )


def _refuse_foreign(
    connection: Connection,
    replica: Replica,
    path: Path,
    snapshot: Snapshot | None,
    mismatch: str | None,
) -> None:
    orphaned = _orphaned(connection, replica)
    if snapshot and mismatch and not _given_up(snapshot, replica):
        raise _refusal(connection, path, mismatch, orphaned)
    if orphaned:
        topics = connection.topics
        raise Fatal(
            f"Group {topics.config.name!r} has read events whose lessons were in an earlier "
            f"{topics.log.topic!r}, which has been deleted. Bring the model back with "
            "`streamnb restore SNAPSHOT`. To learn anew from the start of the input instead, "
            "delete the consumer group, or choose another `name`."
        )


def _continued(connection: Connection, snapshot: Snapshot) -> Replica | None:
    """The snapshot and the log after it. None if that cannot be read: a checkpoint may be newer."""
    if snapshot.ledger.log.offset < connection.start(connection.topics.log):
        return None
    replica = Replica(connection, snapshot)
    try:
        replica.catch_up()
    except checkpoints.Unrecoverable:
        replica.close()
        return None
    return replica


def _mismatch(connection: Connection, snapshot: Snapshot) -> str | None:
    """Why the log does not continue this snapshot, if it does not."""
    ledger, topics = snapshot.ledger, connection.topics
    connection.migrate(ledger)
    if not ledger.log.topic_id:
        return "was taught from files, and the service has already run without it"
    if ledger.log.cluster != topics.cluster:
        return f"belongs to the Kafka cluster {ledger.log.cluster}, and this is {topics.cluster}"
    if ledger.log.topic_id != topics.log_id:
        return f"belongs to another model log, or {topics.log.topic!r} was deleted and made anew"
    if ledger.log.offset > connection.end(topics.log) or _regrown(connection, ledger.log.last):
        return _AHEAD.format(topics.log.topic)
    return None


def _regrown(connection: Connection, last: tuple[int, int] | None) -> bool:
    """Whether the log has lost that record, and others have since taken its offsets."""
    if last is None or last[0] < connection.start(connection.topics.log):
        return False
    return last not in [
        mark_of(*item) for item in connection.read(connection.topics.log, last[0], last[0] + 1)
    ]


def _given_up(snapshot: Snapshot, replica: Replica) -> bool:
    """Whether a reset has brought in this snapshot, or has replaced the log that it follows."""
    return (
        snapshot.id == replica.ledger.lineage.origin
        or snapshot.ledger.log.topic_id in replica.ledger.lineage.replaces
    )


def _refusal(connection: Connection, path: Path, mismatch: str, orphaned: bool) -> Fatal:
    name = connection.topics.config.name
    also = " and delete the consumer group, which reads all the input again" if orphaned else ""
    return Fatal(
        f"The snapshot {path} {mismatch}. To make it the model of {name!r}, run "
        f"`streamnb restore {path}`. To go on without it, move {path.parent} away{also}."
    )
