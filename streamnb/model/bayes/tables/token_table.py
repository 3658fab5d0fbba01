"""The counts of tokens by class, in bounded memory."""

from typing import NamedTuple

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Floats, Ints, State, grown
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import total
from streamnb.model.bayes.tables.eviction import compact, compaction, heaviest
from streamnb.model.bayes.tables.sums import add, new_sums, two_sum
from streamnb.model.bayes.tables.vocabulary import (
    EMPTY,
    KEY_WORDS,
    Index,
    Key,
    Keys,
    erase,
    key_of,
    new_index,
    probe,
)
from streamnb.model.forgetting import shrink

# Indices of `TokenTable.tally`.
USED = 0  # rows taken
LIVE = 1  # those of them that hold something: V
EPOCH = 2
ROUNDED = 3  # whether `residues` has ever been written


@by_reference
class TokenTable(NamedTuple):
    keys: Keys
    """(capacity, 4)"""
    lookup: Index
    counts: Floats
    """(capacity, width)"""
    residues: Floats
    """What rounding took from `counts`. Whole counts never touch it, so it takes no memory."""
    support: Ints
    """(capacity,) How many occurrences each row holds. At 0 the token is gone."""
    epochs: Ints
    """(capacity,) The epoch in whose units each row is stored. Rows catch up when written."""
    births: Ints
    """(capacity,) The least serial among each row's examples. An earlier one has been evicted."""
    masses: Floats
    """(capacity,) About the sum of each row, by which it is evicted."""
    hints: Ints
    """(capacity,) 1 + the class that began each row; 0 after a retraction, a merge or a restart."""
    totals: Floats
    """(width, 4) T: the sum of each class's counts."""
    tally: Ints

    @staticmethod
    def empty() -> "TokenTable":
        keys = np.zeros((0, KEY_WORDS), np.uint64)
        cells, rows = np.zeros((0, 0)), np.zeros(0, np.int64)
        tally = np.zeros(4, np.int64)
        lookup = new_index(keys, 0)
        return TokenTable(
            keys, lookup, cells, cells, rows, rows, rows, np.zeros(0), rows, new_sums(0), tally
        )

    @staticmethod
    def row_bytes(width: int) -> int:
        return 16 * width + 64

    @property
    def width(self) -> int:
        return int(self.counts.shape[1])

    def resized(self, capacity: int, width: int) -> "TokenTable":
        used = int(self.tally[USED])
        keys = grown(self.keys[:used], capacity)
        return TokenTable(
            keys,
            new_index(keys, used),
            grown(self.counts[:used], capacity, width),
            grown(self.residues[: used * self.tally[ROUNDED]], capacity, width),
            grown(self.support[:used], capacity),
            grown(self.epochs[:used], capacity),
            grown(self.births[:used], capacity),
            grown(self.masses[:used], capacity),
            grown(self.hints[:used], capacity),
            grown(self.totals, width),
            self.tally,
        )

    def weights(self) -> Floats:
        """(used,) Each row's count over all classes, in the units of the current epoch."""
        return self.masses[: self.tally[USED]] * self._units()

    def _units(self) -> Floats:
        ages = self.tally[EPOCH] - self.epochs[: self.tally[USED]]
        units: Floats = shrink(1) ** np.minimum(ages, 9)
        return units

    def current(self) -> Floats:
        """(used, width) The counts in the units of the current epoch."""
        return self.counts[: self.tally[USED]] * self._units()[:, None]

    def merge(self, source: int, target: int) -> None:
        _merge(self, source, target)

    def evicted(self, keep: int) -> "TokenTable":
        """Drop all but the `keep` heaviest tokens, in linear time. Of equals, the oldest go."""
        used = int(self.tally[USED])
        kept = self.support[:used] > 0
        if kept.sum() > keep:
            kept = heaviest(np.where(kept, self.weights(), -1.0), keep, self.births[:used])
        _empty_rows(self, np.flatnonzero(~kept))
        moves = compaction(kept)
        _move_cells(self, moves.sources, moves.targets)
        compact(moves, self.keys, self.support, self.epochs, self.births, self.masses, self.hints)
        self.tally[USED] = self.tally[LIVE] = moves.remaining
        return self._replace(lookup=new_index(self.keys, moves.remaining))

    def state(self) -> State:
        used = int(self.tally[USED])
        return {
            "keys": self.keys[:used].copy(),
            "counts": self.counts[:used].copy(),
            "residues": self.residues[: used * self.tally[ROUNDED]].copy(),
            "support": self.support[:used].copy(),
            "epochs": self.epochs[:used].copy(),
            "births": self.births[:used].copy(),
            "masses": self.masses[:used].copy(),
            "totals": self.totals.copy(),
            "tally": self.tally.copy(),
        }

    @staticmethod
    def of(state: State) -> "TokenTable":
        index = new_index(state["keys"], len(state["keys"]))
        residues = grown(state["residues"], *state["counts"].shape)
        hints = np.zeros_like(state["support"])
        return TokenTable(**(state | {"lookup": index, "residues": residues, "hints": hints}))


