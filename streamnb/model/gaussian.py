"""`number`: a normal density with the class's mean and the variance (M2 + s·v) / (n + s)."""

import math

import numpy as np

from streamnb.config import NumberFeature
from streamnb.jit import inlined, kernel
from streamnb.model.batch import Floats, Ints, Numbers, Plan
from streamnb.model.family import State, grown
from streamnb.model.forgetting import shrink
from streamnb.model.sums import LEVELS, add, new_sums, precisely, two_product

_NOISE = 1e-28  # an M2 below this share of Σwx² is the rounding of a constant
_TINY = 1e-280  # a weight or variance that has faded below this counts as 0
_FARTHEST = 1e290  # the cap on a squared distance, which keeps every score finite


class Gaussian:
    """Stores Σw, Σwx and Σwx², which commute and can be undone, precisely enough to cancel."""

    size = 1

    def __init__(self, feature: NumberFeature) -> None:
        self._shrinkage = feature.shrinkage
        self._sums = new_sums(0, 3)  # (class, power)
        self._support = np.zeros((0, 2), np.int64)  # how many values, and how many are not 0

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def moments(self) -> Floats:
        """(class, 3): each class's n, mean and M2, in stored units."""
        sums = self._sums.reshape(-1, LEVELS)
        return np.array([_moments(sums, c) for c in range(len(self._support))])

    def process(self, column: Numbers, plan: Plan, start: int, stop: int) -> None:
        sums = self._sums.reshape(-1, LEVELS)
        _process(sums, self._support, self._shrinkage, column.values, plan, start, stop)

    def widen(self, width: int) -> None:
        self._sums, self._support = grown(self._sums, width), grown(self._support, width)

    def age(self, epochs: int) -> None:
        self._sums *= shrink(epochs)

    def state(self) -> State:
        return {"sums": self._sums.copy(), "support": self._support.copy()}

    def load(self, state: State) -> None:
        self._sums, self._support = state["sums"], state["support"]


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


@kernel
def _process(
    sums: Floats, support: Ints, shrinkage: float, values: Floats, plan: Plan, start: int, stop: int
) -> None:
    score, classes, signs, gains, scales, scores, evidence = plan
    width = len(support)
    n, mean, m2 = np.empty(width), np.empty(width), np.empty(width)
    for c in range(width):
        n[c], mean[c], m2[c] = _moments(sums, c)
    for i in range(start, stop):
        x = values[i]
        if math.isnan(x):
            continue
        overall_mean, overall_variance, pooled = _overall(n, mean, m2) if score[i] else (0.0,) * 3
        if overall_variance > _TINY:
            evidence[i] += 1
            v, s = pooled if pooled > _TINY else overall_variance, shrinkage
            for c in range(min(width, scores.shape[1])):
                centre, variance = overall_mean, overall_variance
                if n[c]:
                    centre = mean[c]
                    variance = (m2[c] * scales[i] + s * v) / (n[c] * scales[i] + s)
                    variance = variance if variance > _TINY else v
                distance = min((x - centre) ** 2 / variance, _FARTHEST)
                scores[i, c] -= 0.5 * (math.log(2 * math.pi * variance) + distance)
        if signs[i]:
            c = classes[i]
            _count(sums, c, x, gains[i])
            support[c, 0] = max(support[c, 0] + signs[i], 0)
            support[c, 1] = max(support[c, 1] + signs[i] * (x != 0), 0)
            if signs[i] < 0 and support[c, 1] == 0:  # leave no rounding behind
                sums[3 * c + (support[c, 0] > 0) : 3 * c + 3, :] = 0.0
            n[c], mean[c], m2[c] = _moments(sums, c)
