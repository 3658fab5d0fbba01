"""Sending dead letters back to their input topics, once each.

A transaction holds some letters and the marks that say so. Every replay of a service has the same
transactional id, so a new one ends the one before, and only then reads the marks. The marks have
a topic of their own, since a consumer group's offsets can expire before the letters do.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import msgspec

from streamnb.config import Config
from streamnb.errors import Fatal
from streamnb.kafka.client import Client, NewTopic, Transactor
from streamnb.operations.letters import Letter, marks_topic, read_letters, read_marks, spans
from streamnb.service.connection import Connection
from streamnb.service.topics import KEEP, Topics

BATCH_LETTERS, _BATCH_BYTES = 1000, 4 << 20


@dataclass
class Replayed:
    sent: Counter[str] = field(default_factory=Counter)
    """By reason."""
    earlier: int = 0
    truncated: int = 0
    foreign: int = 0
    """Those that came from none of this config's input topics."""


def replay(client: Client, config: Config, reasons: Collection[str] = ()) -> Replayed:
    """Those of these reasons, or of all. A letter that is written meanwhile is left."""
    topics = _prepare(client, config)
    connection = Connection(client, topics)
    transactor = client.transactor(f"{config.name}-replay", min(topics.limits.values()))
    marks, result = read_marks(connection), Replayed()

    def due() -> Iterator[Letter]:
        for letter in read_letters(connection, spans(connection)):
            if reasons and letter.reason not in reasons:
                continue
            if letter.facts.get("topic") not in config.kafka.input_topics:
                result.foreign += 1
            elif "truncated" in letter.facts:
                result.truncated += 1
            elif letter.is_replayed(marks):
                result.earlier += 1
            else:
                yield letter

    for batch in _batches(due()):
        _send(transactor, topics, batch)
        result.sent.update(letter.reason for letter in batch)
    return result


def _prepare(client: Client, config: Config) -> Topics:
    inputs, marks = config.kafka.input_topics, marks_topic(config)
    needed = [config.kafka.dead_letter_topic, *inputs]
    found = client.describe(needed)
    if missing := [name for name in needed if name not in found]:
        raise Fatal(f"There is no topic {missing[0]!r}. Has `streamnb serve` run with this config?")
    client.create([NewTopic(marks, 1, None, KEEP)])
    settings = {name: client.settings(name) for name in (marks, *inputs)}
    for key, value in KEEP.items():
        if settings[marks].get(key) != value:
            raise Fatal(
                f"Topic {marks!r} needs {key}={value}, or it would forget what has been replayed: "
                f"kafka-configs.sh --alter --topic {marks} --add-config {key}={value}"
            )
    limits = {name: int(each["max.message.bytes"]) for name, each in settings.items()}
    return Topics(config, client.cluster_id(), found, limits)


def _batches(letters: Iterable[Letter]) -> Iterator[list[Letter]]:
    batch, size = list[Letter](), 0
    for letter in letters:
        batch.append(letter)
        size += len(letter.value or b"")
        if len(batch) >= BATCH_LETTERS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _send(transactor: Transactor, topics: Topics, batch: list[Letter]) -> None:
    def home(letter: Letter) -> tuple[str, int | None]:
        """The original's partition, unless the topic has been made anew with fewer."""
        topic, number = letter.facts["topic"], letter.source("partition")
        exists = number is not None and number < topics.found[topic].partitions
        return topic, number if exists else None

    transactor.begin()
    for (topic, number), letters in groupby(batch, home):
        values, keys, headers = zip(*((x.value, x.key, x.headers) for x in letters), strict=True)
        transactor.send(topic, values, keys, headers, number)
    marks = {letter.series: letter.offset for letter in batch}
    transactor.send(marks_topic(topics.config), [msgspec.json.encode(marks)], partition=0)
    transactor.commit({}, None)
