"""The classes: their labels, their slots in the tables, and the prior."""

import hashlib
import math
from functools import lru_cache, partial

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import total
from streamnb.model.bayes.tables.sums import add, move, new_sums, weight_of
from streamnb.model.forgetting import shrink
from streamnb.model.plan import Block, Plan
from streamnb.model.spec import Spec
from streamnb.text.normal_form import normalised

_KEYS_KEPT = 4096
_LEAST_WEIGHT = 1e-300  # a class may fade, but its log score stays finite


class Classes:
    """A label keeps its slot for good, also while nothing is learned for it."""

    def __init__(self, spec: Spec, state: State | None) -> None:
        self.key = lru_cache(_KEYS_KEPT)(partial(normalised, case_sensitive=spec.case_sensitive))
        """A label in the form in which labels compare."""
        self.aliases = {self.key(label): target for label, target in spec.aliases.items()}
        self._listed = spec.listed and {self.key(label): label for label in spec.listed}
        self.labels: list[str] = state["labels"] if state else []
        self.support: Ints = state["support"] if state else np.zeros(0, np.int64)
        """How many examples each class holds."""
        self._weights: Floats = state["weights"] if state else new_sums(0)
        self._slots = {self.key(label): slot for slot, label in enumerate(self.labels)}
        self._digests = np.array([_digest(key) for key in self._slots], np.uint64)
        self._ranks = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.labels)

    def resolve(self, label: str) -> str:
        """The class that a label stands for, as it is spelled."""
        label = self.aliases.get(self.key(label), label)
        key = self.key(label)
        if key in self._slots:
            return self.labels[self._slots[key]]
        return self._listed.get(key, label) if self._listed else label

    def key_for(self, label: str) -> str:
        """Equal for labels that stand for one class."""
        return self.key(self.resolve(label))

    def slot_for(self, label: str) -> int:
        """That of the class that a label stands for, or NONE."""
        return self.slot_of(self.key_for(label))

    def holds(self, label: str) -> bool:
        """Whether its class has an example, so that no limit can refuse another."""
        return self.support_of(self.key_for(label)) > 0

    def support_of(self, key: str) -> int:
        slot = self.slot_of(key)
        return 0 if slot == NONE else int(self.support[slot])

    def is_listed(self, label: str) -> bool:
        return not self._listed or self.key(label) in self._listed

    def find(self, label: str) -> int:
        """The slot of a label that has been resolved, or NONE."""
        return self.slot_of(self.key(label))

    def slot_of(self, key: str) -> int:
        return self._slots.get(key, NONE)

    def register(self, label: str) -> int:
        label = self.resolve(label)
        key = self.key(label)
        if key not in self._slots:
            self._slots[key] = len(self)
            self.labels.append(label)
            self.support = grown(self.support, len(self))
            self._weights = grown(self._weights, len(self))
            self._digests = np.append(self._digests, np.uint64(_digest(key)))
        return self._slots[key]

    def respell(self, slot: int, label: str) -> None:
        """Rename a class, or merely spell it otherwise."""
        del self._slots[self.key(self.labels[slot])]
        self._slots[self.key(label)] = slot
        self.labels[slot] = label
        self._digests[slot] = _digest(self.key(label))
        self._ranks = self._ranks[:0]

    @property
    def ranks(self) -> Ints:
        """Each slot's rank among the labels, which breaks ties. NONE if it is never predicted."""
        if len(self._ranks) != len(self):
            self._ranks = np.argsort([slot for _, slot in sorted(self._slots.items())])
            self._ranks[[not self.is_listed(label) for label in self.labels]] = NONE
        return self._ranks

    def digests(self, slots: Ints) -> Hashes:
        """Slots differ between workers. These short names of the classes do not. NONE gives 0."""
        return np.append(self._digests, np.uint64(0))[slots]

    def slots(self, digests: Hashes) -> Ints:
        """The reverse of `digests`, with NONE for a class that is unknown here."""
        known = dict(zip(self._digests.tolist(), range(len(self)), strict=True))
        known |= {_digest(key): self.find(target) for key, target in self.aliases.items()}
        distinct, which = np.unique(digests, return_inverse=True)
        found = np.array([known.get(digest, NONE) for digest in distinct.tolist()], np.int64)
        return found[which].reshape(digests.shape)

    def weights(self, scale: float) -> dict[str, float]:
        return {
            self.labels[slot]: max(float(self._weights[slot].sum()), 0.0) * scale
            for slot in np.flatnonzero(self.support)
        }

    def examples(self) -> dict[str, int]:
        return dict(zip(self.labels, self.support.tolist(), strict=True))

    def process(self, plan: Plan, block: Block, examples: Ints) -> None:
        """Start each row's scores at the log prior, note how many examples it saw, and count it."""
        _process(self._weights, self.support, plan, block, examples)

    def age(self, epochs: int) -> None:
        self._weights *= shrink(epochs)

    def merge(self, source: int, target: int) -> None:
        move(self._weights, source, target)
        self.support[target] += self.support[source]
        self.support[source] = 0

    def state(self) -> State:
        return {
            "labels": list(self.labels),
            "support": self.support.copy(),
            "weights": self._weights.copy(),
        }


def _digest(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), "little")


@inlined
def _refresh(sums: Floats, support: Ints, weights: Floats, logs: Floats, c: int) -> None:
    weights[c] = max(weight_of(sums, c), _LEAST_WEIGHT) if support[c] else 0.0
    logs[c] = math.log(weights[c]) if support[c] else -np.inf


@in_place
def _process(sums: Floats, support: Ints, plan: Plan, block: Block, examples: Ints) -> None:
    weights, logs = block.scratch[0], block.scratch[1]
    held = 0
    for c in range(len(logs)):
        _refresh(sums, support, weights, logs, c)
        held += support[c]
    for i in range(block.start, block.stop):
        examples[i] = held
        if plan.wanted[i]:
            scores = block.scores[i - block.start]
            log_total = math.log(total(weights)) if held else 0.0
            for c in range(len(logs)):
                scores[c] = logs[c] - log_total
        c, sign = plan.slots[i], plan.signs[i]
        if sign and support[c] + sign >= 0:
            add(sums, c, plan.gains[i])
            support[c] += sign
            held += sign
            if support[c] == 0:
                sums[c, :] = 0.0
            _refresh(sums, support, weights, logs, c)
