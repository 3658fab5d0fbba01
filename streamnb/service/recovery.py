"""The one restart path: a snapshot or a checkpoint, then the rest of the model log."""

import logging
import time
from pathlib import Path

from streamnb.errors import Fatal
from streamnb.kafka.properties import resolve
from streamnb.model.settings import Settings
from streamnb.service import checkpoints
from streamnb.service.link import Link
from streamnb.service.log_records import SEED, SETTINGS, encode_settings, fingerprint, mark_of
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
    mismatch = snapshot and _mismatch(link, snapshot)
    replica = _continued(link, snapshot) if snapshot and not mismatch else None
    if replica and replica.ledger.ahead:  # lessons that were committed, and never came
        replica.close()
        replica, mismatch = None, _AHEAD.format(link.topics.log.topic)
    source = str(path) if replica else "Kafka"
    if replica is None:
        replica = Replica(link, checkpoints.newest(link))
        replica.catch_up()
    orphaned = bool(logs_behind_offsets(link) - {link.topics.log_id, *replica.ledger.replaces})
    if snapshot and not (snapshot.ledger.log or orphaned or replica.ledger.settings_number):
        reset(link, snapshot, replica, SEED)
        replica.catch_up()
        source = f"{path}, which seeds the service"
    if snapshot and mismatch and not _given_up(snapshot, replica):
        raise _refusal(link, path, mismatch, orphaned)
    if orphaned:
        raise Fatal(
            f"Group {link.topics.config.name!r} has read events whose lessons were in an earlier "
            f"{link.topics.log.topic!r}, which has been deleted. Bring the model back with "
            "`streamnb restore SNAPSHOT`. To learn anew from the start of the input instead, "
            "delete the consumer group, or choose another `name`."
        )
    _agree(link, replica)
    if examples := replica.model.bayes.examples:
        log.info("Restored a model of %s examples from %s", f"{examples:,}", source)
    elif path == store.folder and store.paths():
        log.warning("No snapshot in %s is whole, and the model log is empty", path)
    else:
        log.info("Starting with an empty model")
    return replica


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


def _agree(link: Link, replica: Replica) -> None:
    """Make this worker's settings the group's, if they are not."""
    mine, topics = Settings.of(link.topics.config), link.topics
    join = {
        topic.id: topic.partitions for name, topic in topics.found.items() if name == topics.join
    }
    while not (
        replica.agrees
        and replica.ledger.settings_number
        and join.keys() <= replica.ledger.join_partitions.keys()
    ):
        theirs, number = replica.model.settings, replica.ledger.settings_number + 1
        conflict = len(mine.shared_with(theirs)) < len(
            mine.features.keys() & theirs.features.keys()
        )
        learned = replica.model.bayes.examples > 0
        mine.check_follows(theirs, learned or (conflict and _others_run(link)))
        outdated = not replica.agrees and fingerprint(mine) in replica.ledger.superseded
        if outdated and _others_run(link):
            raise Fatal(
                "The running workers have moved on from this config's features or learning "
                "settings. Start this worker with their config. To go back to this one, stop "
                "them all first."
            )
        link.client.append(topics.log.topic, [encode_settings(number, mine, join)], [SETTINGS], 0)
        replica.catch_up()
        if replica.agrees and fingerprint(theirs) != fingerprint(mine):
            log.info("%s", _changes(theirs, mine))


def _others_run(link: Link) -> bool:
    """A worker that was killed counts as a member of the group until its session times out."""
    session = int(resolve(link.topics.config).get("session.timeout.ms", 10_000)) / 1000
    deadline = time.monotonic() + 1.5 * session
    while link.client.members():
        if time.monotonic() > deadline:
            return True
        link.pulse()
        time.sleep(0.25)
    return False


def _changes(old: Settings, new: Settings) -> str:
    added = "".join(
        f"; added feature {name!r}" for name in new.features if name not in old.features
    )
    gone = "".join(
        f"; dropped feature {name!r}" for name in old.features if name not in new.features
    )
    return f"The learning settings have changed, and the model is kept{added}{gone}"
