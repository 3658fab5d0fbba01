"""The refinement's loop: score each row by the linear model and the blend, then learn it.

    logits = Σ βₖ·viewₖ + β·ln prior + β·linear

Both learn by AdaGrad. The linear model learns from the mean of its own residual and the blend's,
since on the blend's alone it overfits noisy data.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Floats, Hashes, Ints, Singles
from streamnb.compiled.intrinsics import prefetch
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import FEW_CLASSES, dot, softmax
from streamnb.model.decision.cue_table import CueTable, find_all, insert
from streamnb.model.decision.cues import NORM, Cues
from streamnb.model.decision.label_order import Order
from streamnb.model.plan import Block, Plan

_DECAY = 0.9999  # of AdaGrad's sums, so that learning never quite stops
_BLEND_RATE, _PRIOR_RATE = 0.2, 0.1
_STEEPEST = 16.0  # a record that every view gets utterly wrong moves the blend no more than this
_LEAST_PRIOR = -30.0
# A weight of the blend keeps this share of its recent mean, or a few wrong labels would zero it.
_KEPT, _RECENT = 0.7, 200.0
_RATE_PER_CLASS, _FASTEST = 0.35, 1.5
# The rates suit one text. The steps of many cues or views add up, so each is made shorter.
TEXT_VIEWS = 2
_TEXT_SQUARE = NORM**2 + 1  # the squared length of its cues, with the bias
_LEAST_RESIDUAL = 0.02  # a class that is nearer than this to its target is not written
_HEAVIEST = 32.0  # an example counts as at most this many of the usual weight
_USUAL_SPAN = 1000.0
_CACHE_LINE, _PREFETCHED = 16, 128  # weights


class Blend(NamedTuple):
    weights: Floats
    """One for each view, then the prior's and the linear model's."""
    energies: Floats
    means: Floats
    """Of the weights, lately."""
    usual: Floats
    """The usual weight of an example, and how many examples that rests on."""


class Inputs(NamedTuple):
    priors: Floats
    """(rows, slots)"""
    views: Singles
    """(views, rows, slots)"""
    weights: Floats
    """(n,) As the examples have them, as are the next two: see `Ageing`."""
    freshness: Floats
    positions: Floats


class Refined(NamedTuple):
    logits: Floats
    """(rows, slots)"""
    losses: Floats
    """NaN for a row that is not trained on."""
    blends: Floats
    """(rows, views + 2) The blend's weights at each row, for explanations; else empty."""
    terms: Floats
    """As in `Trace`, for all the features."""


class Spare(NamedTuple):
    """Room to work in: the first three for the cues of any row, and the others for the slots."""

    rows: Ints
    known: Ints
    amounts: Singles
    moved: Ints
    sums: Singles

    @staticmethod
    def of(cues: int, slots: int) -> "Spare":
        whole, singles = (
            np.empty(2 * cues + slots + 1, np.int64),
            np.empty(cues + slots, np.float32),
        )
        return Spare(whole[:cues], whole[cues:], singles[:cues], whole[2 * cues :], singles[cues:])


@inlined
def _fading(table: CueTable, row: int, position: float) -> float:
    return float(2.0 ** (table.written[row] - position)) if position else 1.0


@inlined
def _score_linear(
    table: CueTable, values: Singles, rows: Ints, position: float, spare: Spare, linear: Floats
) -> None:
    known, amounts, sums = spare.known, spare.amounts, spare.sums
    weights, width, count = table.weights, table.weights.shape[1], 0
    for j in range(len(values)):  # with no branch, since the CPU cannot guess which cues are known
        known[np.uint64(count)], amounts[np.uint64(count)] = rows[j], values[j]
        count += rows[j] != NONE
    for k in range(count if position else 0):
        amounts[k] *= _fading(table, known[k], position)
    if len(linear) < FEW_CLASSES:
        for c in range(len(linear)):
            part = np.float32(0)
            for k in range(count):
                part += amounts[k] * weights[np.uint64(known[k]), c]
            linear[c] = part
        return
    for k in range(count):
        for c in range(0, min(len(linear), _PREFETCHED), _CACHE_LINE):
            prefetch(weights, known[k] * width + c)
    sums[:] = 0
    for k in range(count):
        own, amount = weights[np.uint64(known[k])], amounts[k]
        for c in range(len(sums)):
            sums[c] += amount * own[c]
    for c in range(len(sums)):
        linear[c] = sums[c]


@inlined
def _note_terms(
    table: CueTable, cues: Cues, row: int, rows: Ints, position: float, watched: Ints, terms: Floats
) -> None:
    """A cue's part goes half to each of its two entries, which are mostly one and the same."""
    for j in range(cues.starts[row], cues.ends[row]):
        own = rows[j - cues.starts[row]]
        if own == NONE or cues.owners[j, 0] == NONE:
            continue
        half = 0.5 * cues.values[j] * _fading(table, own, position)
        for side in range(2):
            for w in range(len(watched)):
                terms[cues.owners[j, side], 2, w] += half * table.weights[own, watched[w]]


@inlined
def _emphasis(usual: Floats, weight: float) -> float:
    """A weight as a multiple of the usual one, which no single example can move far."""
    if usual[1]:
        weight = min(weight, _HEAVIEST**2 * usual[0])
    usual[1] = min(usual[1] + 1, _USUAL_SPAN)
    usual[0] += (weight - usual[0]) / usual[1]
    return float(min(weight / usual[0], _HEAVIEST))


@inlined
def _to_residual(logits: Floats, label: int) -> None:
    """In place: how far each class's probability lies above its target."""
    softmax(logits, logits)
    logits[label] -= 1


