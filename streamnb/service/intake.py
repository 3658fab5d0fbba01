"""Input records to predictions, dead letters, a lesson, and arrivals for the join."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from operator import iadd
from typing import Any

import numpy as np

from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.events.fields import Faults, pick
from streamnb.events.sources import Sources
from streamnb.kafka.client import Headers, Partition, Records
from streamnb.model.arrays import Floats, Ints
from streamnb.pipeline.engine import BATCH_ROWS, Engine, Outcome
from streamnb.pipeline.join.arrivals import arrivals_of, with_ids
from streamnb.pipeline.join.records import Arrival, Original
from streamnb.service.join import records as join_records
from streamnb.service.join.joiner import Joiner
from streamnb.service.join.watermark import latest_credible
from streamnb.service.outbox import Outbox, Send, size_of
from streamnb.service.status import Tally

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

    def original(self, row: int, whole: bool = True) -> Original:
        topic, number = self.partitions[self.which[row]]
        if not whole:
            return Original(topic, number, self.offsets[row])
        headers = list(self.headers[row] or ())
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
    config, topics = engine.config, outbox.topics
    tracing = _tracing(inputs)
    events = engine.read(inputs.values, inputs.times)
    events = events.refusing(_without_room(inputs, tracing, topics.room(config.kafka.output_topic)))
    arrivals: dict[int, Arrival] = {}
    if config.labels.window:
        room = join_records.room_for_arrival(topics)
        arrivals = _arrivals(engine, inputs, events, room, joiner.watermark.newest())
        events = events.refusing(_too_large_to_hold(arrivals, room))
        arrivals = {row: arrival for row, arrival in arrivals.items() if row not in events.faults}
    held = [row for row, arrival in arrivals.items() if arrival.features is not None]
    outcome = engine.process(events, np.array(held, np.int64))
    outbox.learned(engine.model, outcome)
    _publish(engine, outcome, inputs, tracing, outbox)
    if arrivals:
        forecasts = dict(zip(held, outcome.forecasts, strict=True))
        items = ((arrival, forecasts.get(row, b"")) for row, arrival in arrivals.items())
        outbox.sends += join_records.repartition(topics, items, joiner.partitions)
    faults = sorted(outcome.faults.items())
    outbox.dead_letters([(inputs.original(row), fault) for row, fault in faults])
    _count(outcome, outbox.tally)


def _publish(
    engine: Engine,
    outcome: Outcome,
    inputs: Inputs,
    tracing: list[Headers | None] | None,
    outbox: Outbox,
) -> None:
    rows = outcome.predictions.rows
    if len(rows) == 0:
        return
    keys = pick(inputs.keys, rows) if inputs.keys.count(None) < len(inputs.keys) else None
    headers = tracing and pick(tracing, rows)
    sources = Sources.records(inputs.partitions, inputs.which, inputs.offsets)
    predictions = engine.encode(outcome, sources)
    outbox.sends.append(Send(engine.config.kafka.output_topic, predictions, keys, headers))
    outbox.tally.timestamps.append(inputs.times[rows])


def _tracing(inputs: Inputs) -> list[Headers | None] | None:
    """The headers that predictions keep."""
    if not any(inputs.headers):
        return None
    return [each and [pair for pair in each if pair[0] in _TRACING] for each in inputs.headers]


def _without_room(inputs: Inputs, tracing: list[Headers | None] | None, room: int) -> Faults:
    """The key and the headers that a prediction keeps must leave it half of its record."""
    limit, faults = room // 2, Faults()
    if tracing or max(map(len, filter(None, inputs.keys)), default=0) > limit:
        for row, size in enumerate(map(size_of, inputs.keys, tracing or repeat(None))):
            if size > limit and inputs.values[row] is not None:
                message = f"the key and tracing headers have {size:,} bytes; the limit is {limit:,}"
                faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return faults


def _arrivals(
    engine: Engine, inputs: Inputs, events: Events, room: int, newest: float
) -> dict[int, Arrival]:
    """`newest` stands in where a record has no credible timestamp."""
    clock = np.where(inputs.times <= latest_credible(), inputs.times, newest or time.time())
    [doubtful] = engine.refused([events])
    featured = (events.featured | bool(engine.config.events.envelope)).tolist()

    def original(row: int) -> Original:
        """An event or a row has fields to keep out of the join, unless it may well be refused."""
        fits = row in doubtful and 2 * len(inputs.values[row] or b"") < room // 2
        return inputs.original(row, whole=fits or not featured[row])

    return arrivals_of(events, with_ids(events), clock, original)


def _too_large_to_hold(arrivals: dict[int, Arrival], room: int) -> Faults:
    faults = {}
    for row, arrival in arrivals.items():
        if (size := arrival.size) > room:
            message = f"{size:,} bytes would have to be held, but the join's limit is {room:,}"
            faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return faults


def _count(outcome: Outcome, tally: Tally) -> None:
    events, scored = outcome.events, outcome.batch.scored
    labelled = int(np.count_nonzero(events.usable & (events.labelled | events.retracts)))
    tally.events.update(
        labelled=labelled,
        unlabelled=int(np.count_nonzero(events.usable)) - labelled,
        dead_letter=len(outcome.faults),
        skipped=int(np.count_nonzero(events.skipped)),
    )
    for name, present in events.present.items():
        tally.missing[name] += int(np.count_nonzero(scored & ~present))
    tally.scored += int(np.count_nonzero(scored))
    tally.predictions += len(outcome.predictions.rows)
