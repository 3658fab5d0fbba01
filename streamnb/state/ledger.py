"""Where a model stands: its place in the model log, and the input that it has seen."""

from msgspec import Struct


class Position(Struct):
    """How far one partition has been read."""

    topic_id: str
    offset: int
    time: float | None = None
    """The timestamp of the last record read, in seconds."""


class Pointer(Struct):
    """A checkpoint: a snapshot that lies, in chunks, in the checkpoints topic."""

    snapshot: str
    """Its id, which is also the key of its chunks."""
    first: int
    last: int
    size: int
    checksum: int
    covers: int
    """The offset of the model log up to which it has applied all."""
    era: int


class Ledger(Struct):
    cluster: str = ""
    log: str = ""
    """The topic id of the model log. Empty for a model that was last taught from files."""
    offset: int = 0
    """All records of the log below this are applied,"""
    ahead: set[str] = set()
    """and so are these lessons beyond it, which the worker itself wrote."""
    era: int = -1
    """The offset of the last reset."""
    origin: str = ""
    """The id of the snapshot that the last reset brought in."""
    replaces: list[str] = []
    """Earlier logs, which an operator has given up by a `restore`."""
    settings_number: int = 0
    superseded: list[str] = []
    """Fingerprints of earlier settings."""
    checkpoint: Pointer | None = None
    growth: int = 0
    """Bytes added to the log since that checkpoint."""
    positions: dict[str, Position] = {}
    """By partition, as `topic[number]`."""
    join_partitions: dict[str, int] = {}
    """By the join topic's id, how many partitions it had when it was first used."""
    joined: dict[str, list[tuple[int, int]]] = {}
    """For each input of the join, the ranges of places whose teaching the model holds."""
    named: set[str] = set()
    """The classes whose spelling the log has settled, in the form in which labels compare."""
    last: tuple[int, int] | None = None
    """The offset and CRC-32 of the last record applied, to know a log that was cut and regrew."""

    def cover(self, source: str, start: int, stop: int) -> None:
        ranges = self.joined.setdefault(source, [])
        if ranges and ranges[-1][0] <= start <= ranges[-1][1]:
            ranges[-1] = ranges[-1][0], max(stop, ranges[-1][1])
        else:
            ranges.append((start, stop))

    def holds(self, source: str, place: int) -> bool:
        return any(start <= place < stop for start, stop in self.joined.get(source, ()))