@inlined
def learn(
    table: TokenTable,
    column: Tokens,
    first: int,
    rows: Ints,
    c: int,
    gain: float,
    serial: int,
    seed: np.uint64,
) -> None:
    """Count the entries from `first` on for a class. `rows` has the row of each, or EMPTY."""
    tally, added, lost = table.tally, 0.0, 0.0
    for j in range(first, first + len(rows)):
        row = rows[j - first]
        if row == EMPTY:
            key = key_of(column.text, column.spans[j], column.spans[j + 1])
            row = _row_for(table, key, seed)
            if row == EMPTY:
                continue
        if table.support[row] == 0 or serial < table.births[row]:
            table.births[row], table.hints[row] = serial, c + 1
        tally[LIVE] += table.support[row] == 0
        table.support[row] += 1
        _add_to_cell(table, row, c, gain * column.counts[j])
        table.masses[row] += gain * column.counts[j]
        added, rounding = two_sum(added, gain * column.counts[j])
        lost += rounding
    add(table.totals, c, added)
    add(table.totals, c, lost)


@helper
def take_back(
    table: TokenTable, rows: Ints, counts: Floats, c: int, gain: float, serial: int
) -> None:
    """A token that has been evicted since the example, and learned anew, holds nothing of it."""
    for j in range(len(rows)):
        row = rows[j]
        if row == EMPTY or table.support[row] == 0 or serial < table.births[row]:
            continue
        _count(table, row, c, gain * counts[j])
        table.support[row] -= 1
        table.hints[row] = 0
        if table.support[row] == 0:
            table.tally[LIVE] -= 1
            _empty_row(table, row)
            erase(table.keys, row)
        table.masses[row] = total(table.counts[row])


@inlined
def _row_for(table: TokenTable, key: Key, seed: np.uint64) -> int:
    """The key's row, a new one, or EMPTY if the table is full."""
    keys, tally = table.keys, table.tally
    position = probe(table.lookup, keys, key, seed)
    if table.lookup[position] == EMPTY and tally[USED] < len(keys):
        row = table.lookup[position] = tally[USED]
        keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3] = key
        tally[USED] += 1
    return int(table.lookup[position])


@inlined
def _catch_up(table: TokenTable, row: int) -> None:
    """Restate a row in the units of the current epoch."""
    if table.tally[EPOCH] and table.epochs[row] != table.tally[EPOCH]:
        factor = shrink(table.tally[EPOCH] - table.epochs[row])
        table.epochs[row] = table.tally[EPOCH]
        table.masses[row] *= factor
        for c in range(table.counts.shape[1]):
            table.counts[row, c] *= factor
            if table.residues[row, c]:
                table.residues[row, c] *= factor


@helper
def _empty_cell(table: TokenTable, row: int, c: int) -> None:
    if table.counts[row, c]:
        add(table.totals, c, -table.counts[row, c])
        table.counts[row, c] = 0.0
    if table.tally[ROUNDED] and table.residues[row, c]:
        add(table.totals, c, -table.residues[row, c])
        table.residues[row, c] = 0.0


@inlined
def _filled(table: TokenTable, row: int) -> tuple[int, int]:
    """The range of classes that may hold something. Most tokens that are evicted came only once."""
    if table.support[row] == 1 and table.hints[row]:
        return int(table.hints[row] - 1), int(table.hints[row])
    return 0, table.counts.shape[1]


@helper
def _empty_row(table: TokenTable, row: int) -> None:
    cells, rounded = table.counts[row], table.tally[ROUNDED]
    first, stop = _filled(table, row)
    for c in range(first, stop):
        if cells[c] or rounded:
            _empty_cell(table, row, c)


@inlined
def _add_to_cell(table: TokenTable, row: int, c: int, amount: float) -> None:
    counts, residues, tally = table.counts, table.residues, table.tally
    _catch_up(table, row)
    counts[row, c], lost = two_sum(counts[row, c], amount)
    if lost or (tally[ROUNDED] and amount < 0):
        counts[row, c], residues[row, c] = two_sum(counts[row, c], residues[row, c] + lost)
        tally[ROUNDED] = 1


@helper
def _count(table: TokenTable, row: int, c: int, amount: float) -> None:
    _add_to_cell(table, row, c, amount)
    add(table.totals, c, amount)
    if table.counts[row, c] < 0:  # workers evict apart, so a retraction may find too little
        _empty_cell(table, row, c)


@in_place
def _merge(table: TokenTable, source: int, target: int) -> None:
    for row in range(table.tally[USED]):
        _catch_up(table, row)
        table.hints[row] = 0
        count, residue = table.counts[row, source], table.residues[row, source]
        _empty_cell(table, row, source)
        _count(table, row, target, count)
        _count(table, row, target, residue)


@in_place
def _move_cells(table: TokenTable, sources: Ints, targets: Ints) -> None:
    """The targets are empty, and the sources will be."""
    counts, residues = table.counts, table.residues
    for k in range(len(sources)):
        source, target = sources[k], targets[k]
        first, stop = _filled(table, source)
        for c in range(first, stop):
            counts[target, c], counts[source, c] = counts[source, c], 0.0
        for c in range(first, stop if table.tally[ROUNDED] else first):
            residues[target, c], residues[source, c] = residues[source, c], 0.0


@in_place
def _empty_rows(table: TokenTable, rows: Ints) -> None:
    for row in rows:
        _catch_up(table, row)
        _empty_row(table, row)
