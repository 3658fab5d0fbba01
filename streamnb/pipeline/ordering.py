"""The rows of files in the order in which to learn them, by way of a temporary file.

A learner that goes step by step ends up knowing best what it saw last. So it should see a history
in the order of time, and rows that have no such order mixed.
"""

import math
import pickle
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.events.parser import Parser
from streamnb.fields import values as read
from streamnb.fields.field import Document, Field, Table, Value, table_of
from streamnb.formats.debezium import change_in, paths_for
from streamnb.join.records import digest
from streamnb.pipeline.engine import batch_rows, gc_paused
from streamnb.progress import ProgressLog

_SEED = 0
_BATCH_BYTES = 16 << 20
_SCHEMA = """
    PRAGMA cache_size = -16384;
    PRAGMA journal_mode = OFF;
    CREATE TABLE rows (time REAL, past REAL, lot REAL, line INTEGER, file INTEGER, value BLOB);
"""


class Ordered(NamedTuple):
    """A batch of rows."""

    values: Sequence[Value]
    lines: Sequence[int]
    files: Sequence[str]


class Ordering:
    """Rows go by their times, if `by_time`. Those that have none are `shuffled`, or stay in order.

    A shuffle `by_id` keeps the records of one id together, and in their order.
    """

    def __init__(self, config: Config, by_time: bool, shuffled: bool, by_id: bool = True) -> None:
        self._by_id = by_id
        self._config, self._by_time, self._shuffled = config, by_time, shuffled
        self._fields = list(filter(None, [config.events.id, config.events.time]))
        self._parser = Parser(paths_for(self._fields) if config.events.envelope else self._fields)
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._random = np.random.default_rng(_SEED)
        self._files: dict[str, int] = {}
        self._last = [-math.inf, -math.inf]  # the last row's time, and the last in the past
        self._majority_ahead = 0  # of the rows that are dated ahead over those that are not

    @staticmethod
    def for_training(config: Config) -> "Ordering":
        """Forgetting goes by the order of the rows, and a database's changes are in order."""
        ordered = config.model.half_life is not None or config.events.envelope is not None
        by_id = config.labels.window is not None
        return Ordering(config, by_time=True, shuffled=not ordered, by_id=by_id)

    @gc_paused()
    def add(self, values: Sequence[Value], lines: Sequence[int], file: str) -> None:
        table, number = self._table(values), self._files.setdefault(file, len(self._files))
        times, past = self._times(table)
        lots = self._lots(table) * (times == -math.inf) if self._shuffled else np.zeros(len(times))
        # A row of a table may hold any object. Only this process ever reads these pickles.
        stored = map(bytearray, map(pickle.dumps, values))
        keys = times.tolist(), past.tolist(), lots.tolist()
        rows = zip(*keys, lines, count(number, 0), stored, strict=False)
        self._database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", rows)

    def batches(self) -> Iterator[Ordered]:
        most, batch, size = batch_rows(self._config), [], 0
        when = "time" if self._majority_ahead > 0 else "past"
        query = f"SELECT value, line, file FROM rows ORDER BY {when}, lot, rowid"
        progress = ProgressLog("Worked through", self._database.total_changes)
        for row in self._database.execute(query):
            batch.append(row)
            size += len(row[0])
            if len(batch) == most or size > _BATCH_BYTES:
                yield self._ordered(batch)
                progress.add(len(batch))
                batch, size = [], 0
        if batch:
            yield self._ordered(batch)

    def close(self) -> None:
        self._database.close()

    def _ordered(self, rows: list[Any]) -> Ordered:
        values, lines, files = zip(*rows, strict=True)
        names = list(self._files)
        return Ordered(list(map(pickle.loads, values)), lines, [names[file] for file in files])

    def _table(self, values: Sequence[Value]) -> Table:
        if not self._config.events.envelope:
            return self._parser.table(values)[0]
        return table_of(list(map(_row_in, self._parser.documents(values)[0])), self._fields)

    def _times(self, table: Table) -> list[Floats]:
        """A row without a time takes that of the row before. In the second, one dated ahead too.

        Such wrong dates would otherwise gather at the end, and pass for a real pause.
        """
        names, n = self._config.events, len(table[self._config.events.id])
        times = np.full(n, np.nan)
        if self._by_time and names.time and not names.envelope:
            times = np.array(Field("", table[names.time]).read(read.time), np.float64)
        dated, past = ~np.isnan(times), times <= time.time()
        self._majority_ahead += int(dated.sum() - 2 * past.sum())
        filled = [
            np.append(last, times[own])[own.cumsum()]
            for last, own in zip(self._last, [dated, past], strict=True)
        ]
        self._last = [each[-1] for each in filled] if n else self._last
        return filled

    def _lots(self, table: Table) -> Floats:
        ids = Field("", table[self._config.events.id]).read(read.identifier)
        lots = self._random.random(len(ids))
        if self._by_id:
            for row, id in enumerate(ids):
                if id:
                    lots[row] = digest(id) % 2**53 / 2**53
        return lots


def _row_in(document: Document) -> Document:
    with suppress(BadEvent):  # it has its dead letter when it is read in full
        return change_in(document).after
    return {}
