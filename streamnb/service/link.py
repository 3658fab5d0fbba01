"""One connection to the cluster, from the moment that its topics are ready."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from streamnb.errors import Transient
from streamnb.kafka.client import Client, Partition, Reader, Records
from streamnb.service.topics import Topics

_PATIENCE = 60.0  # longer than a dead worker's transaction can stay open


@dataclass
class Link:
    client: Client
    topics: Topics
    pulse: Callable[[], None] = lambda: None
    """Called often during long work, to show life. It raises if the work is to stop."""

    def start(self, partition: Partition) -> int:
        return self.client.starts([partition])[partition]

    def end(self, partition: Partition) -> int:
        return self.client.ends([partition])[partition]

    def read_on(self, reader: Reader, partition: Partition, end: int) -> Iterator[Records]:
        """All that is committed from the reader's position up to `end`, and perhaps more."""
        position, moved = reader.position(partition), time.monotonic()
        while position < end:
            self.pulse()
            yield from reader.poll(0.05, 1000)
            if reader.position(partition) > position:
                position, moved = reader.position(partition), time.monotonic()
            elif time.monotonic() - moved > _PATIENCE:
                raise Transient(
                    f"Reading {partition} is held up at offset {position}, most likely by an "
                    "open transaction. `kafka-transactions.sh find-hanging` looks for one."
                )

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
