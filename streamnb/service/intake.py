"""Input records to predictions, dead letters, a lesson, and arrivals for the join."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import repeat
from operator import iadd
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Floats, Ints
from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events.decode import Events
from streamnb.fields.field import Faults, Value, pick
from streamnb.formats.framing import hint_for_headers
from streamnb.join.arrivals import Arrivals, Dates, arrivals_of, offered
from streamnb.join.originals import Original
from streamnb.join.turn import Task
from streamnb.kafka.client import Headers, Partition, Records
from streamnb.output.messages import Place
from streamnb.pipeline.router import Routed, Router
from streamnb.service import oversize
from streamnb.service.join import records as join_records
from streamnb.service.join.joiner import Joiner
from streamnb.service.join.watermark import latest_credible
from streamnb.service.outbox import Outbox, Send, size_of
from streamnb.service.status import Tally

if TYPE_CHECKING:
    from streamnb.formats.registry.transcoder import Transcoder

Kept = list[Headers | None] | None
"""For each record, the headers that its prediction keeps. None if no record has any."""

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

    def part(self, rows: slice) -> "Inputs":
        columns = self.which, self.offsets, self.times, self.keys, self.values, self.headers
        parts: list[Any] = [column[rows] for column in columns]
        return Inputs(self.partitions, *parts)

    def topics(self) -> list[str]:
        return [self.partitions[place].topic for place in self.which.tolist()]

    def originals(self, rows: Ints, whole: bool = True) -> list[Original]:
        """The records in these rows, which ascend; or only their places."""
        contents: list[Any] = [self.keys, self.values, self.headers] if whole else []
        return list(map(Original, *self._places(rows), *(pick(part, rows) for part in contents)))

    def sources(self, rows: Ints) -> Iterable[Place]:
        return map(Place, *self._places(rows))

    def _places(self, rows: Ints) -> tuple[list[str], list[int], Sequence[int]]:
        """Their topics, the numbers of their partitions, and their offsets."""
        topics, numbers = np.array(self.partitions, object)[self.which[rows]].T.tolist()
        return topics, numbers, pick(self.offsets, rows)


def batches(polled: Sequence[Records], most_rows: int) -> Iterator[Inputs]:
    def joined(part: str) -> list[Any]:
        return reduce(iadd, (getattr(records, part) for records in polled), [])

    partitions, offsets = [records.partition for records in polled], joined("offsets")
    which = np.repeat(np.arange(len(polled)), [len(records.offsets) for records in polled])
    timestamps = np.array(joined("timestamps"), np.float64)
    times = np.where(timestamps < 0, np.nan, timestamps / 1000)
    keys, values, headers = joined("keys"), joined("values"), joined("headers")
    whole, start = Inputs(partitions, which, offsets, times, keys, values, headers), 0
    while start < len(offsets):
        rows = most_rows
        while rows > 1 and sum(map(len, filter(None, values[start : start + rows]))) > _BATCH_BYTES:
            rows //= 2
        yield whole.part(slice(start, start + rows))
        start += rows


def take_in(
    router: Router,
    inputs: Inputs,
    outbox: Outbox,
    joiner: Joiner,
    registry: "Transcoder | None" = None,
) -> None:
    config, topics = router.config, outbox.topics
    values: Sequence[Value] = inputs.values
    if registry:
        values = registry.to_json(inputs.values, inputs.headers, inputs.topics())
    kept, room = _kept_headers(inputs, config), topics.room(config.kafka.output_topic)
    events = router.read(values, inputs.times).refusing(_without_room(inputs, kept, room))
    if config.events.timed:  # a date in the future would stop the clock of forgetting until then
        times = np.where(events.times > latest_credible(), np.nan, events.times)
        events = replace(events, times=times)
    if oversize.may_be_learned_in_vain(router, events, room):
        # What is learned cannot be undone, so each such event is scored by itself first.
        if len(events) > 1:
            half = len(events) // 2
            for part in slice(half), slice(half, None):
                take_in(router, inputs.part(part), outbox, joiner, registry)
            return
        events = events.refusing(_tried(router, events, inputs, kept, room))
    observe = partial(outbox.note, router.models.settings)
    if config.labels.window:
        limit, events = join_records.room_for_arrival(topics), router.admit(events)
        arrivals = _arrivals(router, inputs, events, limit)
        events = events.refusing(_too_large_to_hold(arrivals, limit))
        arrivals = arrivals.among(offered(events).nonzero()[0])
        tasks, forecasts = _forecasting(router, arrivals)
        events = _publish(router, router.process(events, tasks, observe), inputs, kept, outbox)
        arrivals = arrivals._replace(forecasts=Ragged.of(forecasts.tolist()))
        arrivals = arrivals.take(offered(events).nonzero()[0])
        outbox.sends += join_records.repartition(topics, arrivals, joiner.partitions)
    else:
        events = _publish(router, router.process(events, observe=observe), inputs, kept, outbox)
    if events.faults:
        rows, faults = zip(*sorted(events.faults.items()), strict=True)
        outbox.dead_letters(list(map(_with_hint, inputs.originals(np.array(rows)), faults)))
    _count(events, outbox.tally)


def _forecasting(router: Router, arrivals: Arrivals) -> tuple[dict[str, Task], NDArray[Any]]:
    """The tasks that score the arrivals' events, and what they fill in for each record."""
    forecasts = np.full(len(arrivals.rows), b"", object)

    def task(scored: Ints) -> Task:
        def done(made: Sequence[bytes], _: object) -> None:
            forecasts[scored] = np.array(made, object)

        return Task(arrivals.rows[scored], None, done)

    return {target.name: task(arrivals.events_for(target)) for target in router.targets}, forecasts


