"""Cues: what the linear model sees of an event. Each is a short hash and a value."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bools, Floats, Hashes, Ints, Singles, bounds_of
from streamnb.compiled.jit import inlined
from streamnb.model.bayes.tables.vocabulary import mix

KEY_BITS = 40
NORM = 3.5
"""The length of the vector that a feature's cues make, if it has many."""

_ODD = np.uint64(0xD6E8_FEB8_6659_FD93)
_SPARE_BITS = np.uint64(64 - KEY_BITS)


class Cues(NamedTuple):
    """Those of a block. Row r has them from starts[r] up to ends[r], and room for more."""

    starts: Ints
    ends: Ints
    keys: Hashes
    values: Singles
    owners: NDArray[np.int32]
    """(cues, 2) The entries of the block that each comes from, for explanations; else empty."""

    @staticmethod
    def with_room(room: Ints, explained: bool) -> "Cues":
        starts = bounds_of(room)
        size = starts[-1]
        keys, values = np.empty(size, np.uint64), np.empty(size, np.float32)
        owners = np.empty((size * explained, 2), np.int32)
        return Cues(starts, starts[:-1].copy(), keys, values, owners)


class Source(NamedTuple):
    """The feature whose cues are being added, in a block that begins at row `start`."""

    salt: int
    start: int
    scored: Bools
    """(n,)"""
    trained: Bools
    """(rows,) as are `cells`, `scores` and `entries`: what it leaves for pairs of features."""
    cells: Hashes
    """Its value, coarsely; 0 for none."""
    scores: Floats
    """A number in standard units; else 0."""
    entries: Ints
    offset: int
    """From an entry of its column to that entry's number in the block."""
    memory: Floats
    """What it keeps from row to row."""


@inlined
def key_for(salt: int, kind: int, content: np.uint64) -> np.uint64:
    return (mix(np.uint64(salt), np.uint64(kind + 1)) ^ content) * _ODD >> _SPARE_BITS


@inlined
def append(cues: Cues, row: int, key: np.uint64, value: float, first: int, second: int) -> None:
    """`first` and `second` are entries of the block."""
    end = np.uint64(cues.ends[row])
    cues.keys[end], cues.values[end] = key, value
    if len(cues.owners):
        cues.owners[end, 0], cues.owners[end, 1] = first, second
    cues.ends[row] += 1


@inlined
def offer_for_pairs(source: Source, row: int, cell: np.uint64, entry: int) -> None:
    source.cells[row], source.entries[row] = cell | np.uint64(1 << 63), entry
