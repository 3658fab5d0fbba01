"""The rules that bring an event and its labels together, in whichever order they are read."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.msgpack import encode

from streamnb.config import Config
from streamnb.events.values import scalar
from streamnb.labels.pending import Pending
from streamnb.labels.records import Arrival, Entry, Event, Label, Original, Taught
from streamnb.model.classes import fold

MOST_WAITING = 64
_WAITING_BYTES = 256 << 10


class Step(NamedTuple):
    """One thing for the model to do: learn an event (sign 1), or take it back (sign -1)."""

    event: Event
    taught: Taught
    sign: int


class Unmatched(NamedTuple):
    id: str
    label: str | None
    original: Original


class Join:
    """Turns arrivals and the passing of time into steps for the model, and unmatched labels."""

    def __init__(self, config: Config, pending: Pending, holds: Callable[[int], bool]) -> None:
        """`holds` tells whether the model has what was taught at a place: a rollback loses some."""
        self.pending = pending
        self._steps: list[Step] = []
        self._unmatched: list[Unmatched] = []
        self.window = config.labels.window or 0.0
        self._default = scalar(config.labels.default)
        self._case_sensitive = config.model.case_sensitive
        self._holds = holds

    def take_steps(self) -> list[Step]:
        steps, self._steps = self._steps, []
        return steps

    def take_unmatched(self) -> list[Unmatched]:
        unmatched, self._unmatched = self._unmatched, []
        return unmatched

    def offer(self, arrival: Arrival, place: int) -> None:
        """Timestamps alone decide what belongs together, so the order of reading does not."""
        entry = self.pending.get(arrival.id) or Entry()
        before = entry.label
        if arrival.event is not None:
            entry = self._with_event(entry, arrival.event, arrival.label, place)
        else:
            assert arrival.label is not None
            entry.waiting.append(arrival.label)
        if entry.waiting:
            entry.waiting = [label for label in entry.waiting if not self._attach(entry, label)]
            self._bound(arrival.id, entry)
        if arrival.event is not None and arrival.label is not None:
            self._attach(entry, arrival.label)
        if self._default is None and (entry.label is not before or not entry.history):
            self._settle(entry, place)
        self.pending.put(arrival.id, entry)

    def expire(self, now: float, place: int, limit: int) -> bool:
        """End the windows of up to `limit` ids. Returns whether that was all."""
        cutoff = now - self.window
        for _ in range(limit):
            found = self.pending.before(cutoff)
            if found is None:
                return True
            id, entry = found
            for label in [label for label in entry.waiting if label.at < cutoff]:
                self._give_up(id, entry, label)
            if entry.event is not None and entry.event.at < cutoff:
                entry = self._close(entry, place)
            self.pending.put(id, entry if entry.event or entry.waiting else None)
        return False

    def _with_event(self, entry: Entry, event: Event, label: Label | None, place: int) -> Entry:
        """Decide which of two events with one id to hold."""
        held, known = entry.event, entry.label
        if held is None:
            entry.event = event
        elif event.at < held.at - self.window:  # its own window is long over
            self._close(Entry(event, label), place)
        elif event.at > held.at + self.window:
            entry = self._close(entry, place, event)
        elif label is not None:
            pass  # it is a label for the held event, whatever else it carries
        elif known is None:
            entry.event = event if event.at >= held.at else held
        elif event.features != held.features:
            if event.at >= known.at:  # the id is used again, and the labelled example stays
                entry = self._close(entry, place, event)
            elif event.at >= held.at or known.at == held.at:  # the label was meant for this one
                self._teach(entry, None, 0.0, place)
                entry = Entry(event, known, waiting=entry.waiting)
        return entry

    def _attach(self, entry: Entry, label: Label) -> bool:
        """Whether the label belongs to the held event. Of two that do, the later one holds."""
        if entry.event is None or abs(label.at - entry.event.at) > self.window:
            return False
        if entry.label is None or label.at >= entry.label.at:
            entry.label, label.original = label, None
        return True

    def _bound(self, id: str, entry: Entry) -> None:
        """An entry has to fit into one Kafka record."""
        while len(entry.waiting) + (entry.event is not None) > 1 and entry.waiting:
            if len(entry.waiting) <= MOST_WAITING and len(encode(entry)) <= _WAITING_BYTES:
                return
            self._give_up(id, entry, entry.waiting[-1])

    def _give_up(self, id: str, entry: Entry, label: Label) -> None:
        assert label.original is not None
        entry.waiting.remove(label)
        self._unmatched.append(Unmatched(id, label.text, label.original))

    def _close(self, entry: Entry, place: int, successor: Event | None = None) -> Entry:
        """End the event's window, and return what is left of the entry."""
        if self._default is not None and (entry.label is None or entry.label.text is None):
            entry.label = Label(entry.at, self._default)
        if self._default is not None or not entry.history:
            self._settle(entry, place)
        return Entry(successor, waiting=entry.waiting)

    def _settle(self, entry: Entry, place: int) -> None:
        if entry.event is not None and entry.label is not None:
            weight = entry.event.weight if entry.label.weight is None else entry.label.weight
            self._teach(entry, entry.label.text if weight else None, weight, place)

    def _teach(self, entry: Entry, label: str | None, weight: float, place: int) -> None:
        """Make the model hold the event under this label alone, or under none."""
        assert entry.event is not None
        held = next((old for old in reversed(entry.history) if self._holds(old.place)), None)
        if self._key(label) == self._key(held.label if held else None):
            return
        taught = Taught(place, label, weight)
        entry.history = [*entry.history[-15:], taught]
        if held is not None and held.label is not None:
            self._steps.append(Step(entry.event, held, -1))
        if label is not None:
            self._steps.append(Step(entry.event, taught, 1))

    def _key(self, label: str | None) -> str | None:
        return label and fold(label, self._case_sensitive)
