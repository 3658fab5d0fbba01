"""One turn of the join: from some arrivals and ends of windows to steps, and to a new block."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.compiled.jit import kernel
from streamnb.compiled.ragged import Ragged
from streamnb.errors import BadEvent
from streamnb.join import rules
from streamnb.join.arrivals import Arrivals
from streamnb.join.records import (
    NO_VERDICT,
    NOTHING,
    REFUSED,
    SILENCE,
    Records,
    belonging_with,
    chained,
    waiting,
)
from streamnb.join.steps import Steps
from streamnb.join.store import PARTS, Block, Store
from streamnb.join.targets import Target

# Of one part. More steps would spill out of the CPU's cache, and more bytes would take memory.
_MOST_STEPS, _MOST_BYTES = 4096, 16 << 20


class Terms(NamedTuple):
    """What a turn goes by."""

    targets: Sequence[Target]
    window: float
    commit: int
    holds: Callable[[int, str], bool]


class Task(NamedTuple):
    """What one target's model is to do with some rows of the batch."""

    held: Ints
    """The rows to score, but not to learn. Each needs a forecast."""
    steps: Steps | None
    done: Callable[[Sequence[bytes], Sequence[bytes]], None]
    """To be called with those forecasts, and with each step's history, before the next part."""


class Part(NamedTuple):
    rows: range
    tasks: dict[str, Task]
    """By target."""


class Turn:
    """It holds the records of the ids that it touches: first those from the store, then the new."""

    def __init__(self, store: Store, terms: Terms, arrivals: Arrivals, others: Records) -> None:
        """`others` are records of further ids to look at."""
        self._store, self._terms, self._start = store, terms, store.end
        new, rows = arrivals.records.copy(), arrivals.rows
        new["serial"] = store.append(arrivals.payloads.data) + arrivals.payloads.bounds[rows]
        new["payload"], new["payload_size"] = new["serial"], arrivals.payloads.sizes[rows]
        store.attach(new, np.arange(len(new)), "forecast", arrivals.forecasts)
        held = _for_all_targets(store.find(chained([new, others])), terms.targets)
        self.records, self._held = chained([held, new]), len(held)
        self.rows = np.concatenate([np.full(len(held), NONE), rows])
        self._order, self._groups = _grouped(self.records)
        self._unscored = (self.rows != NONE) & self.records["is_event"]
        self._unscored &= len(arrivals.forecasts.data) == 0
        self.faults: dict[int, BadEvent] = {}
        """By record: why a label has become a dead letter."""
        self._refused: dict[int, BadEvent] = {}  # in the part that is being taken

    def play(self, rows: range, cutoffs: Floats) -> Bools:
        """Apply the rules. Before each row, the windows end that began before its cutoff.

        Returns which records reuse an id.
        """
        records = self.records
        by_age = np.argsort(records["serial"], kind="stable")
        still_open = by_age[(records["is_event"] & ~records["ended"])[by_age]]
        firsts = np.maximum(self.rows[still_open] + 1, rows.start)
        ends = _first_beyond(cutoffs[: rows.stop], firsts, records["at"][still_open])
        ending, arriving = ends != NONE, np.arange(self._held, len(records))
        places = np.concatenate([self.rows[arriving] + 1, ends[ending]])
        order = np.argsort(places, kind="stable")
        moments = np.concatenate([arriving, ~still_open[ending]])[order]
        return self._apply(moments, places[order], self._held)

    def _apply(self, moments: Ints, places: Ints, held: int) -> Bools:
        targets, window = self._terms.targets, self._terms.window
        waits = self._of_targets([target for target in targets if target.waits])
        found, reuses = rules.apply(self.records, self._groups, held, moments, waits, window)
        self._places, self._events, self._labels = places[found[:, 0]], *found[:, 1:].T
        return reuses

    def parts(self, rows: range) -> Iterator[Part]:
        """The rows and the steps, in parts that a model can take at once.

        What a refused label had replaced holds again, in further steps after the last row.
        """
        row, step, refused = rows.start, 0, list[int]()
        while True:
            stop, count = self._end_of_part(step), len(self._events)
            until = rows.stop if stop == count else int(self._places[stop])
            own, steps = range(row, until), np.arange(step, stop)
            yield Part(own, {t.name: self._task(t, own, steps) for t in self._terms.targets})
            refused += self._note_refusals()
            row, step = until, stop
            if stop == count:
                if not refused:
                    return
                self._apply(np.array(refused), np.full(len(refused), row), len(self.records))
                step, refused = 0, []

    def _note_refusals(self) -> list[int]:
        """A record is a dead letter once, however many targets refuse it."""
        refused, self._refused = self._refused, {}
        if refused:
            serials, verdicts = self.records["serial"], self.records["verdict"]
            reported = set(serials[verdicts == REFUSED].tolist())
            self.faults |= {n: fault for n, fault in refused.items() if serials[n] not in reported}
            verdicts[list(refused)] = REFUSED
        return list(refused)

    def _end_of_part(self, first: int) -> int:
        """A step is in a later part than any forecast that it confirms, or label that it moves."""
        events, labels = self._events[first:][:_MOST_STEPS], self._labels[first:][:_MOST_STEPS]
        fits = self.records["payload_size"][events].cumsum() <= _MOST_BYTES
        fits[:1] = True
        by_label = np.argsort(labels, kind="stable")
        again = by_label[1:][np.diff(labels[by_label]) == 0]
        fits[again] &= labels[again] < 0
        if confirming := [target for target in self._terms.targets if target.confirms]:
            fits &= ~((labels == SILENCE) & (self._unscored & self._of_targets(confirming))[events])
        return first + (len(fits) if fits.all() else int(fits.argmin()))

    def _task(self, target: Target, rows: range, steps: Ints) -> Task:
        records, store, own = self.records, self._store, self._of_targets([target])
        scored = (self._unscored & own & (self.rows < rows.stop)).nonzero()[0]
        labels = self._labels[steps]
        is_refused = (labels >= 0) & (records["verdict"][np.maximum(labels, 0)] == REFUSED)
        steps = steps[own[self._events[steps]] & ~is_refused]
        events = self._events[steps]

        def done(forecasts: Sequence[bytes], histories: Sequence[bytes]) -> None:
            store.attach(records, scored, "forecast", Ragged.of(forecasts))
            store.attach(records, events, "history", Ragged.of(histories))
            self._unscored[scored] = False

        return Task(self.rows[scored], self._steps(target, steps), done)

    def _steps(self, target: Target, steps: Ints) -> Steps:
        numbers, labels, read = self._events[steps], self._labels[steps], self._store.read
        events, verdicts = self.records.take(numbers), self.records.take(np.maximum(labels, 0))
        verdicts["payload_size"][labels < 0], verdicts["weight"][labels < 0] = 0, np.nan
        weights = np.where(np.isnan(verdicts["weight"]), events["weight"], verdicts["weight"])
        return Steps(
            target=target,
            commit=self._terms.commit,
            holds=self._terms.holds,
            refused=self._refused,
            rows=self._places[steps],
            sources=np.where(self._unscored[numbers], self.rows[numbers], NONE),
            events=events,
            payloads=read(events, "payload"),
            forecasts=read(events, "forecast"),
            histories=read(events, "history"),
            verdicts=read(verdicts, "payload"),
            verdict_numbers=labels,
            weights=np.where(np.isnan(weights), 1.0, weights),
        )

    def seal(self, now: float, latest: float = math.inf) -> None:
        """Write the block. Its time counts from `now`, or from its last window's start."""
        records, store = self.records, self._store
        if not len(records):
            return
        self._carry_forward()
        records = records.take(self._order)
        address = store.append(records.view(np.uint8))
        deferred = any(target.waits for target in self._terms.targets)
        block = block_of(records, self._start, address, self._terms.commit, deferred, now, latest)
        store.seal(block, records)

    def _carry_forward(self) -> None:
        """Copy into this block what belongs with a later event, so that it is kept as long."""
        records, store = self.records, self._store
        if not (is_new := records["is_event"] & (records["serial"] >= self._start)).any():
            return
        follows = belonging_with(records, is_new) | (records["payload"] < records["owner"])
        old = np.flatnonzero(follows & (records["payload"] < self._start) & ~records["gone"])
        for part in PARTS if len(old) else ():
            store.attach(records, old, part, store.read(records.take(old), part))

    def _of_targets(self, targets: Sequence[Target]) -> Bools:
        own = np.zeros(len(self.records), np.bool_)
        for target in targets:
            own |= self.records["target"] == target.digest
        return own


