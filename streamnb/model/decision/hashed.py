"""Hashed features: what the linear model sees of an event. Each is a short key and a value."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.columns import Flags
from streamnb.compiled.arrays import Bools, Hashes, Ints, Singles, bounds_of
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import total
from streamnb.model.bayes.tables.vocabulary import mix

KEY_BITS = 40
NORM = 3.5
"""The length of the vector that a feature with many entries makes, such as a text. One category
has length 1, and a text of a dozen words says about as much as a dozen categories."""

_VECTOR_NORM = 2 * NORM  # every event steps on the same numbers, so their steps soon grow short
_ODD = np.uint64(0xD6E8_FEB8_6659_FD93)
_SPARE_BITS = np.uint64(64 - KEY_BITS)


@by_reference
class Hashed(NamedTuple):
    """Those of a block. Row r has them from starts[r] up to ends[r], and room for more."""

    first_row: int
    """The block's, in the batch."""
    wanted: Bools
    """(n,) The rows of the batch that are scored, learned or taken back."""
    starts: Ints
    ends: Ints
    keys: Hashes
    values: Singles
    owners: NDArray[np.int32]
    """(features, 2) The entries of the block that each comes from, for explanations; else empty."""
    unseen: Hashes
    """The keys, in folded spelling, of the words that naive Bayes had not learned."""
    unseen_ends: Ints

    @staticmethod
    def with_room(first_row: int, wanted: Bools, room: Ints, explained: bool) -> "Hashed":
        starts = bounds_of(room)
        size = starts[-1]
        keys, values = np.empty(size, np.uint64), np.empty(size, np.float32)
        owners = np.empty((size * explained, 2), np.int32)
        unseen, ends = np.empty(size, np.uint64), starts[:-1].copy()
        return Hashed(first_row, wanted, starts, ends, keys, values, owners, unseen, ends.copy())


@inlined
def key_for(salt: int, kind: int, content: np.uint64) -> np.uint64:
    return (mix(np.uint64(salt), np.uint64(kind + 1)) ^ content) * _ODD >> _SPARE_BITS


@inlined
def append(hashed: Hashed, row: int, key: np.uint64, value: float, first: int, second: int) -> None:
    """`first` and `second` are entries of the block."""
    end = hashed.ends[row]
    hashed.keys[end], hashed.values[end] = key, value
    if len(hashed.owners):
        hashed.owners[end, 0], hashed.owners[end, 1] = first, second
    hashed.ends[row] = end + 1


@in_place
def add_flags(column: Flags, hashed: Hashed, salt: int, offset: int) -> None:
    """Each position with its value. `offset` leads from the column's entries to the block's."""
    for row in range(len(hashed.ends)):
        i = hashed.first_row + row
        first, last = column.bounds[i], column.bounds[i + 1]
        if not hashed.wanted[i] or first == last:
            continue
        unit = min(last - first, NORM**2) / total(column.counts[first:last])
        for j in range(first, last):
            key = key_for(salt, 0, np.uint64(column.cells[j]))
            append(hashed, row, key, math.sqrt(column.counts[j] * unit), j + offset, j + offset)


@in_place
def add_vectors(vectors: Singles, hashed: Hashed, salt: int, offset: int) -> None:
    """Each dimension with its value."""
    for row in range(len(hashed.ends)):
        i = hashed.first_row + row
        for k in range(vectors.shape[1] if hashed.wanted[i] else 0):
            if vectors[i, k]:
                key = key_for(salt, 0, np.uint64(k))
                append(hashed, row, key, _VECTOR_NORM * vectors[i, k], i + offset, i + offset)
