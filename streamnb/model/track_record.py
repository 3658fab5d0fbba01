"""How often recent choices were right, by their confidence, whether given or withheld."""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats, Ints, Singles, State
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.references import by_reference

_BINS = 128  # even in √(1 - confidence), and so finest near certainty
# In changes of label, it remembers as many as hold this many mistakes at the target, and no fewer
# than so many. That measures a precision to within about a sixth of its distance from 1.
_MISTAKES, _LEAST_MEMORY = 40, 800
_DOUBT = 1.0  # mistakes that are assumed besides, so that a few lucky answers prove nothing
_NEGLIGIBLE = 1e-3  # of the usual weight: a bin with less is empty

_ANSWERS, _RIGHT, _SQUARES = range(3)  # the weights of all, of the right ones, and their squares


@by_reference
class Outcomes(NamedTuple):
    confidences: Singles
    right: Singles
    """How far each counts as right, from 0 to 1."""
    weights: Floats
    """Those of their examples: below 0 to take one back, and 0 to leave it out."""
    ticks: Ints
    """Each example's, on the horizon's clock, by which the record fades."""


class TrackRecord:
    def __init__(self, state: State | None) -> None:
        self._bins: Floats = state["bins"] if state else np.zeros((3, _BINS))
        self._newest: int = state["newest"] if state else 0  # of the ticks

    def threshold(self, precision: float) -> float:
        """The least confidence from which on choices have been this often right; else infinity."""
        return float(_threshold(self._bins, precision))

    def update(self, outcomes: Outcomes, precision: float) -> Floats:
        """Returns the threshold before each outcome and after the last; 0 for no precision."""
        thresholds = np.zeros(len(outcomes.weights) + 1)
        self._newest = _update(self._bins, self._newest, outcomes, precision, thresholds)
        return thresholds

    def state(self) -> State:
        return {"bins": self._bins.copy(), "newest": self._newest}


@in_place
def _threshold(bins: Floats, precision: float) -> float:
    answers = right = squares = 0.0
    lowest = np.inf
    for k in range(_BINS):
        answers += bins[_ANSWERS, k]
        right += bins[_RIGHT, k]
        squares += bins[_SQUARES, k]
        # The mistake that is assumed has the usual weight: squares / answers.
        holds = (right - precision * answers) * answers >= precision * _DOUBT * squares
        if holds and bins[_ANSWERS, k] * answers > _NEGLIGIBLE * squares:
            lowest = 1 - ((k + 1) / _BINS) ** 2
    return lowest


@inlined
def _fade(bins: Floats, left: float) -> None:
    for part in range(len(bins)):
        for k in range(_BINS):
            bins[part, k] = bins[part, k] * left if bins[part, k] > 1e-100 else 0.0


@inlined
def _count(bins: Floats, k: int, right: bool, weight: float, left: float) -> None:
    """No more is taken back than the bin holds of that outcome."""
    held = bins[_RIGHT, k] if right else bins[_ANSWERS, k] - bins[_RIGHT, k]
    change = max(weight * left, -held)
    bins[_ANSWERS, k] += change
    bins[_RIGHT, k] += change * right
    bins[_SQUARES, k] = max(bins[_SQUARES, k] + change * abs(weight), 0.0)


@in_place
def _update(
    bins: Floats, newest: int, outcomes: Outcomes, precision: float, thresholds: Floats
) -> int:
    confidences, weights, ticks = outcomes.confidences, outcomes.weights, outcomes.ticks
    span = max(_MISTAKES / (1 - precision), _LEAST_MEMORY)
    if precision:
        thresholds[0] = _threshold(bins, precision)
    for i in range(len(weights)):
        if weights[i] and not math.isnan(confidences[i]):
            if ticks[i] > newest:
                _fade(bins, math.exp((newest - ticks[i]) / span))
                newest = ticks[i]
            k = min(int(_BINS * math.sqrt(max(1 - confidences[i], 0))), _BINS - 1)
            left, right = math.exp((ticks[i] - newest) / span), outcomes.right[i]
            _count(bins, k, True, weights[i], left * right)
            _count(bins, k, False, weights[i], left * (1 - right))
        if precision:
            thresholds[i + 1] = _threshold(bins, precision)
    return newest
