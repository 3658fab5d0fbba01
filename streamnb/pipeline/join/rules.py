"""The join: it keeps the model in step with what an id's records add up to.

An entry outlasts its windows. As long as it is kept, a label whose time lies within a window still
finds its event, and corrects what was learned.
"""

import math
from bisect import insort
from collections.abc import Callable

from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.fields.values import scalar
from streamnb.pipeline.join import bounds
from streamnb.pipeline.join.agenda import Agenda, Step
from streamnb.pipeline.join.matching import Example, is_missed, match, unmatched
from streamnb.pipeline.join.pending import Pending
from streamnb.pipeline.join.records import Arrival, Entry, Held, Taught

GRACE = 3600.0
"""Seconds for which an entry outlasts its last window, for labels that are delivered late."""
_REMEMBERED = 16  # of what the model was told of an event, for corrections after a rollback


def waits_for_the_end(config: Config) -> bool:
    """Whether silence is a label too. Then early labels wait, or they would inflate the prior."""
    return config.labels.default is not None or config.labels.confirm


class Join:
    """Turns arrivals and the passing of time into steps for the model, and dead letters."""

    def __init__(
        self,
        config: Config,
        pending: Pending,
        commit: int,
        holds: Callable[[int], bool],
        room: float = math.inf,
        wall_clock: Callable[[], float] = lambda: -math.inf,
    ) -> None:
        """`holds` tells whether the model has what an earlier commit taught: a rollback loses some.

        `room` is the most bytes that one id may take.
        """
        self.pending, self.commit = pending, commit
        self.window = config.labels.window or 0.0
        self.retention = self.window + GRACE
        self._config, self._holds, self._room = config, holds, room
        self._wall_clock = wall_clock
        self._default = scalar(config.labels.default)
        self._waits = waits_for_the_end(config)

    def offer(self, arrival: Arrival, forecast: bytes | int, agenda: Agenda) -> None:
        held = Held(arrival, forecast)
        if isinstance(forecast, int):
            agenda.unscored.append(held)
        entry = self.pending.get(arrival.id) or Entry([])
        records = entry.held
        if records and arrival.at < records[-1].arrival.at:
            insort(records, held, key=_time_of)
        else:
            records.append(held)
        self._settle(arrival.id, entry, agenda, held)

    def is_due(self, now: float) -> bool:
        return self.pending.before(now - self.window) is not None

    def expire(self, now: float, agenda: Agenda) -> bool:
        """End the windows that are over by now. Returns False if the agenda must be run first."""
        cutoff = now - self.window
        while found := self.pending.before(cutoff):
            id, entry = found
            unscored = any(isinstance(held.forecast, int) for held in entry.held)
            if agenda.is_full or (unscored and self._config.labels.confirm):
                return False
            examples, waiting = match(entry.held, self.window, agenda.admission.key)
            for label in waiting:
                if label.arrival.at < cutoff:
                    self._give_up(label, agenda)
            for example in examples:
                example.event.ended |= example.event.arrival.at < cutoff
            self._settle(id, entry, agenda)
        return True

    def _settle(self, id: str, entry: Entry, agenda: Agenda, new: Held | None = None) -> None:
        """A new label insists: what a rollback has taken away is taught again."""
        records, read = entry.held, entry.read
        insist = new is not None and new.arrival.labels
        while True:
            examples, waiting = match(records, self.window, agenda.admission.key)
            if refused := self._teach_all(records, examples, agenda, insist):
                bounds.remove(records, [refused])
            elif excess := bounds.excess(records, examples, waiting, self._room):
                self._drop(records, excess, agenda)
            else:
                break
        if new is not None and (new.arrival.features is not None or new in waiting):
            read = self._wall_clock()
        self.pending.put(id, self._entry(records, examples, waiting, read) if records else None)

    def _drop(self, records: list[Held], excess: bounds.Excess, agenda: Agenda) -> None:
        if excess.example is not None:  # it stays learned, and can no longer be corrected
            excess.example.event.ended = True
            self._teach_example(excess.example, agenda, insist=False)
        if excess.waiting:
            self._give_up(excess.records[0], agenda)
        bounds.remove(records, excess.records)

    def _teach_all(
        self, records: list[Held], examples: list[Example], agenda: Agenda, insist: bool
    ) -> Held | None:
        """Returns a label that may not become a class, once it has been refused."""
        if len(records) > len(examples):
            events = {id(example.event) for example in examples}
            for held in records:
                if held.history and id(held) not in events:  # another event has replaced it
                    self._teach(held, None, 0.0, agenda, insist)
        for example in examples:
            if not self._teach_example(example, agenda, insist) and example.verdict:
                return example.verdict
        return None

    def _teach_example(self, example: Example, agenda: Agenda, insist: bool) -> bool:
        """Returns False if its label is refused."""
        event, label = example.event, example.label
        if self._waits and not event.ended:
            return True
        if self._waits and example.is_silent:
            example, label = Example(event), self._silence(event, agenda)
        if label is None and not event.history:
            return True
        weight = example.weight
        fault = self._teach(event, label if weight else None, weight, agenda, insist)
        if fault is None or example.verdict is None:
            return True
        given_up = example.verdict.ended and example.verdict.arrival.features is None
        if not given_up:  # else it has had its dead letter
            agenda.refuse(example.verdict.arrival, fault)
        return False

    def _silence(self, event: Held, agenda: Agenda) -> str | None:
        """The label of an event that got none."""
        if not self._config.labels.confirm or event.arrival.labels:
            return self._default
        answer = agenda.answer_in(event.forecast) if isinstance(event.forecast, bytes) else None
        return None if answer is None or agenda.admission.unlisted(answer) else answer

    def _teach(
        self, event: Held, label: str | None, weight: float, agenda: Agenda, insist: bool
    ) -> BadEvent | None:
        """Make the model hold the event under this label alone, or under none."""
        kept = None
        if event.history:
            kept = next((old for old in reversed(event.history) if self._is_kept(old)), None)
            if _is_same(kept, label, weight, agenda):
                return None
            if not insist and _was_told(event.history[-1], label, weight, agenda):
                return None
        before, admission = agenda.learned_as(kept), agenda.admission
        if label and (fault := admission.unlisted(label)):  # the list has changed while it waited
            return fault
        if fault := admission.admit(label, instead_of=before):
            return fault
        taught = Taught(self.commit, None, weight, generation=agenda.model.history.generation)
        if label is not None:
            resolved = admission.resolve(label)
            taught.label = resolved.spelled
            taught.alias = label if resolved.aliased else None
        event.history = [*event.history[1 - _REMEMBERED :], taught]
        if kept is not None and before is not None:
            agenda.add(Step(event, kept, -1))
        if label is not None:
            agenda.add(Step(event, taught, 1))
        return None

    def _is_kept(self, taught: Taught) -> bool:
        return taught.commit >= self.commit or self._holds(taught.commit)

    def _give_up(self, label: Held, agenda: Agenda) -> None:
        if not label.ended and is_missed(self._config, label.arrival):
            agenda.refuse(label.arrival, unmatched(self._config, label.arrival.id))
        label.ended = True

    def _entry(
        self, records: list[Held], examples: list[Example], waiting: list[Held], read: float
    ) -> Entry:
        entry = Entry(records, last=-math.inf, read=read)
        for example in reversed(examples):
            if not example.event.ended:
                entry.open = example.event.arrival.at
                entry.owed = entry.open if self._waits and example.verdict else entry.owed
        for held in records:
            if held.arrival.features is not None:
                entry.last = held.arrival.at
        for held in waiting:
            entry.last = max(entry.last, held.arrival.at)
            if not held.ended:
                entry.owed = _earlier(entry.owed, held.arrival.at)
                entry.open = _earlier(entry.open, held.arrival.at)
        return entry


def _time_of(held: Held) -> float:
    return held.arrival.at


def _earlier(time: float | None, other: float) -> float:
    return other if time is None else min(time, other)


def _is_same(taught: Taught | None, label: str | None, weight: float, agenda: Agenda) -> bool:
    before = agenda.learned_as(taught)
    if taught is None or before is None or label is None:
        return before is None and label is None
    return taught.weight == weight and agenda.admission.key(before) == agenda.admission.key(label)


def _was_told(taught: Taught, label: str | None, weight: float, agenda: Agenda) -> bool:
    """Whether this is the label that was taught, whatever the aliases have been since."""
    given, key = taught.alias or taught.label, agenda.model.classes.key
    if given and label and taught.weight == weight and key(given) == key(label):
        return True
    return _is_same(taught, label, weight, agenda)
