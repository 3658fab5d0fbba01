"""What the kernels are told of a batch, and the space in which they work."""

import math
from typing import NamedTuple

from streamnb.compiled.arrays import Bools, Floats, Ints, Singles
from streamnb.compiled.jit import inlined
from streamnb.compiled.references import by_reference


@by_reference
class Plan(NamedTuple):
    """What to do with each row of the batch."""

    scored: Bools
    reported: Bools
    """Whether anyone reads its scores. A row that is learned is scored in any case."""
    wanted: Bools
    """Whether it is scored, learned or taken back."""
    slots: Ints
    """That of the row's class."""
    signs: Ints
    """1 to learn, -1 to take back, 0 for neither."""
    gains: Floats
    """The signed weight, in the units of the tables."""
    scales: Floats
    """A stored count times this is its weight when the row is scored."""
    weights: Floats
    """Signed, as the examples have them. The next two are as in `Ageing`."""
    freshness: Floats
    positions: Floats
    ticks: Ints
    """The horizon's clock when the row is learned or, if it is taken back, when it was."""
    serials: Ints
    origins: Ints
    explained: Bools


@inlined
def position_of(plan: Plan, i: int) -> float:
    """Where the row's example lies on the forgetting clock: behind it, if it comes late."""
    late = math.log2(max(plan.freshness[i], 1e-300)) if plan.freshness[i] < 1 else 0.0
    return float(plan.positions[i + 1] + late)


@by_reference
class Block(NamedTuple):
    """A run of rows that is short enough for the CPU's cache. Its arrays start at row `start`."""

    start: int
    stop: int
    scores: Floats
    """(rows, slots) Log scores; minus infinity for a class that holds nothing."""
    views: Singles
    """(rows, views, slots) For the decision."""
    evidence: Ints
    typicality: Floats
    """The sum of each feature's say on how usual its value is: 0 at most, on a log scale."""
    likeness: Singles
    """(rows, slots) Log likelihoods by the vectors alone, which are fair to a class with few
    examples. All 0 for a row without vectors; no rows if the decision has no use for them.
    The decision replaces them by what they have added to its logits."""
    support: Ints
    """Each class's examples before the block. The decision's loop keeps the count from there."""
    watched: Ints
    """The slots whose terms are kept for explanations."""
    scratch: Floats
    """(SCRATCH, slots)"""


SCRATCH = 7


@by_reference
class Trace(NamedTuple):
    """What one feature's pass leaves behind, beside its part of the scores."""

    portions: Floats
    """(n,) As in `Receipts`. The pass fills in those that are open."""
    known: Ints
    """(1,) How many of the tokens that it scored had been learned."""
    first_view: int
    """In the block, or NONE."""
    terms: Floats
    """(entries of the block, 3, watched) Each entry's part in the first view, in the second, and
    in the other views, weighted. The first is NaN for an entry that was not scored."""
    unseen: Bools
    """(entries of the batch,) The pass marks the tokens that it scored and had not learned. It is
    empty where the decision has no use for that."""
