"""Reading dead letters, and the record of those that have been replayed."""

import heapq
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

import msgspec

from streamnb.config import Config
from streamnb.errors import ERROR_HEADER, Fatal
from streamnb.kafka.client import Headers, Partition
from streamnb.service.connection import Connection

Marks = dict[str, int]
"""For each series of letters, the offset of the last that was replayed."""


class Letter(NamedTuple):
    series: str
    """Letters of one partition, reason and source topic, which are replayed in order."""
    offset: int
    timestamp: int
    facts: dict[str, str]
    """What our headers say, by the last part of their names."""
    key: bytes | None
    value: bytes | None
    headers: Headers
    """Those of the original record."""

    @property
    def reason(self) -> str:
        return self.facts.get("reason", "unknown")

    def source(self, fact: str) -> int | None:
        """The original's `partition` or `offset`."""
        digits = self.facts.get(fact, "")
        return int(digits) if digits.isdecimal() else None

    def is_replayed(self, marks: Marks) -> bool:
        return self.offset <= marks.get(self.series, -1)


def marks_topic(config: Config) -> str:
    return f"{config.name}-replay-marks"


def read_marks(connection: Connection) -> Marks:
    partition, marks = Partition(marks_topic(connection.topics.config), 0), Marks()
    if not connection.client.describe([partition.topic]):
        return marks
    span = connection.start(partition), connection.end(partition)
    for offset, _, value in connection.read(partition, *span):
        try:
            marks |= msgspec.json.decode(value, type=Marks)
        except msgspec.DecodeError:
            raise Fatal(f"streamnb did not write offset {offset} of {partition}.") from None
    return marks


def spans(connection: Connection) -> dict[Partition, range]:
    """The offsets of the dead letters that are committed by now."""
    client, topics = connection.client, connection.topics
    partitions = topics.partitions([topics.config.kafka.dead_letter_topic])
    starts, ends = client.starts(partitions), client.ends(partitions, stable=True)
    return {partition: range(starts[partition], ends[partition]) for partition in partitions}


def read_letters(connection: Connection, wanted: Mapping[Partition, range]) -> Iterator[Letter]:
    """In the order of their writing, so that a correction stays after the label that it mends."""
    parts = (_letters_in(connection, partition, span) for partition, span in wanted.items() if span)
    return heapq.merge(*parts, key=lambda letter: (letter.timestamp, letter.source("offset") or 0))


def _letters_in(connection: Connection, partition: Partition, span: range) -> Iterator[Letter]:
    place = f"{connection.topics.found[partition.topic].id}[{partition.number}]"
    with closing(connection.client.reader()) as reader:
        reader.seek({partition: span.start})
        for records in connection.read_on(reader, partition, span.stop):
            for row, offset in enumerate(records.offsets):
                if offset not in span:
                    return
                facts, headers = _split(records.headers[row] or ())
                series = f"{place} {facts.get('topic')} {facts.get('reason')}"
                record = records.keys[row], records.values[row], headers
                yield Letter(series, offset, records.timestamps[row], facts, *record)


def _split(headers: Headers) -> tuple[dict[str, str], Headers]:
    facts = {
        name.removeprefix(ERROR_HEADER): (value or b"").decode(errors="replace")
        for name, value in headers
        if name.startswith(ERROR_HEADER)
    }
    return facts, [header for header in headers if not header[0].startswith(ERROR_HEADER)]
