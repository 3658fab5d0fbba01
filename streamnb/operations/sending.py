"""Rows of a file to records of an input topic."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from streamnb.config import Config
from streamnb.errors import BadEvent, Fatal, Reason
from streamnb.events.parse import parse
from streamnb.fields import values
from streamnb.fields.field import Document, lookup
from streamnb.files import Rows
from streamnb.files.names import squashed
from streamnb.formats.debezium import change_in
from streamnb.kafka.client import Client
from streamnb.kafka.connect import connect
from streamnb.operations.timestamps import Timestamps
from streamnb.service.topics import FRAMING, wanted

log = logging.getLogger(__name__)

_KAFKA_DEFAULTS = {
    "cleanup.policy": "delete",
    "max.message.bytes": str(1 << 20),
    "message.timestamp.type": "CreateTime",
    "retention.ms": "604800000",
}
_RECORD_FRAMING = 32


class _Record(NamedTuple):
    line: int
    key: bytes | None
    value: bytes
    time: float
    timestamp: int = 0

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value)


class Sender:
    """Rows without a key all go to partition 0, since Kafka keeps order only within one."""

    def __init__(self, client: Client, config: Config, topic: str, key: str | None) -> None:
        self._client, self._topic, self._key = client, topic, key
        if topic not in client.describe([topic]):
            client.create([new for new in wanted(config) if new.name == topic])
            log.info("Created the topic %s", topic)
        settings = _settings(config, topic)
        self._room = int(settings["max.message.bytes"]) - FRAMING
        self._names, self._timed = config.events, config.events.timed
        self.timestamps = Timestamps(topic, settings, config.labels.window or 0.0)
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
        if self._timed and records:
            records = self._stamped(records)
        for batch in self._batches(records):
            # One call either names the partition or goes by the keys.
            for keyless, group in groupby(sorted(batch, key=_is_keyless), _is_keyless):
                self._append(list(group), keyless)
            self.sent += len(batch)
            self.line = batch[-1].line
        return faults

    def _append(self, records: list[_Record], keyless: bool) -> None:
        self._client.append(
            self._topic,
            [record.value for record in records],
            [record.key for record in records],
            partition=0 if keyless else None,
            timestamps=[record.timestamp for record in records] if self._timed else None,
        )
        if keyless:
            self.keyless += len(records)

    def _stamped(self, records: list[_Record]) -> list[_Record]:
        timestamps = self.timestamps.of([record.time for record in records])
        pairs = zip(records, timestamps, strict=True)
        stamped = [record._replace(timestamp=timestamp) for record, timestamp in pairs]
        oldest = min(stamped, key=attrgetter("timestamp"))
        self.timestamps.require_kept(oldest.timestamp, oldest.line)
        return stamped

    def _record(self, line: int, event: bytes | dict[str, Any] | BadEvent) -> _Record:
        if isinstance(event, BadEvent):
            raise event
        value = event if isinstance(event, bytes) else msgspec.json.encode(event)
        document, time = self._opened(event) if self._key or self._timed else ({}, math.nan)
        key = _key_of(document, self._key, isinstance(event, dict)) if self._key else None
        record = _Record(line, key, value, time)
        if record.size > self._room:
            raise BadEvent(
                Reason.TOO_LARGE,
                f"the row has {record.size:,} bytes, and the topic's max.message.bytes leaves "
                f"room for {self._room:,}",
            )
        return record

    def _opened(self, event: bytes | dict[str, Any]) -> tuple[Document, float]:
        """Its fields and its time. A bad event is still sent, and becomes a dead letter."""
        document, time = Document(), math.nan
        with suppress(BadEvent):
            document = parse(event)
            if self._names.envelope:
                change = change_in(document)
                document, time = change.after, change.time
            own = values.time(lookup(document, self._names.time)) if self._names.time else math.nan
            time = time if math.isnan(own) else own
        return document, time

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


def _key_of(document: Document, field: str, from_table: bool) -> bytes | None:
    if from_table and field not in document:
        field = next((name for name in document if squashed(name) == squashed(field)), field)
    with suppress(BadEvent):
        if text := values.identifier(lookup(document, field)):
            return text.encode()
    return None


def _settings(config: Config, topic: str) -> dict[str, str]:
    """On a client of its own, since a producer may lack the right to read a topic's settings."""
    with suppress(Fatal), closing(connect(config)) as client:
        return _KAFKA_DEFAULTS | client.settings(topic)
    log.info("Assuming Kafka's default settings for %s, for lack of DescribeConfigs on it", topic)
    return _KAFKA_DEFAULTS
