"""Flags: p(value | c) = (k + α) / (n + 2α), for each position."""

import math
from typing import ClassVar

import numpy as np

from streamnb.columns import Flags
from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import largest, log, total
from streamnb.model.bayes.families.family import (
    LEAST_PRODUCT,
    Counts,
    add_to,
    flush,
    typicality_of,
    write_view,
)
from streamnb.model.bayes.tables.sums import LEVELS, add, move, new_sums, weight_of
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

_CELL_BYTES = 8 * LEVELS
# After _SETTLED vectors of bits, one counts as at most _LONGER times their mean length, or _LONG.
_SETTLED, _LONGER, _LONG = 30, 10.0, 500.0


class Bernoulli:
    """Positions past what the budget affords are not counted, and so favour no class."""

    grows_with: ClassVar[str | None] = "positions"
    views = 1
    shape = Shape.FLAGS

    def __init__(self, alpha: float) -> None:
        self._alpha = alpha
        self._sums = new_sums(0, 0)  # (cell, class)

    def start(self, budget: int, width: int, state: State | None) -> None:
        self._budget = budget
        self._sums = new_sums(0, width) if state is None else state["sums"]

    @property
    def size(self) -> int:
        return len(self._sums) // 2

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def _most_cells(self, width: int) -> int:
        return 2 * max(self._budget // (2 * _CELL_BYTES * max(width, 1)), 1)

    def process(self, column: Flags, plan: Plan, block: Block, trace: Trace) -> None:
        width = self._sums.shape[1]
        needed = _cells_needed(column, plan.signs, block.start, block.stop)
        needed = min(needed, self._most_cells(width))
        if needed > len(self._sums):
            self._sums = grown(self._sums, needed)
        _process(self._sums, self._alpha, column, plan, block, trace)

    def identities(self, column: Flags, first: int, last: int) -> Hashes:
        return column.cells[first:last].astype(np.uint64)

    def widen(self, width: int) -> None:
        kept = self._sums[: self._most_cells(width)]
        self._sums = grown(kept, len(kept), width)

    def age(self, epochs: int) -> None:
        self._sums *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        for cell in self._sums:
            move(cell, source, target)

    def summary(self, scale: float) -> Counts:
        return Counts(self._sums.sum(axis=2) * scale, self._spell)

    def _spell(self, cell: int) -> str:
        position, value = divmod(cell, 2)
        return ("no", "yes")[value] + (f" at [{position}]" if self.size > 1 else "")

    def state(self) -> State:
        return {"sums": self._sums.copy()}


class PooledBernoulli(Bernoulli):
    """Bits whose order does not matter: the case of one position with large counts."""

    grows_with: ClassVar[str | None] = None
    shape = Shape.BITS

    def __init__(self, alpha: float, scale_strays: bool) -> None:
        super().__init__(alpha)
        self._scale_strays = scale_strays
        self._lengths = np.zeros(2)  # how many vectors have been learned, and their bits

    def start(self, budget: int, width: int, state: State | None) -> None:
        super().start(budget, width, state)
        self._lengths = state["lengths"] if state else np.zeros(2)

    def process(self, column: Flags, plan: Plan, block: Block, trace: Trace) -> None:
        _portion_out(self._lengths, self._scale_strays, column, plan, block, trace.portions)
        super().process(column, plan, block, trace)

    def state(self) -> State:
        return super().state() | {"lengths": self._lengths.copy()}

    def identities(self, column: Flags, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def _spell(self, cell: int) -> str:
        return f"{cell}s"


@in_place
def _portion_out(
    lengths: Floats, scale_strays: bool, column: Flags, plan: Plan, block: Block, portions: Floats
) -> None:
    for i in range(block.start, block.stop):
        length = total(column.counts[column.bounds[i] : column.bounds[i + 1]])
        if plan.signs[i] <= 0 or length == 0:
            continue
        if math.isnan(portions[i]):
            portions[i] = 1.0
            if scale_strays and lengths[0] >= _SETTLED:
                portions[i] = min(max(_LONGER * lengths[1] / lengths[0], _LONG) / length, 1.0)
        lengths[0] += 1
        lengths[1] += length * portions[i]


@in_place
def _cells_needed(column: Flags, signs: Ints, start: int, stop: int) -> int:
    """The cells of a row ascend."""
    needed = 0
    for i in range(start, stop):
        if signs[i] > 0 and column.bounds[i + 1] > column.bounds[i]:
            needed = max(needed, (column.cells[column.bounds[i + 1] - 1] | 1) + 1)
    return needed


@inlined
def _likelihoods(
    sums: Floats,
    alpha: float,
    cells: Ints,
    counts: Floats,
    scale: float,
    block: Block,
    terms: Floats,
) -> None:
    """Leaves ln p(flags | class) in the block's first scratch row."""
    logs, product, chances = block.scratch[0], block.scratch[1], block.scratch[2]
    logs[:], product[:] = 0.0, 1.0
    bound = 1.0  # it lies below every product
    for j in range(len(cells)):
        least = 0.5
        if cells[j] < len(sums):
            same, other = sums[cells[j]], sums[cells[j] ^ 1]
            for c in range(len(logs)):
                k = weight_of(same, c) * scale
                n = k + weight_of(other, c) * scale
                chances[c] = (k + alpha) / (n + 2 * alpha)
                least = min(least, chances[c])
        else:
            chances[:] = 0.5
        if bound * least < LEAST_PRODUCT:
            flush(product, logs)
            bound = 1.0
        bound *= least
        if counts[j] == 1:
            for c in range(len(logs)):
                product[c] *= chances[c]
        else:
            for c in range(len(logs)):
                logs[c] += counts[j] * log(chances[c])
        for w in range(len(block.watched) if len(terms) else 0):
            terms[j, 0, w] = counts[j] * log(chances[block.watched[w]])
    flush(product, logs)


@in_place
def _process(
    sums: Floats, alpha: float, column: Flags, plan: Plan, block: Block, trace: Trace
) -> None:
    bounds = column.bounds
    for i in range(block.start, block.stop):
        first, last, row = bounds[i], bounds[i + 1], i - block.start
        cells, counts = column.cells[first:last], column.counts[first:last]
        if plan.scored[i] and first < last:
            offset, length = first - bounds[block.start], total(counts)
            terms = trace.terms[offset : offset + len(cells) * plan.explained[i]]
            _likelihoods(sums, alpha, cells, counts, plan.scales[i], block, terms)
            block.evidence[row] += int(length)
            add_to(block.scores[row], block.scratch[0])
            chance = math.exp(
                largest(block.scratch[0]) / length
            )  # of one flag, where they fit best
            block.typicality[row] += typicality_of(chance)
            if trace.first_view != NONE:
                write_view(
                    block.views[row, trace.first_view], block.scratch[0], block.scores[row], length
                )
        portion = trace.portions[plan.origins[i]]
        if plan.signs[i] and portion != 0:
            gain = plan.gains[i] * (portion if portion < 1 else 1.0)  # an open one is whole
            for j in range(len(cells)):
                if cells[j] < len(sums):
                    add(sums[cells[j]], plan.slots[i], gain * counts[j])
