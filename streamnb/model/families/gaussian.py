"""Numbers: a normal density with the class's mean and the variance (M2 + s·v) / (n + s)."""

import math
from typing import ClassVar

import numpy as np

from streamnb.jit import in_place, inlined
from streamnb.model.arrays import Floats, Hashes, Ints, State, grown
from streamnb.model.columns import Numbers
from streamnb.model.families.family import Moments, add_to, write_view
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.refine import number_cues
from streamnb.model.refine.cues import Cues, Source
from streamnb.model.tables.sums import LEVELS, add, move, new_sums, precisely, two_product
from streamnb.model.vector_math import log

_NOISE = 1e-28  # an M2 below this share of Σwx² is the rounding of a constant
_TINY = 1e-280  # a weight or variance that has faded below this counts as 0
_FARTHEST = 1e290  # the cap on a squared distance, which keeps every score finite

# A value is a stray if its class has _SETTLED values, and it alone would multiply M2 by _STRAY.
_SETTLED, _STRAY = 30, 100.0
_TRUSTED = 100  # values after a stray, so that a heavy tail or a new level is learned
_INFLATED = 4.0  # a pooled variance that one class has multiplied by this is not used in a view

# Columns of the tally: how many values, how many are not 0, and how many more to take on trust.
_VALUES, _NONZERO, _ON_TRUST = range(3)


