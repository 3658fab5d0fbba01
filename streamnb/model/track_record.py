"""How often recent choices were right, by their confidence, whether given or withheld."""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints, Singles, State
from streamnb.compiled.jit import in_place, inlined

_BINS = 128  # even in √(1 - confidence), and so finest near certainty
# It remembers as many outcomes as hold this many mistakes at the target, and no fewer than so many.
_MISTAKES, _LEAST_MEMORY = 40, 800
_DOUBT = 1.0  # mistakes that are assumed besides, so that a few lucky answers prove nothing

_ANSWERS, _RIGHT = range(2)


class Outcomes(NamedTuple):
    confidences: Singles
    right: Bools
    signs: Ints
    """1 to add it, and -1 to take it back."""
    serials: Ints
    """Those of their examples, which tell how far one that is taken back has faded."""


class TrackRecord:
    def __init__(self, state: State | None) -> None:
        self._bins: Floats = state["bins"] if state else np.zeros((2, _BINS))
        self._newest: int = state["newest"] if state else 0  # of the examples' serials

    def threshold(self, precision: float) -> float:
        """The least confidence from which on choices have been this often right; else infinity."""
        return float(_threshold(self._bins, precision))

    def update(self, outcomes: Outcomes, precision: float) -> Floats:
        """Returns the threshold before each outcome and after the last; 0 for no precision."""
        thresholds = np.zeros(len(outcomes.signs) + 1)
        self._newest = _update(self._bins, self._newest, outcomes, precision, thresholds)
        return thresholds

    def state(self) -> State:
        return {"bins": self._bins.copy(), "newest": self._newest}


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


@inlined
def _add(bins: Floats, k: int, right: bool, decay: float) -> None:
    for b in range(_BINS):
        bins[_ANSWERS, b] = max(bins[_ANSWERS, b] * decay, 1e-30)
        bins[_RIGHT, b] = max(bins[_RIGHT, b] * decay, 1e-30)
    bins[_ANSWERS, k] += 1
    bins[_RIGHT, k] += right


@inlined
def _take_back(bins: Floats, k: int, right: bool, left: float) -> None:
    held = bins[_RIGHT, k] if right else bins[_ANSWERS, k] - bins[_RIGHT, k]
    taken = min(left, held)
    bins[_ANSWERS, k] -= taken
    bins[_RIGHT, k] -= taken * right


@in_place
def _update(
    bins: Floats, newest: int, outcomes: Outcomes, precision: float, thresholds: Floats
) -> int:
    confidences, right, signs, serials = outcomes
    decay = 1 - 1 / max(_MISTAKES / (1 - precision), _LEAST_MEMORY)
    if precision:
        thresholds[0] = _threshold(bins, precision)
    for i in range(len(signs)):
        if signs[i] and not math.isnan(confidences[i]):
            k = min(int(_BINS * math.sqrt(max(1 - confidences[i], 0))), _BINS - 1)
            if signs[i] > 0:
                newest = max(newest, serials[i])
                _add(bins, k, right[i], decay)
            else:
                _take_back(bins, k, right[i], decay ** float(max(newest - serials[i], 0)))
        if precision:
            thresholds[i + 1] = _threshold(bins, precision)
    return newest
