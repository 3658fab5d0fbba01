"""A bounded, even sample of a file, so that one sorted by class still shows every class."""

import heapq
import random
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from streamnb.errors import BadEvent, Fatal
from streamnb.events.parse import parse
from streamnb.fields.field import Document, Value
from streamnb.files import Rows

MOST_READ = 1_000_000
MOST_KEPT = 20_000
MOST_BYTES = 16 << 20


class Sample(NamedTuple):
    documents: list[Document]
    """In the order of the file."""
    read: int
    is_table: bool
    kept: int
    """How many of the rows that were read it was made from."""

    @property
    def is_whole(self) -> bool:
        return self.kept == self.read


def take_sample(batches: Iterable[Rows]) -> Sample:
    """Each row draws a lot, and those with the highest lots stay. The seed is fixed."""
    rows = (row for batch in batches for row in zip(batch.lines, batch.events, strict=True))
    kept: list[tuple[float, int, int, Value]] = []
    draw, read, held, floor = random.Random(0).random, 0, 0, 0.0
    for line, event in islice(rows, MOST_READ):
        read += 1
        if (lot := draw()) >= floor:
            held += (size := _size(event))
            heapq.heappush(kept, (lot, line, size, event))
            while len(kept) > MOST_KEPT or held > MOST_BYTES:
                floor, _, size, _ = heapq.heappop(kept)
                held -= size
    events = sorted((line, event) for _, line, _, event in kept)
    is_table = any(isinstance(event, dict) for _, event in events)
    return Sample(_parsed(events), read, is_table, len(events))


def _size(event: Value) -> int:
    if isinstance(event, dict):
        return 4 * len(event) + sum(map(len, event.values()))
    return len(event) if isinstance(event, bytes) else 0


def _parsed(events: list[tuple[int, Value]]) -> list[Document]:
    documents, first_fault = [], ""
    for line, event in events:
        try:
            documents.append(parse(event))
        except BadEvent as fault:
            first_fault = first_fault or f"No row was usable. Line {line}: {fault.message}"
    if not documents:
        raise Fatal(first_fault or "The sample has no rows.")
    if len(events) == 1 and isinstance(events[0][1], bytes):
        raise Fatal(
            "The sample is one JSON object. If its key KEY holds the events, convert it with "
            "`jq -c '.KEY[]'`. From pandas, save it with to_json(orient=\"records\")."
        )
    return documents
