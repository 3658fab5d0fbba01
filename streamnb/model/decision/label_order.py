"""What the labels before an example say about its own, apart from any feature.

Labels come in runs when a file is sorted, or a team clears its queue. What a run gives away is no
credit to the features, so training allows for it, and skips examples that it all but decides.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, State, grown
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import log
from streamnb.model.plan import Block, Plan

_RATES = (1 / 2, 1 / 16, 1 / 128)  # at which three running shares follow the labels
_OVERALL = 1 / 1000  # of each is the overall share, which keeps it above 0
_SHORT, _LONG = 0.99, 0.999  # the decay of two sums of their log losses
_CLEAR_LEAD = 3.0
_GIVEN_AWAY = 0.5  # as a share of the overall share's loss


class Order(NamedTuple):
    """For each row of a block."""

    trained: Bools
    """Whether the refinement and the calibration are to learn from it."""
    given_away: Bools
    shifted: Bools
    """Whether it has offsets."""
    offsets: Floats
    """(rows, slots) To add to its logits in training: ln(recent share / overall share)."""


class LabelOrder:
    def __init__(self, state: State | None) -> None:
        # Row 0 counts the labels, and the others are the running shares.
        self._shares: Floats = state["shares"] if state else np.zeros((1 + len(_RATES), 0))
        self._losses: Floats = state["losses"] if state else np.zeros((2, 1 + len(_RATES)))

    def widen(self, width: int) -> None:
        self._shares = grown(self._shares, len(self._shares), width)

    def merge(self, source: int, target: int) -> None:
        self._shares[:, target] += self._shares[:, source]
        self._shares[:, source] = 0

    def process(self, plan: Plan, block: Block) -> Order:
        flags = np.zeros((3, len(block.scores)), np.bool_)
        order = Order(flags[0], flags[1], flags[2], np.empty(block.scores.shape))
        _process(self._shares, self._losses, plan, block, order)
        return order

    def state(self) -> State:
        return {"shares": self._shares.copy(), "losses": self._losses.copy()}


@inlined
def _write_offsets(shares: Floats, short: Floats, seen: float, offsets: Floats) -> bool:
    """Only if recent labels have clearly told more than the overall shares."""
    best = 1
    for k in range(2, len(short)):
        best = k if short[k] < short[best] else best
    if short[best] >= short[0] - _CLEAR_LEAD:
        return False
    for c in range(len(offsets)):
        overall = max(shares[0, c], 1e-9) / seen
        offsets[c] = log((1 - _OVERALL) * shares[best, c] / overall + _OVERALL)
    return True


@in_place
def _process(shares: Floats, losses: Floats, plan: Plan, block: Block, order: Order) -> None:
    counts, short, long = shares[0], losses[0], losses[1]
    seen = counts.sum()
    for i in range(block.start, block.stop):
        if plan.signs[i] <= 0:
            continue
        label, row = plan.slots[i], i - block.start
        if counts[label]:
            order.shifted[row] = _write_offsets(shares, short, seen, order.offsets[row])
            overall = counts[label] / seen
            for k in range(len(short)):
                share = (1 - _OVERALL) * shares[k, label] + _OVERALL * overall if k else overall
                loss = -math.log(share)
                short[k] = _SHORT * short[k] + loss
                long[k] = _LONG * long[k] + loss
            given_away = order.given_away[row] = long[1] + 1 < _GIVEN_AWAY * long[0]
            order.trained[row] = block.scores[row, label] > -np.inf and not given_away
        counts[label] += 1
        seen += 1
        for k in range(len(_RATES)):
            rate, recent = max(_RATES[k], 1 / seen), shares[1 + k]
            for c in range(block.scores.shape[1]):
                recent[c] = recent[c] * (1 - rate) if recent[c] > 1e-30 else 0.0
            recent[label] += rate
