"""One partition."""

from bisect import bisect_left
from operator import attrgetter
from typing import NamedTuple


class Record(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list | None = None


class Log:
    """Markers and aborted records take offsets, but are not kept: they are gaps."""

    def __init__(self, records=(), start=0, end=None):
        self._records = [Record(*record) for record in records]
        self.start = start
        after_last = self._records[-1].offset + 1 if self._records else start
        self.end = after_last if end is None else end
        self._elections = []  # the offset at which each leader epoch but the first began
        self._open = {}  # the offsets of each open transaction's records

    @property
    def stable_end(self):
        first_open = min((offsets[0] for offsets in self._open.values()), default=self.end)
        return max(first_open, self.start)

    def append(self, timestamp, key, value, headers, transaction=None):
        offset = self.end
        self._records.append(Record(offset, timestamp, key, value, headers))
        if transaction is not None:
            self._open.setdefault(transaction, []).append(offset)
        self.end += 1
        return offset

    def write_marker(self, transaction, committed):
        offsets = set(self._open.pop(transaction))
        if not committed:
            self._records = [record for record in self._records if record.offset not in offsets]
        self.end += 1

    def read(self, offset, limit=None):
        """Committed records, and the position after them."""
        stable_end = self.stable_end
        first, stop = self._index(offset), self._index(stable_end)
        records = self._records[first:stop][:limit]
        if first + len(records) >= stop:
            return records, max(offset, stable_end)
        return records, records[-1].offset + 1 if records else offset

    def elect(self, end=None):
        """A new leader takes office. With `end`, it lacks the records from that offset on."""
        self.end = self.end if end is None else end
        del self._records[self._index(self.end) :]
        self._elections = [min(offset, self.end) for offset in [*self._elections, self.end]]

    def epoch_before(self, offset):
        return bisect_left(self._elections, offset)

    def epoch_end(self, epoch):
        return [*self._elections, self.end][epoch]

    def delete_before(self, offset):
        self.start = max(self.start, offset)
        del self._records[: self._index(offset)]

    def _index(self, offset):
        return bisect_left(self._records, offset, key=attrgetter("offset"))
