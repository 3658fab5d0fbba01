"""The linear model's weights: a row for each cue that has ever been corrected."""

from typing import NamedTuple

import numpy as np

from streamnb.jit import in_place, inlined
from streamnb.model.arrays import NONE, Floats, Hashes, Ints, Singles, State, grown, heaviest
from streamnb.model.refine.cues import KEY_BITS
from streamnb.model.tables.vocabulary import SEED, mix

_ROW_BITS = np.uint64(64 - KEY_BITS)
_ROW = np.uint64((1 << (64 - KEY_BITS)) - 1)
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
        weights = grown(state["weights"], capacity, width)
        lookup = np.full(2 << capacity.bit_length(), _VACANT)
        table = CueTable(lookup, keys, weights, energies, written, np.zeros(1, np.int64), SEED)
        _index(table, len(state["keys"]))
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

    def rows(self, most: int | None = None) -> State:
        """Views of the rows in use, or a copy of those that have learned most."""
        used = int(self.used[0])
        rows = {name: getattr(self, name)[:used] for name in self.no_rows()}
        if most is None or used <= most:
            return rows
        kept = heaviest(rows["energies"], most)
        return {name: part[kept] for name, part in rows.items()}


@inlined
def _position(table: CueTable, key: np.uint64) -> int:
    lookup, mask = table.lookup, len(table.lookup) - 1
    position = int(np.int64(mix(table.seed, key) >> np.uint64(32))) & mask
    while lookup[position] >> _ROW_BITS != key and lookup[position] != _VACANT:
        position = (position + 1) & mask
    return position


@inlined
def find(table: CueTable, key: np.uint64) -> int:
    item = table.lookup[_position(table, key)]
    return NONE if item == _VACANT else int(np.int64(item & _ROW))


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
def _index(table: CueTable, rows: int) -> None:
    for row in range(rows):
        insert(table, table.keys[row])
