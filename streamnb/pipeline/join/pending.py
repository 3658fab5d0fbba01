"""The join's entries, on disk."""

import heapq
import math
import sqlite3
import struct
import zlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from streamnb.pipeline.join.records import Entry

_PAGE = 1000
_ROWS_A_STATEMENT = 64
_ROW = "(?, ?, ?, ?, ?, ?, ?, ?)"
_SETUP = """
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA cache_size = -8192;
    PRAGMA secure_delete = FAST;
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS ids (
        id TEXT UNIQUE, owed REAL, open REAL, last REAL, since REAL, entry BLOB,
        checksum INTEGER, origin INTEGER
    );
    CREATE INDEX IF NOT EXISTS by_since ON ids (since);
"""
_decode = msgspec.msgpack.Decoder(Entry).decode
_encode = msgspec.msgpack.Encoder().encode
_pack = struct.Struct("<dq").pack
_CHECKED = "id, entry, since, origin, checksum"
_DAMAGED = "the index of pending events is damaged"


class Change(msgspec.Struct, array_like=True, gc=False):
    """An id's entry, encoded, beside what it is looked up by. `entry` is None if it is gone."""

    id: str
    owed: float | None
    open: float | None
    last: float
    since: float
    """From when the time counts for which it is kept."""
    entry: bytes | None

    @staticmethod
    def of(id: str, entry: Entry | None) -> "Change":
        if entry is None:
            return Change(id, None, None, 0.0, 0.0, None)
        since = max(entry.last, entry.read)
        return Change(id, entry.owed, entry.open, entry.last, since, _encode(entry))


