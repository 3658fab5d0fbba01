"""Which scores decide: naive Bayes at one of 29 temperatures, or the blend.

Each has a record: its weighted log loss over the horizon, on examples that it had not yet learned.
"""

import numpy as np

from streamnb.compiled.arrays import Floats, Singles
from streamnb.compiled.intrinsics import larger
from streamnb.compiled.jit import helper, inlined, reduction
from streamnb.compiled.vector_math import FEW_CLASSES, exp, largest, log
from streamnb.model.decision.horizon import span_for

LOSS_CAP = 20.0  # so that one wrong label cannot outweigh hundreds of right ones
_STEPS = 3  # temperatures per doubling
TEMPERATURES = 2.0 ** (np.arange(-_STEPS, 29 - _STEPS) / _STEPS)
_INVERSES = 1 / TEMPERATURES
_RAW = _STEPS  # the index of temperature 1
_CLEAR_LEAD = 3.0  # nats: the labels were 20 times as likely under the blend
_PRESUMED_LEAD = 0.05  # nats an example: on most data, the true lead is larger
_FEW = 9  # examples, which can still be checked by hand
_NEGLIGIBLE = 1e-30  # a floor that keeps the squares away from slow, subnormal numbers

# After the temperatures' losses: the blend's; the examples' weight and number; their latest tick.
BLEND, WEIGHT, COUNT, TICK, RECORDS = range(len(TEMPERATURES), len(TEMPERATURES) + 5)
LOSSES = BLEND + 1


@inlined
def best_temperature(records: Floats) -> int:
    choice = _RAW
    for t in range(len(TEMPERATURES)):
        if records[t] < records[choice]:
            choice = t
    return choice


@inlined
def blend_leads(records: Floats, best: int, has_vectors: bool) -> bool:
    """With vectors, the blend decides unless it is clearly behind.

    While each class has one example, nothing can show which is better. But naive Bayes then lets
    chance words outvote the vector.
    """
    lead = records[best] - records[BLEND]
    needed = -_CLEAR_LEAD if has_vectors and records[COUNT] > _FEW else _CLEAR_LEAD
    return bool(lead * records[COUNT] > needed * records[WEIGHT])


@inlined
def favour_blend(losses: Singles) -> None:
    """For an example that cannot judge the blend, presume that it beat every temperature."""
    least = losses[0]
    for t in range(BLEND):
        least = min(least, losses[t])
    losses[BLEND] = least - _PRESUMED_LEAD


@helper
def count(records: Floats, losses: Singles, weight: float, tick: int, classes: int) -> None:
    """Add the losses of an example of that tick, or with a negative weight take them out."""
    if tick > records[TICK]:
        left = exp((records[TICK] - tick) / span_for(classes))
        for k in range(TICK):
            records[k] *= left
        records[TICK] = tick
    left = exp((tick - records[TICK]) / span_for(classes))
    for k in range(LOSSES):
        records[k] += weight * left * losses[k]
    records[WEIGHT] += weight * left
    records[COUNT] += np.sign(weight) * left
    if records[COUNT] < 1e-3:  # leave no rounding behind
        records[:TICK] = 0.0


@reduction
def _total_then_square(terms: Floats) -> float:
    result = 0.0
    for c in range(len(terms)):
        term = larger(terms[c], _NEGLIGIBLE)
        result += term
        terms[c] = term * term
    return result


@helper
def write_losses(scores: Floats, label: int, terms: Floats, losses: Singles) -> None:
    """Naive Bayes's loss at each temperature. `terms` is room for the classes."""
    highest = largest(scores)
    if len(scores) < FEW_CLASSES:
        losses[:] = 0.0
        for c in range(len(scores)):
            behind = scores[c] - highest
            for t in range(len(losses)):
                losses[t] += exp(behind * _INVERSES[t])
    else:  # halving the temperature squares a term, so only the hottest need an exp
        for hottest in range(len(losses) - _STEPS, len(losses)):
            for c in range(len(scores)):
                terms[c] = exp((scores[c] - highest) * _INVERSES[hottest])
            for t in range(hottest, -1, -_STEPS):
                losses[t] = _total_then_square(terms)
    gap = highest - scores[label]
    for t in range(len(losses)):
        losses[t] = min(log(np.float64(losses[t])) + gap * _INVERSES[t], LOSS_CAP)
