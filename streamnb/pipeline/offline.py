"""The engine on rows from files, without a broker. A label takes effect at its own line."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from streamnb.compiled.arrays import NONE
from streamnb.errors import BadEvent
from streamnb.fields.field import Value
from streamnb.output.messages import line_sources
from streamnb.pipeline.engine import Engine, Outcome, gc_paused
from streamnb.pipeline.join.arrivals import arrivals_from_file, ids_of
from streamnb.pipeline.join.clock import FileClock
from streamnb.pipeline.join.pending import Pending
from streamnb.pipeline.join.records import Arrival, Original
from streamnb.pipeline.join.rules import Join, waits_for_the_end


class DeadLetter(NamedTuple):
    file: str
    """A label's window may end long after its file has."""
    line: int
    fault: BadEvent

    @staticmethod
    def of(arrival: Arrival, fault: BadEvent) -> "DeadLetter":
        original = arrival.original or Original("an earlier run", 0, 0)
        return DeadLetter(original.topic, original.offset, fault)


class Result(NamedTuple):
    predictions: list[bytes]
    dead_letters: list[DeadLetter]
    usable: int


class Offline:
    """With `labels.window` and no `join`, what is pending lies in a temporary file."""

    def __init__(
        self, engine: Engine, join: Join | None = None, stored_clock: str | None = None
    ) -> None:
        self.engine, config = engine, engine.config
        if join is None and config.labels.window is not None and engine.reads_labels:
            join = Join(config, Pending(None, waits_for_the_end(config)), 0, lambda _: True)
        self.join = join
        self.clock = FileClock(config.labels.window or 0.0, stored_clock)
        self.changed = False
        """Whether there is anything to save."""

    def outcomes(
        self, values: Sequence[Value], lines: Sequence[int], file: str = ""
    ) -> Iterator[Outcome]:
        events = self.engine.read(values)
        if self.join is None:
            outcome = self.engine.process(events)
            self.changed |= bool(outcome.batch.weights.any())
            yield outcome
            return
        self.changed = True
        events, ending = self.clock.read_events(events)
        ids = ids_of(events)
        arrivals = arrivals_from_file(events, ids, file, lines)
        self.join.pending.fetch(ids.values())
        rows = range(len(events))
        moments = zip(
            repeat(self.join), ending.tolist(), rows, map(arrivals.get, rows), repeat(b"")
        )
        yield from self._written(self.engine.join(moments, events))

    def end_windows(self) -> Iterator[Outcome]:
        """No more labels will come, so what still waits gets the default or stays unmatched."""
        if self.join is not None:
            yield from self._written(self.engine.join([(self.join, math.inf, NONE, None, b"")]))

    def _written(self, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
        assert self.join is not None
        for outcome in outcomes:
            self.join.pending.write(self.join.pending.changes(), 0)
            yield outcome

    @gc_paused()
    def process(self, values: Sequence[Value], lines: Sequence[int], file: str = "") -> Result:
        predictions, letters, usable = [], [], len(values)
        for outcome in self.outcomes(values, lines, file):
            predictions += self.engine.encode(outcome, line_sources(lines))
            letters += dead_letters(outcome, lines, file)
            usable -= len(outcome.faults)
        return Result(predictions, letters, usable)

    def close(self) -> None:
        if self.join is not None:
            self.join.pending.close()


def dead_letters(outcome: Outcome, lines: Sequence[int], file: str) -> list[DeadLetter]:
    letters = [DeadLetter(file, lines[row], outcome.faults[row]) for row in sorted(outcome.faults)]
    return letters + [DeadLetter.of(*refusal) for refusal in outcome.refusals]
