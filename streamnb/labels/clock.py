"""The clock on which windows end in a file: its events' own times, but for stray ones."""

import math

_LEAP = 30 * 86400.0


class FileClock:
    """A time far from all before it moves the clock only if the next one bears it out."""

    def __init__(self, window: float, newest: float | None, doubted: float | None) -> None:
        self._reach = window + _LEAP
        self.newest = newest
        """The newest time that is believed, which stands in for an absent one."""
        self.doubted = doubted
        """The last time read, if it was not believed."""

    def read(self, time: float) -> tuple[float, float]:
        """A row's time or its stand-in, and the time by which windows end. NaN means none."""
        if math.isnan(time):
            return math.nan if self.newest is None else self.newest, math.nan
        newest = time if self.newest is None else self.newest
        if self.doubted is not None and abs(time - newest) > self._reach:
            newest = sorted([newest, self.doubted, time])[1]
        if abs(time - newest) > self._reach:
            self.newest, self.doubted = newest, time
        else:
            self.newest, self.doubted = max(newest, time), None
        return time, min(time, self.newest)
