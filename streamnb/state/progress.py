"""How much of the input a model has seen."""

from msgspec import Struct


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
    joined: dict[str, list[tuple[int, int]]] = {}
    """For each input of the join, the ranges of its commits whose teaching the model holds."""

    def add(self, advance: Advance) -> None:
        self.positions |= advance.positions
        for source, (start, stop) in advance.joined.items():
            ranges = self.joined.setdefault(source, [])
            if ranges and ranges[-1][0] <= start <= ranges[-1][1]:
                ranges[-1] = ranges[-1][0], max(stop, ranges[-1][1])
            else:
                ranges.append((start, stop))

    def lacks_before(self, advance: Advance) -> bool:
        """Whether a transaction between the last that was added and this one is missing."""
        return any(
            partition in self.positions and self.positions[partition].offset < offset
            for partition, offset in advance.since.items()
        )

    def holds(self, source: str, commit: int) -> bool:
        return any(start <= commit < stop for start, stop in self.joined.get(source, ()))
