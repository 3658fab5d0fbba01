"""The decision's loop: score each row, and then learn it."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Hashes, Ints, Singles
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.compiled.vector_math import softmax, total
from streamnb.model.decision import (
    blend,
    calibration,
    familiarity,
    horizon,
    linear,
    memory,
    newcomers,
    sample,
    training,
)
from streamnb.model.decision.calibration import BLEND, LOSS_CAP, TEMPERATURES
from streamnb.model.decision.hashed import Hashed
from streamnb.model.decision.linear import Rows
from streamnb.model.decision.memory import SEEN, USED
from streamnb.model.decision.training import Learner, Scratch
from streamnb.model.plan import Block, Plan, position_of

_GROWN = 100  # examples: with more, the blend beats naive Bayes on most data
_WEIGHTED, _SHARES = range(2)  # rows of the block's scratch, for the horizon's shares


@by_reference
class Inputs(NamedTuple):
    """For a block."""

    priors: Floats
    """(rows, slots) The log priors of naive Bayes."""
    hashed: Hashed
    fingerprints: Hashes
    pooled_views: Ints
    """Which of the views are the second of a text or of counts."""


@by_reference
class Decided(NamedTuple):
    """For each row of a block."""

    logits: Floats
    """(rows, slots) The blend's."""
    temperatures: Floats
    refined: Bools
    familiarities: Floats
    blends: Floats
    """(rows, views) The blend's weights, for explanations; else empty."""
    terms: Floats
    """As in `Trace`, for all the features."""


@helper
def _note_terms(
    learner: Learner,
    hashed: Hashed,
    row: int,
    rows: Rows,
    position: float,
    watched: Ints,
    out: Decided,
) -> None:
    """A feature's part goes half to each of its two entries, which are mostly one and the same."""
    weights = out.blends[row]
    for k in range(len(weights)):
        weights[k] = max(learner.blend.weights[0, k], 0.0)
    for j in range(hashed.starts[row], hashed.ends[row]):
        own = rows[j - hashed.starts[row]]
        if own == NONE or hashed.owners[j, 0] == NONE:
            continue
        amount = linear.amount_of(learner.linear, own, hashed.values[j], position)
        half, sums = 0.5 * weights[len(weights) - 1] * amount, learner.linear.sums[own]
        for side in range(2):
            for w in range(len(watched)):
                out.terms[hashed.owners[j, side], 2, w] += half * sums[watched[w]]


@inlined
def _write_linear_view(
    learner: Learner, rows: Rows, values: Singles, position: float, priors: Floats, view: Singles
) -> None:
    linear.score(learner.linear, rows, values, position, view)
    for c in range(len(view)):
        view[c] = view[c] if priors[c] > -np.inf else -np.inf


@helper
def _knows_unseen_word(learner: Learner, hashed: Hashed, row: int, spare: Rows) -> bool:
    """Whether the linear model has learned, in another spelling, a word that naive Bayes lacks."""
    keys, known = hashed.unseen[hashed.starts[row] : hashed.unseen_ends[row]], False
    linear.find(learner.linear, keys, spare)
    for j in range(len(keys)):
        known |= spare[j] != NONE
    return known


@helper
def _lift_newcomers(
    learner: Learner, block: Block, inputs: Inputs, row: int, logits: Floats, scratch: Scratch
) -> bool:
    """Returns whether there were any, and words or vectors to tell them by."""
    by_vectors = len(block.likeness) > 0 and block.likeness[row].any()
    likeness = block.likeness[row] if by_vectors else scratch.step
    if not newcomers.write_novelties(block.support, scratch.novelties):
        likeness[:] = 0
    elif not by_vectors:
        newcomers.write_likeness_of_words(block.views[row], inputs.pooled_views, likeness)
    if not likeness.any():
        return False
    shares, labels = block.scratch[_WEIGHTED], total(learner.horizon.counts[: len(logits)])
    newcomers.lift(logits, likeness, scratch.novelties, shares, labels, block)
    return True


@inlined
def _write_losses(block: Block, row: int, label: int, logits: Floats, losses: Singles) -> None:
    spare = block.scratch[2]
    calibration.write_losses(block.scores[row], label, spare, losses[:BLEND])
    refines = block.views.shape[1] > 0
    losses[BLEND] = min(softmax(logits, spare) - logits[label], LOSS_CAP) if refines else LOSS_CAP


@helper
def count_first_sight(learner: Learner, k: int, weight: float, classes: int) -> None:
    """Add example k to the records of first sight, or with a negative weight take it out."""
    held, tick = learner.memory, learner.memory.examples[k]["tick"]
    age = learner.records[calibration.TICK] - tick
    familiarity.count(learner.familiarities, held.bins[k], weight, age, classes)
    calibration.count(learner.records, held.losses[k], weight, tick, classes)


