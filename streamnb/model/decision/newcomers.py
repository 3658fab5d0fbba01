"""How a class with few examples gets its due, where events have vectors.

Words and the linear model need dozens of examples, and until then they speak against a class. The
blend cannot learn to allow for that, since a new class is a rare event. A vector needs one example.
So a newcomer first claims the probability that the vectors alone give it, and the blend shares out
the rest.
"""

from streamnb.compiled.arrays import Floats, Ints
from streamnb.compiled.jit import helper, inlined
from streamnb.compiled.vector_math import exp, log, softmax, total
from streamnb.model.plan import Block

_GROWN = 30  # examples after the first, by which the blend knows a class better than vectors do
_RECENT = 100  # a newcomer's share is not yet known, so its examples count as among so many labels
_TINY = 1e-300


@inlined
def _write_novelties(support: Ints, novelties: Floats) -> None:
    """From 1 at a class's first example to 0 once it is grown, or as large as the usual class."""
    examples, squares = 0.0, 0.0
    for c in range(len(novelties)):
        examples += support[c]
        squares += float(support[c]) ** 2
    grown = min(max(squares / max(examples, 1.0) - 1, 1.0), _GROWN)
    for c in range(len(novelties)):
        novelties[c] = max(1 - ((support[c] - 1) / grown) ** 2, 0.0) if support[c] else 0.0


@helper
def lift(logits: Floats, block: Block, row: int, shares: Floats, labels: float) -> None:
    """Changes the blend's logits, and leaves each change in the place of the row's likeness.

    The `shares` are the classes', among the horizon's so many `labels`.
    """
    likeness, novelties, claims = block.likeness[row], block.scratch[2], block.scratch[3]
    _write_novelties(block.support, novelties)
    if total(novelties) == 0:
        likeness[:] = 0
        return
    classes = 0
    for c in range(len(logits)):
        classes += block.support[c] > 0
    for c in range(len(logits)):
        prior = max(shares[c], min(shares[c] * labels / _RECENT, 1 / classes), _TINY)
        claims[c] = likeness[c] + log(prior) if block.support[c] else logits[c]
    softmax(claims, claims)
    for c in range(len(logits)):
        claims[c] *= novelties[c]
    shift = log(max(1 - total(claims), _TINY)) - softmax(logits, novelties)
    for c in range(len(logits)):
        shared = logits[c] + shift
        logits[c] = log(claims[c] + exp(shared)) if claims[c] > _TINY else shared
        likeness[c] = logits[c] - shared if block.support[c] else 0.0
