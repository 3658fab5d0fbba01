"""Which labels may become classes."""

from collections import Counter

import numpy as np

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events.values import scalar, shown
from streamnb.model.arrays import NONE
from streamnb.model.classes import Classes

_EMPTIED_CLASSES = 1000  # an emptied class keeps its slot, so their number needs a bound too


class Admission:
    """Follows the examples of one batch, ahead of the model, which it leaves alone.

    A class takes a place while it holds an example. The default label always has one, and with
    `model.classes` the list alone decides.
    """

    def __init__(self, config: Config, classes: Classes) -> None:
        self._config, self._classes = config, classes
        self._keys: dict[str, str] = {}
        self._changes = Counter[str]()
        self._new_slots = 0
        self._in_use = int(np.count_nonzero(classes.support))
        if (default := scalar(config.labels.default)) is not None:
            self._count(default, 1)

    def key(self, label: str) -> str:
        """Equal for labels that stand for one class."""
        if label not in self._keys:
            self._keys[label] = self._classes.key(self._classes.resolve(label))
        return self._keys[label]

    def admit(self, label: str | None, instead_of: str | None = None) -> BadEvent | None:
        """Count an example for one class and no longer for another; or else change nothing."""
        if instead_of is not None:
            self._count(instead_of, -1)
        if label is not None and not self._has_room(label):
            if instead_of is not None:
                self._count(instead_of, 1)
            limit = self._config.model.max_classes
            problem = f"{shown(label)} is a new class past max_classes = {limit}"
            return BadEvent(Reason.TOO_MANY_CLASSES, f"{self._config.events.label}: {problem}")
        if label is not None:
            self._count(label, 1)
        return None

    def unlisted(self, label: str) -> BadEvent | None:
        """The fault of a label that `model.classes` leaves out."""
        if self._classes.is_listed(self._classes.resolve(label)):
            return None
        message = f"{self._config.events.label}: {shown(label)} is not in model.classes"
        return BadEvent(Reason.UNKNOWN_CLASS, message)

    def has_place(self, label: str) -> bool:
        """Whether the label is sure to be admitted, as long as nothing is taken back."""
        slot = self._classes.find(label)
        return slot != NONE and bool(self._classes.support[slot])

    def _has_room(self, label: str) -> bool:
        key, limit = self.key(label), self._config.model.max_classes
        if self._config.model.classes or self._examples(key) > 0:
            return True
        has_slot = self._classes.slot_of(key) != NONE or key in self._changes
        slots = len(self._classes) + self._new_slots
        return self._in_use < limit and (has_slot or slots < limit + _EMPTIED_CLASSES)

    def _examples(self, key: str) -> int:
        slot = self._classes.slot_of(key)
        return self._changes[key] + (0 if slot == NONE else int(self._classes.support[slot]))

    def _count(self, label: str, change: int) -> None:
        key = self.key(label)
        before = self._examples(key)
        self._new_slots += key not in self._changes and self._classes.slot_of(key) == NONE
        self._in_use += (before + change > 0) - (before > 0)
        self._changes[key] += change
