"""The fields of a sample, by their dotted paths, each with the values that the engine would see."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from streamnb.compiled.arrays import Floats, Ints
from streamnb.errors import BadEvent, Fatal
from streamnb.fields import field as engine_fields
from streamnb.fields import values as read
from streamnb.fields.field import Document, lookup

MOST_FIELDS = 2000
_MANY_KEYS = 12
_PROBES = 100

Reader = Callable[[Any], Any]


@dataclass
class Field:
    name: str
    cells: dict[int, Any]
    """By row, where there is a value."""

    @cached_property
    def words(self) -> list[str]:
        """Those of the name: `userID` and `user.id` both give "user" and "id"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return re.findall(r"[^\W_]+", spaced.lower()) or [""]

    @cached_property
    def probe(self) -> "Field":
        """A few cells from all over, which show what most of the field is like."""
        rows = list(self.cells)[:: len(self.cells) // _PROBES + 1]
        return Field(self.name, {row: self.cells[row] for row in rows})

    def read(self, reader: Reader) -> tuple[dict[int, Any], list[int]]:
        """What a reader makes of each row where it finds a value, and the rows that it refuses."""
        column, rows = engine_fields.Field(self.name, list(self.cells.values())), list(self.cells)
        found = zip(rows, column.read(reader), strict=True)
        good = {row: x for row, x in found if x is not None and x == x}  # NaN is a missing number
        refused = [rows[place] for place in column.faults]
        for row in refused:
            good.pop(row, None)
        return good, refused

    def read_all(self, reader: Reader) -> list[Any] | None:
        """What a reader makes of each cell, unless it refuses one."""
        try:
            return list(map(reader, self.cells.values()))
        except BadEvent:
            return None

    @cached_property
    def scalars(self) -> dict[int, str]:
        return {row: text.casefold() for row, text in self.read(read.scalar)[0].items()}

    @cached_property
    def distinct(self) -> int:
        return len(set(self.scalars.values()))

    def codes(self, rows: Ints) -> Ints:
        """A number for each row's value. Having none counts as one more value."""
        codes: dict[str | None, int] = {}
        texts = map(self.scalars.get, rows.tolist())
        return np.array([codes.setdefault(text, len(codes)) for text in texts], np.int64)

    @property
    def repeats(self) -> bool:
        """Whether its values recur often enough to be learned one by one."""
        return 0 < 4 * self.distinct <= len(self.scalars)

    @cached_property
    def numbers(self) -> tuple[dict[int, float], list[int]]:
        return self.read(read.number)

    @cached_property
    def is_numeric(self) -> bool:
        found, refused = self.probe.numbers
        return len(found) >= len(refused) and len(self.numbers[0]) > len(self.numbers[1])


def floats_in(values: dict[int, float], rows: Ints) -> Floats:
    """NaN for a row that has no value."""
    return np.fromiter(map(values.get, rows.tolist(), repeat(math.nan)), np.float64, len(rows))


def field_of(documents: list[Document], path: str) -> Field:
    get: Callable[[Document, str], Any] = lookup if "." in path else dict.get
    values = enumerate(map(get, documents, repeat(path)))
    filled = {row: x for row, x in values if (x.strip() if isinstance(x, str) else x is not None)}
    return Field(path, filled if any(x != [] for x in filled.values()) else {})


def find_fields(documents: list[Document]) -> dict[str, Field]:
    fields, filled = {}, 0
    for path in dict.fromkeys(_paths("", documents)):
        fields[path] = field_of(documents, path)
        filled += bool(fields[path].cells)
        if filled > MOST_FIELDS:
            raise Fatal(
                f"The sample has more than {MOST_FIELDS:,} fields with values. "
                "Cut it down to fewer."
            )
    return fields


def _paths(prefix: str, objects: list[Document]) -> Iterator[str]:
    nested: dict[str, list[Any]] = {}
    for document in objects:
        if not {list, dict}.isdisjoint(map(type, document.values())):
            nested |= {key: [] for key, x in document.items() if isinstance(x, list | dict)}
    for document in objects if nested else ():
        for key in document.keys() & nested.keys():
            nested[key].append(document[key])
    for key in dict.fromkeys(chain.from_iterable(objects)):
        items = read.flattened(nested.get(key, []))
        inner = [item for item in items if isinstance(item, dict)]
        if 2 * len(inner) > len(items) and any(inner) and not _is_map(inner):
            yield from _paths(f"{prefix}{key}.", inner)
        else:
            yield prefix + key


def _is_map(objects: list[Document]) -> bool:
    """Whether the keys are data, as in token -> count, and not the names of fields."""
    keys = len(set(chain.from_iterable(objects)))
    filled = sum(map(len, objects)) / len(objects) / keys
    values = [value for item in objects for value in item.values()]
    if all(type(value) is int and value > 0 for value in values):
        return filled <= 0.5 and keys > 3
    if all(type(value) in (int, float) and value >= 0 for value in values):
        return filled <= 0.25 and keys > _MANY_KEYS
    return filled <= 0.05 and keys > 10 * _MANY_KEYS
