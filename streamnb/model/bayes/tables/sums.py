"""Sums from which a term can be taken out again.

In plain doubles, 0.1 + 0.2 - 0.1 - 0.2 is not 0, and a term of 1e24 erases the small ones beside
it for good. Here a sum is a row of four doubles, each of which collects the rounding errors of the
one before it.
"""

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.intrinsics import multiply_add
from streamnb.compiled.jit import inlined

LEVELS = 4


def new_sums(*shape: int) -> Floats:
    return np.zeros((*shape, LEVELS))


@inlined
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost."""
    rounded = a + b
    part = rounded - a
    return rounded, (a - (rounded - part)) + (b - part)


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product, and exactly what the rounding lost."""
    rounded = a * b
    return rounded, multiply_add(a, b, -rounded)


@inlined
def add(sums: Floats, i: int, term: float) -> None:
    sums[i, 0], term = two_sum(sums[i, 0], term)
    sums[i, 1], term = two_sum(sums[i, 1], term)
    sums[i, 2], term = two_sum(sums[i, 2], term)
    sums[i, 3] += term


@inlined
def weight_of(sums: Floats, i: int) -> float:
    """A sum of weights, as one double that is never negative."""
    return max(sums[i, 0] + sums[i, 1] + sums[i, 2] + sums[i, 3], 0.0)


@inlined
def precisely(sums: Floats, i: int) -> tuple[float, float]:
    """A sum as its nearest double and the remainder: about 32 digits."""
    high, first = two_sum(sums[i, 0], sums[i, 1])
    high, second = two_sum(high, sums[i, 2])
    high, third = two_sum(high, sums[i, 3])
    return two_sum(high, first + second + third)


@inlined
def move(sums: Floats, source: int, target: int) -> None:
    """Add one sum to another, and leave it empty."""
    for level in range(LEVELS):
        add(sums, target, sums[source, level])
        sums[source, level] = 0.0
