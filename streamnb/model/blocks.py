"""Cutting a batch into blocks. Where the cuts fall changes no bit of any result."""

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Ints
from streamnb.compiled.jit import in_place
from streamnb.model.forgetting import EPOCH
from streamnb.model.plan import Plan

_CACHED_CELLS = 1 << 15  # scores at a time
_CACHED_ROWS = 256  # for each view
_MOST_CELLS = 1 << 22  # of all views together
MOST_TERMS = 1 << 18
"""Entries times watched classes, for explanations."""


def most_rows(slots: int, views: int) -> int:
    """With many views, the cost of a call to each family outweighs the cache."""
    slots = max(slots, 1)
    cached = max(min(_CACHED_CELLS // slots, _CACHED_ROWS * max(views, 1)), 16)
    return max(min(cached, _MOST_CELLS // (slots * max(views, 1))), 1)


@in_place
def epochs_in(positions: Floats, i: int) -> int:
    """How many epochs pass between scoring a row and learning it."""
    return int(positions[i + 1] // EPOCH - positions[i] // EPOCH)


@in_place
def end_of(plan: Plan, entries: Ints, slots: int, start: int, most: int) -> int:
    """A block ends before a new class, and a row in which an epoch ends stands alone.

    If rows are explained, `entries` has the running count of their entries; else it is empty.
    """
    positions = plan.positions
    if epochs_in(positions, start):
        return start + 1
    stop = min(start + most, len(plan.signs))
    for i in range(start + 1, stop):
        new_class = plan.signs[i] != 0 and plan.slots[i] >= slots
        new_epoch = positions[i + 1] != positions[i] and epochs_in(positions, i) > 0
        too_many = len(entries) > 0 and (entries[i + 1] - entries[start]) * slots > MOST_TERMS
        if new_class or new_epoch or too_many:
            return i
    return stop


@in_place
def fill_plan(plan: Plan, slots: Ints, classes: Ints, serial: int) -> int:
    """Writes each row's slot, sign, marks and open serial. Returns the last serial."""
    weights = plan.weights
    for i in range(len(weights)):
        plan.slots[i] = NONE if classes[i] == NONE else slots[classes[i]]
        plan.signs[i] = np.sign(weights[i])
        plan.scored[i] = plan.reported[i] or weights[i] > 0
        plan.wanted[i] = plan.reported[i] or weights[i] != 0
        serial += weights[i] > 0
        if plan.serials[i] < 0:
            plan.serials[i] = serial if plan.origins[i] == i else plan.serials[plan.origins[i]]
    return serial
