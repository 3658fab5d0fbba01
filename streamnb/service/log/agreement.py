"""How workers come to share one set of learning settings, through the model log."""

import logging
import time

from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.kafka.properties import resolve
from streamnb.service.connection import Connection
from streamnb.service.log.records import SETTINGS, encode_settings, fingerprint
from streamnb.service.log.replica import Replica

log = logging.getLogger(__name__)


def agree(connection: Connection, replica: Replica) -> None:
    """Make this worker's settings the group's, if they are not."""
    mine, topics = Settings.of(connection.topics.config), connection.topics
    join = {t.id: t.partitions for name, t in topics.found.items() if name == topics.join}
    while not (
        replica.agrees
        and replica.logged.label_fields == mine.label_fields
        and replica.ledger.agreement.number
        and join.keys() <= replica.ledger.agreement.join_partitions.keys()
    ):
        theirs, number = replica.logged, replica.ledger.agreement.number + 1
        _require_successor(connection, replica, mine)
        record = encode_settings(number, mine.after(theirs), join)
        connection.client.append(topics.log.topic, [record], [SETTINGS], 0)
        replica.catch_up()
        if replica.agrees and fingerprint(theirs) != fingerprint(mine):
            log.info("%s", _changes(theirs, mine))


def learned_fields(replica: Replica) -> set[str]:
    """The label fields that hold any example, by their names in the log."""
    return {replica.logged.by_key()[replica.settings.key_of(n)] for n in replica.models.learned}


def _require_successor(connection: Connection, replica: Replica, mine: Settings) -> None:
    theirs, learned = replica.logged, learned_fields(replica)
    common = mine.features.keys() & theirs.features.keys()
    conflict = len(mine.shared_with(theirs)) < len(common)
    conflict |= mine.tenant_field != theirs.tenant_field
    about_to_learn = not learned and conflict and others_run(connection)
    mine.check_follows(theirs, theirs.label_fields if about_to_learn else learned)
    if learned and not common:
        names = ", ".join(map(repr, theirs.features))
        raise Fatal(
            f"The model has none of this config's features, but {names}. "
            "Mend their names, or start a new model with another `name`."
        )
    if (
        not replica.agrees
        and fingerprint(mine) in replica.ledger.agreement.superseded
        and others_run(connection)
    ):
        raise Fatal(
            "The running workers have moved on from this config's features or learning "
            "settings. Start this worker with their config. To go back to this one, stop "
            "them all first."
        )


def others_run(connection: Connection) -> bool:
    """A killed worker is a member for a session more, and one that reconnects is briefly none."""
    session = int(resolve(connection.topics.config).get("session.timeout.ms", 10_000)) / 1000
    log.info("Looking for other workers, for up to %d s", 1.5 * session)
    began = seen = time.monotonic()
    while time.monotonic() < seen + session:
        if connection.client.members():
            seen = time.monotonic()
            if seen > began + 1.5 * session:
                return True
        connection.pulse()
        time.sleep(0.25)
    return False


def _changes(old: Settings, new: Settings) -> str:
    added = "".join(
        f"; added feature {name!r}" for name in new.features if name not in old.features
    )
    gone = "".join(
        f"; dropped feature {name!r}" for name in old.features if name not in new.features
    )
    kept = new.successors(old).values()
    added += "".join(f"; added label field {n!r}" for n in new.label_fields if n not in kept)
    return f"The learning settings have changed, and the model is kept{added}{gone}"