@helper
def _remember(
    learner: Learner, plan: Plan, block: Block, inputs: Inputs, i: int, logits: Floats, rows: Rows
) -> int:
    """Enter the example in the memory, the calibration and the horizon. Returns its row."""
    held, hashed, row, label = learner.memory, inputs.hashed, i - block.start, plan.slots[i]
    first, last, classes = hashed.starts[row], hashed.ends[row], len(logits)
    linear.enter(learner.linear, hashed.keys[first:last], rows)
    k = memory.add(held, label, rows, hashed.values[first:last], block.views[row])
    sample.write(held.examples[k], plan, i, inputs.fingerprints[row])
    weight, tick = horizon.bounded(learner.horizon, label, plan.weights[i]), plan.ticks[i]
    held.examples[k]["weight"] = weight
    if inputs.priors[row, label] > -np.inf:
        _write_losses(block, row, label, logits, held.losses[k])
        is_grown = classes > 1 and held.tally[SEEN] > _GROWN
        if is_grown and block.views.shape[1] and horizon.is_one_sided(tick, label):
            calibration.favour_blend(held.losses[k])
    count_first_sight(learner, k, weight, classes)
    horizon.count(learner.horizon, classes, label, weight, tick, position_of(plan, i))
    return k


@in_place
def process(
    learner: Learner,
    plan: Plan,
    block: Block,
    inputs: Inputs,
    out: Decided,
    scratch: Scratch,
    start: int,
    limits: tuple[int, int],
) -> int:
    """Returns the row to go on from, once the block ends or the caller has something to do.

    That is to make room for this row, to take back the last one, or to come within the limits.
    `limits` are the most rows of the linear model, and the most bytes of the memory. If the block
    has no views, naive Bayes decides alone. Else it writes the last, the linear model's.
    """
    held, table, hashed, views = learner.memory, learner.linear, inputs.hashed, block.views.shape[1]
    best = calibration.best_temperature(learner.records)
    weighted, shares = block.scratch[_WEIGHTED], block.scratch[_SHARES]
    for i in range(start, block.stop):
        row, sign, position = i - block.start, plan.signs[i], plan.positions[i]
        if not plan.wanted[i]:
            continue
        first, last = hashed.starts[row], hashed.ends[row]
        rows, logits, priors = scratch.rows[: last - first], out.logits[row], inputs.priors[row]
        fits = table.used[0] + len(rows) <= len(table.keys)
        if sign > 0 and not (fits and memory.has_room(held, len(rows), plan.slots[i])):
            return i
        if views and plan.reported[i]:
            leads = calibration.blend_leads(learner.records, best, len(block.likeness) > 0)
            out.refined[row] = leads or _knows_unseen_word(learner, hashed, row, scratch.rows)
        linear.find(table, hashed.keys[first:last], rows)
        if i + 1 < block.stop:
            linear.expect(table, hashed.keys[hashed.starts[row + 1] : hashed.ends[row + 1]])

        lifted = False
        if views and plan.scored[i]:
            view = block.views[row, views - 1]
            _write_linear_view(learner, rows, hashed.values[first:last], position, priors, view)
            horizon.write_shares(learner.horizon, priors, weighted, shares)
            training.write_logs(weighted, scratch.priors)
            blend.write_logits(learner.blend, block.views[row], scratch.priors, logits)
            lifted = _lift_newcomers(learner, block, inputs, row, logits, scratch)
            if plan.explained[i] and len(block.watched):
                _note_terms(learner, hashed, row, rows, position, block.watched, out)

        bin, temperature = NONE, TEMPERATURES[best]
        if block.evidence[row]:
            own, divisor = (logits, 1.0) if views else (block.scores[row], temperature)
            bin = familiarity.bin_of(own, divisor, block.typicality[row])
        if plan.reported[i]:
            out.temperatures[row] = temperature
            rank = familiarity.rank_of(learner.familiarities, bin)
            known = held.tally[SEEN] >= familiarity.FEWEST
            out.familiarities[row] = rank if known else np.nan

        if sign > 0:
            held.bins[held.tally[USED]] = bin
            held.claimed[held.tally[USED]] = scratch.novelties[plan.slots[i]] if lifted else 0.0
            k = _remember(learner, plan, block, inputs, i, logits, rows)
            if views:
                after = plan.positions[i + 1]
                training.take_turn(learner, k, shares, plan.freshness[i], after, scratch)
            block.support[plan.slots[i]] += 1
            best = calibration.best_temperature(learner.records)
            if memory.is_full(held.tally, limits[1]) or table.used[0] > limits[0]:
                return i + 1
        elif sign < 0:
            return i + 1
    return block.stop
