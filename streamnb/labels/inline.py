"""The join for files, where a label takes effect exactly at its own line."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from streamnb.engine import BATCH_ROWS, Engine, Outcome
from streamnb.errors import Reason
from streamnb.events.decode import Events
from streamnb.events.parse import Value
from streamnb.labels.arrivals import arrivals_of
from streamnb.labels.join import Join, Step
from streamnb.labels.records import Original
from streamnb.labels.teach import batch_of, keep_opinions
from streamnb.model.batch import Batch, Bools

_LEAP = 30 * 86400.0


class InlineJoin:
    """The window runs on the events' own times. Where they have none, nothing expires."""

    def __init__(self, engine: Engine, join: Join, place: int, newest: float | None) -> None:
        self._engine = engine
        self.join = join
        self.place = place
        self.newest = newest
        """The newest time seen, which stands in for an absent one."""

    def process(
        self, values: Sequence[Value], lines: Sequence[int]
    ) -> Iterator[tuple[int, Outcome]]:
        """Outcomes, each with the row of `values` at which its events start."""
        events = self._engine.read(values)
        batch, published = self._engine.batch(events)
        full = any(fault.reason is Reason.TOO_MANY_CLASSES for fault in events.faults.values())
        if full and len(values) > 1:  # a retraction among these rows may make room for a class
            for row in range(len(values)):
                for _, outcome in self.process(values[row : row + 1], lines[row : row + 1]):
                    yield row, outcome
            return
        clock, believed = self._clock(events)
        config = self._engine.config
        arrivals = arrivals_of(config, events, clock, lambda row: Original("", 0, lines[row]))
        batch.weights[list(arrivals)] = 0.0
        items: list[Step | int] = []
        for row in range(len(events)):
            while believed[row] and not self.join.expire(clock[row], self.place, BATCH_ROWS):
                yield 0, self._run(events, batch, published, items + self.join.take_steps())
                items = []
            items += self.join.take_steps()
            items.append(row)
            if row in arrivals:
                self.join.offer(arrivals[row], self.place)
        yield 0, self._run(events, batch, published, items + self.join.take_steps())

    def _run(
        self, events: Events, batch: Batch, published: Bools, items: list[Step | int]
    ) -> Outcome:
        """Score these rows of the events and take these steps, in order."""
        model, pending = self._engine.model, self.join.pending
        places = {item: place for place, item in enumerate(items) if isinstance(item, int)}
        rows, scored = np.array(list(places), np.int64), np.array(list(places.values()), np.int64)
        documents = [events.documents[item] if isinstance(item, int) else item for item in items]
        mixed = batch_of(self._engine, documents, batch.take(rows))
        earlier = {
            place: places[opinion] if isinstance(opinion := item.event.opinion, int) else opinion
            for place, item in enumerate(items)
            if isinstance(item, Step)
        }
        wanted = np.zeros(len(items), np.bool_)
        wanted[scored] = chosen = published[rows]
        scores = model.process(mixed, self._engine.config.output, wanted, earlier)
        held = [entry.event for entry in pending.changed() if entry.event is not None]
        keep_opinions(model, scores, held, places)
        pending.write(pending.changes(), self.place)
        return Outcome(events, mixed, scores, rows[chosen], scored[chosen])

    def _clock(self, events: Events) -> tuple[list[float], list[bool]]:
        """Each row's time, and whether windows may end by it: a far leap needs a second row."""
        clock, believed = [], []
        for time, usable in zip(events.times.tolist(), events.usable.tolist(), strict=True):
            timed = usable and not math.isnan(time)
            near = self.newest is not None and abs(time - self.newest) <= self.join.window + _LEAP
            if timed:
                self.newest = max(time, self.newest or 0.0) if near else time
            clock.append(time if timed else self.newest or 0.0)
            believed.append(timed and near)
        if self.newest is not None:
            events.times[:] = clock
        return clock, believed
