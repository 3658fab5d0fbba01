"""What the kernels are told of a batch, and the space in which they work."""

from typing import NamedTuple

from streamnb.compiled.arrays import Bools, Floats, Ints, Singles


class Plan(NamedTuple):
    """What to do with each row of the batch."""

    scored: Bools
    slots: Ints
    """That of the row's class."""
    signs: Ints
    """1 to learn, -1 to take back, 0 for neither."""
    gains: Floats
    """The signed weight, in the units of the tables."""
    scales: Floats
    """A stored count times this is its weight when the row is scored."""
    serials: Ints
    origins: Ints
    explained: Bools


class Block(NamedTuple):
    """A run of rows that is short enough for the CPU's cache. Its arrays start at row `start`."""

    start: int
    stop: int
    scores: Floats
    """(rows, slots) Log scores; minus infinity for a class that holds nothing."""
    evidence: Ints
    watched: Ints
    """The slots whose terms are kept for explanations."""
    scratch: Floats
    """(SCRATCH, slots)"""


SCRATCH = 7


class Trace(NamedTuple):
    """What one feature's pass leaves behind, beside its part of the scores."""

    portions: Floats
    """(n,) As in `Receipts`. The pass fills in those that are open."""
    known: Ints
    """(1,) How many of the tokens that it scored had been learned."""
    views: Singles
    """(views, rows, slots) For the refinement; empty without it."""
    terms: Floats
    """(entries of the block, 3, watched) Each entry's part in the first view, in the second, and
    in the linear model. The first is NaN for an entry that was not scored."""
