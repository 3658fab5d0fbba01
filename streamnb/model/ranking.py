"""From the scores that decide to the most probable classes."""

import numpy as np

from streamnb.jit import in_place, inlined
from streamnb.model.arrays import NONE, Bools, Floats, Ints
from streamnb.model.batch import Scores
from streamnb.model.calibration import LOSS_CAP, Choices
from streamnb.model.plan import Block, Plan
from streamnb.model.vector_math import largest, softmax

_LOWEST = np.finfo(np.float64).min


def unranked(n: int, k: int, slots: int, distributions: bool) -> Scores:
    """Scores for `rank` to fill in."""
    log_scores, probabilities = np.zeros((2, n, k))
    rivals, evidence, examples = np.zeros((3, n), np.int64)
    logs = np.full((n * distributions, slots), -np.inf, np.float32)
    top, losses, refined = np.full((n, k), NONE), np.full(n, np.nan), np.zeros(n, np.bool_)
    return Scores(
        top, log_scores, probabilities, rivals, losses, logs, refined, evidence, examples, None
    )


@inlined
def _select(merits: Floats, ranks: Ints, top: Ints) -> None:
    """The best slots, best first, by insertion. A tie goes to the lower rank."""
    k, found, least = len(top), 0, _LOWEST
    for c in range(len(merits)):
        merit, position = merits[c], found
        if merit < least:
            continue
        while position:
            rival = top[position - 1]
            if merit < merits[rival] or (merit == merits[rival] and ranks[c] > ranks[rival]):
                break
            if position < k:
                top[position] = rival
            position -= 1
        if position < k:
            top[position] = c
            found = min(found + 1, k)
            least = merits[top[k - 1]] if found == k else least


@in_place
def rank(
    plan: Plan,
    block: Block,
    refined: Floats,
    choices: Choices,
    ranks: Ints,
    reported: Bools,
    listed: Bools,
    out: Scores,
) -> None:
    """`refined` has the refinement's logits. A class whose rank is NONE is left out."""
    merits, logits, shares = block.scratch[0], block.scratch[1], block.scratch[2]
    for i in range(block.start, block.stop):
        if not reported[i]:
            continue
        row, label, rivals = i - block.start, plan.slots[i], 0
        out.refined[i] = choices.refined[row]
        deciding = refined[row] if out.refined[i] else block.scores[row]
        for c in range(len(merits)):
            merits[c] = deciding[c] if ranks[c] != NONE else -np.inf
            rivals += merits[c] > -np.inf
        out.rivals[i] = rivals
        if rivals == 0:
            out.evidence[i] = 0
            continue
        highest = largest(merits)
        coldness = 1.0 if out.refined[i] else 1 / choices.temperatures[row]
        for c in range(len(merits)):
            logits[c] = (merits[c] - highest) * coldness
        log_total = softmax(logits, shares)
        top = out.top[i] if listed[i] else out.top[i, :2]
        _select(merits, ranks, top)
        for k in range(min(len(top), rivals)):
            out.log_scores[i, k] = block.scores[row, top[k]]
            out.probabilities[i, k] = shares[top[k]]
        if label != NONE and rivals > 1:
            known = label < len(logits)
            out.losses[i] = min(log_total - logits[label], LOSS_CAP) if known else LOSS_CAP
        for c in range(len(logits) if len(out.distributions) else 0):
            logit = logits[c] - log_total
            out.distributions[i, c] = max(logit, -1e30) if logit > -np.inf else logit
