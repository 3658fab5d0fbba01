"""Numbers: a normal density with the class's mean and the variance (M2 + s·v) / (n + s)."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from streamnb.columns import Numbers
from streamnb.compiled.arrays import Floats, Hashes, Ints, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import log
from streamnb.model.bayes.families.family import Moments, add_to, write_view
from streamnb.model.bayes.families.trimming import (
    hold,
    merge_extremes,
    none_held,
    recount,
    take_back,
    trimmed,
)
from streamnb.model.bayes.tables.power_sums import (
    M2,
    MEAN,
    TINY,
    WEIGHT,
    count,
    moments_of,
    moments_of_all,
)
from streamnb.model.bayes.tables.sums import LEVELS, move, new_sums
from streamnb.model.decision import number_cues
from streamnb.model.decision.cues import Cues, Source
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan, Trace

_FARTHEST = 1e290  # the cap on a squared distance, which keeps every score finite

# A value is a stray if its class has _SETTLED values, and it alone would multiply M2 by _STRAY.
_SETTLED, _STRAY = 30, 100.0
_TRUSTED = 100  # values after a stray, so that a heavy tail or a new level is learned
_INFLATED = 4.0  # a pooled variance that one class has multiplied by this is not used in a view

# Columns of the tally: how many values, how many are not 0, and how many more to take on trust.
_VALUES, _NONZERO, _ON_TRUST = range(3)
_WHOLE, _TRIMMED = 1, 4  # the rows of the scratch at which each class's three moments begin


class _Tables(NamedTuple):
    sums: Floats
    """(3 · classes, LEVELS)"""
    tally: Ints
    extremes: Floats
    spare: Floats
    """Room for one class's sums."""


class Gaussian:
    grows_with: ClassVar[str | None] = None
    views = 1
    pairs = True
    size = 1

    def __init__(self, shrinkage: float, skip_strays: bool) -> None:
        self._rules = shrinkage, skip_strays
        sums, tally = new_sums(0), np.zeros((0, 3), np.int64)
        self._tables = _Tables(sums, tally, none_held(sums), new_sums(3))

    def start(self, budget: int, width: int, state: State | None) -> None:
        if state is not None:
            sums = state["sums"].reshape(-1, LEVELS)
            self._tables = _Tables(sums, state["tally"], state["extremes"], self._tables.spare)
        self.widen(width)

    @property
    def nbytes(self) -> int:
        return self._tables.sums.nbytes + self._tables.extremes.nbytes

    def process(self, column: Numbers, plan: Plan, block: Block, trace: Trace) -> None:
        _process(self._tables, self._rules, column.values, plan, block, trace)

    def room_for_cues(self, column: Numbers, block: Block) -> Ints | int:
        return number_cues.ROOM

    def add_cues(self, column: Numbers, cues: Cues, source: Source) -> None:
        number_cues.add(column.values, cues, source)

    def identities(self, column: Numbers, first: int, last: int) -> Hashes:
        return np.zeros(last - first, np.uint64)

    def widen(self, width: int) -> None:
        sums, tally, extremes, spare = self._tables
        wider = grown(sums, 3 * width), grown(tally, width), grown(extremes, width)
        self._tables = _Tables(*wider, spare)

    def age(self, epochs: int) -> None:
        self._tables.sums[:] *= shrink(epochs)
        self._tables.extremes[..., [WEIGHT, M2]] *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        sums, tally, extremes, _ = self._tables
        for power in range(3):
            move(sums, 3 * source + power, 3 * target + power)
        tally[target, :_ON_TRUST] += tally[source, :_ON_TRUST]
        tally[source] = 0
        merge_extremes(extremes[source], extremes[target])

    def summary(self, scale: float) -> Moments:
        weights, means, m2 = moments_of_all(self._tables.sums).T
        return Moments(weights * scale, means, m2 * scale)

    def state(self) -> State:
        return {
            "sums": self._tables.sums.reshape(-1, 3, LEVELS).copy(),
            "tally": self._tables.tally.copy(),
            "extremes": self._tables.extremes.copy(),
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
def _pooled_without_widest(moments: Floats) -> float:
    """A class of a few values cannot tell its outliers, so one of them can widen all the others."""
    n, m2 = moments[WEIGHT], moments[M2]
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
    moments: Floats,
    overall: tuple[float, float, float],
    shrinkage: float,
    scale: float,
    logs: Floats,
) -> None:
    """Leaves ln p(x | class) in `logs`. `moments` is (3, slots)."""
    n, mean, m2 = moments[WEIGHT], moments[MEAN], moments[M2]
    overall_mean, overall_variance, pooled = overall
    v = pooled if pooled > TINY else overall_variance
    for c in range(len(logs)):
        variance = (m2[c] * scale + shrinkage * v) / (n[c] * scale + shrinkage)
        variance = variance if variance > TINY else v
        variance = variance if n[c] else overall_variance
        centre = mean[c] if n[c] else overall_mean
        distance = min((x - centre) ** 2 / variance, _FARTHEST)
        logs[c] = -0.5 * (log(2 * math.pi * variance) + distance)


