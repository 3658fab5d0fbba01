"""The join: it keeps a model in step with what each id's records add up to."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from streamnb.compiled.arrays import NONE, Bools, Floats
from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.fields.values import shown
from streamnb.join.arrivals import Arrivals, no_arrivals
from streamnb.join.originals import Refusal, originals_in, split_name
from streamnb.join.payloads import Reader
from streamnb.join.records import CLEARING, REFUSED, Records, chained, digest, new_records, waiting
from streamnb.join.store import PARTS, Block, Drop, Store, Wipe
from streamnb.join.targets import Target
from streamnb.join.turn import Part, Terms, Turn, earliest

GRACE = 3600.0
"""Seconds for which an event outlasts its window, for labels that are delivered late."""


class Join:
    def __init__(
        self,
        config: Config,
        targets: Sequence[Target],
        store: Store,
        commit: int = 0,
        holds: Callable[[int, str], bool] = lambda commit, tenant: True,
    ) -> None:
        """`holds` tells whether a tenant's model has what an earlier commit taught."""
        self.targets, self.store, self.commit = targets, store, commit
        self.window = config.labels.window or 0.0
        self.reuses = 0
        """How many events have come with the id of a held event that has other features."""
        self._config, self._holds, self._refusals = config, holds, list[Refusal]()

    def offer(
        self,
        arrivals: Arrivals,
        cutoffs: Floats,
        now: float = -math.inf,
        latest: float = math.inf,
    ) -> Iterator[Part]:
        """Take a batch's rows in order. Before each, the windows end that began before its cutoff.

        The rows count as read `now`, or at their own times if those are later, up to `latest`.
        """
        n, start = len(cutoffs), 0
        if not self._ends_windows:
            cutoffs = np.full(n, -math.inf)
        while start < n:
            while self.is_due(cutoffs[start]):
                yield from self.end_windows(cutoffs[start], start)
            blocks, horizon = self._due(cutoffs[start:].max())
            beyond = np.flatnonzero(cutoffs[start:] > horizon)
            rows = range(start, start + int(beyond[0]) if len(beyond) else n)
            own = arrivals.among(np.arange(rows.start, rows.stop))
            yield from self._turn(own, rows, cutoffs, blocks, now, latest)
            start = rows.stop

    def is_due(self, cutoff: float) -> bool:
        """Whether a window that began before this time has yet to end."""
        return self._ends_windows and bool(self.store.first("due < ?", cutoff, "due"))

    def end_windows(self, cutoff: float, row: int = 0) -> Iterator[Part]:
        """End one turn's worth of the windows that began before this time, ahead of a row."""
        blocks = self.store.blocks("due < ?", cutoff)
        rows, cutoffs = range(row, row + 1), np.full(row + 1, cutoff)
        for part in self._turn(no_arrivals(), rows, cutoffs, blocks, -math.inf, math.inf):
            yield part._replace(rows=range(row, row))

    def give_up(self, cutoff: float) -> None:
        """Make dead letters of all the labels that have waited since before this time."""
        while self.has_overdue(cutoff):
            self.give_up_some(cutoff)

    def has_overdue(self, cutoff: float) -> bool:
        return bool(self.store.first("waiting < ?", cutoff, "waiting"))

    def give_up_some(self, cutoff: float) -> None:
        """One turn's worth."""
        self._give_up(self.store.blocks("waiting < ?", cutoff, "waiting"), cutoff)

    def count_waiting(self) -> int:
        """How many labels have yet to meet their events."""
        serials, reached = set[int](), 0
        while blocks := self.store.blocks("waiting IS NOT NULL AND start >= ?", reached):
            then, reached = self.store.records_of(blocks), blocks[-1].stop
            now = self.store.find(then.compress(waiting(then)))
            serials.update(now["serial"][waiting(now) & _needs_event(now)].tolist())
        return len(serials)

    def has_spent(self, cutoff: float, progress: float) -> bool:
        """Whether `let_go` would drop anything."""
        oldest = self.store.oldest()
        return oldest is not None and self._is_spent(oldest, cutoff, progress)

    def let_go(self, cutoff: float, progress: float) -> None:
        """Drop one turn's worth of the blocks whose time has run out.

        The windows that began before `cutoff` have ended, and all that was delivered before
        `progress` has been offered.
        """
        spent = []
        for block in self.store.blocks("start >= ?", 0):
            if not self._is_spent(block, cutoff, progress):
                break
            spent.append(block)
        if spent:
            self._give_up([block for block in spent if block.waiting is not None], math.inf)
            self.store.change(Drop(spent[-1].stop))

    def erase(self, tenant: str) -> None:
        """Forget all of a tenant's ids, and overwrite what was held of them."""
        reached, end = 0, self.store.end
        while reached < end and (blocks := self.store.blocks("start >= ?", reached)):
            records, reached = self.store.records_of(blocks), blocks[-1].stop
            own = records.compress(records["tenant"] == digest(tenant))
            for part in PARTS:
                spans = zip(own[part].tolist(), own[f"{part}_size"].tolist(), strict=True)
                for address, size in sorted(set(spans)):
                    if size and address >= blocks[0].start:
                        self.store.change(Wipe(address, size))
            turn = self._look_at(no_arrivals(), own)
            turn.records["gone"] = True
            turn.seal(-math.inf)

    def refusals(self) -> list[Refusal]:
        """The labels that have become dead letters since the last call."""
        refusals, self._refusals = self._refusals, []
        return refusals

    @property
    def _ends_windows(self) -> bool:
        """Whether the end of a window can teach anything."""
        return self.store.deferred or any(target.waits for target in self.targets)

    def _is_spent(self, block: Block, cutoff: float, progress: float) -> bool:
        if block.due is not None and self._ends_windows:
            return False
        return block.last < cutoff and block.read + self.window + GRACE < progress

    def _due(self, cutoff: float) -> tuple[list[Block], float]:
        """The blocks that are due first, and the cutoff up to which no others are."""
        blocks = self.store.blocks("due < ?", cutoff, "due")
        others = self.store.first("due < ?", cutoff, "due", len(blocks))
        return blocks, math.inf if others is None or others.due is None else others.due

    def _look_at(self, arrivals: Arrivals, others: Records) -> Turn:
        terms = Terms(self.targets, self.window, self.commit, self._holds)
        return Turn(self.store, terms, arrivals, others)

    def _turn(
        self,
        arrivals: Arrivals,
        rows: range,
        cutoffs: Floats,
        due: list[Block],
        now: float,
        latest: float,
    ) -> Iterator[Part]:
        cutoff = cutoffs[rows.start : rows.stop].max()
        ending = chained([new_records(0), *(self._ending_in(block, cutoff) for block in due)])
        turn = self._look_at(arrivals, ending)
        reuses = turn.play(rows, cutoffs)
        if not self._config.events.envelope:  # there, an id is a row's key, and rows are edited
            self.reuses += len(set(turn.rows[reuses].tolist()))
        yield from turn.parts(rows)
        records = turn.records
        self._refuse(records.take(list(turn.faults)), list(turn.faults.values()))
        self._refuse_unmatched(records.compress(records["gone"] & (records["owner"] == NONE)))
        turn.seal(now, latest)

    def _ending_in(self, block: Block, cutoff: float) -> Records:
        """Its events whose windows end by this cutoff. The block is then due for the next."""
        records = self.store.records_of([block])
        own = (
            records["is_event"] & (records["serial"] >= block.start) & (records["at"] >= block.due)
        )
        ends = own & (records["at"] < cutoff)
        if ends.any():
            self.store.change(replace(block, due=earliest(records["at"][own & ~ends])))
        return records.compress(ends)

    def _give_up(self, blocks: list[Block], cutoff: float) -> None:
        """Their labels from before this time, unless their events have come in a later block."""
        overdue = [new_records(0)]
        for block in blocks:
            records = self.store.records_of([block])
            labels = records.compress(waiting(records) & (records["serial"] >= block.start))
            overdue.append(labels.compress(labels["at"] < cutoff))
            self.store.change(
                replace(block, waiting=earliest(labels["at"][labels["at"] >= cutoff]))
            )
        labels = chained(overdue)
        turn = self._look_at(no_arrivals(), labels)
        over = waiting(turn.records) & np.isin(turn.records["serial"], labels["serial"])
        if over.any():
            self._refuse_unmatched(turn.records.compress(over))
            turn.records["gone"] |= over
            turn.seal(-math.inf)

    def _refuse_unmatched(self, labels: Records) -> None:
        labels = labels.compress(_needs_event(labels))
        names = Reader(self.store.read(labels, "payload")).rows("name") if len(labels) else []
        ids, field = (shown(split_name(name)[1]) for name in names), self._config.events.id
        messages = (f"{field}: no event with the id {id} came within labels.window" for id in ids)
        self._refuse(labels, [BadEvent(Reason.UNMATCHED_LABEL, message) for message in messages])

    def _refuse(self, labels: Records, faults: Sequence[BadEvent]) -> None:
        """A row has a record for each target, and gets one dead letter."""
        if faults:
            firsts = np.unique(labels["serial"], return_index=True)[1]
            payloads = self.store.read(labels.take(firsts), "payload")
            originals = originals_in(payloads, self._config, self.targets)
            self._refusals += map(Refusal, originals, map(faults.__getitem__, firsts))


def _needs_event(labels: Records) -> Bools:
    """A row's update may clear a label that it never had, and a refused one is a dead letter."""
    needs: Bools = (labels["verdict"] != CLEARING) & (labels["verdict"] != REFUSED)
    return needs
