"""The clock of forgetting in format 2, which could undo a jump by shifting all later times."""

import math

import numpy as np

from streamnb.compiled.arrays import Floats, State
from streamnb.model.stray_times import RUN, new_doubts

_SHIFT, _BEFORE_THE_JUMP, _WITNESSES = 0, 3, 5


def migrate_clock(old: State) -> State:
    doubts = old["doubts"]
    is_first_reading = doubts[_BEFORE_THE_JUMP] == -math.inf
    witnesses = min(doubts[_WITNESSES], RUN) if is_first_reading else RUN
    return old | {"doubts": new_doubts(doubts[_SHIFT], witnesses)}


def doubts_after(now: float, witnesses: float) -> Floats:
    """Those of a clock that stands at `now`, which may be NaN, and of which no more is known."""
    doubts = np.zeros(8)
    doubts[_BEFORE_THE_JUMP], doubts[_WITNESSES] = -math.inf, 0 if math.isnan(now) else witnesses
    return doubts
