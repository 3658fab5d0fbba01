"""What the model is to do next: rows to score, and the join's steps between them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streamnb.compiled.arrays import NONE
from streamnb.errors import BadEvent
from streamnb.model.batch import Receipts
from streamnb.model.model import Model
from streamnb.pipeline.admission import Admission
from streamnb.pipeline.forecasts import answer_in
from streamnb.pipeline.join.records import Arrival, Held, Taught

_MOST_ROWS = 4096
_MOST_BYTES = 16 << 20


class Step(Struct, gc=False):
    """Learn an event (sign 1), or take it back (sign -1)."""

    event: Held
    taught: Taught
    sign: int


class Refusal(NamedTuple):
    """A label that has become a dead letter."""

    arrival: Arrival
    fault: BadEvent


class Agenda:
    """Each row of the batch to come is a row of the events, a step, or both."""

    def __init__(self, model: Model, admission: Admission) -> None:
        self.model, self.admission = model, admission
        self.rows: list[int] = []
        """The row of the events, or NONE."""
        self.steps: dict[int, Step] = {}
        self.unscored: list[Held] = []
        """The events whose forecast this batch will make."""
        self.refusals: list[Refusal] = []
        self._bytes = 0
        self._label_of = cache(self._find_label)

    @property
    def is_full(self) -> bool:
        return len(self.rows) + len(self.refusals) >= _MOST_ROWS or self._bytes > _MOST_BYTES

    def score(self, row: int) -> int:
        """Returns its row in the batch."""
        self.rows.append(row)
        return len(self.rows) - 1

    def add(self, step: Step) -> None:
        """An event that is learned right after it is scored needs one row for both."""
        last = len(self.rows) - 1
        if step.event.forecast != last or last in self.steps:
            self.rows.append(NONE)
        self.steps[len(self.rows) - 1] = step
        self._bytes += len(step.event.arrival.features or b"")

    def refuse(self, arrival: Arrival, fault: BadEvent) -> None:
        self.refusals.append(Refusal(arrival, fault))
        self._bytes += arrival.size

    def learned_as(self, taught: Taught | None) -> str | None:
        """The class that holds the event today, which an alias may have renamed."""
        if taught is None:
            return None
        if taught.label is None or not self.model.history.renamings:
            return taught.label
        return self.model.label_now(taught.label, taught.generation)

    def answer_in(self, forecast: bytes) -> str | None:
        digest = answer_in(forecast)
        return None if digest is None else self._label_of(digest)

    def _find_label(self, digest: int) -> str | None:
        classes = self.model.classes
        [slot] = classes.slots(np.array([digest], np.uint64))
        return None if slot == NONE else classes.labels[slot]

    def complete(self, forecasts: list[bytes], receipts: Receipts) -> None:
        """Hand what the batch has yielded to the join's records that wait for it."""
        for held, forecast in zip(self.unscored, forecasts, strict=True):
            held.forecast = forecast
        stamps, serials = receipts.stamps.tolist(), receipts.serials.tolist()
        learned = {row: step.taught for row, step in self.steps.items() if step.sign > 0}
        for row, taught in learned.items():
            taught.stamp, taught.serial = stamps[row], serials[row]
        names = list(self.model.definitions)
        for feature, row in np.argwhere(receipts.portions < 1).tolist():
            if row in learned:
                portion = {names[feature]: float(receipts.portions[feature, row])}
                learned[row].portions = (learned[row].portions or {}) | portion
