"""The running group as Kafka shows it. Nothing here writes, or needs a state folder."""

from collections import Counter
from contextlib import closing, suppress
from typing import Any, NamedTuple

from streamnb.config import Config
from streamnb.kafka.client import OutOfRange
from streamnb.kafka.connect import connect
from streamnb.operations import letters
from streamnb.operations.standing import Standing
from streamnb.service.connection import Connection
from streamnb.service.log.checkpoints import Overtaken, Unrecoverable
from streamnb.service.log.reading import NoModelYet, caught_up, model_topics
from streamnb.service.log.replica import Replica
from streamnb.state.snapshot import Snapshot

NEWEST_OFFSETS = 10_000
"""How far back the dead letters of each partition are counted."""
_RETRIES = 3


def group_snapshot(config: Config) -> Snapshot:
    """Running workers may trim what a try has in hand."""

    def attempt() -> Snapshot:
        with closing(connect(config)) as client:
            return _current(Connection(client, model_topics(client, config))).snapshot()

    for _ in range(_RETRIES):
        with suppress(Overtaken, OutOfRange):
            return attempt()
    return attempt()


def _current(connection: Connection) -> Replica:
    with closing(caught_up(connection)) as replica:
        while not replica.settled:  # it has read on into a lesson of several records
            replica.catch_up()
        return replica


class Group(NamedTuple):
    found: dict[str, Any]
    """In plain JSON values."""
    standing: Standing | None


def group_status(config: Config, tenant: str | None = None) -> Group:
    """A model that cannot be read does not hide the rest."""
    standing = problem = None
    with closing(connect(config)) as client:
        topics = model_topics(client, config)
        topics.found |= client.describe([*topics.consumed, config.kafka.dead_letter_topic])
        connection = Connection(client, topics)
        workers, dead_letters = client.members(), _dead_letters(connection)
        partitions = _partitions(connection)
    try:
        standing = Standing(config, group_snapshot(config), tenant)
    except (NoModelYet, Unrecoverable) as error:
        problem = str(error)
    found = {
        "name": config.name,
        "cluster": topics.cluster,
        "workers": workers,
        "lag": sum(partition["lag"] for partition in partitions),
        "partitions": partitions,
        "dead_letters": dead_letters,
        "model": standing and standing.report(),
        "problem": problem,
    }
    return Group(found, standing)


def _partitions(connection: Connection) -> list[dict[str, Any]]:
    client, topics = connection.client, connection.topics
    partitions = topics.partitions([name for name in topics.consumed if name in topics.found])
    if not partitions:
        return []
    offsets = {partition: at.offset for partition, at in client.committed(partitions).items()}
    starts, ends = client.starts(partitions), client.ends(partitions)
    return [
        {
            "topic": partition.topic,
            "partition": partition.number,
            "committed": offsets.get(partition),
            "end": ends[partition],
            "lag": max(ends[partition] - offsets.get(partition, starts[partition]), 0),
        }
        for partition in partitions
    ]


def _dead_letters(connection: Connection) -> dict[str, Any]:
    topic = connection.topics.config.kafka.dead_letter_topic
    spans = letters.spans(connection) if topic in connection.topics.found else {}
    newest = {partition: span[-NEWEST_OFFSETS:] for partition, span in spans.items()}
    marks, waiting, replayed = letters.read_marks(connection), Counter[str](), 0
    for letter in letters.read_letters(connection, newest):
        if letter.is_replayed(marks) and "truncated" not in letter.facts:
            replayed += 1
        else:
            waiting[letter.reason] += 1
    return {
        "topic": topic,
        "waiting": dict(waiting.most_common()),
        "replayed": replayed,
        "complete": newest == spans,
    }
