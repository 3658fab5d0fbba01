"""The examples of files in a seeded random order, by way of a temporary file.

A learner that goes step by step ends up knowing best what it saw last, so it should see all mixed.
"""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.events.decode import of_examples
from streamnb.fields.field import Value
from streamnb.fields.values import scalar
from streamnb.pipeline.engine import BATCH_ROWS, Engine, Outcome, gc_paused
from streamnb.pipeline.join.arrivals import arrivals_from_file, ids_of
from streamnb.pipeline.join.clock import FileClock
from streamnb.pipeline.join.matching import Example, is_missed, match, unmatched
from streamnb.pipeline.join.records import Arrival, Held
from streamnb.pipeline.offline import DeadLetter

_SEED = 0
_BATCH_BYTES = 16 << 20
_SCHEMA = """
    PRAGMA cache_size = -16384;
    PRAGMA journal_mode = OFF;
    CREATE TABLE arrivals (id TEXT, at REAL, number INTEGER, arrival BLOB);
    CREATE TABLE examples (number INTEGER, arrival BLOB);
    CREATE TABLE stamped (lot REAL, stamp REAL, arrival BLOB);
"""
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Arrival).decode


class Shuffle:
    """With `labels.window`, each event is one example, under its final label."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._config = engine, engine.config
        self._clock = FileClock(self._config.labels.window or 0.0, None)
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._read = 0

    @gc_paused()
    def add(self, values: Sequence[Value], lines: Sequence[int], file: str) -> list[DeadLetter]:
        events, joined = self._engine.read(values), {}
        if self._config.labels.window is not None:
            events, _ = self._clock.read_events(events)
            joined = ids_of(events)
        rows = sorted({*joined, *np.flatnonzero(events.usable & events.labelled).tolist()})
        found = arrivals_from_file(events, {row: joined.get(row, "") for row in rows}, file, lines)
        waiting = [(row, found.pop(row)) for row in joined]
        arrivals = [(each.id, each.at, self._read + row, _encode(each)) for row, each in waiting]
        examples = [(self._read + row, _encode(each)) for row, each in found.items()]
        self._read += len(events)
        self._database.executemany("INSERT INTO arrivals VALUES (?, ?, ?, ?)", arrivals)
        self._database.executemany("INSERT INTO examples VALUES (?, ?)", examples)
        return [DeadLetter(file, lines[row], fault) for row, fault in sorted(events.faults.items())]

    def outcomes(self) -> Iterator[tuple[Outcome, list[DeadLetter]]]:
        """Learn all that was added. Each outcome comes with the dead letters since the last."""
        nothing = self._engine.process(self._engine.read([]))
        for letters in self._join():
            yield nothing, letters
        self._stamp()
        query = "SELECT stamp, arrival FROM stamped ORDER BY lot"
        for rows in _batches(self._database.execute(query)):
            yield self._learn([_decode(stored) for _, stored in rows], [stamp for stamp, _ in rows])

    def _join(self) -> Iterator[list[DeadLetter]]:
        """Every window has ended, so each id's records can be matched in one go."""
        window, classes = self._config.labels.window or 0.0, self._engine.model.classes
        default = scalar(self._config.labels.default)
        rows = self._database.execute(
            "SELECT id, number, arrival FROM arrivals ORDER BY id, at, number"
        )
        for _, group in groupby(rows, itemgetter(0)):
            records = [Held(_decode(stored), number) for _, number, stored in group]
            examples, waiting = match(records, window, classes.key_for)
            for example in examples:
                event, verdict = example.event.arrival, (example.verdict or example.event).arrival
                label, weight = example.label, example.weight
                if example.is_silent:
                    label, weight = default, Example(example.event).weight
                if label is not None:
                    final = msgspec.structs.replace(
                        event, label=label, weight=weight, original=verdict.original
                    )
                    row = example.event.forecast, _encode(final)
                    self._database.execute("INSERT INTO examples VALUES (?, ?)", row)
            if labels := [
                each.arrival for each in waiting if is_missed(self._config, each.arrival)
            ]:
                yield [DeadLetter.of(each, unmatched(self._config, each.id)) for each in labels]

    def _stamp(self) -> None:
        """Forgetting goes by the order of the files, so each example is stamped before it moves."""
        random = np.random.default_rng(_SEED)
        timed = self._engine.model.spec.half_life.in_seconds
        for rows in _batches(
            self._database.execute("SELECT arrival FROM examples ORDER BY number")
        ):
            stored = [row[0] for row in rows]
            times = [_decode(each).time for each in stored] if timed else [math.nan] * len(rows)
            stamps = self._engine.stamp(np.array(times))
            stamped = zip(random.random(len(rows)).tolist(), stamps.tolist(), stored, strict=True)
            self._database.executemany("INSERT INTO stamped VALUES (?, ?, ?)", stamped)

    @gc_paused()
    def _learn(
        self, examples: list[Arrival], stamps: list[Any]
    ) -> tuple[Outcome, list[DeadLetter]]:
        features = [each.features or b"{}" for each in examples]
        labels, weights = [each.label for each in examples], [each.weight for each in examples]
        events = of_examples(self._config, features, labels, weights)
        given: Floats = np.array(stamps, np.float64)  # SQLite stores NaN as NULL
        outcome = self._engine.process(events, stamps=given)
        faults = sorted(outcome.faults.items())
        return outcome, [DeadLetter.of(examples[row], fault) for row, fault in faults]

    def close(self) -> None:
        self._database.close()


def _batches(rows: Iterator[Any]) -> Iterator[list[Any]]:
    """The last item of each row is its bulk."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row[-1])
        if len(batch) == BATCH_ROWS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
