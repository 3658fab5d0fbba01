"""The join for files, where a label takes effect exactly at its own line."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from streamnb.engine import BATCH_ROWS, Engine, Outcome
from streamnb.errors import Reason
from streamnb.events.decode import Events
from streamnb.events.parse import Value
from streamnb.events.values import identifier, scalar
from streamnb.labels.arrivals import arrivals_of
from streamnb.labels.clock import FileClock
from streamnb.labels.join import Join, Step, Unmatched
from streamnb.labels.records import Entry, Original
from streamnb.labels.teach import batch_of, keep_opinions
from streamnb.model.batch import Batch, Bools


class InlineJoin:
    """The window runs on the events' own times. Where they have none, nothing expires."""

    def __init__(self, engine: Engine, join: Join, place: int, clock: FileClock) -> None:
        self._engine = engine
        self.join = join
        self.place = place
        self.clock = clock
        self.unmatched: list[Unmatched] = []
        if default := scalar(engine.config.labels.default):
            # Taken now, its slot counts against max_classes, and no batch's size can move it.
            engine.model.bayes.classes.register(default)

    def process(
        self, values: Sequence[Value], lines: Sequence[int], file: str
    ) -> Iterator[tuple[int, Outcome]]:
        """Outcomes, each with the row of `values` at which its events start."""
        events = self._engine.read(values)
        batch, published = self._engine.batch(events)
        full = any(fault.reason is Reason.TOO_MANY_CLASSES for fault in events.faults.values())
        classes = self._engine.model.bayes.classes
        promised = classes.in_use > np.count_nonzero(classes.support)
        if full and len(values) > 1 and (promised or self._may_take_back(events)):
            # A label that expires or is taken back among these rows may make room for a class.
            for row in range(len(values)):
                for _, outcome in self.process(values[row : row + 1], lines[row : row + 1], file):
                    yield row, outcome
            return
        arrived, now = self._times(events)
        config = self._engine.config
        arrivals = arrivals_of(config, events, arrived, lambda row: Original(file, 0, lines[row]))
        batch.weights[list(arrivals)] = 0.0
        items: list[Step | int] = []
        for row in range(len(events)):
            while not (math.isnan(now[row]) or self.join.expire(now[row], self.place, BATCH_ROWS)):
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
        for label in self.join.take_unmatched():
            model.bayes.classes.release(label.label or "")
            self.unmatched.append(label)
        held = [entry.event for entry in pending.changed() if entry.event is not None]
        keep_opinions(model, scores, held, places)
        pending.write(pending.changes(), self.place)
        return Outcome(events, mixed, scores, rows[chosen], scored[chosen])

    def _times(self, events: Events) -> tuple[list[float], list[float]]:
        """Fill in absent times. Returns when each row arrived, and by when it ends windows."""
        times = np.where(events.usable, events.times, np.nan).tolist()
        events.times, now = np.array([*map(self.clock.read, times)]).reshape(-1, 2).T.copy()
        return np.nan_to_num(events.times).tolist(), now.tolist()

    def _may_take_back(self, events: Events) -> bool:
        """That takes more of one id than an event and a label."""
        parts: dict[str, int] = {}
        brought = (events.featured.astype(int) + (events.labelled | events.retracts)).tolist()
        for row in np.flatnonzero(events.usable).tolist():
            if (id := identifier(events.ids[row])) is not None:
                if id not in parts:
                    entry = self.join.pending.get(id) or Entry()
                    parts[id] = (
                        (entry.event is not None) + (entry.label is not None) + len(entry.waiting)
                    )
                parts[id] += brought[row]
        return max(parts.values(), default=0) > 2
