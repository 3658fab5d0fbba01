"""Payloads: all that is held of an event or a label besides its records, as named fields.

A field is the digest of its name (8 bytes), its size (4 bytes) and its bytes.
This is a stored format.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Bytes, Ints, bounds_of
from streamnb.compiled.jit import in_place, inlined, kernel
from streamnb.compiled.ragged import Ragged, copy
from streamnb.join.records import digest

_HEAD = 12


class Field(NamedTuple):
    name: str
    values: Ragged
    given: Bools
    """The rows that have it."""

    @staticmethod
    def of(name: str, values: Sequence[bytes], given: Bools) -> "Field":
        """`values` are those of the rows that have it."""
        return Field(name, Ragged.of(values).spread(given.nonzero()[0], len(given)), given)


def sizes_of(fields: Sequence[Field]) -> Ints:
    sizes: Ints = np.sum([(field.values.sizes + _HEAD) * field.given for field in fields], axis=0)
    return sizes


def pack(fields: Sequence[Field]) -> Ragged:
    bounds = bounds_of(sizes_of(fields))
    data, cursors = np.empty(bounds[-1], np.uint8), bounds[:-1].copy()
    for name, values, given in fields:
        _write(data, cursors, digest(name), *values, np.ascontiguousarray(given))
    return Ragged(bounds, data)


class Reader:
    """Quickest if the fields are read in the order in which they were packed."""

    def __init__(self, payloads: Ragged) -> None:
        self._payloads, self._cursors = payloads, payloads.bounds[:-1].copy()

    def field(self, name: str) -> Field:
        starts, sizes = _seek(*self._payloads, self._cursors, digest(name))
        return Field(name, Ragged.gathered(self._payloads.data, starts, sizes), starts != NONE)

    def rows(self, name: str) -> list[bytes]:
        return self.field(name).values.rows()


@inlined
def _put(data: Bytes, at: int, size: int, number: int) -> None:
    for k in range(size):
        data[at + k] = number >> 8 * k


@inlined
def _get(data: Bytes, at: int, size: int) -> int:
    number = 0
    for k in range(size):
        number |= int(np.int64(data[at + k])) << 8 * k
    return number


@in_place
def _write(data: Bytes, cursors: Ints, tag: int, bounds: Ints, values: Bytes, given: Bools) -> None:
    for row in range(len(cursors)):
        if given[row]:
            at, size = cursors[row], bounds[row + 1] - bounds[row]
            _put(data, at, 8, tag)
            _put(data, at + 8, 4, size)
            copy(values, bounds[row], bounds[row] + size, data, at + _HEAD)
            cursors[row] = at + _HEAD + size


@kernel
def _seek(bounds: Ints, data: Bytes, cursors: Ints, tag: int) -> tuple[Ints, Ints]:
    """Go once round each row from its cursor, and leave that after the field."""
    starts, sizes = np.full(len(cursors), NONE), np.zeros(len(cursors), np.int64)
    for row in range(len(cursors)):
        at, left = cursors[row], bounds[row + 1] - bounds[row]
        while left > 0 and starts[row] == NONE:
            size = _get(data, at + 8, 4)
            if _get(data, at, 8) == tag:
                starts[row], sizes[row] = at + _HEAD, size
            at, left = at + _HEAD + size, left - _HEAD - size
            at = bounds[row] if at == bounds[row + 1] else at
        cursors[row] = at
    return starts, sizes
