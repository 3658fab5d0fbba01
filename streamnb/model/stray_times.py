"""From a time to a clock's stamp for it, such that wrong dates cannot fool the clock.

A time beyond the clock's *reach* is doubted, and stamped as the present, until a run of such times
shows that the stream has really paused. If the clock jumps by more than a *step*, and then more
times come from before the jump than have borne it out, later ones are shifted to the present.
"""

import math

import numpy as np

from streamnb.jit import inlined
from streamnb.model.arrays import Floats

_RUN = 32

SHIFT = 0  # from a time to its stamp
_AHEAD = 1  # how many times in a row lay out of reach,
_EARLIEST = 2  # and the earliest of them
_BEFORE = 3  # the stamp that the last jump left,
_LANDING = 4  # and the one that it reached
_WITNESSES = 5  # how many times have borne that jump out
_DISSENT = 6  # how many times in a row lay before it


def no_doubts() -> Floats:
    return np.array([0.0, 0.0, 0.0, -np.inf, -np.inf, 0.0, 0.0])


def doubts_after(now: float, witnesses: float) -> Floats:
    """Those of a clock that stands at `now`, which may be NaN, and of which no more is known."""
    doubts = no_doubts()
    if not math.isnan(now):
        doubts[_LANDING], doubts[_WITNESSES] = now, witnesses
    return doubts


@inlined
def stamp_for(doubts: Floats, step: float, reach: float, now: float, time: float) -> float:
    stamp = float(time + doubts[SHIFT])
    if stamp > now + reach:
        doubts[_EARLIEST] = min(stamp, doubts[_EARLIEST]) if doubts[_AHEAD] else stamp
        doubts[_AHEAD] += 1
        if doubts[_AHEAD] < min(max(doubts[_WITNESSES], 2), _RUN):
            return now
        earliest = float(doubts[_EARLIEST])
        further = stamp > earliest + reach  # so it begins the next run
        doubts[_AHEAD], doubts[_EARLIEST] = further, stamp
        return earliest if further else stamp
    doubts[_AHEAD] = 0
    behind = doubts[_LANDING] - stamp
    far = behind > reach
    near = behind > step and doubts[_BEFORE] > -np.inf
    if not (far or near) or stamp < doubts[_BEFORE] - step:
        doubts[_DISSENT] = 0
        doubts[_WITNESSES] += not far and not near
        return stamp
    doubts[_DISSENT] += 1
    if doubts[_DISSENT] < (doubts[_WITNESSES] if far else max(doubts[_WITNESSES], _RUN)):
        return stamp
    doubts[SHIFT] += now - stamp
    doubts[_BEFORE], doubts[_LANDING] = -np.inf, now
    doubts[_WITNESSES], doubts[_DISSENT] = doubts[_DISSENT], 0
    return now


@inlined
def note_move(doubts: Floats, step: float, now: float, stamp: float) -> None:
    """The clock is about to go from `now` to `stamp`. Its first reading counts as a jump."""
    if math.isnan(now) and math.isfinite(stamp):
        doubts[_BEFORE], doubts[_LANDING], doubts[_WITNESSES] = -np.inf, stamp, 1
    elif stamp > now + step:
        doubts[_BEFORE], doubts[_LANDING] = now, stamp
        doubts[_WITNESSES], doubts[_DISSENT] = 1, 0