def block_of(
    records: Records,
    start: int,
    address: int,
    commit: int,
    deferred: bool,
    now: float,
    latest: float = math.inf,
) -> Block:
    """No window counts as having begun after `latest`."""
    times, own = records["at"], records["serial"] >= start
    events, labels = own & records["is_event"] & ~records["gone"], own & waiting(records)
    last = min(float(times[events | labels].max(initial=-math.inf)), latest)
    return Block(
        start=start,
        records=address,
        stop=address + records.nbytes,
        commit=commit,
        read=last if last == -math.inf else max(last, now),
        last=last,
        due=earliest(times[events & ~records["ended"]]),
        waiting=earliest(np.maximum(times[labels], now)),
        deferred=deferred,
    )


def earliest(times: Floats) -> float | None:
    return float(times.min()) if len(times) else None


def _grouped(records: Records) -> tuple[Ints, Ints]:
    """The order that puts each id's records side by side, and a number for each id and target."""
    keys = [records[name].copy() for name in ("target", "low", "high")]
    order, groups = np.argsort(keys[-1]), np.arange(len(records))
    if (np.diff(keys[-1][order]) == 0).any():
        order = np.lexsort(keys)
        begins = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
        groups[order] = np.append(0, begins.cumsum())
    return order, groups


def _for_all_targets(held: Records, targets: Sequence[Target]) -> Records:
    """A target that was added while an event was held can label it too."""
    parts = [held]
    for target in targets:
        own = held["target"] == target.digest
        if not own.all():
            lacking = held.compress(held["is_event"] & ~np.isin(held["high"], held["high"][own]))
            copies = lacking.take(np.unique(lacking["serial"], return_index=True)[1])
            copies["target"], copies["verdict"] = target.digest, NO_VERDICT
            copies["told"], copies["forecast_size"], copies["history_size"] = NOTHING, 0, 0
            parts.append(copies)
    return chained(parts)


@kernel
def _first_beyond(cutoffs: Floats, firsts: Ints, times: Floats) -> Ints:
    """For each time, the first row from its own on whose cutoff lies beyond it, or NONE."""
    n = len(cutoffs)
    higher = np.full(n, n)  # the next row with a higher cutoff
    for row in range(n - 2, -1, -1):
        higher[row] = row + 1
        while higher[row] < n and cutoffs[higher[row]] <= cutoffs[row]:
            higher[row] = higher[higher[row]]
    rows = np.full(len(times), NONE)
    highest = cutoffs.max() if n else -np.inf
    for k in np.flatnonzero(times < highest):
        row = firsts[k]
        while row < n and cutoffs[row] <= times[k]:
            row = higher[row]
        rows[k] = row if row < n else NONE
    return rows
