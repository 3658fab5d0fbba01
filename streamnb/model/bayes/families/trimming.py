"""A class's moments without its few outliers, for the refinement's view of a number.

The rule for strays cannot judge a class's first values, and lets one through that multiplies M2 by
99. So each class holds its most extreme values apart, to be judged again as the others come in.

A class's *extremes* are rows of a weight, a mean and an M2: first its core, which is all the other
values, and then one row for each value that is held. A row that is free has no weight.
"""

import math

from streamnb.compiled.arrays import Floats, grown
from streamnb.compiled.jit import inlined
from streamnb.model.bayes.tables.power_sums import (
    M2,
    MEAN,
    WEIGHT,
    Part,
    count,
    moments_of,
    moments_of_all,
)
from streamnb.model.bayes.tables.sums import LEVELS

_HELD = 4
_CORE = 0
_OUTLYING = 6.0  # standard deviations of the core
_YOUNG = 200  # values; a core of far fewer understates the spread, and tells less of its tails
_NOTABLE = 0.02  # of the core's M2; a value that adds less is harmless
_CANCELLED = 1e-4  # a subtraction that leaves less than this share has lost too many digits


def none_held(sums: Floats) -> Floats:
    """(classes, rows, 3) The extremes of classes whose values all lie in the core."""
    cores = moments_of_all(sums)
    return grown(cores[:, None], len(cores), 1 + _HELD)


def merge_extremes(source: Floats, target: Floats) -> None:
    if source[_CORE, WEIGHT]:
        target[_CORE] = _pooled(_part(target, _CORE), _part(source, _CORE))
    for weight, x, _ in source[1:]:
        hold(target, weight, x)
    source[:] = 0.0


@inlined
def _part(extremes: Floats, k: int) -> Part:
    return extremes[k, WEIGHT], extremes[k, MEAN], extremes[k, M2]


@inlined
def _set_core(extremes: Floats, core: Part) -> None:
    extremes[_CORE, WEIGHT], extremes[_CORE, MEAN], extremes[_CORE, M2] = core


@inlined
def _pooled(first: Part, second: Part) -> Part:
    weight = first[WEIGHT] + second[WEIGHT]
    share, deviation = second[WEIGHT] / weight, second[MEAN] - first[MEAN]
    between = first[WEIGHT] * share * deviation**2
    return weight, first[MEAN] + share * deviation, first[M2] + second[M2] + between


@inlined
def _median(extremes: Floats, x: float) -> float:
    """Of a new value and those that are held."""
    for k in range(1, 1 + _HELD):
        own = extremes[k, MEAN]
        below, above = int(x < own), int(x > own)
        for other in range(1, 1 + _HELD):
            below += extremes[other, MEAN] < own
            above += extremes[other, MEAN] > own
        if max(below, above) <= _HELD // 2:
            return float(own)
    return x


@inlined
def hold(extremes: Floats, weight: float, x: float) -> None:
    """Of the new value and those that are held, the one that adds least to M2 joins the core."""
    centre = extremes[_CORE, MEAN] if extremes[_CORE, WEIGHT] else _median(extremes, x)
    mildest, least = _CORE, weight * (x - centre) ** 2
    for k in range(1, 1 + _HELD):
        influence = extremes[k, WEIGHT] * (extremes[k, MEAN] - centre) ** 2
        if extremes[k, WEIGHT] == 0:
            influence = -math.inf
        if influence < least:
            mildest, least = k, influence
    if mildest != _CORE:
        weight, extremes[mildest, WEIGHT] = extremes[mildest, WEIGHT], weight
        x, extremes[mildest, MEAN] = extremes[mildest, MEAN], x
    if weight:
        _set_core(extremes, _pooled(_part(extremes, _CORE), (weight, x, 0.0)))


@inlined
def _release(extremes: Floats, weight: float, x: float) -> float:
    """Stop holding a value: of equal ones, the nearest in weight. Returns its weight, or 0."""
    found, least = _CORE, math.inf
    for k in range(1, 1 + _HELD):
        difference = abs(extremes[k, WEIGHT] - weight)
        if extremes[k, WEIGHT] and extremes[k, MEAN] == x and difference < least:
            found, least = k, difference
    if found == _CORE:
        return 0.0
    released = float(extremes[found, WEIGHT])
    extremes[found, :] = 0.0
    return released


@inlined
def take_back(extremes: Floats, weight: float, x: float) -> bool:
    """Returns False if that has cancelled the core's digits, so that it needs a `recount`."""
    change = _release(extremes, weight, x) - weight
    if change == 0:
        return True
    before = _part(extremes, _CORE)
    after = _pooled(before, (change, x, 0.0))
    _set_core(extremes, after)
    return after[WEIGHT] > _CANCELLED * before[WEIGHT] and after[M2] >= _CANCELLED * before[M2]


@inlined
def recount(extremes: Floats, sums: Floats, c: int, spare: Floats) -> None:
    """Work the core out from the class's sums. Those may have lost digits to the held values."""
    for power in range(3):
        for level in range(LEVELS):
            spare[power, level] = sums[3 * c + power, level]
    for k in range(1, 1 + _HELD):
        count(spare, 0, extremes[k, MEAN], -extremes[k, WEIGHT])
    _set_core(extremes, moments_of(spare, 0))


@inlined
def _values_left(extremes: Floats, values: int) -> float:
    """Under forgetting, the core counts as so many values like the lightest that is held."""
    lightest = math.inf
    for k in range(1, 1 + _HELD):
        if 0 < extremes[k, WEIGHT] < lightest:
            lightest = extremes[k, WEIGHT]
    return float(min(values, _HELD + extremes[_CORE, WEIGHT] / lightest))


@inlined
def _is_outlier(extremes: Floats, k: int, reach: float) -> bool:
    n, mean, m2 = _part(extremes, _CORE)
    square = (extremes[k, MEAN] - mean) ** 2
    return bool(extremes[k, WEIGHT] * square > _NOTABLE * m2 and n * square > reach * m2)


@inlined
def trimmed(extremes: Floats, values: int, whole: Part) -> Part:
    """`whole` has the moments of all the class's values. The core must hold at least half."""
    left = _values_left(extremes, values)
    if left < 2 * _HELD:
        return whole
    outliers, reach = 0, _OUTLYING**2 * (1 + _YOUNG / left)
    for k in range(1, 1 + _HELD):
        outliers += _is_outlier(extremes, k, reach)
    if outliers == 0:
        return whole
    kept = _part(extremes, _CORE)
    for k in range(1, 1 + _HELD):
        if not _is_outlier(extremes, k, reach):
            kept = _pooled(kept, _part(extremes, k))
    return kept
