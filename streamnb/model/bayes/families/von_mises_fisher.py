"""Vectors: a von Mises-Fisher density around the class's mean direction.

All classes share one concentration, so the normaliser is the same for each and is left out:
the log score is the concentration times the cosine between the vector and the class's sum.
That is the first view. The second is a vote of the class's latest examples.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamnb.columns import Vectors
from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles, State, grown
from streamnb.compiled.jit import in_place, inlined, reduction
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import largest, total
from streamnb.model.bayes.families.family import Moments, add_to, write_view
from streamnb.model.bayes.tables.neighbours import Neighbours, erase, keep, vote
from streamnb.model.bayes.tables.sums import add, move, new_sums, weight_of
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

CONCENTRATION = 20.0
"""Sentence encoders are commonly trained on a softmax of 20 times the cosine."""

_TYPICALITY = 0.25  # a foreign text is 0.3 lower in cosine, which then counts as unknown words do
_USUAL_COSINE = 0.5  # between two texts of one class, until some class has two
_FREEDOM = 14  # the dimensions in which a class varies: at the usual cosine, this gives the above
_LEAST_SPREAD = 0.01  # keeps the fitted concentration finite and above 0
_CANDIDATES = 4  # the right class is nearly always among this many nearest directions
_SHORTEST_MEAN = 1e-6  # what is left of vectors that cancel out is their rounding


@by_reference
class _Tables(NamedTuple):
    sums: Floats
    """(classes, dimensions + 1, LEVELS) The last is the sum of the weights."""
    examples: Ints
    directions: Floats
    """(classes, dimensions) Each class's sum scaled to a norm of 1, or all zero."""
    norms: Floats
    """That of each class's mean vector, which is 1 if its vectors are all alike."""

    @staticmethod
    def of(sums: Floats, examples: Ints) -> "_Tables":
        classes, dimensions = len(sums), sums.shape[1] - 1
        tables = _Tables(sums, examples, np.zeros((classes, dimensions)), np.zeros(classes))
        _point_all(tables)
        return tables


class _Space(NamedTuple):
    """All that is known of the vectors of one length."""

    tables: _Tables
    neighbours: Neighbours

    @staticmethod
    def empty(width: int, dimensions: int) -> "_Space":
        tables = _Tables.of(new_sums(width, dimensions + 1), np.zeros(width, np.int64))
        return _Space(tables, Neighbours.empty(width, dimensions))


