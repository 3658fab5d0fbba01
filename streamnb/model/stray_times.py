"""From a time to the clock's stamp for it, such that a few wrong dates cannot fool the clock.

A time *leaps* if it skips a span in which RUN examples were due. It counts as the present, until a
run of such times outweighs what the model holds. An old time is just old, unless the clock rests on
so few examples that a run from behind can outvote them.
"""

import math

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.jit import inlined

RUN = 32  # outweighs any model. More would be lost after each real pause.
_HARMLESS_HALF_LIVES = 2  # a clock that is less far ahead just waits for the stream
_USUAL_PAUSE = 7 * 86400.0  # a night, a weekend or an outage is likelier than a wrong date
_LONGEST_PAUSE = 180 * 86400.0  # so that a wrong year is noticed under any half-life

_OFFSET = 0  # from a time to its stamp
_AHEAD = 1  # how many times in a row have leapt ahead,
_EARLIEST = 2  # and the earliest of their stamps
_BEHIND = 3  # how many in a row have gone forward from far behind,
_FLOOR = 4  # and the least stamp that continues them
_WITNESSES = 5  # how many have borne out the first reading or the last leap, up to RUN


def new_doubts(offset: float = 0.0, witnesses: float = 0.0) -> Floats:
    return np.array([offset, 0.0, 0.0, 0.0, 0.0, witnesses])


@inlined
def stamp_for(
    doubts: Floats, half_life: float, lateness: float, held: float, now: float, time: float
) -> float:
    """The model holds `held` examples' worth of weight. A label may be `lateness` seconds old."""
    stamp = float(time + doubts[_OFFSET])
    pause = min(max(_HARMLESS_HALF_LIVES * half_life, _USUAL_PAUSE), _LONGEST_PAUSE)
    usual_gap = half_life / math.log(2) / max(held, 1.0)  # of a steady stream that leaves `held`
    leap = max(RUN * usual_gap, pause)
    if stamp > now + leap:
        return _doubt(doubts, held, leap, now, stamp)
    doubts[_AHEAD] = 0
    if doubts[_WITNESSES] < RUN and _outvotes(doubts, pause + lateness, leap, now, stamp):
        doubts[_OFFSET] += now - stamp
        doubts[_WITNESSES], doubts[_BEHIND] = doubts[_BEHIND] + 1, 0
        return now
    return stamp


@inlined
def is_doubting(doubts: Floats) -> bool:
    """Whether the last time leapt and was not believed."""
    return bool(doubts[_AHEAD] > 0)


@inlined
def _doubt(doubts: Floats, held: float, leap: float, now: float, stamp: float) -> float:
    earliest = min(stamp, float(doubts[_EARLIEST])) if doubts[_AHEAD] else stamp
    doubts[_AHEAD], doubts[_EARLIEST] = doubts[_AHEAD] + 1, earliest
    if doubts[_AHEAD] < min(max(int(held), 2), RUN):
        return now
    doubts[_WITNESSES], doubts[_AHEAD], doubts[_BEHIND] = doubts[_AHEAD], 0, 0
    return stamp if stamp <= earliest + leap else earliest


@inlined
def _outvotes(doubts: Floats, slack: float, leap: float, now: float, stamp: float) -> bool:
    """Count a stamp for or against the clock. A lone first date yields to a second at once."""
    if not stamp < now - slack:
        doubts[_WITNESSES], doubts[_BEHIND] = doubts[_WITNESSES] + 1, 0
        return False
    is_second = doubts[_WITNESSES] == 1 and doubts[_BEHIND] == 0
    if doubts[_BEHIND] == 0 or stamp < doubts[_FLOOR]:  # history in reverse or in no order
        doubts[_BEHIND], doubts[_FLOOR] = 0, stamp
    doubts[_BEHIND] += 1
    doubts[_FLOOR] = max(doubts[_FLOOR], stamp - slack)
    return bool(doubts[_BEHIND] >= RUN or (is_second and stamp < now - slack - leap))
