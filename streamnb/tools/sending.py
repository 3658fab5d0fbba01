"""Rows of a file to records of an input topic."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.events.fields import lookup
from streamnb.events.parse import parse
from streamnb.events.values import identifier
from streamnb.files import Rows
from streamnb.files.names import squashed
from streamnb.kafka.client import Client
from streamnb.kafka.connect import connect
from streamnb.service.topics import FRAMING, wanted

log = logging.getLogger(__name__)

_KAFKA_DEFAULT_LIMIT = 1 << 20
_RECORD_FRAMING = 32


class _Record(NamedTuple):
    line: int
    key: bytes | None
    value: bytes

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value)


class Sender:
    """Rows without a key all go to partition 0, since Kafka keeps order only within one."""

    def __init__(self, client: Client, config: Config, topic: str, key: str | None) -> None:
        self._client, self._topic, self._key = client, topic, key
        if topic not in client.describe([topic]):
            client.create([new for new in wanted(config, client.brokers()) if new.name == topic])
            log.info("Created the topic %s", topic)
        self._room = _record_limit(config, topic) - FRAMING
        self.sent = self.keyless = 0
        self.line = 0
        """That of the last row that Kafka is known to have stored."""

    def send(self, rows: Rows) -> list[tuple[int, BadEvent]]:
        """Returns the rows that cannot be sent, once Kafka has stored the others."""
        records, faults = [], []
        for line, event in zip(rows.lines, rows.events, strict=True):
            try:
                records.append(self._record(line, event))
            except BadEvent as fault:
                faults.append((line, fault))
        if self._key and records and not self.sent and all(map(_is_keyless, records)):
            raise Fatal(f"No row at the start has the key {self._key!r}. Nothing was sent.")
        for batch in self._batches(records):
            # One call either names the partition or goes by the keys.
            for keyless, group in groupby(sorted(batch, key=_is_keyless), _is_keyless):
                _, keys, values = zip(*group, strict=True)
                self._client.append(self._topic, values, keys, 0 if keyless else None)
                self.keyless += keyless * len(values)
            self.sent, self.line = self.sent + len(batch), batch[-1].line
        return faults

    def _record(self, line: int, event: bytes | dict[str, Any] | BadEvent) -> _Record:
        if isinstance(event, BadEvent):
            raise event
        value = event if isinstance(event, bytes) else msgspec.json.encode(event)
        record = _Record(line, _key_of(event, self._key) if self._key else None, value)
        if record.size > self._room:
            raise BadEvent(
                Reason.TOO_LARGE,
                f"the row has {record.size:,} bytes, and the topic's max.message.bytes leaves "
                f"room for {self._room:,}",
            )
        return record

    def _batches(self, records: list[_Record]) -> Iterator[list[_Record]]:
        """A topic's limit also holds for each batch of records."""
        start = size = 0
        for stop, record in enumerate(records):
            if size and size + record.size > self._room:
                yield records[start:stop]
                start, size = stop, 0
            size += record.size + _RECORD_FRAMING
        if records:
            yield records[start:]


def _is_keyless(record: _Record) -> bool:
    return record.key is None


def _key_of(event: bytes | dict[str, Any], field: str) -> bytes | None:
    """A line that is not JSON has no key. It is still sent, and becomes a dead letter."""
    if isinstance(event, dict) and field not in event:
        field = next((name for name in event if squashed(name) == squashed(field)), field)
    with suppress(BadEvent):
        if text := identifier(lookup(parse(event), field)):
            return text.encode()
    return None


def _record_limit(config: Config, topic: str) -> int:
    """On a client of its own, since a producer may lack the right to read a topic's settings."""
    with suppress(Fatal), closing(connect(config)) as client:
        return int(client.settings(topic)["max.message.bytes"])
    return _KAFKA_DEFAULT_LIMIT