@inlined
def _step_blend(blend: Blend, k: int, gradient: float, emphasis: float, rate: float) -> None:
    blend.energies[k] = _DECAY * blend.energies[k] + (emphasis * gradient) ** 2
    clipped = min(max(gradient, -_STEEPEST), _STEEPEST)
    step = rate * emphasis * clipped / math.sqrt(1 + blend.energies[k])
    examples = blend.usual[1]
    floor = _KEPT * min(examples / _RECENT, 1.0) * blend.means[k]
    blend.weights[k] = max(blend.weights[k] - step, floor)
    blend.means[k] += (blend.weights[k] - blend.means[k]) / min(examples, _RECENT)


@inlined
def _step_linear(
    table: CueTable,
    keys: Hashes,
    values: Singles,
    rows: Ints,
    residual: Floats,
    moved: Ints,
    rate: float,
    emphasis: float,
    position: float,
) -> None:
    count = 0
    for c in range(len(residual)):
        moved[count] = c
        count += abs(residual[c]) > _LEAST_RESIDUAL
    error = dot(residual, residual)
    for j in range(len(keys) if count else 0):
        row = rows[j] if rows[j] != NONE else insert(table, keys[j])
        if row == NONE:
            continue
        weights, value = table.weights[np.uint64(row)], values[j] * emphasis
        if position:
            fading, table.written[row] = _fading(table, row, position), position
            table.energies[row] *= fading
            for c in range(len(residual)):
                weights[c] *= fading
        energy = np.float32(_DECAY * table.energies[np.uint64(row)] + error * value**2)
        table.energies[np.uint64(row)] = energy
        step = rate * value * (np.float32(1) / np.sqrt(np.float32(1) + energy))
        for k in range(count):
            weights[np.uint64(moved[k])] -= step * residual[np.uint64(moved[k])]


@inlined
def _rate(logits: Floats, values: Singles) -> float:
    classes = 0
    for c in range(len(logits)):
        classes += logits[c] > -np.inf
    root = math.sqrt(min(_TEXT_SQUARE / dot(values, values), 1.0))
    return min(_RATE_PER_CLASS * classes, _FASTEST) * root * math.sqrt(root)


@inlined
def _blend(
    blend: Floats, inputs: Inputs, row: int, linear: Floats, priors: Floats, logits: Floats
) -> None:
    """Also leaves the log priors in `priors`, with a floor."""
    exact = inputs.priors[row]
    for c in range(len(logits)):
        priors[c] = max(exact[c], _LEAST_PRIOR)
        logits[c] = blend[-2] * priors[c] + blend[-1] * linear[c] if exact[c] > -np.inf else -np.inf
    for k in range(len(inputs.views)):
        view = inputs.views[k, row]
        for c in range(len(logits)):
            logits[c] += blend[k] * view[c]


@inlined
def _train_blend(
    blend: Blend,
    views: Singles,
    row: int,
    priors: Floats,
    linear: Floats,
    residual: Floats,
    emphasis: float,
) -> None:
    rate = _BLEND_RATE * math.sqrt(math.sqrt(min(TEXT_VIEWS / len(views), 1.0)))
    for k in range(len(views)):
        _step_blend(blend, k, dot(residual, views[k, row]), emphasis, rate)
    _step_blend(blend, len(views), dot(residual, priors), emphasis, _PRIOR_RATE)
    _step_blend(blend, len(views) + 1, dot(residual, linear), emphasis, _BLEND_RATE)


@in_place
def process(
    table: CueTable,
    blend: Blend,
    plan: Plan,
    block: Block,
    inputs: Inputs,
    cues: Cues,
    order: Order,
    out: Refined,
    spare: Spare,
    start: int,
    cleared: bool,
) -> int:
    """Returns the row to go on from: the block's end, or one whose cues may not fit the table.

    If room has just been `cleared`, the first row makes do with it.
    """
    linear, residual = block.scratch[0], block.scratch[1]
    moved, rows = spare.moved, spare.rows
    priors, own, trained = block.scratch[2], block.scratch[3], order.trained
    for i in range(start, block.stop):
        row, label, position = i - block.start, plan.slots[i], inputs.positions[i]
        if not plan.scored[i]:
            continue
        keys = cues.keys[cues.starts[row] : cues.ends[row]]
        values = cues.values[cues.starts[row] : cues.ends[row]]
        crowded = table.used[0] + len(keys) > len(table.keys)
        if trained[row] and crowded and not (cleared and i == start):
            return i
        logits, offsets = out.logits[row], order.offsets[row]
        find_all(table, keys, rows)
        _score_linear(table, values, rows, position, spare, linear)
        _blend(blend.weights, inputs, row, linear, priors, logits)
        if plan.explained[i] and len(block.watched):
            _note_terms(table, cues, row, rows, position, block.watched, out.terms)
            for k in range(len(blend.weights)):
                out.blends[row, k] = blend.weights[k]
        if not trained[row]:
            continue
        emphasis = _emphasis(blend.usual, inputs.weights[i]) * inputs.freshness[i]
        out.losses[row] = softmax(logits, residual) - logits[label]
        if order.shifted[row]:
            for c in range(len(linear)):
                residual[c] = logits[c] + offsets[c]
            softmax(residual, residual)
        residual[label] -= 1
        _train_blend(blend, inputs.views, row, priors, linear, residual, emphasis)
        for c in range(len(linear)):
            own[c] = priors[c] + linear[c] if logits[c] > -np.inf else -np.inf
        for c in range(len(linear) if order.shifted[row] else 0):
            own[c] += offsets[c]
        _to_residual(own, label)
        for c in range(len(linear)):
            residual[c] = (residual[c] + own[c]) / 2
        rate, after = _rate(logits, values), inputs.positions[i + 1]
        _step_linear(table, keys, values, rows, residual, moved, rate, emphasis, after)
    return block.stop
