"""Rows that come again. A model that has learned one would only be asked to remember it."""

import math
import sqlite3

import numpy as np

from streamnb.compiled.arrays import Bools
from streamnb.events.decode import Events
from streamnb.fields.values import identifier

_SCHEMA = """
    PRAGMA cache_size = -16384;
    PRAGMA journal_mode = OFF;
    CREATE TABLE seen (key TEXT PRIMARY KEY, number INTEGER) WITHOUT ROWID;
"""


class Repeats:
    """What has been seen lies in a temporary file."""

    def __init__(self, window: float | None) -> None:
        self.count = 0
        self._window = window
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._read, self._latest = 0, -math.inf

    def among(self, events: Events) -> Bools:
        if self._window is None:
            repeats = self._seen_before(_ids(events, events.usable & events.labelled))
        else:
            repeats = self._after_their_window(events, self._window)
        self.count += int(repeats.sum())
        return repeats

    def _after_their_window(self, events: Events, window: float) -> Bools:
        """The join makes one example of an id, but cannot know a copy of what it has let go."""
        timed = events.usable & ~np.isnan(events.times)
        records = zip(_ids(events, timed), events.times.tolist(), events.labels, strict=True)
        seen = self._seen_before([id and repr((id, time, label)) for id, time, label in records])
        latest = np.maximum.accumulate([self._latest, *np.where(timed, events.times, -np.inf)])
        self._latest = latest[-1]
        repeats: Bools = seen & (events.times < latest[1:] - window)
        return repeats

    def _seen_before(self, keys: list[str | None]) -> Bools:
        start, self._read = self._read, self._read + len(keys)
        numbered = [(key, number) for number, key in enumerate(keys, start) if key is not None]
        new = self._database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", numbered)
        seen = np.zeros(len(keys), np.bool_)
        if new.rowcount < len(numbered):
            query = "SELECT number FROM seen WHERE key = ?"
            for key, number in numbered:
                seen[number - start] = self._database.execute(query, [key]).fetchone() != (number,)
        return seen

    def close(self) -> None:
        self._database.close()


def _ids(events: Events, wanted: Bools) -> list[str | None]:
    """An id belongs to its tenant."""
    rows = zip(events.ids, wanted.tolist(), strict=True)
    ids = [identifier(id) if is_wanted and id is not None else None for id, is_wanted in rows]
    if not events.tenants:
        return ids
    return [id and repr((tenant, id)) for tenant, id in zip(events.tenants, ids, strict=True)]
