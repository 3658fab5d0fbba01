"""How an example trains the blend and the linear model, and how that is taken back.

Each new example has a *turn*: it takes a short step, and then others are replayed from the memory.
Those are drawn by class, and trained with the chance of that draw as their prior. So what is
learned is a likelihood ratio, which holds for any mix of classes and any order of labels.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Singles
from streamnb.compiled.jit import helper, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import dot, log, softmax, total
from streamnb.model.decision import blend, horizon, linear, memory
from streamnb.model.decision.blend import Blend
from streamnb.model.decision.hashed import NORM
from streamnb.model.decision.horizon import COUNTED, Horizon
from streamnb.model.decision.linear import Linear, Rows
from streamnb.model.decision.memory import USED, VISITS, Memory
from streamnb.model.decision.sample import uniform

_TEXT_SQUARE = NORM**2 + 1  # the squared length of one text's features, with the intercept
_RATE_PER_CLASS, _FASTEST = 0.56, 1.5  # more classes need wider margins, up to a point
_LEAST_STEP = 0.01  # a class that would move less is not written, which keeps a step sparse
_FIRST_STEP = 0.3  # of a whole one: a new example comes in the stream's order, which may be sorted
_MISTAKEN = 0.05  # the share of labels that is taken to be wrong, as is usual for people's
_LEAST_TRUST = 0.1  # so that a real change is still learned
_CLAIMED = 0.7  # of the decision on a newcomer; the rest keeps the blend fair to small classes
_DRIFTING, _DRIFT_SPAN = 0.3, 16  # people seldom get this share of a class's last so many wrong
_SETTLING = 16  # draws after a retraction; twice as many mend no more
_STOCKED = 300  # examples, which are enough to replay without learning them by heart


@by_reference
class Learner(NamedTuple):
    horizon: Horizon
    memory: Memory
    linear: Linear
    blend: Blend
    records: Floats
    """The calibration's."""
    familiarities: Singles
    """A histogram."""


@by_reference
class Scratch(NamedTuple):
    """Room to work in. All but `rows` have a place for each class."""

    rows: Rows
    moved: Rows
    step: Singles
    priors: Floats
    residuals: Floats
    dilutions: Floats
    """Each class's share of the stream, over its share in `priors`."""
    novelties: Floats
    """How new each class is, from 0 to 1."""


@helper
def write_logs(shares: Floats, logs: Floats) -> None:
    for c in range(len(shares)):
        logs[c] = log(max(shares[c], 1e-300))
    for c in range(len(shares)):
        logs[c] = logs[c] if shares[c] else -np.inf


@inlined
def _to_residuals(probabilities: Floats, label: int, scale: float) -> None:
    """In place: how far each falls short of its target, times `scale`."""
    for c in range(len(probabilities)):
        probabilities[c] *= -scale
    probabilities[label] += scale


@helper
def _move(learner: Learner, k: int, square: float, position: float, scratch: Scratch) -> None:
    """Add the scratch's step to the linear model, and to example k's part in that."""
    held, step = learner.memory, scratch.step
    rows, values = memory.features_of(held, k)
    linear.add_step(learner.linear, rows, values, step, square, position, scratch.moved)
    left, own = linear.fading(held.stepped[k, 0], position), held.steps[k, 0]
    for c in range(len(step)):
        own[c] = own[c] * left + step[c]
    held.squares[k, 0], held.stepped[k, 0] = held.squares[k, 0] * left + square, position


@helper
def _train_linear(
    learner: Learner, k: int, scale: float, position: float, scratch: Scratch
) -> float:
    """The scratch's step comes as example k's logits, and leaves as its step. Returns a square."""
    residuals, step = scratch.residuals, scratch.step
    for c in range(len(step)):
        residuals[c] = scratch.priors[c] + step[c]
    softmax(residuals, residuals)
    _to_residuals(residuals, learner.memory.examples[k]["label"], scale)
    _, values = memory.features_of(learner.memory, k)
    # The rate suits one text. The steps of more features add up, so each is made shorter.
    root = math.sqrt(min(_TEXT_SQUARE / dot(values, values), 1.0))
    rate, moves = min(_RATE_PER_CLASS * len(step), _FASTEST) * root * math.sqrt(root), False
    for c in range(len(step)):
        step[c] = rate * residuals[c] if abs(rate * residuals[c]) > _LEAST_STEP else 0.0
        moves |= step[c] != 0
    if not moves:
        return 0.0
    square = dot(residuals, residuals)
    _move(learner, k, square, position, scratch)
    return square


@helper
def _weigh(learner: Learner, k: int, length: float, changed: bool, scratch: Scratch) -> float:
    """How much example k is to teach. Leaves the blend's weighted residuals in the scratch.

    A label that flatly contradicts the blend is more likely a mistake than news, and teaches less.
    But it is news if its class keeps doing so, between other labels: `changed` says that k is new
    and follows another class. That of a new class is news too, though less so for the blend.
    """
    example, views = learner.memory.examples[k], learner.memory.views[k]
    label, weight, residuals = example["label"], example["weight"], scratch.residuals
    emphasis = length * min(
        weight / horizon.usual_weight(learner.horizon, label, weight), horizon.HEAVIEST
    )
    if views[len(views) - 1, label] == -np.inf:  # it was the first of its class
        residuals[:] = 0.0
        return float(emphasis)
    blend.write_logits(learner.blend, views, scratch.priors, residuals)
    softmax(residuals, residuals)
    # How many times likelier the blend finds the label than chance does, at the stream's own mix.
    lift = residuals[label] / math.exp(scratch.priors[label]) / dot(residuals, scratch.dilutions)
    trust, contradicted = lift / (lift + _MISTAKEN), learner.horizon.contradicted
    floor = min(max(contradicted[label] / _DRIFTING, _LEAST_TRUST), 1.0)
    if changed:
        contradicted[label] += ((trust < 0.5) - contradicted[label]) / _DRIFT_SPAN
    trust = max(trust, floor)
    say = 1 - _CLAIMED * learner.memory.claimed[k]
    _to_residuals(residuals, label, emphasis * trust * say)
    return float(emphasis * max(trust, scratch.novelties[label]))