@inlined
def _score(x: float, shrinkage: float, plan: Plan, block: Block, i: int, trace: Trace) -> None:
    logs, whole, kept = block.scratch[0], block.scratch[_WHOLE:], block.scratch[_TRIMMED:]
    row, (centre, spread, pooled) = i - block.start, _overall(whole)
    if spread <= TINY:  # a constant
        return
    _likelihoods(x, whole, (centre, spread, pooled), shrinkage, plan.scales[i], logs)
    block.evidence[row] += 1
    add_to(block.scores[row], logs)
    for w in range(len(block.watched) * plan.explained[i]):
        trace.terms[row, 0, w] = logs[block.watched[w]]
    if len(trace.views) == 0:
        return
    differs = False
    for c in range(len(logs)):
        differs |= kept[M2, c] != whole[M2, c]
    if differs:
        centre, spread, pooled = _overall(kept)
    usual = _pooled_without_widest(kept)
    if TINY < usual < pooled / _INFLATED:
        differs, pooled = True, usual
    if spread <= TINY:
        return
    if differs:
        _likelihoods(x, kept, (centre, spread, pooled), shrinkage, plan.scales[i], logs)
    write_view(trace.views[0, row], logs, block.scores[row], 1.0)


@inlined
def _is_stray(tally: Ints, deviation: float, m2: float) -> bool:
    doubted = tally[_VALUES] >= _SETTLED and tally[_ON_TRUST] == 0
    return bool(doubted and m2 > 0 and deviation**2 > _STRAY * m2)


@inlined
def _refresh(tables: _Tables, c: int, scratch: Floats, viewed: bool) -> None:
    whole = moments_of(tables.sums, c)
    kept = trimmed(tables.extremes[c], tables.tally[c, _VALUES], whole) if viewed else whole
    for k in range(3):
        scratch[_WHOLE + k, c], scratch[_TRIMMED + k, c] = whole[k], kept[k]


@inlined
def _count(tables: _Tables, c: int, x: float, gain: float, sign: int) -> None:
    sums, tally, extremes, spare = tables
    count(sums, c, x, gain)
    tally[c, _VALUES] = max(tally[c, _VALUES] + sign, 0)
    tally[c, _NONZERO] = max(tally[c, _NONZERO] + sign * (x != 0), 0)
    if sign > 0:
        hold(extremes[c], gain, x)
        return
    if tally[c, _NONZERO] == 0:  # leave no rounding behind
        sums[3 * c + (tally[c, _VALUES] > 0) : 3 * c + 3, :] = 0.0
    if not take_back(extremes[c], -gain, x):
        recount(extremes[c], sums, c, spare)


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
    tally, mean, m2 = tables.tally, block.scratch[_WHOLE + MEAN], block.scratch[_WHOLE + M2]
    viewed = len(trace.views) > 0
    for c in range(len(mean)):
        _refresh(tables, c, block.scratch, viewed)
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
            _refresh(tables, c, block.scratch, viewed)
