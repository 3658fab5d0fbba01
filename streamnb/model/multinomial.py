"""`text`, `counts` and `category`: p(token | c) = (k + α) / (T + αV)."""

import math
from typing import NamedTuple

import numpy as np

from streamnb.config import CategoryFeature, TokenFeature
from streamnb.jit import kernel
from streamnb.model.batch import Plan, Tokens
from streamnb.model.family import State
from streamnb.model.forgetting import shrink
from streamnb.model.sums import weight_of
from streamnb.model.token_table import EPOCH, LIVE, USED, TokenTable, catch_up, count, empty_cell
from streamnb.model.vocabulary import EMPTY, SEED, key_of, probe

_LEAST_PRODUCT = 1e-290
_LEAST_SMOOTHING = 1e-200


class _Rules(NamedTuple):
    alpha: float
    pooled: bool
    limit: int
    seed: np.uint64


class Multinomial:
    """A category is a text of one token. Past the limit, the rarest eighth of the tokens go."""

    def __init__(self, feature: TokenFeature, budget: int) -> None:
        self._feature = feature
        self._budget = budget
        self._pooled = isinstance(feature, CategoryFeature) and feature.smoothing == "pooled"
        self.table = TokenTable.empty()

    @property
    def size(self) -> int:
        return int(self.table.tally[LIVE])

    @property
    def nbytes(self) -> int:
        return int(self.table.tally[USED]) * TokenTable.row_bytes(self.table.counts.shape[1])

    def _limit(self, width: int) -> int:
        affordable = self._budget // TokenTable.row_bytes(width) * 8 // 9
        return max(1, min(self._feature.max_values, affordable))

    def _ceiling(self, width: int) -> int:
        """Eviction waits for the end of a row, which may overshoot the limit by this much."""
        return self._limit(width) * 9 // 8 + 1

    def process(self, column: Tokens, plan: Plan, start: int, stop: int) -> None:
        width = self.table.counts.shape[1]
        rules = _Rules(self._feature.alpha, self._pooled, self._limit(width), SEED)
        lengths = np.diff(column.bounds[start : stop + 1])
        self._reserve(int(lengths[plan.signs[start:stop] > 0].sum()), width)
        while start < stop:
            start = _process(self.table, rules, column, plan, start, stop)
            self._evict(rules.limit)

    def _reserve(self, tokens: int, width: int) -> None:
        capacity, ceiling = len(self.table.keys), self._ceiling(width)
        needed = min(int(self.table.tally[USED]) + tokens, ceiling)
        if needed > capacity:
            self.table = self.table.resized(min(max(needed, 2 * capacity), ceiling), width)

    def _evict(self, limit: int) -> None:
        if self.table.tally[USED] > limit:
            self.table = self.table.evicted(limit - limit // 8)

    def widen(self, width: int) -> None:
        self._evict(self._limit(width))
        self.table = self.table.resized(min(len(self.table.keys), self._ceiling(width)), width)

    def age(self, epochs: int) -> None:
        self.table.tally[EPOCH] += epochs
        self.table.totals[:] *= shrink(epochs)

    def state(self) -> State:
        return self.table.state()

    def load(self, state: State) -> None:
        self.table = TokenTable.of(state)
        width = self.table.counts.shape[1]
        if self.table.tally[USED] > self._limit(width):  # the limit has been lowered
            self.widen(width)


@kernel
def _process(
    tokens: TokenTable, rules: _Rules, column: Tokens, plan: Plan, start: int, stop: int
) -> int:
    """Returns the row to go on from: `stop`, unless the table has passed its limit."""
    keys, index, table, residues, support, epochs, totals, tally = tokens
    alpha, pooled, limit, seed = rules
    bounds, spans, text, counts = column
    score, classes, signs, gains, scales, scores, evidence = plan
    width = min(table.shape[1], scores.shape[1])
    inverse, product = np.empty(width), np.ones(width)

    def flush(i: int) -> None:
        for c in range(width):
            scores[i, c] += math.log(product[c])
            product[c] = 1.0

    def score_row(i: int) -> None:
        # Multiplying is far cheaper than a logarithm, so take one only before `bound`, a lower
        # bound on every product, would underflow.
        prior, total, bound = alpha * tally[LIVE], 0.0, 1.0
        for c in range(width):
            held = weight_of(totals, c) * scales[i]
            inverse[c] = 1.0 / (held + prior)
            total += held
        least = 1.0 / (total + prior)
        for j in range(bounds[i], bounds[i + 1]):
            row = index[probe(index, keys, key_of(text, spans[j], spans[j + 1]), seed)]
            if row == EMPTY or support[row] == 0:
                continue
            scale, smoothing = scales[i], alpha
            if tally[EPOCH]:
                scale *= shrink(tally[EPOCH] - epochs[row])
            if pooled and total:
                share = 0.0
                for c in range(width):
                    share += table[row, c] * scale / total
                smoothing = max(prior * share, _LEAST_SMOOTHING)
            evidence[i] += 1
            if counts[j] != 1:
                for c in range(width):
                    p = (table[row, c] * scale + smoothing) * inverse[c]
                    scores[i, c] += counts[j] * math.log(p)
                continue
            if bound * smoothing * least < _LEAST_PRODUCT:
                flush(i)
                bound = 1.0
            bound *= smoothing * least
            for c in range(width):
                product[c] *= (table[row, c] * scale + smoothing) * inverse[c]
        flush(i)

    def learn_row(i: int) -> None:
        for j in range(bounds[i], bounds[i + 1]):
            key = key_of(text, spans[j], spans[j + 1])
            place = probe(index, keys, key, seed)
            if index[place] == EMPTY and signs[i] > 0 and tally[USED] < len(keys):
                row = index[place] = tally[USED]
                keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3] = key
                tally[USED] += 1
            row = index[place]
            if row == EMPTY or support[row] + signs[i] < 0:
                continue
            if tally[EPOCH] and epochs[row] != tally[EPOCH]:
                catch_up(table, residues, epochs, tally, row)
            count(table, residues, totals, tally, row, classes[i], gains[i] * counts[j])
            tally[LIVE] += support[row] == 0
            support[row] += signs[i]
            if support[row] == 0:
                tally[LIVE] -= 1
                for c in range(width):
                    empty_cell(table, residues, totals, row, c)

    for i in range(start, stop):
        if score[i] and tally[LIVE] and bounds[i + 1] > bounds[i]:
            score_row(i)
        if signs[i]:
            learn_row(i)
            if tally[USED] > limit:
                return i + 1
    return stop
