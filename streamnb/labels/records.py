"""What the join reads and keeps. These are stored as MessagePack arrays: only add at the end."""

from msgspec import Struct

from streamnb.model.model import Opinion


class Original(Struct, array_like=True):
    """A label's record, kept for its dead letter in case its event never comes."""

    topic: str
    """For a file, its name, and `offset` is the line."""
    partition: int
    offset: int
    key: bytes | None = None
    value: bytes | None = None
    headers: list[tuple[str, bytes | None]] = []


class Event(Struct, array_like=True):
    at: float
    """When it arrived, by the window's clock."""
    features: bytes
    """A JSON object of the configured features alone."""
    weight: float
    time: float
    """When it happened, by which it ages."""
    opinion: Opinion | int
    """What was predicted; or, until the batch has been scored, the row that will say."""


class Label(Struct, array_like=True):
    at: float
    text: str | None
    """None for a retraction."""
    weight: float | None = None
    original: Original | None = None


class Arrival(Struct, array_like=True):
    """An event, a label, or an event with its label."""

    id: str
    event: Event | None
    label: Label | None


class Taught(Struct, array_like=True):
    """What the model was told of an event, and where in the join's input that happened."""

    place: int
    label: str | None
    """None if the event was taken back."""
    weight: float
    stamp: float = 0.0
    generation: int = 0
    """The model's, which tells the tables that learned the event from those begun later."""


class Entry(Struct, array_like=True):
    """All that is known of one id."""

    event: Event | None = None
    label: Label | None = None
    history: list[Taught] = []
    waiting: list[Label] = []
    """Labels within whose window no event has come."""

    @property
    def at(self) -> float:
        """When the first of its windows began."""
        if not self.waiting and self.event is not None:
            return self.event.at
        return min(part.at for part in (self.event, *self.waiting) if part is not None)
