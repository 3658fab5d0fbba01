"""The clock on which windows end in a file: its events' own times, but for stray ones."""

import json
import math
from dataclasses import replace

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.jit import in_place
from streamnb.events.decode import Events
from streamnb.model.stray_times import SHIFT, doubts_after, note_move, stamp_for

_BEYOND_THE_WINDOW = 30 * 86400.0  # a time further ahead is doubted
_RECENT = 63


class FileClock:
    def __init__(self, window: float, stored: str | None) -> None:
        self._window = window
        now, doubts, recent = json.loads(stored or self.stored_at(None))
        self._now, self._doubts, self._recent = np.array(now), np.array(doubts), np.array(recent)

    @staticmethod
    def stored_at(newest: float | None) -> str:
        now = math.nan if newest is None else newest
        return json.dumps([[now], doubts_after(now, witnesses=2).tolist(), []])

    def read(self, times: Floats) -> tuple[Floats, Floats]:
        """Each row's time, or the newest if it has none; and the time by which it ends windows."""
        filled, ending = np.empty((2, len(times)))
        _read(self._now, self._doubts, self._window, times, filled, ending)
        self._recent = np.append(self._recent, ending[~np.isnan(ending)])[-_RECENT:]
        return filled, ending

    def read_events(self, events: Events) -> tuple[Events, Floats]:
        """The same for events, which get their times filled in. Unusable ones move nothing."""
        times, ending = self.read(np.where(events.usable, events.times, np.nan))
        return replace(events, times=times), ending

    @property
    def settled(self) -> float:
        """A time that the stream has surely reached: no short run of stray ones moves it."""
        return float(np.median(self._recent)) if len(self._recent) == _RECENT else -math.inf

    def stored(self) -> str:
        return json.dumps([part.tolist() for part in (self._now, self._doubts, self._recent)])


@in_place
def _read(
    now: Floats, doubts: Floats, window: float, times: Floats, filled: Floats, ending: Floats
) -> None:
    for i in range(len(times)):
        if math.isnan(times[i]):
            filled[i], ending[i] = now[0] - doubts[SHIFT], np.nan
            continue
        stamp = stamp_for(doubts, window, window + _BEYOND_THE_WINDOW, now[0], times[i])
        note_move(doubts, window, now[0], stamp)
        now[0] = now[0] if now[0] > stamp else stamp
        filled[i], ending[i] = times[i], min(times[i], now[0] - doubts[SHIFT])
