"""Format 1 could be written on a broker without topic ids, which has been upgraded since.

Each topic is then taken to be the one that had its name.
"""

from collections.abc import Mapping

from streamnb.kafka.client import NO_TOPIC_ID, Topic
from streamnb.state.ledger import Ledger


def adopt_topic_ids(ledger: Ledger, found: Mapping[str, Topic], log: str, join: str) -> None:
    """`log` and `join` are the names of those topics."""
    if ledger.log.topic_id == NO_TOPIC_ID:
        ledger.log.topic_id = found[log].id
    for partition, position in ledger.progress.positions.items():
        if position.topic_id == NO_TOPIC_ID and (topic := found.get(partition.rpartition("[")[0])):
            position.topic_id = topic.id
    if join not in found:
        return
    counts = ledger.agreement.join_partitions
    if counts.keys() == {NO_TOPIC_ID}:
        counts[found[join].id] = counts.pop(NO_TOPIC_ID)
    for joined in ledger.progress.joined, *ledger.progress.restored.values():
        for old in [source for source in joined if source.startswith(NO_TOPIC_ID)]:
            new = old.replace(NO_TOPIC_ID, found[join].id)
            joined[new] = sorted([*joined.pop(old), *joined.get(new, ())])


def earlier_ids_of_the_log(ledger: Ledger) -> set[str]:
    """A log that has been used may be named in the group's offsets without its id."""
    return {NO_TOPIC_ID} if ledger.agreement.number else set()
