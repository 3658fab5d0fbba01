"""The rules that bring an event and its labels together, in whichever order they are read."""

from collections.abc import Callable
from typing import NamedTuple

from streamnb.config import Config
from streamnb.events.values import scalar
from streamnb.labels.pending import Pending
from streamnb.labels.records import Arrival, Entry, Event, Label, Original, Taught
from streamnb.model.classes import fold


class Step(NamedTuple):
    """One thing for the model to do: learn an event (sign 1), or take it back (sign -1)."""

    event: Event
    taught: Taught
    sign: int


class Join:
    """Turns arrivals and the passing of time into steps for the model, and unmatched labels."""

    def __init__(self, config: Config, pending: Pending, holds: Callable[[int], bool]) -> None:
        """`holds` tells whether the model has what was taught at a place: a rollback loses some."""
        self.pending = pending
        self._steps: list[Step] = []
        self._unmatched: list[tuple[str, Original]] = []
        self.window = config.labels.window or 0.0
        self._default = scalar(config.labels.default)
        self._case_sensitive = config.model.case_sensitive
        self._holds = holds

    def take_steps(self) -> list[Step]:
        steps, self._steps = self._steps, []
        return steps

    def take_unmatched(self) -> list[tuple[str, Original]]:
        unmatched, self._unmatched = self._unmatched, []
        return unmatched

    def offer(self, arrival: Arrival, place: int) -> None:
        new, entry = Entry(arrival.event, arrival.label), self.pending.get(arrival.id)
        if entry is not None and abs(new.at - entry.at) > self.window:
            # They do not belong together, and the window of the older one is over.
            older, entry = (new, entry) if new.at < entry.at else (entry, new)
            self._close(arrival.id, older, place)
        else:
            entry = new if entry is None else self._merge(arrival.id, entry, new, place)
        if self._default is None:
            self._settle(entry, place)
        self.pending.put(arrival.id, entry)

    def expire(self, now: float, place: int, limit: int) -> bool:
        """Close up to `limit` entries whose window has ended. Returns whether that was all."""
        for _ in range(limit):
            found = self.pending.before(now - self.window)
            if found is None:
                return True
            self._close(*found, place)
            self.pending.put(found[0], None)
        return False

    def _merge(self, id: str, entry: Entry, new: Entry, place: int) -> Entry:
        if new.label is not None:
            if entry.label is None or new.label.at >= entry.label.at:
                entry.label = new.label
            entry.event = entry.event or new.event
        elif entry.event is None or entry.label is None:
            if entry.event is None or new.at >= entry.at:
                entry.event = new.event
        elif new.event is not None and new.event.features != entry.event.features:
            if new.at >= entry.label.at:  # the id is used again: the labelled example stays
                self._close(id, entry, place)
                return new
            if new.at < entry.at and entry.label.at != entry.at:  # an older version, read late
                return entry
            # The label was read first, and the features that it came with give way to these.
            self._teach(entry, None, 0.0, place)
            entry = Entry(new.event, entry.label)
        if entry.event is not None and entry.label is not None:
            entry.label.original = None
        return entry

    def _close(self, id: str, entry: Entry, place: int) -> None:
        if entry.event is None:
            assert entry.label is not None and entry.label.original is not None
            self._unmatched.append((id, entry.label.original))
        elif self._default is not None:
            if entry.label is None or entry.label.text is None:
                entry.label = Label(entry.at, self._default)
            self._settle(entry, place)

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