def _publish(router: Router, routed: Routed, inputs: Inputs, kept: Kept, outbox: Outbox) -> Events:
    """Returns the events, with those refused whose predictions are too large."""
    rows = routed.answers.rows
    if len(rows) == 0:
        return routed.events
    send = _predictions(router, routed, inputs, kept)
    if faults := oversize.too_large(send, rows, outbox.topics.room(send.topic)):
        fitting = np.flatnonzero(~np.isin(rows, list(faults)))
        send, rows = send.only(fitting), rows[fitting]
    if len(rows):
        outbox.sends.append(send)
        outbox.tally.timestamps.append(inputs.times[rows])
        outbox.tally.predictions += len(rows)
    return routed.events.refusing(faults)


def _predictions(router: Router, routed: Routed, inputs: Inputs, kept: Kept) -> Send:
    rows = routed.answers.rows
    keys = pick(inputs.keys, rows) if inputs.keys.count(None) < len(inputs.keys) else None
    values = router.encode(routed, inputs.sources)
    return Send(router.config.kafka.output_topic, values, keys, kept and pick(kept, rows))


def _tried(router: Router, events: Events, inputs: Inputs, kept: Kept, room: int) -> Faults:
    """Leaves the model as it is. Learning may move its clock first, and so change some digits."""
    scorer = Router(router.config, router.models, learn=False)
    routed = scorer.process(events)
    send = _predictions(scorer, routed, inputs, kept)
    return oversize.too_large(send, routed.answers.rows, room - room // 32)


def _kept_headers(inputs: Inputs, config: Config) -> Kept:
    if not any(inputs.headers):
        return None
    names = {*_TRACING, *config.output.headers}
    return [each and [pair for pair in each if pair[0] in names] for each in inputs.headers]


def _with_hint(record: Original, fault: BadEvent) -> tuple[Original, BadEvent]:
    if fault.reason in (Reason.INVALID_JSON, Reason.INVALID_UTF8):
        hint = hint_for_headers({name for name, _ in record.headers or ()})
        fault = BadEvent(fault.reason, fault.message + hint)
    return record, fault


def _without_room(inputs: Inputs, kept: Kept, room: int) -> Faults:
    """The key and the headers that a prediction keeps must leave it half of its record."""
    limit, faults = room // 2, Faults()
    if kept or max(map(len, filter(None, inputs.keys)), default=0) > limit:
        for row, size in enumerate(map(size_of, inputs.keys, kept or repeat(None))):
            if size > limit and inputs.values[row] is not None:
                message = f"the key and kept headers have {size:,} bytes; the limit is {limit:,}"
                faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return faults


def _arrivals(router: Router, inputs: Inputs, events: Events, room: int) -> Arrivals:
    def originals(rows: Ints) -> Iterable[Original]:
        """An event or a row has fields to keep out of the join, unless it may well be refused."""
        whole = ~(events.featured | bool(router.config.events.envelope))
        for row in router.refused([events])[0]:
            whole[row] |= 2 * len(inputs.values[row] or b"") < room // 2
        kinds = [iter(inputs.originals(rows[whole[rows] == kind], kind)) for kind in (False, True)]
        return map(next, map(kinds.__getitem__, whole[rows].tolist()))

    credible, config = inputs.times <= latest_credible(), router.config
    dates = Dates(np.where(credible, inputs.times, time.time()), ~credible)
    return arrivals_of(config, router.targets, events, dates, originals, room)


def _too_large_to_hold(arrivals: Arrivals, room: int) -> Faults:
    faults, sizes = {}, arrivals.payloads.sizes
    for row in np.flatnonzero(sizes > room).tolist():
        message = f"{sizes[row]:,} bytes would have to be held, but the join's limit is {room:,}"
        faults[row] = BadEvent(Reason.TOO_LARGE, message)
    return faults


def _count(events: Events, tally: Tally) -> None:
    scored = events.usable & events.featured
    labelled = int(np.count_nonzero(events.usable & (events.labelled | events.retracts)))
    tally.events.update(
        labelled=labelled,
        unlabelled=int(np.count_nonzero(events.usable)) - labelled,
        dead_letter=len(events.faults),
        skipped=int(np.count_nonzero(events.skipped)),
    )
    for name, present in events.present.items():
        tally.missing[name] += int(np.count_nonzero(scored & ~present))
    tally.scored += int(np.count_nonzero(scored))
