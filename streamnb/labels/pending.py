"""The entries that wait in the window, on disk."""

import heapq
import math
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from streamnb.labels.records import Entry

_PAGE = 1000
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA cache_size = -8192;
    PRAGMA secure_delete = FAST;
    CREATE TABLE IF NOT EXISTS entries (id TEXT UNIQUE, at REAL, place INTEGER, entry BLOB);
    CREATE INDEX IF NOT EXISTS by_time ON entries (at, id);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
"""
_decode = msgspec.msgpack.Decoder(Entry).decode

Change = tuple[str, float, bytes | None]
"""An id, when its window began, and its encoded entry; None if it is gone."""


class Pending:
    """A SQLite file, under a layer of changes in memory that are not yet to be written."""

    def __init__(self, path: Path | None, durable: bool = False) -> None:
        """With no path, the file is temporary. One that is not `durable` can be rebuilt."""
        self._db = sqlite3.connect(path or "")
        self._db.executescript(f"{_SCHEMA} PRAGMA synchronous = {2 if durable else 1};")
        self._changed: dict[str, Entry | None] = {}
        self._forget_order()

    def _forget_order(self) -> None:
        self._oldest: list[tuple[float, str]] = []  # a heap, of changed entries and stored ones
        self._paged = (-math.inf, "")  # the stored entries up to here are in the heap

    def get(self, id: str) -> Entry | None:
        if id in self._changed:
            return self._changed[id]
        row = self._db.execute("SELECT entry FROM entries WHERE id = ?", (id,)).fetchone()
        try:
            return _decode(row[0]) if row else None
        except (msgspec.DecodeError, UnicodeError):
            raise sqlite3.DatabaseError("the index of pending events is damaged") from None

    def put(self, id: str, entry: Entry | None) -> None:
        self._changed[id] = entry
        if entry is not None:
            heapq.heappush(self._oldest, (entry.at, id))

    def before(self, time: float) -> tuple[str, Entry] | None:
        """The oldest entry, if its window began before this time."""
        while True:
            if self._paged[0] < time and (not self._oldest or self._oldest[0] > self._paged):
                self._turn_page()
            if not self._oldest or self._oldest[0][0] >= time:
                return None
            at, id = self._oldest[0]
            entry = self.get(id)
            if entry is not None and entry.at == at:
                return id, entry
            heapq.heappop(self._oldest)

    def _turn_page(self) -> None:
        query = "SELECT at, id FROM entries WHERE (at, id) > (?, ?) ORDER BY at, id LIMIT ?"
        page = self._db.execute(
            query, (*self._paged, 10 + min(len(self._changed), _PAGE))
        ).fetchall()
        self._paged = page[-1] if page else (math.inf, "")
        for item in page:
            heapq.heappush(self._oldest, item)

    def changes(self) -> list[Change]:
        encode = msgspec.msgpack.encode
        return [
            (id, 0.0, None) if entry is None else (id, entry.at, encode(entry))
            for id, entry in self._changed.items()
        ]

    def changed(self) -> Iterator[Entry]:
        return filter(None, self._changed.values())

    def write(self, changes: list[Change], place: int) -> None:
        """Put changes in the place of those in memory. They last once `commit` has been called."""
        gone = [(id,) for id, _, entry in changes if entry is None]
        self._db.executemany("DELETE FROM entries WHERE id = ?", gone)
        kept = [(id, at, place, entry) for id, at, entry in changes if entry is not None]
        self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", kept)
        self._changed.clear()
        self._forget_order()

    def note(self, **notes: str | float | None) -> None:
        self._db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())

    def commit(self, **notes: str | float | None) -> None:
        self.note(**notes)
        self._db.commit()

    def notes(self) -> dict[str, Any]:
        return dict(self._db.execute("SELECT name, value FROM notes"))

    def earliest_place(self) -> int | None:
        """The place given to the `write` of the entry that has stood unchanged the longest."""
        row = self._db.execute("SELECT place FROM entries ORDER BY rowid LIMIT 1").fetchone()
        return int(row[0]) if row else None

    def clear(self) -> None:
        self._db.execute("DELETE FROM entries")
        self._db.execute("DELETE FROM notes")
        self._forget_order()

    def close(self) -> None:
        """Drop all that was not committed."""
        self._db.close()
