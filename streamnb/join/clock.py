"""The clock on which windows end in a file: its rows' own times, but for stray ones."""

import math
from collections.abc import Sequence

import numpy as np

from streamnb.compiled.arrays import Floats

_STRAY_LEAD = 30 * 86400.0  # beyond the window. Less may well be a holiday.
_RECENT = 63


class FileClock:
    """A row that leaps far ahead of the one before it leaves the clock at that one's time."""

    def __init__(self, window: float, recent: Sequence[float] = ()) -> None:
        self._window, self._reach = window, window + _STRAY_LEAD
        self.recent = list(recent)
        """The latest rows' times."""

    def read(self, times: Floats) -> tuple[Floats, Floats]:
        """Each row's time, and the clock's at that row. NaN is a time that is absent.

        A row without a time gets the later of the clock's last two, or NaN if there is none yet.
        """
        dated = ~np.isnan(times)
        known = np.concatenate([[np.nan] * 3, self.recent[-3:], times[dated]])
        self.recent = [*self.recent, *times[dated][-_RECENT:].tolist()][-_RECENT:]
        clock = np.where(known[1:] > known[:-1] + self._reach, known[:-1], known[1:])
        places = len(clock) - 1 - np.count_nonzero(dated) + dated.cumsum()
        filled = np.where(dated, times, np.fmax(clock[places], clock[places - 1]))
        return filled, np.where(dated, clock[places], np.nan)

    @property
    def now(self) -> float:
        [_, clock] = FileClock(self._window).read(np.array(self.recent[-2:]))
        return float(clock[-1]) if len(clock) else -math.inf

    @property
    def settled(self) -> float:
        """A time that the stream has surely reached: no short run of stray ones moves it."""
        return float(np.median(self.recent)) if len(self.recent) == _RECENT else -math.inf

    @property
    def credible(self) -> float:
        """The latest time that the stream may well have reached."""
        return float(np.median(self.recent)) + self._reach if self.recent else math.inf
