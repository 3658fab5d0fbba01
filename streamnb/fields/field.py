"""One field of every event in a batch, and the faults found in reading it."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import repeat
from operator import contains
from types import NoneType
from typing import Any, TypeVar

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints
from streamnb.compiled.jit import in_place
from streamnb.errors import BadEvent
from streamnb.fields import values

LARGEST_EVENT = 8 << 20
DEEPEST = 200  # the JSON parser's own limit

Document = dict[str, Any]
Value = bytes | Document | BadEvent | None
"""A record's value, a row of a table, the fault of an unreadable row, or a null value."""
Table = dict[str, list[Any]]
"""For each field, its value in each row."""
Faults = dict[int, BadEvent]
T = TypeVar("T")

_NOTHING: Document = {}
_NUMERIC = {float, int, NoneType}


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
    return items if len(rows) == len(items) else [items[row] for row in rows.tolist()]


def table_of(documents: list[Document], paths: Iterable[str]) -> Table:
    return {path: values_of(documents, path) for path in paths}


def documents_of(table: Table, rows: Ints) -> list[Document]:
    """An object for each of these rows, which ascend; none at all if the table has no fields."""
    values = zip(*(pick(column, rows) for column in table.values()), strict=True)
    return list(map(dict, map(zip, repeat(list(table)), values)))


def values_of(documents: list[Document], path: str) -> list[Any]:
    """`lookup` in each document."""
    if "." not in path:
        return list(map(dict.get, documents, repeat(path)))
    head, _, rest = path.partition(".")
    inner = values_of(documents, head)
    if set(map(type, inner)) <= {dict, NoneType} and not _has_dotted_key(documents, path):
        return values_of([each or _NOTHING for each in inner], rest)
    return list(map(lookup, documents, repeat(path)))


def _has_dotted_key(documents: list[Document], path: str) -> bool:
    while "." in path:
        if any(map(contains, documents, repeat(path))):
            return True
        path = path.rpartition(".")[0]
    return False


def truths(values: Sequence[Any]) -> Bools:
    return np.frombuffer(bytearray(map(bool, values)), np.bool_)


class Field:
    """Each method takes the whole column at C speed, and goes value by value only if it must."""

    def __init__(self, name: str, values: list[Any], faults: Faults | None = None) -> None:
        """It adds to `faults` those of rows that have none yet."""
        self.name, self.values = name, values
        self.faults: Faults = {} if faults is None else faults

    @property
    def types(self) -> set[type]:
        return set(map(type, self.values))

    def read(self, reader: Callable[[Any], T]) -> list[T]:
        """Apply a reader to each value. A bad one is noted, and read as if it were null."""
        results: list[T] = []
        remaining = map(reader, self.values)
        while len(results) < len(self.values):
            try:
                results.extend(remaining)  # it keeps what came before an error
            except BadEvent as error:
                fault = BadEvent(error.reason, f"{self.name}: {error.message}")
                self.faults.setdefault(len(results), fault)
                results.append(reader(None))
        return results

    def read_repeating(self, reader: Callable[[Any], T]) -> list[T]:
        """As `read`, for a field with few distinct values."""
        if len(self.values) == 1:
            return self.read(reader)
        try:
            meanings: dict[Any, T] = {value: reader(value) for value in set(self.values)}
        except TypeError:  # a list or an object, which no set takes
            return self.read(reader)
        except BadEvent:
            return self.read(lru_cache(maxsize=None, typed=True)(reader))
        if (0 in meanings or 1 in meanings) and self._mixes_booleans_with_numbers():
            return self.read(lru_cache(maxsize=None, typed=True)(reader))
        return list(map(meanings.__getitem__, self.values))

    def _mixes_booleans_with_numbers(self) -> bool:
        """To a set, true is 1."""
        types = self.types
        return bool in types and not types.isdisjoint((int, float))

    def numbers(self, low: float, high: float) -> Floats:
        if self.types <= _NUMERIC:
            try:
                numbers = np.fromiter(self.values, np.float64, len(self.values))
            except OverflowError:
                pass
            else:
                if _within(numbers, float(low), float(high)):
                    return numbers
        return np.array(self.read(partial(values.number, low=low, high=high)), np.float64)


@in_place
def _within(numbers: Floats, low: float, high: float) -> bool:
    """NaN is."""
    outside = False
    for number in numbers:
        outside |= (number < low) | (number > high)
    return not outside
