"""How much of the input a model has seen."""

import hashlib
from collections.abc import Container

from msgspec import Struct

Joined = dict[str, list[tuple[int, int]]]
"""For each input of the join, ranges of its commits."""


def digest_of(tenant: str) -> str:
    """What stands for a tenant where its name must not outlast it."""
    return hashlib.blake2b(tenant.encode(), digest_size=12).hexdigest()


class Position(Struct):
    """How far one partition has been read."""

    topic_id: str
    offset: int
    time: float | None = None
    """The timestamp of the last record read, in seconds."""
    typical: float | None = None
    """The median of those that were read with it, if that is earlier."""
    epoch: int | None = None
    """The leader epoch under which it was read up to here."""


class Advance(Struct):
    """What one transaction has read."""

    positions: dict[str, Position] = {}
    joined: dict[str, tuple[int, int]] = {}
    since: dict[str, int] = {}
    """The offset at which the lesson before left each partition, where that is certain."""


class Progress(Struct):
    positions: dict[str, Position] = {}
    """By partition, as `topic[number]`."""
    joined: Joined = {}
    """The commits whose teaching the models hold."""
    restored: dict[str, Joined] = {}
    """By its digest, the same for each tenant that was rolled back alone."""

    def add(self, advance: Advance, passed_over: Container[str] = ()) -> None:
        """`passed_over` has the digests of tenants that were not taught their part."""
        self.positions |= advance.positions
        _extend(self.joined, advance)
        for digest, joined in self.restored.items():
            if digest not in passed_over:
                _extend(joined, advance)

    def lacks_before(self, advance: Advance) -> bool:
        """Whether a transaction between the last that was added and this one is missing."""
        return any(
            partition in self.positions and self.positions[partition].offset < offset
            for partition, offset in advance.since.items()
        )

    def joined_by(self, tenant: str) -> Joined:
        return self.restored.get(digest_of(tenant), self.joined) if self.restored else self.joined

    def holds(self, source: str, commit: int, tenant: str = "") -> bool:
        return any(start <= commit < stop for start, stop in self.joined_by(tenant).get(source, ()))


def _extend(joined: Joined, advance: Advance) -> None:
    for source, (start, stop) in advance.joined.items():
        ranges = joined.setdefault(source, [])
        if ranges and ranges[-1][0] <= start <= ranges[-1][1]:
            ranges[-1] = ranges[-1][0], max(stop, ranges[-1][1])
        else:
            ranges.append((start, stop))