class Gaussian:
    """Stores Σw, Σwx and Σwx², which commute and can be undone, precisely enough to cancel."""

    grows_with: ClassVar[str | None] = None
    views = 1
    pairs = True
    size = 1

    def __init__(self, shrinkage: float, skip_strays: bool) -> None:
        self._rules = shrinkage, skip_strays
        self._sums = new_sums(0, 3)  # (class, power)
        self._tally = np.zeros((0, 3), np.int64)

    def start(self, budget: int, width: int, state: State | None) -> None:
        if state is not None:
            self._sums, self._tally = state["sums"], state["tally"]
        self.widen(width)

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def process(self, column: Numbers, plan: Plan, block: Block, trace: Trace) -> None:
        sums = self._sums.reshape(-1, LEVELS)
        _process(sums, self._tally, self._rules, column.values, plan, block, trace)

    def room_for_cues(self, column: Numbers, block: Block) -> Ints | int:
        return number_cues.ROOM

    def add_cues(self, column: Numbers, cues: Cues, source: Source) -> None:
        number_cues.add(column.values, cues, source)

    def identities(self, column: Numbers, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def widen(self, width: int) -> None:
        self._sums = grown(self._sums, width)
        self._tally = grown(self._tally, width)

    def age(self, epochs: int) -> None:
        self._sums *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        for power in range(3):
            move(self._sums.reshape(-1, LEVELS), 3 * source + power, 3 * target + power)
        self._tally[target, :_ON_TRUST] += self._tally[source, :_ON_TRUST]
        self._tally[source] = 0

    def summary(self, scale: float) -> Moments:
        sums = self._sums.reshape(-1, LEVELS)
        moments = np.array([_moments(sums, c) for c in range(len(self._tally))]).reshape(-1, 3)
        return Moments(moments[:, 0] * scale, moments[:, 1], moments[:, 2] * scale)

    def state(self) -> State:
        return {"sums": self._sums.copy(), "tally": self._tally.copy()}


@inlined
def _count(sums: Floats, c: int, x: float, weight: float) -> None:
    first, first_rest = two_product(weight, x)
    second, second_rest = two_product(first, x)
    add(sums, 3 * c, weight)
    add(sums, 3 * c + 1, first)
    add(sums, 3 * c + 1, first_rest)
    add(sums, 3 * c + 2, second)
    add(sums, 3 * c + 2, second_rest + first_rest * x)


@inlined
def _moments(sums: Floats, c: int) -> tuple[float, float, float]:
    """n, the mean, and M2 = Σwx² - (Σwx)²/n, with the subtraction done at 32 digits."""
    n, n_rest = precisely(sums, 3 * c)
    if n < _TINY:
        return 0.0, 0.0, 0.0
    first, first_rest = precisely(sums, 3 * c + 1)
    second, second_rest = precisely(sums, 3 * c + 2)
    guess = first / n
    product, rest = two_product(guess, n)
    miss = (first - product) - rest + first_rest - guess * n_rest
    mean = guess + miss / n
    product, rest = two_product(guess, first)
    m2 = (second - product) - rest + (second_rest - guess * first_rest) - mean * miss
    return n, mean, m2 if m2 > _NOISE * abs(second) + _TINY else 0.0


@inlined
def _overall(n: Floats, mean: Floats, m2: Floats) -> tuple[float, float, float]:
    """The mean and variance over all classes, and the pooled variance within them."""
    total = within = shift = 0.0
    heaviest = 0
    for c in range(len(n)):
        total += n[c]
        within += m2[c]
        if n[c] > n[heaviest]:
            heaviest = c
    if total == 0:
        return 0.0, 0.0, 0.0
    origin = mean[heaviest]  # measured from a mean, a constant's variance is exactly 0
    for c in range(len(n)):
        shift += n[c] * (mean[c] - origin)
    shift /= total
    between = 0.0
    for c in range(len(n)):
        between += n[c] * (mean[c] - origin - shift) ** 2
    return origin + shift, (within + between) / total, within / total


@inlined
def _pooled_without_widest(n: Floats, m2: Floats) -> float:
    """A young class has no strays, so one value in it can widen all the others."""
    widest, total, within = 0, 0.0, 0.0
    for c in range(len(n)):
        if m2[c] > m2[widest]:
            widest = c
    for c in range(len(n)):
        total += n[c] if c != widest else 0.0
        within += m2[c] if c != widest else 0.0
    return within / total if total else 0.0


@inlined
def _likelihoods(
    x: float,
    overall: tuple[float, float],
    v: float,
    shrinkage: float,
    scale: float,
    scratch: Floats,
) -> None:
    """Leaves ln p(x | class) in the first scratch row."""
    logs, n, mean, m2 = scratch[0], scratch[1], scratch[2], scratch[3]
    overall_mean, overall_variance = overall
    for c in range(len(logs)):
        variance = (m2[c] * scale + shrinkage * v) / (n[c] * scale + shrinkage)
        variance = variance if variance > _TINY else v
        variance = variance if n[c] else overall_variance
        centre = mean[c] if n[c] else overall_mean
        distance = min((x - centre) ** 2 / variance, _FARTHEST)
        logs[c] = -0.5 * (log(2 * math.pi * variance) + distance)


@inlined
def _score(x: float, shrinkage: float, plan: Plan, block: Block, i: int, trace: Trace) -> None:
    logs, n, mean, m2 = block.scratch[0], block.scratch[1], block.scratch[2], block.scratch[3]
    row, (centre, spread, pooled) = i - block.start, _overall(n, mean, m2)
    if spread <= _TINY:  # a constant
        return
    v = pooled if pooled > _TINY else spread
    _likelihoods(x, (centre, spread), v, shrinkage, plan.scales[i], block.scratch)
    block.evidence[row] += 1
    add_to(block.scores[row], logs)
    for w in range(len(block.watched) * plan.explained[i]):
        trace.terms[row, 0, w] = logs[block.watched[w]]
    if len(trace.views):
        usual = _pooled_without_widest(n, m2)
        if _TINY < usual < v / _INFLATED:
            _likelihoods(x, (centre, spread), usual, shrinkage, plan.scales[i], block.scratch)
        write_view(trace.views[0, row], logs, block.scores[row], 1.0)


@inlined
def _is_stray(tally: Ints, deviation: float, m2: float) -> bool:
    doubted = tally[_VALUES] >= _SETTLED and tally[_ON_TRUST] == 0
    return bool(doubted and m2 > 0 and deviation**2 > _STRAY * m2)


@in_place
def _process(
    sums: Floats,
    tally: Ints,
    rules: tuple[float, bool],
    values: Floats,
    plan: Plan,
    block: Block,
    trace: Trace,
) -> None:
    shrinkage, skip_strays = rules
    n, mean, m2 = block.scratch[1], block.scratch[2], block.scratch[3]
    for c in range(len(n)):
        n[c], mean[c], m2[c] = _moments(sums, c)
    for i in range(block.start, block.stop):
        x, c, sign = values[i], plan.slots[i], plan.signs[i]
        if math.isnan(x):
            continue
        if plan.scored[i]:
            _score(x, shrinkage, plan, block, i, trace)
        if sign > 0:
            if math.isnan(trace.portions[i]):
                stray = skip_strays and _is_stray(tally[c], x - mean[c], m2[c] * plan.scales[i])
                trace.portions[i] = 0.0 if stray else 1.0
            left = max(tally[c, _ON_TRUST] - 1, 0)
            tally[c, _ON_TRUST] = left if trace.portions[i] else _TRUSTED
        if sign and trace.portions[plan.origins[i]] != 0:
            _count(sums, c, x, plan.gains[i])
            tally[c, _VALUES] = max(tally[c, _VALUES] + sign, 0)
            tally[c, _NONZERO] = max(tally[c, _NONZERO] + sign * (x != 0), 0)
            if sign < 0 and tally[c, _NONZERO] == 0:  # leave no rounding behind
                sums[3 * c + (tally[c, _VALUES] > 0) : 3 * c + 3, :] = 0.0
            n[c], mean[c], m2[c] = _moments(sums, c)
