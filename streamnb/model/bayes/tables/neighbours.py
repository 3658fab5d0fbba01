"""Each class's latest vectors, in 8 bits a number, and their vote on an event.

A class that has several themes is better described by its examples than by their mean.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Ints, Singles
from streamnb.compiled.jit import inlined, reduction
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import exp, log

KEPT = 32
"""For each class. They then take as much room as its sums do."""
_LARGEST_CODE = 127


@by_reference
class Neighbours(NamedTuple):
    codes: NDArray[np.int8]
    """(classes, KEPT, dimensions)"""
    units: Singles
    """(classes, KEPT) A code times this is its number. 0 marks an empty place."""
    turns: Ints
    """(classes,) The place to be filled next."""

    @staticmethod
    def empty(width: int, dimensions: int) -> "Neighbours":
        codes = np.zeros((width, KEPT, dimensions), np.int8)
        return Neighbours(codes, np.zeros((width, KEPT), np.float32), np.zeros(width, np.int64))

    def clear(self) -> None:
        if self.units.any():
            for part in self:
                part[:] = 0

    def merge(self, source: int, target: int) -> None:
        """The merged class keeps the latest of both, by turns."""
        ages = np.arange(KEPT).repeat(2)
        classes = np.tile([source, target], KEPT)
        places = (self.turns[classes] - 1 - ages) % KEPT
        kept = np.flatnonzero(self.units[classes, places])[:KEPT][::-1]
        for part in self.codes, self.units:
            latest = part[classes[kept], places[kept]]
            part[[source, target]] = 0
            part[target, : len(kept)] = latest
        self.turns[source], self.turns[target] = 0, len(kept) % KEPT


@reduction
def _unit_for(vector: Singles) -> np.float32:
    largest = np.float32(0)
    for j in range(len(vector)):
        largest = max(largest, abs(vector[j]))
    return largest / np.float32(_LARGEST_CODE)


@inlined
def keep(neighbours: Neighbours, c: int, vector: Singles) -> None:
    place, unit = neighbours.turns[c], _unit_for(vector)
    codes = neighbours.codes[c, place]
    for j in range(len(vector)):
        codes[j] = np.int32(np.rint(vector[j] / unit))
    neighbours.units[c, place] = unit
    neighbours.turns[c] = (place + 1) % KEPT


@inlined
def erase(neighbours: Neighbours, c: int, vector: Singles) -> None:
    unit = _unit_for(vector)
    for place in range(KEPT):
        codes, same = neighbours.codes[c, place], neighbours.units[c, place] == unit
        for j in range(len(vector) if same else 0):
            same &= codes[j] == np.rint(vector[j] / unit)
        if same:
            codes[:], neighbours.units[c, place] = 0, 0
            return


@reduction
def _dot(codes: NDArray[np.int8], vector: Singles) -> np.float32:
    total = np.float32(0)
    for j in range(len(vector)):
        total += np.float32(codes[j]) * vector[j]
    return total


@inlined
def vote(neighbours: Neighbours, c: int, vector: Singles, concentration: float) -> float:
    """The log of the mean of exp(concentration · cosine). NaN if the class has no vectors left."""
    total, count = 0.0, 0
    for place in range(KEPT):
        unit = neighbours.units[c, place]
        if unit != 0:
            total += exp(concentration * (unit * _dot(neighbours.codes[c, place], vector) - 1))
            count += 1
    return concentration + log(total / count) if count else np.nan
