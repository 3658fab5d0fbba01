"""What the join holds, on disk: a sequence of blocks, of which the oldest are dropped.

A block has what one batch brought, and all the records of each id that the batch changed. So an id
is whole in the newest block that has it.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streamnb.compiled.arrays import Bools, Bytes, Ints
from streamnb.compiled.ragged import Ragged
from streamnb.join.heap import Damaged, Heap, checked, checksum_of
from streamnb.join.index import Index
from streamnb.join.records import RECORD, Records, belonging_with

_SETUP = """
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = {journal};
    PRAGMA synchronous = {synchronous};
    PRAGMA cache_size = -2048;
    PRAGMA secure_delete = FAST;
    CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, notes BLOB, checksum INTEGER);
    CREATE TABLE IF NOT EXISTS pages (number INTEGER PRIMARY KEY, page BLOB, checksum INTEGER);
    CREATE TABLE IF NOT EXISTS blocks (
        start INTEGER PRIMARY KEY, block BLOB, checksum INTEGER, due REAL, waiting REAL
    );
    CREATE INDEX IF NOT EXISTS by_due ON blocks (due) WHERE due IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_waiting ON blocks (waiting) WHERE waiting IS NOT NULL;
"""
PARTS = "payload", "forecast", "history"
"""What a record has in the heap."""
_MOST_BLOCKS, _MOST_RECORDS = 1024, 16_384  # of one turn: tens of milliseconds' work
_APPENDED_AT_ONCE = 1 << 16  # so that a change fits into any Kafka record


class Block(Struct, array_like=True, tag=0):
    start: int
    records: int
    """The address of its records, which come last."""
    stop: int
    commit: int
    """The one that wrote it."""
    read: float
    """From when the time counts for which it is kept."""
    last: float
    """When its last window began."""
    due: float | None
    """When the first of its events' windows began that has not ended."""
    waiting: float | None
    """Since when the first of its labels has waited: its time, or when it was read if later."""
    deferred: bool
    """Whether some of its labels were left for the end of their windows."""
    leaps: bool = False
    """Whether there are unused addresses before it."""


class Append(Struct, array_like=True, tag=1):
    address: int
    data: bytes
    leaps: bool = False


class Drop(Struct, array_like=True, tag=2):
    before: int


class Wipe(Struct, array_like=True, tag=3):
    address: int
    size: int


Change = Block | Append | Drop | Wipe
"""These are a stored format. Applying a run of the latest changes again does no harm."""


