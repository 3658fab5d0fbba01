"""A class's moments without its few outliers, for the refinement's view of a number.

The rule for strays cannot judge a class's first values, and lets one through that multiplies M2 by
99. So each class holds its most extreme values apart, to be judged again as the others come in.

A class's *extremes* are rows of a weight, a mean and an M2: first its core, which is all the other
values, and then one row for each value that is held. A row that is free has no weight.
"""

import math

from streamnb.jit import inlined
from streamnb.model.arrays import Floats, grown
from streamnb.model.tables.power_sums import (
    M2,
    MEAN,
    WEIGHT,
    Part,
    count,
    moments_of,
    moments_of_all,
)
from streamnb.model.tables.sums import LEVELS, new_sums

HELD = 4
CORE = 0
_OUTLYING = 6.0  # standard deviations of the core
_YOUNG = 200  # values; a core of far fewer understates the spread, and tells less of its tails
_NOTABLE = 0.02  # of the core's M2; a value that adds less is harmless


def none_held(sums: Floats) -> Floats:
    """(classes, 1 + HELD, 3) The extremes of classes whose values all lie in the core."""
    cores = moments_of_all(sums)
    return grown(cores[:, None], len(cores), 1 + HELD)


def merge_extremes(extremes: Floats, sums: Floats, source: int, target: int) -> None:
    """For when the sums have been merged."""
    for weight, x, _ in extremes[source, 1:]:
        hold(extremes[target], weight, x)
    extremes[source] = 0.0
    recount(extremes[target], sums, target, new_sums(3))


@inlined
def _with_value(part: Part, weight: float, x: float) -> Part:
    n, mean, m2 = part
    share, deviation = weight / (n + weight), x - mean
    return n + weight, mean + share * deviation, m2 + n * share * deviation**2


@inlined
def _core(extremes: Floats) -> Part:
    return extremes[CORE, WEIGHT], extremes[CORE, MEAN], extremes[CORE, M2]


@inlined
def _median(extremes: Floats, x: float) -> float:
    """Of a new value and those that are held."""
    for k in range(1, 1 + HELD):
        own = extremes[k, MEAN]
        below, above = int(x < own), int(x > own)
        for other in range(1, 1 + HELD):
            below += extremes[other, MEAN] < own
            above += extremes[other, MEAN] > own
        if max(below, above) <= HELD // 2:
            return float(own)
    return x


@inlined
def hold(extremes: Floats, weight: float, x: float) -> None:
    """Of the new value and those that are held, the one that adds least to M2 joins the core."""
    centre = extremes[CORE, MEAN] if extremes[CORE, WEIGHT] else _median(extremes, x)
    mildest, least = CORE, weight * (x - centre) ** 2
    for k in range(1, 1 + HELD):
        influence = extremes[k, WEIGHT] * (extremes[k, MEAN] - centre) ** 2
        if extremes[k, WEIGHT] == 0:
            influence = -math.inf
        if influence < least:
            mildest, least = k, influence
    if mildest != CORE:
        weight, extremes[mildest, WEIGHT] = extremes[mildest, WEIGHT], weight
        x, extremes[mildest, MEAN] = extremes[mildest, MEAN], x
    if weight:
        set_core(extremes, _with_value(_core(extremes), weight, x))


@inlined
def set_core(extremes: Floats, core: Part) -> None:
    extremes[CORE, WEIGHT], extremes[CORE, MEAN], extremes[CORE, M2] = core


@inlined
def release(extremes: Floats, weight: float, x: float) -> None:
    """Forget a value that is taken back, if it is held: of equal ones, the nearest in weight."""
    found, least = CORE, math.inf
    for k in range(1, 1 + HELD):
        if extremes[k, WEIGHT] and extremes[k, MEAN] == x:
            difference = abs(extremes[k, WEIGHT] - weight)
            if difference < least:
                found, least = k, difference
    if found != CORE:
        extremes[found, :] = 0.0


@inlined
def recount(extremes: Floats, sums: Floats, c: int, spare: Floats) -> None:
    """Work the core out anew from the class's sums. To subtract from it would lose its digits."""
    for power in range(3):
        for level in range(LEVELS):
            spare[power, level] = sums[3 * c + power, level]
    for k in range(1, 1 + HELD):
        count(spare, 0, extremes[k, MEAN], -extremes[k, WEIGHT])
    set_core(extremes, moments_of(spare, 0))


@inlined
def _is_outlier(extremes: Floats, k: int, reach: float) -> bool:
    n, mean, m2 = _core(extremes)
    square = (extremes[k, MEAN] - mean) ** 2
    return bool(extremes[k, WEIGHT] * square > _NOTABLE * m2 and n * square > reach * m2)


@inlined
def trimmed(extremes: Floats, values: int, whole: Part) -> Part:
    """`whole` has the moments of all the class's values. The core must hold at least half."""
    if values < 2 * HELD:
        return whole
    outliers, reach = 0, _OUTLYING**2 * (1 + _YOUNG / values)
    for k in range(1, 1 + HELD):
        outliers += _is_outlier(extremes, k, reach)
    if outliers == 0:
        return whole
    part = _core(extremes)
    for k in range(1, 1 + HELD):
        if extremes[k, WEIGHT] and not _is_outlier(extremes, k, reach):
            part = _with_value(part, extremes[k, WEIGHT], extremes[k, MEAN])
    return part