class VonMisesFisher:
    """Vectors of different lengths never mix, as each length has tables of its own.

    Events are refused unless they have the length that was learned. So a second length comes only
    from workers that learn their first vectors at once, and then all of them settle on the same.
    """

    grows_with: ClassVar[str | None] = None
    views = 2
    shape = Shape.VECTOR

    def __init__(self, dimensions: int | None) -> None:
        self._configured = dimensions
        self._spaces: dict[int, _Space] = {}
        self._width = 0

    def start(self, budget: int, width: int, state: State | None) -> None:
        for dimensions, stored in (state or {}).items():
            tables = _Tables.of(stored["sums"], stored["examples"])
            self._spaces[int(dimensions)] = _Space(tables, Neighbours(**stored["neighbours"]))
        self.widen(width)

    @property
    def size(self) -> int:
        """The length that vectors must have, or 0 while any will do."""
        held = [(int(each.tables.examples.sum()), length) for length, each in self._spaces.items()]
        examples, length = max(held, default=(0, 0))
        return self._configured or (length if examples else 0)

    @property
    def nbytes(self) -> int:
        spaces = self._spaces.values()
        return sum(array.nbytes for tables, latest in spaces for array in (*tables, *latest))

    def process(self, column: Vectors, plan: Plan, block: Block, trace: Trace) -> None:
        dimensions = column.values.shape[1]
        space = self._spaces.get(dimensions) or _Space.empty(self._width, dimensions)
        if trace.first_view == NONE:
            space.neighbours.clear()
        _process(*space, column.values, plan, block, trace)
        if dimensions not in self._spaces and space.tables.examples.any():
            self._spaces[dimensions] = space

    def identities(self, column: Vectors, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def widen(self, width: int) -> None:
        self._width = width
        for dimensions, (tables, latest) in self._spaces.items():
            self._spaces[dimensions] = _Space(
                _Tables._make(grown(array, width) for array in tables),
                Neighbours._make(grown(array, width) for array in latest),
            )

    def age(self, epochs: int) -> None:
        for tables, _ in self._spaces.values():
            tables.sums[:] *= shrink(epochs)
            _point_all(tables)

    def merge(self, source: int, target: int) -> None:
        for tables, latest in self._spaces.values():
            _merge(tables, source, target)
            latest.merge(source, target)

    def summary(self, scale: float) -> Moments:
        """The mean is that of the cosines between a class's vectors and its direction."""
        tables, _ = self._spaces.get(self.size) or _Space.empty(self._width, 0)
        weights = tables.sums[:, -1].sum(axis=1) * scale
        return Moments(weights, tables.norms.copy(), weights * (1 - tables.norms**2))

    def state(self) -> State:
        return {
            str(dimensions): {
                "sums": tables.sums.copy(),
                "examples": tables.examples.copy(),
                "neighbours": {name: part.copy() for name, part in latest._asdict().items()},
            }
            for dimensions, (tables, latest) in sorted(self._spaces.items())
            if tables.examples.any()
        }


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
    tables.norms[c] = norm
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
    summed, holders = 0.0, 0
    for c in range(len(logs)):
        if tables.examples[c]:
            logs[c] = CONCENTRATION * _dot(tables.directions[c], vector)
            summed += logs[c]
            holders += 1
    for c in range(len(logs)):
        if not tables.examples[c]:
            logs[c] = summed / holders
    return holders > 0


@inlined
def _mean_cosine_within_classes(tables: _Tables, logs: Floats) -> float:
    """Between two vectors of a class. A mean of n has a squared norm of (1 + (n - 1)·it) / n."""
    # Some models put all texts close together. A class is at least as close as the others are.
    others = (total(logs) - largest(logs)) / max(len(logs) - 1, 1) / CONCENTRATION
    cosines, count = max(_USUAL_COSINE, others), 1
    for c in range(len(tables.examples)):
        if tables.examples[c] > 1:
            cosines += tables.examples[c] * tables.norms[c] ** 2 - 1
            count += tables.examples[c] - 1
    return min(max(cosines / count, _LEAST_SPREAD), 1 - _LEAST_SPREAD)


@inlined
def _add_likeness(tables: _Tables, logs: Floats, likeness: Singles) -> None:
    """The log scores, with a concentration that fits the data, and an allowance for small classes.

    The direction of a few examples is off the true one, so all that class's cosines come out low.
    It gets back two thirds of the expected loss, and not all, as it may be a mistyped label.
    """
    alike = _mean_cosine_within_classes(tables, logs)
    norm = math.sqrt(alike)
    concentration = _FREEDOM * norm / (1 - alike)
    for c in range(len(logs)):
        n = max(tables.examples[c], 1)
        loss = norm * (1 - math.sqrt(n * alike / (1 + (n - 1) * alike)))
        likeness[c] += concentration * (logs[c] / CONCENTRATION + loss * 2 / 3)


@inlined
def _write_votes(latest: Neighbours, vector: Singles, scratch: Floats) -> None:
    """From the log scores in the first row to votes in the second.

    Only the leading classes are asked. The others' scores move as far as the least lucky of those.
    """
    logs, votes, unasked, least = scratch[0], scratch[1], scratch[2], np.inf
    for c in range(len(logs)):
        unasked[c], votes[c] = logs[c], np.nan
    for _ in range(min(_CANDIDATES, len(logs))):
        c = unasked.argmax()
        unasked[c], votes[c] = -np.inf, vote(latest, c, vector, CONCENTRATION)
        if votes[c] - logs[c] < least:
            least = votes[c] - logs[c]
    for c in range(len(logs)):
        if math.isnan(votes[c]):
            votes[c] = logs[c] + (least if least < np.inf else 0.0)


@inlined
def _score(
    tables: _Tables,
    latest: Neighbours,
    vector: Singles,
    plan: Plan,
    block: Block,
    i: int,
    trace: Trace,
) -> None:
    logs, row = block.scratch[0], i - block.start
    if not _likelihoods(tables, vector, logs):
        return
    block.evidence[row] += 1
    add_to(block.scores[row], logs)
    block.typicality[row] += (largest(logs) - CONCENTRATION) * _TYPICALITY
    viewed = trace.first_view != NONE
    if viewed:
        _add_likeness(tables, logs, block.likeness[row])
        _write_votes(latest, vector, block.scratch)
    for view in range(1 + viewed):
        own = block.scratch[view]
        for w in range(len(block.watched) * plan.explained[i]):
            trace.terms[row, view, w] = own[block.watched[w]]
        if viewed:
            write_view(block.views[row, trace.first_view + view], own, block.scores[row], 1.0)


@inlined
def _is_missing(vector: Singles) -> bool:
    for number in vector:  # noqa: SIM110 (numba compiles no generators)
        if number != 0:
            return False
    return True


@in_place
def _process(
    tables: _Tables, latest: Neighbours, vectors: Singles, plan: Plan, block: Block, trace: Trace
) -> None:
    for i in range(block.start, block.stop):
        vector, sign = vectors[i], plan.signs[i]
        if _is_missing(vector):
            continue
        if plan.scored[i]:
            _score(tables, latest, vector, plan, block, i, trace)
        if sign and trace.portions[plan.origins[i]] != 0:
            _count(tables, plan.slots[i], vector, plan.gains[i], sign)
            if sign < 0:
                erase(latest, plan.slots[i], vector)
            elif trace.first_view != NONE:
                keep(latest, plan.slots[i], vector)
