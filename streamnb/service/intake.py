"""Input records to predictions, dead letters, a lesson, and arrivals for the join."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from operator import iadd
from typing import Any

import numpy as np

from streamnb.engine import BATCH_ROWS, Engine, Outcome
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.events.encode import pick
from streamnb.events.sources import Sources
from streamnb.kafka.client import Headers, Partition, Records
from streamnb.labels.arrivals import arrivals_of
from streamnb.labels.records import Arrival, Original
from streamnb.labels.teach import keep_opinions
from streamnb.model.batch import Floats, Ints
from streamnb.service import join_records
from streamnb.service.joiner import Joiner, latest_credible
from streamnb.service.outbox import Outbox, Send, size_of
from streamnb.service.status import Tally
from streamnb.state.lesson import parts_of

_TRACING = {"traceparent", "tracestate"}
_BATCH_BYTES = 16 << 20


@dataclass
class Inputs:
    """Records of any partitions, in the order in which they were read."""

    partitions: list[Partition]
    which: Ints
    """For each record, its place in `partitions`."""
    offsets: list[int]
    times: Floats
    """Timestamps in seconds; NaN for none."""
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Headers | None]

    def original(self, row: int) -> Original:
        (topic, number), headers = self.partitions[self.which[row]], list(self.headers[row] or ())
        return Original(topic, number, self.offsets[row], self.keys[row], self.values[row], headers)


def batches(polled: Sequence[Records]) -> Iterator[Inputs]:
    def joined(part: str) -> list[Any]:
        return reduce(iadd, (getattr(records, part) for records in polled), [])

    partitions, offsets = [records.partition for records in polled], joined("offsets")
    which = np.repeat(np.arange(len(polled)), [len(records.offsets) for records in polled])
    timestamps = np.array(joined("timestamps"), np.float64)
    times = np.where(timestamps < 0, np.nan, timestamps / 1000)
    keys, values, headers = joined("keys"), joined("values"), joined("headers")
    start = 0
    while start < len(offsets):
        rows = BATCH_ROWS
        while rows > 1 and sum(map(len, filter(None, values[start : start + rows]))) > _BATCH_BYTES:
            rows //= 2
        part, start = slice(start, start + rows), start + rows
        yield Inputs(
            partitions,
            which[part],
            offsets[part],
            times[part],
            keys[part],
            values[part],
            headers[part],
        )


def take_in(engine: Engine, inputs: Inputs, outbox: Outbox, joiner: Joiner) -> None:
    config = engine.config
    events = engine.read(inputs.values, inputs.times)
    tracing = _tracing(inputs, events, outbox.topics.room(config.kafka.output_topic) // 2)
    arrivals = (
        _arrivals(engine, inputs, events, outbox, joiner.newest()) if config.labels.window else {}
    )
    batch, published = engine.batch(events)
    batch.weights[list(arrivals)] = 0.0  # these are learned when they come out of the join
    outcome = engine.run(events, batch, published)
    outbox.lesson += parts_of(engine.model, batch, outcome.scores.verdicts)
    if len(rows := outcome.published):
        keys = pick(inputs.keys, rows) if inputs.keys.count(None) < len(events) else None
        sources = Sources.records(inputs.partitions, inputs.which, inputs.offsets)
        predictions, headers = engine.encode(outcome, sources), tracing and pick(tracing, rows)
        outbox.sends.append(Send(config.kafka.output_topic, predictions, keys, headers))
        outbox.tally.timestamps.append(inputs.times[rows])
    if admitted := [arrival for row, arrival in arrivals.items() if row not in events.faults]:
        held = [arrival.event for arrival in admitted if arrival.event is not None]
        keep_opinions(engine.model, outcome.scores, held, range(len(events)))
        outbox.sends += join_records.repartition(outbox.topics, admitted, joiner.partitions)
    outbox.dead_letters(
        [(inputs.original(row), events.faults[row]) for row in sorted(events.faults)]
    )
    _count(outcome, outbox.tally)


def _tracing(inputs: Inputs, events: Events, room: int) -> list[Headers | None] | None:
    """The headers that predictions keep. With the key, they must leave room for a prediction."""
    tracing: list[Headers | None] | None = None
    if any(inputs.headers):
        tracing = [h and [pair for pair in h if pair[0] in _TRACING] for h in inputs.headers]
    if tracing or max(map(len, filter(None, inputs.keys)), default=0) > room:
        for row, size in enumerate(map(size_of, inputs.keys, tracing or repeat(None))):
            if size > room and not events.null[row]:
                message = f"the key and tracing headers have {size:,} bytes; the limit is {room:,}"
                events.faults.setdefault(row, BadEvent(Reason.TOO_LARGE, message))
    return tracing


def _arrivals(
    engine: Engine, inputs: Inputs, events: Events, outbox: Outbox, newest: float
) -> dict[int, Arrival]:
    """`newest` stands in where a record has no credible timestamp."""
    clock = np.where(
        inputs.times <= latest_credible(), inputs.times, newest or time.time()
    ).tolist()
    arrivals = arrivals_of(engine.config, events, clock, inputs.original)
    room = join_records.room(outbox.topics)
    for row, arrival in arrivals.items():
        size = len(arrival.event.features) if arrival.event else len(inputs.values[row] or b"")
        if arrival.event is None:
            size += size_of(inputs.keys[row], inputs.headers[row])
        if size > room:
            message = f"{size:,} bytes would have to be held, but the join's limit is {room:,}"
            events.faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return arrivals


def _count(outcome: Outcome, tally: Tally) -> None:
    events, scored = outcome.events, outcome.batch.score
    usable = events.usable
    labelled = int(np.count_nonzero(usable & (events.labelled | events.retracts)))
    tally.events.update(
        labelled=labelled,
        unlabelled=int(np.count_nonzero(usable)) - labelled,
        dead_letter=len(events.faults),
        skipped=int(np.count_nonzero(events.null)),
    )
    tally.missing.update({n: int(np.count_nonzero(scored & ~p)) for n, p in events.present.items()})
    tally.scored += int(np.count_nonzero(scored))
    tally.predictions += len(outcome.published)
