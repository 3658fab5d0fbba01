"""The one restart path: a snapshot or a checkpoint, then the rest of the model log."""

import logging
from contextlib import closing
from pathlib import Path

from streamnb.errors import Fatal
from streamnb.model.settings import Settings
from streamnb.service import checkpoints
from streamnb.service.agreement import agree
from streamnb.service.link import Link
from streamnb.service.log_records import SEED, mark_of
from streamnb.service.positions import logs_behind_offsets
from streamnb.service.replica import Replica
from streamnb.service.rollback import reset
from streamnb.state.snapshot import Snapshot
from streamnb.state.store import Store

log = logging.getLogger(__name__)

_AHEAD = "is ahead of {!r}, which has lost its newest records"


def recover(link: Link, store: Store) -> Replica:
    """A replica that has caught up with the log, under this worker's settings."""
    path, snapshot = store.newest() or (store.folder, None)
    replica, continued, mismatch = _load(link, snapshot)
    source = str(path) if continued else "Kafka"
    if snapshot and _seeds(link, snapshot, replica):
        reset(link, snapshot, replica, SEED)
        replica.catch_up()
        source = f"{path}, which seeds the service"
    _refuse_foreign(link, replica, path, snapshot, mismatch)
    agree(link, replica)
    if examples := replica.model.bayes.examples:
        log.info("Restored a model of %s examples from %s", f"{examples:,}", source)
    elif snapshot is None and store.paths():
        log.warning("No snapshot in %s is whole, and the model log is empty", path)
    else:
        log.info("Starting with an empty model")
    return replica


def rehearse(link: Link, store: Store) -> None:
    """Raise the `Fatal` that `recover` would for state that does not fit. It writes nothing."""
    path, snapshot = store.newest() or (store.folder, None)
    replica, _, mismatch = _load(link, snapshot)
    with closing(replica):
        if not (snapshot and _seeds(link, snapshot, replica)):
            _refuse_foreign(link, replica, path, snapshot, mismatch)
        Settings.of(link.topics.config).check_follows(
            replica.model.settings, replica.model.bayes.examples > 0
        )


def _load(link: Link, snapshot: Snapshot | None) -> tuple[Replica, bool, str | None]:
    """The group's model, whether it came by way of the snapshot, and why that does not fit."""
    mismatch = _mismatch(link, snapshot) if snapshot else None
    if snapshot and not mismatch and (replica := _continued(link, snapshot)):
        if not replica.ledger.ahead:
            return replica, True, None
        replica.close()  # it has lessons that were committed, and never came
        mismatch = _AHEAD.format(link.topics.log.topic)
    replica = Replica(link, checkpoints.newest(link))
    replica.catch_up()
    return replica, False, mismatch


def _orphaned(link: Link, replica: Replica) -> bool:
    """Whether the group's offsets belong to a log that is lost."""
    return bool(logs_behind_offsets(link) - {link.topics.log_id, *replica.ledger.replaces})


def _seeds(link: Link, snapshot: Snapshot, replica: Replica) -> bool:
    return not (snapshot.ledger.log or replica.ledger.settings_number or _orphaned(link, replica))


def _refuse_foreign(
    link: Link, replica: Replica, path: Path, snapshot: Snapshot | None, mismatch: str | None
) -> None:
    orphaned = _orphaned(link, replica)
    if snapshot and mismatch and not _given_up(snapshot, replica):
        raise _refusal(link, path, mismatch, orphaned)
    if orphaned:
        raise Fatal(
            f"Group {link.topics.config.name!r} has read events whose lessons were in an earlier "
            f"{link.topics.log.topic!r}, which has been deleted. Bring the model back with "
            "`streamnb restore SNAPSHOT`. To learn anew from the start of the input instead, "
            "delete the consumer group, or choose another `name`."
        )


def _continued(link: Link, snapshot: Snapshot) -> Replica | None:
    """The snapshot and the log after it. None if that cannot be read: a checkpoint may be newer."""
    if snapshot.ledger.offset < link.start(link.topics.log):
        return None
    replica = Replica(link, snapshot)
    try:
        replica.catch_up()
    except checkpoints.Unrecoverable:
        replica.close()
        return None
    return replica


def _mismatch(link: Link, snapshot: Snapshot) -> str | None:
    """Why the log does not continue this snapshot, if it does not."""
    ledger, topics = snapshot.ledger, link.topics
    if not ledger.log:
        return "was taught from files, and the service has already run without it"
    if ledger.cluster != topics.cluster:
        return f"belongs to the Kafka cluster {ledger.cluster}, and this is {topics.cluster}"
    if ledger.log != topics.log_id:
        return f"belongs to another model log, or {topics.log.topic!r} was deleted and made anew"
    if ledger.offset > link.end(topics.log) or _regrown(link, ledger.last):
        return _AHEAD.format(topics.log.topic)
    return None


def _regrown(link: Link, last: tuple[int, int] | None) -> bool:
    """Whether the log has lost that record, and others have since taken its offsets."""
    if last is None or last[0] < link.start(link.topics.log):
        return False
    return last not in [mark_of(*item) for item in link.read(link.topics.log, last[0], last[0] + 1)]


def _given_up(snapshot: Snapshot, replica: Replica) -> bool:
    """Whether a reset has brought in this snapshot, or has replaced the log that it follows."""
    return snapshot.id == replica.ledger.origin or snapshot.ledger.log in replica.ledger.replaces


def _refusal(link: Link, path: Path, mismatch: str, orphaned: bool) -> Fatal:
    also = " and delete the consumer group, which reads all the input again" if orphaned else ""
    return Fatal(
        f"The snapshot {path} {mismatch}. To make it the model of {link.topics.config.name!r}, run "
        f"`streamnb restore {path}`. To go on without it, move {path.parent} away{also}."
    )
