"""Σw, Σwx and Σwx², which commute and can be undone, precisely enough to cancel.

Class c has them in the three sums from 3c on.
"""

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.jit import inlined, kernel
from streamnb.model.bayes.tables.sums import add, precisely, two_product

Part = tuple[float, float, float]
"""The weight, the mean and the M2 of some values."""
WEIGHT, MEAN, M2 = range(3)

TINY = 1e-280  # a weight or variance that has faded below this counts as 0
_NOISE = 1e-28  # an M2 below this share of Σwx² is the rounding of a constant


@inlined
def count(sums: Floats, c: int, x: float, weight: float) -> None:
    first, first_rest = two_product(weight, x)
    second, second_rest = two_product(first, x)
    add(sums, 3 * c, weight)
    add(sums, 3 * c + 1, first)
    add(sums, 3 * c + 1, first_rest)
    add(sums, 3 * c + 2, second)
    add(sums, 3 * c + 2, second_rest + first_rest * x)


@inlined
def moments_of(sums: Floats, c: int) -> Part:
    """n, the mean, and M2 = Σwx² - (Σwx)²/n, with the subtraction done at 32 digits."""
    n, n_rest = precisely(sums, 3 * c)
    if n < TINY:
        return 0.0, 0.0, 0.0
    first, first_rest = precisely(sums, 3 * c + 1)
    second, second_rest = precisely(sums, 3 * c + 2)
    guess = first / n
    product, rest = two_product(guess, n)
    miss = (first - product) - rest + first_rest - guess * n_rest
    mean = guess + miss / n
    product, rest = two_product(guess, first)
    m2 = (second - product) - rest + (second_rest - guess * first_rest) - mean * miss
    return n, mean, m2 if m2 > _NOISE * abs(second) + TINY else 0.0


@kernel
def moments_of_all(sums: Floats) -> Floats:
    """(classes, 3)"""
    moments = np.empty((len(sums) // 3, 3))
    for c in range(len(moments)):
        moments[c, WEIGHT], moments[c, MEAN], moments[c, M2] = moments_of(sums, c)
    return moments
