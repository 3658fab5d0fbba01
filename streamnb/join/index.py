"""From an id's key to where its records lie: a hash table, which is built anew at each start."""

import mmap
import os
import tempfile
from pathlib import Path

import numpy as np

from streamnb.compiled.arrays import Ints
from streamnb.compiled.jit import in_place, inlined, kernel
from streamnb.join.records import RECORD, Records

_HIGH, _LOW, _ADDRESS, _SIZE = range(4)
_FIRST_SLOTS = 1 << 10
_MOST_IN_MEMORY = 1 << 17  # slots, of 32 bytes. A larger table lies in a file, to be paged out.


class Index:
    def __init__(self, folder: Path | None) -> None:
        self._folder, self._used = folder, 0
        self._table = self._empty(_FIRST_SLOTS)

    def find(self, records: Records) -> tuple[Ints, Ints]:
        """The address and the size in bytes of what is held for each of these ids."""
        found = _find(self._table, records)
        return found[:, 0], found[:, 1]

    def put(self, records: Records, addresses: Ints, floor: int) -> None:
        """An id's records lie side by side. What lies below `floor` has been dropped."""
        if 4 * (self._used + len(records)) > 3 * len(self._table):
            self._used = self.count(floor)
            table = self._empty(max(1 << (2 * (self._used + len(records))).bit_length(), 2))
            _move(self._table, table, floor)
            self._table = table
        self._used += _put(self._table, records, addresses, RECORD.itemsize)

    def count(self, floor: int) -> int:
        return _count(self._table, floor)

    def _empty(self, slots: int) -> Ints:
        if slots <= _MOST_IN_MEMORY:
            return np.zeros((slots, 4), np.int64)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            for _ in range(slots // _MOST_IN_MEMORY):  # a full disk must be an error here and now
                file.write(bytes(32 * _MOST_IN_MEMORY))
            file.flush()
            mapped = mmap.mmap(file.fileno(), os.fstat(file.fileno()).st_size)
        return np.frombuffer(mapped, np.int64).reshape(slots, 4)


@inlined
def _slot(table: Ints, high: int, low: int) -> int:
    """The key's own, or the free one that it would take."""
    slot = low & (len(table) - 1)
    while table[slot, _HIGH] and (table[slot, _HIGH] != high or table[slot, _LOW] != low):
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inlined
def _is_held(entry: Ints, floor: int) -> bool:
    return bool(entry[_SIZE] > 0 and entry[_ADDRESS] >= floor)


@kernel
def _find(table: Ints, records: Records) -> Ints:
    found = np.empty((len(records), 2), np.int64)
    for row, record in enumerate(records):
        slot = _slot(table, record.high, record.low)
        found[row, 0], found[row, 1] = table[slot, _ADDRESS], table[slot, _SIZE]
    return found


@in_place
def _put(table: Ints, records: Records, addresses: Ints, size: int) -> int:
    """Returns how many slots it took."""
    taken, last, following = 0, -1, -1
    for row in range(len(records)):
        record = records[row]
        slot = _slot(table, record.high, record.low)
        entry = table[slot]
        if slot != last or addresses[row] != following:
            taken += entry[_HIGH] == 0
            entry[_HIGH], entry[_LOW] = record.high, record.low
            entry[_ADDRESS], entry[_SIZE] = addresses[row], 0
        if not record.gone:
            entry[_SIZE] = addresses[row] + size - entry[_ADDRESS]
        last, following = slot, addresses[row] + size
    return taken


@in_place
def _count(table: Ints, floor: int) -> int:
    count = 0
    for slot in range(len(table)):
        count += _is_held(table[slot], floor)
    return count


@in_place
def _move(source: Ints, target: Ints, floor: int) -> None:
    for old in range(len(source)):
        if _is_held(source[old], floor):
            new = _slot(target, source[old, _HIGH], source[old, _LOW])
            for column in range(4):
                target[new, column] = source[old, column]
