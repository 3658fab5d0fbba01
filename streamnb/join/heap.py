"""Bytes by address, in pages of a SQLite table. Only the pages that a reader needs are read."""

import sqlite3
import zlib
from itertools import islice

import numpy as np

from streamnb.compiled.arrays import Bytes, Ints, bounds_of
from streamnb.compiled.ragged import Ragged

_PAGE = 4040  # with its checksum, it fills a page of SQLite's
_PAGES_A_QUERY = 1000
_RECENT_PAGES = 2048  # the last that were written stay in memory, since many labels come soon


class Damaged(sqlite3.DatabaseError):
    """SQLite's own pages have no checksums, so it may not notice."""

    def __init__(self) -> None:
        super().__init__("the file of pending events is damaged")


def checked(data: bytes, seed: int, checksum: int) -> bytes:
    if not isinstance(data, bytes) or checksum_of(data, seed) != checksum:
        raise Damaged
    return data


def checksum_of(data: bytes | bytearray, seed: int) -> int:
    return zlib.crc32(data, seed & 0xFFFFFFFF)


class Heap:
    def __init__(self, database: sqlite3.Connection, end: int) -> None:
        self._database, self.end = database, end
        self._recent: dict[int, bytes | bytearray] = {}
        self._unsaved: set[int] = set()

    def write(self, address: int, data: Bytes) -> None:
        source, done = data.data, 0
        while done < len(source):
            number, start = divmod(address + done, _PAGE)
            piece = source[done : done + _PAGE - start]
            page = bytearray(piece)
            if len(piece) < _PAGE:
                is_new = number * _PAGE >= self.end
                page = bytearray(_PAGE) if is_new else bytearray(*self._pages([number]))
                page[start : start + len(piece)] = piece
            self._recent[number] = page
            self._unsaved.add(number)
            done += len(piece)
        self.end = max(self.end, address + done)

    def read(self, addresses: Ints, sizes: Ints) -> Ragged:
        if not sizes.any():
            return Ragged(bounds_of(sizes), np.zeros(0, np.uint8))
        firsts = addresses // _PAGE
        counts = np.where(sizes > 0, (addresses + sizes - 1) // _PAGE - firsts + 1, 0)
        bounds = bounds_of(counts)
        numbers = np.unique(np.repeat(firsts - bounds[:-1], counts) + np.arange(bounds[-1]))
        data = np.frombuffer(bytearray().join(self._pages(numbers.tolist())), np.uint8)
        starts = numbers.searchsorted(firsts) * _PAGE + addresses % _PAGE
        return Ragged.gathered(data, starts, sizes)

    def drop_before(self, address: int) -> None:
        number, start = divmod(address, _PAGE)
        self.write(number * _PAGE, np.zeros(start, np.uint8))
        self.end = max(self.end, address)
        self.save()
        self._database.execute("DELETE FROM pages WHERE number < ?", [number])
        self._recent = {own: page for own, page in self._recent.items() if own >= number}

    def save(self) -> None:
        pages = ((number, self._recent[number]) for number in sorted(self._unsaved))
        rows = [(number, page, checksum_of(page, number)) for number, page in pages]
        self._database.executemany("REPLACE INTO pages VALUES (?, ?, ?)", rows)
        self._unsaved.clear()
        for number in list(islice(self._recent, max(len(self._recent) - _RECENT_PAGES, 0))):
            del self._recent[number]

    def _pages(self, numbers: list[int]) -> list[bytes | bytearray]:
        found = {number: self._recent[number] for number in numbers if number in self._recent}
        wanted = [number for number in numbers if number not in found]
        for start in range(0, len(wanted), _PAGES_A_QUERY):
            some = wanted[start : start + _PAGES_A_QUERY]
            query = f"SELECT * FROM pages WHERE number IN ({','.join('?' * len(some))})"
            for number, page, checksum in self._database.execute(query, some):
                found[number] = checked(page, number, checksum)
        if found.keys() != set(numbers):
            raise Damaged
        return [found[number] for number in numbers]
