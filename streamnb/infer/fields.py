"""The fields of a sample, by their dotted paths, each with the values that the engine would see."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from streamnb.errors import BadEvent, Fatal
from streamnb.events import values as read
from streamnb.events.fields import Document, lookup

MOST_FIELDS = 2000
_MANY_KEYS = 12

_Found = list[tuple[int, Any]]  # values, each with its row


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

    def read(self, reader: Callable[[Any], Any]) -> tuple[dict[int, Any], list[Any]]:
        """What a reader makes of each row where it finds a value, and the values it refuses."""
        good, refused = {}, []
        for row, cell in self.cells.items():
            try:
                value = reader(cell)
            except BadEvent:
                refused.append(cell)
            else:
                if value is not None and value == value:  # NaN is a missing number
                    good[row] = value
        return good, refused

    @cached_property
    def scalars(self) -> dict[int, str]:
        return {row: text.casefold() for row, text in self.read(read.scalar)[0].items()}

    @cached_property
    def distinct(self) -> int:
        return len(set(self.scalars.values()))


def find_fields(documents: list[Document]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for path, found in _members("", list(enumerate(documents))):
        cells = fields.setdefault(path, Field(path, {})).cells
        for row in dict(found):
            value = lookup(documents[row], path)
            if value is not None and not (isinstance(value, str) and not value.strip()):
                cells[row] = value
        if len(fields) > MOST_FIELDS:
            raise Fatal(f"The sample has more than {MOST_FIELDS:,} fields. Cut it down to fewer.")
    return fields


def _members(prefix: str, objects: _Found) -> Iterator[tuple[str, _Found]]:
    members: defaultdict[str, _Found] = defaultdict(list)
    for row, document in objects:
        for key, value in document.items():
            members[prefix + key].append((row, value))
    for path, found in members.items():
        items = [(row, item) for row, value in found for item in read.flattened([value])]
        inner = [(row, item) for row, item in items if isinstance(item, dict)]
        if 2 * len(inner) > len(items) and any(item for _, item in inner) and not _is_map(inner):
            yield from _members(f"{path}.", inner)
        else:
            yield path, found


def _is_map(objects: _Found) -> bool:
    """Whether the keys are data, as in token -> count, and not the names of fields."""
    keys = len({key for _, item in objects for key in item})
    filled = sum(len(item) for _, item in objects) / len(objects) / keys
    values = [value for _, item in objects for value in item.values()]
    if all(type(value) is int and value > 0 for value in values):
        return filled <= 0.5 and keys > 3
    if all(type(value) in (int, float) and value >= 0 for value in values):
        return filled <= 0.25 and keys > _MANY_KEYS
    return filled <= 0.05 and keys > 10 * _MANY_KEYS
