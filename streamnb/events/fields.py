"""One field of every event in a batch, and the faults found in reading it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import repeat
from types import NoneType
from typing import Any, TypeVar

import numpy as np

from streamnb.errors import BadEvent
from streamnb.events import values
from streamnb.model.arrays import Floats, Ints

Document = dict[str, Any]
Faults = dict[int, BadEvent]
T = TypeVar("T")


def lookup(value: Any, path: str) -> Any:
    """A literal key wins over a dotted path. A path through a list collects what it finds."""
    if isinstance(value, list):
        return values.flattened([lookup(item, path) for item in value]) or None
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    head = path
    while "." in head:
        head = head.rpartition(".")[0]
        if head in value and (found := lookup(value[head], path[len(head) + 1 :])) is not None:
            return found
    return None


def pick(items: Sequence[T], rows: Ints) -> Sequence[T]:
    """The items in these rows, which ascend."""
    return items if len(rows) == len(items) else list(map(items.__getitem__, rows.tolist()))


def values_of(documents: list[Document], path: str) -> list[Any]:
    get: Callable[[Document, str], Any] = lookup if "." in path else dict.get
    return list(map(get, documents, repeat(path)))


class Field:
    """Each method takes the whole column at C speed, and goes value by value only if it must."""

    def __init__(self, name: str, values: list[Any]) -> None:
        self.name, self.values = name, values
        self.types = set(map(type, values))
        self.faults: Faults = {}

    def read(self, reader: Callable[[Any], T]) -> list[T]:
        """Apply a reader to each value. A bad one is noted, and read as if it were null."""
        try:
            return list(map(reader, self.values))
        except BadEvent:
            return [self._guarded(reader, row) for row in range(len(self.values))]

    def read_repeating(self, reader: Callable[[Any], T]) -> list[T]:
        """As `read`, for a field with few distinct values."""
        if self.types <= {str, NoneType}:
            with suppress(BadEvent):
                meanings = {value: reader(value) for value in set(self.values)}
                return list(map(meanings.__getitem__, self.values))
        hashable = self.types.isdisjoint((list, dict))
        return self.read(lru_cache(maxsize=None, typed=True)(reader) if hashable else reader)

    def numbers(self, low: float, high: float) -> Floats:
        if self.types <= {float, int, NoneType}:
            try:
                numbers = np.fromiter(self.values, np.float64, len(self.values))
            except OverflowError:
                pass
            else:
                if not ((numbers < low) | (numbers > high)).any():
                    return numbers
        return np.array(self.read(partial(values.number, low=low, high=high)), np.float64)

    def _guarded(self, reader: Callable[[Any], T], row: int) -> T:
        try:
            return reader(self.values[row])
        except BadEvent as error:
            self.faults[row] = BadEvent(error.reason, f"{self.name}: {error.message}")
            return reader(None)
