"""What the join stored in format 2, as MessagePack arrays."""

import math

from msgspec import Struct

from streamnb.join.originals import Original

FORMAT_1 = 0
"""The serial of every example that was learned under that format."""


class Arrival(Struct, array_like=True, frozen=True, gc=False):
    """An event, a label, or an event with its label."""

    id: str
    at: float
    """By the window's clock."""
    time: float
    """When the event happened, by which it ages."""
    features: bytes | None
    """A JSON object with the value of each feature."""
    labels: bool
    """Whether it gives a label or takes one back."""
    label: str | None
    weight: float | None
    original: Original | None


class Taught(Struct, array_like=True, gc=False):
    """What the model was told of an event. The fields from `stamp` on are its receipt."""

    commit: int
    """The commit of the join that did so: its first offset, or the number of a `run`'s save."""
    label: str | None
    """None if the event was taken back."""
    weight: float
    stamp: float = 0.0
    generation: int = 0
    serial: int = -1
    portions: dict[str, float] | None = None
    """For the features that did not count it whole."""
    alias: str | None = None
    """The label as it was given, if an alias made another of it."""


class Held(Struct, array_like=True, gc=False):
    """An arrival, and what has become of it."""

    arrival: Arrival
    forecast: bytes
    history: list[Taught] = []
    ended: bool = False
    """Whether its window has ended."""


class Entry(Struct, array_like=True, gc=False):
    """All that is known of one id."""

    held: list[Held]
    """In order of time."""
    owed: float | None = None
    """When the first window began whose end will bring a dead letter, or teach a label."""
    open: float | None = None
    """When the first window began that has not ended."""
    last: float = 0.0
    """When the last window began."""
    read: float = -math.inf
    """When a record that begins a window was last read, by the wall clock. Files have none."""
