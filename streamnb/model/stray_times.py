"""From a time to the clock's stamp for it, such that a few wrong dates cannot fool the clock.

A time that leaps ahead counts as the present, until a run of such times outweighs what the model
holds. An old time is just old. Only the clock's first reading can be outvoted from behind.
"""

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.jit import inlined

RUN = 32  # outweighs any model. More would be lost after each real pause.
_LEAP_HALF_LIVES = 4  # a clock that is less far ahead just waits for the stream
_USUAL_PAUSE = 7 * 86400.0  # a night, a weekend or an outage is likelier than a wrong date
_WRONG_YEAR = 180 * 86400.0  # so far ahead, it takes a whole run, however little the model holds

_OFFSET = 0  # from a time to its stamp
_AHEAD = 1  # how many times in a row have leapt ahead,
_EARLIEST = 2  # and the earliest of their stamps
_BEHIND = 3  # how many in a row have lain as far behind
_WITNESSES = 4  # how many have not, up to RUN


def new_doubts(offset: float = 0.0, witnesses: float = 0.0) -> Floats:
    return np.array([offset, 0.0, 0.0, 0.0, witnesses])


@inlined
def stamp_for(
    doubts: Floats, half_life: float, lateness: float, held: float, now: float, time: float
) -> float:
    """The model holds `held` examples' worth of weight. A label may be `lateness` seconds old."""
    stamp = float(time + doubts[_OFFSET])
    leap = min(max(_LEAP_HALF_LIVES * half_life, _USUAL_PAUSE), _WRONG_YEAR)
    if doubts[_WITNESSES] < RUN:
        is_behind = stamp < now - leap - lateness
        doubts[_BEHIND] = (doubts[_BEHIND] + 1) * is_behind
        doubts[_WITNESSES] += not is_behind
        if is_behind and doubts[_BEHIND] >= doubts[_WITNESSES]:
            doubts[_OFFSET] += now - stamp
            doubts[_WITNESSES], stamp = RUN, now
    if not stamp > now + leap:
        doubts[_AHEAD] = 0
        return stamp
    earliest = min(stamp, float(doubts[_EARLIEST])) if doubts[_AHEAD] else stamp
    doubts[_AHEAD], doubts[_EARLIEST] = doubts[_AHEAD] + 1, earliest
    before = held - (doubts[_AHEAD] - 1)  # the run so far has been learned too
    if doubts[_AHEAD] < (RUN if earliest > now + _WRONG_YEAR else min(int(before), RUN)):
        return now
    doubts[_AHEAD] = 0
    return stamp if stamp <= earliest + leap else earliest
