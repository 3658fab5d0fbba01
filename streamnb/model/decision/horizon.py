"""The horizon: how far back the labels count as recent, and the classes' shares of those.

Its clock ticks at each *change* of label. So a shuffled stream's horizon is short, a sorted one's
spans many batches, and nothing has to detect which it is.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Ints, State, grown
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import exp, total
from streamnb.model.plan import Plan

# In ticks. 600 give two classes their shares to within a tenth, and further classes need their own.
_SPAN, _SPAN_PER_CLASS = 600, 10
_BORROWED = 2.0  # examples for each class, shared as in naive Bayes, so that no share is 0
HEAVIEST = 16.0
"""An example counts as at most this many of the usual weight, so that none can be all there is."""
_LATEST = 32  # labels: the linear model takes longer than that to lean towards a run
_BY_CLASS = "counts", "weights", "latest", "contradicted"

# The last two count the examples: those that the clock has ticked over, and those in the shares.
TICK, _LAST_CLASS, LEARNED, COUNTED = range(4)
_FADED_TICK, _FADED_POSITION = range(2)


@by_reference
class Horizon(NamedTuple):
    clock: Ints
    counts: Floats
    """(width,) Each class's examples, faded."""
    weights: Floats
    """(width,) Their weights, faded alike."""
    latest: Floats
    """(width,) The shares of the last few dozen labels, which show a run."""
    contradicted: Floats
    """(width,) How often each class's label has lately flatly contradicted the blend."""
    faded: Floats
    """The readings of this clock and of the forgetting clock at which they stand."""

    @staticmethod
    def of(state: State | None, width: int) -> "Horizon":
        if state is None:
            counts, weights, latest, contradicted = np.zeros((4, width))
            return Horizon(
                np.array([0, NONE, 0, 0]), counts, weights, latest, contradicted, np.zeros(2)
            )
        return Horizon(**state).widened(width)

    def widened(self, width: int) -> "Horizon":
        return self._replace(**{name: grown(getattr(self, name), width) for name in _BY_CLASS})

    def merge(self, source: int, target: int) -> None:
        for part in self.counts, self.weights, self.latest:
            part[target] += part[source]
            part[source] = 0

    def state(self) -> State:
        return {name: part.copy() for name, part in self._asdict().items()}


@inlined
def span_for(classes: int) -> int:
    return _SPAN + _SPAN_PER_CLASS * classes


@inlined
def prior_span(classes: int) -> float:
    """The mean age of the labels behind the shares. They need far fewer than a learner does."""
    return (_SPAN / 2 + _SPAN_PER_CLASS * classes) / 2


@in_place
def write_ticks(clock: Ints, plan: Plan, start: int, stop: int, ticks: Ints) -> None:
    """Move the clock over these rows. One that is taken back gets an estimate, from its serial."""
    for i in range(start, stop):
        if plan.signs[i] > 0:
            clock[TICK] += plan.slots[i] != clock[_LAST_CLASS]
            clock[_LAST_CLASS] = plan.slots[i]
            clock[LEARNED] += 1
        ticks[i] = clock[TICK]
        if plan.signs[i] < 0:
            ticks[i] *= min(plan.serials[i] / max(clock[LEARNED], 1), 1.0)


@inlined
def is_one_sided(tick: Any, slot: Any) -> Any:
    """Whether no class had come back yet by that tick, as in a file that is wholly sorted.

    Such an example was scored against the earlier classes, but none of theirs against its class.
    So it would favour any scores that lean towards the later class, and cannot judge the blend.
    """
    return tick <= slot + 1


@inlined
def _left(classes: int, ticks: float, half_lives: float) -> float:
    return exp(-max(ticks, 0.0) / prior_span(classes) - math.log(2) * max(half_lives, 0.0))


@helper
def count(
    horizon: Horizon, classes: int, label: int, weight: float, tick: int, position: float
) -> None:
    """Add an example of that tick and position, or with a negative weight take it out."""
    faded = horizon.faded
    horizon.clock[COUNTED] += weight > 0
    ticks, half_lives = tick - faded[_FADED_TICK], position - faded[_FADED_POSITION]
    if ticks > 0 or half_lives > 0:
        left = _left(classes, ticks, half_lives)
        for c in range(classes):
            gone = horizon.counts[c] * left < 1e-30  # before it turns subnormal, and slow
            horizon.counts[c] *= 0.0 if gone else left
            horizon.weights[c] *= 0.0 if gone else left
        faded[_FADED_TICK] += max(ticks, 0.0)
        faded[_FADED_POSITION] += max(half_lives, 0.0)
    left = _left(classes, -ticks, -half_lives)
    horizon.counts[label] = max(horizon.counts[label] + np.sign(weight) * left, 0.0)
    horizon.weights[label] = max(horizon.weights[label] + weight * left, 0.0)


@helper
def is_in_run(horizon: Horizon, shares: Floats, label: int) -> bool:
    """Note a label. In a run, its latest share is over halfway from its usual share to all."""
    latest = horizon.latest
    for c in range(len(shares)):
        latest[c] = latest[c] * (1 - 1 / _LATEST) if latest[c] > 1e-30 else 0.0
    latest[label] += 1 / _LATEST
    return bool(2 * latest[label] > 1 + shares[label])


@helper
def haste(horizon: Horizon, classes: int, position: float) -> float:
    """From 0 without a half-life, to 1 with one that leaves no more labels than the prior needs."""
    return float(
        min(math.log(2) * position * prior_span(classes) / max(horizon.clock[COUNTED], 1), 1.0)
    )


@helper
def bounded(horizon: Horizon, label: int, weight: float) -> float:
    """A weight as it counts here, with its sign. A new class goes by the others' usual one."""
    counts, weights = total(horizon.counts), total(horizon.weights)
    overall = weights / counts if counts > 1e-6 and weights > 0 else abs(weight)
    most = HEAVIEST * usual_weight(horizon, label, overall)
    return float(min(max(weight, -most), most))


@inlined
def usual_weight(horizon: Horizon, label: int, otherwise: float) -> float:
    known = horizon.counts[label] > 1e-6 and horizon.weights[label] > 0
    return float(horizon.weights[label] / horizon.counts[label]) if known else otherwise


@helper
def write_shares(horizon: Horizon, priors: Floats, weighted: Floats, plain: Floats) -> None:
    """The shares by weight and by number. `priors` are the log priors of naive Bayes."""
    classes = len(priors)
    counts, weights = total(horizon.counts[:classes]), total(horizon.weights[:classes])
    borrowed, per_weight = _BORROWED * classes, counts / weights if weights else 0.0
    unit = 1 / (counts + borrowed)
    for c in range(classes):
        own = borrowed * exp(priors[c]) + 1e-30
        held = priors[c] > -np.inf
        weighted[c] = (horizon.weights[c] * per_weight + own) * unit if held else 0.0
        plain[c] = (horizon.counts[c] + own) * unit if held else 0.0
