"""Forgetting, at a constant cost per example.

Old counts are never touched. Instead each new example is stored with a larger weight, 2^position,
where the position counts half-lives, and reading divides by the current 2^position. So that this
cannot overflow, the units change every EPOCH half-lives, by an exact power of two.

An example's *stamp* is the clock's reading for it, in examples or in seconds. The worker that first
learns it decides the stamp, and the others take that over, so it weighs the same everywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats, Ints, State
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.batch import UNSTAMPED
from streamnb.model.stray_times import is_doubting, new_doubts, stamp_for

EPOCH = 128
_GONE = 2000  # half-lives after which no double is left of any weight

# The clock's readings.
_POSITION = 0
_NOW = 1  # the stamp at the current position; NaN until there is one
_BASE = 2  # a position, and
_ANCHOR = 3  # the stamp at that position
_HELD = 4  # how many examples' worth of weight is left, of those whose times were believed


class HalfLife(NamedTuple):
    length: float
    """0 for none."""
    in_seconds: bool


@by_reference
class Ageing(NamedTuple):
    """For each row of a batch."""

    gains: Floats
    """The signed weight, in the units of the tables."""
    scales: Floats
    """A stored count times this is its weight when the row is scored."""
    positions: Floats
    """The clock's, when the row is scored. One more gives it after the last row."""
    freshness: Floats
    """What is left of the row's weight when it is learned: below 1 if it comes late."""


class Clock:
    """Runs on what is learned alone, so a replay forgets exactly as the live stream did."""

    def __init__(self, half_life: HalfLife, lateness: float, state: State | None) -> None:
        """A label may come `lateness` seconds after its event."""
        self.half_life = half_life
        self._lateness = lateness
        self._readings = state["readings"] if state else np.array([0.0, np.nan, 0.0, 0.0, 0.0])
        self._doubts = state["doubts"] if state else new_doubts()
        before = HalfLife(*state["half_life"]) if state else half_life
        self.retuned = before.length > 0 and before != half_life
        """Whether the stored stamps are those of another clock."""
        if before != half_life:  # forget anew from here on
            self._readings[[_NOW, _BASE]] = np.nan, self._readings[_POSITION]
            self._doubts = new_doubts()

    @property
    def position(self) -> float:
        return float(self._readings[_POSITION])

    @property
    def epoch(self) -> int:
        return int(self._readings[_POSITION] // EPOCH)

    @property
    def scale(self) -> float:
        return float(2.0 ** -(self._readings[_POSITION] % EPOCH))

    def advance(self, weights: Floats, times: Floats, origins: Ints, stamps: Floats) -> Ageing:
        """Fills in the open stamps."""
        n = len(weights)
        ageing = Ageing(np.empty(n), np.empty(n), np.empty(n + 1), np.empty(n))
        state = self._readings, self._doubts
        _advance(*state, self.half_life, self._lateness, weights, times, origins, stamps, ageing)
        return ageing

    def state(self) -> State:
        return {
            "half_life": list(self.half_life),
            "readings": self._readings.copy(),
            "doubts": self._doubts.copy(),
        }


@inlined
def shrink(epochs: int) -> float:
    """The factor that restates a stored count so many epochs later."""
    return math.ldexp(1.0, -EPOCH * min(epochs, 9))


@inlined
def _position(readings: Floats, length: float, stamp: float) -> float:
    """A stamp from a time when the clock stood still is NaN."""
    position = readings[_BASE] + (stamp - readings[_ANCHOR]) / length if length else np.nan
    if stamp == -np.inf or position < readings[_POSITION] - _GONE:
        return float(readings[_POSITION] - _GONE)
    return float(position if stamp <= readings[_NOW] else readings[_BASE])


@inlined
def _hold(readings: Floats, lead: float) -> None:
    """Count an example that lies so many half-lives ahead of the clock: NaN if either is unset."""
    if lead > 0:
        readings[_HELD] = readings[_HELD] * 2.0**-lead + 1
    else:
        readings[_HELD] += 2.0**lead if lead < 0 else 1.0


@inlined
def _tick(
    readings: Floats,
    doubts: Floats,
    half_life: HalfLife,
    lateness: float,
    time: float,
    given: float,
) -> float:
    """Move the clock for one learned example, and return its stamp."""
    now = readings[_NOW]
    if half_life.length == 0:
        return np.nan
    if half_life.in_seconds:
        own = now
        if not math.isnan(time):
            own = stamp_for(doubts, half_life.length, lateness, readings[_HELD], now, time)
        stamp = later = own if given == UNSTAMPED else given
        if not is_doubting(doubts):  # else each leap would make the next one less credible
            _hold(readings, (stamp - now) / half_life.length)
        start = stamp
    else:
        later = 1.0 if math.isnan(now) else now + 1
        stamp = later if given > later else given
        start = 0.0
    if math.isnan(now) and math.isfinite(later):
        readings[_NOW] = readings[_ANCHOR] = start
    if later > readings[_NOW]:
        readings[_NOW] = later
        readings[_POSITION] = _position(readings, half_life.length, later)
    return float(stamp)


@in_place
def _advance(
    readings: Floats,
    doubts: Floats,
    half_life: HalfLife,
    lateness: float,
    weights: Floats,
    times: Floats,
    origins: Ints,
    stamps: Floats,
    ageing: Ageing,
) -> None:
    gains, scales = ageing.gains, ageing.scales
    positions, freshness = ageing.positions, ageing.freshness
    for i in range(len(weights)):
        positions[i] = readings[_POSITION]
        moved = i == 0 or positions[i] != positions[i - 1]
        scales[i] = 2.0 ** -(positions[i] % EPOCH) if moved else scales[i - 1]
        if weights[i] > 0:
            stamps[i] = _tick(readings, doubts, half_life, lateness, times[i], stamps[i])
        stamps[i] = stamps[origins[i]]
        position = _position(readings, half_life.length, stamps[i])
        gains[i], freshness[i] = weights[i], 1.0
        if position or readings[_POSITION]:
            # Whole half-lives go into the exponent, so a retraction subtracts the very same double.
            whole = math.floor(position)
            exponent = whole - EPOCH * int(readings[_POSITION] // EPOCH)
            gains[i] = math.ldexp(weights[i] * 2.0 ** (position - whole), exponent)
            freshness[i] = 2.0 ** (position - readings[_POSITION])
    positions[len(weights)] = readings[_POSITION]
