"""Which scores decide: naive Bayes at one of 29 temperatures, or the refinement.

Whichever has lost least lately, on examples that it had not yet learned.
"""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Bools, Floats, Ints, State
from streamnb.compiled.intrinsics import larger
from streamnb.compiled.jit import in_place, inlined, reduction
from streamnb.compiled.vector_math import FEW_CLASSES, exp, largest, log
from streamnb.model.decision.label_order import Order
from streamnb.model.plan import Block, Plan

LOSS_CAP = 20.0
_STEPS = 3  # temperatures per doubling
_TEMPERATURES = 2.0 ** (np.arange(-_STEPS, 29 - _STEPS) / _STEPS)
_COLDNESS = 1 / _TEMPERATURES
_RAW = _STEPS  # the index of temperature 1
_DECAY = 0.999
_APPRENTICESHIP = 100  # examples that the refinement learns before it may decide
_STALENESS = 0.02  # what it is taken to lose on an example that it may not learn from
_NEGLIGIBLE = 1e-30  # a floor that keeps the squares away from slow, subnormal numbers

# The refinement's record: how much less it has lost lately, and how many examples it has learned.
_LEAD, _EXAMPLES = range(2)
_TRAINED, _GIVEN_AWAY = range(2)  # how many labels were of each kind


class Choices(NamedTuple):
    """For each row of a block."""

    temperatures: Floats
    refined: Bools


class Calibrator:
    def __init__(self, calibrate: bool, refine: bool, state: State | None) -> None:
        self._calibrate = calibrate
        self._losses: Floats = state["losses"] if state else np.zeros(len(_TEMPERATURES))
        self._seen: Ints = state["seen"] if state else np.zeros(2, np.int64)
        self._record: Floats = state["record"] if state and refine else np.zeros(2)

    @property
    def temperature(self) -> float:
        return float(_TEMPERATURES[_best(self._losses, self._seen)]) if self._calibrate else 1.0

    @property
    def refined(self) -> bool:
        return bool(_is_ahead(self._record))

    def process(self, plan: Plan, block: Block, order: Order, rival: Floats) -> Choices:
        """`rival` has the refinement's loss for each row, or is empty."""
        choices = Choices(np.ones(len(block.scores)), np.empty(len(block.scores), np.bool_))
        scratch = np.empty(len(_TEMPERATURES))
        state = self._losses, self._record, self._seen
        _process(*state, self._calibrate, plan, block, order, rival, scratch, choices)
        return choices

    def state(self) -> State:
        return {
            "losses": self._losses.copy(),
            "record": self._record.copy(),
            "seen": self._seen.copy(),
        }


@inlined
def _best(losses: Floats, seen: Ints) -> int:
    """The few examples that a sorted file does not give away are no fair sample."""
    choice = _RAW
    if seen[_TRAINED] < min(seen[_GIVEN_AWAY], _APPRENTICESHIP):
        return choice
    for t in range(len(losses)):
        if losses[t] < losses[choice]:
            choice = t
    return choice


@inlined
def _is_ahead(record: Floats) -> bool:
    return bool(record[_EXAMPLES] >= _APPRENTICESHIP and record[_LEAD] > 0)


@reduction
def _total_then_square(terms: Floats) -> float:
    result = 0.0
    for c in range(len(terms)):
        term = larger(terms[c], _NEGLIGIBLE)
        result += term
        terms[c] = term * term
    return result


@inlined
def _write_losses(scores: Floats, label: int, terms: Floats, losses: Floats) -> None:
    highest = largest(scores)
    if len(scores) < FEW_CLASSES:
        losses[:] = 0.0
        for c in range(len(scores)):
            behind = scores[c] - highest
            for t in range(len(losses)):
                losses[t] += exp(behind * _COLDNESS[t])
    else:  # halving the temperature squares a term, so only the hottest need an exp
        for hottest in range(len(losses) - _STEPS, len(losses)):
            for c in range(len(scores)):
                terms[c] = exp((scores[c] - highest) * _COLDNESS[hottest])
            for t in range(hottest, -1, -_STEPS):
                losses[t] = _total_then_square(terms)
    gap = highest - scores[label]
    for t in range(len(losses)):
        losses[t] = min(log(losses[t]) + gap * _COLDNESS[t], LOSS_CAP)


@in_place
def _process(
    totals: Floats,
    record: Floats,
    seen: Ints,
    calibrate: bool,
    plan: Plan,
    block: Block,
    order: Order,
    rival: Floats,
    losses: Floats,
    choices: Choices,
) -> None:
    best = _best(totals, seen)
    for row in range(len(order.trained)):
        if calibrate:
            choices.temperatures[row] = _TEMPERATURES[best]
        choices.refined[row] = _is_ahead(record)
        if order.given_away[row]:
            seen[_GIVEN_AWAY] += 1
            record[_LEAD] = _DECAY * record[_LEAD] - _STALENESS
            best = _best(totals, seen)
        if not order.trained[row]:
            continue
        seen[_TRAINED] += 1
        _write_losses(block.scores[row], plan.slots[block.start + row], block.scratch[0], losses)
        if len(rival):
            record[_LEAD] = _DECAY * record[_LEAD] + losses[best] - min(rival[row], LOSS_CAP)
            record[_EXAMPLES] += 1
        for t in range(len(totals)):
            totals[t] = _DECAY * totals[t] + losses[t]
        best = _best(totals, seen)
