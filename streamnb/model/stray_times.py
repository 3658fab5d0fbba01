"""From a time to a clock's stamp for it, such that wrong dates cannot fool the clock.

A time far ahead is doubted, and stamped as the present, until a run of such times shows that the
stream has really paused. An old time is just old, unless it helps to undo a *jump*, a move of more
than a *step*: if the stream goes on from before the jump for longer than it has borne it out, its
times are shifted to the present.
"""

import math

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.jit import inlined

_RUN = 32
_USUAL_PAUSE = 7 * 86400.0  # a night, a weekend or an outage is likelier than a wrong date

SHIFT = 0  # from a time to its stamp
_AHEAD = 1  # how many times in a row were doubted,
_EARLIEST = 2  # and the earliest of them
_BEFORE = 3  # the stamp that the last jump left, or -inf for the first reading,
_LANDING = 4  # and the one that it reached
_WITNESSES = 5  # how many times have borne that jump out
_DISSENT = 6  # how many times in a row went on from before it,
_FLOOR = 7  # and the least stamp that continues them


def no_doubts() -> Floats:
    return np.array([0.0, 0.0, 0.0, -np.inf, -np.inf, 0.0, 0.0, 0.0])


def doubts_after(now: float, witnesses: float) -> Floats:
    """Those of a clock that stands at `now`, which may be NaN, and of which no more is known."""
    doubts = no_doubts()
    if not math.isnan(now):
        doubts[_LANDING], doubts[_WITNESSES] = now, witnesses
    return doubts


@inlined
def stamp_for(
    doubts: Floats, step: float, reach: float, now: float, time: float, pace: float = math.inf
) -> float:
    """Past a usual pause, a time within `reach` is doubted once for each `pace` that it leads."""
    stamp = float(time + doubts[SHIFT])
    if _run_needed(doubts, reach, pace, stamp - now) > 1:
        stamp = _doubt(doubts, reach, pace, now, stamp)
    else:
        doubts[_AHEAD] = 0
        if _outvotes_jump(doubts, step, reach, stamp):
            doubts[SHIFT] += now - stamp
            doubts[_BEFORE] += now - stamp
            doubts[_LANDING], doubts[_WITNESSES], doubts[_DISSENT] = now, doubts[_DISSENT], 0
            return now
    unshifted = float(stamp - doubts[SHIFT])
    if stamp > now + step and abs(unshifted - now) <= step:
        # The jump that was undone is made again, and the past has been aged for it once already.
        _note_jump(doubts, now - doubts[SHIFT], now)
        doubts[SHIFT], doubts[_AHEAD] = max(now - unshifted, 0.0), 0
        return max(now, unshifted)
    return stamp


@inlined
def note_move(doubts: Floats, step: float, now: float, stamp: float) -> None:
    """The clock is about to go from `now` to `stamp`. Its first reading counts as a jump."""
    if math.isnan(now) and math.isfinite(stamp):
        _note_jump(doubts, -np.inf, stamp)
    elif stamp > now + step:
        if doubts[_WITNESSES] >= _RUN or doubts[_BEFORE] == -np.inf:
            _note_jump(doubts, now, stamp)
        else:  # it extends the last jump, and is undone with it
            doubts[_LANDING], doubts[_DISSENT] = stamp, 0


@inlined
def _note_jump(doubts: Floats, before: float, landing: float) -> None:
    doubts[_BEFORE], doubts[_LANDING] = before, landing
    doubts[_WITNESSES], doubts[_DISSENT] = 1, 0


@inlined
def _run_needed(doubts: Floats, reach: float, pace: float, lead: float) -> float:
    """How many times in a row it takes to move the clock so far ahead."""
    if lead > reach:
        return _RUN if pace < math.inf else float(min(max(doubts[_WITNESSES], 2), _RUN))
    return float(np.floor(lead / pace)) if lead > _USUAL_PAUSE else 0.0


@inlined
def _doubt(doubts: Floats, reach: float, pace: float, now: float, stamp: float) -> float:
    earliest = min(stamp, float(doubts[_EARLIEST])) if doubts[_AHEAD] else stamp
    doubts[_AHEAD], doubts[_EARLIEST] = doubts[_AHEAD] + 1, earliest
    if doubts[_AHEAD] < _run_needed(doubts, reach, pace, earliest - now):
        return now
    further = _run_needed(doubts, reach, pace, stamp - earliest) > 1  # so it begins the next run
    doubts[_AHEAD], doubts[_EARLIEST] = further, stamp
    return earliest if further else stamp


@inlined
def _outvotes_jump(doubts: Floats, step: float, reach: float, stamp: float) -> bool:
    """Count a stamp for or against the last jump, and say whether that is now to be undone."""
    behind = doubts[_LANDING] - stamp
    if behind <= step:
        doubts[_WITNESSES] += 1
    first = doubts[_BEFORE] == -np.inf
    settled = first and doubts[_WITNESSES] >= _RUN
    if behind <= step or settled or stamp < doubts[_BEFORE] - step:
        doubts[_DISSENT] = 0
        return False
    if doubts[_DISSENT] == 0 or stamp < doubts[_FLOOR]:  # history in reverse or in no order
        doubts[_DISSENT], doubts[_FLOOR] = 0, stamp
    doubts[_DISSENT] += 1
    doubts[_FLOOR] = max(doubts[_FLOOR], stamp - step)
    if first and doubts[_WITNESSES] == 1:  # the second time decides on a lone first one
        if behind > reach:
            return True
        doubts[_WITNESSES] = 2
    return bool(doubts[_DISSENT] >= max(doubts[_WITNESSES], _RUN))
