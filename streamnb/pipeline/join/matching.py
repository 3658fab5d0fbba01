"""Which of an id's records belong together. Their times alone decide, not the order of reading."""

import math
from collections.abc import Callable

from msgspec import Struct
from pydantic_core import from_json

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.fields.values import shown
from streamnb.pipeline.join.records import Arrival, Held


class Example(Struct, gc=False):
    """One use of an id."""

    event: Held
    verdict: Held | None = None
    """The label or retraction that holds."""

    @property
    def weight(self) -> float:
        given = self.verdict.arrival.weight if self.verdict else None
        weight = self.event.arrival.weight if given is None else given
        return 1.0 if weight is None else weight

    @property
    def is_silent(self) -> bool:
        """Whether it has no label, or a retracted one, so that a default holds."""
        return self.verdict is None or self.verdict.arrival.label is None

    @property
    def label(self) -> str | None:
        return self.verdict.arrival.label if self.verdict and self.weight else None


def match(
    records: list[Held], window: float, key: Callable[[str], str]
) -> tuple[list[Example], list[Held]]:
    """The examples that records in order of time make, and the labels that have no event."""
    examples: list[Example] = []
    waiting: list[Held] = []
    reach = -math.inf  # of the latest event's window
    for held in records:
        arrival = held.arrival
        if arrival.features is not None:
            if not examples or _begins_anew(examples[-1], arrival, window):
                examples.append(Example(held))
            elif not arrival.labels and examples[-1].verdict is None:
                examples[-1].event = held
            reach, early = arrival.at + window, len(waiting)
            while early and arrival.at - waiting[early - 1].arrival.at <= window:
                early -= 1
            for label in waiting[early:]:
                _attach(examples[-1], label, key)
            del waiting[early:]
        if arrival.labels and arrival.at <= reach:
            _attach(examples[-1], held, key)
        elif arrival.labels:
            waiting.append(held)
    return examples, waiting


def is_missed(config: Config, label: Arrival) -> bool:
    """Whether it is a fault if no event comes. A row's update may clear a label it never had."""
    return label.label is not None or config.events.envelope is None


def unmatched(config: Config, id: str) -> BadEvent:
    message = f"{config.events.id}: no event with the id {shown(id)} came within labels.window"
    return BadEvent(Reason.UNMATCHED_LABEL, message)


def _begins_anew(example: Example, arrival: Arrival, window: float) -> bool:
    """An event with a label is only a label for the held one, whatever else it carries."""
    held = example.event.arrival
    if arrival.at - held.at > window:
        return True
    if arrival.labels or example.verdict is None or arrival.features == held.features:
        return False
    return bool(from_json(arrival.features or b"{}") != from_json(held.features or b"{}"))


def _attach(example: Example, verdict: Held, key: Callable[[str], str]) -> None:
    """The same label again changes nothing."""
    before, earlier = example.label, example.verdict
    example.verdict = verdict
    if before is not None and example.label is not None and key(before) == key(example.label):
        example.verdict = earlier
