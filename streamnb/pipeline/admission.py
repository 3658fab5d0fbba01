"""Which labels may become classes."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE
from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.fields.values import scalar, shown
from streamnb.model.classes import Classes

_EMPTIED_CLASSES = 1000  # an emptied class keeps its slot, so their number needs a bound too


class Resolved(NamedTuple):
    """The class that a label stands for."""

    key: str
    spelled: str
    listed: bool


class Admission:
    """Follows the examples of one batch, ahead of the model, which it leaves alone.

    A class takes a place while it holds an example. The default label always has one, and with
    `model.classes` the list alone decides.
    """

    def __init__(self, config: Config, classes: Classes) -> None:
        self._config, self.classes = config, classes
        self._resolved: dict[str, Resolved] = {}
        self._counts: dict[str, int] = {}  # by key, for the classes that the batch has changed
        self._new_slots, self._has_room_for_all = 0, False
        self._in_use = int(np.count_nonzero(classes.support))
        if (default := scalar(config.labels.default)) is not None:
            self._count(self.key(default), 1)

    def resolve(self, label: str) -> Resolved:
        if label not in self._resolved:
            classes, spelled = self.classes, self.classes.resolve(label)
            key, listed = classes.key(spelled), classes.is_listed(spelled)
            self._resolved[label] = Resolved(key, spelled, listed)
        return self._resolved[label]

    def key(self, label: str) -> str:
        return self.resolve(label).key

    def expect(self, labels: Collection[str]) -> bool:
        """Whether all these will be admitted, in whatever order. If so, nothing need be counted."""
        new = {self.key(label) for label in labels if not self.classes.holds(label)}
        limit, slots = self._config.model.max_classes, len(self.classes) + self._new_slots
        fit = self._in_use + len(new) <= limit and slots + len(new) <= limit + _EMPTIED_CLASSES
        self._has_room_for_all = fit and not any(map(self.unlisted, labels))
        return self._has_room_for_all

    def admit(self, label: str | None, instead_of: str | None = None) -> BadEvent | None:
        """Count an example for one class and no longer for another; or else change nothing."""
        if self._has_room_for_all:
            return None
        if label is not None and (fault := self.unlisted(label)):  # it may have waited for long
            return fault
        if instead_of is not None:
            self._count(self.key(instead_of), -1)
        if label is None:
            return None
        key = self.key(label)
        if self._has_room(key):
            self._count(key, 1)
            return None
        if instead_of is not None:
            self._count(self.key(instead_of), 1)
        limit = self._config.model.max_classes
        problem = f"{shown(label)} is a new class past max_classes = {limit}"
        return BadEvent(Reason.TOO_MANY_CLASSES, f"{self._config.events.label}: {problem}")

    def unlisted(self, label: str) -> BadEvent | None:
        """The fault of a label that `model.classes` leaves out."""
        if self.resolve(label).listed:
            return None
        message = f"{self._config.events.label}: {shown(label)} is not in model.classes"
        return BadEvent(Reason.UNKNOWN_CLASS, message)

    def _has_room(self, key: str) -> bool:
        if self._config.model.classes or self._examples(key) > 0:
            return True
        has_slot = self.classes.slot_of(key) != NONE or key in self._counts
        limit, slots = self._config.model.max_classes, len(self.classes) + self._new_slots
        return self._in_use < limit and (has_slot or slots < limit + _EMPTIED_CLASSES)

    def _examples(self, key: str) -> int:
        return self._counts[key] if key in self._counts else self.classes.support_of(key)

    def _count(self, key: str, change: int) -> None:
        before = self._examples(key)
        self._new_slots += key not in self._counts and self.classes.slot_of(key) == NONE
        self._in_use += (before + change > 0) - (before > 0)
        self._counts[key] = before + change
