"""Tokens: p(token | c) = (k + α) / (T + αV). A category is a text of one token."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, State
from streamnb.compiled.jit import helper, in_place, inlined, kernel
from streamnb.compiled.vector_math import log, total
from streamnb.model.bayes.families.family import (
    LEAST_PRODUCT,
    Counts,
    add_to,
    flush,
    typicality_of,
    write_view,
)
from streamnb.model.bayes.tables.sums import weight_of
from streamnb.model.bayes.tables.token_table import EPOCH, LIVE, USED, TokenTable, learn, take_back
from streamnb.model.bayes.tables.vocabulary import EMPTY, SEED, hash_of, key_of, probe, spell
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

_LEAST_SMOOTHING = 1e-200
_POOLED_MASS = 30.0  # of the second view, which lets a young class win


class _Rules(NamedTuple):
    alpha: float
    pooled: bool
    views: int
    max_tokens: float
    limit: int
    seed: np.uint64


class Multinomial:
    """Past its limit, the rarest eighth of the tokens go."""

    grows_with: ClassVar[str | None] = "tokens"

    def __init__(
        self,
        shape: Shape,
        alpha: float,
        max_values: int,
        max_tokens: float = math.inf,
        pooled: bool = False,
    ) -> None:
        self.shape, self._max_values = shape, max_values
        self.views = 2 if shape >= Shape.BAG else 1
        self._rules = _Rules(alpha, pooled, self.views, float(max_tokens), max_values, SEED)
        self.table = TokenTable.empty()

    def start(self, budget: int, width: int, state: State | None) -> None:
        self._budget = budget
        if state is not None:
            self.table = TokenTable.of(state)
        self.widen(width)

    @property
    def size(self) -> int:
        return int(self.table.tally[LIVE])

    @property
    def nbytes(self) -> int:
        return int(self.table.tally[USED]) * TokenTable.row_bytes(self.table.width)

    @property
    def _ceiling(self) -> int:
        """Eviction waits for the end of a row, which may overshoot the limit by this much."""
        return self._rules.limit * 9 // 8 + 1

    def process(self, column: Tokens, plan: Plan, block: Block, trace: Trace) -> None:
        rows = np.empty(column.bounds[block.stop] - column.bounds[block.start], np.int64)
        start = block.start
        while True:
            start, needed = _process(
                self.table, self._rules, column, plan, block, trace, rows, start, self._ceiling
            )
            if needed:
                capacity = min(max(needed, 2 * len(self.table.keys)), self._ceiling)
                self.table = self.table.resized(capacity, self.table.width)
            self._evict()
            if start == block.stop:
                return

    def _evict(self) -> None:
        limit = self._rules.limit
        if self.table.tally[USED] > limit:
            self.table = self.table.evicted(limit - limit // 8)

    def identities(self, column: Tokens, first: int, last: int) -> Hashes:
        return _hashes(column, first, last)

    def widen(self, width: int) -> None:
        affordable = self._budget // TokenTable.row_bytes(width)
        self._rules = self._rules._replace(limit=max(1, min(self._max_values, affordable)))
        self._evict()
        capacity = min(len(self.table.keys), self._ceiling)
        if (capacity, width) != self.table.counts.shape:
            self.table = self.table.resized(capacity, width)

    def age(self, epochs: int) -> None:
        self.table.tally[EPOCH] += epochs
        self.table.totals[:] *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        self.table.merge(source, target)

    def summary(self, scale: float) -> Counts:
        keys = self.table.keys
        return Counts(self.table.current() * scale, lambda row: spell(keys[row]))

    def state(self) -> State:
        return self.table.state()


@helper
def _likelihoods(
    table: TokenTable,
    rows: Ints,
    counts: Floats,
    smoothing: tuple[float, bool],
    scale: float,
    block: Block,
    terms: Floats,
    view: int,
) -> None:
    """Leaves ln p(tokens | class) in the block's first scratch row.

    `smoothing` is a mass, and whether to spread it by each token's overall share or evenly.
    """
    logs, product, inverse = block.scratch[0], block.scratch[1], block.scratch[2]
    slots, (mass, pooled) = len(logs), smoothing
    for c in range(slots):
        logs[c], product[c] = 0.0, 1.0
        inverse[c] = weight_of(table.totals, c) * scale
    held = total(inverse)
    for c in range(slots):
        inverse[c] = 1.0 / (inverse[c] + mass)
    even, spread = mass / table.tally[LIVE], mass / held
    least, bound = 1.0 / (held + mass), 1.0  # `bound` lies below every product
    for j in range(len(rows)):
        if rows[j] == EMPTY:
            continue
        cells, unit = table.counts[rows[j], :slots], scale
        if table.tally[EPOCH]:
            unit *= shrink(table.tally[EPOCH] - table.epochs[rows[j]])
        extra = even
        if pooled and held > _LEAST_SMOOTHING:
            extra = max(total(cells) * unit * spread, _LEAST_SMOOTHING)
        if counts[j] == 1:
            if bound * extra * least < LEAST_PRODUCT:
                flush(product, logs)
                bound = 1.0
            bound *= extra * least
            for c in range(slots):
                product[c] *= (cells[c] * unit + extra) * inverse[c]
        else:
            for c in range(slots):
                logs[c] += counts[j] * log((cells[c] * unit + extra) * inverse[c])
        for w in range(len(block.watched) if len(terms) else 0):
            c = block.watched[w]
            terms[j, view, w] = counts[j] * log((cells[c] * unit + extra) * inverse[c])
    flush(product, logs)


@inlined
def _share_seen(table: TokenTable, rows: Ints, scores: Floats) -> float:
    """The share of the tokens that the leading class has seen."""
    leader = seen = 0
    for c in range(len(scores)):
        leader = c if scores[c] > scores[leader] else leader
    for row in rows:
        seen += row != EMPTY and table.counts[row, leader] > 0
    return seen / len(rows)


@kernel
def _hashes(column: Tokens, first: int, last: int) -> Hashes:
    found = np.empty(last - first, np.uint64)
    for j in range(first, last):
        found[j - first] = hash_of(column.text, column.spans[j], column.spans[j + 1])
    return found


@in_place
def _process(
    table: TokenTable,
    rules: _Rules,
    column: Tokens,
    plan: Plan,
    block: Block,
    trace: Trace,
    found: Ints,
    start: int,
    ceiling: int,
) -> tuple[int, int]:
    """Returns the row to go on from, and the capacity that it needs, or 0.

    That row is the block's end, unless the table must grow or has passed its limit.
    """
    bounds, spans, text = column.bounds, column.spans, column.text
    for i in range(start, block.stop):
        first, last, sign, row = bounds[i], bounds[i + 1], plan.signs[i], i - block.start
        if first == last or not (sign or plan.scored[i]):
            continue
        needed = min(table.tally[USED] + last - first, ceiling)
        if sign > 0 and needed > len(table.keys):
            return i, needed
        rows, counts, known = found[: last - first], column.counts[first:last], 0
        for j in range(first, last):
            key = key_of(text, spans[j], spans[j + 1])
            own = table.lookup[probe(table.lookup, table.keys, key, rules.seed)]
            live = own != EMPTY and table.support[own] > 0
            rows[j - first] = own if live else EMPTY
            known += live
        for j in range(first, last if len(trace.unseen) and known < len(rows) else first):
            trace.unseen[j] = rows[j - first] == EMPTY
        length = total(counts)
        if plan.scored[i] and known:
            block.evidence[row] += known
            trace.known[0] += known
            offset = first - bounds[block.start]
            terms = trace.terms[offset : offset + len(rows) * plan.explained[i]]
            for view in range(1 if trace.first_view == NONE else rules.views):
                own_rule = rules.alpha * table.tally[LIVE], rules.pooled
                smoothing = (_POOLED_MASS, True) if view else own_rule
                _likelihoods(table, rows, counts, smoothing, plan.scales[i], block, terms, view)
                if view == 0:
                    add_to(block.scores[row], block.scratch[0])
                if trace.first_view != NONE:
                    own_view = block.views[row, trace.first_view + view]
                    write_view(own_view, block.scratch[0], block.scores[row], length)
        if plan.scored[i]:
            block.typicality[row] += typicality_of(_share_seen(table, rows, block.scores[row]))
        if sign > 0 and math.isnan(trace.portions[i]):
            trace.portions[i] = min(rules.max_tokens / length, 1.0)
        gain = plan.gains[i] * trace.portions[plan.origins[i]]
        if sign > 0:
            learn(table, column, first, rows, plan.slots[i], gain, plan.serials[i], rules.seed)
        elif sign < 0 and trace.portions[plan.origins[i]] != 0:
            take_back(table, rows, counts, plan.slots[i], gain, plan.serials[i])
        if table.tally[USED] > rules.limit:
            return i + 1, 0
    return block.stop, 0
