"""Forgetting, at a constant cost per example.

Old counts are never touched. Instead each new example is stored with a larger weight, 2^position,
where the position counts half-lives, and reading divides by the current 2^position. So that this
cannot overflow, the units change every EPOCH half-lives, by an exact power of two.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.config import seconds
from streamnb.jit import inlined, kernel
from streamnb.model.batch import Floats, Ints

EPOCH = 128
LEAP_HALF_LIVES = 16
LEAP_SECONDS = 10 * 365 * 86400.0
_GONE = 2000  # half-lives after which no double is left of any weight

# The clock's state. A time is in seconds, or in examples learned.
_POSITION = 0
_NOW = 1  # the time at the current position; NaN until there is one
_BASE = 2  # a position, and
_ANCHOR = 3  # the time at that position
_LEAP = 4  # the time of the last example, if it lay too far ahead to be believed; else NaN
_WITNESSES = 5  # how many examples have had a time that fits the clock


class Ageing(NamedTuple):
    """For each row of a batch."""

    stamps: Floats
    gains: Floats
    scales: Floats
    epochs: Ints
    """The epoch in which the row is learned. It is scored in that of the row before."""


class Clock:
    """Runs on what is learned alone, so a replay forgets exactly as the live stream did."""

    def __init__(self, half_life: float | str | None) -> None:
        self.half_life = half_life
        self.values = np.array([0.0, np.nan, 0.0, 0.0, np.nan, 0.0])

    @property
    def epoch(self) -> int:
        return int(self.values[_POSITION] // EPOCH)

    @property
    def scale(self) -> float:
        return float(2.0 ** -(self.values[_POSITION] % EPOCH))

    def retune(self, half_life: float | str | None) -> None:
        """Forget at another rate from here on."""
        if half_life != self.half_life:
            self.half_life = half_life
            self.values[[_NOW, _LEAP, _WITNESSES]] = np.nan, np.nan, 0
            self.values[_BASE] = self.values[_POSITION]

    def advance(self, weights: Floats, times: Floats) -> Ageing:
        return self._run(self.values, weights, times)

    def stamps(self, weights: Floats, times: Floats) -> Floats:
        """When each row would be learned, which it takes to take the row back.

        That is a time as the clock counts it, or NaN while it stands still. A position would not
        do: each worker counts those from the first example that it happened to learn.
        """
        return self._run(self.values.copy(), weights, times).stamps

    def _run(self, state: Floats, weights: Floats, times: Floats) -> Ageing:
        timed = isinstance(self.half_life, str)
        half_life = seconds(self.half_life) if timed else float(self.half_life or 0)
        stamps, gains, scales = np.empty((3, len(weights)))
        ageing = Ageing(stamps, gains, scales, np.empty(len(weights), np.int64))
        _advance(state, half_life, timed, weights, times, ageing)
        return ageing


@inlined
def shrink(epochs: int) -> float:
    """The factor that restates a stored count so many epochs later."""
    return math.ldexp(1.0, -EPOCH * min(epochs, 9))


@inlined
def _believed(state: Floats, half_life: float, time: float) -> float:
    """The time at which to learn an example. One stray date must not move the clock for good."""
    leap = min(LEAP_HALF_LIVES * half_life, LEAP_SECONDS)
    now, previous = float(state[_NOW]), float(state[_LEAP])
    if math.isnan(now) or (state[_WITNESSES] < 2 and time < now - leap):
        # There is no clock yet, or it rests on one example that this one contradicts.
        state[_NOW] = state[_ANCHOR] = now = time
        state[_BASE], state[_WITNESSES] = state[_POSITION], 0
    if time > now + leap and not math.isnan(previous):
        now = min(time, previous)  # two in a row: the stream really paused
    if time > now + leap:
        state[_LEAP] = time
        return now
    state[_LEAP] = np.nan
    state[_WITNESSES] += 1
    return time


@inlined
def _position(state: Floats, half_life: float, stamp: float) -> float:
    position = state[_BASE] + (stamp - state[_ANCHOR]) / half_life if half_life else np.nan
    if stamp == -np.inf or position < state[_POSITION] - _GONE:
        return float(state[_POSITION] - _GONE)
    return float(position if stamp <= state[_NOW] else state[_BASE])


@inlined
def _tick(state: Floats, half_life: float, timed: bool, time: float) -> float:
    """Move the clock for one learned example, and return its stamp."""
    if half_life == 0 or (timed and math.isnan(time)):
        return float(state[_NOW])
    if timed:
        time = _believed(state, half_life, time)
    else:
        if math.isnan(state[_NOW]):
            state[_NOW] = state[_ANCHOR] = 0.0
        time = state[_NOW] + 1
    if time > state[_NOW]:
        state[_NOW] = time
        state[_POSITION] = _position(state, half_life, time)
    return time


@kernel
def _advance(
    state: Floats, half_life: float, timed: bool, weights: Floats, times: Floats, ageing: Ageing
) -> None:
    stamps, gains, scales, epochs = ageing
    for i in range(len(weights)):
        scales[i] = 2.0 ** -(state[_POSITION] % EPOCH)
        stamps[i] = _tick(state, half_life, timed, times[i]) if weights[i] > 0 else times[i]
        epochs[i] = int(state[_POSITION] // EPOCH)
        position = _position(state, half_life, stamps[i])
        # Whole half-lives go into the exponent, so a retraction subtracts the very same double.
        whole = math.floor(position)
        gains[i] = math.ldexp(weights[i] * 2.0 ** (position - whole), whole - EPOCH * epochs[i])