@inlined
def _score_again(learner: Learner, k: int, position: float, scratch: Scratch) -> None:
    """Leaves the linear model's logits for example k as the scratch's step."""
    rows, values = memory.features_of(learner.memory, k)
    linear.score(learner.linear, rows, values, position, scratch.step)


@helper
def _visit(
    learner: Learner, turn: int, visit: int, k: int, scale: float, position: float, scratch: Scratch
) -> None:
    """Train the linear model on example k, and note the step in another's turn."""
    held = learner.memory
    if k == turn and visit == 0:  # it has just been scored
        for c in range(len(scratch.step)):
            scratch.step[c] = held.views[k, held.views.shape[1] - 1, c]
    else:
        _score_again(learner, k, position, scratch)
    held.squares[turn, 1 + visit] = _train_linear(learner, k, scale, position, scratch)
    held.visited[turn, visit], held.stepped[turn, 1 + visit] = k, position
    for c in range(len(scratch.step)):
        held.steps[turn, 1 + visit, c] = scratch.step[c]


@helper
def _prepare_replays(learner: Learner, shares: Floats, scratch: Scratch) -> float:
    """Turn the classes' shares into their chances of being drawn. Returns the length of a step."""
    held = learner.memory
    for c in range(len(shares)):  # by the root, a rare class is seen often enough
        shares[c] = math.sqrt(shares[c]) if held.sizes[c] else 0.0
    whole = total(shares)
    if whole == 0:
        return 0.0
    for c in range(len(shares)):
        scratch.dilutions[c] = shares[c] * whole
        shares[c] /= whole
    write_logs(shares, scratch.priors)
    # A grown model must not be bent to the few examples that a small memory has.
    return float(min(held.tally[USED] / min(learner.horizon.clock[COUNTED], _STOCKED), 1.0))


@helper
def take_turn(
    learner: Learner, k: int, shares: Floats, freshness: float, position: float, scratch: Scratch
) -> None:
    """For the new example k. `shares` are the classes', by number, and are overwritten.

    In a run, the first step goes to any example of the class. New ones have more to teach than
    those in the memory, so a run of them would outweigh the other classes' replays. A short
    half-life asks for just that, and for whole steps.
    """
    held, label = learner.memory, learner.memory.examples[k]["label"]
    in_run = horizon.is_in_run(learner.horizon, shares, label)
    if shares[label]:
        haste = horizon.haste(learner.horizon, len(shares), position)
        first, length = k, freshness * (_FIRST_STEP + (1 - _FIRST_STEP) * haste)
        if in_run and uniform(held.random) >= haste:
            first = memory.draw_of(held, label)
            length *= min(_STOCKED / held.sizes[label], 1.0)
        write_logs(shares, scratch.priors)
        scratch.dilutions[:] = 1.0
        changed = first == k and k > 0 and held.examples[k - 1]["label"] != label
        scale = _weigh(learner, first, length, changed, scratch)
        _visit(learner, k, 0, first, scale, position, scratch)

    length = _prepare_replays(learner, shares, scratch)
    visits = range(1, VISITS if length else 0)
    for visit in visits:
        held.visited[k, visit] = memory.draw(held, shares)
        memory.expect(held, held.visited[k, visit])
    for visit in visits:
        drawn = held.visited[k, visit]
        scale = _weigh(learner, drawn, length, False, scratch)
        steps = held.blend_steps[k], held.bias_steps[k]
        fairness = memory.fairness(held, drawn, shares)
        for c in range(len(shares)):
            scratch.residuals[c] *= fairness
        blend.learn(learner.blend, held.views[drawn], scratch.residuals, steps, scratch.step)
        _visit(learner, k, visit, drawn, scale, position, scratch)


@helper
def take_back(learner: Learner, k: int, position: float, scratch: Scratch) -> None:
    """Undo example k's turn, and then all its own steps.

    The others that were replayed in the turn of a wrong label have pushed against it. Left in, they
    would tip the model the other way.
    """
    held = learner.memory
    blend.take_back(learner.blend, (held.blend_steps[k], held.bias_steps[k]))
    for place in range(VISITS, -1, -1):
        taker = held.visited[k, place - 1] if place else k
        if taker != NONE and held.examples[taker]["label"] != NONE:
            left = linear.fading(held.stepped[k, place], position)
            for c in range(len(scratch.step)):
                scratch.step[c] = -left * held.steps[k, place, c]
            _move(learner, taker, -left * held.squares[k, place], position, scratch)


@helper
def settle(learner: Learner, k: int, shares: Floats, position: float, scratch: Scratch) -> None:
    """Replay examples that came after k, which has been taken back.

    Their steps made up for k's, and would now tip the linear model the other way. `shares` is room
    for the classes.
    """
    held, counts = learner.memory, learner.horizon.counts[: len(shares)]
    whole = max(total(counts), 1e-300)
    for c in range(len(shares)):
        shares[c] = counts[c] / whole
    length = _prepare_replays(learner, shares, scratch)
    for _ in range(_SETTLING if length else 0):
        drawn = memory.draw(held, shares)
        if drawn > k:
            scale = _weigh(learner, drawn, length, False, scratch)
            _score_again(learner, drawn, position, scratch)
            _train_linear(learner, drawn, scale, position, scratch)
