"""How workers come to share one set of learning settings, through the model log."""

import logging
import time

from streamnb.errors import Fatal
from streamnb.kafka.properties import resolve
from streamnb.model.settings import Settings
from streamnb.service.link import Link
from streamnb.service.log_records import SETTINGS, encode_settings, fingerprint
from streamnb.service.replica import Replica

log = logging.getLogger(__name__)


def agree(link: Link, replica: Replica) -> None:
    """Make this worker's settings the group's, if they are not."""
    mine, topics = Settings.of(link.topics.config), link.topics
    join = {t.id: t.partitions for name, t in topics.found.items() if name == topics.join}
    while not (
        replica.agrees
        and replica.ledger.settings_number
        and join.keys() <= replica.ledger.join_partitions.keys()
    ):
        theirs, number = replica.model.settings, replica.ledger.settings_number + 1
        _require_successor(link, replica, mine)
        link.client.append(topics.log.topic, [encode_settings(number, mine, join)], [SETTINGS], 0)
        replica.catch_up()
        if replica.agrees and fingerprint(theirs) != fingerprint(mine):
            log.info("%s", _changes(theirs, mine))


def _require_successor(link: Link, replica: Replica, mine: Settings) -> None:
    theirs, learned = replica.model.settings, replica.model.bayes.examples > 0
    common = mine.features.keys() & theirs.features.keys()
    conflict = len(mine.shared_with(theirs)) < len(common)
    mine.check_follows(theirs, learned or (conflict and _others_run(link)))
    if learned and not common:
        names = ", ".join(map(repr, theirs.features))
        raise Fatal(
            f"The model has none of this config's features, but {names}. "
            "Mend their names, or start a new model with another `name`."
        )
    if not replica.agrees and fingerprint(mine) in replica.ledger.superseded and _others_run(link):
        raise Fatal(
            "The running workers have moved on from this config's features or learning "
            "settings. Start this worker with their config. To go back to this one, stop "
            "them all first."
        )


def _others_run(link: Link) -> bool:
    """A killed worker is a member for a session more, and one that reconnects is briefly none."""
    session = int(resolve(link.topics.config).get("session.timeout.ms", 10_000)) / 1000
    began = seen = time.monotonic()
    while time.monotonic() < seen + session:
        if link.client.members():
            seen = time.monotonic()
            if seen > began + 1.5 * session:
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