class Store:
    """Changes last once they are committed."""

    def __init__(self, path: Path | None, replicated: bool = False) -> None:
        """With no path, the file is temporary. One that is `replicated` lists its changes."""
        self.database = sqlite3.connect(path or "")
        self._folder = path and path.parent
        self._changes: list[Change] | None = [] if replicated else None
        # Many small commits are quicker with a write-ahead log, and few large ones without.
        journal, synchronous = ("WAL", "NORMAL") if replicated else ("DELETE", "FULL")
        try:
            self.database.executescript(_SETUP.format(journal=journal, synchronous=synchronous))
        except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
            raise Damaged from None
        stored = self.database.execute("SELECT notes, one, checksum FROM state").fetchone()
        self._start(msgspec.msgpack.decode(checked(*stored)) if stored else {})

    def _start(self, notes: dict[str, Any]) -> None:
        self.notes = notes
        """For its user, and saved with each commit."""
        self.floor: int = notes.get("floor", 0)
        """All that lay below this address has been dropped."""
        self.deferred = False
        self._heap, self._index = Heap(self.database, notes.get("end", 0)), Index(self._folder)

    def load(self) -> Iterator[None]:
        """Build the index, a little at each turn. This comes before any id is looked up."""
        reached = self.floor
        while blocks := self.blocks("start >= ?", reached):
            for block in blocks:
                if block.start != reached and not block.leaps:
                    raise Damaged
                reached = block.stop
            self._add_to_index(blocks, self.records_of(blocks))
            yield
        if reached != self.end:
            raise Damaged

    @property
    def end(self) -> int:
        return self._heap.end

    def count(self) -> int:
        """How many ids it holds."""
        return self._index.count(self.floor)

    def holds(self, wanted: Records) -> Bools:
        """For each, whether there are records of its id."""
        return self._are_held(*self._index.find(wanted))

    def _are_held(self, addresses: Ints, sizes: Ints) -> Bools:
        return (addresses >= self.floor) & (sizes > 0)

    def find(self, wanted: Records) -> Records:
        """The records of these ids. One goes with its event, which goes with its block."""
        addresses, sizes = self._index.find(wanted)
        held = np.flatnonzero(self._are_held(addresses, sizes))
        addresses, firsts = np.unique(addresses[held], return_index=True)
        records = self._heap.read(addresses, sizes[held][firsts]).data.view(RECORD)
        kept = (records["payload"] >= self.floor) & ~records["gone"]
        if not kept.all():
            is_owner = records["owner"] == records["serial"]
            kept &= belonging_with(records, kept & is_owner) | (records["owner"] < 0)
        return records.compress(kept)

    def read(self, records: Records, part: str) -> Ragged:
        """One of the PARTS, for each record."""
        return self._heap.read(records[part], records[f"{part}_size"].astype(np.int64))

    def attach(self, records: Records, rows: Ints, part: str, values: Ragged) -> None:
        records[part][rows] = self.append(values.data) + values.bounds[:-1]
        records[f"{part}_size"][rows] = values.sizes

    def append(self, data: Bytes) -> int:
        """Add to the block that is being written. Returns the address."""
        address = self.end
        self._heap.write(address, data)
        if self._changes is not None:
            self._changes += appends(address, data.tobytes())
        return address

    def seal(self, block: Block, records: Records) -> None:
        """End the block that is being written, whose records have been appended."""
        self.change(block)
        self._add_to_index([block], records)
        self.save()

    def save(self) -> None:
        """Move what has been written from memory into the file, uncommitted."""
        self._heap.save()

    def blocks(self, condition: str, value: float, order: str = "start") -> list[Block]:
        """The first that meet a condition: as many as one turn should look at."""
        blocks, size = [], 0
        for block in self._select(condition, value, order):
            blocks.append(block)
            size += block.stop - block.records
            if len(blocks) == _MOST_BLOCKS or size >= _MOST_RECORDS * RECORD.itemsize:
                break
        return blocks

    def first(
        self, condition: str, value: float, order: str = "start", skip: int = 0
    ) -> Block | None:
        return next(islice(self._select(condition, value, order), skip, None), None)

    def oldest(self) -> Block | None:
        return self.first("start >= ?", self.floor)

    def records_of(self, blocks: Sequence[Block]) -> Records:
        spans = [(block.records, block.stop - block.records) for block in blocks]
        return self._heap.read(*np.array(spans, np.int64).reshape(-1, 2).T).data.view(RECORD)

    def change(self, change: Change) -> None:
        self.replay([change])
        if self._changes is not None:
            self._changes.append(change)

    def take_changes(self) -> list[Change]:
        """Those since the last call."""
        changes, self._changes = self._changes or [], []
        return changes

    def replay(self, changes: Sequence[Change]) -> None:
        """Make the changes that another store has listed."""
        for change in changes:
            match change:
                case Append(address, data, leaps) if address >= self.end:
                    is_after_a_gap = address > self.end and not leaps
                    self._heap.write(address, np.frombuffer(data, np.uint8))
                    if is_after_a_gap:  # what came before has been dropped, or is lost
                        self._drop(address)
                case Block() if self.floor <= change.start and change.stop <= self.end:
                    self._put(change)
                case Block() if change.start < self.floor < change.stop:  # its start is lost
                    self._drop(change.stop)
                case Drop(before) if self.floor < before:
                    self._drop(before)
                case Wipe(address, size) if self.floor <= address <= self.end - size:
                    self._heap.write(address, np.zeros(size, np.uint8))

    def commit(self, **notes: Any) -> None:
        self.save()
        self.notes |= notes | {"floor": self.floor, "end": self.end}
        packed = msgspec.msgpack.encode(self.notes)
        self.database.execute(
            "REPLACE INTO state VALUES (1, ?, ?)", [packed, checksum_of(packed, 1)]
        )
        self.database.commit()

    def shrink(self) -> None:
        """Give the space of dropped blocks back, and what they held with it."""
        self.database.executescript("PRAGMA incremental_vacuum")

    def clear(self) -> None:
        for table in "pages", "blocks":
            self.database.execute(f"DELETE FROM {table}")
        self._start({})

    def close(self) -> None:
        """Drop all that was not committed."""
        self.database.close()

    def _select(self, condition: str, value: float, order: str) -> Iterator[Block]:
        query = f"SELECT block, start, checksum FROM blocks WHERE {condition} ORDER BY {order}"
        with closing(self.database.execute(query, [value])) as rows:
            for row in rows:
                yield _decode_block(checked(*row))

    def _add_to_index(self, blocks: Sequence[Block], records: Records) -> None:
        self.deferred |= any(block.deferred for block in blocks)
        spans = (range(block.records, block.stop, RECORD.itemsize) for block in blocks)
        self._index.put(records, np.fromiter(chain(*spans), np.int64), self.floor)

    def _put(self, block: Block) -> None:
        packed = msgspec.msgpack.encode(block)
        row = block.start, packed, checksum_of(packed, block.start), block.due, block.waiting
        self.database.execute("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", row)

    def _drop(self, before: int) -> None:
        self.floor = before
        self._heap.drop_before(before)
        self.database.execute("DELETE FROM blocks WHERE start < ?", [before])


def appends(address: int, data: bytes) -> list[Append]:
    starts = range(0, len(data), _APPENDED_AT_ONCE)
    return [Append(address + at, data[at : at + _APPENDED_AT_ONCE]) for at in starts]


_decode_block = msgspec.msgpack.Decoder(Block).decode
