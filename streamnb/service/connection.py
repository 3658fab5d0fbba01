"""One connection to the cluster, from the moment that its topics are ready."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from streamnb.errors import Transient
from streamnb.kafka.client import Client, Partition, Reader, Records
from streamnb.service.topics import Topics
from streamnb.state.format_1.topic_ids import adopt_topic_ids
from streamnb.state.ledger import Ledger

log = logging.getLogger(__name__)

LOOK_AFTER = 10.0
PATIENCE = 60.0  # longer than a dead worker's transaction can stay open


class Stall:
    """Notices a reader that stands still short of its partition's end, and says why."""

    def __init__(self, client: Client, partition: Partition) -> None:
        self._client, self._partition = client, partition
        self._position: int | None = None
        self._since = self._looked = 0.0
        self._readable = False

    def check(self, position: int, end: int) -> None:
        now, where = time.monotonic(), f"Reading {self._partition} is held up at offset {position}"
        if position != self._position or position >= end:
            self._position, self._since, self._looked = (
                position if position < end else None,
                now,
                now,
            )
            self._readable = False
        elif now - self._looked > LOOK_AFTER:
            if self._readable:
                raise Transient(f"{where}, though the broker has more.")
            stable = self._client.ends([self._partition], stable=True)[self._partition]
            self._readable, self._looked = position < stable, now
            if not self._readable and now - self._since > PATIENCE:
                advice = "`kafka-transactions.sh find-hanging` looks for one that never ends."
                raise Transient(f"{where} by an open transaction. {advice}")
            log.info("%s%s", where, "" if self._readable else " by an open transaction")


@dataclass
class Connection:
    client: Client
    topics: Topics
    pulse: Callable[[], None] = lambda: None
    """Called often during long work, to show life. It raises if the work is to stop."""

    def migrate(self, ledger: Ledger) -> None:
        """Fill in what an old ledger lacks, and only the cluster can tell."""
        adopt_topic_ids(ledger, self.topics.found, self.topics.log.topic, self.topics.join)

    def start(self, partition: Partition) -> int:
        return self.client.starts([partition])[partition]

    def end(self, partition: Partition) -> int:
        return self.client.ends([partition])[partition]

    def read_on(self, reader: Reader, partition: Partition, end: int) -> Iterator[Records]:
        """All that is committed from the reader's position up to `end`, and perhaps more."""
        stall = Stall(self.client, partition)
        while (position := reader.position(partition)) < end:
            self.pulse()
            stall.check(position, end)
            yield from reader.poll(0.05, 1000)

    def read(
        self, partition: Partition, start: int, end: int
    ) -> Iterator[tuple[int, bytes, bytes]]:
        """The offset, key and value of each record in a range."""
        with closing(self.client.reader()) as reader:
            reader.seek({partition: start})
            for records in self.read_on(reader, partition, end):
                yield from items_of(records)


def items_of(records: Records) -> Iterator[tuple[int, bytes, bytes]]:
    for offset, key, value in zip(records.offsets, records.keys, records.values, strict=True):
        yield offset, key or b"", value or b""
