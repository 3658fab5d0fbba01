"""All that one transaction will write."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Ints, State
from streamnb.config.settings import Settings
from streamnb.errors import ERROR_HEADER, BadEvent
from streamnb.fields.field import pick
from streamnb.join.originals import Original
from streamnb.kafka.client import Headers
from streamnb.pipeline.router import Pass
from streamnb.service.status import Tally
from streamnb.service.topics import Topics
from streamnb.state.lesson import named_parts

_HEADER_FRAMING = 10


class Send(NamedTuple):
    topic: str
    values: Sequence[bytes | None]
    keys: Sequence[bytes | None] | None = None
    headers: Sequence[Headers | None] | None = None
    partition: int | None = None

    def only(self, rows: Ints) -> "Send":
        keys, headers = (
            self.keys and pick(self.keys, rows),
            self.headers and pick(self.headers, rows),
        )
        return self._replace(values=pick(self.values, rows), keys=keys, headers=headers)


@dataclass
class Outbox:
    topics: Topics
    sends: list[Send] = field(default_factory=list)
    lesson: list[State] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def note(self, settings: Settings, done: Pass) -> None:
        """What one of the models has answered and learned."""
        model, outcome = done.model, done.outcome
        if len(outcome.events):
            self.tally.count_decisions(done, named=len(settings.label_fields) > 1)
        if not len(outcome.judged.rows):
            return
        self.lesson += named_parts(settings, done)
        left_out = (outcome.receipts.portions == 0) & (outcome.batch.weights > 0)
        for feature in np.flatnonzero(left_out.any(axis=1)):
            self.tally.strays[list(model.definitions)[feature]] += int(left_out[feature].sum())

    def dead_letters(self, records: Sequence[tuple[Original, BadEvent]]) -> None:
        if records:
            topic = self.topics.config.kafka.dead_letter_topic
            letters = [_dead_letter(*record, self.topics.room(topic)) for record in records]
            values, keys, headers = zip(*letters, strict=True)
            self.sends.append(Send(topic, values, keys, headers))
            self.tally.dead_letters.update(fault.reason for _, fault in records)


def size_of(key: bytes | None, headers: Headers | None) -> int:
    named = (
        len(name.encode()) + len(value or b"") + _HEADER_FRAMING for name, value in headers or ()
    )
    return len(key or b"") + sum(named)


def _dead_letter(
    record: Original, fault: BadEvent, room: int
) -> tuple[bytes | None, bytes | None, Headers]:
    """The record with its fault in headers, cut to fit: first its value, then the rest."""
    facts = {
        "reason": fault.reason,
        "message": fault.message,
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
    }
    ours = [(ERROR_HEADER + name, str(fact).encode()) for name, fact in facts.items()]
    theirs = [header for header in record.headers or () if not header[0].startswith(ERROR_HEADER)]
    key, value = record.key, record.value
    if size_of(key, [*theirs, *ours]) + len(value or b"") > room:
        ours.append((ERROR_HEADER + "truncated", b"true"))
        room = max(room - size_of(None, ours), 0)
        if size_of(key, theirs) > room:
            key, theirs = key and key[: room // 2], []
        value = value and value[: room - size_of(key, theirs)]
    return value, key, [*theirs, *ours]
