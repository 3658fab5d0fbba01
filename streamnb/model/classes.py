"""The classes: their labels, their slots in the tables, and the prior."""

import hashlib
import math
import re
import unicodedata

import numpy as np

from streamnb.jit import kernel
from streamnb.model.batch import Floats, Ints, Plan
from streamnb.model.family import State, grown
from streamnb.model.forgetting import shrink
from streamnb.model.sums import add, new_sums, weight_of

DIGEST_BYTES = 8
_MAYBE_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_LEAST_WEIGHT = 1e-300  # a class may fade, but its log score stays finite


def fold(text: str, case_sensitive: bool) -> str:
    """The form in which labels, categories and tokens are compared."""
    if len(text) > 512:
        # Normalising sorts each run of combining marks, in quadratic time. As in Unicode's
        # stream-safe format, a grapheme joiner breaks up runs that no language has.
        text = _MAYBE_MARKS.sub("\\g<0>\u034f", text)
    text = unicodedata.normalize("NFKC", text)
    return text if case_sensitive else text.casefold()


class Classes:
    """A label keeps its slot for good, also while nothing is learned for it."""

    def __init__(self, case_sensitive: bool) -> None:
        self.case_sensitive = case_sensitive
        self.labels: list[str] = []
        self.digests: dict[bytes, int] = {}
        """Slots differ between workers. These short names of the classes do not."""
        self.support = np.zeros(0, np.int64)
        """How many examples each class holds."""
        self._emptied = np.zeros(0, np.int64)
        self._weights = new_sums(0)
        self._slots: dict[str, int] = {}
        self._ranks = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def in_use(self) -> int:
        """How many classes there are, but for those whose every example was taken back."""
        return len(self) - int(self._emptied.sum())

    @property
    def ranks(self) -> Ints:
        """Each slot's place among the labels, sorted as they compare, which breaks ties."""
        if len(self._ranks) != len(self):
            self._ranks = np.argsort([slot for _, slot in sorted(self._slots.items())])
        return self._ranks

    @property
    def keys(self) -> list[str]:
        return list(self._slots)

    def weights(self, scale: float) -> dict[str, float]:
        return {
            self.labels[slot]: max(float(self._weights[slot].sum()), 0.0) * scale
            for slot in np.flatnonzero(self.support)
        }

    def find(self, label: str) -> int | None:
        return self._slots.get(fold(label, self.case_sensitive))

    def knows(self, label: str) -> bool:
        slot = self.find(label)
        return slot is not None and not self._emptied[slot]

    def register(self, label: str) -> int:
        key = fold(label, self.case_sensitive)
        if key not in self._slots:
            digest = hashlib.blake2b(key.encode(), digest_size=DIGEST_BYTES).digest()
            self._slots[key] = self.digests[digest] = len(self)
            self.labels.append(label)
            self.support = grown(self.support, len(self))
            self._emptied = grown(self._emptied, len(self))
            self._weights = grown(self._weights, len(self))
        return self._slots[key]

    def release(self, label: str) -> None:
        """An admitted label has found no event. A class that has nothing else is emptied."""
        slot = self.find(label)
        if slot is not None and not self.support[slot]:
            self._emptied[slot] = 1

    def process(self, plan: Plan, start: int, stop: int) -> None:
        """Start each row's scores at the log prior, then count the row."""
        _prior(self._weights, self.support, self._emptied, plan, start, stop)

    def age(self, epochs: int) -> None:
        self._weights *= shrink(epochs)

    def state(self) -> State:
        return {
            "labels": list(self.labels),
            "support": self.support.copy(),
            "emptied": self._emptied.copy(),
            "weights": self._weights.copy(),
        }

    def load(self, state: State) -> None:
        for label in state["labels"]:
            self.register(label)
        self.support, self._emptied = state["support"], state["emptied"]
        self._weights = state["weights"]


@kernel
def _prior(sums: Floats, support: Ints, emptied: Ints, plan: Plan, start: int, stop: int) -> None:
    score, classes, signs, gains, _, scores, _ = plan
    slots = len(support)
    weights, logs = np.empty(slots), np.empty(slots)

    def refresh(c: int) -> None:
        weights[c] = max(weight_of(sums, c), _LEAST_WEIGHT) if support[c] else 0.0
        logs[c] = math.log(weights[c]) if support[c] else -np.inf

    for c in range(slots):
        refresh(c)
    for i in range(start, stop):
        if score[i]:
            total = 0.0
            for c in range(slots):
                total += weights[c]
            log_total = math.log(total) if total else 0.0
            for c in range(slots):
                scores[i, c] = logs[c] - log_total
        if signs[i]:
            c = classes[i]
            add(sums, c, gains[i])
            support[c] = max(support[c] + signs[i], 0)
            emptied[c] = support[c] == 0
            if emptied[c]:
                sums[c, :] = 0.0
            refresh(c)
