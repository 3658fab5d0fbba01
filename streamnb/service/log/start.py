"""Where a group that has never run begins, if `kafka.start` is "latest"."""

import logging

from streamnb.service.connection import Connection
from streamnb.service.log.records import START, encode_start
from streamnb.service.log.replica import Replica
from streamnb.state.progress import Position

log = logging.getLogger(__name__)


def skip_history(connection: Connection, replica: Replica) -> None:
    """Fix the start of every input partition in one record, before any of them is read.

    The first such record holds, so neither a restart nor another worker can skip more.
    """
    client, topics = connection.client, connection.topics
    kafka = topics.config.kafka
    if kafka.start != "latest" or replica.ledger.progress.positions:
        return
    inputs = topics.partitions(kafka.input_topics)
    if client.committed(inputs):
        return
    ends = client.ends(inputs, stable=True)  # an open transaction's records are still to come
    starts = {str(p): Position(topics.found[p.topic].id, end) for p, end in ends.items()}
    client.append(topics.log.topic, [encode_start(starts)], [START], 0)
    replica.catch_up()
    log.info("Skipping what the input holds already, as kafka.start asks")
