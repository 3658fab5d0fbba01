"""From the scores that decide to the most probable classes."""

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints, filled
from streamnb.compiled.intrinsics import larger
from streamnb.compiled.jit import in_place, inlined
from streamnb.compiled.vector_math import largest, softmax
from streamnb.model.batch import Scores
from streamnb.model.decision.calibration import LOSS_CAP
from streamnb.model.decision.loop import Decided
from streamnb.model.explain import unexplained
from streamnb.model.plan import Block, Plan

_SLOTS = 1 << 24
_UNEXPLAINED = unexplained(0, 0)


def unranked(n: int, k: int, slots: int, features: int, distributions: bool) -> Scores:
    """Scores for the passes and `rank` to fill in."""
    return Scores(
        top=filled((n, k), NONE, np.int64),
        log_scores=np.zeros((n, k)),
        probabilities=np.zeros((n, k)),
        rivals=np.zeros(n, np.int64),
        losses=filled(n, np.nan, np.float64),
        distributions=filled((n * distributions, slots), -np.inf, np.float32),
        refined=np.zeros(n, np.bool_),
        familiarity=np.zeros(n),
        ticks=np.zeros(n, np.int64),
        evidence=np.zeros(n, np.int64),
        examples=np.zeros(n, np.int64),
        known=np.zeros((features, 1), np.int64),
        explanations=_UNEXPLAINED,
    )


@inlined
def _first_among(merits: Floats, merit: float, ties: Floats) -> float:
    first = -np.inf
    for c in range(len(merits)):
        own = -ties[c]
        first = larger(first, own if merits[c] == merit else -np.inf)
    return -first


@inlined
def _select(merits: Floats, ties: Floats, top: Ints) -> None:
    """Take the best out of `merits`, again and again. With no branch, that beats sorting."""
    for k in range(len(top)):
        top[k] = int(_first_among(merits, largest(merits), ties)) % _SLOTS
        merits[top[k]] = -np.inf


@in_place
def rank(
    plan: Plan,
    block: Block,
    decided: Decided,
    ranks: Ints,
    listed: Bools,
    out: Scores,
) -> None:
    """A class whose rank is NONE is left out."""
    merits, logits, shares = block.scratch[0], block.scratch[1], block.scratch[2]
    ties = block.scratch[3]
    for c in range(len(ties)):
        ties[c] = ranks[c] * _SLOTS + c  # a tie goes to the lower rank
    for i in range(block.start, block.stop):
        if not plan.reported[i]:
            continue
        row, label, rivals = i - block.start, plan.slots[i], 0
        out.refined[i], out.familiarity[i] = decided.refined[row], decided.familiarities[row]
        deciding = decided.logits[row] if out.refined[i] else block.scores[row]
        for c in range(len(merits)):
            merits[c] = deciding[c] if ranks[c] != NONE else -np.inf
            rivals += merits[c] > -np.inf
        out.rivals[i] = rivals
        if rivals == 0:
            out.evidence[i] = 0
            continue
        highest = largest(merits)
        inverse = 1.0 if out.refined[i] else 1 / decided.temperatures[row]
        for c in range(len(merits)):
            logits[c] = (merits[c] - highest) * inverse
        log_total = softmax(logits, shares)
        top = out.top[i, : rivals if listed[i] else min(rivals, 2)]
        _select(merits, ties, top)
        for k in range(len(top)):
            out.log_scores[i, k] = block.scores[row, top[k]]
            out.probabilities[i, k] = shares[top[k]]
        if label != NONE and rivals > 1:
            known = label < len(logits)
            out.losses[i] = min(log_total - logits[label], LOSS_CAP) if known else LOSS_CAP
        for c in range(len(logits) if len(out.distributions) else 0):
            logit = logits[c] - log_total
            out.distributions[i, c] = max(logit, -1e30) if logit > -np.inf else logit
