"""The linear model's weights: a row for each cue that has ever been corrected."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles, State, grown
from streamnb.compiled.intrinsics import prefetch
from streamnb.compiled.jit import in_place, inlined
from streamnb.model.bayes.tables.eviction import compact, compaction, heaviest
from streamnb.model.bayes.tables.vocabulary import SEED
from streamnb.model.decision.cues import KEY_BITS

_ROW_BITS = np.uint64(64 - KEY_BITS)
_ROW = np.uint64((1 << (64 - KEY_BITS)) - 1)
_ONE = np.uint64(1)
_VACANT = np.uint64(2**64 - 1)


class CueTable(NamedTuple):
    lookup: Hashes
    """Open addressing. An item is a cue's key with its row below it, so one read finds both."""
    keys: Hashes
    weights: Singles
    """(capacity, width)"""
    energies: Singles
    """AdaGrad's sum of squared gradients."""
    written: Floats
    """The forgetting clock's position at each row's last write. A row fades from then on."""
    used: Ints
    """(1,)"""
    seed: np.uint64

    @staticmethod
    def of(state: State, capacity: int, width: int) -> "CueTable":
        """A table with a copy of the rows in `state`."""
        parts = ("keys", "energies", "written")
        keys, energies, written = (grown(state[name], capacity) for name in parts)
        weights, used = grown(state["weights"], capacity, width), np.array([len(state["keys"])])
        lookup = np.full(2 << capacity.bit_length(), _VACANT)
        table = CueTable(lookup, keys, weights, energies, written, used, SEED)
        _index(table)
        return table

    @staticmethod
    def no_rows() -> State:
        return {
            "keys": np.zeros(0, np.uint64),
            "weights": np.zeros((0, 0), np.float32),
            "energies": np.zeros(0, np.float32),
            "written": np.zeros(0),
        }

    @staticmethod
    def row_bytes(width: int) -> int:
        return 4 * width + 52

    def rows(self) -> State:
        """Views of those in use."""
        return {name: getattr(self, name)[: self.used[0]] for name in self.no_rows()}

    def keep_strongest(self, most: int) -> None:
        """Drop all but the cues that have learned most."""
        if self.used[0] > most:
            rows = self.rows()
            moves = compaction(heaviest(rows["energies"], most))
            compact(moves, *rows.values())
            self.used[0] = moves.remaining
            self.lookup[:] = _VACANT
            _index(self)


@inlined
def _home(table: CueTable, key: np.uint64) -> np.uint64:
    return (key * (table.seed | _ONE) >> np.uint64(32)) & np.uint64(len(table.lookup) - 1)


@inlined
def _position(table: CueTable, key: np.uint64) -> np.uint64:
    lookup, position = table.lookup, _home(table, key)
    while (lookup[position] >> _ROW_BITS != key) & (lookup[position] != _VACANT):
        position = (position + _ONE) & np.uint64(len(lookup) - 1)
    return position


@inlined
def find_all(table: CueTable, keys: Hashes, rows: Ints) -> None:
    """Leaves each cue's row in `rows`, or NONE."""
    for j in range(len(keys)):
        prefetch(table.lookup, np.int64(_home(table, keys[j])))
    for j in range(len(keys)):
        item = table.lookup[_position(table, keys[j])]
        rows[j] = np.int64(item & _ROW) | -np.int64(item == _VACANT)


@inlined
def insert(table: CueTable, key: np.uint64) -> int:
    """The cue's row, a new one, or NONE if the table is full."""
    position, row = _position(table, key), int(table.used[0])
    if table.lookup[position] != _VACANT:
        return int(np.int64(table.lookup[position] & _ROW))
    if row == len(table.keys):
        return NONE
    table.lookup[position] = key << _ROW_BITS | np.uint64(row)
    table.keys[row] = key
    table.used[0] += 1
    return row


@in_place
def _index(table: CueTable) -> None:
    for row in range(table.used[0]):
        key = table.keys[row]
        table.lookup[_position(table, key)] = key << _ROW_BITS | np.uint64(row)
