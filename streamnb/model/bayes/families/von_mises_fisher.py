"""Vectors: a von Mises-Fisher density around the class's mean direction.

All classes share one concentration, so the normaliser is the same for each and is left out:
the log score is the concentration times the cosine between the vector and the class's sum.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamnb.columns import Vectors
from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles, State, grown
from streamnb.compiled.jit import in_place, inlined, reduction
from streamnb.compiled.vector_math import largest
from streamnb.model.bayes.families.family import Moments, add_to, write_view
from streamnb.model.bayes.tables.sums import add, move, new_sums, weight_of
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

CONCENTRATION = 20.0
"""Sentence encoders are commonly trained on a softmax of 20 times the cosine."""

_TYPICALITY = 0.25
_SHORTEST_MEAN = 1e-6  # what is left of vectors that cancel out is their rounding


class _Tables(NamedTuple):
    sums: Floats
    """(classes, dimensions + 1, LEVELS) The last is the sum of the weights."""
    examples: Ints
    directions: Floats
    """(classes, dimensions) Each class's sum scaled to a norm of 1, or all zero."""


class VonMisesFisher:
    """Vectors of different lengths never mix, as each length has tables of its own.

    Events are refused unless they have the length that was learned. So a second length comes only
    from workers that learn their first vectors at once, and then all of them settle on the same.
    """

    grows_with: ClassVar[str | None] = None
    views = 1
    shape = Shape.VECTOR

    def __init__(self, dimensions: int | None) -> None:
        self._configured = dimensions
        self._tables: dict[int, _Tables] = {}
        self._width = 0

    def start(self, budget: int, width: int, state: State | None) -> None:
        for stored in state.values() if state else ():
            sums, examples = stored["sums"], stored["examples"]
            dimensions = sums.shape[1] - 1
            self._tables[dimensions] = _Tables(sums, examples, np.zeros((len(sums), dimensions)))
            _point_all(self._tables[dimensions])
        self.widen(width)

    @property
    def dimensions(self) -> int:
        """The length that vectors must have, or 0 while any will do."""
        held = [(int(tables.examples.sum()), length) for length, tables in self._tables.items()]
        examples, length = max(held, default=(0, 0))
        return self._configured or (length if examples else 0)

    @property
    def size(self) -> int:
        return self.dimensions

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for tables in self._tables.values() for array in tables)

    def process(self, column: Vectors, plan: Plan, block: Block, trace: Trace) -> None:
        dimensions = column.values.shape[1]
        tables = self._tables.get(dimensions) or _empty(self._width, dimensions)
        _process(tables, column.values, plan, block, trace)
        if dimensions not in self._tables and tables.examples.any():
            self._tables[dimensions] = tables

    def identities(self, column: Vectors, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def widen(self, width: int) -> None:
        self._width = width
        for dimensions, tables in self._tables.items():
            self._tables[dimensions] = _Tables._make(grown(array, width) for array in tables)

    def age(self, epochs: int) -> None:
        for tables in self._tables.values():
            tables.sums[:] *= shrink(epochs)
            _point_all(tables)

    def merge(self, source: int, target: int) -> None:
        for tables in self._tables.values():
            _merge(tables, source, target)

    def summary(self, scale: float) -> Moments:
        """The mean is that of the cosines between a class's vectors and its direction."""
        tables = self._tables.get(self.dimensions) or _empty(self._width, 0)
        sums = tables.sums.sum(axis=2)
        weights, lengths = sums[:, -1], (sums[:, :-1] * tables.directions).sum(axis=1)
        cosines = np.divide(lengths, weights, out=np.zeros(len(weights)), where=weights > 0)
        return Moments(weights * scale, cosines, weights * scale * (1 - cosines**2))

    def state(self) -> State:
        return {
            str(dimensions): {"sums": tables.sums.copy(), "examples": tables.examples.copy()}
            for dimensions, tables in sorted(self._tables.items())
            if tables.examples.any()
        }


def _empty(width: int, dimensions: int) -> _Tables:
    examples = np.zeros(width, np.int64)
    return _Tables(new_sums(width, dimensions + 1), examples, np.zeros((width, dimensions)))


@reduction
def _dot(direction: Floats, vector: Floats | Singles) -> float:
    total = 0.0
    for j in range(len(direction)):
        total += direction[j] * vector[j]
    return total


@inlined
def _point(tables: _Tables, c: int) -> None:
    """Work out the class's direction from its sums."""
    sums, direction = tables.sums[c], tables.directions[c]
    weight = weight_of(sums, len(direction))
    for j in range(len(direction)):  # the mean, whose square can neither overflow nor underflow
        direction[j] = (sums[j, 0] + sums[j, 1] + sums[j, 2] + sums[j, 3]) / weight
    norm = math.sqrt(_dot(direction, direction)) if weight > 0 else 0.0
    if norm < _SHORTEST_MEAN:
        direction[:] = 0.0
        return
    scale = 1 / norm
    for j in range(len(direction)):
        direction[j] *= scale


@in_place
def _point_all(tables: _Tables) -> None:
    for c in range(len(tables.examples)):
        _point(tables, c)


@in_place
def _merge(tables: _Tables, source: int, target: int) -> None:
    classes, entries, levels = tables.sums.shape
    sums = tables.sums.reshape(classes * entries, levels)
    for j in range(entries):
        move(sums, source * entries + j, target * entries + j)
    tables.examples[target] += tables.examples[source]
    tables.examples[source] = 0
    _point(tables, source)
    _point(tables, target)


@inlined
def _count(tables: _Tables, c: int, vector: Singles, gain: float, sign: int) -> None:
    sums = tables.sums[c]
    for j in range(len(vector)):
        add(sums, j, gain * vector[j])
    add(sums, len(vector), gain)
    tables.examples[c] = max(tables.examples[c] + sign, 0)
    if tables.examples[c] == 0:  # leave no rounding behind
        sums[:] = 0.0
    _point(tables, c)


@inlined
def _likelihoods(tables: _Tables, vector: Singles, logs: Floats) -> bool:
    """Whether any class has a vector. One that has none gets the mean of the others' scores."""
    total, holders = 0.0, 0
    for c in range(len(logs)):
        if tables.examples[c]:
            logs[c] = CONCENTRATION * _dot(tables.directions[c], vector)
            total += logs[c]
            holders += 1
    for c in range(len(logs)):
        if not tables.examples[c]:
            logs[c] = total / holders
    return holders > 0


@inlined
def _score(
    tables: _Tables, vector: Singles, plan: Plan, block: Block, i: int, trace: Trace
) -> None:
    logs, row = block.scratch[0], i - block.start
    if not _likelihoods(tables, vector, logs):
        return
    block.evidence[row] += 1
    add_to(block.scores[row], logs)
    block.typicality[row] += (largest(logs) - CONCENTRATION) * _TYPICALITY
    for w in range(len(block.watched) * plan.explained[i]):
        trace.terms[row, 0, w] = logs[block.watched[w]]
    if trace.first_view != NONE:
        write_view(block.views[row, trace.first_view], logs, block.scores[row], 1.0)


@inlined
def _is_missing(vector: Singles) -> bool:
    for number in vector:  # noqa: SIM110 (numba compiles no generators)
        if number != 0:
            return False
    return True


@in_place
def _process(tables: _Tables, vectors: Singles, plan: Plan, block: Block, trace: Trace) -> None:
    for i in range(block.start, block.stop):
        vector, sign = vectors[i], plan.signs[i]
        if _is_missing(vector):
            continue
        if plan.scored[i]:
            _score(tables, vector, plan, block, i, trace)
        if sign and trace.portions[plan.origins[i]] != 0:
            _count(tables, plan.slots[i], vector, plan.gains[i], sign)