class Pending:
    """A SQLite file, under a layer of changes in memory that are not yet to be written."""

    def __init__(self, path: Path | None, every_end: bool, durable: bool = False) -> None:
        """With no path, the file is temporary. One that is not `durable` can be rebuilt.

        With `every_end`, an entry is due when any of its windows ends, and not only if it is owed.
        """
        self._due, unused = ("open", "owed") if every_end else ("owed", "open")
        self.database = sqlite3.connect(path or "")
        setup = f"""
            {_SETUP}
            PRAGMA synchronous = {2 if durable else 1};
            DROP INDEX IF EXISTS by_{unused};
            CREATE INDEX IF NOT EXISTS by_{self._due} ON ids ({self._due}, id)
                WHERE {self._due} IS NOT NULL;
        """
        try:
            self.database.executescript(setup)
        except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
            raise sqlite3.DatabaseError(_DAMAGED) from None
        self._changed: dict[str, Entry | None] = {}
        self._forget()

    def _forget(self) -> None:
        self._fetched: dict[str, Entry | None] = {}
        self._oldest: list[tuple[float, str]] = []  # a heap, of changed entries and stored ones
        self._paged = (-math.inf, "")  # the stored entries up to here are in the heap

    def fetch(self, ids: Iterable[str]) -> None:
        """Read ahead, since one query for many ids costs far less than one for each."""
        wanted = list(ids)
        self._fetched = dict.fromkeys(wanted)
        for start in range(0, len(wanted), _PAGE):
            page = wanted[start : start + _PAGE]
            query = f"SELECT {_CHECKED} FROM ids WHERE id IN ({','.join('?' * len(page))})"
            for row in self.database.execute(query, page):
                self._fetched[row[0]] = _checked(*row)

    def get(self, id: str) -> Entry | None:
        if id in self._changed:
            return self._changed[id]
        if id not in self._fetched:
            query = f"SELECT {_CHECKED} FROM ids WHERE id = ?"
            row = self.database.execute(query, (id,)).fetchone()
            self._fetched[id] = _checked(*row) if row else None
        return self._fetched[id]

    def put(self, id: str, entry: Entry | None) -> None:
        self._changed[id] = entry
        if entry is not None and (due := getattr(entry, self._due)) is not None:
            heapq.heappush(self._oldest, (due, id))

    def before(self, time: float) -> tuple[str, Entry] | None:
        """The entry that is due first, if that window began before this time."""
        while True:
            if self._paged[0] < time and (not self._oldest or self._oldest[0] > self._paged):
                self._turn_page()
            if not self._oldest or not self._oldest[0][0] < time:
                return None
            due, id = self._oldest[0]
            entry = self.get(id)
            if entry is not None and getattr(entry, self._due) == due:
                return id, entry
            heapq.heappop(self._oldest)

    def _turn_page(self) -> None:
        query = f"""
            SELECT {self._due}, id FROM ids
            WHERE {self._due} IS NOT NULL AND ({self._due}, id) > (?, ?)
            ORDER BY {self._due}, id LIMIT ?
        """
        size = 10 + min(len(self._changed), _PAGE)
        page = self.database.execute(query, (*self._paged, size)).fetchall()
        self._paged = page[-1] if page else (math.inf, "")
        for item in page:
            heapq.heappush(self._oldest, item)

    def changes(self) -> list[Change]:
        return [Change.of(id, entry) for id, entry in self._changed.items()]

    def write(self, changes: Iterable[Change], origin: int) -> None:
        """Put changes in the stead of those in memory. They last once `commit` has been called."""
        gone, cells = [], list[object]()
        for id, owed, open, last, since, entry in map(msgspec.structs.astuple, changes):
            if entry is None:
                gone.append((id,))
                continue
            # SQLite stores NaN as NULL. None and bytes take three times as long to bind.
            owed = math.nan if owed is None else owed
            open = math.nan if open is None else open
            checksum = _checksum(id, entry, since, origin)
            cells += id, owed, open, last, since, bytearray(entry), checksum, origin
        self.database.executemany("DELETE FROM ids WHERE id = ?", gone)
        self._replace(cells)
        self._changed.clear()
        self._forget()

    def _replace(self, cells: list[object]) -> None:
        """A statement costs as much as a row does, so most rows go many to a statement."""
        start = 0
        for rows in _ROWS_A_STATEMENT, 1:
            size = rows * _ROW.count("?")
            groups = [cells[at : at + size] for at in range(start, len(cells) - size + 1, size)]
            self.database.executemany(f"REPLACE INTO ids VALUES {','.join([_ROW] * rows)}", groups)
            start += size * len(groups)

    def spent(self, began: float, since: float, most: int = -1) -> list[int]:
        """The rows whose windows all began before the first time, and `since` before the second."""
        oldest = f"SELECT rowid, last, {self._due} FROM ids WHERE since < ? ORDER BY since LIMIT ?"
        query = f"SELECT rowid FROM ({oldest}) WHERE last < ? AND {self._due} IS NULL"
        return [row for (row,) in self.database.execute(query, (since, most, began))]

    def purge(self, rows: list[int]) -> None:
        self.database.executemany("DELETE FROM ids WHERE rowid = ?", zip(rows))
        self._forget()

    def shrink(self) -> None:
        """Give the space of purged entries back, and what they held with it."""
        self.database.executescript("PRAGMA incremental_vacuum")

    def count(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM ids").fetchone()[0])

    def note(self, **notes: str | float | None) -> None:
        notes["checksum"] = _checksum_of_notes(self.notes() | notes)
        self.database.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    def commit(self, **notes: str | float | None) -> None:
        self.note(**notes)
        self.database.commit()

    def notes(self) -> dict[str, Any]:
        """Those of format 1 have no checksum."""
        notes = dict(self.database.execute("SELECT name, value FROM notes"))
        if notes.pop("checksum", None) not in (None, _checksum_of_notes(notes)):
            raise sqlite3.DatabaseError(_DAMAGED)
        return notes

    def earliest_origin(self) -> int | None:
        """What `write` was given for the entry that has stood unchanged the longest."""
        row = self.database.execute("SELECT origin FROM ids ORDER BY rowid LIMIT 1").fetchone()
        return int(row[0]) if row else None

    def clear(self) -> None:
        self.database.execute("DELETE FROM ids")
        self.database.execute("DELETE FROM notes")
        self._forget()

    def close(self) -> None:
        """Drop all that was not committed."""
        self.database.close()


def verify(path: Path) -> None:
    """Raise `sqlite3.DatabaseError` unless every row is whole, and can be found. Any thread may.

    SQLite's pages have no checksums, and a lookup that damage has misled just finds nothing.
    """
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError(_DAMAGED)
        for row in database.execute(f"SELECT owed, open, last, {_CHECKED} FROM ids"):
            entry = _checked(*row[3:])
            if (entry.owed, entry.open, entry.last) != row[:3]:
                raise sqlite3.DatabaseError(_DAMAGED)


def _checksum(id: str, entry: bytes, since: float, origin: int) -> int:
    return zlib.crc32(entry, zlib.crc32(id.encode() + _pack(since, origin)))


def _checked(id: str, entry: bytes, since: float, origin: int, checksum: int) -> Entry:
    try:
        if _checksum(id, entry, since, origin) == checksum:
            return _decode(entry)
    except (AttributeError, TypeError, struct.error):  # damage can change a value's type
        pass
    raise sqlite3.DatabaseError(_DAMAGED)


def _checksum_of_notes(notes: dict[str, Any]) -> int:
    return zlib.crc32(repr(sorted(notes.items(), key=repr)).encode())
