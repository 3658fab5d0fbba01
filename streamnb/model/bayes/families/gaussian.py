"""Numbers: a normal density with the class's mean and the variance (M2 + s·v) / (n + s)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamnb.columns import Numbers
from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import log
from streamnb.model.bayes.families.family import Moments, add_to, write_view
from streamnb.model.bayes.tables.power_sums import (
    M2,
    MEAN,
    TINY,
    WEIGHT,
    Part,
    count,
    moments_of,
    moments_of_all,
)
from streamnb.model.bayes.tables.sums import LEVELS, move, new_sums
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace
from streamnb.model.shape import Shape

_FARTHEST = 1e290  # the cap on a squared distance, which keeps every score finite
_STEADY_DISTANCE = 25.0  # squared: five standard deviations, which no normal value is
_EXACT, _STEADY = 1, 4  # the rows of the scratch at which each class's three moments begin
_USUAL_DISTANCE = 9.0  # squared: within three standard deviations, any value is typical

# A value is a stray if its class has _SETTLED values, and it alone would multiply M2 by _STRAY.
_SETTLED, _STRAY = 30, 100.0
_TRUSTED = 100  # values after a stray, so that a heavy tail or a new level is learned

# Columns of the tally: how many values, how many are not 0, and how many more to take on trust.
_VALUES, _NONZERO, _ON_TRUST = range(3)


@by_reference
class _Tables(NamedTuple):
    sums: Floats
    """(3 · classes, LEVELS)"""
    tally: Ints
    steady: Floats
    """(classes, 2) The mean and the variance for the view: see `_follow`."""


class Gaussian:
    grows_with: ClassVar[str | None] = None
    views = 1
    shape = Shape.NUMBER
    size = 1

    def __init__(self, shrinkage: float, skip_strays: bool) -> None:
        self._rules = shrinkage, skip_strays
        self._tables = _Tables(new_sums(0), np.zeros((0, 3), np.int64), np.zeros((0, 2)))

    def start(self, budget: int, width: int, state: State | None) -> None:
        if state is not None:
            self._tables = _Tables(
                state["sums"].reshape(-1, LEVELS), state["tally"], state["steady"]
            )
        self.widen(width)

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self._tables)

    def process(self, column: Numbers, plan: Plan, block: Block, trace: Trace) -> None:
        _process(self._tables, self._rules, column.values, plan, block, trace)

    def identities(self, column: Numbers, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def widen(self, width: int) -> None:
        sums, tally, steady = self._tables
        self._tables = _Tables(grown(sums, 3 * width), grown(tally, width), grown(steady, width))

    def age(self, epochs: int) -> None:
        self._tables.sums[:] *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        sums, tally, steady = self._tables
        for power in range(3):
            move(sums, 3 * source + power, 3 * target + power)
        tally[target, :_ON_TRUST] += tally[source, :_ON_TRUST]
        tally[source] = 0
        steady[[source, target]] = 0

    def summary(self, scale: float) -> Moments:
        weights, means, m2 = moments_of_all(self._tables.sums).T
        return Moments(weights * scale, means, m2 * scale)

    def state(self) -> State:
        return {
            "sums": self._tables.sums.reshape(-1, 3, LEVELS).copy(),
            "tally": self._tables.tally.copy(),
            "steady": self._tables.steady.copy(),
        }


@inlined
def _overall(moments: Floats) -> tuple[float, float, float]:
    """The mean and variance over all classes, and the pooled variance within them."""
    n, mean, m2 = moments[WEIGHT], moments[MEAN], moments[M2]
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
def _likelihoods(
    x: float,
    moments: Floats,
    overall: tuple[float, float, float],
    shrinkage: float,
    scale: float,
    logs: Floats,
) -> float:
    """Leaves ln p(x | class) in `logs`, and returns the least squared distance from a class."""
    n, mean, m2 = moments[WEIGHT], moments[MEAN], moments[M2]
    overall_mean, overall_variance, pooled = overall
    v = pooled if pooled > TINY else overall_variance
    nearest = _FARTHEST
    for c in range(len(logs)):
        variance = (m2[c] * scale + shrinkage * v) / (n[c] * scale + shrinkage)
        variance = variance if variance > TINY else v
        variance = variance if n[c] else overall_variance
        centre = mean[c] if n[c] else overall_mean
        distance = min((x - centre) ** 2 / variance, _FARTHEST)
        logs[c] = -0.5 * (log(2 * math.pi * variance) + distance)
        nearest = min(nearest, distance)
    return nearest


@inlined
def _score(x: float, shrinkage: float, plan: Plan, block: Block, i: int, trace: Trace) -> None:
    logs, moments, row = block.scratch[0], block.scratch[_EXACT:], i - block.start
    overall = _overall(moments)
    if overall[1] <= TINY:  # a constant
        return
    nearest = _likelihoods(x, moments, overall, shrinkage, plan.scales[i], logs)
    block.evidence[row] += 1
    block.typicality[row] -= math.log1p(nearest / _USUAL_DISTANCE)
    add_to(block.scores[row], logs)
    for w in range(len(block.watched) * plan.explained[i]):
        trace.terms[row, 0, w] = logs[block.watched[w]]
    if trace.first_view == NONE:
        return
    steady, differs = block.scratch[_STEADY:], False
    for c in range(len(logs)):
        differs |= steady[M2, c] != moments[M2, c]
    if differs:
        _likelihoods(x, steady, _overall(steady), shrinkage, plan.scales[i], logs)
    write_view(block.views[row, trace.first_view], logs, block.scores[row], 1.0)


@inlined
def _is_stray(tally: Ints, deviation: float, m2: float) -> bool:
    doubted = tally[_VALUES] >= _SETTLED and tally[_ON_TRUST] == 0
    return bool(doubted and m2 > 0 and deviation**2 > _STRAY * m2)


@inlined
def _follow(steady: Floats, exact: Part, gain: float) -> None:
    """Move towards the exact moments, by no more than a value five deviations out would.

    The blend has learned how far to trust the view as it was, so no one record may change it much.
    A variance of 0 stands for the exact moments.
    """
    weight, mean, m2 = exact
    share = abs(gain) / weight if weight else 1.0
    most = steady[1] * (1 + _STEADY_DISTANCE * share)
    if steady[1] == 0 or m2 <= most * weight:
        steady[0], steady[1] = mean, m2 / weight if weight else 0.0
    else:
        reach = math.sqrt(_STEADY_DISTANCE * steady[1]) * share
        steady[0], steady[1] = steady[0] + min(max(mean - steady[0], -reach), reach), most


@inlined
def _publish(exact: Part, steady: Floats, c: int, scratch: Floats) -> None:
    weight, _, m2 = exact
    lags = 0 < steady[1] * weight < m2 * (1 - 1e-9)
    viewed = (weight, steady[0], steady[1] * weight) if lags else exact
    for k in range(3):
        scratch[_EXACT + k, c], scratch[_STEADY + k, c] = exact[k], viewed[k]


@inlined
def _count(tables: _Tables, c: int, x: float, gain: float, sign: int) -> None:
    sums, tally = tables.sums, tables.tally
    count(sums, c, x, gain)
    tally[c, _VALUES] = max(tally[c, _VALUES] + sign, 0)
    tally[c, _NONZERO] = max(tally[c, _NONZERO] + sign * (x != 0), 0)
    if sign < 0 and tally[c, _NONZERO] == 0:  # leave no rounding behind
        sums[3 * c + (tally[c, _VALUES] > 0) : 3 * c + 3, :] = 0.0


@in_place
def _process(
    tables: _Tables,
    rules: tuple[float, bool],
    values: Floats,
    plan: Plan,
    block: Block,
    trace: Trace,
) -> None:
    shrinkage, skip_strays = rules
    tally, moments = tables.tally, block.scratch[_EXACT:]
    mean, m2 = moments[MEAN], moments[M2]
    for c in range(len(mean)):
        _publish(moments_of(tables.sums, c), tables.steady[c], c, block.scratch)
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
            _count(tables, c, x, plan.gains[i], sign)
            exact = moments_of(tables.sums, c)
            _follow(tables.steady[c], exact, plan.gains[i])
            _publish(exact, tables.steady[c], c, block.scratch)
