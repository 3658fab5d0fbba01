"""How a class with few examples gets its due.

Most views need dozens of examples, and until then they speak against a class. The blend cannot
learn to allow for that, since a new class is a rare event. But two are fair to it from its first
example: the likeness of the event's vectors, and less so the pooled view of its words. So a
newcomer first claims the probability that those alone give it, and the blend shares out the rest.
"""

import numpy as np

from streamnb.compiled.arrays import Floats, Ints, Singles
from streamnb.compiled.jit import helper
from streamnb.compiled.vector_math import exp, log, softmax
from streamnb.model.plan import Block

_GROWN = 30  # examples after the first, by which the blend knows a class better than these do
_RECENT = 100  # a newcomer's share is not yet known, so its examples count as among so many labels
_WORDS = 2.0  # the pooled view is squashed, and by itself gives honest odds at about this weight
_TINY = 1e-300


@helper
def write_novelties(support: Ints, novelties: Floats) -> bool:
    """From 1 at a class's first example to 0 once it is grown, or as large as the usual class.

    Returns whether there is a newcomer.
    """
    examples = squares = found = 0
    for c in range(len(novelties)):
        examples += support[c]
        squares += min(support[c], 1 << 20) * support[c]  # that is long grown, and cannot overflow
    grown = min(max(squares / max(examples, 1) - 1, 1.0), _GROWN)
    for c in range(len(novelties)):
        age = (support[c] - 1) * (1 / grown)
        novelties[c] = max(1 - age * age, 0.0) if support[c] else 0.0
        found += novelties[c] > 0
    return found > 0


@helper
def write_likeness_of_words(views: Singles, pooled: Ints, likeness: Singles) -> None:
    """`pooled` are the pooled views among the row's. It is all 0 if no word is known."""
    likeness[:] = 0
    for k in pooled:
        for c in range(len(likeness)):
            likeness[c] += np.float32(_WORDS / len(pooled)) * views[k, c]


@helper
def lift(
    logits: Floats,
    likeness: Singles,
    novelties: Floats,
    shares: Floats,
    labels: float,
    block: Block,
) -> None:
    """Changes the blend's logits, and leaves each change in the place of the class's likeness.

    The `shares` are the classes', among the horizon's so many `labels`.
    """
    claims, spare, classes = block.scratch[2], block.scratch[3], 0
    for c in range(len(logits)):
        classes += block.support[c] > 0
    for c in range(len(logits)):
        prior = max(shares[c], min(shares[c] * labels / _RECENT, 1 / classes), _TINY)
        claims[c] = likeness[c] + log(prior) if block.support[c] else -np.inf
    softmax(claims, claims)
    rest = 1.0
    for c in range(len(logits)):
        claims[c] *= novelties[c]
        rest -= claims[c]
    shift = log(max(rest, _TINY)) - softmax(logits, spare)
    for c in range(len(logits)):
        shared = logits[c] + shift
        logits[c] = log(claims[c] + exp(shared)) if claims[c] > _TINY else shared
        likeness[c] = logits[c] - shared if block.support[c] else 0.0
