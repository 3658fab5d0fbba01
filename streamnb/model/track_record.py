"""How often recent choices were right, by their confidence, whether given or withheld."""

import math

import numpy as np

from streamnb.jit import in_place, inlined
from streamnb.model.arrays import Bools, Floats, Ints, Singles, State

_BINS = 128  # even in √(1 - confidence), and so finest near certainty
# It remembers as many outcomes as hold this many mistakes at the target, and no fewer than so many.
_MISTAKES, _LEAST_MEMORY = 40, 800
_DOUBT = 1.0  # mistakes that are assumed besides, so that a few lucky answers prove nothing

_ANSWERS, _RIGHT = range(2)


class TrackRecord:
    def __init__(self, state: State | None) -> None:
        self._bins: Floats = state["bins"] if state else np.zeros((2, _BINS))

    def threshold(self, precision: float) -> float:
        """The least confidence from which on choices have been this often right; else infinity."""
        return float(_threshold(self._bins, precision))

    def update(self, confidences: Singles, right: Bools, signs: Ints, precision: float) -> Floats:
        """Returns the threshold before each outcome and after the last; 0 for no precision."""
        thresholds = np.zeros(len(signs) + 1)
        _update(self._bins, confidences, right, signs, precision, thresholds)
        return thresholds

    def state(self) -> State:
        return {"bins": self._bins.copy()}


@inlined
def _threshold(bins: Floats, precision: float) -> float:
    answers = right = 0.0
    lowest = np.inf
    for k in range(_BINS):
        answers += bins[_ANSWERS, k]
        right += bins[_RIGHT, k]
        if bins[_ANSWERS, k] > 1e-3 and right >= precision * (answers + _DOUBT):
            lowest = 1 - ((k + 1) / _BINS) ** 2
    return lowest


@in_place
def _update(
    bins: Floats,
    confidences: Singles,
    right: Bools,
    signs: Ints,
    precision: float,
    thresholds: Floats,
) -> None:
    decay = 1 - 1 / max(_MISTAKES / (1 - precision), _LEAST_MEMORY)
    if precision:
        thresholds[0] = _threshold(bins, precision)
    for i in range(len(signs)):
        if signs[i] > 0 and not math.isnan(confidences[i]):
            k = min(int(_BINS * math.sqrt(max(1 - confidences[i], 0))), _BINS - 1)
            for b in range(_BINS):
                bins[_ANSWERS, b] = max(bins[_ANSWERS, b] * decay, 1e-30)
                bins[_RIGHT, b] = max(bins[_RIGHT, b] * decay, 1e-30)
            bins[_ANSWERS, k] += 1
            bins[_RIGHT, k] += right[i]
        if precision:
            thresholds[i + 1] = _threshold(bins, precision)
