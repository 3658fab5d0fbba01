"""The engine on rows from files, without a broker. A label takes effect at its own line."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Ints
from streamnb.errors import BadEvent
from streamnb.events.checked import Events
from streamnb.fields.field import Value, pick
from streamnb.join.arrivals import Dates, arrivals_of, offered
from streamnb.join.clock import FileClock
from streamnb.join.join import Join
from streamnb.join.originals import Original, Refusal
from streamnb.join.store import Store
from streamnb.join.turn import Part
from streamnb.output.messages import line_sources
from streamnb.pipeline.engine import gc_paused
from streamnb.pipeline.ordering import Ordered
from streamnb.pipeline.router import Observer, Routed, Router
from streamnb.pipeline.sketch import Sketch


class DeadLetter(NamedTuple):
    file: str
    """A label may be given up long after its file has ended."""
    line: int
    fault: BadEvent

    @staticmethod
    def of(refusal: Refusal) -> "DeadLetter":
        return DeadLetter(refusal.original.topic, refusal.original.offset, refusal.fault)


class Result(NamedTuple):
    predictions: list[bytes]
    dead_letters: list[DeadLetter]
    usable: int


class Offline:
    """With `labels.window` and no `join`, what is pending lies in a temporary file."""

    def __init__(
        self, router: Router, join: Join | None = None, recent_times: Sequence[float] = ()
    ) -> None:
        self.router, config = router, router.config
        if join is None and config.labels.window is not None and router.reads_labels:
            join = Join(config, router.targets, Store(None))
        self.join = join
        self.clock = FileClock(config.labels.window or 0.0, recent_times)
        self.changed = False
        """Whether there is anything to save."""
        self.examples = Sketch()
        """Of the rows that have a label or may get one, unless the join knows them by their id."""
        self.observe: Observer | None = None
        """It is shown each model's pass."""
        self._letters: list[DeadLetter] = []

    @gc_paused()
    def process(self, values: Sequence[Value], lines: Sequence[int], file: str = "") -> Result:
        predictions, usable = [], len(values)
        for routed in self.outcomes(values, lines, [file] * len(values)):
            predictions += self.router.encode(routed, line_sources(lines))
            usable -= len(routed.events.faults)
        return Result(predictions, self.dead_letters(), usable)

    def outcomes(
        self, values: Sequence[Value], lines: Sequence[int], files: Sequence[str]
    ) -> Iterator[Routed]:
        """Each row has a line and a file."""
        events = self.router.read(values)
        if self.join:
            outcomes = self._joined(events, values, lines, files)
        else:
            outcomes = self._plain(events, values)
        for routed in outcomes:
            faults = sorted(routed.events.faults.items())
            self._letters += [DeadLetter(files[row], lines[row], fault) for row, fault in faults]
            yield routed

    def all_outcomes(self, batches: Iterable[Ordered]) -> Iterator[Routed]:
        """For a whole history, after which no more labels will come."""
        for batch in batches:
            with gc_paused():
                yield from self.outcomes(*batch)
        yield from self.end_windows()

    def end_windows(self) -> Iterator[Routed]:
        """No more labels will come, so what still waits gets the default or stays unmatched."""
        if self.join is not None:
            while self.join.is_due(math.inf):
                yield from self._run(self.join.end_windows(math.inf), self.router.read([]))
            self.join.give_up(math.inf)

    def give_up(self) -> None:
        """Make dead letters of the labels whose windows have ended without an event."""
        if self.join is not None:
            self.join.give_up(self.clock.now - self.join.window)

    def dead_letters(self) -> list[DeadLetter]:
        """Those since the last call."""
        letters, self._letters = self._letters, []
        return letters + list(map(DeadLetter.of, self.join.refusals() if self.join else ()))

    @property
    def reuses(self) -> int:
        return self.join.reuses if self.join else 0

    def close(self) -> None:
        if self.join is not None:
            self.join.store.close()

    def _note_examples(self, events: Events, values: Sequence[Value], teaching: Bools) -> None:
        rows = (events.usable & events.featured & teaching).nonzero()[0]
        self.examples.add(pick(values, rows))

    def _plain(self, events: Events, values: Sequence[Value]) -> Iterator[Routed]:
        self._note_examples(events, values, events.labelled & self.router.reads_labels)
        routed = self.router.process(events, observe=self.observe)
        self.changed |= self.router.learn and routed.judged > 0
        yield routed

    def _joined(
        self, events: Events, values: Sequence[Value], lines: Sequence[int], files: Sequence[str]
    ) -> Iterator[Routed]:
        def originals(rows: Ints) -> Iterable[Original]:
            return map(Original, pick(files, rows), repeat(0), pick(lines, rows))

        assert self.join is not None
        join, self.changed = self.join, True
        times, clock = self.clock.read(np.where(offered(events), events.times, np.nan))
        dates = Dates(np.nan_to_num(times), np.isnan(events.times))
        events = self.router.admit(replace(events, times=times))
        arrivals = arrivals_of(self.router.config, join.targets, events, dates, originals)
        teaching = events.labelled.copy()
        teaching[arrivals.rows] = ~join.store.holds(arrivals.records)
        self._note_examples(events, values, teaching)
        cutoffs = np.nan_to_num(clock, nan=-math.inf) - join.window
        latest = max(time.time(), self.clock.credible)
        return self._run(join.offer(arrivals, cutoffs, latest=latest), events)

    def _run(self, parts: Iterable[Part], events: Events) -> Iterator[Routed]:
        for part in parts:
            yield self.router.process(_only(events, part.rows), part.tasks, self.observe)


def _only(events: Events, rows: range) -> Events:
    """The others keep their places, but are passed over."""
    if len(rows) == len(events):
        return events
    usable = np.zeros(len(events), np.bool_)
    usable[rows.start : rows.stop] = events.usable[rows.start : rows.stop]
    faults = {row: fault for row, fault in events.faults.items() if row in rows}
    return replace(events, usable=usable, faults=faults)
