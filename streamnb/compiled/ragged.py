"""A string of bytes for each row, all in one array."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bytes, Ints, T, bounds_of
from streamnb.compiled.jit import inlined, kernel


class Ragged(NamedTuple):
    bounds: Ints
    """(n + 1,) Row i is data[bounds[i] : bounds[i + 1]]."""
    data: Bytes

    @staticmethod
    def of(rows: Sequence[bytes]) -> "Ragged":
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        return Ragged(bounds_of(sizes), np.frombuffer(bytearray().join(rows), np.uint8))

    @staticmethod
    def chained(parts: Sequence["Ragged"]) -> "Ragged":
        sizes = np.concatenate([part.sizes for part in parts])
        return Ragged(bounds_of(sizes), np.concatenate([part.data for part in parts]))

    @staticmethod
    def gathered(data: Bytes, starts: Ints, sizes: Ints) -> "Ragged":
        bounds = bounds_of(sizes)
        return Ragged(bounds, _gather(data, np.ascontiguousarray(starts), bounds))

    @property
    def sizes(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    def take(self, rows: Ints) -> "Ragged":
        return Ragged.gathered(self.data, self.bounds[rows], self.sizes[rows])

    def spread(self, rows: Ints, n: int) -> "Ragged":
        """Its rows at these places, which ascend, among n rows that are otherwise empty."""
        sizes = np.zeros(n, np.int64)
        sizes[rows] = self.sizes
        return Ragged(bounds_of(sizes), self.data)

    def rows(self) -> list[bytes]:
        whole = self.data.tobytes()
        return [whole[start:stop] for start, stop in pairwise(self.bounds.tolist())]


@inlined
def copy(source: NDArray[T], start: int, stop: int, target: NDArray[T], to: int) -> int:
    """Returns where the copy ends. Assigning a slice would check for overlap, and take longer."""
    for k in range(stop - start):
        target[to + k] = source[start + k]
    return to + stop - start


@kernel
def _gather(data: Bytes, starts: Ints, bounds: Ints) -> Bytes:
    gathered = np.empty(bounds[-1], np.uint8)
    for row in range(len(starts)):
        stop = starts[row] + bounds[row + 1] - bounds[row]
        copy(data, starts[row], stop, gathered, bounds[row])
    return gathered
